"""From recordings to a stream model, with an honest measure of it."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.budget.sizing import UNITS, Meter, Size
from treegen.errors import InputError
from treegen.layouts.stream import Price
from treegen.model import Budget, Model
from treegen.streams.held_out import Debouncing, HeldOutAnswers
from treegen.streams.learning import Learning
from treegen.streams.preparing import Prepared, prepare
from treegen.streams.pricing import estimate
from treegen.streams.recordings import Indexes, join_recordings
from treegen.tables import Table
from treegen.targets import ChipName
from treegen.train import Evaluation, Fitted, ModelKind, Progress, RowStructure, Settings, Task, fit_and_score

_DEFAULTS = Settings(model="boosting")
_ANY_FLASH = 2**24
_MOST_ATTEMPTS = 6
_ENOUGH_TAKES = 5
_NEARLY_FULL = 0.85


@dataclass(frozen=True)
class StreamTraining:
    model: Model
    evaluation: Evaluation
    """Measured on windows of recordings or groups that were not fitted on."""
    fitted_on: str
    notes: tuple[str, ...]
    windows: NDArray[np.float64]
    """The training windows as readings, by window, sample and channel. `Model.predict` takes them."""
    label: "pd.Series[Any] | None"
    """Of each of `windows`."""
    familiar: float
    """The share of held-out windows that resemble the training data."""
    debouncing: Debouncing | None
    size: Size | None
    """Of the whole pipeline, where there is a budget."""


def fit_stream(
    recordings: Sequence[Any],
    labels: Any = None,
    window: int | str = "auto",
    hop: int | str | None = None,
    groups: Any = None,
    *,
    flash: int | str | None = None,
    ram: int | str | None = None,
    cycles: int | None = None,
    chip: ChipName = "generic",
    model: ModelKind = "boosting",
    task: Task = "auto",
    rate: float | None = None,
    class_weight: Literal["balanced"] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    """Choose window features and fit trees to them. Each recording is samples by channels.

    `labels` and `groups` have one value for each recording. Features are chosen on held-out groups, or else
    recordings. `flash`, `ram` and `cycles` limit the whole pipeline on `chip`, from one answer to the next.
    """
    settings = Settings(task=task, model=model, class_weight=class_weight, seed=seed)
    budget = stream_budget(flash, chip, ram, cycles)
    if labels is None and model != "anomaly":
        raise InputError('Give `labels`, one for each recording, or pass `model="anomaly"`.')
    table = join_recordings(recordings, labels, groups)
    prepared = prepare(table, window, hop, settings, rate, from_file=False, progress=progress)
    for note in prepared.cautions:
        warnings.warn(note, stacklevel=2)
    rows = np.arange(len(prepared.windows.starts))
    fitted = _Learner(prepared, budget)(rows, prepared.windows.structure, lambda done: None)
    for doubt in fitted.source.doubts(budget) if budget else ():
        warnings.warn(doubt, stacklevel=2)
    if progress:
        progress(1.0)
    target = getattr(labels, "name", None)
    return replace(_in_words(fitted.model, settings), target=target if isinstance(target, str) else "")


def _in_words(model: Model, settings: Settings) -> Model:
    """An isolation forest answers -1 and 1, which tell a firmware's reader nothing."""
    return replace(model, classes=("anomaly", "normal")) if settings.model == "anomaly" else model


def stream_budget(
    flash: int | str | None, chip: ChipName, ram: int | str | None, cycles: int | None
) -> Budget | None:
    """A stream may be limited in time or RAM alone."""
    if flash is not None:
        return Budget(flash, chip, ram, cycles)
    budget = Budget(_ANY_FLASH, chip, ram, cycles, "speed")
    return budget if ram or cycles else None


def train_stream(
    table: Table,
    window: int | str = "auto",
    hop: int | str | None = None,
    settings: Settings = _DEFAULTS,
    *,
    budget: Budget | None = None,
    test: Table | None = None,
    rate: float | None = None,
    progress: Progress | None = None,
) -> StreamTraining:
    """Fit to a table of samples, and measure on `test`, or else on held-out groups or recordings."""
    report = progress or (lambda done: None)
    prepared = prepare(
        table, window, hop, settings, rate, from_file=True, progress=lambda done: report(done / 4)
    )
    windows, stream = prepared.windows, prepared.bank.stream
    answers = HeldOutAnswers(prepared)
    tested = None if test is None else answers.add_test(test)
    scored = fit_and_score(
        _Learner(prepared, budget),
        Table(answers.frame(), windows.label, reading=table.reading),
        prepared.job,
        tested,
        lambda done: report((1 + 3 * done) / 4),
        structure=windows.structure,
        answer=answers,
    )
    notes = (
        *scored.notes,
        *prepared.cautions,
        *prepared.notes,
        *_too_few_takes(prepared),
        *(scored.source.doubts(budget) if budget else ()),
    )
    readings = stream.readings(prepared.recordings.table.features)
    return StreamTraining(
        _in_words(scored.model, settings),
        replace(scored.evaluation, caveats=(*answers.caveats, *scored.evaluation.caveats)),
        scored.wording.format(f"{len(scored.rows):,} windows"),
        notes,
        readings[prepared.recordings.places(windows.starts, stream.window)],
        windows.label,
        answers.familiar,
        answers.debouncing(scored.model),
        scored.source,
    )


def _too_few_takes(prepared: Prepared) -> list[str]:
    structure = prepared.windows.structure
    fewest = pd.Series(structure.groups).groupby(structure.classes).nunique().min()
    note = (
        f"A class is in only {fewest} of the {structure.group_words}, so what sets those apart may be learnt "
        f"in place of the class. Record {_ENOUGH_TAKES} or more, and mount the sensor afresh for each."
    )
    return [note] * bool(1 < fewest < _ENOUGH_TAKES and "quarters" not in structure.group_words)


class _Learner:
    """Prices are estimates. So the code is measured, and their limits are moved by how far they were out."""

    def __init__(self, prepared: Prepared, budget: Budget | None) -> None:
        self._prepared, self._budget = prepared, budget
        self._learning = Learning(prepared.bank, prepared.windows.label, prepared.job)
        if budget:
            flash = math.inf if budget.flash == _ANY_FLASH else budget.flash
            self._learning = replace(
                self._learning, limits=Price(budget.cycles or math.inf, budget.ram or math.inf, flash)
            )

    def __call__(self, rows: Indexes, structure: RowStructure, progress: Progress) -> Fitted:
        if not (budget := self._budget):
            return Fitted(self._learning.fit(rows, structure))
        found = None
        for attempt in range(_MOST_ATTEMPTS):
            model, limits = replace(self._learning.fit(rows, structure), budget=budget), self._learning.limits
            assert model.stream
            size = Meter(budget, self._learning.features(model.stream, rows)).measure(model)
            loads, prices = size.loads(budget), estimate(model)
            if size.load(budget) <= 1:
                found = Fitted(model, size)
                if (
                    attempt
                    or size.load(budget) > _NEARLY_FULL
                    or (prices / limits).max() < 1 - _NEARLY_FULL / 2
                ):
                    break
            elif attempt and len(model.stream.measures) == 1 and model.leaf_count <= 2 * len(model.trees) + 2:
                break
            scaled = (
                prices
                / np.maximum([loads[name] for name in Price._fields], 1e-9)
                * 0.97 ** (attempt + 1) ** 1.5
            )
            self._learning = replace(
                self._learning, limits=Price(*np.where(np.isinf(limits), limits, scaled))
            )
        if found:
            return found
        if (job := self._prepared.job).settings.model == "boosting":  # linear scores have a fixed cost
            job = replace(job, settings=replace(job.settings, model="tree", trees=None))
            return _Learner(replace(self._prepared, job=job), budget)(rows, structure, progress)
        given, needed = (
            " and ".join(f"{amounts[name]:,} {UNITS[name]}" for name, load in loads.items() if load > 1)
            for amounts in (vars(budget), size.needs())
        )
        raise InputError(
            f"No stream model fits in {given} on {budget.measured_on}. The smallest found needs {needed}. "
            "Raise the limit."
        )

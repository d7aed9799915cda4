"""The loop that all learners share: fit on some rows, score on the others, and fit again on all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model import Model, renumber
from treegen.model.wording import counted
from treegen.tables import Table
from treegen.train.copies import seen_before
from treegen.train.dependence import examine
from treegen.train.evaluation import Evaluation
from treegen.train.holdout import HeldOut, RowStructure, numbered
from treegen.train.job import Job, Labels
from treegen.train.runs import Indexes
from treegen.train.settings import Progress
from treegen.train.uncertainty import beside, disagree, is_worse, with_interval

_BLOCKS = 20  # stretches of a log that count as independent, for its interval


class Fitted(NamedTuple):
    model: Model
    source: Any = None
    """Whatever the learner wants back, such as its estimator."""


Learner: TypeAlias = Callable[[Indexes, RowStructure, Progress], Fitted]
"""Fits a model to the table's rows at these positions. Their structure says how it may split them again."""
Answer: TypeAlias = Callable[[Model, pd.DataFrame], NDArray[Any]]


@dataclass(frozen=True)
class Scored:
    model: Model
    """Finished: it has the table's target and reading, and the classes' numbers."""
    source: Any
    evaluation: Evaluation
    rows: Indexes
    """Those that `model` was fitted on."""
    wording: str
    """Says which those are, given their count as in `format("12 rows")`."""
    notes: tuple[str, ...]


class _Measurement(NamedTuple):
    evaluation: Evaluation
    held: HeldOut
    last: Fitted


def fit_and_score(
    learn: Learner,
    table: Table,
    job: Job,
    test: Table | None = None,
    progress: Progress | None = None,
    resume: Callable[[Fitted], Fitted] | None = None,
    *,
    structure: RowStructure | None = None,
    answer: Answer = Model.predict,
) -> Scored:
    """Fit a model, and score it through `Model.predict` on `test`, or else on rows held out of the table.

    `resume` carries a model on to all the rows, for a learner that can do so faster than starting again.
    A learner whose rows only name what it learns from, as with windows, gives their `structure` and `answer`.
    """
    settings, rows = job.settings, np.arange(len(table.features))
    structure, shuffled, notes = (structure, None, []) if structure else examine(table, job)
    if test is not None:
        settings.refuse(("hold_out", "test_share"), "training with a test file")
        test, caveats = _unseen(test, table, structure)
        loop = _Loop(learn, table, job, structure, progress, fits=1)
        fitted = loop.fit(rows)
        units = np.arange(len(test.features)) if test.groups is None else numbered(test.groups)
        held = HeldOut((), "the test file", units)
        evaluation = _score(job, test.label, answer(fitted.model, test.features), held, is_log=False)
        evaluation = replace(evaluation, caveats=(*caveats, *evaluation.caveats))
        return Scored(*fitted, evaluation, rows, "all {}", (*job.notes, *notes))

    # Where rows may be a recording, both ways of holding out are tried.
    ways = [structure, shuffled] if shuffled else [structure]
    splits = [
        way.split(settings.hold_out, settings.test_share, settings.seed)
        if settings.refit or settings.hold_out != "auto"
        else way.split_once(settings.test_share, settings.seed)
        for way in ways
    ]
    loop = _Loop(learn, table, job, structure, progress, sum(len(held.folds) for held in splits) + 1)
    trials = [loop.measure(held, way, answer) for way, held in zip(ways, splits, strict=True)]
    evaluation, held, fitted = _cautious(trials[0], trials[1], table.ordered) if shuffled else trials[0]

    wording = "all {}"
    if len(held.folds) == 1 and not settings.refit:
        rows, wording = held.folds[0].fit, "the {} that were not held out"
    elif len(held.folds) == 1 and resume:
        fitted = loop.finish(resume(fitted))
    else:
        fitted = loop.fit(rows)
    if progress:
        progress(1.0)
    return Scored(*fitted, evaluation, rows, wording, (*job.notes, *notes))


@dataclass
class _Loop:
    learn: Learner
    table: Table
    job: Job
    structure: RowStructure
    progress: Progress | None
    fits: int
    done: int = 0

    def fit(self, rows: Indexes) -> Fitted:
        def report(share: float) -> None:
            if self.progress:
                self.progress((self.done + share) / self.fits)

        fitted = self.learn(rows, self.structure.take(rows), report)
        report(1.0)
        self.done += 1
        return self.finish(fitted)

    def finish(self, fitted: Fitted) -> Fitted:
        label, job = self.table.label, self.job
        target = label.name if label is not None and isinstance(label.name, str) else ""
        model = replace(fitted.model, target=target, reading=self.table.reading)
        return Fitted(renumber(model, job.classes) if job.settings.classes else model, fitted.source)

    def measure(self, held: HeldOut, way: RowStructure, answer: Answer) -> _Measurement:
        table, copies, tested, answers = self.table, way.copies, [], []
        for fold in held.folds:
            fitted = self.fit(fold.fit)
            # Only groups can part copies, as where one recording was saved under two names.
            tested.append(fold.test[~np.isin(copies[fold.test], copies[fold.fit])])
            if len(tested[-1]):
                answers.append(answer(fitted.model, table.features.iloc[tested[-1]]))
        if not answers:
            raise InputError(
                "Every row that could be held out is a copy of a training row. Add rows that differ."
            )
        rows = np.concatenate(tested)
        label = None if table.label is None else table.label.iloc[rows]
        scored, is_log = replace(held, units=held.units[rows]), way.ordered and way.groups is None
        evaluation = _score(self.job, label, np.concatenate(answers), scored, is_log)
        if copied := sum(len(fold.test) for fold in held.folds) - len(rows):
            evaluation = replace(evaluation, caveats=(_left_out(copied), *evaluation.caveats))
        return _Measurement(evaluation, held, fitted)


def _score(job: Job, label: Labels | None, answers: NDArray[Any], held: HeldOut, is_log: bool) -> Evaluation:
    """`held` has a unit for each answer."""
    distinct, units = np.unique(held.units, return_inverse=True)
    clusters = units * _BLOCKS // len(distinct) if is_log else units
    scores = job.score(label, answers, held.method)
    return with_interval(scores, job.outcomes(label, answers), clusters, len(distinct))


def _cautious(blocks: _Measurement, shuffled: _Measurement, has_clock: bool) -> _Measurement:
    """Lead with the worse score where the two really disagree, and give the other beside it."""
    if not disagree(blocks.evaluation, shuffled.evaluation):
        return blocks if has_clock else shuffled
    worse, better = (
        (blocks, shuffled) if is_worse(blocks.evaluation, shuffled.evaluation) else (shuffled, blocks)
    )
    return worse._replace(evaluation=beside(worse.evaluation, better.evaluation, flatters=worse is blocks))


def _unseen(test: Table, table: Table, structure: RowStructure) -> tuple[Table, list[str]]:
    """Return the test rows that are not training rows, and what should be said of them."""
    if test.features.empty:
        raise InputError("`test` has no rows. Give it some, or leave it out.")
    if absent := [name for name in table.features.columns if name not in test.features.columns]:
        raise InputError(f"The test rows have no column {absent[0]!r}. Give them the training columns.")
    if test.label is None and table.label is not None:
        raise InputError(f"The test rows have no label. Give them the column {table.label.name!r}.")
    label = None if table.label is None else test.label
    test = replace(test, features=test.features[table.features.columns], label=label)
    seen = seen_before(test.features, table.features, structure.copies)
    if seen.all():
        raise InputError(
            f"All {len(seen):,} rows of `test` are also training rows, so they can measure nothing. "
            "Give other rows, or leave `test` out, and rows are held out for you."
        )
    caveats = [_left_out(int(seen.sum()))] if seen.any() else []
    if table.groups is not None and test.groups is not None and test.groups.isin(table.groups.dropna()).any():
        caveats.append(
            f"The test rows share values of {table.groups.name!r} with the training rows, "
            "so the score may not hold for a new one."
        )
    return test.rows(~seen), caveats


def _left_out(count: int) -> str:
    return f"The score leaves out {counted(count, 'test row')} that the training rows also hold."

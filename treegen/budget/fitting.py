"""From a user's table and a budget to a model, with an honest measure of it."""

import warnings
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.budget.moves import MOST_ANSWERS
from treegen.budget.problem import Metric, Problem, choose_metric, task_of
from treegen.budget.room import Size
from treegen.budget.search import MOST_ROWS, Found, Point, Search
from treegen.budget.trained import faster_code
from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import Budget, Model, as_frame, column_names
from treegen.tables import Table
from treegen.tables.leakage import TIMESTAMP
from treegen.targets import ChipName, Goal
from treegen.train import (
    Evaluation,
    Progress,
    Settings,
    Task,
    class_numbers,
    evaluate,
    hold_out,
    regression_labels,
)
from treegen.train.columns import feature_of, text_as_categories
from treegen.train.job import Job, plan_job
from treegen.train.leaks import leave_out_leaks

_FEWEST_ROWS = 10
_DEFAULTS = Settings()
_FOR_A_SEARCH = ("task", "seed", "hold_out", "test_share", "refit")
_NOT_FOR_A_SEARCH = tuple(field.name for field in fields(Settings) if field.name not in _FOR_A_SEARCH)


@dataclass(frozen=True)
class Fit:
    model: Model
    """It fits when it is generated with `budget.options` and no data."""
    budget: Budget
    size: Size
    metric: Metric
    evaluation: Evaluation
    """Measured on rows that the search never saw."""
    fitted_on: str
    """The rows that `model` was fitted on, in words."""
    points: tuple[Point, ...]
    """Every model that was tried, from the smallest up."""
    notes: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            "budget": asdict(self.budget),
            "size": asdict(self.size),
            "metric": self.metric,
            "points": [asdict(point) for point in self.points],
        }


def fit_budget(
    X: Any,
    y: Any,
    flash: int | str,
    chip: ChipName = "generic",
    ram: int | str | None = None,
    cycles: int | None = None,
    *,
    metric: Metric = "auto",
    task: Task = "auto",
    optimize: Goal | None = None,
    keep: Collection[str] = (),
    ordered: bool = False,
    seed: int = 0,
    jobs: int = -1,
    progress: Progress | None = None,
) -> Model:
    """Return the most accurate model found whose `predict` fits these limits on the chip.

    Export it for the same chip, with no `data`, and with `optimize="size"` or, if `cycles` is given, "speed".
    Pass `ordered=True` for a log with no timestamp, so that near copies of a row do not validate it.
    Row numbers, identifiers and timestamps are left out, unless `keep` names them.
    """
    budget = Budget(flash, chip, ram, cycles, optimize)
    has_names = column_names(X) and not as_frame(X).columns.has_duplicates
    leaks = leave_out_leaks(as_frame(X), keep) if has_names else {}
    data = as_frame(X).drop(columns=list(leaks)) if leaks else X
    _, problem = _pose(data, y, metric, Settings(task=task, seed=seed))
    search = Search(budget, ordered or TIMESTAMP in leaks.values(), seed, jobs)
    found = search.run(problem, search.smallest(problem), progress or _ignore)
    for doubt in found.size.doubts(budget):
        warnings.warn(doubt, stacklevel=2)
    return found.model


def fit_table(
    table: Table,
    budget: Budget,
    *,
    metric: Metric = "auto",
    settings: Settings = _DEFAULTS,
    test: Table | None = None,
    jobs: int = -1,
    progress: Progress | None = None,
) -> Fit:
    """Search as `fit_budget` does, and measure the choice on `test` or else on rows held out of the table."""
    settings.refuse(_NOT_FOR_A_SEARCH, "a search within a budget")
    job, whole = _pose(table.features, table.label, metric, settings)
    whole = replace(whole, blank=replace(whole.blank, reading=table.reading))
    search, report = Search(budget, table.ordered, settings.seed, jobs), progress or _ignore
    fitted_on = search.describe(whole, "all {:,} rows")
    if test is not None:
        settings.refuse(("hold_out", "test_share"), "a search with a test file")
        if test.label is None:
            raise InputError(f"The test rows have no label. Give them the column {whole.blank.target!r}.")
        whole.blank.encode(test.features)  # so that a bad file is refused before the search
        found = search.run(whole, search.smallest(whole), report)
        evaluation = evaluate(found.model, test.features, test.label, "the test file")
        return _fit(found, budget, whole, evaluation, fitted_on, job)

    held = hold_out(
        whole.labels,
        stratify=not job.regression,
        ordered=table.ordered,
        how=settings.hold_out if settings.refit or settings.hold_out != "auto" else search.split,
        share=settings.test_share,
        seed=settings.seed,
    )
    is_one_fold = len(held.folds) == 1
    shipped = whole.part(held.folds[0].fit) if is_one_fold and not settings.refit else whole
    fallback, steps = search.smallest(shipped), len(held.folds) + (0.1 if is_one_fold else 1)

    def step(number: int) -> Progress:
        return lambda done: report((number + done) / steps)

    answers = []
    for number, fold in enumerate(held.folds):
        part = whole.part(fold.fit)
        found = search.run(part, None if shipped is whole else fallback, step(number))
        answers.append(found.model.predict(table.features.iloc[fold.test]))
    tested = np.asarray(table.label)[np.concatenate([fold.test for fold in held.folds])]
    evaluation = job.score(pd.Series(tested), np.concatenate(answers), held.method)
    if not is_one_fold:
        found = search.run(whole, fallback, step(len(held.folds)))
    elif settings.refit:
        found = replace(search.refit(found.candidate, whole) or fallback, points=found.points)
    else:
        fitted_on = search.describe(shipped, "the {:,} rows that were not held out")
    report(1.0)
    return _fit(found, budget, whole, evaluation, fitted_on, job)


def _ignore(done: float) -> None:
    pass


def _pose(data: Any, labels: Any, metric: Metric, settings: Settings) -> tuple[Job, Problem]:
    frame, names = as_frame(data), column_names(data)
    if np.ndim(labels) != 1 or len(labels) != len(frame) or frame.empty:
        raise InputError(
            f"The table has {len(frame):,} rows and {frame.shape[1]:,} columns, and the labels have shape "
            f"{np.shape(labels)}. Give some rows and columns, and one label a row."
        )
    require_within("rows", len(frame), "The table", "Train on a sample.")
    require_within("columns", frame.shape[1], "The table", "Leave some out.")
    if frame.columns.has_duplicates:
        raise InputError("Two columns have the same name. Give each its own.")
    target = getattr(labels, "name", None)
    label = pd.Series(labels, name=target or "y")
    if (absent := label.isna().to_numpy()).any():
        raise InputError(f"Row {absent.argmax() + 1} has no label. Leave out such rows.")
    if settings.task == "auto":
        settings = replace(settings, task=task_of(metric))
    job = plan_job(label, settings)
    if len(frame) < _FEWEST_ROWS or len(job.classes) > MOST_ANSWERS:
        raise InputError(
            f"The table has {len(frame):,} rows and {len(job.classes):,} classes, and a search takes "
            f"at least {_FEWEST_ROWS} rows and at most {MOST_ANSWERS} classes. Train a plain tree instead."
        )

    frame = text_as_categories(frame.set_axis(names or [f"x{n}" for n in range(frame.shape[1])], axis=1))
    features = tuple(feature_of(str(name), column, categorical=False) for name, column in frame.items())
    blank = Model(
        features, (), (), job.classes, named=bool(names), target=target if isinstance(target, str) else ""
    )
    numbers = regression_labels(label) if job.regression else class_numbers(label, job.classes)[0]
    metric = choose_metric(metric, job.regression)
    return job, Problem(blank, metric, blank.encode(frame), numbers, np.ones(len(frame)))


def _fit(
    found: Found, budget: Budget, whole: Problem, evaluation: Evaluation, fitted_on: str, job: Job
) -> Fit:
    # Room to spare is better spent on speed.
    if not budget.optimize and not budget.cycles and (faster := faster_code(found.model, budget, whole.rows)):
        budget, found = faster[0], replace(found, size=faster[1])
    notes = (*job.notes, *found.size.doubts(budget))
    if (
        whole.class_count
        and len(np.unique(found.model.decide(found.model.scores(whole.rows[:MOST_ROWS])))) == 1
    ):
        mend = " If a rare class matters, try the metric balanced_accuracy." * (whole.metric == "accuracy")
        notes += (f"The best model found gives every row the same class.{mend}",)
    return Fit(found.model, budget, found.size, whole.metric, evaluation, fitted_on, found.points, notes)

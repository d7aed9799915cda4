"""From a user's table and a budget to a model, with an honest measure of it."""

import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.budget.code_choice import fastest_code
from treegen.budget.moves import MOST_ANSWERS
from treegen.budget.problem import Metric, Problem, choose_metric, task_of
from treegen.budget.search import MOST_ROWS, Found, Point, Search
from treegen.budget.sizing import Size
from treegen.emit import backend
from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import Budget, Label, Model, as_frame, column_names
from treegen.tables import Table, group_columns, recording_columns
from treegen.tables.leakage import TIMESTAMP
from treegen.targets import ChipName, Goal, Language
from treegen.train import Evaluation, Fitted, Progress, RowStructure, Settings, Task, fit_and_score, train
from treegen.train.dependence import examine
from treegen.train.evaluation import class_numbers, regression_labels
from treegen.train.features import feature_of, text_as_categories
from treegen.train.job import Job, plan_job
from treegen.train.leaks import leave_out_leaks
from treegen.train.runs import Indexes

_FEWEST_ROWS = 10
_FULL = 0.95  # of the flash; no other code would fit
_DEFAULTS = Settings()
_FOR_A_SEARCH = ("task", "seed", "hold_out", "test_share", "refit", "classes")
_NOT_FOR_A_SEARCH = tuple(field.name for field in fields(Settings) if field.name not in _FOR_A_SEARCH)


@dataclass(frozen=True)
class Fit:
    model: Model
    budget: Budget
    """The model carries it too."""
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
    language: Language | Sequence[Language] = ("c", "cpp"),
    classes: Sequence[Label] | None = None,
    keep: Collection[str] = (),
    groups: Any = None,
    ordered: bool = False,
    seed: int = 0,
    jobs: int = -1,
    progress: Progress | None = None,
) -> Model:
    """Return the most accurate model found whose `predict` fits these limits on the chip.

    It carries its budget, so exporting it gives code that fits. `groups` names a column, or gives each row's
    person or machine, to validate on whole groups. Row numbers, identifiers, timestamps and columns that
    look like groups are left out, unless `keep` names them.
    """
    languages = [language] if isinstance(language, str) else language
    budget = Budget(flash, chip, ram, cycles, optimize, languages=[backend(own).name for own in languages])
    table = _table(X, y, keep, groups, ordered)
    order = None if classes is None else tuple(map(str, classes))
    job, problem = _pose(table, metric, Settings(task=task, seed=seed, classes=order))
    problem, search = replace(problem, structure=examine(table, job).structure), Search(budget, seed, jobs)
    found = search.run(problem, search.smallest(problem), progress or (lambda done: None))
    for doubt in found.size.doubts(budget):
        warnings.warn(doubt, stacklevel=2)
    return replace(found.model, budget=_code(found, budget, problem)[0])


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
    job, whole = _pose(table, metric, settings)
    if test is not None:
        whole.blank.encode(test.features)  # so that a bad file is refused before the search
    search = Search(budget, settings.seed, jobs)
    fallback = search.smallest(whole)

    def learn(rows: Indexes, structure: RowStructure, report: Progress) -> Fitted:
        part = replace(whole.part(rows), structure=structure)
        found = search.run(part, fallback if len(part) == len(whole) else None, report)
        return Fitted(found.model, found)

    def resume(fitted: Fitted) -> Fitted:
        found = replace(search.refit(fitted.source.candidate, whole) or fallback, points=fitted.source.points)
        return Fitted(found.model, found)

    scored = fit_and_score(learn, table, job, test, progress, resume)
    model, found = scored.model, search.fitting(scored.source)
    budget, size = _code(found, budget, whole)
    notes = (*scored.notes, *size.doubts(budget))
    if whole.class_count and len(np.unique(model.decide(model.scores(whole.rows[:MOST_ROWS])))) == 1:
        advice = ' If a rare class matters, try `metric="balanced_accuracy"`.' * (whole.metric == "accuracy")
        notes += (f"The best model found gives every row the same class.{advice}",)
    fitted_on = search.describe(whole.part(scored.rows), scored.wording)
    model = replace(model, budget=budget)
    return Fit(model, budget, size, whole.metric, scored.evaluation, fitted_on, found.points, notes)


def _code(found: Found, budget: Budget, problem: Problem) -> tuple[Budget, Size]:
    """Bytes to spare are better spent on speed."""
    is_free = not (budget.optimize or budget.cycles) and found.size.loads(budget)["flash"] < _FULL
    faster = fastest_code(found.model, budget, problem.rows) if is_free else None
    return faster if faster and faster[1].mean <= found.size.mean else (found.candidate.budget, found.size)


def _table(data: Any, labels: Any, keep: Collection[str], groups: Any, ordered: bool) -> Table:
    """Sort a caller's columns into features, groups and leaks, as reading a file does."""
    frame = as_frame(data).reset_index(drop=True)
    if np.ndim(labels) != 1 or len(labels) != len(frame) or frame.empty:
        raise InputError(
            f"The table has {len(frame):,} rows and {frame.shape[1]:,} columns, and the labels have shape "
            f"{np.shape(labels)}. Give some rows and columns, and one label a row."
        )
    if frame.columns.has_duplicates:
        raise InputError("Two columns have the same name. Give each its own.")
    label, leaks = pd.Series(labels, name=getattr(labels, "name", None)).reset_index(drop=True), {}
    if isinstance(groups, str):
        if groups not in frame:
            raise InputError(f"`groups` names {groups!r}, which is not a column.")
        frame, groups = frame.drop(columns=groups), frame[groups]
    elif groups is not None and np.shape(groups) != (len(frame),):
        raise InputError(
            f"`groups` has shape {np.shape(groups)}. Give one for each of the {len(frame):,} rows."
        )
    if column_names(data):
        found = [name for name in (*group_columns(frame), *recording_columns(frame)) if name not in keep]
        leaks = leave_out_leaks(frame, keep, dict.fromkeys(found, "a group"))
        groups = frame[found[0]] if groups is None and found else groups
    ordered = ordered or TIMESTAMP in leaks.values()
    groups = None if groups is None else pd.Series(groups)
    return Table(frame.drop(columns=list(leaks)), label, ordered=ordered, groups=groups)


def _pose(table: Table, metric: Metric, settings: Settings) -> tuple[Job, Problem]:
    frame, label, named = table.features, table.label, bool(column_names(table.features))
    require_within("rows", len(frame), "The table", "Train on a sample.")
    require_within("columns", frame.shape[1], "The table", "Leave some out.")
    if label is not None and (absent := label.isna().to_numpy()).any():
        raise InputError(f"Row {absent.argmax() + 1} has no label. Leave out such rows.")
    job = plan_job(label, replace(settings, task=task_of(metric)) if settings.task == "auto" else settings)
    assert label is not None
    if len(frame) < _FEWEST_ROWS or len(job.classes) > MOST_ANSWERS:
        raise InputError(
            f"The table has {len(frame):,} rows and {len(job.classes):,} classes, and a search takes "
            f"at least {_FEWEST_ROWS} rows and at most {MOST_ANSWERS} classes. Train a plain tree instead."
        )

    frame = text_as_categories(
        frame if named else frame.set_axis([f"x{n}" for n in range(frame.shape[1])], axis=1)
    )
    features = tuple(feature_of(str(name), column, categorical=False) for name, column in frame.items())
    target = label.name if isinstance(label.name, str) else ""
    blank = Model(features, (), (), job.classes, named=named, target=target)
    numbers = regression_labels(label) if job.regression else class_numbers(label, job.classes)[0]
    metric = choose_metric(metric, job.regression)
    return _tried_on_a_tree(job, replace(table, features=frame)), Problem(
        blank, metric, blank.encode(frame), numbers, np.ones(len(frame))
    )


def _tried_on_a_tree(job: Job, table: Table) -> Job:
    """Let a plain tree tell whether shuffling flatters. Blocks cost a second search, and choose worse."""
    if table.ordered or not examine(table, job).shuffled:
        return job
    settings = Settings(task="regression" if job.regression else "classification", seed=job.settings.seed)
    with suppress(InputError):  # a regression tree takes no infinite values
        return replace(job, may_shuffle=train(table, settings).evaluation.comparison is None)
    return job

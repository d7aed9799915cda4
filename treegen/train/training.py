"""From a table to a fitted estimator, with an honest measure of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.train.evaluation import Evaluation
from treegen.train.grower import Progress
from treegen.train.holdout import hold_out
from treegen.train.job import Job, Labels, plan_job
from treegen.train.settings import Settings

if TYPE_CHECKING:
    from treegen.tables import Table

_DEFAULTS = Settings()


@dataclass(frozen=True)
class Training:
    estimator: Any
    """Fitted, and ready for `treegen.convert`."""
    evaluation: Evaluation
    """Measured on rows that were not fitted on."""
    fitted_on: str
    """The rows that `estimator` was fitted on, in words."""
    notes: tuple[str, ...] = ()
    """Choices that the user should hear of."""


def train(
    table: "Table",
    settings: Settings = _DEFAULTS,
    test: "Table | None" = None,
    progress: Progress | None = None,
) -> Training:
    """Fit a model, and measure it on `test` or else on rows held out of the table."""
    if table.features.empty:
        raise InputError("The table has no rows, or no column to learn from. Give it some.")
    job = plan_job(table.label, settings)
    label = job.read(table.label)
    progress = progress or (lambda done: None)
    features = as_fitted(table.features, settings)
    if test is None:
        return _with_held_out_rows(job, features, label, table.ordered, progress)

    settings.refuse(("hold_out", "test_share"), "training with a test file")
    if absent := [name for name in table.features.columns if name not in test.features.columns]:
        raise InputError(f"The test rows have no column {absent[0]!r}. Give them the training columns.")
    if test.label is None and label is not None:
        raise InputError(f"The test rows have no label. Give them the column {label.name!r}.")
    estimator = job.fit(features, label, progress)
    answers = job.ask(estimator, as_fitted(test.features[features.columns], settings))
    evaluation = job.score(None if label is None else test.label, answers, "the test file")
    return Training(estimator, evaluation, f"all {job.fitted_rows(features, label)}", job.notes)


def as_fitted(features: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return rows as the estimator takes them. Boosting would split float64s that a chip holds as one."""
    if settings.model != "boosting":
        return features
    with np.errstate(over="ignore"):  # fitting refuses the infinity, by name
        return features.astype(dict.fromkeys(features.select_dtypes(np.float64), np.float32))


def _with_held_out_rows(
    job: Job, features: pd.DataFrame, label: Labels | None, ordered: bool, progress: Progress
) -> Training:
    settings, how = job.settings, job.settings.hold_out
    if how == "auto" and not settings.refit:  # cross-validation would leave no one model to ship
        how = "blocks" if ordered else "shuffle"
    held = hold_out(
        np.zeros(len(features)) if label is None else label,
        stratify=label is not None and not job.regression,
        ordered=ordered,
        how=how,
        share=settings.test_share,
        seed=settings.seed,
    )
    refit = settings.refit or len(held.folds) > 1

    def rows(positions: Any) -> tuple[pd.DataFrame, Labels | None]:
        return features.iloc[positions], None if label is None else label.iloc[positions]

    def step(number: int) -> Progress:
        return lambda done: progress((number + done) / (len(held.folds) + refit))

    answers = []
    for number, fold in enumerate(held.folds):
        estimator = job.fit(*rows(fold.fit), step(number))
        answers.append(job.ask(estimator, features.iloc[fold.test]))
    tested = np.concatenate([fold.test for fold in held.folds])
    evaluation = job.score(rows(tested)[1], np.concatenate(answers), held.method)
    if refit:
        estimator = job.fit(features, label, step(len(held.folds)))
        fitted_on = f"all {job.fitted_rows(features, label)}"
    else:
        fitted_on = f"the {job.fitted_rows(*rows(fold.fit))} that were not held out"
    return Training(estimator, evaluation, fitted_on, job.notes)

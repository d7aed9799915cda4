"""From a table to a model, with an honest measure of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.importers import convert
from treegen.model import Model
from treegen.tables import Table
from treegen.train.evaluation import Evaluation, regression_labels
from treegen.train.holdout import RowStructure
from treegen.train.job import Job, Labels, plan_job
from treegen.train.runs import Indexes
from treegen.train.scoring import Fitted, Learner, fit_and_score
from treegen.train.settings import Progress, Settings

_DEFAULTS = Settings()


@dataclass(frozen=True)
class Training:
    model: Model
    estimator: Any
    """What `model` was converted from. It knows nothing of `Settings.classes`."""
    evaluation: Evaluation
    """Measured on rows that were not fitted on."""
    fitted_on: str
    """The rows that `model` was fitted on, in words."""
    notes: tuple[str, ...] = ()
    """Choices that the user should hear of."""


def train(
    table: Table, settings: Settings = _DEFAULTS, test: Table | None = None, progress: Progress | None = None
) -> Training:
    """Fit a model, and measure it on `test` or else on rows held out of the table."""
    if table.features.empty:
        raise InputError("The table has no rows, or no column to learn from. Give it some.")
    job = plan_job(table.label, settings)
    scored = fit_and_score(learner(table, job), table, job, test, progress)
    rows = f"{len(scored.rows):,} rows"
    if settings.model == "anomaly" and table.label is not None:
        rows = f"{job.is_normal(table.label)[scored.rows].sum():,} normal rows"
    return Training(scored.model, scored.source, scored.evaluation, scored.wording.format(rows), scored.notes)


def learner(table: Table, job: Job) -> Learner:
    """Return what fits the kind of model that the job's settings name to some of the table's rows."""
    features, label = as_fitted(table.features, job.settings), _plain_labels(table.label, job)
    if job.settings.model != "tree" or job.regression:
        _require_finite(features)

    def learn(rows: Indexes, structure: RowStructure, progress: Progress) -> Fitted:
        own = None if label is None else label.iloc[rows]
        estimator = _fit(features.iloc[rows], own, job, structure, progress)
        return Fitted(convert(estimator, features), estimator)

    return learn


def as_fitted(features: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return rows as the estimator takes them. Boosting would part float64s that a chip holds as one."""
    if settings.model != "boosting":
        return features
    merged = features.copy()
    for name, column in features.select_dtypes(np.float64).items():
        with np.errstate(over="ignore"):  # training refuses a huge value, by name
            merged[name] = column.groupby(column.to_numpy(np.float32), dropna=False).transform("max")
    return merged


def _fit(
    features: pd.DataFrame, label: Labels | None, job: Job, structure: RowStructure, progress: Progress
) -> Any:
    from treegen.train.classifier import ID3Classifier  # scikit-learn is slow to import
    from treegen.train.scikit_learn import fit_scikit_learn

    settings = job.settings
    if label is not None and settings.model == "anomaly":
        features, label = features[job.is_normal(label)], None
    # A fold may be left with one class, which only ID3 can learn.
    if label is None or job.regression or (settings.model != "tree" and label.nunique() > 1):
        return fit_scikit_learn(features, label, job.regression, settings, structure)
    return ID3Classifier(
        settings.criterion,
        prune=settings.prune,
        confidence=settings.confidence,
        max_depth=settings.max_depth,
        max_leaves=settings.max_leaves,
        min_samples_leaf=settings.min_samples_leaf,
        class_weight=settings.class_weight,
        keep="all",  # reading the table has already left out what leaks
    ).fit(features, label, progress=progress)


def _plain_labels(label: Labels | None, job: Job) -> Labels | None:
    if label is None:
        return None
    values = regression_labels(label) if job.regression else np.asarray(label)
    if not job.regression and values.dtype.kind == "f" and (values != np.floor(values)).any():
        values = values.astype(str)  # scikit-learn takes fractions for quantities
    return pd.Series(values, index=label.index, name=label.name)


def _require_finite(features: pd.DataFrame) -> None:
    for name, column in features.items():
        if column.dtype.kind == "f" and (column.abs() > float(np.finfo(np.float32).max)).any():
            raise InputError(
                f"Column {name!r} holds an infinite or huge value, which scikit-learn's trees do not take. "
                "Empty that cell, or leave the column out."
            )

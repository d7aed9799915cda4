"""What is to be learnt, and how a model for it is fitted, asked and scored."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import Label
from treegen.train.columns import plain
from treegen.train.evaluation import (
    AnomalyScores,
    Evaluation,
    class_numbers,
    regression_labels,
    score_classes,
    score_values,
)
from treegen.train.grower import Progress
from treegen.train.samples import Mask
from treegen.train.settings import Settings, Task

Labels: TypeAlias = pd.Series

_MOST_NUMBERED_CLASSES = 30


@dataclass(frozen=True)
class Job:
    settings: Settings
    regression: bool = False
    classes: tuple[Label, ...] = ()
    """For anomalies, only the normal class."""
    notes: tuple[str, ...] = ()

    def read(self, label: Labels | None) -> Labels | None:
        """Return the labels as plain values."""
        if label is None:
            return None
        values = regression_labels(label) if self.regression else np.asarray(label)
        if not self.regression and values.dtype.kind == "f" and (values != np.floor(values)).any():
            values = values.astype(str)  # scikit-learn takes fractions for quantities
        return pd.Series(values, index=label.index, name=label.name)

    def fit(self, features: pd.DataFrame, label: Labels | None, progress: Progress) -> Any:
        settings = self.settings
        if self._is_id3:
            from treegen.train.classifier import ID3Classifier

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

        from treegen.train.estimators import fit_scikit_learn

        _require_finite(features)
        if settings.model == "anomaly" and label is not None:
            features, label = features[self._is_normal(label)], None
        estimator = fit_scikit_learn(features, label, self.regression, settings)
        progress(1.0)
        return estimator

    def ask(self, estimator: Any, features: pd.DataFrame) -> NDArray[Any]:
        if not self._is_id3:
            _require_finite(features)
        return np.asarray(estimator.predict(features))

    def score(self, label: Labels | None, answers: NDArray[Any], method: str) -> Evaluation:
        if label is None:
            return AnomalyScores(len(answers), method, float(np.mean(answers < 0)))
        if self.settings.model == "anomaly":
            truth, guess = (
                np.where(normal, "normal", "anomaly") for normal in (self._is_normal(label), answers > 0)
            )
            return score_classes(truth, guess, ("anomaly", "normal"), method)
        if self.regression:
            return score_values(label, answers, method)
        return score_classes(label, answers, self.classes, method)

    def fitted_rows(self, features: pd.DataFrame, label: Labels | None) -> str:
        if self.settings.model == "anomaly" and label is not None:
            return f"{self._is_normal(label).sum():,} normal rows"
        return f"{len(features):,} rows"

    @property
    def _is_id3(self) -> bool:
        return self.settings.model == "tree" and not self.regression

    def _is_normal(self, label: Labels) -> Mask:
        return np.asarray(class_numbers(label, self.classes)[0] == 0)


def infer_task(label: Labels) -> Task:
    """Numbers are classes if there are only two, or if they are whole, few, and repeat."""
    if not is_numeric_dtype(label) or len(values := label.dropna().unique()) <= 2:
        return "classification"
    few = len(values) <= min(_MOST_NUMBERED_CLASSES, len(label) / 2)
    return "classification" if few and (values % 1 == 0).all() else "regression"


def plan_job(label: Labels | None, settings: Settings) -> Job:
    if settings.model == "anomaly":
        return Job(settings) if label is None else _labelled_anomalies(label, settings)
    if label is None:
        raise InputError("The table has no label. Name the column to predict.")
    subject = f"The label {label.name!r}"
    values = pd.factorize(np.asarray(label), sort=True)[1]
    if len(values) < 2:
        raise InputError(
            f"{subject} has only one class, {plain(label.iloc[0])!r}, so there is nothing to learn. "
            "Add rows of another class, name another column as the label, or train an anomaly model."
        )
    task = infer_task(label) if settings.task == "auto" else settings.task
    notes = []
    if settings.task == "auto" and is_numeric_dtype(label) and len(values) > 2:
        other = "classification" if task == "regression" else "regression"
        notes.append(
            f"{subject} has {len(values):,} different numbers, so the task is {task}. "
            f"For {other}, pass --task {other}."
        )
    if task == "regression":
        settings.refuse(("criterion", "confidence", "class_weight"), "regression")
        return Job(settings, regression=True, notes=tuple(notes))
    require_within("classes", len(values), subject, "Check that it is the right column.")
    return Job(settings, classes=tuple(map(plain, values)), notes=tuple(notes))


def _labelled_anomalies(label: Labels, settings: Settings) -> Job:
    if infer_task(label) == "regression":
        raise InputError(
            f"The label {label.name!r} is a quantity, so it cannot mark the normal rows. Give no label."
        )
    normal = plain(label.mode().iloc[0])
    note = f"Took {normal!r}, the commonest value of {label.name!r}, as normal, and all others as anomalies."
    return Job(settings, classes=(normal,), notes=(note,))


def _require_finite(features: pd.DataFrame) -> None:
    for name, column in features.items():
        if column.dtype.kind == "f" and (column.abs() > float(np.finfo(np.float32).max)).any():
            raise InputError(
                f"Column {name!r} holds an infinite or huge value, which scikit-learn's trees do not take. "
                "Empty that cell, or leave the column out."
            )

"""What is to be learnt, and how answers to it are scored."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import Label, Leaf, Model, Tree, renumber
from treegen.train.evaluation import (
    AnomalyScores,
    Evaluation,
    class_numbers,
    regression_labels,
    score_classes,
    score_values,
)
from treegen.train.features import plain
from treegen.train.runs import Floats, Mask
from treegen.train.settings import Settings, Task

Labels: TypeAlias = pd.Series

_MOST_NUMBERED_CLASSES = 30


@dataclass(frozen=True)
class Job:
    settings: Settings
    regression: bool = False
    classes: tuple[Label, ...] = ()
    """In the order of their numbers. For anomalies, only the normal class."""
    notes: tuple[str, ...] = ()
    may_shuffle: bool = False
    """Whether shuffling is known not to flatter, however alike neighbouring rows are."""

    def score(self, label: Labels | None, answers: NDArray[Any], method: str) -> Evaluation:
        if label is None:
            return AnomalyScores(len(answers), method, float(np.mean(answers < 0)))
        if self.settings.model == "anomaly":
            truth, guess = (
                np.where(normal, "normal", "anomaly") for normal in (self.is_normal(label), answers > 0)
            )
            return score_classes(truth, guess, ("anomaly", "normal"), method)
        if self.regression:
            return score_values(label, answers, method)
        return score_classes(label, answers, self.classes, method)

    def outcomes(self, label: Labels | None, answers: NDArray[Any]) -> Floats:
        """Return what the score averages: whether each row is right or flagged, or its squared error."""
        if label is None:
            return np.asarray(answers < 0, dtype=np.float64)
        if self.regression:
            return np.asarray((regression_labels(label) - answers) ** 2)
        if self.settings.model == "anomaly":
            return np.asarray(self.is_normal(label) == (answers > 0), dtype=np.float64)
        truth, guess = (class_numbers(own, self.classes)[0] for own in (label, answers))
        return np.asarray(truth == guess, dtype=np.float64)

    def is_normal(self, label: Labels) -> Mask:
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
    subject = "The label" if label.name is None else f"The label {label.name!r}"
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
            f'For {other}, pass `task="{other}"`.'
        )
    if task == "regression":
        settings.refuse(("criterion", "confidence", "class_weight", "classes"), "regression")
        return Job(settings, regression=True, notes=tuple(notes))
    require_within("classes", len(values), subject, "Check that it is the right column.")
    classes, zeros = tuple(map(plain, values)), (0.0,) * len(values)
    if settings.classes is not None:  # a bad list is refused here, before any training
        classes = renumber(Model((), (Tree((Leaf(zeros),)),), zeros, classes), settings.classes).classes
    return Job(settings, classes=classes, notes=tuple(notes))


def _labelled_anomalies(label: Labels, settings: Settings) -> Job:
    if infer_task(label) == "regression":
        raise InputError(
            f"The label {label.name!r} is a quantity, so it cannot mark the normal rows. Give no label."
        )
    normal = plain(label.mode().iloc[0])
    note = f"Took {normal!r}, the commonest value of {label.name!r}, as normal, and all others as anomalies."
    return Job(settings, classes=(normal,), notes=(note,))

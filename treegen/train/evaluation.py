"""How well answers agree with labels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import Label, Model
from treegen.train.features import plain
from treegen.train.runs import Floats, Indexes


@dataclass(frozen=True)
class _Scores:
    rows: int
    method: str
    """Which rows were used, in words."""
    interval: tuple[float, float] | None = field(default=None, kw_only=True)
    """Where the accuracy, the RMS error or the share flagged lies, with 95% confidence."""
    comparison: "Evaluation | None" = field(default=None, kw_only=True)
    """The kinder score that another way of holding out gave, where the two really disagree."""
    caveats: tuple[str, ...] = field(default=(), kw_only=True)
    """Sentences that belong beside the score."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class ClassScore:
    label: Label
    rows: int
    precision: float | None
    """None if the class was never predicted."""
    recall: float | None
    """None if no row has the class."""


@dataclass(frozen=True)
class ClassificationScores(_Scores):
    accuracy: float
    balanced_accuracy: float
    """The mean recall of the classes that have rows."""
    classes: tuple[ClassScore, ...]
    confusion: tuple[tuple[int, ...], ...]
    """A line for each true class and a column for each predicted one, in the order of `classes`."""
    task: str = "classification"


@dataclass(frozen=True)
class RegressionScores(_Scores):
    r2: float | None
    """None if all labels are equal."""
    mae: float
    rmse: float
    task: str = "regression"


@dataclass(frozen=True)
class AnomalyScores(_Scores):
    """All that can be said without labels."""

    flagged: float
    """The share of rows called anomalies."""
    task: str = "anomaly"


Evaluation: TypeAlias = ClassificationScores | RegressionScores | AnomalyScores


def evaluate(model: Model, data: Any, labels: ArrayLike, method: str = "the given rows") -> Evaluation:
    """Score a model on labelled rows. Whether it was trained on them is for `method` to say."""
    if model.is_classifier:
        return score_classes(labels, model.predict(data), model.classes, method)
    if len(model.base) > 1:
        raise InputError(f"This model has {len(model.base)} outputs, so one label cannot score it.")
    return score_values(labels, model.predict(data), method)


def score_classes(
    labels: ArrayLike, answers: ArrayLike, classes: Sequence[Label], method: str
) -> ClassificationScores:
    """A label that is not among `classes` is added after them, and is always answered wrongly."""
    truth, names = class_numbers(labels, classes)
    guess = class_numbers(answers, names)[0]
    _require_pairs(len(truth), len(guess))
    confusion = np.bincount(truth * len(names) + guess, minlength=len(names) ** 2).reshape(len(names), -1)
    right = np.diag(confusion).tolist()
    rows, predicted = confusion.sum(axis=1).tolist(), confusion.sum(axis=0).tolist()
    scores = tuple(
        ClassScore(name, count, hits / calls if calls else None, hits / count if count else None)
        for name, hits, count, calls in zip(names, right, rows, predicted, strict=True)
    )
    balanced = float(np.mean([score.recall for score in scores if score.recall is not None]))
    matrix = tuple(map(tuple, confusion.tolist()))
    return ClassificationScores(len(truth), method, sum(right) / len(truth), balanced, scores, matrix)


def score_values(labels: ArrayLike, answers: ArrayLike, method: str) -> RegressionScores:
    truth, guess = regression_labels(labels), np.asarray(answers, dtype=np.float64)
    _require_pairs(len(truth), len(guess))
    squared = float(np.mean((guess - truth) ** 2))
    r2 = 1 - squared / float(truth.var()) if np.ptp(truth) else None
    return RegressionScores(len(truth), method, r2, float(np.abs(guess - truth).mean()), squared**0.5)


def class_numbers(labels: ArrayLike, classes: Sequence[Label]) -> tuple[Indexes, list[Label]]:
    """Return each label's place among the classes, and the classes with any new labels after them."""
    places, distinct = pd.factorize(pd.Series(labels))
    if (places < 0).any():
        raise InputError(f"Row {places.argmin() + 1} has no label. Leave out such rows.")
    names = [plain(label) for label in classes]
    # A file does not say whether 1 is a number or text, so a label also matches by its spelling.
    known: dict[Any, int] = {str(name): place for place, name in enumerate(names)}
    known |= {name: place for place, name in enumerate(names)}
    numbers = []
    for label in map(plain, distinct):
        numbers.append(known.get(label, known.get(str(label), len(names))))
        if numbers[-1] == len(names):
            names.append(label)
            require_within("classes", len(names), "The label", "Check that it is the right column.")
    return np.array(numbers, dtype=np.intp)[places], names


def regression_labels(labels: ArrayLike) -> Floats:
    given = pd.Series(labels)
    values = pd.to_numeric(given.astype(object), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not (usable := np.abs(values) <= np.finfo(np.float32).max).all():
        row = int(usable.argmin())
        raise InputError(
            f"Regression needs finite numbers as labels, and row {row + 1} has {plain(given.iloc[row])!r}. "
            'Correct the label, or pass `task="classification"`.'
        )
    return values


def _require_pairs(labels: int, answers: int) -> None:
    if labels != answers or not labels:
        raise InputError(
            f"There are {answers:,} rows and {labels:,} labels. Give some rows, each with a label."
        )

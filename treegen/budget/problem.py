"""What is to be learnt, as encoded rows, and how a model of it is scored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model import Model, Rows
from treegen.targets import require_choice
from treegen.train import RowStructure, Task
from treegen.train.runs import Floats, Indexes

Metric: TypeAlias = Literal["auto", "accuracy", "balanced_accuracy", "rmse", "mae"]
METRICS: tuple[Metric, ...] = get_args(Metric)

_SUITED: dict[Task, tuple[Metric, ...]] = {
    "classification": ("accuracy", "balanced_accuracy"),
    "regression": ("rmse", "mae"),
}


@dataclass(frozen=True)
class Problem:
    blank: Model
    """The features, classes and names that every candidate shares. It has no trees."""
    metric: Metric
    rows: Rows
    labels: NDArray[Any]
    """Values, or places among the classes."""
    repeats: Floats
    """How many of the user's rows each row stands for."""
    structure: RowStructure | None = None
    """How the rows may be parted, which a search needs to know."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def class_count(self) -> int:
        return len(self.blank.classes)

    @cached_property
    def spread(self) -> float:
        """The unit in which a regression's errors are counted."""
        return float(self.labels.std()) or 1.0

    @cached_property
    def class_weights(self) -> Floats:
        """For each row, the weight that makes all classes count alike."""
        weights = self.repeats / np.bincount(self.labels, self.repeats)[self.labels]
        return np.asarray(weights / weights.mean())

    @cached_property
    def weights(self) -> Floats:
        """What each row counts for in the metric; 1 on average."""
        return (
            self.class_weights if self.metric == "balanced_accuracy" else self.repeats / self.repeats.mean()
        )

    @cached_property
    def class_factors(self) -> tuple[float, ...]:
        """For `Model.class_weights`."""
        if self.metric != "balanced_accuracy":
            return ()
        sizes = np.bincount(self.labels, self.repeats, self.class_count)
        even = sizes.sum() / np.count_nonzero(sizes)
        return tuple((even / np.where(sizes > 0, sizes, even)).tolist())

    def part(self, places: Indexes) -> "Problem":
        structure = self.structure and self.structure.take(places)
        return Problem(
            self.blank, self.metric, self.rows[places], self.labels[places], self.repeats[places], structure
        )

    def sample(self, most: int, seed: int) -> "Problem":
        """Keep about `most` rows, in order. Rare classes are thinned last."""
        if len(self) <= 1.1 * most:  # so that a sample is not sampled again
            return self
        groups = self.labels if self.class_count else np.zeros(len(self), dtype=np.intp)
        sizes = np.bincount(groups)
        chances = np.minimum(1, most * np.sqrt(sizes) / np.sqrt(sizes).sum() / np.maximum(sizes, 1))[groups]
        kept = np.flatnonzero(np.random.default_rng(seed).random(len(self)) < chances)
        return replace(self, repeats=self.repeats / chances).part(kept)

    def mean_errors(self, model: Model) -> tuple[float, float]:
        """Return what the metric counts against the model and, for a classifier, half its Brier score."""
        scores = model.scores(self.rows)
        outputs = model.outputs(scores)
        if not self.class_count:
            misses = np.abs(outputs[:, 0] - self.labels)
            return float(np.average(misses if self.metric == "mae" else misses**2, weights=self.weights)), 0.0
        outputs[np.arange(len(self)), self.labels] -= 1
        errors = model.decide(scores) != self.labels, (outputs**2).sum(axis=1) / 2
        wrong, doubt = np.average(errors, axis=1, weights=self.weights).tolist()
        return wrong, doubt

    def score(self, mean_error: float) -> float:
        """Turn the first of `mean_errors` into the metric."""
        if self.class_count:
            return 1 - mean_error
        return mean_error if self.metric == "mae" else float(np.sqrt(mean_error))


def task_of(metric: Metric) -> Task:
    require_choice("metric", metric, METRICS)
    return next((task for task, suited in _SUITED.items() if metric in suited), "auto")


def choose_metric(metric: Metric, regression: bool) -> Metric:
    task: Task = "regression" if regression else "classification"
    if task_of(metric) not in (task, "auto"):
        raise InputError(
            f'`metric="{metric}"` does not apply to {task}. Choose {" or ".join(_SUITED[task])}.'
        )
    return _SUITED[task][0] if metric == "auto" else metric

"""From a table to a fitted estimator, with an honest measure of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.train.classifier import ID3Classifier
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
from treegen.train.holdout import hold_out
from treegen.train.settings import Settings, Task

if TYPE_CHECKING:
    from treegen.tables import Table

Labels: TypeAlias = "pd.Series[Any]"

_MOST_NUMBERED_CLASSES = 30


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


def infer_task(label: Labels) -> Task:
    """Numbers are classes if they are whole, few, and repeat."""
    if not is_numeric_dtype(label) or is_bool_dtype(label):
        return "classification"
    values = label.dropna().unique()
    few = len(values) <= 2 or len(values) <= min(_MOST_NUMBERED_CLASSES, len(label) / 2)
    return "classification" if few and (len(values) <= 2 or (values % 1 == 0).all()) else "regression"


def train(
    table: "Table",
    settings: Settings = Settings(),  # noqa: B008
    test: "Table | None" = None,
    progress: Progress | None = None,
) -> Training:
    """Fit a model, and measure it on `test` or else on rows held out of the table."""
    job = _job(table, settings)
    features, label, count = table.features, job.read(table.label), len(table.features)

    def part(start: float, end: float) -> Progress | None:
        return progress and (lambda done: progress(start + (end - start) * done))

    if test is not None:
        if absent := [name for name in features.columns if name not in test.features.columns]:
            raise InputError(f"The test rows have no column {absent[0]!r}. Give them the training columns.")
        if test.label is None and label is not None:
            raise InputError(f"The test rows have no label. Give them the column {label.name!r}.")
        estimator = job.fit(features, label, part(0, 1))
        answers = job.ask(estimator, test.features[features.columns])
        truth = None if label is None else test.label
        evaluation = job.score(truth, answers, "the test file")
        return Training(estimator, evaluation, job.rows_in(label, count, "all"), job.notes)

    held = hold_out(
        np.zeros(count) if label is None else label,
        stratify=label is not None and not job.regression,
        ordered=table.ordered,
        how="blocks"
        if settings.hold_out == "auto" and not settings.refit and table.ordered
        else "shuffle"
        if settings.hold_out == "auto" and not settings.refit
        else settings.hold_out,
        share=settings.test_share,
        seed=settings.seed,
    )
    refit = settings.refit or len(held.folds) > 1
    fits = len(held.folds) + refit
    parts = []
    for done, fold in enumerate(held.folds):
        fit_label = None if label is None else label.iloc[fold.fit]
        estimator = job.fit(features.iloc[fold.fit], fit_label, part(done / fits, (done + 1) / fits))
        parts.append(job.ask(estimator, features.iloc[fold.test]))
    tested = np.concatenate([fold.test for fold in held.folds])
    evaluation = job.score(None if label is None else label.iloc[tested], np.concatenate(parts), held.method)
    if not refit:
        fitted_on = f"{job.rows_in(fit_label, len(fold.fit), 'the')} that were not held out"
        return Training(estimator, evaluation, fitted_on, job.notes)
    estimator = job.fit(features, label, part(1 - 1 / fits, 1))
    return Training(estimator, evaluation, job.rows_in(label, count, "all"), job.notes)


@dataclass(frozen=True)
class _Job:
    settings: Settings
    regression: bool = False
    classes: tuple[Any, ...] = ()
    """For anomalies, only the normal class."""
    notes: tuple[str, ...] = ()

    def read(self, label: "Labels | None") -> "Labels | None":
        if label is None:
            return None
        values = regression_labels(label) if self.regression else np.asarray(label)
        return pd.Series(values, index=label.index, name=label.name)

    def fit(self, features: pd.DataFrame, label: "Labels | None", progress: Progress | None) -> Any:
        settings = self.settings
        if settings.model == "tree" and not self.regression:
            estimator = ID3Classifier(
                settings.criterion,
                prune=settings.prune,
                confidence=settings.confidence,
                max_depth=settings.max_depth,
                max_leaves=settings.max_leaves,
                min_samples_leaf=settings.min_samples_leaf,
                class_weight=settings.class_weight,
                keep="all",  # reading the table has already left out what leaks
            ).fit(features, label, progress=progress)
        else:
            from treegen.train.estimators import fit_scikit_learn  # slow to import

            if settings.model == "anomaly" and label is not None:
                features, label = features[self._is_normal(label)], None
            estimator = fit_scikit_learn(features, label, self.regression, settings)
        if progress:
            progress(1.0)
        return estimator

    def ask(self, estimator: Any, features: pd.DataFrame) -> Any:
        if not isinstance(estimator, ID3Classifier):
            from treegen.train.estimators import require_finite

            require_finite(features)
        return estimator.predict(features)

    def score(self, label: "Labels | None", answers: Any, method: str) -> Evaluation:
        if label is None:
            return AnomalyScores(len(answers), method, float(np.mean(answers < 0)))
        if self.settings.model == "anomaly":
            names = np.array(["anomaly", "normal"])
            truth, guess = names[self._is_normal(label).astype(int)], names[(answers > 0).astype(int)]
            return score_classes(truth, guess, names.tolist(), method)
        if self.regression:
            return score_values(label, answers, method)
        return score_classes(label, answers, self.classes, method)

    def rows_in(self, label: "Labels | None", count: int, article: str) -> str:
        if self.settings.model == "anomaly" and label is not None:
            return f"{article} {self._is_normal(label).sum():,} normal rows"
        return f"{article} {count:,} rows"

    def _is_normal(self, label: Labels) -> Any:
        return class_numbers(label, self.classes)[0] == 0


def _job(table: "Table", settings: Settings) -> _Job:
    label = table.label
    if table.features.empty:
        raise InputError("The table has no rows, or no column to learn from. Give it some.")
    if settings.model == "anomaly":
        if label is None:
            return _Job(settings)
        if infer_task(label) == "regression":
            raise InputError(
                f"The label {label.name!r} is a quantity, so it cannot mark normal rows. Give no label."
            )
        normal = plain(label.mode().iloc[0])
        note = (
            f"Took {normal!r}, the commonest value of {label.name!r}, as normal, and all others as anomalies."
        )
        return _Job(settings, classes=(normal,), notes=(note,))
    if label is None:
        raise InputError("The table has no label. Name the column to predict.")
    classes = [plain(value) for value in pd.factorize(np.asarray(label), sort=True)[1]]
    if len(classes) < 2:
        raise InputError(
            f"The label {label.name!r} has only one class{''.join(f', {c!r}' for c in classes)}, so there is nothing to learn. "
            "Add rows of another class, name another column as the label, or train an anomaly model."
        )
    task = infer_task(label) if settings.task == "auto" else settings.task
    notes = ()
    if settings.task == "auto" and is_numeric_dtype(label) and len(classes) > 2:
        other = "classification" if task == "regression" else "regression"
        notes = (
            f"The label {label.name!r} has {len(classes):,} different numbers, so this is {task}. Pass --task {other} if it is not.",
        )
    if task == "regression":
        settings.refuse(("criterion", "confidence", "class_weight"), "regression")
        return _Job(settings, regression=True, notes=notes)
    require_within("classes", len(classes), f"The label {label.name!r}", "Check that it is the right column.")
    return _Job(settings, classes=tuple(classes), notes=notes)

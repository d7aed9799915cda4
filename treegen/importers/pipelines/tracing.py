"""Tracing each column that an estimator is given back to the one input that it comes from.

Only the shape of a pipeline is read here. What its steps compute is learnt by running them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.importers.common.recognition import known_class, require_fitted

_SCALERS = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"}
_ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
_SELECTORS = {
    *("SelectKBest", "SelectPercentile", "SelectFpr", "SelectFdr", "SelectFwe", "GenericUnivariateSelect"),
    *("VarianceThreshold", "SelectFromModel", "RFE", "RFECV", "SequentialFeatureSelector"),
}
_GROUPS = {"Pipeline", "ColumnTransformer", "FeatureUnion", "FrozenEstimator"}
_STEPS = {"SimpleImputer", "MissingIndicator", "FunctionTransformer", *_SCALERS, *_ENCODERS, *_SELECTORS}


@dataclass(frozen=True)
class TracedColumn:
    origin: int
    kind: Literal["raw", "scaled", "discrete"] = "raw"
    """The input itself, a monotone function of it, or a function of only its category or its absence."""
    filled: bool = False
    """Whether NaN has been replaced."""


@dataclass
class Usage:
    """What the steps do with one input."""

    steps: list[int] = field(default_factory=list)
    """The identity of each step that reads it."""
    statistics: list[tuple[Any, int]] = field(default_factory=list)
    """Each scaler and imputer that was fitted on its raw values, and its place among that step's columns."""
    categories: list[Any] = field(default_factory=list)
    """The `categories_` of each encoder that reads it."""
    sentinels: list[Any] = field(default_factory=list)
    """The values, NaN aside, that an imputer takes to be missing."""
    refuses_nan: bool = False


def trace(steps: Sequence[Any], count: int) -> tuple[list[TracedColumn], list[Usage]]:
    """Return the columns that the steps make of `count` inputs, and how each input is used."""
    usages = [Usage() for _ in range(count)]
    return _through_all(steps, [TracedColumn(index) for index in range(count)], usages), usages


def unread_inputs(usages: Sequence[Usage], columns: Sequence[TracedColumn]) -> set[int]:
    """Return the inputs that are dropped before any step reads them."""
    return {index for index, usage in enumerate(usages) if not usage.steps} - {c.origin for c in columns}


def first_step(step: Any) -> Any:
    """Return the step that is given the raw table, and so knows its columns."""
    while (kind := _recognise(step)) in ("Pipeline", "FeatureUnion"):
        parts = step.steps if kind == "Pipeline" else step.transformer_list
        step = next(part for _, part in parts if part not in (None, "passthrough", "drop"))
    return step


def _recognise(step: Any) -> str:
    kind = known_class(step, _STEPS | _GROUPS)
    if not kind or (kind == "FunctionTransformer" and step.func is not None):
        raise InputError(
            f"The pipeline's {type(step).__name__} cannot be folded into the trees. Scalers, SimpleImputer, "
            "category encoders and column selection can. Fit without it, or convert what follows it and "
            "compute that step in the firmware."
        )
    if kind not in ("Pipeline", "FeatureUnion"):
        require_fitted(step)
    return kind


def _through_all(
    steps: Sequence[Any], columns: list[TracedColumn], usages: list[Usage]
) -> list[TracedColumn]:
    for step in steps:
        columns = _through(step, columns, usages)
    return columns


def _through(step: Any, columns: list[TracedColumn], usages: list[Usage]) -> list[TracedColumn]:
    if step is None or step == "passthrough":
        return columns
    if step == "drop" or not columns:
        return []
    kind = _recognise(step)
    if kind in _GROUPS:
        return _through_group(step, kind, columns, usages)
    for place, column in enumerate(columns):
        usages[column.origin].steps.append(id(step))
        if column.kind == "raw" and kind in (*_SCALERS, "SimpleImputer"):
            usages[column.origin].statistics.append((step, place))
    if kind in _SCALERS:
        return _scaled(columns)
    if kind in _SELECTORS:
        return [columns[index] for index in step.get_support(indices=True)]
    if kind in _ENCODERS:
        return _encoded(step, kind, columns, usages)
    return columns if kind == "FunctionTransformer" else _imputed(step, kind, columns, usages)


def _through_group(
    group: Any, kind: str, columns: list[TracedColumn], usages: list[Usage]
) -> list[TracedColumn]:
    if kind == "Pipeline":
        return _through_all([step for _, step in group.steps], columns, usages)
    if kind == "FrozenEstimator":
        return _through(group.estimator, columns, usages)
    if kind == "FeatureUnion":
        branches = [(name, step, columns) for name, step in group.transformer_list]
    else:
        chosen = group._transformer_to_input_indices
        branches = [(name, step, [columns[i] for i in chosen[name]]) for name, step, _ in group.transformers_]
    joined = []
    for name, step, inputs in branches:
        outputs = _through(step, inputs, usages)
        joined += _scaled(outputs) if name in (group.transformer_weights or {}) else outputs
    return joined


def _scaled(columns: list[TracedColumn]) -> list[TracedColumn]:
    return [replace(column, kind="scaled") if column.kind == "raw" else column for column in columns]


def _encoded(encoder: Any, kind: str, columns: list[TracedColumn], usages: list[Usage]) -> list[TracedColumn]:
    if kind == "OneHotEncoder":
        widths = encoder._n_features_outs
    else:
        by_class = getattr(encoder, "target_type_", None) == "multiclass"
        widths = [len(encoder.classes_) if by_class else 1] * len(columns)
    outputs = []
    for column, categories, width in zip(columns, encoder.categories_, widths, strict=True):
        _require_unscaled(column, encoder)
        if column.kind == "raw":
            usages[column.origin].categories.append(categories)
        outputs += [TracedColumn(column.origin, "discrete")] * width
    return outputs


def _imputed(step: Any, kind: str, columns: list[TracedColumn], usages: list[Usage]) -> list[TracedColumn]:
    fills_nan = step.missing_values is not None and bool(pd.isna(step.missing_values))
    for column in [] if fills_nan else columns:
        _require_unscaled(column, step)
        if column.kind == "raw":
            usages[column.origin].sentinels.append(step.missing_values)
            usages[column.origin].refuses_nan |= not column.filled
    indicator = step if kind == "MissingIndicator" else step.indicator_
    flags = [
        TracedColumn(columns[index].origin, "discrete")
        for index in (indicator.features_ if indicator else ())
    ]
    if kind == "MissingIndicator":
        return flags
    kept = np.flatnonzero(step.keep_empty_features | (step.statistics_ == step.statistics_))  # NaN is dropped
    return [replace(columns[index], filled=True) for index in kept] + flags


def _require_unscaled(column: TracedColumn, step: Any) -> None:
    if column.kind == "scaled":
        raise InputError(
            f"The pipeline's {type(step).__name__} looks for exact values in a column that is already "
            "scaled. Put it before the scaler."
        )

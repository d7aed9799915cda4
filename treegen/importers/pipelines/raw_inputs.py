"""One raw input of a source: what the firmware passes for it, and what the source takes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.importers.common.fitted_trees import plain_labels
from treegen.importers.common.rounding import Floats, as_typed, nearest
from treegen.importers.pipelines.tracing import Usage
from treegen.limits import require_within
from treegen.model import Feature, Label
from treegen.model.dtypes import numeric_type


@dataclass(frozen=True)
class Input:
    feature: Feature
    """As far as it is known before folding, which adds how it can be missing."""
    dtype: Any
    """In which the source is given it. Scalers compute in this."""
    usage: Usage
    given: "pd.Series[Any] | None" = None
    """The user's column."""
    missing: float | None = np.nan
    """How the source is told that a category is missing."""
    holds_float32: bool = False
    """Whether its values are float32s even as float64, and not decimals that a float32 only comes near."""
    is_restated: bool = False
    """Whether the dtype of the user's column is overruled: a file has none, and `fitted_on` names one."""

    @property
    def is_decimal(self) -> bool:
        return self.dtype == np.float64 and not self.holds_float32

    @property
    def ordinary(self) -> Any:
        """A value that no step refuses."""
        if isinstance(self.dtype, pd.CategoricalDtype):
            return next(iter(self.dtype.categories), np.nan)
        return next(iter(self.feature.categories), self.missing if self.usage.categories else 0)

    @property
    def unseen(self) -> Label:
        """A category that is not listed. It sorts last: XGBoost 3.2 mistakes others for known ones."""
        labels = self.feature.categories
        if self.feature.has_numeric_categories:
            return 1 + 2 * max((abs(int(label or 0)) for label in labels), default=0)
        return max(map(str, labels)) + "?"

    def column(self, values: Any, length: int) -> Any:
        """Give values the source's dtype, and fill up to `length` rows with an ordinary one."""
        is_categorical = isinstance(self.dtype, pd.CategoricalDtype)
        cells = np.full(length, self.ordinary, dtype=object if is_categorical else self.dtype)
        cells[: len(values)] = values
        if not is_categorical:
            # Left to infer a dtype, pandas would turn a None among text into NaN.
            return pd.Series(cells, dtype=object) if cells.dtype == object else cells
        known = self.dtype.categories
        new = [label for label in pd.unique(cells[pd.notna(cells)]) if label not in known]
        return pd.Categorical(cells, known.append(pd.Index(new)) if new else known, self.dtype.ordered)

    def taken(self, column: "pd.Series[Any]") -> Any:
        """Return the user's numbers as the source is to be given them."""
        if not self.is_restated:
            return column
        values = _numbers(column, self.feature.name)
        if not self.is_decimal:
            return pd.Series(nearest(values).astype(self.dtype))
        return pd.Series(as_typed(values) if column.dtype == np.float32 else values)

    def stands_for(self, values: Floats, rank: float = 0.5) -> Floats:
        """Return the source's input for each float32: the user's own value, or what they would have typed.

        Where several of the user's round to one value, their median takes the majority's side of every
        threshold. A `rank` of 0 or 1 picks the lowest or highest.
        """
        originals, rounded = self._originals
        typed = as_typed(values) if self.is_decimal else values
        if not len(originals):
            return typed
        first, end = np.searchsorted(rounded, values, "left"), np.searchsorted(rounded, values, "right")
        chosen = first + ((end - first - 1) * rank).astype(np.intp)
        return np.where(end > first, originals.take(chosen, mode="clip"), typed)

    @cached_property
    def _originals(self) -> tuple[Floats, Floats]:
        values = np.array(self.usage.sentinels if self.dtype == np.float64 else [], np.float64)
        if self.given is not None and self.is_decimal:
            values = np.concatenate([values, _numbers(self.taken(self.given), self.feature.name)])
        values = np.sort(values[~np.isnan(values)])
        return values, nearest(values)


def input_for(
    name: str,
    usage: Usage,
    given: "pd.Series[Any] | None",
    read_as: Feature | None = None,
    dtype: pd.CategoricalDtype | None = None,
) -> Input:
    """Describe an input. `read_as` and `dtype` are given if the estimator takes it as a category."""
    if usage.categories or read_as:
        return _category(name, usage, given, read_as, dtype)
    if given is None:
        return Input(Feature(name), np.dtype(np.float64), usage)
    if isinstance(given.dtype, pd.CategoricalDtype):  # the estimator may prove to need it so
        return Input(Feature(name), given.dtype, usage, given)
    kind = numeric_type(given.dtype)
    computed_in = kind if kind != "float32" or given.dtype == np.float32 else "float64"
    return Input(Feature(name, kind), np.dtype(computed_in), usage, given)


def as_dropped(source: Input) -> Input:
    """Let an input that nothing reads hold text, if the user's column does."""
    if (
        source.given is None
        or source.given.dtype.kind != "O"
        or not any(isinstance(c, str) for c in source.given)
    ):
        return source
    return replace(source, feature=Feature(source.feature.name, "category"), dtype=np.dtype(object))


def as_number(source: Input) -> Input:
    """Settle an input that nothing reads as a category."""
    if not all(isinstance(value, int | float | np.number) for value in source.usage.sentinels):
        raise InputError(
            f"The imputer looks for {source.usage.sentinels[0]!r} in {source.feature.name!r}, which the "
            "trees read as a number. Use NaN or a number for missing values, and fit again."
        )
    if isinstance(source.dtype, pd.CategoricalDtype):
        source = replace(source, dtype=np.dtype(np.float64))
    if source.given is None or source.dtype != np.float64:
        return source
    values = _numbers(source.given, source.feature.name)
    values = values[~np.isnan(values)]
    were_float32 = (nearest(values) == values).all() and (as_typed(values) != values).any()
    return replace(source, holds_float32=bool(were_float32))


def widened(source: Input) -> Input:
    """Make a 32-bit integer a float32, since only smaller integers can have a range of missing values."""
    if source.feature.type not in ("int32", "uint32"):
        return source
    return replace(source, feature=Feature(source.feature.name), dtype=np.dtype(np.float64))


def _category(
    name: str, usage: Usage, given: "pd.Series[Any] | None", read_as: Feature | None, dtype: Any
) -> Input:
    listed = [label for labels in usage.categories for label in labels] + usage.sentinels
    listed += (label for label in (read_as.categories if read_as else ()) if label is not None)
    labels = tuple(dict.fromkeys(plain_labels(label for label in listed if not pd.isna(label))))
    require_within("categories", len(labels), f"Column {name!r}", "Leave it out, or merge its rare values.")
    feature = Feature(name, "category", labels, read_as.rounding if read_as else "none")
    absences = {label is None for label in listed if pd.isna(label)}
    if len(absences) > 1:
        raise InputError(
            f"The encoder of column {name!r} tells None from NaN, and firmware has one missing value. "
            "Replace None with NaN, and fit again."
        )
    if given is not None and labels:
        _require_same_kind(name, labels, given)
    if dtype is None:
        as_objects = not feature.has_numeric_categories or any(c.dtype == object for c in usage.categories)
        is_narrow = given is not None and given.dtype == np.float32
        dtype = np.dtype(
            object if as_objects or True in absences else np.float32 if is_narrow else np.float64
        )
    return Input(feature, dtype, usage, given, None if True in absences else np.nan)


def _require_same_kind(name: str, labels: tuple[Label, ...], given: "pd.Series[Any]") -> None:
    """Refuse a column in which every value would be an unseen category."""
    cells = given.dropna().head(1).tolist()
    is_text = {isinstance(label, str) for label in labels}
    if cells and isinstance(cells[0], str) not in is_text:
        mend = (
            "Pass the labels, not their codes"
            if True in is_text
            else "Give it the dtype that it was fitted with"
        )
        raise InputError(
            f"Column {name!r} holds values such as {cells[0]!r}, and the model's categories are such as "
            f"{labels[0]!r}. {mend}."
        )


def _numbers(column: "pd.Series[Any]", name: str) -> Floats:
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {name!r} must hold numbers: {error}.") from error

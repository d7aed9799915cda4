"""A source as a whole: its inputs, the steps that prepare them, and the trees that read the result."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.importers.common.data_columns import find_columns, is_sparse
from treegen.importers.common.fitted_trees import FittedTrees, require, summary
from treegen.importers.common.rounding import Floats
from treegen.importers.libraries import read, unwrap
from treegen.importers.pipelines.raw_inputs import Input, as_dropped, as_number, input_for, widened
from treegen.importers.pipelines.tracing import TracedColumn, Usage, first_step, trace, unread_inputs
from treegen.model import as_frame, column_names
from treegen.model.rows import encode

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class InputForms:
    """How raw values reach the estimator."""

    inputs: Sequence[Input]
    names: Sequence[str]
    """Those that the source was fitted with, if any."""
    steps: Sequence[Any]
    data: Any
    """The user's table. Ours are of its kind, since a library may compute otherwise on another."""

    def table(self, values: Mapping[int, Any], length: int) -> Any:
        """Make a table for the source. Inputs and rows that `values` lacks get ordinary values."""
        return self.assemble([each.column(values.get(i, ()), length) for i, each in enumerate(self.inputs)])

    def assemble(self, columns: Sequence[Any]) -> Any:
        frame = pd.DataFrame(dict(zip(self.names or range(len(columns)), columns, strict=True)))
        if is_sparse(self.data):
            return type(self.data)(frame.to_numpy()).tocsr()
        has_categories = any(isinstance(column.dtype, pd.CategoricalDtype) for column in columns)
        as_matrix = not (self.names or has_categories or hasattr(self.data, "columns"))
        return frame.to_numpy(copy=True) if as_matrix else frame

    def prepare(self, table: Any) -> Any:
        for step in self.steps:
            table = step.transform(table)
        return table


@dataclass(frozen=True)
class Predictor:
    intake: InputForms
    columns: Sequence[TracedColumn]
    fitted: FittedTrees

    def input_of(self, column: int) -> Input:
        return self.intake.inputs[self.columns[column].origin]

    def feels_rounding(self, column: int) -> bool:
        """Tell whether the trees can see more of this column's input than its float32."""
        is_float = self.input_of(column).feature.type == "float32"
        kind = self.columns[column].kind
        return is_float and (kind == "scaled" or (kind == "raw" and self.fitted.compares_float64))

    def with_inputs(self, changed: Mapping[int, Input]) -> "Predictor":
        inputs = [changed.get(index, each) for index, each in enumerate(self.intake.inputs)]
        return replace(self, intake=replace(self.intake, inputs=inputs))

    def seen(self, values: Mapping[int, Any], wanted: Sequence[int]) -> dict[int, Floats]:
        """Put in each input's values, and return what the trees read in some columns: numbers, or codes."""
        from sklearn import config_context

        length = max(map(len, values.values()), default=0)
        step = max(1, _CELLS_AT_ONCE // (len(self.columns) + len(self.intake.inputs)))
        found = np.empty((len(wanted), length))
        for start in range(0, length if wanted else 0, step):
            part = {index: cells[start : start + step] for index, cells in values.items()}
            with quietly(), config_context(assume_finite=True):  # extreme probes overflow
                table = self.intake.prepare(self.intake.table(part, min(step, length - start)))
            found[:, start : start + step] = self._read(table, wanted)
        return {c: row[: len(values[self.columns[c].origin])] for c, row in zip(wanted, found, strict=True)}

    def _read(self, table: Any, wanted: Sequence[int]) -> Floats:
        if is_sparse(table):
            # XGBoost takes only an absent zero as missing. No float32 tells this value from zero.
            table = table.tocsr().astype(np.float64)
            table.data[table.data == 0] = np.nextafter(0.0, 1.0)
            frame = as_frame(table[:, wanted])
        else:
            frame = as_frame(table).iloc[:, list(wanted)]
        features = [self.fitted.model.features[column] for column in wanted]
        is_code = np.array([feature.is_category for feature in features])
        found = np.empty(frame.shape)
        found[:, is_code] = encode(
            frame.iloc[:, is_code], [f for f in features if f.is_category], named=False
        )
        found[:, ~is_code] = frame.iloc[:, ~is_code].to_numpy(np.float64, na_value=np.nan)
        return found.T


@contextmanager
def quietly() -> Iterator[None]:
    """Run a library on made-up rows: in one job, so that sums keep their order, and with no warnings."""
    from joblib import parallel_config

    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"), parallel_config("sequential"):
        yield


@contextmanager
def reporting_damage(source: Any) -> Iterator[None]:
    """Give one message for an object whose parts are not as its library makes them."""
    try:
        yield
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"This {type(source).__name__} is damaged, or comes from another release of its library "
            f"({summary(error)}). Fit it again, or use the release that fitted it."
        ) from error


def describe(source: Any, data: Any) -> Predictor:
    with quietly():
        return _describe(*unwrap(source), data)


def _describe(steps: Sequence[Any], estimator: Any, data: Any) -> Predictor:
    if steps:
        first = first_step(steps[0])
        names = list(getattr(first, "feature_names_in_", ()))
        columns, usages = trace(steps, first.n_features_in_)
        intake = _intake(steps, names, usages, columns, data)
        fitted = read(estimator, intake.prepare(intake.table({}, 1)))
    else:
        fitted = read(estimator, data)
        names = [feature.name for feature in fitted.model.features] if fitted.model.named else []
        columns, usages = trace(steps, len(fitted.model.features))
        intake = _intake(steps, names, usages, columns, data)
    require(
        len(columns) == len(fitted.model.features), "its steps do not make the columns that its trees read"
    )
    return Predictor(replace(intake, inputs=_as_read(intake.inputs, columns, fitted)), columns, fitted)


def _intake(
    steps: Sequence[Any], names: list[str], usages: list[Usage], columns: list[TracedColumn], data: Any
) -> InputForms:
    unread = unread_inputs(usages, columns)
    given = find_columns(data, len(usages), names, optional=unread)
    own_names = {index: str(column.name) for index, column in given.items()} if column_names(data) else {}
    inputs = [
        input_for(own_names.get(index, names[index] if names else f"x{index}"), usage, given.get(index))
        for index, usage in enumerate(usages)
    ]
    return InputForms(
        [as_dropped(each) if i in unread else each for i, each in enumerate(inputs)], names, steps, data
    )


def _as_read(inputs: Sequence[Input], columns: Sequence[TracedColumn], fitted: FittedTrees) -> list[Input]:
    """Settle each input's type, now that it is known how the estimator reads its columns."""
    settled = list(inputs)
    for index, (column, feature) in enumerate(zip(columns, fitted.model.features, strict=True)):
        each = settled[column.origin]
        if feature.is_category and column.kind == "scaled":
            raise InputError(
                f"The estimator takes {each.feature.name!r} as a category after it is scaled. "
                "Leave that column unscaled, and fit again."
            )
        if column.kind == "scaled" and each.given is not None and each.given.dtype == np.float16:
            raise InputError(
                f"Column {each.feature.name!r} is float16, in which scalers round too coarsely to fold. "
                "Pass float32 or float64."
            )
        if feature.is_category and column.kind == "raw":
            each = input_for(
                each.feature.name, each.usage, each.given, feature, fitted.category_dtypes.get(index)
            )
        settled[column.origin] = widened(each) if feature.missing or each.usage.sentinels else each
    return [each if each.feature.is_category else as_number(each) for each in settled]

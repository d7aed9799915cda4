"""Asking the source library itself, so that verification does not rest on the importer that it checks."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.importers.common.data_columns import find_columns, is_sparse
from treegen.importers.common.fitted_trees import summary
from treegen.importers.common.rounding import Floats
from treegen.importers.pipelines.predictor import Predictor, quietly
from treegen.importers.pipelines.raw_inputs import Input
from treegen.model import INTEGER_TYPES, UNKNOWN, Feature, Model, Rows, as_frame

_MAGNITUDES = (np.inf, float(np.finfo(np.float32).max), 1e34, 1e28, 1e20, 1e10, 1.0)


@dataclass(frozen=True)
class SourceAnswers:
    classes: NDArray[np.intp] | None
    """Each row's index into `Model.classes`. None for a regressor."""
    outputs: Floats
    """What the source gives for `Model.outputs`."""
    rounding: float = 0.0
    """The most by which the source's own arithmetic has moved one of these outputs."""


@dataclass(frozen=True)
class Oracle:
    """Answers for a Model. This one, for treegen's own models, asks the Model itself."""

    model: Model

    def accepts(self, rows: Rows) -> NDArray[np.bool_]:
        """Tell which encoded rows the source can be asked about."""
        return np.ones(len(rows), bool)

    def ask_rows(self, rows: Rows) -> SourceAnswers:
        """Answer encoded rows, all of which it must accept."""
        scores = self.model.scores(rows)
        return SourceAnswers(
            self.model.decide(scores) if self.model.is_classifier else None, self.model.outputs(scores)
        )

    def ask_data(self, data: Any) -> SourceAnswers:
        """Answer the user's own rows, as they are."""
        return self.ask_rows(self.model.encode(data))


@dataclass(frozen=True)
class _Domain:
    """What the source takes for one feature."""

    missing: bool
    unseen: bool
    magnitude: float


@dataclass(frozen=True)
class LibraryOracle(Oracle):
    """Asks the estimator, in the dtypes that the Model was made for."""

    source: Any = field(repr=False)
    predictor: Predictor = field(repr=False)

    def accepts(self, rows: Rows) -> NDArray[np.bool_]:
        accepted = np.ones(len(rows), bool)
        for feature, domain, cells in zip(self.model.features, self._domains, rows.T, strict=True):
            if bounds := INTEGER_TYPES.get(feature.type):  # an array of inputs may have widened it
                accepted &= cells == np.floor(cells).clip(*bounds)
            elif not feature.is_category:
                accepted &= np.where(np.isnan(cells), domain.missing, np.abs(cells) <= domain.magnitude)
            elif None in feature.categories:
                accepted &= ((cells != UNKNOWN) | domain.unseen) & (
                    (cells != len(feature.categories)) | domain.missing
                )
            else:
                accepted &= (cells != UNKNOWN) | (domain.unseen and domain.missing)
        return accepted

    def ask_rows(self, rows: Rows) -> SourceAnswers:
        intake = self.predictor.intake
        values = {
            index: _decoded(intake.inputs[index], feature, cells)
            for index, feature, cells in zip(self._indices, self.model.features, rows.T, strict=True)
        }
        with quietly():
            return self._answers(intake.table(values, len(rows)), rows)

    def ask_data(self, data: Any) -> SourceAnswers:
        intake, rows = self.predictor.intake, self.model.encode(data)
        if is_sparse(data):
            return self._answers(data.copy(), rows)
        frame = as_frame(data)
        names = [each.feature.name for each in intake.inputs] if self.model.named else []
        given = find_columns(frame, len(intake.inputs), names, optional=range(len(intake.inputs)))
        columns = [_as_taken(each, given.get(index), len(frame)) for index, each in enumerate(intake.inputs)]
        return self._answers(intake.assemble(columns), rows)

    def _answers(self, table: Any, rows: Rows) -> SourceAnswers:
        if not len(rows):
            return super().ask_rows(rows)
        try:
            with quietly():
                labels, outputs = self.predictor.fitted.ask(self.predictor.intake.prepare(table))
        except ValueError as error:
            raise InputError(
                f"The {self.model.source} refuses some of the rows ({summary(error)}). Leave them out."
            ) from error
        outputs = np.asarray(outputs, np.float64).reshape(len(rows), -1)
        if len(self.model.classes) == 1:
            outputs = outputs[:, :1]  # boosting libraries add a column for a class that they never saw
        classes = None
        if labels is not None:
            classes = pd.Index(self.model.classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        rounding = _float32_error(self.model, rows) if self.predictor.fitted.sums_in_float32 else 0.0
        return SourceAnswers(classes, outputs, rounding)

    @cached_property
    def _indices(self) -> list[int]:
        """The source's input for each of the model's features."""
        index_of = {each.feature.name: index for index, each in enumerate(self.predictor.intake.inputs)}
        if len(index_of) == len(self.model.features):
            return list(range(len(index_of)))
        return [index_of[feature.name] for feature in self.model.features]

    @cached_property
    def _domains(self) -> list[_Domain]:
        """Find out by trying. Numbers that pass through the same steps are tried together."""
        inputs = self.predictor.intake.inputs
        groups: dict[object, list[int]] = {}
        for index in self._indices:
            each = inputs[index]
            route = index if each.feature.is_category else (each.dtype, *each.usage.steps)
            groups.setdefault(route, []).append(index)
        domains: dict[int, _Domain] = {}
        for group in groups.values():
            domains |= dict.fromkeys(group, self._domain(group))
        return [domains[index] for index in self._indices]

    def _domain(self, group: list[int]) -> _Domain:
        first = self.predictor.intake.inputs[group[0]]

        def takes(*values: Any) -> bool:
            try:
                with quietly():
                    table = self.predictor.intake.table(dict.fromkeys(group, values), len(values))
                    self.predictor.fitted.ask(self.predictor.intake.prepare(table))
            except (TypeError, ValueError):
                return False
            return True

        if first.feature.is_category:
            return _Domain(takes(first.missing), takes(first.unseen), np.inf)
        if first.feature.type != "float32":
            return _Domain(False, False, np.inf)
        return _Domain(takes(np.nan), False, next((size for size in _MAGNITUDES if takes(-size, size)), 0.0))


def _decoded(each: Input, feature: Feature, cells: Floats) -> Any:
    """Turn what the chip is given back into what the source takes."""
    if not feature.is_category:
        return each.stands_for(cells)
    labels = [each.unseen, *(each.missing if label is None else label for label in feature.categories)]
    return np.array(labels, dtype=object)[cells.astype(np.intp)]


def _as_taken(each: Input, column: "pd.Series[Any] | None", length: int) -> Any:
    """Numbers keep a dtype of their own. Categories get the one that the source was fitted with."""
    if column is None:
        return each.column((), length)
    if each.feature.is_category:
        return each.column(
            np.where(column.isna(), np.array(each.missing, object), column.astype(object)), length
        )
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return each.taken(column.astype(object).infer_objects() if is_category else column).reset_index(drop=True)


def _float32_error(model: Model, rows: Rows) -> float:
    """Measure how far these rows' outputs move when leaves are added in float32, as XGBoost adds them."""
    narrow = np.tile(np.array(model.base, np.float32), (len(rows), 1))
    wide = narrow.astype(np.float64)
    for tree in model.trees:
        values = replace(model, trees=(tree,), base=(0.0,) * len(model.base)).scores(rows)
        narrow += values.astype(np.float32)
        wide += values
    exact = model.outputs(wide)
    in_link = np.abs(exact) * 2.0**-22
    error = np.abs(model.outputs(narrow.astype(np.float64)) - exact) + in_link
    return float(error.max(initial=0.0, where=np.isfinite(error)))

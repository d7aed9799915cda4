"""Telling whether a source was fitted on float32 or on float64.

The chip holds a reading of 298.4 as 298.399994. A scaler, or a library that compares in float64, can send
those two different ways, so it matters which of them the source knew.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from treegen.importers.pipelines.predictor import Predictor
from treegen.importers.precision.clues import (
    Verdict,
    computed_in_float32,
    shallow_limits,
    summarises_float32,
    were_made_from_float32,
)
from treegen.importers.precision.replay import replay

FittedOn: TypeAlias = Literal["float32", "float64"]


def settle_dtypes(predictor: Predictor, fitted_on: FittedOn | None, has_dtypes: bool) -> list[Predictor]:
    """Give each number the dtype that the source was fitted on. Where nothing tells, return both readings."""
    has_rows = predictor.intake.data is not None
    if has_rows and has_dtypes and not fitted_on:
        return [predictor]
    inputs = {i: each for i, each in enumerate(predictor.intake.inputs) if each.feature.type == "float32"}
    computed, held = ({}, {}) if fitted_on else _infer(predictor)

    def reading(otherwise: bool) -> Predictor:
        return predictor.with_inputs(
            {
                index: replace(
                    each,
                    dtype=np.dtype(np.float32 if computed.get(index, otherwise) else np.float64),
                    holds_float32=held.get(index, False),
                    is_restated=has_rows or bool(fitted_on),
                )
                for index, each in inputs.items()
            }
        )

    if fitted_on:
        return [reading(fitted_on == "float32")]
    return [reading(False)] if inputs.keys() <= computed.keys() else [reading(False), reading(True)]


def _infer(predictor: Predictor) -> tuple[dict[int, bool], dict[int, bool]]:
    """Return, by input and where it shows, whether it was computed in float32 and whether it held float32s.

    The two differ in a frame of mixed dtypes, which a step widens to float64.
    """
    inputs = predictor.intake.inputs
    limits = shallow_limits(predictor)
    if not limits:
        return dict.fromkeys(range(len(inputs)), False), {}
    scaled = {c: values for c, values in limits.items() if predictor.columns[c].kind == "scaled"}
    replays = replay(predictor, scaled)

    def made(columns: Iterable[int]) -> Verdict:
        thresholds = [limits[column] for column in columns if predictor.fitted.compares_float64]
        return were_made_from_float32(np.concatenate([[], *thresholds]))

    columns_of: dict[int, list[int]] = {index: [] for index in range(len(inputs))}
    for column in limits:
        columns_of[predictor.columns[column].origin].append(column)
    held = {
        index: _first(
            made(column for column in columns if column not in scaled),
            summarises_float32(inputs[index].usage),
            replays.held_float32(columns),
        )
        for index, columns in columns_of.items()
    }
    computed: dict[int, Verdict] = {}
    for group in _computed_together(predictor):
        columns = [column for index in group for column in columns_of[index] if column in scaled]
        verdict = _first(
            *(computed_in_float32(inputs[index].usage) for index in group),
            made(columns),
            replays.computed_in_float32(columns),
            _all_of(held[index] for index in group),
        )
        computed |= dict.fromkeys(group, verdict)
    if any(held.values()):  # beside columns of float32, a slight lead will do
        for index, columns in columns_of.items():
            held[index] = _first(held[index], replays.held_float32(columns, clearly=False))
    usual = _all_of(computed.values())  # a column that shows nothing is taken to be like the rest
    return _known({index: _first(verdict, usual) for index, verdict in computed.items()}), _known(held)


def _computed_together(predictor: Predictor) -> Iterable[Sequence[int]]:
    """Group the numbers that pass through the same steps, or come in one matrix, and so share a dtype."""
    groups: dict[object, list[int]] = {}
    for index, each in enumerate(predictor.intake.inputs):
        if each.feature.type == "float32":
            groups.setdefault(tuple(each.usage.steps) if predictor.intake.names else (), []).append(index)
    return groups.values()


def _first(*verdicts: Verdict) -> Verdict:
    return next((verdict for verdict in verdicts if verdict is not None), None)


def _all_of(verdicts: Iterable[Verdict]) -> Verdict:
    known = [verdict for verdict in verdicts if verdict is not None]
    return all(known) if known else None


def _known(verdicts: Mapping[int, Verdict]) -> dict[int, bool]:
    return {index: verdict for index, verdict in verdicts.items() if verdict is not None}

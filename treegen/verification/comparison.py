"""Holding a program's answers to the promise, and showing where they break it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.chips import Answers
from treegen.model import Feature, Model, Split, Threshold
from treegen.model.wording import category, describe, number, printable
from treegen.verification.cases import NO_RUN, PRECISION, Cases

_SHOWN_MISMATCHES = 3
_SHOWN_ITEMS = 24


@dataclass(frozen=True)
class Mismatch:
    origin: str
    """Such as "data row 12"."""
    row: dict[str, str]
    path: tuple[str, ...]
    """The conditions that the row meets; in an ensemble, those of the tree that it most narrowly passes."""
    answers: tuple[tuple[str, str], ...]
    """What was expected and then what was got, each after who gave it."""

    def __str__(self) -> str:
        lines = [
            (self.origin, _joined([f"{name} = {value}" for name, value in self.row.items()], ", ")),
            ("path", _joined(list(self.path), "; ") or "no splits"),
            *self.answers,
        ]
        width = max(len(label) for label, _ in lines) + 2
        return "\n".join(f"{label + ':':{width}}{text}" for label, text in lines)


@dataclass(frozen=True)
class Comparison:
    mismatch_count: int
    near_ties: int
    """Rows of an ensemble whose class differs where the source's top two are within 1e-6, as is allowed."""
    mismatches: tuple[Mismatch, ...]
    """The first few."""


def compare(cases: Cases, answers: Answers, who: str = "generated code") -> Comparison:
    """Compare whichever parts `answers` holds."""
    wrong, near = np.zeros((2, len(cases.rows)), dtype=bool)
    if answers.classes is not None:
        differ = answers.classes != cases.classes
        near = differ & _is_near_tie(cases, answers.classes) if differ.any() else near
        wrong |= differ & ~near
    if answers.outputs is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            close = np.abs(answers.outputs - cases.outputs) <= cases.tolerances
            wrong |= ~(close | (answers.outputs == cases.outputs.astype(np.float32))).all(axis=1)
    if answers.rules is not None:
        wrong |= answers.rules != cases.rules
    expected = Answers(
        None if answers.classes is None else cases.classes,
        None if answers.outputs is None else cases.outputs,
        None if answers.rules is None else cases.rules,
    )
    if answers.windows is not None:
        exact = _of_a_stream(cases, answers)
        for name, part in exact.items():
            wrong |= (getattr(answers, name) != part).reshape(len(wrong), -1).any(axis=1)
        expected = replace(expected, **exact)
    shown = tuple(
        _mismatch(cases, row, [("source" if cases.from_source[row] else "model", expected), (who, answers)])
        for row in np.flatnonzero(wrong)[:_SHOWN_MISMATCHES]
    )
    return Comparison(int(wrong.sum()), int(near.sum()), shown)


def compare_bits(cases: Cases, *named: tuple[str, Answers]) -> Comparison:
    """Compare two programs' answers, which must be the same to the last bit."""
    (_, first), (_, second) = named
    wrong = np.zeros(len(cases.rows), dtype=bool)
    if first.classes is not None and second.classes is not None:
        wrong |= first.classes != second.classes
    if first.outputs is not None and second.outputs is not None:
        wrong |= (first.outputs.view(np.uint32) != second.outputs.view(np.uint32)).any(axis=1)
    shown = tuple(_mismatch(cases, row, named) for row in np.flatnonzero(wrong)[:_SHOWN_MISMATCHES])
    return Comparison(int(wrong.sum()), 0, shown)


def describe_row(cases: Cases, row: int) -> Mismatch:
    """Show a row that got no answer at all."""
    return _mismatch(cases, row, [])


def _of_a_stream(cases: Cases, answers: Answers) -> dict[str, NDArray[Any]]:
    """Return the parts of `Answers` that only a stream has. None of them allows any difference."""
    assert cases.model.stream
    stream, stretches = cases.model.stream, cases.stretches
    windows = np.concatenate([np.arange(len(own)) + 1 for own in stretches])
    ends = np.concatenate([cases.taken(own) for own in stretches])
    parts = {"windows": windows, "ends": ends, "features": cases.rows.astype(np.uint8)}
    if answers.familiar is not None:
        parts["familiar"] = stream.is_familiar(cases.rows)
    if answers.steady is not None and answers.classes is not None:  # its own, as a near-tie may go either way
        parts["steady"] = np.concatenate([stream.debounce(answers.classes[own]) for own in stretches])
    return parts


def _is_near_tie(cases: Cases, got: NDArray[np.intp]) -> NDArray[np.bool_]:
    model = cases.model
    values = (value for tree in model.trees for leaf in tree.leaves for value in leaf.values)
    if len(model.trees) == 1 or all(value in (0, 1) for value in values):  # whole votes tie exactly
        return np.zeros(len(got), dtype=bool)
    is_class = got < len(model.classes)
    if model.has_probabilities:
        chosen = cases.outputs[np.arange(len(got)), np.where(is_class, got, 0)]
        gap = cases.outputs.max(axis=1) - chosen
    else:
        gap = np.abs(cases.outputs[:, 0] - model.outputs(np.array([[model.cutoff]])).item())
    return np.asarray(is_class & (gap <= PRECISION))


def _mismatch(cases: Cases, row: int, named: Sequence[tuple[str, Answers]]) -> Mismatch:
    model, values = cases.model, cases.rows[row]
    origin = f"data row {cases.numbers[row] + 1}" if cases.from_data[row] else "edge row"
    if (run := cases.run_of[row]) != NO_RUN:
        origin = f"{cases.runs[run].step.name.lower()} of {cases.runs[run].origin}"
    leaves = model.leaves(values[np.newaxis])[0].tolist()
    paths = [tree.path_to(leaf) for tree, leaf in zip(model.trees, leaves, strict=True)]
    nearest = min(range(len(paths)), key=lambda tree: _margin(paths[tree], values))
    steps = [describe(model.features[split.feature], split, child) for split, child in paths[nearest]]
    # The features on the path come first, since a wide row is cut short.
    order = dict.fromkeys([*(split.feature for split, _ in paths[nearest]), *range(len(values))])
    return Mismatch(
        origin,
        {printable(model.features[i].name): _input(model.features[i], values[i]) for i in order},
        (*[f"in tree {nearest}"] * (len(paths) > 1), *steps),
        tuple(
            (who, _answer(model, answers, row) + _window(model, answers, row, named))
            for who, answers in named
        ),
    )


def _margin(path: list[tuple[Split, int]], values: NDArray[np.float64]) -> float:
    """Tell how near the row comes to a limit on this path, relative to that limit."""
    tested = ((values.item(s.feature), s.limit) for s, _ in path if isinstance(s, Threshold))
    margins = (abs(value - limit) / (abs(limit) or 1) for value, limit in tested)
    return min((margin for margin in margins if not math.isnan(margin)), default=math.inf)


def _input(feature: Feature, value: float) -> str:
    if feature.is_category:
        return category(feature, int(value))
    if math.isnan(value):
        bits = int(np.float64(value).view(np.uint64)) & 0xFFFFFFFF  # where nan_with_bits puts them
        return f"NaN ({bits:#x})" if bits else "NaN"
    return "-0" if value == 0 and np.signbit(value) else number(value)


def _answer(model: Model, answers: Answers, row: int) -> str:
    parts = []
    if answers.classes is not None:
        index = answers.classes[row]
        parts.append(
            f"class {printable(model.classes[index])}"
            if index < len(model.classes)
            else f"no class ({index})"
        )
    if answers.rules is not None:
        parts.append(f"rule {answers.rules[row]}")
    if answers.outputs is not None:
        noun = "probabilities" if model.has_probabilities else "score" if model.is_classifier else "value"
        parts.append(f"{noun} {_joined([f'{value:.9g}' for value in answers.outputs[row]], ' ')}")
    return ", ".join(parts)


def _window(model: Model, answers: Answers, row: int, named: Sequence[tuple[str, Answers]]) -> str:
    """Show those of a stream's parts on which the two sides differ."""
    first, second = (_window_facts(model, own, row) for _, own in named)
    differing = [fact for fact in _window_facts(model, answers, row) if (fact in first) != (fact in second)]
    return f"; {_joined(differing, ', ')}" if differing else ""


def _window_facts(model: Model, answers: Answers, row: int) -> list[str]:
    facts = []
    if answers.windows is not None and answers.ends is not None and answers.features is not None:
        facts.append(f"window {answers.windows[row]} ends at sample {answers.ends[row]}")
        codes = zip(model.features, answers.features[row], strict=True)
        facts += [f"{printable(feature.name)} = {code}" for feature, code in codes]
    if answers.familiar is not None:
        facts.append("familiar" if answers.familiar[row] else "not familiar")
    if answers.steady is not None:
        facts.append(f"debounced to class number {answers.steady[row]}")
    return facts


def _joined(items: list[str], separator: str) -> str:
    """Join a list, leaving out the middle of a long one."""
    if len(items) > _SHOWN_ITEMS:
        half = _SHOWN_ITEMS // 2
        items = [*items[:half], f"({len(items) - _SHOWN_ITEMS:,} more)", *items[-half:]]
    return separator.join(items)

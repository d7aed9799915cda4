"""Rows spelt as source: the example sketch, and the vectors of the parity suite."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.deploy.boards import Board
from treegen.deploy.project_files import render
from treegen.emit import Code
from treegen.model import Rows
from treegen.verification import Cases

_MOST_VECTORS = 256
_MOST_VECTOR_BYTES = 16_000  # avr-gcc allows no array of more than 32 KB
_SUITE_BYTES = 6_000  # the Arduino core and printf
_NEAR_TIE = 2e-6


def sketch(code: Code, rows: Rows | None = None, is_starter: bool = False) -> str:
    """Spell a sketch that predicts for the first row, or else for zeros and each first category."""
    if rows is None or not len(rows):
        rows = np.array([[float(bool(feature.categories)) for feature in code.plan.model.features]])
    return render(
        "sketch.cpp", code=code, row=code.plan.inputs.pack(rows[:1])[0].item(), is_starter=is_starter
    )


def vectors(code: Code, board: Board, cases: Cases) -> str:
    """Spell as many vectors as fit in the board's flash beside the model."""
    model = code.plan.model
    room = min((board.flash - _SUITE_BYTES - code.plan.flash) // 2, _MOST_VECTOR_BYTES)
    most = max(min(int(room) // (4 * (len(model.features) + len(model.base))), _MOST_VECTORS), 2)
    cases = cases.sample(most)
    if cases.classes is not None:
        # Where every row is a tie, as with two trees that always disagree, ties are all there is to test.
        kept = np.flatnonzero(~_near_ties(cases)).tolist() or list(range(len(cases.rows)))
        expected: list[Any] = cases.classes[kept].tolist()
    else:
        kept, expected = list(range(len(cases.rows))), _floats(cases.outputs)
    return render(
        "vectors.h",
        code=code,
        vectors=zip(code.plan.inputs.pack(cases.rows[kept]).tolist(), expected, strict=True),
        tolerances=_floats(cases.tolerances.max(axis=0)),
    )


def _near_ties(cases: Cases) -> NDArray[np.bool_]:
    """Mark the rows on which an ensemble may give either of two classes."""
    model, outputs = cases.model, cases.outputs
    if not model.has_probabilities:
        outputs = np.hstack([outputs, model.outputs(np.full_like(outputs, model.cutoff))])
    gaps = np.ptp(np.sort(outputs)[:, -2:], axis=1)
    return np.asarray((gaps <= _NEAR_TIE) & (len(model.trees) > 1))


def _floats(values: NDArray[np.float64]) -> list[Any]:
    with np.errstate(over="ignore", under="ignore"):
        return list(values.astype(np.float32).tolist())

"""The vectors of the parity suite: rows, or a stream's samples, spelt as source with Python's answers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen import chips
from treegen.deploy.boards import Board
from treegen.deploy.project_files import render
from treegen.emit import Code
from treegen.model import Stream
from treegen.verification import NO_RUN, Cases, at_rest

_MOST_VECTORS = 256
_MOST_VECTOR_BYTES = 16_000
_MOST_SAMPLE_BYTES = {True: 32_000, False: 256_000}  # avr-gcc allows no array of more than 32 KB
_SUITE_BYTES = 6_000  # the Arduino core and printf
_NEAR_TIE = 2e-6


def suite_cases(code: Code, board: Board, cases: Cases) -> Cases:
    """Keep as many as fit in the board's flash beside the model."""
    model = code.plan.model
    room = int(board.flash - _SUITE_BYTES - code.plan.flash) // 2
    row_bytes = 4 * (len(model.features) + len(model.base))
    if not model.stream:
        return cases.sample(max(min(min(room, _MOST_VECTOR_BYTES) // row_bytes, _MOST_VECTORS), 2))
    sample_bytes = chips.pack_samples(model.stream, at_rest(model.stream)).itemsize
    samples = min(room, _MOST_SAMPLE_BYTES[board.chip == "avr"]) // sample_bytes
    rows = max(min(min(room // 4, _MOST_VECTOR_BYTES) // (row_bytes + 8), _MOST_VECTORS), 2)
    return cases.sample(rows, min(samples, model.stream.window + rows * model.stream.hop))


def vectors(code: Code, cases: Cases) -> str:
    stream, is_classifier = code.plan.model.stream, cases.classes is not None
    ties = _near_ties(cases) if is_classifier else np.zeros(len(cases.rows), np.bool_)
    expected = _floats(cases.outputs) if cases.classes is None else cases.classes.tolist()
    samples, feeding = _feeding(stream, cases, ties) if stream else (None, [()] * len(ties))
    found = list(zip(code.plan.inputs.pack(cases.rows).tolist(), expected, feeding, strict=True))
    # Where every row is a tie, as with two trees that always disagree, ties are all there is to test.
    if not (stream or ties.all()):
        found = [vector for vector, is_tie in zip(found, ties, strict=True) if not is_tie]
    tolerances = _floats(cases.tolerances.max(axis=0))
    return render("vectors.h", code=code, vectors=found, samples=samples, tolerances=tolerances)


def _feeding(stream: Stream, cases: Cases, ties: NDArray[np.bool_]) -> tuple[list[Any], list[Any]]:
    """Return all the samples, and for each vector the fields that say how it takes them."""
    readings, fields = [], []
    for own in cases.stretches:
        run = None if cases.run_of[own[0]] == NO_RUN else cases.runs[cases.run_of[own[0]]]
        readings += [run.readings[: cases.ends[own[-1]]]] if run else []
        is_burst = bool(run and run.step == chips.Step.PUSH_BURST)
        counts = np.diff(cases.ends[own], prepend=0)
        fields += [
            (count, row == own[0], is_burst, ties[row]) for count, row in zip(counts, own, strict=True)
        ]
    return chips.pack_samples(stream, np.vstack(readings or [at_rest(stream)])).tolist(), fields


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

"""A stream's samples as the rows of its adapter. Its state lives on from row to row, so their order matters.

A row is a step, a count, and then either that many samples or the features of one window.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.chips.packing import keep_nan_bits
from treegen.model import Model, Rows, Stream

_BLOCK_BYTES = 94  # an Uno has room for these, and a row is two pieces on the serial link


class Step(IntEnum):
    """What the adapter does with a row."""

    ZERO = 0
    """Start from all zeros."""
    RESET = 1
    """Start again by calling `reset`."""
    FEATURES = 2
    """Answer as if a window with these features had just ended."""
    PUSH = 3
    PUSH_BLOCK = 4
    PUSH_BURST = 5


def sample_type(stream: Stream) -> np.dtype[np.void]:
    return np.dtype(
        [(f"f{n}", np.dtype(own.type).newbyteorder("<")) for n, own in enumerate(stream.channels)]
    )


def block_length(stream: Stream) -> int:
    """Return the most samples in a row. With no more than a hop, no row ends two windows."""
    return max(1, min(stream.hop, _BLOCK_BYTES // sample_type(stream).itemsize))


def row_type(model: Model) -> np.dtype[np.void]:
    assert model.stream
    size = max(block_length(model.stream) * sample_type(model.stream).itemsize, len(model.features))
    return np.dtype([("step", np.uint8), ("count", np.uint8), ("body", np.uint8, (size,))])


def pack_samples(stream: Stream, readings: Rows) -> NDArray[Any]:
    packed = np.empty(len(readings), sample_type(stream))
    for name, column in zip(packed.dtype.names or (), readings.T, strict=False):
        packed[name] = column
        keep_nan_bits(packed[name], column)
    return packed


def pack_steps(model: Model, start: Step, step: Step, values: Rows) -> NDArray[Any]:
    """Return a row that starts afresh, and then rows that take these features or readings."""
    assert model.stream
    if step == Step.FEATURES:
        bodies, counts = values.astype(np.uint8), np.ones(len(values), np.intp)
    else:
        length, samples = block_length(model.stream), pack_samples(model.stream, values)
        # Blocks differ in length, so that windows end anywhere within them.
        starts = np.cumsum(np.resize([length, length, -(-length * 2 // 3)], 2 * len(samples) // length + 1))
        starts = np.append(0, starts[starts < len(samples)])
        counts = np.diff(starts, append=len(samples))
        bodies = samples.take(np.add.outer(starts, np.arange(length)), mode="clip").view(np.uint8)
    rows = np.zeros(1 + len(counts), row_type(model))
    rows["step"], rows["step"][0] = step, start
    rows["count"][1:], rows["body"][1:, : bodies.shape[1]] = counts, bodies
    return rows

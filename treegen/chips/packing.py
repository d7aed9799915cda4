"""Encoded rows as the bytes that a chip is given, keeping the oddities that edge rows are made to have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.emit import Code
from treegen.model import UNKNOWN, Feature
from treegen.model.rows import encode


def nan_with_bits(bits: int) -> float:
    """Return a NaN that `pack_rows` turns into the float32 with these bits.

    A cast would make a signalling NaN quiet, so the bits ride in the low half of a quiet float64.
    """
    return float(np.uint64(0x7FF8 << 48 | bits).view(np.float64))


def pack_rows(code: Code, rows: NDArray[Any]) -> NDArray[Any]:
    """Turn encoded rows into the records that the adapter loads. Records pass through.

    In an array a category is a bare number, so each unknown one becomes another number that is not listed.
    """
    if rows.dtype.names:
        return rows
    packed: NDArray[Any] = code.plan.inputs.pack(rows)
    for name, feature, column in zip(packed.dtype.names or (), code.plan.model.features, rows.T, strict=True):
        cells = packed[name]
        if feature.is_category and code.plan.inputs.is_array:
            unknown = np.flatnonzero(column == UNKNOWN)
            cells[unknown] = np.resize([*cells[unknown[:1]], *_unlisted(feature, cells.dtype)], len(unknown))
        else:
            keep_nan_bits(cells, column)
    return packed


def keep_nan_bits(cells: NDArray[Any], column: NDArray[Any]) -> None:
    """Give each NaN that was cast from the column the bits that `nan_with_bits` meant."""
    if cells.dtype == np.float32:
        places = np.flatnonzero(np.isnan(column))
        floats = column[places].astype(np.float64).view(np.uint64).astype(np.uint32).view(np.float32)
        cells[places[np.isnan(floats)]] = floats[np.isnan(floats)]


def _unlisted(feature: Feature, dtype: np.dtype[Any]) -> NDArray[Any]:
    """List numbers of this type that stand for no category, near the listed ones and far from them."""
    by_value = feature.has_numeric_categories
    labels = (
        [label for label in feature.categories if label is not None]
        if by_value
        else range(1, feature.code_count)
    )
    listed = np.array(labels or [0], dtype=np.float64)
    # Adding 256 finds code that narrows a number to a byte before it looks at it.
    near = np.array([-1, listed.min() - 1, listed.max() + 1, listed.min() + 256])
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            tried = np.array([*near, listed.min() + 0.5, -np.inf, np.inf, np.nan]).astype(dtype)
            listed = listed.astype(dtype)
    else:
        limits = np.iinfo(dtype)
        tried = np.array([*near, limits.min, limits.max]).clip(limits.min, limits.max).astype(dtype)
    tried = tried[~np.isin(tried, listed)]
    return tried[encode(tried[:, np.newaxis], [feature], False)[:, 0] == UNKNOWN] if by_value else tried

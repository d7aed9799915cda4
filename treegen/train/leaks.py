"""Keeping row numbers, identifiers and timestamps out of a table that is passed from Python."""

import warnings
from collections.abc import Collection, Mapping

import pandas as pd

from treegen.errors import InputError
from treegen.tables import leaky_columns


def leave_out_leaks(
    frame: pd.DataFrame, keep: Collection[str], known: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return the columns not to learn from, each with its reason, and tell the caller of them."""
    if all(name in keep for name in frame.columns):
        return {}
    leaks = {
        name: reason
        for name, reason in (leaky_columns(frame) | dict(known or {})).items()
        if name not in keep
    }
    listed = "; ".join(f"{name!r}: {reason}" for name, reason in leaks.items())
    if len(leaks) == frame.shape[1]:
        raise InputError(f"No column is left to learn from ({listed}). To use them, name them in `keep`.")
    if leaks:
        warnings.warn(f"Left out {listed}. To use such a column, name it in `keep`.", stacklevel=3)
    return leaks

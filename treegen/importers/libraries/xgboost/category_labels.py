"""The labels of pandas categories, as XGBoost saves them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError

_LABEL_DTYPES = dict(enumerate(("f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=7))


def stored_dtype(stored: Any, in_data: pd.CategoricalDtype | None, name: str) -> pd.CategoricalDtype | None:
    """Return the categories that XGBoost keeps, from 3.1 on, in their training order."""
    if "offsets" not in stored:
        return pd.CategoricalDtype(
            pd.Index(np.asarray(stored["values"]).astype(_LABEL_DTYPES[stored["type"]]))
        )
    pieces = _pieces(np.asarray(stored["values"]).astype(np.uint8).tobytes(), stored["offsets"])
    if all(piece.isascii() for piece in pieces):
        return pd.CategoricalDtype([piece.decode() for piece in pieces]) if pieces else None
    # `pd_cat_inf` cuts UTF-8 bytes at character counts, so only the data can say what the labels were.
    labels = [str(label) for label in (in_data.categories if in_data else ())]
    garbled = _pieces("".join(labels).encode(), np.cumsum([0, *map(len, labels)]).tolist())
    if len(set(pieces)) < len(pieces) or pieces not in (garbled, [label.encode() for label in labels]):
        mend = (
            "Fit" if len(set(pieces)) < len(pieces) else "Pass the training data with its categories, or fit"
        )
        raise InputError(f"XGBoost has garbled the non-ASCII categories of {name!r}. {mend} on their codes.")
    return in_data


def _pieces(text: bytes, offsets: Sequence[int]) -> list[bytes]:
    return [text[start:end] for start, end in pairwise(offsets)]

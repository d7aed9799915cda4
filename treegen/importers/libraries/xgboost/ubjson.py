"""Universal Binary JSON, as XGBoost writes it. XGBoost's own reader trusts the lengths in a file."""

from io import BytesIO
from typing import Any

import numpy as np

_NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def decode(data: bytes) -> Any:
    """Return the document, with NumPy arrays for its typed ones. Raises ValueError or RecursionError."""
    stream = BytesIO(data)

    def take(size: int) -> bytes:
        if not 0 <= size <= len(data) - stream.tell():
            raise ValueError("it ends too early")
        return stream.read(size)

    def skip(marker: bytes) -> bool:
        return data.startswith(marker, stream.tell()) and bool(take(len(marker)))

    def numbers(marker: bytes, count: int) -> Any:
        if marker not in _NUMBERS:
            raise ValueError(f"byte {stream.tell()} begins no value")
        kind = np.dtype(_NUMBERS[marker])
        return np.frombuffer(take(count * kind.itemsize), kind)

    def length() -> int:
        if not skip(b"L"):
            raise ValueError(f"byte {stream.tell()} begins no length")
        return int.from_bytes(take(8))

    def value() -> Any:
        marker = take(1)
        if marker == b"{":
            members = {}
            while not skip(b"}"):
                key = take(length()).decode()
                members[key] = value()
            return members
        if marker == b"[":
            kind = take(1) if skip(b"$") else None
            if not skip(b"#"):
                raise ValueError(f"the array at byte {stream.tell()} has no length")
            return numbers(kind, length()) if kind else [value() for _ in range(length())]
        if marker == b"S":
            return take(length()).decode()
        return _CONSTANTS[marker] if marker in _CONSTANTS else numbers(marker, 1).item()

    return value()

"""Numbers, types and users' text, spelled so that a compiler reads back exactly what was meant."""

import operator
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.layouts.parts import Array
from treegen.model import UNKNOWN, Feature, shortest
from treegen.model.wording import printable

_LONGEST_COMMENT = 300
_WIDEST_ROW = 104


def c_type(dtype: str) -> str:
    return "float" if dtype == "float32" else f"{dtype}_t"


def rust_type(dtype: str) -> str:
    return np.dtype(dtype).kind + str(np.dtype(dtype).itemsize * 8)


def c_integer(value: float, dtype: str = "int32") -> str:
    """Without the `U`, a value that only uint32_t holds would make its whole expression 64 bits wide."""
    whole = int(value)
    if dtype.startswith("u") or (dtype == "int32" and 2**31 <= whole < 2**32):
        return f"{whole}U"
    return "INT32_MIN" if whole == -(2**31) else str(whole)


def rust_integer(value: float, dtype: str = "int32") -> str:
    return f"{int(value):_}" if abs(value) >= 100_000 else str(int(value))


def c_float(value: float) -> str:
    """Only for finite values: C has no literal for infinity."""
    return f"{shortest(value)!r}f"


def rust_float(value: float) -> str:
    return {"inf": "f32::INFINITY", "-inf": "f32::NEG_INFINITY"}.get(text := repr(shortest(value)), text)


def c_string(text: object) -> str:
    return c_bytes(utf8(text))


def c_bytes(text: bytes) -> str:
    """Escape in octal, since hexadecimal would swallow the digits after it; `?` could start a trigraph."""
    escaped = re.sub(rb'[^ -~]|["\\]|(?<=\?)\?', lambda found: b"\\%03o" % found[0][0], text)
    ended = re.sub(rb"(\\\d{3})(?=[^\\])", rb'\1" "', escaped)  # MISRA lets only an escape follow an escape
    return f'"{ended.decode()}"'


def rust_string(text: object) -> str:
    characters = utf8(text).decode()
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\u{{{ord(c):x}}}" for c in characters)
    return f'"{"".join(escaped)}"'


def comment(text: object) -> str:
    """Keep text on one line, unable to end a comment, open one, or splice the next line into it."""
    line = printable(str(text)[:_LONGEST_COMMENT]) if text != "" else ""
    line = re.sub(r"\*(?=/)|/(?=[*/])|\?(?=\?)", r"\g<0> ", line)
    return f"{line}." if line.rstrip().endswith("\\") else line


def doc(text: object) -> str:
    """Quote text for a Rust doc comment, which is Markdown and could otherwise hold HTML or a doctest."""
    line = comment(text)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"`{line or ' '}`" if len(fence) == 1 else f"Named {fence} {line} {fence}"


def code_labels(feature: Feature, codes: Iterable[int]) -> str:
    other = "anything else" if None in feature.categories else "anything else, or missing"
    labels = (
        other if code == UNKNOWN else feature.categories[code - 1]
        for code in sorted(codes, key=operator.not_)
    )
    return ", ".join("missing" if label is None else str(label) for label in labels)


def utf8(text: object) -> bytes:
    return str(text).encode(errors="replace")


@dataclass(frozen=True)
class Literals:
    type: Callable[[str], str]
    """Of a NumPy type's name."""
    integer: Callable[[float, str], str]
    real: Callable[[float], str]
    string: Callable[[object], str]
    unsigned_suffix: str = ""

    def array_lines(self, array: Array, values: NDArray[Any]) -> Iterator[str]:
        """Spell some of an array's values."""

        def spell(value: Any) -> str:
            if values.dtype.kind == "f":
                return self.real(value)
            if array.is_opaque:
                return f"0x{value:0{values.itemsize * 2}x}{self.unsigned_suffix}"
            return self.integer(value, array.type)

        columns = array.columns if 0 < array.columns <= 16 else 16 if values.itemsize == 1 else 8
        for start in range(0, len(values), columns):
            line = " ".join(f"{spell(value)}," for value in values[start : start + columns].tolist())
            is_short = len(line) <= _WIDEST_ROW
            yield from [line] if is_short else textwrap.wrap(line, _WIDEST_ROW, break_on_hyphens=False)


C = Literals(c_type, c_integer, c_float, c_string, "U")
RUST = Literals(rust_type, rust_integer, rust_float, rust_string)

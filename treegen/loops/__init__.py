"""Integer routines, built once as a small typed tree of statements and printed in each language."""

from treegen.loops.builder import Builder
from treegen.loops.c_printer import CPrinter
from treegen.loops.expressions import (
    ArrayOf,
    Expr,
    Struct,
    bits_of,
    call,
    constant,
    maximum,
    minimum,
    part,
    select,
    table,
    variable,
    wrapping,
)
from treegen.loops.rust_printer import RustPrinter
from treegen.loops.statements import Function

__all__ = [
    "ArrayOf",
    "Builder",
    "CPrinter",
    "Expr",
    "Function",
    "RustPrinter",
    "Struct",
    "bits_of",
    "call",
    "constant",
    "maximum",
    "minimum",
    "part",
    "select",
    "table",
    "variable",
    "wrapping",
]

"""What a walker's code takes in flash and in time, from a count of its operations."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from treegen.layouts.costs import Cost, Prices
from treegen.loops import Expr, Function
from treegen.loops.expressions import INTEGERS, width
from treegen.loops.statements import Statement

_FREE = ("variable", "constant", "cast", "table", "call", "changed")
_JUMPS = ("return", "break", "continue")


def code_cost(functions: Sequence[Function], prices: Prices, word_bits: int) -> Cost:
    """Each function comes before its callers, and the last is the one that is run."""
    sites = Counter(
        own.name for function in functions for part in function.statements for own in part.expressions
    )
    work: dict[str, NDArray[np.float64]] = {}

    def counts(statement: Statement) -> NDArray[np.float64]:
        """Operations, reads from flash, and calls. A function with one caller is inlined."""
        parts = statement.expressions
        return np.array(
            [
                sum(_words(own, word_bits) for own in parts) + (statement.kind not in ("let", "comment")),
                sum(own.op == "table" or (own.op == "call" and own.name.endswith("_at")) for own in parts),
                sum(own.name in work and sites[own.name] > 1 for own in parts),
            ],
            dtype=np.float64,
        )

    def run(block: Sequence[Statement]) -> NDArray[np.float64]:
        total, share = np.zeros(3), 1.0
        for own in block:
            once = counts(own) + sum(work.get(part.name, 0) for part in own.expressions if part.op == "call")
            if own.kind == "if":
                total += share * (once + own.usual * run(own.body) + (1 - own.usual) * run(own.otherwise))
                share *= 1 - own.usual * (own.body[-1].kind in _JUMPS)
            else:
                total += share * ((once + run(own.body)) * own.usual if own.body else once)
        return total

    size = np.zeros(3)
    for function in functions:
        size += sum(map(counts, function.statements))
        work[function.name] = run(function.body)
    kinds = prices.operation, prices.table_read, prices.call
    flash, cycles = np.array([(own.flash, own.cycles) for own in kinds]).T
    return Cost(float(size @ flash), float(work[functions[-1].name] @ cycles))


def _words(own: Expr, word_bits: int) -> float:
    if own.op in _FREE:
        return 0
    type = own.operands[0].type if own.type == "bool" else own.type
    words = max(1, width(type) // word_bits) if type in INTEGERS else 1
    if word_bits == 8 and own.op in ("<<", ">>"):  # a bit at a time, apart from whole bytes
        count = own.operands[1].value
        return words * (4 if count is None else min(count % 8, 6) if words > 1 else 1.5)
    return words

"""What the printers share: blocks, names, and where parentheses go."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from treegen.loops.expressions import COMPARISONS, Expr, Struct
from treegen.loops.statements import Function, Statement

SELECT, LOGIC, COMPARISON, BITS, SUM, PRODUCT, PREFIX, ATOM = range(8)
_RANKS = {"&&": LOGIC, "||": LOGIC, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "%": PRODUCT}
_RANKS |= dict.fromkeys(COMPARISONS, COMPARISON) | dict.fromkeys(("&", "|", "^", "<<", ">>"), BITS)
COMPOUND = frozenset(op for op, rank in _RANKS.items() if rank >= BITS)
WIDEST_LINE = 100


class Text(NamedTuple):
    text: str
    rank: int = ATOM
    op: str = ""

    def within(self, rank: int) -> str:
        return self.text if self.rank >= rank else f"({self.text})"


def infix(a: Text, op: str, b: Text) -> Text:
    """Only arithmetic, comparison and logic lean on precedence. Nobody remembers that of the rest."""
    rank = _RANKS[op]
    least = {LOGIC: COMPARISON, COMPARISON: SUM, BITS: PREFIX}.get(rank, rank + 1)
    chains = (a.op == op and op in ("&", "|", "^", "&&", "||")) or (a.rank == rank and rank >= SUM)
    return Text(f"{a.text if chains else a.within(least)} {op} {b.within(least)}", rank, op)


def looks_like_bits(value: int) -> bool:
    return value >= 2**16 and value % 2**16 in (0, 0xFFFF)


class Printer(ABC):
    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        """`names` respells any function, table, struct or variable, and a field as "struct.field"."""
        self.names = names or {}
        self.current = Function("", "", (), None, (), frozenset())

    def function(self, function: Function, qualifiers: str | None = None) -> str:
        """Return the whole definition, without a final newline."""
        purpose = list(map(self.purpose, function.purpose.splitlines()))
        return "\n".join([*purpose, self.opening(function, qualifiers), self.body(function), "}"])

    def purpose(self, line: str) -> str:
        return self.comment(line)

    def body(self, function: Function) -> str:
        """Return the indented statements alone, for a template that writes the head itself."""
        self.current = function
        return "\n".join(self.block(function.body))

    def block(self, statements: Sequence[Statement]) -> Iterator[str]:
        for own in statements:
            lines = (
                [self.comment(own.remark) if own.remark else ""]
                if own.kind == "comment"
                else self._lines(own)
            )
            yield from (f"    {line}".rstrip() for line in lines)

    def _lines(self, own: Statement) -> list[str]:
        lines = self.statement(own).split("\n")
        if own.kind in ("if", "while", "for"):
            lines[-1] += " {"
            rest = ["}"]
            if [inner.kind for inner in own.otherwise] == ["if"]:
                rest = self._lines(own.otherwise[0])
                rest[0] = f"}} else {rest[0]}"
            elif own.otherwise:
                rest = ["} else {", *self.block(own.otherwise), "}"]
            lines += [*self.block(own.body), *rest]
        if own.remark:
            lines[0] += f" {self.comment(own.remark)}"
        return lines

    def listed(self, opening: str, items: Sequence[str], closing: str) -> str:
        line = f"{opening}{', '.join(items)}{closing}"
        fits = len(line) <= WIDEST_LINE
        return line if fits else "\n".join([opening, *(f"    {item}," for item in items), closing])

    def field(self, own: Expr) -> str:
        struct = own.operands[0].type
        assert isinstance(struct, Struct)
        return self.names.get(f"{struct.name}.{own.name}", own.name)

    def is_borrowed(self, own: Expr) -> bool:
        return own in self.current.parameters and not isinstance(own.type, str)

    @abstractmethod
    def comment(self, text: str) -> str: ...
    @abstractmethod
    def opening(self, function: Function, qualifiers: str | None) -> str: ...
    @abstractmethod
    def statement(self, own: Statement) -> str:
        """Spell a simple statement, or the head of a block without its brace."""

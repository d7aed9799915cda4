"""Writing a function statement by statement, with `with` for its blocks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from treegen.loops.expressions import ArrayOf, Expr, Operand, Type, constant, typed, variable
from treegen.loops.statements import Function, Statement


class Builder:
    """What is `const` or `mut` follows from the writes. A `let` that nothing reads is left out."""

    def __init__(self, name: str, purpose: str = "", returns: Type | None = None) -> None:
        self._function = Function(name, purpose, (), returns, (), frozenset())
        self._block: list[Statement] = []
        self._fixed: set[Expr] = set()

    def parameter(self, name: str, type: Type) -> Expr:
        own = variable(name, type)
        self._function = replace(self._function, parameters=(*self._function.parameters, own))
        return own

    def let(self, name: str, value: Operand, type: Type | None = None, remark: str = "") -> Expr:
        """Name a value that never changes."""
        value = typed(value, type)
        own = variable(name, value.type, value.span)
        self._fixed.add(own)
        self._block.append(Statement("let", (own, value), remark=remark))
        return own

    def var(self, name: str, value: Operand, type: Type | None = None, remark: str = "") -> Expr:
        value = typed(value, type)
        own = variable(name, value.type)
        self._block.append(Statement("let", (own, value), remark=remark))
        return own

    def array(self, name: str, type: ArrayOf, values: Sequence[Operand] = (), remark: str = "") -> Expr:
        """Give every element, or `[0]` for zeros, or none if each will be written before it is read."""
        own = variable(name, type)
        self._block.append(Statement("let", (own, *(typed(v, type.element) for v in values)), remark=remark))
        return own

    def set(self, place: Expr, value: Operand, remark: str = "") -> None:
        if place in self._fixed or place.root.op != "variable":
            raise TypeError(f"{place.root.name or place.op} cannot change")
        if (value := typed(value, place.type)) != place:
            self._block.append(Statement("set", (place, value), remark=remark))

    def add(self, place: Expr, amount: Operand, remark: str = "") -> None:
        self.set(place, place + amount, remark)

    def run(self, call: Expr) -> None:
        self._block.append(Statement("run", (call,)))

    def comment(self, text: str = "") -> None:
        """Without text, leave a blank line."""
        self._block.append(Statement("comment", remark=text))

    def return_(self, value: "Operand | None" = None) -> None:
        parts = () if value is None else (typed(value, self._function.returns),)
        self._block.append(Statement("return", parts))

    def break_(self) -> None:
        self._block.append(Statement("break"))

    def continue_(self) -> None:
        self._block.append(Statement("continue"))

    @contextmanager
    def when(self, condition: Expr, remark: str = "", chance: float = 0.5) -> Iterator[None]:
        with self._nested() as body:
            yield
        self._block.append(
            Statement("if", (typed(condition, "bool"),), tuple(body), remark=remark, usual=chance)
        )

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """Follows a `when`. If it holds only another `when`, that is printed as `else if`."""
        with self._nested() as body:
            yield
        self._block[-1] = replace(self._block[-1], otherwise=tuple(body))

    @contextmanager
    def while_(
        self, condition: "Expr | bool", trips: int, remark: str = "", usual: float = 0
    ) -> Iterator[None]:
        """`trips` is the most times that the body can run."""
        with self._nested() as body:
            yield
        test = typed(condition, "bool")
        self._block.append(
            Statement("while", (test,), tuple(body), remark=remark, trips=trips, usual=usual or trips)
        )

    @contextmanager
    def count(
        self, name: str, stop: Operand, type: Type | None = None, start: Operand = 0, trips: int = 0
    ) -> Iterator[Expr]:
        """Count from `start` to just before `stop`, which must not change. Give `trips` if it is hidden."""
        stop = typed(stop, type)
        start = typed(start, stop.type)
        counter = variable(name, stop.type, (start.span[0], max(start.span[0], stop.span[1] - 1)))
        self._fixed.add(counter)
        with self._nested() as body:
            yield counter
        if (trips := trips or stop.span[1] - start.span[0]) > 0:
            self._block.append(
                Statement("for", (counter, start, stop), tuple(body), trips=trips, usual=trips)
            )

    def finish(self) -> Function:
        function = replace(self._function, body=tuple(self._block))
        while (body := _tidied(function.body, function.mentions)) != function.body:
            function = replace(function, body=body)
        places = [own.parts[0] for own in function.statements if own.kind == "set"]
        inner = (inner for own in function.statements for inner in own.expressions)
        places += [own.operands[0] for own in inner if own.op == "changed"]
        return replace(function, changed=frozenset(place.root.name for place in places))

    @contextmanager
    def _nested(self) -> Iterator[list[Statement]]:
        outer, self._block = self._block, []
        yield self._block
        self._block = outer


def _tidied(block: Sequence[Statement], used: frozenset[str]) -> tuple[Statement, ...]:
    """Drop what a reader or a linter would find idle, so that authors need no special cases."""
    kept: list[Statement] = []
    for own in block:
        if own.body or own.otherwise:
            own = replace(own, body=_tidied(own.body, used), otherwise=_tidied(own.otherwise, used))
        if own.kind == "if":
            kept += _tidied_if(own)
        elif own.kind == "return" and kept and kept[-1].kind == "let" and own.parts == kept[-1].parts[:1]:
            kept[-1] = replace(own, parts=kept[-1].parts[1:])
        elif own.kind == "let":
            has_effect = any(inner.op == "changed" for inner in own.expressions)
            kept += [own] * (own.parts[0].name in used or has_effect)
        elif own.kind != "while" or own.parts[0] != constant(False, "bool"):
            kept += [own] * (own.kind != "for" or bool(own.body))
    return tuple(kept)


def _tidied_if(own: Statement) -> Sequence[Statement]:
    (condition,) = own.parts
    if condition.value is not None:
        return own.body if condition.value else own.otherwise
    if not own.body:
        return [replace(own, parts=(~condition,), body=own.otherwise, otherwise=())] * bool(own.otherwise)
    inner = own.body[0]
    if len(own.body) == 1 and inner.kind == "if" and not own.otherwise and not inner.otherwise:
        return [replace(inner, parts=(condition & inner.parts[0],), remark=own.remark or inner.remark)]
    return [own]

"""Functions as safe Rust that links no panic machinery, and that Clippy accepts."""

from dataclasses import replace

from treegen.loops.expressions import INTEGERS, ArrayOf, Expr, Struct, Type, holds, maximum, width
from treegen.loops.printer import (
    ATOM,
    COMPOUND,
    PREFIX,
    PRODUCT,
    SELECT,
    Printer,
    Text,
    infix,
    looks_like_bits,
)
from treegen.loops.statements import Function, Statement

_WRAPPING = {"+": "wrapping_add", "-": "wrapping_sub", "*": "wrapping_mul"}


class RustPrinter(Printer):
    def struct(self, struct: Struct, qualifiers: str = "") -> str:
        lines = [f"{qualifiers} struct {self._type(struct)} {{".lstrip()]
        for name, type, remark in struct.fields:
            own = f"{self.names.get(f'{struct.name}.{name}', name)}: {self._type(type)},"
            lines.append(f"    {own}" + f" {self.comment(remark)}" * bool(remark))
        return "\n".join([*lines, "}"])

    def comment(self, text: str) -> str:
        return f"// {text}"

    def opening(self, function: Function, qualifiers: str | None) -> str:
        parameters = []
        for own in function.parameters:
            name = "_" * (own.name not in function.mentions) + self._text(own).text
            mut, type = "mut " * (own.name in function.changed), self._type(own.type)
            parameters.append(
                f"{mut}{name}: {type}" if isinstance(own.type, str) else f"{name}: &{mut}{type}"
            )
        returns = f" -> {self._type(function.returns)}" if function.returns else ""
        name = self.names.get(function.name, function.name)
        return f"{qualifiers or ''} fn {name}({', '.join(parameters)}){returns} {{".lstrip()

    def purpose(self, line: str) -> str:
        return f"/// {line}"

    def statement(self, own: Statement) -> str:
        match own.kind, own.parts:
            case "let", (name, *values):
                head = f"let {'mut ' * (name.name in self.current.changed)}{self._text(name).text}"
                spelled = [self._text(value).text for value in values] or ["0"]
                if all(value.value is not None for value in values):
                    head += f": {self._type(name.type)}"
                if not isinstance(name.type, ArrayOf):
                    return f"{head} = {spelled[0]};"
                if len(spelled) < name.type.length:
                    return f"{head} = [{spelled[0]}; {name.type.length}];"
                return self.listed(f"{head} = [", spelled, "];")
            case "set", (place, value) if value.op in COMPOUND and value.operands[0] == place:
                return f"{self._text(place).text} {value.op}= {self._second(value).text};"
            case "set", (place, value):
                return f"{self._text(place).text} = {self._text(value).text};"
            case "while", (condition,) if condition.value:
                return "loop"
            case "if" | "while", (condition,):
                return f"{own.kind} {self._text(condition).text}"
            case "for", (counter, start, stop):
                is_read = any(
                    counter in part.walk() for inner in own.walk() if inner is not own for part in inner.parts
                )
                ends = self._text(start).within(PRODUCT), self._typed(stop).within(PRODUCT)
                return f"for {counter.name if is_read else '_'} in {ends[0]}..{ends[1]}"
            case "run", (call,):
                return f"{self._text(call).text};"
            case "return", (value,):
                text = self._text(value).text
                return text if own is self.current.body[-1] else f"return {text};"
        return f"{own.kind};"

    def _type(self, type: Type) -> str:
        if isinstance(type, ArrayOf):
            return f"[{self._type(type.element)}; {type.length}]"
        if isinstance(type, Struct):
            return self.names.get(type.name, type.name.title().replace("_", ""))
        return f"{type[0]}{width(type)}" if type in INTEGERS else {"float32": "f32"}.get(type, type)

    def _typed(self, own: Expr) -> Text:
        """Spell a value whose type nothing beside it gives away."""
        text = self._text(own)
        if own.value is None or own.type == "bool" or "::" in text.text:
            return text
        return Text(f"{text.text}_{self._type(own.type)}", text.rank)

    def _second(self, own: Expr) -> Text:
        b = own.operands[1]
        if own.op in ("/", "%"):
            return self._text(maximum(b, 1))
        if own.op in ("&", "|", "^") and b.value is not None and b.value > 9:
            return Text(f"0x{b.value:_X}")
        return self._text(b)

    def _index(self, index: Expr, array: ArrayOf) -> str:
        """Every index is in range. Where the compiler cannot see that, `min` shows it."""
        if index.value is not None:
            return str(index.value)
        length, step = array.length - array.padding, index.operands[1].value if index.op == "+" else None
        if step is not None and step <= array.padding:  # so that one `min` serves for neighbours
            return f"{self._index(index.operands[0], replace(array, length=length, padding=0))} + {step}"
        if (
            index.op == "cast"
            and index.operands[0].type != "bool"
            and holds(index.type, index.operands[0].span)
        ):
            index = index.operands[0]
        text = self._text(index)
        is_narrow = index.type in ("uint8", "uint16")
        own = (
            Text(f"usize::from({text.text})")
            if is_narrow
            else Text(f"{text.within(PREFIX)} as usize", SELECT)
        )
        return (
            own.text
            if index.span[0] >= 0 and index.span[1] < length
            else f"{own.within(ATOM)}.min({length - 1})"
        )

    def _argument(self, own: Expr) -> str:
        mut = "mut " * (own.op == "changed")
        own = own.operands[0] if mut else own
        return (
            f"&{mut}" * (not isinstance(own.type, str) and not self.is_borrowed(own)) + self._text(own).text
        )

    def _method(self, name: str, receiver: Expr, *arguments: Expr) -> Text:
        passed = ", ".join(self._text(own).text for own in arguments)
        return Text(f"{self._typed(receiver).within(ATOM)}.{name}({passed})")

    def _text(self, own: Expr) -> Text:
        match own.op, own.operands:
            case "constant", _ if own.type == "bool":
                return Text("true" if own.value else "false")
            case "constant", _:
                value = own.span[0]
                if value == INTEGERS[str(own.type)][0] < -128:
                    return Text(f"{self._type(own.type)}::MIN")
                if looks_like_bits(value):
                    return Text(f"0x{value:_X}")
                return Text(
                    f"{value:_}" if abs(value) >= 100_000 else str(value), PREFIX if value < 0 else ATOM
                )
            case "variable" | "part", _:
                return Text(self.names.get(own.name, own.name))
            case "table", _:
                return Text(self.names.get(own.name, own.name.upper()))
            case "field", (struct,):
                return Text(f"{self._text(struct).text}.{self.field(own)}")
            case "element", (array, index):
                assert isinstance(array.type, ArrayOf)
                place = self._index(index, array.type) if array.type.length > 1 else "0"
                return Text(f"{self._text(array).text}[{place}]")
            case "call", arguments:
                return Text(
                    f"{self.names.get(own.name, own.name)}({', '.join(map(self._argument, arguments))})"
                )
            case "cast", (value,) if holds(own.type, replace(value, known=None).span):
                return Text(f"{self._type(own.type)}::from({self._text(value).text})")
            case "cast", (value,):  # always in parentheses, since `as u8 < x` would start a generic
                return Text(f"{self._text(value).within(PREFIX)} as {self._type(own.type)}", SELECT)
            case "not" | "negate", (value,):
                return Text(f"{'!' if own.op == 'not' else '-'}{self._text(value).within(ATOM)}", PREFIX)
            case "bits", (place,):
                return self._method("to_bits", place)
            case "abs", (value,):
                return self._method("unsigned_abs", value)
            case "min" | "max", (a, b):
                if (own.op, a.op) in (("min", "max"), ("max", "min")) and None not in (
                    b.value,
                    a.operands[1].value,
                ):
                    return self._method(
                        "clamp", a.operands[0], *sorted((a.operands[1], b), key=lambda end: end.span)
                    )
                return self._method(own.op, a, b)
            case "select", (condition, a, b):
                chosen = (self._text(a) if b.value is None else self._typed(a)).text
                other = self._text(b).text if b.op == "select" else f"{{ {self._text(b).text} }}"
                return Text(f"if {self._text(condition).text} {{ {chosen} }} else {other}", SELECT)
            case "wrapping", (a, b) if own.name != "<<":
                return self._method(_WRAPPING[own.name], a, b)
        op = own.name if own.op == "wrapping" else own.op
        first = own.operands[0]
        return infix(self._typed(first) if op in ("<<", ">>") else self._text(first), op, self._second(own))

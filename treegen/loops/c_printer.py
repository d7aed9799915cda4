"""Functions as C99 or C++11 that means the same whether `int` has 16 bits or 32.

C computes in `int` whatever is narrower, so such a result is cast back where it is stored. A wider operation
needs one operand that really has its type; the other may widen silently.
"""

from collections.abc import Mapping

from treegen.loops.expressions import (
    INTEGERS,
    ArrayOf,
    Expr,
    Struct,
    Type,
    holds,
    is_signed,
    select,
    width,
    wrapping,
)
from treegen.loops.printer import (
    ATOM,
    COMPARISON,
    COMPOUND,
    PREFIX,
    SELECT,
    Printer,
    Text,
    infix,
    looks_like_bits,
)
from treegen.loops.statements import Function, Statement

_FITS_INT = ("bool", "int8", "uint8", "int16")
_KEEP_THEIR_TYPE = ("variable", "part", "field", "element", "call", "cast", "wrapping")


class CPrinter(Printer):
    def __init__(self, prefix: str, names: Mapping[str, str] | None = None, references: bool = False) -> None:
        """Global names start with `prefix`. With `references`, structs are passed as in C++."""
        super().__init__(names)
        self.prefix, self.references = prefix, references

    def struct(self, struct: Struct) -> str:
        lines = ["typedef struct {"]
        for name, type, remark in struct.fields:
            own = self._declaration(self.names.get(f"{struct.name}.{name}", name), type)
            lines.append(f"    {own};" + f" {self.comment(remark)}" * bool(remark))
        return "\n".join([*lines, f"}} {self._global(struct.name)};"])

    def comment(self, text: str) -> str:
        return f"/* {text} */"

    def opening(self, function: Function, qualifiers: str | None) -> str:
        parameters = []
        for own in function.parameters:
            is_const = not isinstance(own.type, str) and own.name not in function.changed
            mark = ("&" if self.references else "*") * isinstance(own.type, Struct)
            parameters.append("const " * is_const + self._declaration(mark + self._text(own).text, own.type))
        head = f"{self._global(function.name)}({', '.join(parameters) or 'void'})"
        head = self._declaration(head, function.returns) if function.returns else f"void {head}"
        return f"{'static inline' if qualifiers is None else qualifiers} {head}\n{{".lstrip()

    def body(self, function: Function) -> str:
        unused = [own for own in function.parameters if own.name not in function.mentions]
        lines = [*(f"    (void){self._text(own).text};" for own in unused), super().body(function)]
        return "\n".join(filter(None, lines))

    def statement(self, own: Statement) -> str:
        match own.kind, own.parts:
            case "let", (name, *values):
                is_const = name.name not in self.current.changed
                head = "const " * is_const + self._declaration(self._text(name).text, name.type)
                spelled = [self._stored(value) for value in values]
                if not isinstance(name.type, ArrayOf):
                    return f"{head} = {spelled[0]};"
                return self.listed(f"{head} = {{", spelled, "};") if values else f"{head};"
            case "set", (place, value):
                return self._assignment(place, value)
            case "while", (condition,) if condition.value:
                return "for (;;)"
            case "if" | "while", (condition,):
                return f"{own.kind} ({self._text(condition).text})"
            case "for", (counter, start, stop):
                first = f"{self._declaration(counter.name, counter.type)} = {self._stored(start)}"
                test = self._text(Expr("bool", "<", (counter, stop))).text
                return f"for ({first}; {test}; {counter.name}++)"
            case "run", (call,):
                return "(void)" * (call.type != "nothing") + f"{self._text(call).text};"
            case "return", (value,):
                return f"return {self._stored(value)};"
        return f"{own.kind};"

    def _assignment(self, place: Expr, value: Expr) -> str:
        target = self._text(place).text
        op = value.name if value.op == "wrapping" and not is_signed(value.type) else value.op
        if value.operands[:1] == (place,) and len(value.operands) == 2:
            other = value.operands[1]
            if op in ("+", "-") and other.value == 1:
                return f"{target}{op * 2};"
            if op in ("min", "max"):
                test = self._text(Expr("bool", "<" if op == "min" else ">", (other, place))).text
                return f"if ({test}) {{\n    {target} = {self._stored(other)};\n}}"
            if op in COMPOUND and width(place.type) >= 32 and not (op == "<<" and is_signed(place.type)):
                return f"{target} {op}= {self._operand(_unwidened(other), op).text};"
        return f"{target} = {self._stored(value)};"

    def _global(self, name: str) -> str:
        return self.names.get(name, self.prefix + name)

    def _declaration(self, name: str, type: Type) -> str:
        if isinstance(type, ArrayOf):
            return self._declaration(f"{name}[{type.length}]", type.element)
        return f"{self._type(type)} {name}"

    def _type(self, type: Type) -> str:
        if isinstance(type, Struct):
            return self._global(type.name)
        return f"{type}_t" if type in INTEGERS else {"float32": "float"}.get(str(type), str(type))

    def _stored(self, value: Expr) -> str:
        """Spell a value that is assigned, passed or returned."""
        if value.op == "select" and all(own.value is not None for own in value.operands[1:]):
            return self._select(value.operands[0], *map(self._text, value.operands[1:])).text
        return self._tight(_unwidened(value)).text

    def _tight(self, own: Expr) -> Text:
        is_promoted = own.type in INTEGERS and width(own.type) < 32 and own.value is None
        text = self._text(own)
        return self._cast(own.type, text) if is_promoted and own.op not in _KEEP_THEIR_TYPE else text

    def _cast(self, type: Type, text: Text) -> Text:
        return Text(f"({self._type(type)}){text.within(PREFIX)}", PREFIX)

    def _select(self, condition: Expr, a: Text, b: Text) -> Text:
        test = self._text(condition).within(COMPARISON)
        return Text(f"{test} ? {a.within(COMPARISON)} : {b.within(COMPARISON)}", SELECT)

    def _operand(self, own: Expr, op: str) -> Text:
        if own.value is not None and op in ("<<", ">>"):
            return Text(str(own.value))
        return _literal(own, op in ("&", "|", "^")) if own.value is not None else self._text(own)

    def _pair(self, a: Expr, op: str, b: Expr) -> tuple[Text, Text]:
        """Spell two operands of one type, so that C computes in a type that holds it."""
        is_shift = op in ("<<", ">>")
        first, second = _unwidened(a), _unwidened(b)
        anchors = [own for own in (first, second)[: 2 - is_shift] if own.type == a.type and own.value is None]
        left, right = self._operand(first, "" if is_shift else op), self._operand(second, op)
        if anchors or a.type in _FITS_INT:
            return left, right
        if first.value is None or is_shift or second.value is not None:
            return self._cast(a.type, left), right
        return left, self._cast(a.type, right)

    def _wrapping(self, own: Expr) -> Text:
        (a, b), op = own.operands, own.name
        if is_signed(own.type):
            unsigned = f"u{own.type}"
            return self._text(wrapping(a.to(unsigned), op, b if op == "<<" else b.to(unsigned)).to(own.type))
        left, right = self._pair(a, op, b)
        if width(own.type) >= 32:
            return infix(left, op, right)
        if op == "*":  # as `int`, the product could overflow
            left, right = self._cast("unsigned", self._text(_unwidened(a))), self._tight(_unwidened(b))
        return self._cast(own.type, infix(left, op, right))

    def _argument(self, own: Expr) -> str:
        own = own.operands[0] if own.op == "changed" else own
        if isinstance(own.type, Struct) and not self.references and not self.is_borrowed(own):
            return f"&{self._text(own).text}"
        return self._stored(own)

    def _text(self, own: Expr) -> Text:
        match own.op, own.operands:
            case "constant", _:
                return _literal(own, False)
            case "variable" | "part", _:
                return Text(self.names.get(own.name, own.name))
            case "field", (struct,):
                arrow = "->" if self.is_borrowed(struct) and not self.references else "."
                return Text(f"{self._text(struct).text}{arrow}{self.field(own)}")
            case "element", (array, index) if array.op == "table":
                return Text(f"{self._global(array.name)}_at({self._stored(index.to('uint32'))})")
            case "element", (array, index):
                return Text(f"{self._text(array).text}[{self._text(_unwidened(index)).text}]")
            case "call", arguments:
                return Text(f"{self._global(own.name)}({', '.join(map(self._argument, arguments))})")
            case "bits", (place,):
                return Text(f"{self._global(own.name)}(&{self._text(place).text})")
            case "cast", (value,):
                return self._cast(own.type, self._text(value))
            case "not", (value,):
                return Text(f"!{self._text(value).within(ATOM)}", PREFIX)
            case "negate", (value,):
                text = self._text(value)
                return Text(f"-{text.within(ATOM if text.text[0] == '-' else PREFIX)}", PREFIX)
            case "abs", (value,):
                return self._text(select(value < 0, wrapping(0, "-", value.to(own.type)), value.to(own.type)))
            case "min" | "max", (a, b):
                return self._text(select(Expr("bool", "<" if own.op == "min" else ">", (a, b)), a, b))
            case "select", (condition, a, b):
                return self._select(condition, *self._pair(a, "?", b))
            case "wrapping", _:
                return self._wrapping(own)
            case "<<", (a, b) if is_signed(a.type):  # shifting a negative number left is undefined
                if b.value is not None and b.value < width(a.type) - 1:
                    return self._text(a * 2**b.value)
                return self._wrapping(Expr(own.type, "wrapping", (a, b), "<<"))
        a, b = own.operands
        left, right = self._pair(a, own.op, b)
        return infix(left, own.op, right)


def _unwidened(own: Expr) -> Expr:
    """Drop a cast that C makes by itself, with no warning and no change of value."""
    if own.op == "cast" and (inner := own.operands[0]).type in INTEGERS:
        keeps_type = inner.op in _KEEP_THEIR_TYPE or width(inner.type) >= 32
        if keeps_type and holds(own.type, INTEGERS[str(inner.type)]):
            return inner
    return own


def _literal(own: Expr, is_mask: bool) -> Text:
    value = own.span[0]
    if own.type == "bool":
        return Text("true" if value else "false")
    if value < 0:
        is_lowest = value == INTEGERS[str(own.type)][0] and width(own.type) > 8
        return Text(f"{str(own.type).upper()}_MIN") if is_lowest else Text(str(value), PREFIX)
    # In decimal, the upper half of uint16_t would be a `long` where `int` has 16 bits.
    is_hex = (is_mask and value > 9) or looks_like_bits(value) or (own.type == "uint16" and value >= 2**15)
    suffix = "U" if own.type in ("uint32", "uint64") else ""
    return Text((f"0x{value:X}" if is_hex else str(value)) + suffix)

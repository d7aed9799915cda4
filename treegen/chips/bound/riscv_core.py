"""RV32IMAC, at a cost of one for each instruction."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache

from treegen.chips.bound.instructions import Core, Instruction
from treegen.chips.bound.machine_state import MachineState
from treegen.chips.bound.values import (
    WORD,
    Test,
    Unknown,
    Value,
    apply,
    equal,
    less,
    negated,
    ored,
    sign_extended,
    signed,
    total,
)
from treegen.chips.timing import disassembler

_NAMES = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6"
_NUMBERS = {name: number for number, name in enumerate(_NAMES.split())}
_RA, _SP, _DISCARDED, _SIGN = 1, 2, 32, 2**31
# Each short form and alias, by its number of operands, as the instruction that it stands for.
_ALIASES = {
    ("nop", 0): "add zero zero 0", ("li", 2): "add {} zero {}", ("mv", 2): "add {} {} 0",
    ("not", 2): "xor {} {} -1", ("neg", 2): "sub {} zero {}", ("addi16sp", 2): "add {0} {0} {1}",
    ("addi4spn", 3): "add {} {} {}", ("seqz", 2): "sltu {} {} 1", ("snez", 2): "sltu {} zero {}",
    ("sltz", 2): "slt {} {} zero", ("sgtz", 2): "slt {} zero {}", ("sltiu", 3): "sltu {} {} {}",
    ("beqz", 2): "beq {} zero {}", ("bnez", 2): "bne {} zero {}", ("bltz", 2): "blt {} zero {}",
    ("bgez", 2): "bge {} zero {}", ("bgtz", 2): "blt zero {} {}", ("blez", 2): "bge zero {} {}",
    ("j", 1): "jal zero {}", ("jal", 1): "jal ra {}", ("ret", 0): "jalr zero ra 0",
    ("jr", 1): "jalr zero {} 0", ("jalr", 1): "jalr ra {} 0", ("lwsp", 3): "lw {} {} {}",
    ("swsp", 3): "sw {} {} {}",
}  # fmt: skip
_TESTS: dict[str, Callable[[Value, Value], Test]] = {
    "beq": equal,
    "bne": lambda a, b: negated(equal(a, b)),
    "blt": lambda a, b: less(a, b, _SIGN),
    "bge": lambda a, b: negated(less(a, b, _SIGN)),
    "bltu": less,
    "bgeu": lambda a, b: negated(less(a, b)),
}
_OPERATIONS: dict[str, Callable[[MachineState, Value, Value], Value]] = {
    "add": lambda s, a, b: total(a, b),
    "sub": lambda s, a, b: total(a, b, -1),
    "and": MachineState.masked,
    "or": lambda s, a, b: ored(a, b),
    "xor": lambda s, a, b: apply(operator.xor, a, b),
    "sll": lambda s, a, b: s.shifted("lsl", a, s.masked(b, 31, 0)),
    "srl": lambda s, a, b: s.shifted("lsr", a, s.masked(b, 31, 0)),
    "sra": lambda s, a, b: s.shifted("asr", a, s.masked(b, 31, 0)),
    "slt": lambda s, a, b: s.holds(less(a, b, _SIGN)),
    "sltu": lambda s, a, b: s.holds(less(a, b)),
    "mul": lambda s, a, b: apply(operator.mul, a, b),
    "mulhu": lambda s, a, b: apply(lambda x, y: x * y >> 32, a, b),
    "mulh": lambda s, a, b: apply(lambda x, y: signed(x) * signed(y) >> 32, a, b),
    "divu": lambda s, a, b: apply(lambda x, y: x // y if y else WORD, a, b),
    "remu": lambda s, a, b: apply(lambda x, y: x % y if y else x, a, b),
    **dict.fromkeys(("div", "rem", "mulhsu"), lambda s, a, b: Unknown()),
}


@lru_cache(2**14)
def _words(code: bytes) -> list[str]:
    _, _, name, text = next(disassembler("riscv").disasm_lite(code, 0), (0, 0, code.hex(), ""))
    name, operands = name.removeprefix("c."), re.findall(r"[-\w]+", text)
    name, operands = ("nop", []) if name == "fence" else (name, operands)
    if alias := _ALIASES.get((name, len(operands))):
        return alias.format(*operands).split()
    if name.removesuffix("i") in _OPERATIONS:  # a short form changes its first operand
        return [name.removesuffix("i"), operands[0], *operands[-2:]]
    return [name, *operands]


def _decode(code: bytes, address: int) -> Instruction:
    size = 4 if code[0] & 3 == 3 else 2
    name, *words = _words(code[:size])
    is_register = [word in _NUMBERS for word in words]
    first, second, third, *_ = [
        _NUMBERS[word] if word in _NUMBERS else int(word, 0) & WORD for word in words
    ] + [0] * 3
    result = first or _DISCARDED

    if operation := _OPERATIONS.get(name):

        def compute(s: MachineState, reads_third: bool = is_register[2]) -> None:
            r = s.registers
            r[result] = operation(s, r[second], r[third] if reads_third else third)

        shifts = (
            words[1] == words[2] if name == "add" else name in ("sll", "srl", "sra") and not is_register[2]
        )
        return Instruction(size, 1, (compute,), shifts=first if shifts else None)

    if name in ("lui", "auipc"):
        value = (second << 12) + address * (name == "auipc") & WORD
        return Instruction(size, 1, (lambda s: operator.setitem(s.registers, result, value),))

    if access := re.fullmatch("([ls])([bhw])(u?)", name):
        width = 1 << "bhw".index(access[2])

        def load(s: MachineState) -> None:
            value = s.load(apply(operator.add, s.registers[third], second), width)
            s.registers[result] = value if access[3] else sign_extended(value, 8 * width)

        def store(s: MachineState) -> None:
            value = s.registers[first]
            is_pushed = (
                (first, third) == (_RA, _SP)
                and isinstance(value, int)
                and s.fixed.constant(value, 2) is not None
            )
            s.store(apply(operator.add, s.registers[third], second), width, value, is_pushed)

        return Instruction(size, 1, (load if access[1] == "l" else store,), uses_memory=True)

    if test := _TESTS.get(name):

        def branch(s: MachineState) -> None:
            if s.holds(test(s.registers[first], s.registers[second])):
                s.pc = address + third & WORD

        return Instruction(size, 1, (branch,), "branch", address + third & WORD)

    if name in ("jal", "jalr"):
        target = address + second & WORD if name == "jal" else None

        def jump(s: MachineState) -> None:
            s.pc = target or apply(operator.add, s.registers[second], third)
            s.registers[result] = address + size

        return Instruction(size, 1, (jump,), "call" if first else "jump", target)
    raise LookupError(name)


def _call(state: MachineState, back: int) -> None:
    state.registers[0], state.registers[_RA] = 0, back


RV32 = Core(_decode, 32, 33, 0, _SP, 0x2100_0000, _call, ((10,), (11,)), b"\x82\x80")

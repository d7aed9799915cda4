"""The ATmega's instructions, with the cycles that Microchip's instruction set manual gives them."""

import operator
from functools import cache, partial
from typing import Any

from treegen.chips.bound.instructions import Core, Instruction, Step
from treegen.chips.bound.machine_state import MachineState
from treegen.chips.bound.values import (
    Test,
    Unknown,
    Value,
    any_test,
    apply,
    bit,
    equal,
    less,
    most,
    negated,
    ored,
    signed,
)

_X, _Y, _Z = 26, 28, 30
_SP, _RAMPZ, _CARRY, _ZERO, _NEGATIVE, _LESS, _T = range(32, 39)
_FLAGS = {0: _CARRY, 1: _ZERO, 2: _NEGATIVE, 4: _LESS, 6: _T}  # by their bit in SREG
_OVERFLOW = 3
_BYTES = -1  # a chain of moves shifts by bytes, eight at most, and so counts as one register of eight bits
_IO_RAMPZ, _IO_SPL, _IO_SPH, _IO_SREG = 0x3B, 0x3D, 0x3E, 0x3F
_FLASH = 0x100_0000
_ENCODINGS = """
    nop 0000000000000000   movw 00000001ddddrrrr  muls 00000010ddddrrrr  mulsu 000000110ddd0rrr
    cpc 000001rdddddrrrr   sbc 000010rdddddrrrr   add 000011rdddddrrrr   cpse 000100rdddddrrrr
    cp 000101rdddddrrrr    sub 000110rdddddrrrr   adc 000111rdddddrrrr   and 001000rdddddrrrr
    eor 001001rdddddrrrr   or 001010rdddddrrrr    mov 001011rdddddrrrr   cp 0011KKKKddddKKKK
    sbc 0100KKKKddddKKKK   sub 0101KKKKddddKKKK   or 0110KKKKddddKKKK    and 0111KKKKddddKKKK
    mov 1110KKKKddddKKKK   ldd 10k0kksdddddpkkk   lds 100100sddddd0000   lpm 1001000ddddd01ep
    push 100100sddddd1111  ld 100100sdddddppkk    com 1001010ddddd0000   neg 1001010ddddd0001
    swap 1001010ddddd0010  inc 1001010ddddd0011   asr 1001010ddddd0101   lsr 1001010ddddd0110
    ror 1001010ddddd0111   dec 1001010ddddd1010   bset 10010100sbbb1000  ret 1001010100001000
    lpm 10010101110e1000   ijmp 1001010s000e1001  jmp 1001010kkkkk11sk   adiw 1001011skkddkkkk
    mul 100111rdddddrrrr   in 1011skkdddddkkkk    rjmp 110skkkkkkkkkkkk  brbs 11110skkkkkkkbbb
    bld 111110sddddd0bbb   sbrc 111111sddddd0bbb
"""
"""A name stands for its counterpart too, which has s = 1: a store, `call`, `sbiw`, `out`, `brbc` or `bst`."""


@cache
def _patterns() -> list[tuple[int, int, str, str]]:
    words = _ENCODINGS.split()
    return [
        (
            int("".join("01"[c in "01"] for c in bits), 2),
            int("".join("01"[c == "1"] for c in bits), 2),
            name,
            bits,
        )
        for name, bits in zip(words[::2], words[1::2], strict=True)
    ]


@cache
def _fields(word: int) -> tuple[str, dict[str, int]]:
    for mask, value, name, bits in _patterns():
        if word & mask == value:
            fields: dict[str, int] = {}
            for letter, digit in zip(bits, f"{word:016b}", strict=True):
                fields[letter] = 2 * fields.get(letter, 0) + int(digit)
            return name, fields
    return f"{word:#06x}", {}


def _pair(r: list[Any], low: int) -> Value:
    return (
        apply(lambda high, rest: high << 8 | rest, r[low + 1], r[low], 0xFFFF) if r[low + 1] != 0 else r[low]
    )


def _set_pair(r: list[Any], low: int, value: Value) -> None:
    r[low : low + 2] = (
        (value & 255, value >> 8 & 255)
        if isinstance(value, int)
        else (Unknown(255, value), Unknown(255, value))
    )


def _logical(r: list[Any], d: int, result: Value) -> None:
    r[d], r[_ZERO] = result, equal(result, 0)
    r[_NEGATIVE] = r[_LESS] = bit(result, 7)


def _sum(s: MachineState, a: Any, b: Any, sign: int, chains: bool) -> Value:
    """Add `sign * b` and set the flags. A chained instruction takes in the carry of the byte before."""
    r = s.registers
    carry: Test = r[_CARRY] if chains else 0
    result: Value
    if sign < 0 and a is b:
        a = b = 0
    if type(a) is int and type(b) is int:
        carry = s.holds(carry)
        result = (total := a + sign * (b + carry)) & 255
        is_less = (a ^ 128) - 128 + sign * ((b ^ 128) - 128 + carry) < 0
        flags: list[Test] = [total >> 8 & 1, int(not result), result >> 7, int(is_less)]
    else:
        highest = min(255, most(a) + most(b) + (carry != 0)) if sign > 0 else 255
        result = Unknown(highest, b if isinstance(a, int) else a)
        if sign < 0 and carry == 0:
            flags = [less(a, b), equal(a, b), bit(a if b == 0 else result, 7), less(a, b, 128)]
        else:
            out = bit(a, 7) if a is b else ("borrow" if sign < 0 else "carry", a, b, carry)
            flags = [out, equal(result, 0), bit(result, 7), ("less", a, b, sign, carry)]
            match r[_ZERO]:
                case ("=", *low) if sign < 0 and carry == less(*low):  # equal low bytes borrow nothing
                    flags[1] = equal(a, b)
    if chains and sign < 0 and r[_ZERO] != 1 and flags[1] != 0:  # all the bytes must be zero
        flags[1] = r[_ZERO] if flags[1] == 1 or r[_ZERO] == 0 else ("and", r[_ZERO], flags[1])
    r[_CARRY : _LESS + 1] = flags
    return result


def _two_operands(name: str, d: int, source: int | None, constant: int) -> Step:
    sign, chains, keeps = 1 if name[0] == "a" else -1, name in ("adc", "sbc", "cpc"), name[0] != "c"

    def run(s: MachineState) -> None:
        r = s.registers
        a, b = r[d], constant if source is None else r[source]
        if name == "mov":
            r[d] = b
        elif name == "and":
            _logical(r, d, s.masked(a, b))
        elif name == "or":
            _logical(r, d, ored(a, b, 255))
        elif name == "eor":
            _logical(r, d, 0 if a is b else apply(operator.xor, a, b, 255))
        else:
            result = _sum(s, a, b, sign, chains)
            r[d] = result if keeps else a

    return run


def _one_operand(name: str, d: int, s: MachineState) -> None:
    r = s.registers
    a, carry = r[d], r[_CARRY]
    if name == "swap":
        r[d] = apply(lambda x, _: x * 257 >> 4, a, top=255)
    elif name == "com":
        _logical(r, d, apply(operator.xor, a, 255, 255))
        r[_CARRY] = 1
    elif name == "neg":
        r[d] = _sum(s, 0, a, -1, False)
    elif name in ("inc", "dec"):
        counts_shifts = name == "dec" and not isinstance(a, int) and a.most < 32
        a = 0 if counts_shifts and (not a.most or s.holds(equal(a, 0))) else a
        r[d], r[_CARRY] = _sum(s, a, 1, 1 if name == "inc" else -1, False), carry
        if counts_shifts and isinstance(a, Unknown):
            _logical(r, d, Unknown(a.most - 1) if a.most > 1 else 0)
    else:
        if name != "ror" or carry == 0:
            result = s.shifted("asr" if name == "asr" else "lsr", a, 1, 8)
        else:
            result = a >> 1 | s.holds(carry) << 7 if isinstance(a, int) else Unknown(255, a)
        _logical(r, d, result)
        r[_CARRY] = r[_LESS] = bit(a, 0)


def _add_to_pair(d: int, amount: int, sign: int, s: MachineState) -> None:
    trial = s.copy() if not isinstance(s.registers[d], int) else s  # the second byte may ask about the first
    r = trial.registers
    was_zero, r[d] = equal(r[d], -sign * amount & 255), _sum(trial, r[d], amount, sign, False)
    if isinstance(r[d + 1], int) and not isinstance(r[_CARRY], int):
        r[_CARRY] = s.holds(r[_CARRY])
    r[d + 1] = _sum(trial, r[d + 1], 0, sign, True)
    if sign > 0 and r[_ZERO] != 0:
        r[_ZERO] = was_zero if r[_ZERO] == 1 else any_test()
    s.registers[:] = r


def _multiply(name: str, d: int, source: int, s: MachineState) -> None:
    r = s.registers
    a, b = r[d], r[source]
    bits_a, bits_b = 8 + (name == "mul"), 8 + (name != "muls")  # a byte is never negative in nine bits
    product = apply(lambda x, y: signed(x, bits_a) * signed(y, bits_b), a, b, 0xFFFF)
    _set_pair(r, 0, product)
    r[_CARRY], r[_ZERO] = bit(product, 15), equal(product, 0)


def _transfer(d: int, stores: int, pointer: int | None, offset: int, step: int, s: MachineState) -> None:
    r = s.registers
    start = 0 if pointer is None else _pair(r, pointer)
    address = apply(operator.add, start, offset, 0xFFFF)
    if stores:
        s.store(address, 1, r[d])
    else:
        r[d] = s.load(address, 1)
    if pointer and step:
        _set_pair(r, pointer, apply(operator.add, start, step))


def _read_flash(d: int, is_far: int, step: int, s: MachineState) -> None:
    r = s.registers
    address = apply(lambda z, page: page << 16 | z, _pair(r, _Z), r[_RAMPZ] if is_far else 0)
    r[d] = s.load(apply(operator.add, address, _FLASH), 1)
    if step:
        _set_pair(r, _Z, after := apply(operator.add, address, 1))
        r[_RAMPZ] = apply(operator.rshift, after, 16, 255) if is_far else r[_RAMPZ]


def _push(s: MachineState, value: Value) -> None:
    s.store(s.registers[_SP], 1, value, is_pushed=True)
    s.registers[_SP] = apply(operator.sub, s.registers[_SP], 1)


def _pop(s: MachineState) -> Value:
    s.registers[_SP] = top = apply(operator.add, s.registers[_SP], 1)
    return s.load(top, 1)


def _push_or_pop(d: int, pushes: int, s: MachineState) -> None:
    if pushes:
        _push(s, s.registers[d])
    else:
        s.registers[d] = _pop(s)


def _port(d: int, writes: int, port: int, s: MachineState) -> None:
    r, shift = s.registers, 8 * (port == _IO_SPH)
    if not writes:
        r[d] = apply(operator.rshift, r[_SP], shift, 255) if port in (_IO_SPL, _IO_SPH) else Unknown(255)
    elif port in (_IO_SPL, _IO_SPH):
        r[_SP] = apply(lambda old, new: old & ~(255 << shift) | new << shift, r[_SP], r[d])
    elif port == _IO_SREG:
        r[_CARRY:] = (any_test() for _ in _FLAGS)
    elif port == _IO_RAMPZ:
        r[_RAMPZ] = r[d]


def _move_bit(d: int, place: int, stores: int, s: MachineState) -> None:
    r = s.registers
    if stores:
        r[_T] = bit(r[d], place)
    else:
        r[d] = r[d] & ~(1 << place) | s.holds(r[_T]) << place if isinstance(r[d], int) else Unknown(255)


def _call(pc_bytes: int, s: MachineState, back: int) -> None:
    for byte in (back // 2).to_bytes(pc_bytes, "little"):
        _push(s, byte)


def _jump(name: str, f: dict[str, int], address: int, following: int, pc_bytes: int) -> Instruction:
    size, calls, target = 4 if name == "jmp" else 2, f.get("s"), None
    if "k" in f:
        target = 2 * (f["k"] << 16 | following) if name == "jmp" else address + 2 + 2 * signed(f["k"], 12)

    def run(s: MachineState) -> None:
        words: Value = 0
        for _ in range(pc_bytes * (name == "ret")):
            words = apply(lambda high, low: high << 8 | low, words, _pop(s))
        s.pc = target or apply(operator.mul, words if name == "ret" else _pair(s.registers, _Z), 2)
        if calls:
            _call(pc_bytes, s, address + size)

    cycles = 2 + pc_bytes if name == "ret" else 1 + size // 2 + (pc_bytes - 1 if calls else 0)
    return Instruction(size, cycles, (run,), "call" if calls else "jump", target)


def _branch(name: str, f: dict[str, int], address: int, following: int) -> Instruction:
    extra = 2 if name != "brbs" and _fields(following)[0] in ("jmp", "lds") else 1  # the words skipped
    target = address + 2 + 2 * (signed(f["k"], 7) if name == "brbs" else extra)

    def run(s: MachineState) -> None:
        r = s.registers
        if name == "cpse":
            test = equal(r[f["d"]], r[f["r"]])
        elif name == "sbrc":
            test = negated(bit(r[f["d"]], f["b"]))
        else:
            test = s.holds(r[_NEGATIVE]) ^ s.holds(r[_LESS]) if f["b"] == _OVERFLOW else r[_FLAGS[f["b"]]]
        if s.holds(test) != f.get("s", 0):
            s.pc = target
            s.cost += extra

    return Instruction(2, 1, (run,), "branch", target)


def _decode(pc_bytes: int, code: bytes, address: int) -> Instruction:
    (name, f), following = _fields(int.from_bytes(code[:2], "little")), int.from_bytes(code[2:4], "little")
    d, source, k, s = f.get("d", 0), f.get("r", 0), f.get("k", 0), f.get("s", 0)
    step: Step
    match name:
        case "ret" | "ijmp" | "jmp" | "rjmp":
            return _jump(name, f, address, following, pc_bytes)
        case "brbs" | "sbrc" | "cpse" if name != "brbs" or f["b"] in (*_FLAGS, _OVERFLOW):
            return _branch(name, f, address, following)
        case "cp" | "cpc" | "sub" | "sbc" | "add" | "adc" | "and" | "or" | "eor" | "mov":
            step = _two_operands(name, d + 16 * ("K" in f), f.get("r"), f.get("K", 0))
            shifts = d if name[:2] == "ad" and d == source else None
            after, fields = _fields(following)
            if name == after == "mov" and "r" in f and "r" in fields and fields["d"] == source:
                shifts = _BYTES
            return Instruction(2, 1, (step,), shifts=shifts)
        case "com" | "neg" | "swap" | "inc" | "dec" | "asr" | "lsr" | "ror":
            return Instruction(2, 1, (partial(_one_operand, name, d),), shifts=d if name[-1] == "r" else None)
        case "movw":
            moves = (_two_operands("mov", 2 * d + n, 2 * source + n, 0) for n in (0, 1))
            return Instruction(2, 1, tuple(moves))
        case "adiw":
            return Instruction(2, 2, (partial(_add_to_pair, 24 + 2 * d, k, 1 - 2 * s),))
        case "mul" | "muls" | "mulsu":
            first = 16 * (name != "mul")
            return Instruction(2, 2, (partial(_multiply, name, first + d, first + source),))
        case "in":
            return Instruction(2, 1, (partial(_port, d, s, k),))
        case "bld":
            return Instruction(2, 1, (partial(_move_bit, d, f["b"], s),))
        case "bset" if f["b"] in (0, 6):
            return Instruction(
                2, 1, (lambda state: operator.setitem(state.registers, _FLAGS[f["b"]], 1 - s),)
            )
        case "nop" | "bset" if f.get("b", 7) == 7:
            return Instruction(2, 1, ())
        case "lpm":
            step = partial(_read_flash, d, f["e"], f.get("p", 0))
        case "ldd":
            step = partial(_transfer, d, s, _Y if f["p"] else _Z, k, 0)
        case "lds":
            step = partial(_transfer, d, s, None, following, 0)
        case "ld" if f["p"] != 1:
            step = partial(_transfer, d, s, (_Z, None, _Y, _X)[f["p"]], -(k == 2), (0, 1, -1)[k])
        case "push":
            step = partial(_push_or_pop, d, s)
        case _:
            raise LookupError(name)
    return Instruction(4 if name == "lds" else 2, 3 if name == "lpm" else 2, (step,), uses_memory=True)


def avr(flash_bytes: int) -> Core:
    pc_bytes = 3 if flash_bytes > 128 * 1024 else 2

    def call(state: MachineState, back: int) -> None:
        state.registers[1] = 0  # as the calling convention has it
        _call(pc_bytes, state, back)

    return Core(
        partial(_decode, pc_bytes), 8, 34, 5, _SP, 0x9000, call, ((24, 25), (22, 23)), b"\x08\x95", _FLASH
    )

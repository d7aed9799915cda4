"""The Thumb instructions of Cortex-M cores, at the prices of `timing`."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeAlias

from treegen.chips.bound.instructions import Core, Flow, Instruction, Step
from treegen.chips.bound.machine_state import MachineState
from treegen.chips.bound.values import (
    WORD,
    Test,
    Unknown,
    Value,
    any_test,
    apply,
    bit,
    equal,
    less,
    negated,
    ored,
    sign_extended,
    signed,
    total,
)
from treegen.chips.timing import disassembler, price

Operand: TypeAlias = Callable[[MachineState], Value]

_NAMES = "r0 r1 r2 r3 r4 r5 r6 r7 r8 sb sl fp ip sp lr pc"
_NUMBERS = {name: number for number, name in enumerate(_NAMES.split())}
_SP, _LR, _PC, _N, _Z, _C, _LESS = range(13, 20)  # the last is N != V, which is all that code asks of V
_SIGN = 2**31
_CONDITIONS = ("eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")
_SHIFTS = ("lsl", "lsr", "asr", "ror")
_LOGIC: dict[str, Callable[[MachineState, Value, Value], Value]] = {
    "mov": lambda s, a, b: b,
    "mvn": lambda s, a, b: apply(operator.xor, b, WORD),
    "and": MachineState.masked,
    "tst": MachineState.masked,
    "bic": lambda s, a, b: s.masked(a, apply(operator.xor, b, WORD)),
    "orr": lambda s, a, b: ored(a, b),
    "orn": lambda s, a, b: apply(lambda x, y: x | ~y, a, b),
    "eor": lambda s, a, b: apply(operator.xor, a, b),
    "teq": lambda s, a, b: apply(operator.xor, a, b),
    "mul": lambda s, a, b: apply(operator.mul, a, b),
    "movt": lambda s, a, b: apply(lambda x, y: x & 0xFFFF | y << 16, a, b),
    "uxtb": lambda s, a, b: s.masked(b, 0xFF),
    "uxth": lambda s, a, b: s.masked(b, 0xFFFF),
    "sxtb": lambda s, a, b: sign_extended(s.masked(b, 0xFF), 8),
    "sxth": lambda s, a, b: sign_extended(s.masked(b, 0xFFFF), 16),
    "uxtab": lambda s, a, b: apply(lambda x, y: x + (y & 0xFF), a, b),
    "uxtah": lambda s, a, b: apply(lambda x, y: x + (y & 0xFFFF), a, b),
    "sxtab": lambda s, a, b: apply(lambda x, y: x + signed(y & 0xFF, 8), a, b),
    "sxtah": lambda s, a, b: apply(lambda x, y: x + signed(y & 0xFFFF, 16), a, b),
    "smulbb": lambda s, a, b: apply(_low_product, a, b),
    "udiv": lambda s, a, b: apply(lambda x, y: y and x // y, a, b),
    "clz": lambda s, a, b: 32 - b.bit_length() if isinstance(b, int) else Unknown(32),
    "rbit": lambda s, a, b: apply(lambda x, _: int(f"{x:032b}"[::-1], 2), b),
    "rev": lambda s, a, b: apply(lambda x, _: int.from_bytes(x.to_bytes(4, "little"), "big"), b),
}
# These take the old value of their result, and then their other operands.
_LONGER: dict[str, Callable[..., Value]] = {
    "mla": lambda s, old, a, b, c: apply(operator.add, c, apply(operator.mul, a, b)),
    "mls": lambda s, old, a, b, c: apply(operator.sub, c, apply(operator.mul, a, b)),
    "smlabb": lambda s, old, a, b, c: apply(operator.add, c, apply(_low_product, a, b)),
    "ubfx": lambda s, old, a, at, width: s.shifted("lsr", s.masked(a, 2**width - 1 << at), at),
    "sbfx": lambda s, old, a, at, width: sign_extended(_LONGER["ubfx"](s, old, a, at, width), width),
    "bfc": lambda s, old, at, width: s.masked(old, WORD ^ 2**width - 1 << at),
    "bfi": lambda s, old, a, at, width: apply(lambda x, y: x ^ (x ^ y << at) & 2**width - 1 << at, old, a),
}
_UNFOLLOWED = re.compile(
    r"[us]mull|[us]mlal\w*|umaal|sm(ul|la|ls|ml|mu|u[as]d)\w*|[us]sat|sdiv|rev16|revsh|pkh..|rrxs?|v.*"
)


def _low_product(a: int, b: int) -> int:
    return signed(a & 0xFFFF, 16) * signed(b & 0xFFFF, 16)


def _holds(s: MachineState, condition: str) -> int:
    r = s.registers
    pair, is_opposite = divmod(_CONDITIONS.index(condition), 2)
    if pair < 3:
        return s.holds(r[(_Z, _C, _N)[pair]]) ^ is_opposite
    if pair == 3:
        return s.holds(r[_N]) ^ s.holds(r[_LESS]) ^ is_opposite
    below, sign = (negated(r[_C]), 0) if pair == 4 else (r[_LESS], _SIGN)
    if pair == 5:
        return s.holds(below) ^ 1 ^ is_opposite
    match r[_Z]:
        case ("=", a, b) if below == less(a, b, sign):  # one question, where the flags would ask two
            return s.holds(less(b, a, sign)) ^ is_opposite
    return (not (s.holds(below) or s.holds(r[_Z]))) ^ is_opposite


def _sum(s: MachineState, a: Value, b: Value, sign: int, carry: Test, sets_flags: bool) -> Value:
    """Return a + sign * b with the carry, of which 1 borrows nothing in a subtraction."""
    flags: tuple[Test, ...]
    if sign < 0 and a is b:
        a = b = 0
    result = total(a, b, sign)
    if isinstance(carry, int) or isinstance(result, int):
        carry = s.holds(carry)
        result = total(result, extra) if (extra := carry - (sign < 0)) else result
    else:
        result = Unknown(WORD, result)
    if not sets_flags:
        return result
    if isinstance(a, int) and isinstance(b, int) and isinstance(carry, int):
        b ^= WORD * (sign < 0)
        flags = equal(result, 0), a + b + carry >> 32, int(signed(a) + signed(b) + carry < 0)
    elif sign < 0 and carry == 1:
        flags = equal(a, b), negated(less(a, b)), less(a, b, _SIGN)
    else:
        flags = equal(result, 0), ("carry", a, b, sign, carry), any_test()
    s.registers[_N:] = bit(result, 31), *flags
    return result


def _set_flags(r: list[Any], result: Value, carry: Test) -> None:
    sign = bit(result, 31)
    are_known = isinstance(sign, int) and isinstance(r[_N], int) and isinstance(r[_LESS], int)
    r[_N:] = sign, equal(result, 0), carry, sign ^ r[_N] ^ r[_LESS] if are_known else any_test()


def _shifted(s: MachineState, kind: str, value: Value, count: Value) -> Value:
    if kind == "ror":
        return apply(lambda x, n: (x << 32 | x) >> n % 32, value, count)
    return s.shifted(kind, value, s.masked(count, 255, 0))


def _operand(word: str, address: int, shift: str = "") -> Operand:
    if shift:
        (kind, _, count), plain = shift.partition(" #"), _operand(word, address)
        return (lambda s: _shifted(s, kind, plain(s), int(count, 0))) if count else lambda s: Unknown()
    if word in _NUMBERS and word != "pc":
        number = _NUMBERS[word]
        return lambda s: s.registers[number]
    value = address + 4 if word == "pc" else int(word[1:], 0) & WORD
    return lambda s: value


def _put(s: MachineState, register: int, value: Value) -> None:
    if register == _PC:
        s.pc = s.masked(value, WORD - 1, 0)
    else:
        s.registers[register] = value


def _arithmetic(name: str, sets_flags: bool, words: list[str], address: int) -> Step:
    shift = words.pop() if words[-1][:3] in (*_SHIFTS, "rrx") else ""
    result, compares = _NUMBERS[words[0]], name in ("cmp", "cmn", "tst", "teq")
    is_aligned = words[-2] == "pc" and words[-1][0] == "#"
    left = _operand(words[-2], address & ~3 if is_aligned else address)
    right = _operand(words[-1], address, shift)
    left, right = (right, left) if name == "rsb" else (left, right)
    sign, logic = -1 if name in ("sub", "sbc", "rsb", "cmp") else 1, _LOGIC.get(name)
    keeps_carry = not shift and (words[-1] in _NUMBERS or 0 <= int(words[-1][1:], 0) < 256)
    sets_flags |= compares

    def run(s: MachineState) -> None:
        r, a, b = s.registers, left(s), right(s)
        if logic:
            value = logic(s, a, b)
            if sets_flags:
                _set_flags(r, value, r[_C] if keeps_carry else any_test())
        elif name in _SHIFTS:
            value = _shifted(s, name, a, b)
            if sets_flags:
                last_out = r[_C] if b == 0 else any_test()
                if isinstance(b, int) and 0 < b <= 32:
                    last_out = bit(a, 32 - b if name == "lsl" else b - 1)
                _set_flags(r, value, last_out)
        else:
            value = _sum(s, a, b, sign, r[_C] if name in ("adc", "sbc") else int(sign < 0), sets_flags)
        if not compares:
            _put(s, result, value)

    return run


def _transfer(name: str, text: str, address: int) -> Step:
    """Load or store one register, a pair or a list. Those of the FPU always hold unknowns."""
    loads, width = bool(re.match("v?(ld|pop)", name)), {"b": 1, "h": 2}.get(name[-1], 4)
    if "{" in text:
        base_name, _, listed = text.rpartition("{")
        base_name, width, words = base_name or "sp!", 4, re.findall(r"\w+", listed)
        base, writes_back = _NUMBERS[base_name.strip("!, ")], "!" in base_name
    else:
        listed, inside, after = re.split(r"[][]", text)
        words, (base_name, *index) = re.findall(r"\w+", listed), inside.split(", ")
        base, writes_back = _NUMBERS[base_name], bool(after)
    registers = [_NUMBERS.get(word) for word in words for _ in range(1 + (word[0] == "d"))]
    if "{" in text:
        is_before = name.endswith(("push", "db"))
        step = _operand(f"#{4 * len(registers) * (-1 if is_before else 1)}", 0)
    else:
        is_before = "#" not in after
        step = _operand(index[0] if index else after.strip("!, ") or "#0", address, *index[1:])

    def run(s: MachineState) -> None:
        r = s.registers
        start = address + 4 & ~3 if base == _PC else r[base]
        moved = apply(operator.add, start, step(s))
        at, stored = moved if is_before else start, r if loads else r.copy()
        if writes_back:
            r[base] = moved
        for register in registers:
            if not loads:
                value = Unknown() if register is None else stored[register]
                s.store(at, width, value, base == _SP and writes_back and (register or 0) > 3)
            elif register is not None:
                value = s.load(at, width)
                _put(s, register, sign_extended(value, 8 * width) if name.startswith("ldrs") else value)
            at = apply(operator.add, at, 4)

    return run


def _unfollowed(name: str, words: list[str]) -> Step:
    """Give up what is known of the results of an instruction that no loop counts with."""
    has_two = re.match("[us]mull|[us]mlal|umaal", name) or (name[0] == "v" and words[0] in _NUMBERS)
    results = [_NUMBERS[word] for word in words[: 2 if has_two else 1] if word in _NUMBERS]

    def run(s: MachineState) -> None:
        r = s.registers
        if name == "umull":
            product = apply(operator.mul, r[_NUMBERS[words[2]]], r[_NUMBERS[words[3]]], 2**64 - 1)
            r[results[0]], r[results[1]] = (apply(operator.rshift, product, by) for by in (0, 32))
            return
        for register in results:
            r[register] = Unknown()
        if name in ("vmrs", "rrxs"):
            r[_N:] = (any_test() for _ in range(4))

    return run


def _unconditional(name: str, text: str, address: int, size: int) -> Instruction:
    words = text.split(", ")
    if name in ("b", "bl", "bx", "blx"):
        target = None if text in _NUMBERS else address + int(text[1:], 0) & WORD

        def jump(s: MachineState) -> None:
            _put(s, _PC, target or s.registers[_NUMBERS[text]])
            if "l" in name:
                s.registers[_LR] = address + size | 1

        return Instruction(size, 0, (jump,), "call" if "l" in name else "jump", target)
    if name in ("cbz", "cbnz"):
        target = address + int(words[1][1:], 0)

        def branch(s: MachineState) -> None:
            if s.holds(equal(s.registers[_NUMBERS[words[0]]], 0)) == (name == "cbz"):
                s.pc = target

        return Instruction(size, 0, (branch,), "branch", target)
    if name in ("tbb", "tbh"):
        base, index = (_operand(word.strip("[]"), address) for word in words[:2])
        width = 1 + (name == "tbh")

        def switch(s: MachineState) -> None:
            entry = s.load(apply(lambda x, y: x + width * y, base(s), index(s)), width)
            s.pc = apply(lambda x, _: address + 4 + 2 * x, entry)

        return Instruction(size, 0, (switch,), "jump")

    uses_memory, plain = bool(re.match("v?(ld|st|push|pop)", name)), re.sub("[sw]$", "", name)
    if uses_memory:
        step = _transfer(name, text, address)
    elif name == "nop":
        return Instruction(size, 0, ())
    elif name == "adr":
        step = _arithmetic("add", False, [words[0], "pc", words[1]], address)
    elif plain in (*_LOGIC, *_SHIFTS, "add", "adc", "sub", "sbc", "rsb", "cmp", "cmn"):
        step = _arithmetic(plain, name.endswith("s"), words.copy(), address)
    elif name in _LONGER:
        operands, result = [_operand(word, address) for word in words], _NUMBERS[words[0]]

        def step(s: MachineState) -> None:
            s.registers[result] = _LONGER[name](s, *(operand(s) for operand in operands))
    elif _UNFOLLOWED.fullmatch(name):
        step = _unfollowed(name, words)
    else:
        raise LookupError(name)
    doubles = plain in ("add", "adc") and words[-1] == words[-2]
    shifts = doubles or re.search("(ls[lr]|asr).*#|rrx", name + text)
    flow: Flow = "jump" if words[0] == "pc" or "pc}" in text else "on"
    is_indirect = uses_memory and not re.search(r"\[(pc|sp)(, #|\])", text)
    return Instruction(size, 0, (step,), flow, None, _NUMBERS.get(words[0]) if shifts else None, is_indirect)


def _when(condition: str, penalty: int, step: Step, s: MachineState) -> None:
    if _holds(s, condition):
        step(s)
        s.cost += penalty


@lru_cache(2**14)
def _disassembled(code: bytes, count: int) -> list[tuple[int, int, str, str]]:
    return list(disassembler("thumb").disasm_lite(code, 0, count)) or [(0, 2, code.hex(), "")]


def _decode(chip: str, code: bytes, address: int) -> Instruction:
    """An IT and the instructions that it guards are decoded as one."""
    guarded = 5 - (code[0] & -code[0]).bit_length() if code[1] == 0xBF and code[0] & 15 else 0
    found = _disassembled(code if guarded else code[: 4 if code[1] >= 0xE8 else 2], 1 + guarded)
    whole = Instruction(2, 1, ()) if guarded else Instruction(0, 0, ())
    for offset, size, name, text in found[bool(guarded) :]:
        name, condition = name.partition(".")[0], ""
        cost = price(chip, name, text)
        # Arm gives a POP into the PC 3 + N cycles. `price` leaves the PC out of N, and a bound may not.
        is_doubtful = chip == "cortex-m0plus" and "pc}" in text
        if guarded or (name[0] == "b" and name[1:] in _CONDITIONS):
            name, condition = name[:-2], name[-2:]
        start = 0 if name in ("b", "bl") else offset  # their targets count from the start of the code
        own = _unconditional(name, text, address + start, offset + size - start)
        penalty = cost.jumping - cost.straight
        steps = tuple(partial(_when, condition, penalty, step) if condition else step for step in own.steps)
        whole = Instruction(
            whole.size + size,
            whole.cost + cost.straight + is_doubtful,
            whole.steps + steps,
            "branch" if condition and own.flow == "jump" else own.flow,
            own.target,
            whole.shifts if own.shifts is None else own.shifts,
            whole.uses_memory or own.uses_memory,
        )
    return whole


def _call(state: MachineState, back: int) -> None:
    state.registers[_LR] = back | 1


def thumb(chip: str) -> Core:
    decode, arguments = partial(_decode, chip), ((0,), (1,))
    return Core(decode, 32, 16, 4, _SP, 0x2100_0000, _call, arguments, b"\x70\x47", jumps_by_calls=True)

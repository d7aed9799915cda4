"""Random expressions and a small program, compiled in each language and compared with Python's integers."""

import operator
import random
import shutil
from pathlib import Path

import pytest

from tests.support.toolchain import compiled, output_of, succeed
from treegen import chips
from treegen.loops import (
    ArrayOf,
    Builder,
    CPrinter,
    RustPrinter,
    Struct,
    constant,
    maximum,
    minimum,
    select,
    variable,
    wrapping,
)
from treegen.loops.expressions import INTEGERS, holds, is_signed, width

PLAIN = [operator.add, operator.sub, operator.mul]
BITWISE = [operator.and_, operator.or_, operator.xor]
WRAPPING = {"+": operator.add, "-": operator.sub, "*": operator.mul}
TESTS = [operator.lt, operator.le, operator.gt, operator.ge]


def wrapped(value, type):
    low = INTEGERS[type][0]
    return (value - low) % 2 ** width(type) + low


def number(rng, type):
    low, high = INTEGERS[type]
    return rng.choice([low, high, high // 2 + 1, rng.randint(low, high), rng.randint(max(low, -99), 99)])


def named(f, rng, expression):
    """GCC looks through a cast that is an operand, and may warn of the very change that it asks for."""
    return f.var(f"t{rng.getrandbits(40)}", expression)


def converted(f, rng, expression, type):
    own = expression.to(type)
    return named(f, rng, own) if is_signed(expression.type) > is_signed(type) else own


def draw(f, rng, type, inputs, depth):
    """Return an expression that keeps its promise not to overflow, and its value."""
    if not depth:
        own = rng.choice([type, rng.choice(list(INTEGERS))])
        return converted(f, rng, variable(f"{own}_in", own), type), wrapped(inputs[own], type)
    while True:
        (a, x), (b, y) = (draw(f, rng, type, inputs, rng.randrange(depth)) for _ in range(2))
        if a.value is not None:
            return a, x
        if rng.random() < 0.3 or {own.name for own in a.walk()} & {own.name for own in b.walk()} - {""}:
            b = constant(y := number(rng, type), type)
        other, z = draw(f, rng, rng.choice(list(INTEGERS)), inputs, depth - 1)
        plain, op, test = rng.choice(PLAIN + BITWISE), rng.choice(list(WRAPPING)), rng.choice(TESTS)
        if plain in BITWISE:
            a, b = named(f, rng, a), named(f, rng, b)
        shift = rng.randrange(width(type))
        choices = [
            *[(plain(a, b), plain(x, y))] * 4,
            (wrapping(a, op, b), wrapped(WRAPPING[op](x, y), type)),
            (wrapping(a, "<<", shift), wrapped(x << shift, type)),
            (a >> shift, x >> shift),
            (a << shift, x << shift),
            (converted(f, rng, other, type), wrapped(z, type)),
            (abs(other).to(type), wrapped(abs(z), type)),
            (minimum(a, b), min(x, y)),
            (maximum(a, b), max(x, y)),
            (select(test(a, b) & ~(other > 1), b, a), y if test(x, y) and z <= 1 else x),
            (test(a, b).to(type), int(test(x, y))),
            (-a, -x) if is_signed(type) else (a // b, x // y) if y else (a % 7, x % 7),
        ]
        expression, value = rng.choice(choices)
        if holds(type, (value, value)):
            return expression, value


def arithmetic(seed, count):
    """Return a function that numbers the first expression to come out wrong, and its arguments."""
    rng = random.Random(seed)
    inputs = {type: number(rng, type) for type in INTEGERS}
    f = Builder(f"check_{seed}", returns="uint16")
    for type in INTEGERS:
        f.parameter(f"{type}_in", type)
    for n in range(1, count + 1):
        expression, value = draw(f, rng, rng.choice(list(INTEGERS)), inputs, 3)
        with f.when(f.var(f"v{n}", expression).ne(value)):
            f.return_(n)
    f.return_(0)
    return f.finish(), inputs.values()


STATE = Struct(
    "state", (("peaks", ArrayOf("int16", 3), "the highest"), ("sum", "int32", ""), ("at", "uint8", ""))
)


def program():
    push = Builder("push", "Take one sample.", returns="bool")
    state, x = push.parameter("state", STATE), push.parameter("x", "int16")
    push.parameter("spare", "uint8")
    push.let("idle", x >> 1)
    push.set(state["peaks"][state["at"]], maximum(state["peaks"][state["at"]], x))
    push.add(state["sum"], minimum(maximum(x, -300), 300).to("int32") * x)
    with push.when(state["at"].eq(2)):
        push.set(state["at"], 0)
    with push.otherwise(), push.when(x > 0), push.when(x <= 32767):
        push.add(state["at"], 1)
    push.return_(state["at"].eq(0))
    pushed = push.finish()

    f = Builder("total", returns="int32")
    state = f.parameter("state", STATE)
    samples = f.array("samples", ArrayOf("int16", 4), [1000, -32768, 7, 20])
    with f.count("i", 4) as i:
        f.run(pushed(state, samples[i], 0))
    left = f.var("left", 3, "uint8")
    with f.while_(left > 0, trips=3):
        f.add(left, constant(0, "uint8"))
        f.set(left, left - 1)
        f.add(state["sum"], state["peaks"][left])
    f.return_(state["sum"])
    return [pushed, f.finish()], 300 * 1000 + 300 * 32768 + 49 + 400 + 1027


def checks(seeds):
    functions, main = [], Builder("first_wrong", returns="uint32")
    for seed in seeds:
        function, arguments = arithmetic(seed, 25)
        functions.append(function)
        wrong = main.let(f"wrong_{seed}", function(*arguments))
        with main.when(wrong.ne(0)):
            main.return_(wrong.to("uint32") + 1000 * seed)
    main.return_(0)
    return [*functions, main.finish()]


def c_source(printer, functions):
    parts = ["#include <stdbool.h>\n#include <stdint.h>", printer.struct(STATE)]
    return "\n".join(parts + [printer.function(own) for own in functions]) + "\n"


def rust_source(functions):
    printer = RustPrinter()
    return "\n".join([printer.struct(STATE, "pub"), *(printer.function(own, "pub") for own in functions)])


@pytest.mark.parametrize(("language", "state"), [("c", "&state"), ("cpp", "state")])
def test_c_computes_what_python_does(tmp_path, language, state):
    functions, total = program()
    source = c_source(CPrinter("my_", references=language == "cpp"), functions + checks(range(12)))
    source += "#include <stdio.h>\nstatic my_state state;\n"
    source += f'int main(void) {{ printf("%u %d", my_first_wrong(), my_total({state})); return 0; }}\n'
    assert output_of(compiled(tmp_path, source, language)).decode() == f"0 {total}"


def test_c_means_the_same_where_int_has_16_bits(tmp_path):
    """The compiler works the answer out, and keeps the call only if that is wrong."""
    source = c_source(CPrinter("my_"), checks(range(12))).replace(
        "inline", "inline __attribute__((always_inline))"
    )
    source += 'void wrong(void) __attribute__((error("wrong")));\n'
    source += "int main(void) { if (my_first_wrong()) { wrong(); } return 0; }\n"
    compiled(tmp_path, source, target=chips.Target(chip="avr"))


def test_rust_computes_what_python_does_and_never_overflows(tmp_path):
    functions, total = program()
    main = 'print!("{} {}", first_wrong(), total(&mut State { peaks: [0; 3], sum: 0, at: 0 }));'
    (tmp_path / "main.rs").write_text(f"{rust_source(functions + checks(range(12)))}\nfn main() {{ {main} }}")
    rustc = min(chips.rust_compilers(), key=lambda found: found.release)
    succeed([rustc.program, "--edition=2021", "-Dwarnings", "main.rs"], tmp_path)
    assert succeed([tmp_path / "main"], tmp_path).decode() == f"0 {total}"


def test_clippy_is_content(tmp_path):
    rustc = max(chips.rust_compilers(), key=lambda found: found.release)
    (tmp_path / "lib.rs").write_text(f"#![no_std]\n{rust_source(program()[0])}")
    flags = [
        "--edition=2021",
        "--crate-type=lib",
        "--emit=metadata",
        "-Dwarnings",
        f"--sysroot={rustc.sysroot}",
    ]
    succeed([shutil.which("clippy-driver", path=Path(rustc.program).parent), *flags, "lib.rs"], tmp_path)


def test_c_has_only_the_casts_that_it_needs():
    f = Builder("mix", returns="uint8")
    a, b, total = f.parameter("a", "int16"), f.parameter("b", "uint8"), f.parameter("total", "int32")
    f.add(total, a)
    f.add(total, a.to("int32") * a)
    f.return_((b >> 4) + (total > 0).to("uint8"))
    assert CPrinter("").body(f.finish()).split("\n") == [
        "    total += a;",
        "    total += (int32_t)a * a;",
        "    return (uint8_t)((b >> 4) + (uint8_t)(total > 0));",
    ]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda f, a, b: a + b,
        lambda f, a, b: b + 70_000,
        lambda f, a, b: a // 3,
        lambda f, a, b: f.set(a, b),
        lambda f, a, b: f.set(f.let("fixed", a), 1),
        lambda f, a, b: a > 0 and b > 0,
    ],
)
def test_what_could_lose_a_value_is_refused(mistake):
    with pytest.raises(TypeError):
        mistake(Builder("f"), variable("a", "int16"), variable("b", "uint16"))

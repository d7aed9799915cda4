"""What the firmware's author is promised, besides right answers."""

import re
from dataclasses import replace

import numpy as np
import pytest

from tests.support.batch import run_together, together
from tests.support.boards.platforms import ARDUINO_AVR
from tests.support.models import balanced_tree, floats, pump_tree
from tests.support.toolchain import compiled, includes, output_of, section_sizes, succeed, write
from tests.support.trials import faults
from treegen import chips
from treegen.chips import Target
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Feature, Leaf, Model, Switch, Tree
from treegen.targets import LAYOUTS

PUMP = pump_tree()


def wide_switch(name_count=12, named=True):
    """A switch of constants, which is what compilers like to turn into a table. Code n gives rule n."""
    features = (
        Feature("key", "category", tuple(f"k{n}" for n in range(name_count))),
        Feature("other", "int16"),
    )
    leaves = [Leaf(tuple(np.eye(7)[n * 5 % 7].tolist())) for n in range(name_count + 1)]
    tree = Tree((Switch(0, tuple(range(name_count + 1))), *leaves))
    return Model(features, (tree,), (0.0,) * 7, tuple("abcdefg"), named=named)


def switch_of_trees():
    """A switch whose cases go on, which is what compilers like to turn into a table of jumps."""
    model = wide_switch()
    cases = [balanced_tree(1, 1, lambda rng: rng.normal(size=1), seed).nodes for seed in range(13)]
    nodes = Switch(1, tuple(range(13))), *(node for case in cases for node in case)
    return Model((*floats(1), model.features[0]), (Tree(nodes),), (0.0,))


def calling_everything(folder, trials, language, chip, target):
    """Compile calls of every function of a spread of models, and return the object file."""
    codes = [
        trial.code(language, Options(chip, layout=LAYOUTS[n % 4]), tuned=True)
        for n, trial in enumerate(trials[:8])
    ]
    codes += [
        generate(model, f"switch{n}", language, Options(chip, layout="branches"))
        for n, model in enumerate([wide_switch(), wide_switch(named=False), switch_of_trees()])
    ]
    scope = "::" if language == "cpp" else "_"
    names = "".join(
        f"const void *name_{code.name}(int i) {{ return {code.name}{scope}class_name("
        f"({code.name}{scope}{'Class' if language == 'cpp' else 'class'})i); }}\n"
        for code in codes
        if code.plan.model.is_classifier
    )
    with together(codes) as code:
        call = f"void all(const uint8_t *x, float *out) {{ batch{scope}predict(x, out); }}\n"
        return compiled(folder, code.text + call + names, language, target)


@pytest.mark.parametrize("chip", ["avr", "cortex-m0plus", "rv32imac"])
def test_predict_calls_no_soft_float_routine(trials, chip):
    """A regressor with a link has float arithmetic of its own to do."""
    plain = [trial for trial in trials if trial.model.is_classifier or trial.model.link == "identity"]
    codes = [
        trial.code("c", Options((chip, "generic")[n // 4 % 2], layout=LAYOUTS[n % 4]))
        for n, trial in enumerate(plain)
    ]
    with together(codes, "predict") as code:
        assert chips.soft_float_calls(code, chip) == ()


@pytest.mark.parametrize(("language", "level"), [("c", "-O2"), ("cpp", "-Os")])
def test_avr_keeps_no_constant_in_ram(trials, tmp_path, language, level):
    sections = section_sizes(
        calling_everything(tmp_path, trials, language, "avr", Target("avr", level=level))
    )
    assert ".progmem.data" in sections
    assert [name for name in sections if name.startswith((".data", ".rodata"))] == []


@pytest.mark.parametrize("macros", [("-DESP8266", "-D__ets__", "-DARDUINO_ARCH_ESP8266"), ("-D__ets__",)])
def test_esp8266_keeps_no_table_in_ram(trials, tmp_path, macros):
    """The macros are the Arduino core's and then the bare SDK's, which cannot print text from flash."""
    target = Target(
        "xtensa", "xtensa-lx106-elf-gcc", flags=(*macros, "-fdata-sections", "-ffunction-sections")
    )
    sections = section_sizes(calling_everything(tmp_path, trials, "cpp", "generic", target))
    in_ram = [name for name in sections if name.startswith((".data", ".rodata"))]
    assert ".irom.text" in sections
    assert [name for name in in_ram if len(macros) > 1 or "labels" not in name] == []


@pytest.mark.parametrize("layout", ["table", "packed", "lookup"])
def test_esp8266_reads_flash_only_by_whole_words(tmp_path, layout):
    model = Model(
        floats(2), (balanced_tree(2, 4, lambda rng: rng.dirichlet([1] * 3)),), (0.0,) * 3, (1, 2, 3)
    )
    code = generate(replace(model, named=False), options=Options("xtensa", layout=layout))
    write(tmp_path, code)
    source = includes([code]) + "int ask(const float *x) { return (int)model_predict(x); }"
    unit = compiled(
        tmp_path, source, target=Target("xtensa", "xtensa-lx106-elf-gcc", flags=("-DESP8266", "-S"))
    )
    loads = re.findall(r"\b(l8ui|l16[us]i|l32i)\b", unit.read_text())
    assert set(loads) == {"l32i"}


def test_tables_past_32_and_64_kilobytes_are_read_on_large_avrs():
    tree = balanced_tree(3, 13, lambda rng: np.float32(rng.normal(size=1)))
    model = Model(floats(3), (tree,), (0.0,), named=False)
    table, packed = (generate(model, own, options=Options("avr", layout=own)) for own in ("table", "packed"))
    sizes = [[array.values.nbytes for array in code.plan.program.predict.arrays] for code in (table, packed)]
    assert min(map(max, sizes)) > 2**15
    assert sum(sizes[0]) > 2**16
    rows = np.float32(np.random.default_rng(0).uniform(-100, 100, (40, 3))).astype(float)
    for part, codes in (("atmega1284p", [table]), ("atmega2560", [table, packed])):
        for answers in run_together([(code, rows) for code in codes], Target("avr", part=part), "predict"):
            assert np.array_equal(answers.outputs, model.outputs(model.scores(rows)))


SKETCH = """
#include <Arduino.h>
#include <avr/sleep.h>
#include "pump.h"
#include "odd.hpp"

void setup()
{
    Serial.begin(115200);
    pump_features in = {2.7f, 900, PUMP_MODE_ECO};
    Serial.println(pump_class_name(pump_predict(&in)));
    odd::Features sample = {};
    sample.b0 = NAN;
    Serial.println(odd::class_name(odd::predict(sample)));
    Serial.flush();
    cli();
    sleep_mode(); /* which ends the simulation */
}

void loop() {}
"""


def test_class_names_print_beside_the_real_arduino_core(tmp_path):
    features = Feature("B0"), Feature("min", "uint16"), Feature("Serial", "category", ("HIGH", "PI", "abs"))
    odd = replace(PUMP, features=features, classes=("LOW", "INPUT", "故障 100%"))
    write(tmp_path, generate(PUMP, "pump"), generate(odd, "odd", "cpp", Options("avr", layout="table")))
    (tmp_path / "sketch.cpp").write_text(SKETCH)
    core = ARDUINO_AVR / "cores/arduino"
    needed = [
        "main.cpp",
        "HardwareSerial.cpp",
        "HardwareSerial0.cpp",
        "Print.cpp",
        "abi.cpp",
        "wiring.c",
        "hooks.c",
    ]
    flags = "-mmcu=atmega328p -Os -DF_CPU=16000000L -DARDUINO=10819 -ffunction-sections -Wl,--gc-sections"
    folders = f"-I{core}", f"-I{ARDUINO_AVR / 'variants/standard'}"
    start = ["avr-gcc", *flags.split(), *folders]
    succeed([*start, "-std=gnu++11", "-Wall", "-Wextra", "-Werror", "-c", "sketch.cpp"], tmp_path)
    succeed(
        [*start, "-w", "-std=gnu++11", "sketch.o", *(core / name for name in needed), "-o", "a.elf"], tmp_path
    )
    printed = chips.invoke(["simavr", "-m", "atmega328p", "-f", "16000000", "a.elf"], tmp_path, 60).stdout
    assert re.search("worn.*故障 100%", printed, re.S)


def test_two_models_and_one_model_in_two_files_link(tmp_path):
    first, second = generate(PUMP, "first", options=Options(layout="table")), generate(PUMP, "second")
    write(tmp_path, first, second)
    start = includes([first, second, first]) + "int ask(void);\n"
    ask = "int ask(void) { first_features in = {0}; return (int)first_rule(&in); }"
    main = """#include <stdio.h>
    int main(void) {
        first_features a = {3.0f, 0, FIRST_MODE_ECO};
        second_features b = {3.0f, 0, SECOND_MODE_BOOST};
        printf("%d %s %s", ask(), first_class_name(first_predict(&a)), second_class_name(second_predict(&b)));
    }"""
    units = compiled(tmp_path, start + ask, name="ask"), compiled(tmp_path, start + main)
    assert output_of(*units) == b"0 worn failing"


@pytest.mark.parametrize("chip", ["host", "avr"])
def test_a_models_c_and_cpp_headers_share_a_file(tmp_path, chip):
    codes = generate(PUMP, "pump"), generate(PUMP, "pump", "cpp", Options("avr", layout="packed"))
    write(tmp_path, *codes)
    source = (
        "int both(pump_features a, pump::Features b) { return pump_predict(&a) + int(pump::predict(b)); }"
    )
    assert section_sizes(compiled(tmp_path, includes(codes) + source, "cpp", chip))


@pytest.mark.parametrize("chip", ["avr", "cortex-m0plus"])
def test_what_is_not_called_costs_nothing(trials, tmp_path, chip):
    codes = [
        trial.code("c", Options(chip, layout=LAYOUTS[n % 4]), tuned=True) for n, trial in enumerate(trials)
    ]
    codes.append(generate(PUMP, "pump", options=Options(chip, layout="branches")))
    write(tmp_path, *codes)
    assert section_sizes(compiled(tmp_path, includes(codes), target=chip)) == {}
    call = "int ask(const pump_features *in) { return (int)pump_predict(in); }\n"
    sections = section_sizes(compiled(tmp_path, includes(codes) + call, target=chip))
    assert list(sections) == [".text"]  # no labels and no probabilities


@pytest.mark.parametrize(
    ("language", "chip"), [("c", "avr"), ("cpp", "avr"), ("c", "cortex-m3"), ("rust", "host")]
)
def test_a_code_out_of_range_in_an_array_is_unknown(language, chip):
    """257 and 258 are what a cast to a one-byte enum would take for real categories."""
    options = [Options("generic" if chip == "host" else chip, layout=layout) for layout in LAYOUTS]
    codes = [generate(wide_switch(named=False), own.layout, language, own) for own in options]
    records = np.array([(n, 0) for n in (2, 13, 127, 128, 257, 258, -1, -255, 32767)], "<i2,<i2")
    for answers in run_together([(code, records) for code in codes], Target(chip)):
        assert answers.rules.tolist() == [2] + [0] * 8
        assert answers.classes.tolist() == [3] + [0] * 8


@pytest.mark.parametrize("chip", ["avr", "generic"])
def test_a_code_out_of_range_in_a_struct_is_unknown_and_so_is_a_zeroed_field(tmp_path, chip):
    codes = [generate(wide_switch(), layout, options=Options(chip, layout=layout)) for layout in LAYOUTS]
    write(tmp_path, *codes)
    asks = "".join(
        f"{{ {own}_features in = {{0}}; if (code) in.key = ({own}_key_category)code;"
        f'printf("%d%d ", (int){own}_rule(&in), (int){own}_predict(&in)); }}'
        for own in LAYOUTS
    )
    source = f"""#include <stdio.h>\n{includes(codes)}
    static void ask(int code) {{ {asks} }}
    int main(void) {{ ask(2); ask(0); ask(13); ask(200); ask(258); ask(65538); ask(-1); }}"""
    assert output_of(compiled(tmp_path, source)).split() == [b"23"] * len(LAYOUTS) + [b"00"] * 6 * len(
        LAYOUTS
    )


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c_compares_no_float_as_a_float_so_that_no_flag_or_mode_can_change_a_class(tmp_path, compiler):
    code = generate(PUMP, "pump")
    write(tmp_path, code)
    source = includes([code]) + "int ask(const pump_features *in) { return (int)pump_predict(in); }\n"
    assembly = compiled(tmp_path, source, target=Target("cortex-m4f", compiler, flags=("-S",))).read_text()
    assert "cmp" in assembly and "vcmp" not in assembly and "__aeabi_f" not in assembly


def test_a_compiler_without_gnu_extensions_gives_the_same_bits(trials):
    """Only the generated code is kept from seeing the macros, since the C library needs them."""
    entries = []
    for number, trial in enumerate(trials):
        code = trial.code(
            "c", Options(("avr", "rv32imac", "generic")[number % 3], layout=LAYOUTS[number % 4])
        )
        entries.append((trial, replace(code, text=code.text.replace("__GNUC__", "NOT_DEFINED"))))
    assert faults(entries, Target(compiler="gcc", level="-O0")) == []


def test_esp8266s_way_of_reading_flash_gives_the_same_bits_on_the_host(trials):
    """There is no simulator, so its one instruction is replaced by a load that faults unless aligned."""
    entries = []
    for number, trial in enumerate(trials):
        code = trial.code("c", Options("xtensa", layout=LAYOUTS[1 + number % 3]))
        load = "loaded.whole = *(const volatile uint32_t *)((uintptr_t)&array[i] & ~(uintptr_t)3);"
        text, count = re.subn(r'__asm__\("l32i.*;', load, code.text)
        assert count == bool(code.plan.arrays)
        entries.append((trial, replace(code, text=text)))
    target = Target(compiler="gcc", level="-O0", flags=("-DESP8266",), sanitize=True)
    assert faults(entries, target) == []

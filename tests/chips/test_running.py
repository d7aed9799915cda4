from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import pump
from tests.support.tools import oldest_rustc
from treegen import chips
from treegen.chips import ProgramError, Source, Target, TooLarge
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Feature, Leaf, Model, Tree
from treegen.targets import LANGUAGES

ROWS = np.array([[1, 2.75, 0], [1, np.nan, 0], [2, 3, 900], [2, 3, 901]], dtype=np.float64)
EVERYWHERE = ("host", *chips.SIMULATED)


def source(body, prelude=""):
    head = "uint32_t treegen_harness_predict(const void *row, float *outputs)"
    return Source(f"#include <stdint.h>\n{prelude}\n{head} {{ uint32_t x = *(const uint32_t *)row; {body} }}")


def words(*values):
    return np.array(values, dtype=np.uint32)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("chip", EVERYWHERE)
def test_every_language_answers_on_every_target(chip, language):
    code = generate(pump.classifier(), "pump", language, Options("generic" if chip == "host" else chip))
    answers = chips.run(code, ROWS, chip)
    assert answers.classes.tolist() == [0, 1, 1, 2]
    assert answers.rules.tolist() == [0, 1, 2, 3]
    assert_allclose(answers.outputs[:, 1], [0, 0.75, 0.5, 0.125], atol=1e-6)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("model", "inputs"),
    [(pump.regressor(), "struct"), (pump.regressor(3), "array"), (pump.ensemble("identity"), "array")],
    ids=["one value", "several values", "score"],
)
def test_each_kind_of_output_comes_back_under_the_sanitizers(model, inputs, language):
    target = Target(compiler=oldest_rustc() if language == "rust" else "clang", sanitize=True)
    answers = chips.run(generate(model, "input", language, Options(inputs=inputs)), ROWS, target)
    assert_allclose(answers.outputs, model.outputs(model.scores(ROWS)), atol=1e-5)


def test_a_call_brings_back_only_its_own_part():
    code = generate(pump.classifier())
    predicted, outputs = (chips.run(code, ROWS, call=call) for call in ("predict", "outputs"))
    assert (predicted.classes.tolist(), predicted.outputs, predicted.rules) == ([0, 1, 1, 2], None, None)
    assert outputs.classes is None
    assert outputs.outputs.shape == (4, 3)


@pytest.mark.parametrize("chip", ["host", "avr", "rv32imac"])
@pytest.mark.parametrize("count", [0, 300_000])
def test_rows_come_back_in_order_however_many(chip, count):
    rows = np.arange(count // (10 if chip == "avr" else 1), dtype=np.uint32)
    assert_array_equal(chips.run(source("return x + 1;"), rows, chip).classes, rows + 1)


def test_the_m0plus_faults_on_an_unaligned_load_that_an_m3_allows():
    body = "static volatile uint32_t two[2]; return *(volatile uint32_t *)((uintptr_t)two + x);"
    assert chips.run(source(body), words(0, 4, 1), "cortex-m3").classes.tolist() == [0, 0, 0]
    with pytest.raises(ProgramError, match="unaligned") as caught:
        chips.run(source(body), words(0, 4, 1), "cortex-m0plus")
    assert caught.value.row == 2


@pytest.mark.parametrize("chip", ["cortex-m4f", "rv32imac"])
def test_a_write_to_flash_faults(chip):
    with pytest.raises(ProgramError, match="faulted"):
        chips.run(source("static const int one = 1; return *(volatile int *)&one = x;"), words(0), chip)


@pytest.mark.parametrize("chip", ["host", "avr", "cortex-m0plus"])
def test_a_hang_is_cut_off(chip, monkeypatch):
    monkeypatch.setattr("treegen.chips.running.HOST_PATIENCE", 0.3)
    monkeypatch.setattr("treegen.chips.avr.STEP_LIMIT", 100_000)
    monkeypatch.setattr("treegen.chips.emulator.STEP_LIMIT", 100_000)
    with pytest.raises(ProgramError, match="hung") as caught:
        chips.run(source("volatile uint32_t stuck = x; while (stuck) {} return 0;"), words(0, 1), chip)
    assert caught.value.row == (None if chip == "host" else 1)


def test_slow_rows_are_not_taken_for_a_hang(monkeypatch):
    monkeypatch.setattr("treegen.chips.emulator.STEP_LIMIT", 10_000)
    slow = source("for (volatile int i = 0; i < 300; i++) x += x & 1 ? 3 : 1; return x;")
    rows = np.arange(50, dtype=np.uint32)
    assert_array_equal(chips.run(slow, rows, "cortex-m3").classes, chips.run(slow, rows).classes)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("return (uint32_t)(INT32_MAX + (int32_t)x);", "overflow"),
        ("uint8_t two[2] = {0}, *volatile p = two; return p[x + 1];", "AddressSanitizer"),
    ],
)
def test_the_sanitizers_stop_bad_code(compiler, body, complaint):
    with pytest.raises(ProgramError, match=complaint):
        chips.run(source(body), words(1), Target(compiler=compiler, sanitize=True))


@pytest.mark.parametrize(
    ("language", "addition", "complaint"),
    [
        ("c", "static inline float f(double x) { return x; }", "conversion"),
        ("rust", "use core::cmp;", "unused"),
    ],
)
def test_a_warning_in_generated_code_is_an_error(language, addition, complaint):
    code = generate(pump.classifier(), language=language)
    with pytest.raises(ProgramError, match=complaint):
        chips.run(replace(code, text=f"{code.text}\n{addition}\n"), ROWS)


@pytest.mark.parametrize(("instructions", "last_address"), [(10, 0xFFFF), (40_000, 0x3FFFF)])
def test_an_avr_program_moves_to_the_mega_past_64_kb(instructions, last_address):
    body = f'__asm__ volatile(".rept {instructions}\\nnop\\n.endr"); return FLASHEND;'
    assert chips.run(source(body, "#include <avr/io.h>"), words(0), "avr").classes.tolist() == [last_address]


@pytest.mark.parametrize(
    "body",
    [
        '__asm__ volatile(".rept 140000\\nnop\\n.endr"); return x;',
        "static volatile char big[9000]; return big[x];",
        "volatile char big[9000]; big[x] = 1; return big[x];",
    ],
    ids=["flash", "static data", "stack"],
)
def test_too_large_for_any_avr_is_said_plainly(body):
    with pytest.raises(TooLarge):
        chips.run(source(body), words(0), "avr")


def test_a_branch_that_avr_gcc_misjudges_is_blamed_on_it():
    with pytest.raises(ProgramError, match="misjudged the reach"):
        chips.run(source('__asm__("brne 1f\\n.skip 200\\n1:"); return x;'), words(0), "avr")


def test_an_input_larger_than_an_avrs_ram_is_too_large_and_not_a_fault_in_the_code():
    features = tuple(Feature(f"x{number}") for number in range(9_000))
    model = Model(features, (Tree((Leaf((1.0,)),)),), (0.0,), named=False)
    with pytest.raises(TooLarge, match="36,000 bytes"):
        chips.run(generate(model), np.zeros((1, 9_000)), "avr")


def test_xtensa_is_compiled_and_not_run():
    code = generate(pump.classifier(), options=Options("xtensa"))
    with pytest.raises(chips.CannotRun, match="no simulator"):
        chips.run(code, ROWS, "xtensa")
    with pytest.raises(ProgramError, match="broken"):
        chips.compile_only(replace(code, text=code.text + "#error broken\n"), "xtensa")

import numpy as np
import pytest

from tests.support import pump
from treegen import chips
from treegen.chips import Source, Target
from treegen.emit import generate
from treegen.layouts import Options

ROWS = np.array([[1, 2.75, 0], [1, np.nan, 0], [2, 3, 900], [2, 3, 901]], dtype=np.float64)
HEAD = "#include <stdint.h>\nuint32_t treegen_harness_predict(const void *row, float *outputs)"
THUMB = "push {r4, lr}; ldr r0, [r0]; cmp r0, 0; beq 1f; nop; nop; 1: pop {r4, pc}"
RISCV = "addi sp, sp, -16; sw zero, 0(sp); lw a0, 0(a0); beqz a0, 1f; nop; 1: addi sp, sp, 16; ret"
AVR = "push r1; movw r30, r24; ld r24, Z; tst r24; breq 1f; nop; nop; 1: pop r1; ret"


def assembly(instructions, thumb=False):
    lines = [".text", ".global treegen_harness_predict", *[".syntax unified", ".thumb_func"] * thumb]
    lines += ["treegen_harness_predict:", *instructions.split("; ")]
    return Source('__asm__("' + "\\n".join(lines) + '");')


# Counted by hand, from Arm's table for the Cortex-M0+ and Microchip's instruction set manual.
@pytest.mark.parametrize(
    ("chip", "instructions", "costs", "stack"),
    [
        ("cortex-m0plus", THUMB, [12, 13], 8),
        ("cortex-m0plus", "mov r3, lr; bl 1f; b 2f; 1: bx lr; 2: mov pc, r3", [10, 10], 0),
        ("cortex-m3", THUMB, [5, 7], 8),
        ("rv32imac", RISCV, [6, 7], 16),
        ("avr", AVR, [14, 15], 1),
    ],
)
def test_costs_match_a_count_by_hand(chip, instructions, costs, stack):
    found = chips.measure(assembly(instructions, "cortex" in chip), np.array([0, 1], dtype=np.uint32), chip)
    assert (found.costs.tolist(), found.stack) == (costs, stack)
    assert found.unit == ("cycles" if chip in ("avr", "cortex-m0plus") else "instructions")


@pytest.mark.parametrize("chip", ["avr", "cortex-m4f"])
def test_a_table_counts_as_flash_and_as_ram_where_it_is_copied_there(chip):
    text = HEAD + "{ static const char table[1000] = {1, 2}; return table[*(const uint8_t *)row]; }"
    found = chips.measure(Source(text), np.zeros(1, np.uint8), chip)
    assert 1000 <= found.flash < 1040
    assert found.ram == (1000 if chip == "avr" else 0)
    assert chips.flash_size(Source(text), chip) == found.flash


@pytest.mark.parametrize("chip", ["avr", "cortex-m0plus"])
def test_a_large_frame_counts_as_stack(chip):
    text = HEAD + "{ volatile char frame[300]; frame[*(const uint8_t *)row] = 1; return frame[0]; }"
    assert 300 <= chips.measure(Source(text), np.zeros(1, np.uint8), chip).stack <= 320


@pytest.mark.parametrize("chip", chips.SIMULATED)
def test_soft_float_is_named_and_not_charged(chip):
    text = HEAD + "{ return *(const float *)row <= 2.5f; }"
    found = chips.measure(Source(text), np.array([2, 3], np.float32), chip)
    assert found.answers.classes.tolist() == [1, 0]
    assert bool(found.soft_float) == (chip != "cortex-m4f")
    assert found.flash < 64


def test_a_cpp_source_may_use_the_c_library_and_give_outputs():
    text = "#include <math.h>\n" + HEAD.replace("uint32_t t", 'extern "C" uint32_t t')
    text += "{ outputs[1] = expf(*static_cast<const float *>(row)); return 7; }"
    found = chips.measure(Source(text, "cpp", outputs=2), np.ones(1, np.float32), "rv32imac")
    assert found.answers.outputs[0, 1] == pytest.approx(np.e)


@pytest.mark.parametrize(
    ("language", "target"),
    [("c", "avr"), ("cpp", "rv32imac"), ("rust", "cortex-m0plus"), ("c", Target("cortex-m0plus", "clang"))],
)
def test_predict_is_measured_without_the_functions_that_it_does_not_call(language, target):
    code = generate(pump.ensemble(), language=language, options=Options(chips.as_target(target).chip))
    predict, probabilities = (chips.measure(code, ROWS, target, call) for call in ("predict", "outputs"))
    assert predict.answers.classes.tolist() == [0, 0, 1, 1]
    assert 0 < predict.flash < probabilities.flash
    assert 0 < predict.mean <= predict.worst < probabilities.worst
    assert chips.soft_float_calls(code, target) == ()


def test_xtensa_has_a_size_though_it_is_not_run():
    code = generate(pump.ensemble(), options=Options("xtensa"))
    assert 20 < chips.flash_size(code, "xtensa") < chips.flash_size(code, "xtensa", "outputs")

"""The bound is never below a run, and is exact where the code's paths can all be taken."""

import itertools

import numpy as np
import pytest

from tests.chips.test_meter import AVR, HEAD, RISCV, THUMB, assembly
from tests.support.models import KINDS, balanced_tree, floats, random_model
from tests.support.streams import random_samples, random_stream_model
from tests.support.trials import Trial
from treegen import chips
from treegen.chips import Source, Target
from treegen.chips.bound import longest_path
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Feature, Leaf, Model, Switch, Threshold, Tree
from treegen.targets import LANGUAGES, LAYOUTS
from treegen.verification import costs_of

BYTES = np.arange(256, dtype=np.uint32)
CLANG = [Target(chip, "clang", "-O2") for chip in ("cortex-m0plus", "cortex-m4f", "rv32imac")]


def c_function(body, before=""):
    return Source(f"{before}\n{HEAD} {{ uint32_t x = *(const uint32_t *)row; {body} }}")


def rows_beside_limits(tree, features):
    """For each leaf, a row that only just passes each split on the way, since a close call takes longest."""
    rows = np.zeros((len(tree.nodes), features))
    for position, children in enumerate(tree.children):
        for side, child in enumerate(children):
            limit = np.float32(tree.nodes[position].limit)
            rows[child] = rows[position]
            rows[child, tree.nodes[position].feature] = (
                np.nextafter(limit, np.float32("inf")) if side else limit
            )
    return rows


def assert_is_exact(found, target):
    """On a Cortex-M0+, the bound allows a cycle more than the emulator for each POP that returns."""
    slack = found.worst // 15 + 1 if chips.as_target(target).chip == "cortex-m0plus" else 0
    assert found.worst <= found.bound <= found.worst + slack


@pytest.mark.parametrize(
    ("chip", "instructions", "bound"),
    [
        ("cortex-m0plus", THUMB, 14),
        ("cortex-m0plus", "mov r3, lr; bl 1f; nop; 1: bx r3", 6),  # a call as a far branch
        ("cortex-m3", "ldr r0, [r0]; cmp r0, 1; itt ne; movne r0, 2; bxne lr; nop; bx lr", 7),
        ("rv32imac", RISCV, 7),
        ("avr", AVR, 15),
        ("avr", "movw r30, r24; ld r24, Z; sbrc r24, 0; jmp 1f; mul r0, r0; clr r1; 1: ret", 13),
    ],
)
def test_the_bound_matches_a_count_by_hand(chip, instructions, bound):
    assert chips.measure(assembly(instructions, "cortex" in chip), BYTES[:1], chip).bound == bound


@pytest.mark.parametrize("part", ["atmega644p", "atmega2560"])
def test_the_rarer_instructions_of_an_avr_take_as_long_as_in_simavr(part):
    instructions = """
        movw r26, r24; ld r18, X+; ld r18, -X; st X, r18; sts 0x400, r18; lds r19, 0x400; cpse r18, r19;
        lds r0, 0x400; ldi r18, 200; ldi r19, 3; muls r18, r19; sbrs r1, 7; nop; mulsu r19, r18; sbrc r1, 7;
        nop; clr r1; swap r19; bst r19, 4; bld r19, 0; brts 1f; nop; 1: neg r19; com r19; asr r19; sec;
        ror r19; brvs 2f; nop; 2: dec r19; brne 2b; rcall four; call four; ldi r30, lo8(gs(four));
        ldi r31, hi8(gs(four)); icall; lpm; lpm r18, Z+; adiw r30, 1; ijmp; four: ret; nop; ret"""
    source = assembly(" ".join(instructions.split()))
    assert_is_exact(chips.measure(source, BYTES[:1], Target("avr", part=part)), "avr")


@pytest.mark.parametrize("target", [*chips.SIMULATED, *CLANG], ids=str)
def test_work_on_known_numbers_takes_just_as_long_as_in_the_simulator(target):
    """The last loop's trips depend on every result, so a wrong instruction shows, as a wrong price does."""
    body = """
        volatile uint32_t seed = 2463534242; volatile int16_t cells[5]; uint32_t n = seed, sum = 0;
        for (uint8_t i = 0; i < 20; i++) {
            n ^= n << 13; n ^= n >> 17; n ^= n << 5;
            cells[i % 5] = (int16_t)n;
            sum += n / (i + 3U) + (uint32_t)((int32_t)n >> i) + (n < sum) + ((int32_t)n > (int32_t)sum);
            sum ^= (uint32_t)((uint64_t)n * sum >> 32) - (uint32_t)(cells[i % 5] * (int32_t)(int8_t)sum);
            sum += (n >> 7 & 63) + (uint32_t)__builtin_clzl(n | 1) + !(n & 3) + (~n & sum);
            for (volatile uint32_t left = (sum ^ sum >> 11 ^ sum >> 24) & 15; left; left--) {}
        }
        return sum;"""
    assert_is_exact(chips.measure(c_function(body), BYTES[:1], target), target)


@pytest.mark.parametrize("target", [*chips.SIMULATED, *CLANG], ids=str)
def test_every_case_of_a_jump_table_is_followed(target):
    cases = "".join(
        f"case {n}: {'sink += 3; ' * (n * 5 % 9 + 20 * (n == 7))} return {n};" for n in range(1, 12)
    )
    source = c_function(f"switch ((unsigned)x) {{ {cases} }} return 0;", "static volatile char sink;")
    found = chips.measure(source, BYTES[:14], target)
    assert found.costs.argmax() == 7
    assert_is_exact(found, target)


@pytest.mark.parametrize("chip", ["avr", "cortex-m3", "rv32imac"])
def test_a_switch_on_a_rust_enum_needs_no_guard(chip):
    features = Feature("level"), Feature("mode", "category", tuple("abcdefgh"))
    arms = [(Threshold(0, n + 0.5, False), Leaf((n + 1.0,)), Leaf((-n - 1.0,))) for n in range(9)]
    model = Model(features, (Tree((Switch(1, tuple(range(9))), *itertools.chain(*arms))),), (0.0,))
    rows = np.array(list(itertools.product([-1, 0.5, 4.5, 8.5, 99, np.nan], range(9))))
    found = chips.measure(
        generate(model, language="rust", options=Options(chip, layout="branches")), rows, chip
    )
    assert found.worst <= found.bound <= 1.3 * found.worst


@pytest.mark.parametrize("chip", ["avr", "cortex-m0plus"])
def test_a_store_to_an_unknown_place_may_have_changed_any_local(chip):
    body = "volatile uint8_t slow[4] = {0}; slow[x & 3] = 1; if (slow[2]) { slow[0]++; slow[1]++; } return 0;"
    assert_is_exact(chips.measure(c_function(body), BYTES[:4], chip), chip)


@pytest.mark.parametrize("chip", ["avr", "cortex-m3"])
def test_a_loop_that_the_input_counts_has_no_bound(chip):
    found = chips.measure(
        c_function("for (volatile uint32_t left = x; left; left--) {} return 0;"), BYTES[:3], chip
    )
    assert found.bound is None
    assert (
        found.why_no_bound
        == "There is no bound, since nothing in the code limits the trips of one of its loops."
    )


@pytest.mark.parametrize("chip", ["avr", "cortex-m0plus", "cortex-m3"])
def test_software_floats_are_bounded(chip):
    body = "const float *v = row; return (int32_t)((v[0] + v[1]) * v[0] / v[1] - (float)(int32_t)x);"
    values = [0, 1e-45, 1e-39, 1e-7, 1, 1.0000001, -1, 3e9, 3e38, np.nan]
    found = chips.measure(c_function(body), np.float32(list(itertools.product(values, values))), chip)
    assert found.worst <= found.bound


@pytest.mark.parametrize(
    ("limit", "most", "words"), [("MOST_STEPS", 1000, "over 1,000 steps"), ("_MOST_HELD", 9, "too many")]
)
def test_the_search_gives_up_past_its_limits_of_time_and_memory(monkeypatch, limit, most, words):
    monkeypatch.setattr(longest_path, limit, most)
    found = chips.measure(
        c_function("for (volatile int i = 0; i < 999; i++) {} return 0;"), BYTES[:1], "rv32imac"
    )
    assert (found.bound, words in found.why_no_bound) == (None, True)


@pytest.mark.parametrize(
    ("chip", "layout"), list(itertools.product(["avr", "cortex-m0plus"], ["branches", "table"]))
)
def test_a_lone_tree_comes_close_to_its_bound(chip, layout):
    trial = Trial("m", Model(floats(6), (balanced_tree(6, 5, lambda rng: [rng.normal()]),), (0.0,)))
    rows = rows_beside_limits(trial.model.trees[0], 6)
    found = chips.measure(trial.code("c", Options(chip, layout=layout)), rows, chip)
    assert found.worst <= found.bound <= 1.3 * found.worst


@pytest.mark.parametrize(
    ("seed", "build"),
    list(enumerate(itertools.product(chips.SIMULATED, LAYOUTS))),
    ids=str,
)
def test_no_row_of_a_random_model_is_slower_than_the_bound(seed, build):
    (chip, layout), language = build, LANGUAGES[seed % len(LANGUAGES)]
    trial = Trial("m", random_model(seed, KINDS[seed % len(KINDS)], most_splits=12, most_trees=4))
    target = Target(chip, "clang" if seed % 2 and language != "rust" and chip != "avr" else None)
    found = chips.measure(
        trial.code(language, Options(chip, layout=layout)), trial.cases.sample(60).rows, target
    )
    assert found.bound, found.why_no_bound
    assert found.worst <= found.bound


@pytest.mark.parametrize(
    ("chip", "language", "seed", "window", "hop"),
    [
        ("avr", "c", 10, 64, 32),
        ("cortex-m0plus", "cpp", 1, 32, 17),
        ("cortex-m3", "c", 22, 40, 3),  # it keeps its samples in a ring
        ("rv32imac", "rust", 9, 32, 28),
    ],
)
def test_a_stream_is_bounded_for_each_sample_and_for_each_hop(chip, language, seed, window, hop):
    model = random_stream_model(seed, window, hop)
    code = generate(model, language=language, options=Options(chip))
    found = chips.measure(code, random_samples(model.stream, window + 12 * hop, seed), chip)
    slowest_hop = np.convolve(found.costs, np.ones(hop, int), "valid").max()
    assert found.worst <= found.bound < found.hop_bound
    assert slowest_hop <= found.hop_bound <= 2 * slowest_hop


def test_a_streams_cost_is_bounded_from_one_answer_to_the_next():
    (cost,) = costs_of([(generate(random_stream_model(3, 16, 8), options=Options("avr")), "avr")])
    assert cost.sample_bound < cost.worst <= cost.bound < 8 * cost.sample_bound

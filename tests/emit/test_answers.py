"""Every layout, language and chip gives the model's answers on its edge rows, and all give the same bits."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from tests.support.batch import together
from tests.support.models import random_model
from tests.support.toolchain import compiled
from tests.support.tools import oldest_rustc
from tests.support.trials import Trial, faults
from treegen import chips
from treegen.chips import Target
from treegen.layouts import Options
from treegen.passes import relabel
from treegen.targets import CHIPS, GOALS, LANGUAGES, LAYOUTS

SIMULATED_ROWS = 150


def spread(trials, language, chip_names, share=1, turn=0):
    """Pair each model with each layout, or with one in `share` of them, and vary the rest as we go."""
    entries = []
    for (number, trial), (place, layout) in itertools.product(enumerate(trials), enumerate(LAYOUTS)):
        if (number + place + turn) % share == 0:
            chip = chip_names[(number + place) % len(chip_names)]
            goal = "speed" if trial.model.source == "forest" else GOALS[(number + turn) // 2 % 2]
            is_tuned = (number + turn) % 3 != 0
            entries.append((trial, trial.code(language, Options(chip, goal, layout), is_tuned, layout)))
    return entries


def assert_right(entries, target, **options):
    found = faults(entries, target, **options)
    assert not found, "\n\n".join(found)


@pytest.mark.parametrize(
    ("language", "compiler", "level", "turn"),
    [("c", "gcc", "-O0", 0), ("c", "clang", "-O0", 1), ("cpp", "gcc", "-O0", 1), ("cpp", "clang", "-O1", 0)],
)
def test_the_host_answers_rightly_under_the_sanitizers(trials, language, compiler, level, turn):
    assert_right(spread(trials, language, CHIPS, 2, turn), Target("host", compiler, level, sanitize=True))


@pytest.mark.parametrize(("language", "compiler", "turn"), [("c", "clang", 0), ("cpp", "gcc", 2)])
def test_the_host_answers_rightly_when_optimized(trials, language, compiler, turn):
    assert_right(spread(trials, language, CHIPS, 4, turn), Target("host", compiler, "-O2"))


@pytest.mark.parametrize(("compiler", "turn"), [("gcc", 1), ("clang", 3)])
def test_the_c_header_is_valid_cpp(trials, tmp_path, compiler, turn):
    codes = [code for _, code in spread(trials, "c", CHIPS, 2, turn)]
    with together(codes) as code:
        compiled(tmp_path, f"{code.text}auto keep = batch_predict;", "cpp", Target("host", compiler, "-O0"))


@pytest.mark.parametrize(("is_oldest", "level"), [(True, "-O0"), (False, "-O1")])
def test_rust_answers_rightly_on_the_host_with_overflow_checks(trials, is_oldest, level):
    chip_names = [chip for chip in CHIPS if chip != "avr"]
    target = Target("host", oldest_rustc() if is_oldest else None, level, sanitize=True)
    assert_right(spread(trials, "rust", chip_names, 2, int(is_oldest)), target)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("chip", chips.SIMULATED)
def test_simulated_chips_give_the_hosts_bits(trials, chip, language):
    turn = chips.SIMULATED.index(chip) + LANGUAGES.index(language)
    is_avr_rust = (chip, language) == ("avr", "rust")
    entries = spread(trials, language, [chip] if is_avr_rust else [chip, chip, "generic"], len(LAYOUTS), turn)
    assert {code.plan.layout for _, code in entries} == (
        {"branches", "plain"} if is_avr_rust else set(LAYOUTS)
    )
    compiler = "clang" if language == "cpp" and chip in ("cortex-m3", "rv32imac") else None
    assert_right(entries, Target(chip, compiler, ("-Os", "-O2")[turn % 2]), most_rows=SIMULATED_ROWS)


@pytest.mark.parametrize(("language", "turn"), [("c", 0), ("cpp", 1)])
def test_xtensa_compiles_cleanly(trials, language, turn):
    with together([code for _, code in spread(trials, language, ["xtensa", "generic"], 4, turn)]) as code:
        chips.compile_only(code, Target("xtensa", flags=("-DESP8266",) * turn), "predict")


def fading_rounds():
    """Boosting whose later rounds add little, so that a class is often dropped early."""
    model = random_model(3, "multi-class boosting", most_splits=4, most_trees=2)
    chance, first_round = np.random.default_rng(0), model.trees[: len(model.base)]
    trees = (
        relabel(tree, zip((chance.normal(size=len(tree.leaves)) * 0.6**number).tolist()))
        for number in range(10)
        for tree in first_round
    )
    return replace(model, trees=tuple(trees))


@pytest.mark.parametrize(("language", "chip"), [("c", "avr"), ("cpp", "cortex-m0plus"), ("rust", "host")])
def test_shortcuts_and_early_exits_change_no_answer(trials, language, chip):
    options = Options("generic" if chip == "host" else chip, layout="branches")
    entries = [
        (trial, trial.code(language, options, is_tuned, "tuned" * is_tuned))
        for trial in (*trials, Trial("fading", fading_rounds()))
        if trial.model.is_classifier and len(trial.model.trees) > 1
        for is_tuned in (False, True)
    ]
    programs = [code.plan.program for _, code in entries]
    exits = {term.exit.kind for program in programs for term in program.ensemble.terms if term.exit}
    assert exits == {"bounds", "majority"} and any(program.contenders for program in programs)
    assert sum(program.defers for program in programs) >= 4
    assert_right(entries, Target(chip), most_rows=None if chip == "host" else SIMULATED_ROWS)


@pytest.mark.parametrize(
    ("chip", "compiler"),
    [("host", "gcc"), ("host", "clang"), ("cortex-m4f", "gcc")],
)
def test_fast_math_keeps_the_promise(trials, chip, compiler):
    """It may reorder the last float operations, so the bits are its own."""
    entries = [
        own for own in spread(trials, "c", ["generic", "cortex-m4f"], 4) if own[1].plan.layout != "plain"
    ]
    target = Target(chip, compiler, "-O2", ("-ffast-math",))
    assert_right(entries, target, most_rows=1000, same_bits=False)

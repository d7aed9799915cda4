"""Prepared readings, contests and a shortcut's cheaper tests, on the inputs that could upset them."""

from dataclasses import replace

import numpy as np
import pytest

from tests.campaign import trial_of
from tests.support.models import balanced_tree, floats, with_busy_features
from tests.support.tools import oldest_rustc
from tests.support.trials import Trial, faults
from treegen import chips
from treegen.chips import Target
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Leaf, Model, Threshold, Tree, at_most
from treegen.targets import LANGUAGES
from treegen.verification import edge_rows

BUILDS = [
    ("c", Target("avr")),
    ("rust", Target("avr")),
    ("c", Target("cortex-m0plus", level="-O2")),
    ("cpp", Target("cortex-m4f", "clang")),
    ("rust", Target("cortex-m4f")),
]


@pytest.mark.parametrize(("language", "target"), BUILDS)
def test_magnitudes_and_bins_change_no_answer(language, target):
    trial = Trial("busy", with_busy_features(60))
    code = trial.code(language, Options(target.chip, layout="branches"))
    prepared = code.plan.program.ensemble.prepared
    assert prepared[1].search and prepared[2].search
    assert target.chip == "avr" or not prepared[0].search
    assert not faults([(trial, code)], target, most_rows=400)


def test_an_avr_tells_apart_more_bins_than_a_byte_holds():
    stumps = (
        Tree((Threshold(0, n % 140 - 9.0, n % 3 == 0), Leaf((0.0,)), Leaf((n + 1.0,)))) for n in range(300)
    )
    trial = Trial("wide", Model(floats(1), tuple(stumps), (0.0,)))
    code = trial.code("c", Options("avr", layout="branches"))
    assert code.plan.program.ensemble.prepared[0].type == "int16"
    assert not faults([(trial, code)], Target("avr"), most_rows=400)


def test_a_reading_that_is_seldom_tested_is_not_prepared():
    trees = (balanced_tree(40, 3, lambda rng: [rng.normal()], seed) for seed in range(2))
    assert not generate(Model(floats(40), tuple(trees), (0.0,))).plan.program.ensemble.prepared


def close_contest(rounds, base, link):
    """Small whole leaves, so that classes often tie. Of the five, one has no tree and one has only one."""
    trees = (
        replace(balanced_tree(3, 2, lambda rng: [rng.integers(4)], 9 * turn + score), first_score=score)
        for turn in range(rounds)
        for score in (0, 2, 4, 1)[: 3 if turn else 4]
    )
    starts = base + np.array([0, 1.5, 0, 1.5, 0]) * rounds
    return Model(floats(3), tuple(trees), tuple(starts.tolist()), tuple(range(5)), link=link)


@pytest.mark.parametrize(("language", "target"), [*BUILDS[:4], ("rust", Target())])
def test_dropping_classes_that_cannot_win_keeps_the_winner_even_of_a_tie(language, target):
    models = close_contest(2, 0, "softmax"), close_contest(4, -9, "sigmoid"), close_contest(20, 0, "softmax")
    options = Options("generic" if target.chip == "host" else target.chip, layout="branches")
    entries = []
    for number, model in enumerate(models):
        trial = Trial(f"contest{number}", model)
        entries.append((trial, trial.code(language, options)))
        top_two = np.sort(model.scores(edge_rows(model)))[:, -2:]
        assert entries[-1][1].plan.program.contenders and (top_two[:, 0] == top_two[:, 1]).any()
    assert not faults(entries, target, most_rows=None if target.chip == "host" else 150)


def bands():
    """Votes that change at limits of both signs, with missing values going both ways."""
    rng = np.random.default_rng(0)

    def tree(number):
        low, middle, high = (at_most(limit + rng.normal() / 10) for limit in (-5, 2, 6))
        no, yes, side = Leaf((1.0, 0.0)), Leaf((0.0, 1.0)), number % 2 == 0
        below = Threshold(1, low, not side), yes, no
        return Tree((Threshold(0, middle, side), *below, Threshold(0, high, side), yes, no))

    return Model(floats(2), tuple(map(tree, range(9))), (0.0, 0.0), (0, 1), divisor=9)


@pytest.mark.parametrize(("language", "target"), BUILDS)
def test_a_shortcut_learnt_from_positive_readings_is_right_for_the_others(language, target):
    model = bands()
    usual = np.random.default_rng(0).uniform([0, -9], 9, (500, 2))
    code = generate(model, "m", language, Options(target.chip, layout="branches"), usual)
    shortcut = code.plan.program.predict.shortcut
    assert shortcut.unsigned == {0} and {split.feature for split in shortcut.tree.splits} == {0, 1}

    edges = edge_rows(Model(model.features, (shortcut.tree,), (0.0,)))
    rows = np.vstack([edges, -edges, [[-6, 0], [-6, 3e38], [3e38, -3e38]]]).astype(np.float32).astype(float)
    np.testing.assert_array_equal(chips.run(code, rows, target).classes, model.decide(model.scores(rows)))


@pytest.mark.parametrize(("language", "target"), BUILDS[:3])
def test_a_long_shortcut_with_rounded_limits_is_right_beside_each_of_them(language, target, monkeypatch):
    monkeypatch.setattr("treegen.layouts.branches._MOST_SPLITS_IN_A_PART", 12)
    trees = (balanced_tree(3, 5, lambda rng: np.eye(2)[rng.integers(2)], seed) for seed in range(3))
    model = Model(floats(3), tuple(trees), (0.0, 0.0), (0, 1), divisor=3)
    usual = np.random.default_rng(0).uniform([0, -100, -100], 100, (3000, 3))
    code = generate(model, "m", language, Options(target.chip, layout="branches"), usual)
    predict = code.plan.program.predict
    assert (len(predict.functions) > 2) == (target.chip == "avr")
    limits = {split.limit for tree in model.trees for split in tree.splits}
    assert {np.sign(s.limit) for s in predict.tree.splits if s.limit not in limits and s.limit < 100} == {
        -1,
        1,
    }

    rows = edge_rows(Model(model.features, (predict.tree,), (0.0,)), most=2000)
    np.testing.assert_array_equal(chips.run(code, rows, target).classes, model.decide(model.scores(rows)))


@pytest.mark.parametrize("chip", ["avr", "cortex-m0plus"])
def test_a_class_that_never_varies_is_still_run_and_timed_in_rust(chip):
    stump = Tree((Threshold(0, 0.0, False), Leaf((-2.0,)), Leaf((-1.0,))))
    model, rows = (
        Model(floats(1), (stump,) * 3, (0.0,), (0, 1), link="sigmoid"),
        np.arange(-50.0, 50)[:, None],
    )
    code = generate(model, "m", "rust", Options(chip, layout="branches"), rows)
    assert len(code.plan.program.shortcut.nodes) == 1
    assert not chips.run(code, rows, chip).classes.any()
    assert 0 < chips.measure(code, rows, chip).worst < 20


def test_rust_builds_where_an_exponent_needs_only_a_shift():
    stumps = (Tree((Threshold(0, n, False), Leaf((0.0,)), Leaf((0.1 + n / 997,)))) for n in range(40))
    trial = Trial("shifted", Model(floats(1), tuple(stumps), (0.0,), link="exp"))
    code = trial.code("rust", Options())
    power = code.plan.program.ensemble.power
    assert power.multiplier == 1 and power.shift
    assert not faults([(trial, code)], Target())


def test_the_exponential_keeps_its_carry_under_the_oldest_rustc_on_avr():
    """It was lost only beside other code, which the first of these models supplies."""
    trials = trial_of(20602), trial_of(20601)
    entries = [(trial, trial.code("rust", Options("avr"))) for trial in trials]
    assert not faults(entries, Target("avr", oldest_rustc(), "-O2"), most_rows=50)


def test_a_leaf_keeps_its_carry_in_rust_on_avr():
    trial = trial_of(307)  # two of its leaves add amounts with the same low half
    assert not faults([(trial, trial.code("rust", Options("avr")))], Target("avr"), most_rows=50)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_softmax_of_sums_too_wide_for_32_bits_builds(language):
    stumps = (Tree((Threshold(0, n, False), Leaf((0.0,)), Leaf((90.1 + n / 7,))), n % 3) for n in range(60))
    trial = Trial("wide", Model(floats(1), tuple(stumps), (0.0,) * 3, (0, 1, 2), link="softmax"))
    code = trial.code(language, Options(layout="branches"))
    assert code.plan.program.ensemble.type == "int64"
    assert not faults([(trial, code)], Target())

"""Models at the ends of what the layouts must hold."""

import numpy as np
import pytest

from tests.support.batch import run_together
from tests.support.models import balanced_tree, floats
from tests.support.trials import Trial, faults
from treegen.chips import Target
from treegen.layouts import Options
from treegen.model import Feature, Leaf, Model, Switch, Threshold, Tree, validate
from treegen.targets import LANGUAGES, LAYOUTS

DEPTH = 1500


def numeric_chain():
    """Each split peels off one value, from the low and the high end in turn."""

    def expand(state):
        low, high = state
        if low == high:
            return Leaf((float(low % 7),)), []
        cut = low if (high - low) % 2 else high - 1
        return Threshold(0, float(cut), False), [(low, cut), (cut + 1, high)]

    rows = np.arange(DEPTH + 1.0)[:, np.newaxis]
    return validate(Model(floats(1), (Tree.unfold((0, DEPTH), expand),), (0.0,))), rows


def categorical_chain(feature_count=50):
    """Each three-way split peels off two codes of one feature. Code 1 always goes on."""
    codes = 2 + 2 * DEPTH // feature_count
    features = tuple(
        Feature(f"c{n}", "category", tuple(map(str, range(1, codes)))) for n in range(feature_count)
    )
    nodes, rows = [], np.ones((DEPTH + 1, feature_count))
    for level in range(DEPTH):
        index, code = level % feature_count, 2 + level // feature_count * 2
        routes = tuple({code: 0, code + 1: 1}.get(own, 2) for own in range(codes))
        nodes += Switch(index, routes), Leaf((float(level % 7),)), Leaf((8.0,))
        rows[level, index] = code
    return validate(Model(features, (Tree((*nodes, Leaf((9.0,)))),), (0.0,))), rows


@pytest.mark.parametrize(
    ("language", "compiler", "layouts"), [("c", "clang", LAYOUTS[:3]), ("rust", None, LAYOUTS[:1])]
)
@pytest.mark.parametrize("chain", [numeric_chain, categorical_chain])
def test_a_tree_1500_deep_compiles_and_reaches_every_level(chain, language, compiler, layouts):
    """Clang stops at 256 nested brackets, and Python at 1,000 nested calls."""
    model, rows = chain()
    assert max(model.trees[0].depths) == DEPTH
    rows = rows[::10]
    jobs = [(Trial(layout, model).code(language, Options(layout=layout)), rows) for layout in layouts]
    for answers in run_together(jobs, Target("host", compiler, "-O0")):
        assert np.array_equal(answers.outputs, model.outputs(model.scores(rows)))
        assert len(set(answers.rules.tolist())) == len(rows)


@pytest.mark.parametrize(("language", "chip"), [("c", "avr"), ("cpp", "cortex-m0plus"), ("rust", "host")])
def test_sums_wider_than_32_bits(language, chip):
    def spiky(scale):
        def values(rng):
            return (float(rng.normal() * (scale if rng.random() < 0.15 else 1)),)

        return tuple(balanced_tree(2, 3, values, seed) for seed in range(5))

    models = (
        Model(floats(2), spiky(1e6), (0.0,)),
        Model(floats(2), spiky(1e4), (0.0,), (0, 1), link="sigmoid"),
    )
    trials = [Trial(f"m{number}", model) for number, model in enumerate(models)]
    entries = [
        (
            trial,
            trial.code(
                language, Options("generic" if chip == "host" else chip, layout=layout), False, layout
            ),
        )
        for trial in trials
        for layout in LAYOUTS
    ]
    assert {code.plan.program.ensemble.type for _, code in entries} <= {"int64", "uint64"}
    assert faults(entries, Target(chip), most_rows=None if chip == "host" else 100) == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_models_that_never_read_their_input(language):
    lone, vote = Tree((Leaf((0.25, 0.75)),)), Tree((Leaf((1.5,)),))
    models = (
        Model(floats(1), (lone,), (0.0, 0.0), ("a", "b")),
        Model(floats(1), (lone, lone), (0.0, 0.0), ("a", "b"), divisor=2, named=False),
        Model(floats(1), (vote,), (0.0,), ("only",)),
        Model(floats(1), (vote, vote), (0.0,)),
        Model(floats(1), (vote, vote), (0.0,), ("only",)),
        Model(floats(1), (vote,), (0.0,), (-1, 1), link="negative_exp"),
    )
    trials = [Trial(f"m{number}", model) for number, model in enumerate(models)]
    entries = [
        (trial, trial.code(language, Options(layout=layout), True, layout))
        for trial in trials
        for layout in LAYOUTS
    ]
    assert faults(entries, Target(level="-O0")) == []


def test_small_limits_beside_wide_keys_survive_avrs_16_bit_int():
    """Each limit is stored as a byte or two and an offset, whose sum is negative or past 16 bits."""
    entries = []
    for number, lowest in enumerate((-59, -40_000, 65_530)):
        steps = (node for n in range(6) for node in (Threshold(0, lowest + 3.0 * n, False), Leaf((n,))))
        trial = Trial(f"m{number}", Model((Feature("x", "int32"),), (Tree((*steps, Leaf((6,)))),), (0.0,)))
        entries += ((trial, trial.code("c", Options("avr", layout=own), suffix=own)) for own in LAYOUTS)
    assert faults(entries, Target("avr")) == []


@pytest.mark.parametrize(("language", "chip"), [("cpp", "avr"), ("rust", "host")])
def test_more_categories_and_classes_than_a_byte_counts(language, chip):
    count, winners = 300, (0, 255, 256, 299)
    leaves = (Leaf(tuple(float(n == winner) for n in range(count))) for winner in winners)
    tree = Tree((Switch(0, tuple(code % 7 % 4 for code in range(count + 1))), *leaves))
    features = (Feature("part", "category", tuple(f"p{n}" for n in range(count))),)
    trial = Trial("m", validate(Model(features, (tree,), (0.0,) * count, tuple(range(count)))))
    options = [Options("generic" if chip == "host" else chip, layout=layout) for layout in LAYOUTS]
    rows = np.arange(count + 1.0)[:, np.newaxis]
    jobs = [(trial.code(language, own, suffix=own.layout), rows) for own in options]
    for answers in run_together(jobs, Target(chip), "predict"):
        assert np.array_equal(answers.classes, trial.model.decide(trial.model.scores(rows)))
        assert set(answers.classes) == set(winners)


def test_a_lookup_of_narrow_amounts_for_a_wide_sum_builds_in_rust():
    trees = tuple(Tree((Threshold(0, limit, False), Leaf((0.0,)), Leaf((900.0,)))) for limit in (1.0, 2.0))
    trial = Trial("narrow", Model(floats(1), trees, (100_001.0,)))
    code = trial.code("rust", Options(layout="lookup"), True, "lookup")
    assert (code.plan.program.ensemble.type, code.plan.program.ensemble.terms[0].routine.width) == (
        "uint32",
        16,
    )
    assert faults([(trial, code)], Target()) == []

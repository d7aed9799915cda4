"""Each pass saves what it sets out to."""

import math
from dataclasses import replace

import numpy as np
import pytest

from treegen import InputError
from treegen.model import Feature, Leaf, Model, Switch, Threshold, Tree
from treegen.passes import UNDECIDED, find_shortcut, integer_sums, simplify

FEATURES = (Feature("x"), Feature("n", "uint8"), Feature("mode", "category", ("a", "b")))
A, B, C = Leaf((1.0,)), Leaf((2.0,)), Leaf((3.0,))


def cut(limit, missing_left=False, feature=0):
    return Threshold(feature, float(limit), missing_left)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((cut(1), cut(5), A, B, C), (cut(1), A, C)),
        ((cut(1, True), cut(5), A, B, C), (cut(1, True), cut(5), A, B, C)),
        ((cut(255, feature=1), A, B), (A,)),
        ((cut(-0.5, feature=1), A, B), (B,)),
        ((Switch(2, (0, 0, 1)), Switch(2, (0, 0, 1)), A, B, C), (Switch(2, (0, 0, 1)), A, C)),
        ((cut(1), cut(3, feature=1), A, B, cut(3, feature=1), A, B), (cut(3, feature=1), A, B)),
        ((Switch(2, (0, 1, 2)), A, B, A), (Switch(2, (0, 1, 0)), A, B)),
        ((cut(1, True), A, cut(2), A, B), (cut(2, True), A, B)),
        ((cut(2), cut(1, True), A, B, B), (cut(1), A, B)),
    ],
    ids=[
        *(
            "decided by the path",
            "still open for NaN",
            "above the type",
            "below the type",
            "decided category",
        ),
        *("equal subtrees", "equal cases", "intervals to the left", "intervals to the right"),
    ],
)
def test_simplifying_leaves_only_the_splits_that_matter(before, after):
    assert simplify(Tree(before), FEATURES).nodes == after


def forest(*pairs, **parts):
    trees = tuple(Tree((cut(n), Leaf(left), Leaf(right))) for n, (left, right) in enumerate(pairs))
    return Model(FEATURES, trees, (0.0,) * len(pairs[0][0]), divisor=len(trees), **parts)


def test_whole_votes_stay_whole_and_two_classes_need_one_sum():
    sums = integer_sums(forest(*[((1.0, 0.0), (0.0, 1.0))] * 4, classes=("no", "yes")))
    assert [leaf.values for leaf in sums.model.trees[0].leaves] == [(0.0,), (1.0,)]
    assert sums.model.decide(np.array([[2.0], [3.0]])).tolist() == [0, 1]


def test_one_huge_leaf_does_not_coarsen_the_usual_ones():
    tree = Tree((cut(0), Leaf((0.001,)), cut(1), Leaf((0.002,)), cut(2), Leaf((0.003,)), Leaf((5e4,))))
    model = Model(FEATURES, (tree,) * 3, (0.0,), divisor=3)
    sums = integer_sums(model)
    assert sums.model.scores(np.zeros((1, 3))).item() * sums.gains[0] == pytest.approx(0.001, abs=3e-9)


def test_trees_that_nearly_cancel_are_summed_as_finely_as_what_is_left_needs():
    model = forest(((7.00001,), (-3.1,)), ((-7.0,), (3.10003,)))
    model = replace(model, trees=tuple(Tree((cut(0), *tree.leaves)) for tree in model.trees))
    rows, sums = np.array([[0.0, 0, 0], [1.0, 0, 0]]), integer_sums(model)
    np.testing.assert_allclose(sums.model.scores(rows) * sums.gains, model.scores(rows), rtol=0, atol=1.5e-11)


@pytest.mark.parametrize("spread", [0.3, 0.6, 0.75])
def test_a_hundred_boosted_trees_are_summed_in_32_bits_and_keep_their_probabilities(spread):
    leaves = np.random.default_rng(0).uniform(0.8, 1, (100, 2, 1)) * [[-spread], [spread]]
    model = forest(*(tuple(map(tuple, own)) for own in leaves.tolist()), classes=(0, 1), link="sigmoid")
    model, rows = replace(model, divisor=1.0), np.outer(np.arange(-1, 101), [1.0, 0, 0])
    sums = integer_sums(model)
    scores = sums.model.scores(rows)
    assert np.abs(scores).max() < 2**31
    chances = 1 / (1 + np.exp(-scores[:, 0] * sums.gains[0]))
    np.testing.assert_allclose(chances, model.outputs(model.scores(rows))[:, 1], rtol=0, atol=5e-7)


def test_values_that_float32_cannot_tell_apart_are_refused():
    with pytest.raises(InputError, match="Rescale the label"):
        integer_sums(forest(((1e-37,), (3e-37,)), ((1e-37,), (7e-37,))))


def test_a_shortcut_settles_clear_readings_and_leaves_missing_ones_to_the_trees():
    model = integer_sums(forest(*[((0.9, 0.1), (0.2, 0.8))] * 15, classes=(0, 1))).model
    rows = np.array([[-5.0, 0, 0], [50.0, 0, 0]] * 50)
    shortcut = Model(FEATURES, (find_shortcut(model, rows).tree,), (0.0,))
    assert shortcut.trees[0].mean_depth <= 3
    assert shortcut.scores(np.vstack([rows[:2], [math.nan, 0, 0]])).ravel().tolist() == [0, 1, UNDECIDED]

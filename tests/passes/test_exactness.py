"""No pass changes an answer, on rows that probe every split from both sides."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

from tests.support.models import KINDS, models, random_model, random_rows
from treegen.model import Feature, Leaf, Model, Threshold, Tree
from treegen.passes import (
    UNDECIDED,
    Span,
    decisive_first,
    drop_decided,
    find_shortcut,
    integer_sums,
    merge_equal,
    relabel,
    reweigh,
)
from treegen.passes.proof import Prover
from treegen.verification import edge_rows

seeded = settings(derandomize=True, deadline=None, max_examples=60)
ENSEMBLES = [kind for kind in KINDS if not kind.endswith("tree")]
VOTING = [
    "votes",
    "weighted votes",
    "forest",
    "binary forest",
    "binary boosting",
    "multi-class boosting",
    "anomaly",
]


def with_two_values(model):
    """Leaves that often agree give the merging something to do."""
    chance = np.random.default_rng(0)
    trees = (
        relabel(tree, zip(chance.choice([0.0, 1.0], len(tree.leaves), p=[0.7, 0.3]))) for tree in model.trees
    )
    return Model(model.features, tuple(replace(tree, first_score=0) for tree in trees), (0.0,))


@seeded
@given(models())
def test_dropping_decided_splits_changes_no_score(model):
    rows = edge_rows(model)
    pruned = replace(model, trees=tuple(drop_decided(tree, model.features) for tree in model.trees))
    np.testing.assert_array_equal(pruned.scores(rows), model.scores(rows))


@seeded
@given(models().map(with_two_values))
def test_merging_changes_no_score_and_keeps_the_weight(model):
    rows = edge_rows(model)
    merged = replace(model, trees=tuple(map(merge_equal, model.trees)))
    np.testing.assert_array_equal(merged.scores(rows), model.scores(rows))
    assert [tree.weights[0] for tree in merged.trees] == pytest.approx(
        [tree.weights[0] for tree in model.trees]
    )


@seeded
@given(models(ENSEMBLES))
def test_integer_sums_keep_the_promise(model):
    rows, sums = edge_rows(model), integer_sums(model)
    assert all(
        v >= 0 and v % 1 == 0 for tree in sums.model.trees for leaf in tree.leaves for v in leaf.values
    )
    exact, whole = model.scores(rows), sums.model.scores(rows)
    expected = model.outputs(exact)[:, -len(sums.gains) :]
    outputs = model.outputs(whole * sums.gains / model.link_scale)[:, -len(sums.gains) :]
    scale = 1 if model.has_probabilities else np.abs(expected).max(axis=0)
    assert (np.abs(outputs - expected) <= 0.9e-6 * scale).all()
    if model.is_classifier:
        differs = sums.model.decide(whole) != model.decide(exact)
        rivals = np.hstack([exact, np.full_like(exact, model.cutoff)]) if model.uses_cutoff else exact
        gaps = np.diff(np.sort(rivals[differs])[:, -2:]) * abs(model.link_scale)
        assert not differs.any() if model.source == "votes" else (gaps < 1e-6).all()


@seeded
@given(models(ENSEMBLES))
def test_weighing_and_ordering_change_no_sum(model):
    model, rows = integer_sums(model).model, random_rows(model)
    ordered = decisive_first(reweigh(model, rows))
    assert {tree.weights[0] for tree in ordered.trees} == {len(rows)}
    np.testing.assert_array_equal(ordered.scores(edge_rows(model)), model.scores(edge_rows(model)))


@pytest.mark.parametrize("kind", VOTING)
def test_a_shortcut_is_right_wherever_it_answers_though_its_rows_were_few(kind):
    answered = 0
    for seed in range(10):
        model = integer_sums(random_model(seed, kind, most_splits=20)).model
        if found := find_shortcut(model, random_rows(model, 100)):
            shortcut = Model(model.features, (found.tree,), (0.0,))
            rows = np.vstack([edge_rows(model, random_rows(model, 100)), edge_rows(shortcut)])
            early = shortcut.scores(rows)[:, 0]
            decided = early != UNDECIDED
            np.testing.assert_array_equal(early[decided], model.decide(model.scores(rows[decided])))
            answered += decided.sum()
    assert answered > 1000


def on_a_grid(seed, most):
    """Three classes, and three features of six values each, so that every input can be tried."""
    chance = np.random.default_rng(seed)

    def expand(depth):
        if depth == 3:
            return Leaf(tuple(chance.integers(most + 1, size=3).astype(float).tolist())), []
        return Threshold(int(chance.integers(3)), float(chance.integers(5)), False), [depth + 1] * 2

    features = tuple(Feature(name, "uint8") for name in "abc")
    trees = tuple(drop_decided(Tree.unfold(0, expand), features) for _ in range(6))
    return Model(features, trees, (0.0, float(most), 0.0), (0, 1, 2))


@pytest.mark.parametrize("most", [2, 10**7])
def test_the_prover_finds_a_winner_just_where_trying_every_input_does(most):
    grid, chance, proved = np.array([*product(range(6), repeat=3)], dtype=float), np.random.default_rng(0), 0
    for model in (on_a_grid(seed, most) for seed in range(20)):
        prover, scores = Prover(model), model.scores(grid)
        for low, high in np.sort(chance.integers(6, size=(30, 2, 3)), axis=1).tolist():
            region, leaves = dict(enumerate(map(Span, low, high, [False] * 3))), prover.all_leaves
            for feature in region:
                leaves = prover.narrow(leaves, feature, region)
            inside = scores[((grid >= low) & (grid <= high)).all(axis=1)]
            winner = int(inside[0].argmax())
            wins = (inside.argmax(axis=1) == winner).all()
            is_close = most > 1000 and np.diff(np.sort(inside))[:, -1].min() < most / 50  # gains are rounded
            found = prover.proves(winner, leaves)
            assert found == wins or (wins and is_close)
            proved += found
    assert 100 < proved < 500

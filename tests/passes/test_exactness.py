"""No pass changes an answer, on rows that probe every split from both sides."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from tests.support.models import KINDS, models, random_model, random_rows
from treegen.model import Model
from treegen.passes import (
    UNDECIDED,
    decisive_first,
    drop_decided,
    find_shortcut,
    integer_sums,
    merge_equal,
    relabel,
    reweigh,
)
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

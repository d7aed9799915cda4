import math

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.datasets import load_digits, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from tests.support import pump
from tests.support.models import models, random_rows
from treegen import convert
from treegen.model import Feature, Leaf, Model, Threshold, Tree, above, below
from treegen.verification.edges import edge_rows, find_edges


def reached(model, rows):
    return [len(set(column)) for column in model.leaves(rows).T]


def stump(feature, limit, missing_left=False):
    return Model((feature,), (Tree((Threshold(0, limit, missing_left), Leaf((0.0,)), Leaf((1.0,)))),), (0.0,))


@pytest.fixture(scope="module")
def forest():
    return convert(RandomForestClassifier(5, random_state=0).fit(*load_digits(return_X_y=True)))


def test_every_leaf_of_every_tree_is_reached(forest):
    edges = find_edges(forest)
    assert reached(forest, edges.rows) == [len(tree.leaves) for tree in forest.trees]
    assert not edges.is_sample


@settings(derandomize=True, deadline=None, max_examples=60)
@given(models())
def test_edge_rows_reach_each_leaf_that_random_rows_do(model):
    by_edges, by_chance = (model.leaves(rows).T for rows in (edge_rows(model), random_rows(model)))
    assert all(set(chance) <= set(edges) for edges, chance in zip(by_edges, by_chance, strict=True))


def test_a_float_split_meets_its_neighbours_and_every_awkward_value():
    values = edge_rows(stump(Feature("x"), 2.5))[:, 0]
    smallest = above(0)
    assert {below(2.5), 2.5, above(2.5), math.inf, -math.inf, smallest, -smallest} <= set(values)
    assert set(np.signbit(values[values == 0])) == {False, True}
    assert {0x7F800001, 0xFFFFFFFF, 0xFFC00000} <= set(values[np.isnan(values)].view(np.uint64) & 0xFFFFFFFF)


def test_an_integer_split_meets_only_values_of_its_type():
    values = set(edge_rows(stump(Feature("x", "int8", missing=(-100.5, -99.0)), 6.5))[:, 0])
    assert {-128, 127, 5, 6, 7, -101, -100, -99, -98} <= values <= set(range(-128, 128))


def test_each_split_is_tried_under_its_own_path():
    rows = edge_rows(pump.classifier())
    under_switch = rows[~(rows[:, 1] <= pump.LIMIT)]
    assert set(under_switch[:, 0]) == {0, 1, 2}
    assert {899, 900, 901, -32768, 32767} <= set(under_switch[under_switch[:, 0] == 2, 2])


def test_leaves_that_only_odd_values_reach_are_found_and_dead_ones_passed_over():
    leaf = Leaf((0.0,))
    nodes = (
        Threshold(0, math.inf, False),
        *(Threshold(0, 0.0, True), Threshold(0, -1.0, False), leaf, leaf),
        *(Threshold(0, 1.0, False), leaf, leaf),  # all that is from 0 to 1 is missing
        leaf,
    )
    model = Model((Feature("x", missing=(0.0, 1.0)),), (Tree(nodes),), (0.0,))
    assert set(model.leaves(edge_rows(model))[:, 0]) == {3, 4, 7, 8}


@pytest.mark.parametrize("step", [above, below])
def test_one_ulp_on_any_limit_that_matters_changes_a_class(step):
    """Matters, that is, to any of a dense cloud of rows that lie on that limit."""
    data, labels = load_wine(return_X_y=True)
    random = np.random.default_rng(0)
    noisy = np.where(random.random(len(labels)) < 0.3, random.integers(3, size=len(labels)), labels)
    model = convert(DecisionTreeClassifier(random_state=0).fit(data, noisy))
    rows, nodes, tried = edge_rows(model), model.trees[0].nodes, 0
    cloud = model.encode(random.uniform(data.min(axis=0), data.max(axis=0), (5_000, data.shape[1])))
    for position, node in enumerate(nodes):
        if isinstance(node, Threshold):
            moved = Threshold(node.feature, step(node.limit), node.missing_left)
            tree = Tree((*nodes[:position], moved, *nodes[position + 1 :]))
            damaged = Model(model.features, (tree,), model.base, model.classes, named=False)
            probes = cloud.copy()
            probes[:, node.feature] = max(node.limit, moved.limit)
            if (damaged.predict(probes) != model.predict(probes)).any():
                tried += 1
                assert (damaged.predict(rows) != model.predict(rows)).any()
    assert tried > 30


def test_an_ensemble_also_meets_real_rows_moved_to_a_limit():
    real = np.array([[2, 1.0, 77]], dtype=np.float64)
    rows = edge_rows(pump.ensemble(), real).tolist()
    assert [2, 1.0, 900] in rows  # no path tests rpm at 900 with so little vibration
    assert [2, 1.0, 901] in rows


def test_a_large_model_is_sampled_the_same_way_each_time_and_says_so(forest):
    edges = find_edges(forest, most=500)
    assert edges.is_sample
    assert 250 < len(edges.rows) <= 500
    assert edges.rows.tobytes() == edge_rows(forest, most=500).tobytes()


def test_a_very_deep_tree_needs_no_recursion():
    nodes = [node for n in range(1_500) for node in (Threshold(0, float(n), False), Leaf((float(n),)))]
    model = Model((Feature("x"),), (Tree((*nodes, Leaf((-1.0,)))),), (0.0,))
    assert reached(model, edge_rows(model)) == [1_501]

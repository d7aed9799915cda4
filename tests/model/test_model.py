import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings

from tests.support import pump
from tests.support.models import models, random_rows
from treegen import InputError
from treegen.model import Feature, Leaf, Model, Switch, Threshold, Tree

READINGS = {
    "mode": ["eco", "boost", "boost", "turbo"],
    "vibration": [2.75, 3, math.nan, 9],
    "rpm": [0, 900, 901, 0],
}
ANSWERS = ["healthy", "worn", "failing", "worn"]


def follow(tree, features, row):
    """The meaning of a tree, one row and one node at a time."""
    position = 0
    while not isinstance(node := tree.nodes[position], Leaf):
        x, (low, high) = row[node.feature], features[node.feature].missing or (1, 0)
        if isinstance(node, Switch):
            way = node.routes[int(x)]
        else:
            way = not node.missing_left if math.isnan(x) or low <= x <= high else x > node.limit
        position = tree.children[position][int(way)]
    return position


@settings(derandomize=True, deadline=None, max_examples=40)
@given(models())
def test_many_rows_at_once_reach_the_leaves_that_each_reaches_alone(model):
    rows = random_rows(model, 60)
    rows[::3, [f.type == "float32" for f in model.features]] = math.nan
    expected = [[follow(tree, model.features, row) for tree in model.trees] for row in rows]
    assert model.leaves(rows).tolist() == expected


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame(READINGS),
        pd.DataFrame(READINGS).assign(label=0).iloc[:, ::-1],
        pd.DataFrame(READINGS).astype({"mode": "category", "vibration": "Float64"}),
        pl.DataFrame(READINGS),
        pd.DataFrame(READINGS).to_dict("records"),
        pd.DataFrame(READINGS).to_numpy(),
        [list(row) for row in zip(*READINGS.values(), strict=True)],
    ],
    ids=["pandas", "reordered", "extension types", "polars", "dictionaries", "matrix", "lists"],
)
def test_every_form_of_table_gives_the_same_answers(data):
    assert pump.classifier().predict(data).tolist() == ANSWERS


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (pd.DataFrame(READINGS).drop(columns="rpm"), "no column 'rpm'"),
        (np.zeros((1, 2)), "reads 3 columns, and the data has 2"),
        (["eco", 1.0, 5], "single sample"),
        ([["eco", "high", 5]], "'vibration' must hold numbers"),
        ([["eco", 1.0, 5], ["eco", 1.0, 40_000]], r"int16, which cannot hold 40000 \(row 2\)"),
        ([["eco", 1.0, 0.5]], "cannot hold 0.5"),
        ([["eco", 1.0, None]], "cannot hold nan"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_with_the_cause(data, words):
    with pytest.raises(InputError, match=words):
        pump.classifier().predict(data)


def test_a_column_with_spaces_serves_a_feature_with_underscores_unless_one_has_its_very_name():
    model = Model((Feature("air_temp"),), (Tree((Leaf((0.0,)),)),), (0.0,))
    assert model.encode(pd.DataFrame({"air temp": [1]})).item() == 1
    assert model.encode(pd.DataFrame({"air_temp": [2], "air temp": [1]})).item() == 2


def test_a_number_is_compared_as_the_float32_that_the_chip_gets():
    assert pump.classifier().predict([["eco", 2.75 + 1e-9, 0], ["eco", 2.7500003, 0]]).tolist() == [
        "healthy",
        "worn",
    ]


@pytest.mark.parametrize(
    ("rounding", "codes"),
    [("none", [0, 1, 0, 0, 3]), ("floor", [0, 1, 2, 0, 3]), ("truncate", [1, 1, 2, 0, 3])],
)
def test_a_number_finds_its_category_by_the_features_rounding(rounding, codes):
    model = Model((Feature("x0", "category", (0, 2, None), rounding),), (Tree((Leaf((0.0,)),)),), (0.0,))
    assert model.encode([[-0.5], [0], [2.5], [7], [math.nan]]).ravel().tolist() == codes


def test_a_tie_goes_to_the_first_class_and_labels_keep_their_types():
    tree = Tree((Threshold(0, 0.0, True), Leaf((0.5, 0.5)), Leaf((0.0, 1.0))))
    answers = Model((Feature("x"),), (tree,), (0.0, 0.0), (10, "ten")).predict([[0], [1]])
    assert answers.tolist() == [10, "ten"]


def test_a_score_without_a_sigmoid_is_not_offered_as_a_probability():
    row = [["eco", 0.0, 0]]
    assert pump.ensemble().predict_proba(row)[0, 1] == pytest.approx(1 / (1 + math.exp(2.0)))
    with pytest.raises(InputError, match="no probabilities"):
        pump.ensemble("identity").predict_proba(row)


def test_a_tree_knows_its_shape():
    (tree,) = pump.classifier().trees
    assert tree.children == [(1, 2), (), (3, 4), (), (5, 6), (), ()]
    assert tree.sizes == [7, 1, 5, 1, 3, 1, 1]
    assert tree.mean_depth == (1 + 2 + 3 + 3) / 4
    assert [(split.feature, child) for split, child in tree.path_to(5)] == [(1, 1), (0, 1), (2, 0)]

import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support.models import models
from treegen import ID3Classifier, InputError, convert
from treegen.explain import (
    gains,
    graphviz,
    importances,
    mermaid,
    node_counts,
    outline,
    rules,
    tree_text,
    weighting,
    why,
)
from treegen.model import Feature, Leaf, Model, Switch, Threshold, Tree
from treegen.model.wording import describe, printable

PUMP = Model(
    (Feature("heat"), Feature("mode", "category", ("eco", "idle", "boost", None))),
    (
        Tree(
            (
                Switch(1, (2, 0, 0, 1, 2)),
                Threshold(0, 70.0, True),
                Threshold(0, float(np.float32(2.45)), False),
                Leaf((0.0, 1.0), 1),
                Leaf((0.9, 0.1), 1200),
                Leaf((0.0, 1.0), 4),
                Leaf((0.25, 0.75), 8),
                Leaf((1.0, 0.0), 0),
            )
        ),
    ),
    base=(0.0, 0.0),
    classes=("fine", "worn"),
)
HOSTILE = [
    '"];x[',
    "a\\",
    "\\N\\n",
    "<script>",
    "&amp; #35;",
    "`*b*`",
    "1. |x|",
    "\x1b[2J\n\u202e",
    "天气 end",
]


def test_text_keeps_a_multiway_split_multiway():
    assert tree_text(PUMP).splitlines() == [
        "mode in eco, idle",
        "|  heat <= 70 or missing",
        "|  |  heat <= 2.45: worn (1 row)",
        "|  |  heat > 2.45 or missing: fine (1,200 rows, 90.0%)",
        "|  heat > 70: worn (4 rows)",
        "mode = boost: worn (8 rows, 75.0%)",
        "mode is missing or unknown: fine (no rows)",
    ]


def test_text_can_be_cut_to_its_top_levels():
    assert tree_text(PUMP, max_depth=3) == tree_text(PUMP)
    lines = tree_text(PUMP, max_depth=2, numbered=True).splitlines()
    assert len(lines) == 5
    assert lines[1] == "2  |  heat <= 70 or missing: ... 2 leaves (1,201 rows)"


def test_rules_merge_the_conditions_on_one_feature():
    assert [str(rule) for rule in rules(PUMP)[:3]] == [
        "0: if mode in eco, idle and heat <= 2.45 then worn (1 row)",
        "1: if mode in eco, idle and (2.45 < heat <= 70 or missing) then fine (1,200 rows, 90.0%)",
        "2: if mode in eco, idle and heat > 70 then worn (4 rows)",
    ]


@pytest.mark.parametrize(
    ("feature", "split", "words"),
    [
        (Feature("a"), Threshold(0, np.inf, False), ["a is not missing", "a is missing"]),
        (Feature("a", "int32"), Threshold(0, 2**30 + 1, True), ["a <= 1073741825", "a > 1073741825"]),
        (Feature("a", "category", (1, 2)), Switch(0, (1, 0, 1)), ["a = 1", "a = 2 or unknown"]),
    ],
)
def test_conditions_are_worded_exactly(feature, split, words):
    assert [describe(feature, split, child) for child in (0, 1)] == words


def test_why_follows_a_row_to_its_rule():
    rows = pd.DataFrame({"mode": ["new", "idle"], "heat": [np.nan, 30.5]})
    assert str(why(PUMP, rows, 1)).splitlines() == [
        "Answer: fine (90.0%)",
        "Rule 1: fine (1,200 rows, 90.0%)",
        "  mode in eco, idle (it is idle)",
        "  heat <= 70 (it is 30.5)",
        "  heat > 2.45 (it is 30.5)",
    ]
    assert why(PUMP, rows).routes[0].steps[0].value == "unknown"


def test_a_boosted_leaf_shows_what_it_adds():
    stump = Tree((Threshold(0, 1.0, True), Leaf((-0.5,)), Leaf((0.25,))))
    model = replace(PUMP, trees=(stump, stump), base=(0.0,), link="sigmoid")
    assert tree_text(model, 1) == "heat <= 1 or missing: -0.5 for worn\nheat > 1: +0.25 for worn"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(models())
def test_any_model_can_be_explained(model):
    last = len(model.trees) - 1
    assert [rule.number for rule in rules(model, last)] == list(range(len(model.trees[last].leaves)))
    assert [branch.node for branch in outline(model, last)] == list(range(len(model.trees[last].nodes)))
    shares = importances(model)
    assert sum(shares.values()) in (0, pytest.approx(1))
    assert all(shares[f.name] == 0 for i, f in enumerate(model.features) if i not in model.used_features)
    row = pd.DataFrame({f.name: [f.categories[0] if f.categories else 1] for f in model.features})
    reason = why(model, row)
    assert len(reason.routes) == len(model.trees)
    if model.is_classifier:
        assert reason.answer == printable(model.predict(row)[0])


def test_a_tree_1500_deep_can_be_explained():
    nodes = [node for step in range(1500) for node in (Threshold(0, float(step), False), Leaf((1.0, 0.0)))]
    model = replace(PUMP, trees=(Tree((*nodes, Leaf((0.0, 1.0)))),))
    assert len(tree_text(model).splitlines()) == 3000
    assert rules(model)[1499].conditions == ("1498 < heat <= 1499",)
    assert graphviz(model).count("->") == mermaid(model).count("-->") == 3000
    assert len(why(model, [[1e9, "eco"]]).routes[0].steps) == 1500


@pytest.mark.parametrize("regression", [False, True])
def test_gains_and_importances_agree_with_scikit_learn(regression):
    x, y = (load_diabetes if regression else load_wine)(return_X_y=True)
    source = DecisionTreeRegressor() if regression else DecisionTreeClassifier(criterion="entropy")
    theirs = source.set_params(max_depth=3, random_state=0).fit(x, y).tree_
    model = convert(source)
    np.testing.assert_allclose(list(importances(model).values()), source.feature_importances_, atol=1e-9)
    for node in np.flatnonzero(theirs.children_left > 0):
        found, children = gains(model, x, y, node), [theirs.children_left[node], theirs.children_right[node]]
        left = np.average(theirs.impurity[children], weights=theirs.n_node_samples[children])
        assert found.rows == theirs.n_node_samples[node]
        assert found.disorder == pytest.approx(theirs.impurity[node])
        assert found.columns[0].gain == pytest.approx(theirs.impurity[node] - left)


def hostile_model():
    leaves = (Leaf(tuple(row)) for row in np.eye(len(HOSTILE)).tolist())
    tree = Tree((Switch(0, (0, *range(len(HOSTILE)))), *leaves))
    return Model(
        (Feature('"\\', "category", tuple(HOSTILE)),), (tree,), (0.0,) * len(HOSTILE), tuple(HOSTILE)
    )


def test_hostile_names_put_no_control_character_on_the_terminal():
    model = hostile_model()
    rows = pd.DataFrame({'"\\': HOSTILE})
    text = [tree_text(model), *rules(model), why(model, rows, 7), gains(model, rows, HOSTILE)]
    assert all(line.isprintable() for part in text for line in str(part).split("\n"))
    assert len(text[0].split("\n")) == len(HOSTILE)


def test_graphviz_draws_hostile_names_as_they_are():
    drawn = subprocess.run(
        ["dot", "-Tjson"], input=graphviz(hostile_model()).encode(), capture_output=True, check=True
    )
    nodes = json.loads(drawn.stdout)["objects"]
    texts = [step["text"] for node in nodes for step in node["_ldraw_"] if "text" in step]
    assert texts == ['"\\', *map(printable, HOSTILE)]


def test_mermaid_gets_hostile_names_only_as_character_codes():
    labels = re.findall(r'\(\["([^"]*)"\]\)$', mermaid(hostile_model()), re.MULTILINE)
    assert all(re.fullmatch(r"([\w ]|#\d+;)*", label) for label in labels)
    decoded = [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels]
    assert decoded == list(map(printable, HOSTILE))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: tree_text(PUMP, 1), "no tree 1"),
        (lambda: gains(PUMP, [[1, "eco"]], ["fine"], 8), "no node 8"),
        (lambda: gains(PUMP, [[1, "eco"]], ["fine"], 6), "None of these rows reaches"),
        (lambda: gains(PUMP, [[1, "eco"]], None), "one label for each"),
        (lambda: why(PUMP, [[1, "eco"]], 1), "no such row"),
    ],
)
def test_asking_for_what_is_not_there_gets_a_clear_message(ask, message):
    with pytest.raises(InputError, match=message):
        ask()


@pytest.mark.parametrize(
    ("estimator", "by_class", "words"),
    [
        (DecisionTreeClassifier(), True, "1 (200 rows, 20.0%, reweighted to 83.3%)"),
        (DecisionTreeClassifier(), False, "1 (200 rows, reweighted to "),
        (ID3Classifier(), True, "1 (200 rows, reweighted to 83.3%)"),
        (RandomForestClassifier(2, class_weight="balanced", random_state=0), True, "1 (reweighted to "),
    ],
)
def test_sample_weights_are_not_shown_as_rows_or_their_shares(estimator, by_class, words):
    x, y = np.repeat([[0.0], [1.0]], [800, 200], axis=0), np.r_[np.arange(800) < 8, np.arange(200) < 40] * 1
    weights = np.where(y, 20.0, 1) * (1 if by_class else np.random.default_rng(0).uniform(1, 2, len(y)))
    assert words in tree_text(convert(estimator.fit(x, y, sample_weight=weights)))


def test_a_boosted_leaf_claims_no_share_of_its_rows():
    x, y = np.repeat([[0.0], [1.0]], [800, 200], axis=0), np.r_[np.arange(800) < 8, np.arange(200) < 40] * 1
    boosted = HistGradientBoostingClassifier(max_iter=1, class_weight={0: 1, 1: 20}).fit(x, y)
    assert "1 (200 rows, reweighted to " in tree_text(convert(boosted))


def test_with_class_weights_counts_and_shares_are_real_and_probabilities_say_so():
    x = pd.DataFrame({"heat": np.repeat([0.0, 1.0], [970, 30])})
    y = np.where(np.isin(np.arange(1000), [*range(7), 997, 998, 999]), "fail", "ok")
    model = ID3Classifier(class_weight="balanced", prune=False).fit(x, y).model_
    assert "fail (30 rows, 10.0%, reweighted to 91.7%)" in tree_text(model)
    assert str(rules(model)[1]).endswith("fail (30 rows, 10.0%, reweighted to 91.7%)")
    assert str(why(model, x, 999)).startswith("Answer: fail (10.0%, reweighted to 91.7%)")
    rows, shares = node_counts(model, model.trees[0])
    np.testing.assert_allclose(rows[:, None] * shares, [[10, 990], [7, 963], [3, 27]])
    assert "fail x50, ok x0.505" in weighting(model)
    assert weighting(ID3Classifier().fit(x, y).model_) is None

"""ID3Classifier(criterion="gain", prune=False) against published trees, and against ID3 done the slow way."""

import itertools
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies

from treegen import ID3Classifier
from treegen.explain import gains, rules, tree_text
from treegen.model import Leaf, Switch, validate
from treegen.train.id3 import few_values

EXAMPLES = Path(__file__).parents[2] / "examples"


def textbook(x, y, **options):
    return ID3Classifier(criterion="gain", prune=False, keep="all", **options).fit(x, y)


def tennis():
    table = pd.read_csv(EXAMPLES / "play_tennis.csv")
    return table.drop(columns="play"), table["play"]


def lenses():
    """J. Cendrowska's contact lens table (1987), which lists every combination once."""
    values = {
        "age": ["young", "pre-presbyopic", "presbyopic"],
        "prescription": ["myope", "hypermetrope"],
        "astigmatism": ["no", "yes"],
        "tears": ["reduced", "normal"],
    }
    names = {"-": "none", "s": "soft", "h": "hard"}
    table = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
    return table, [names[letter] for letter in "-s-h-s-h-s-h-s-----h-s--"]


def rules_with_rows(model):
    return {" & ".join(rule.conditions): rule.outcome for rule in rules(model) if rule.rows}


def test_play_tennis_has_the_published_gains():
    x, y = tennis()
    found = gains(textbook(x, y).model_, x, y)
    assert round(found.disorder, 3) == 0.940
    assert [(column.name, round(column.gain, 3)) for column in found.columns] == [
        ("outlook", 0.247),
        ("humidity", 0.152),
        ("wind", 0.048),
        ("temperature", 0.029),
    ]


def test_play_tennis_gives_the_published_tree():
    assert rules_with_rows(textbook(*tennis()).model_) == {
        "outlook = overcast": "yes",
        "outlook = rain & wind = strong": "no",
        "outlook = rain & wind = weak": "yes",
        "outlook = sunny & humidity = high": "no",
        "outlook = sunny & humidity = normal": "yes",
    }


def test_the_defaults_find_the_play_tennis_tree_too():
    tree = ID3Classifier().fit(*tennis())
    assert tree.get_n_leaves() == 5
    assert tree.score(*tennis()) == 1


def test_contact_lenses_give_wekas_id3_tree():
    round_eye, astigmatic = "tears = normal & astigmatism = no", "tears = normal & astigmatism = yes"
    assert rules_with_rows(textbook(*lenses()).model_) == {
        "tears = reduced": "none",
        f"{round_eye} & age = young": "soft",
        f"{round_eye} & age = pre-presbyopic": "soft",
        f"{round_eye} & age = presbyopic & prescription = myope": "none",
        f"{round_eye} & age = presbyopic & prescription = hypermetrope": "soft",
        f"{astigmatic} & prescription = myope": "hard",
        f"{astigmatic} & prescription = hypermetrope & age = young": "hard",
        f"{astigmatic} & prescription = hypermetrope & age = pre-presbyopic": "none",
        f"{astigmatic} & prescription = hypermetrope & age = presbyopic": "none",
    }


def test_a_number_is_cut_halfway_between_its_written_values():
    model = textbook(
        pd.DataFrame({"density": [0.243, 0.36, 0.403, 0.697]}), ["no", "no", "yes", "yes"]
    ).model_
    assert tree_text(model).startswith("density <= 0.3815 ")


def test_a_value_with_no_rows_and_an_unseen_one_get_their_nodes_majority():
    x = pd.DataFrame({"a": list("pppqqqqq"), "b": list("uuvuuuvw")})
    tree = textbook(x, list("yynnnnnn"))
    answers = tree.predict_proba(pd.DataFrame({"a": ["p", "p", "p", "new"], "b": ["w", "new", None, "u"]}))
    np.testing.assert_allclose(answers[:, 1], [2 / 3, 2 / 3, 2 / 3, 2 / 8])


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def partitions(feature, values):
    """Every way in which ID3 may split these values, as each value's child."""
    if feature.is_category:
        return [values] if len(set(values)) > 1 else []
    missing = np.isnan(values)
    ways = [(values > cut) | missing & side for cut in np.unique(values[~missing]) for side in (True, False)]
    return [way for way in ways if len(set(way)) > 1]


def gain_of(ways, labels):
    return entropy(labels) - sum(np.mean(ways == way) * entropy(labels[ways == way]) for way in set(ways))


@pytest.mark.parametrize("most_cells", [0, 128], ids=["sorted", "counted"])
@settings(max_examples=40, derandomize=True, deadline=None)
@given(seed=strategies.integers(0, 2**32 - 1))
def test_every_split_is_the_first_columns_with_the_greatest_gain(most_cells, seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 40))
    columns = {
        "float": rng.normal(size=count),
        "level": rng.integers(-2, 3, count).astype(np.int8),
        "gappy": rng.choice([0, 1, 2.5, np.inf, -np.inf, np.nan], count),
        "text": rng.choice(["a", "b", "c", "d", None], count),
        "flag": rng.random(count) < 0.5,
    }
    x = pd.DataFrame({name: columns[name] for name in rng.permutation(list(columns))[:3].tolist()})
    y = rng.integers(0, rng.integers(2, 5), count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(few_values, "_MOST_CELLS", most_cells)
        model = validate(textbook(x, y).model_)
    tree, rows = model.trees[0], model.encode(x)
    ends = model.leaves(rows)[:, 0]

    for position, node in enumerate(tree.nodes):
        here = (position <= ends) & (ends < position + tree.sizes[position])
        assert tree.weights[position] == here.sum()
        best = [
            max((gain_of(ways, y[here]) for ways in partitions(feature, values)), default=-1)
            for feature, values in zip(model.features, rows[here].T, strict=True)
        ]
        if isinstance(node, Leaf):
            assert len(set(y[here])) < 2 or max(best) == -1
            continue
        ways = np.searchsorted(tree.children[position], ends[here], side="right")
        assert gain_of(ways, y[here]) == pytest.approx(max(best), abs=1e-9)
        assert node.feature == np.argmax(np.array(best) > max(best) - 1e-9)
        if isinstance(node, Switch):
            assert node.arity == len(set(rows[here, node.feature])) + 1

"""Other numbers for the classes, and the same answers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import treegen
from treegen import InputError
from treegen.model import Feature, Leaf, Model, Threshold, Tree, renumber, validate

X, NUMBERS = load_iris(return_X_y=True)
NAMES = np.array(["a", "b", "c"])[NUMBERS]


@pytest.mark.parametrize("wanted", [["c", "b", "a"], ["b", "retired", "c", "a"]])
@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        treegen.ID3Classifier(),
        RandomForestClassifier(5, max_depth=2, random_state=0),
        HistGradientBoostingClassifier(max_iter=5),
    ],
    ids=type,
)
def test_each_class_keeps_its_rows_and_its_probability(estimator, count, wanted):
    rows, labels = X[-50 * count :], NAMES[-50 * count :]
    model = treegen.convert(estimator.fit(rows, labels), rows)
    for names in (wanted, [name for name in wanted if name in model.classes]):
        moved = validate(renumber(model, names))
        assert list(moved.classes) == names
        assert (moved.predict(X) == model.predict(X)).all()
        before = pd.DataFrame(model.predict_proba(X), columns=model.classes)
        np.testing.assert_allclose(
            moved.predict_proba(X), before.reindex(columns=names, fill_value=0), atol=1e-9
        )


def test_a_lone_tree_breaks_a_draw_as_it_did():
    tree = Tree((Threshold(0, 0.0, True), Leaf((0.5, 0.5)), Leaf((0.0, 1.0))))
    model = Model((Feature("x"),), (tree,), (0.0, 0.0), (1, 2))
    moved = renumber(model, ["2", "7", "1"])
    assert moved.classes == (2, 7, 1)
    assert moved.predict([[-1], [1]]).tolist() == [1, 2]


@pytest.mark.parametrize(("names", "words"), [("ab", "lacks 'c'"), ("abca", "'a' twice")])
def test_a_list_that_is_not_of_every_class_once_is_refused(names, words):
    with pytest.raises(InputError, match=words):
        renumber(treegen.convert(treegen.ID3Classifier().fit(X, NAMES)), list(names))

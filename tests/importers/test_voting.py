"""Hard voting, and what it costs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.sources import source
from treegen import InputError, convert
from treegen.importers import disagreement, with_hard_voting


def test_each_tree_casts_one_vote_and_the_warning_counts_the_changed_rows():
    case = source("random-forest")
    votes = sum(
        np.eye(3)[member.predict(case.data.to_numpy()).astype(int)] for member in case.estimator.estimators_
    )
    changed = (case.estimator.classes_[votes.argmax(axis=1)] != case.estimator.predict(case.data)).sum()
    with pytest.warns(UserWarning, match=f"changes the class of {changed} of 300 rows"):
        model = convert(case.estimator, case.data, voting="hard")
    assert changed > 0
    assert_array_equal(model.predict_proba(case.data), votes / 5)


def test_without_data_the_warning_says_that_nothing_was_measured():
    with pytest.warns(UserWarning, match="Pass `data` to measure"):
        convert(convert(source("extra-trees").estimator), voting="hard")


def test_pure_leaves_lose_nothing():
    case = source("300-unanimous-trees")
    exact = convert(case.estimator)
    assert disagreement(exact, with_hard_voting(exact), exact.encode(case.data)).share == 0


@pytest.mark.parametrize(
    "name", ["forest-of-two-outputs", "gradient-boosting", "adaboost", "isolation-forest"]
)
def test_trees_that_do_not_vote_are_refused(name):
    with pytest.raises(InputError, match="Hard voting needs trees that vote"):
        convert(source(name).estimator, voting="hard")


def test_an_unknown_kind_of_voting_is_refused():
    with pytest.raises(InputError, match="soft, hard"):
        convert(source("tree").estimator, voting="loud")

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support import pump
from treegen.chips import Answers
from treegen.model import Feature, Leaf, Model, Tree
from treegen.verification import compare, make_cases


def constant_vote(*leaves):
    trees = tuple(Tree((Leaf(values),)) for values in leaves)
    return Model((Feature("x"),), trees, (0.0, 0.0), ("a", "b"), divisor=float(len(trees)))


@pytest.mark.parametrize(
    ("model", "allowed"),
    [
        (constant_vote((0.7, 0.3), (0.3000001, 0.6999999)), True),
        (constant_vote((0.7, 0.3), (0.30001, 0.69999)), False),
        (constant_vote((1.0, 0.0), (0.0, 1.0)), False),
        (constant_vote((0.5, 0.5)), False),
    ],
    ids=["near tie", "clear lead", "whole votes", "single tree"],
)
def test_only_an_ensembles_near_tie_may_go_the_other_way(model, allowed):
    cases = make_cases(model)
    found = compare(cases, Answers(classes=1 - cases.classes))
    assert (found.near_ties, found.mismatch_count) == (
        (len(cases.rows), 0) if allowed else (0, len(cases.rows))
    )


@pytest.mark.parametrize(("error", "is_wrong"), [(3e-5, False), (5e-5, True), (np.nan, True)])
def test_a_value_must_be_within_a_millionth_of_the_largest(error, is_wrong):
    cases = make_cases(pump.regressor())
    assert bool(compare(cases, Answers(outputs=cases.outputs + error)).mismatch_count) == is_wrong


def test_a_wrong_rule_or_a_class_out_of_range_is_a_mismatch():
    cases = make_cases(pump.classifier())
    assert compare(cases, Answers(classes=cases.classes, rules=cases.rules + 1)).mismatch_count == len(
        cases.rows
    )
    cases = make_cases(pump.ensemble())
    assert "no class (9)" in str(compare(cases, Answers(classes=np.full(len(cases.rows), 9))).mismatches[0])


def test_a_mismatch_shows_the_row_the_path_and_both_answers():
    data = pd.DataFrame({"mode": ["eco", "boost"], "vibration": [1.0, 3.1], "rpm": [5, 950]})
    cases = make_cases(pump.classifier(), data=data)
    classes = cases.classes.copy()
    classes[1] = 0
    assert str(compare(cases, Answers(classes), "C on avr").mismatches[0]).splitlines() == [
        "data row 2: vibration = 3.1, mode = boost, rpm = 950",
        "path:       vibration > 2.75 or missing; mode = boost; rpm > 900",
        "model:      class failing",
        "C on avr:   class healthy",
    ]


def test_a_mismatch_keeps_control_characters_from_the_terminal():
    cases = make_cases(replace(pump.classifier(), classes=("\x1b[2J", "b", "c")))
    assert "\x1b" not in "".join(map(str, compare(cases, Answers((cases.classes + 1) % 3)).mismatches))


def test_a_smaller_sample_is_part_of_a_larger_one_and_keeps_both_kinds_of_row():
    data = pd.DataFrame({"mode": "eco", "vibration": np.arange(500.0), "rpm": 1})
    cases = make_cases(pump.classifier(), data=data)
    small, large = cases.sample(20), cases.sample(200)
    assert (small.data_count, small.edge_count, large.edge_count) == (10, 10, cases.edge_count)
    assert set(small.numbers) < set(large.numbers)
    assert small.is_sample
    assert not cases.is_sample

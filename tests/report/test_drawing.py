from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import pump
from tests.support.models import models
from treegen.explain import rules
from treegen.report import drawn_nodes
from treegen.report.drawing import busiest_rules


@settings(derandomize=True, deadline=None, max_examples=40)
@given(models(), st.integers(1, 12))
def test_a_trimmed_tree_accounts_for_every_leaf_and_closes_what_it_opens(model, most):
    drawn = drawn_nodes(model, 0, most)
    tree = model.trees[0]
    assert len(drawn) <= max(most, 1 + len(tree.children[0]))
    assert sum(node.leaves for node in drawn if not node.has_children) == len(tree.leaves)
    assert {node.rule for node in drawn if node.rule} <= set(rules(model))
    assert sum(node.closes for node in drawn) == sum(node.has_children for node in drawn)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(models(), st.integers(1, 5))
def test_the_busiest_rules_are_those_of_the_whole_tree(model, most):
    assert busiest_rules(model, most) == sorted(rules(model), key=lambda rule: -(rule.rows or 0))[:most]


def test_a_leaf_has_its_rule_and_a_split_the_mix_of_its_rows():
    model = pump.classifier()
    root, *others = drawn_nodes(model, 0, 99)
    assert [node.rule.outcome for node in others if node.rule] == ["healthy", "worn", "worn", "failing"]
    assert (root.rows, root.mix) == (40, ((0, 1.25 / 4), (1, 1.375 / 4), (2, 1.375 / 4)))

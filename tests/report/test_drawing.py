from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import pump
from tests.support.models import models
from treegen.explain import rules
from treegen.report import twigs
from treegen.report.drawing import busiest_rules


@settings(derandomize=True, deadline=None, max_examples=40)
@given(models(), st.integers(1, 12))
def test_a_trimmed_tree_accounts_for_every_leaf_and_closes_what_it_opens(model, most):
    drawn = twigs(model, 0, most)
    tree = model.trees[0]
    assert len(drawn) <= max(most, 1 + len(tree.children[0]))
    assert sum(twig.leaves for twig in drawn if not twig.has_children) == len(tree.leaves)
    assert {twig.rule for twig in drawn if twig.rule} <= set(rules(model))
    assert sum(twig.closes for twig in drawn) == sum(twig.has_children for twig in drawn)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(models(), st.integers(1, 5))
def test_the_busiest_rules_are_those_of_the_whole_tree(model, most):
    assert busiest_rules(model, most) == sorted(rules(model), key=lambda rule: -(rule.rows or 0))[:most]


def test_a_leaf_has_its_rule_and_a_split_the_mix_of_its_rows():
    model = pump.classifier()
    root, *others = twigs(model, 0, 99)
    assert [twig.rule.outcome for twig in others if twig.rule] == ["healthy", "worn", "worn", "failing"]
    assert (root.rows, root.mix) == (40, ((0, 1.25 / 4), (1, 1.375 / 4), (2, 1.375 / 4)))

"""A tree as one rule for each leaf."""

from dataclasses import dataclass
from functools import cache

from treegen.explain.outcomes import Verdict, outcome, pick_tree, with_support
from treegen.model import Feature, Leaf, Model
from treegen.model.floats import from_rank
from treegen.model.wording import describe_codes, describe_range
from treegen.passes import Region, Span, divide, whole_span


@dataclass(frozen=True)
class Rule:
    number: int
    """The leaf's place in `tree.leaves`, which is what the generated `rule` function returns."""
    conditions: tuple[str, ...]
    """One for each feature that is asked about. All must hold. Just "never" if no input can get here."""
    outcome: str
    probability: float | None
    share: float | None
    """Where class weights shift the probability, the class's real share of the rows, if that is known."""
    is_reweighted: bool
    rows: float | None
    """The training rows that ended here, if the model says."""

    def __str__(self) -> str:
        then = with_support(
            Verdict(self.outcome, self.probability, self.share, self.is_reweighted), self.rows
        )
        if not self.conditions:
            return f"{self.number}: always {then}"
        parts = (
            f"({part})" if " or " in part and len(self.conditions) > 1 else part for part in self.conditions
        )
        return f"{self.number}: if {' and '.join(parts)} then {then}"


def rules(model: Model, tree: int = 0) -> list[Rule]:
    """List a tree's rules in the order of its leaves. Exactly one holds for any row."""
    chosen = pick_tree(model, tree)
    words = cache(lambda feature, values: _words(model.features[feature], values))
    found: list[Rule] = []
    pending: list[tuple[int, Region | None]] = [(0, {})]
    while pending:
        position, region = pending.pop()
        node = chosen.nodes[position]
        if isinstance(node, Leaf):
            conditions = ("never",) if region is None else tuple(words(*known) for known in region.items())
            rows = node.weight if chosen.counts_rows else None
            found.append(Rule(len(found), conditions, *outcome(model, chosen, node), rows))
        else:
            parts = [None] * node.arity if region is None else divide(region, node, model.features)
            pending += reversed(list(zip(chosen.children[position], parts, strict=True)))
    return found


def _words(feature: Feature, values: Span | frozenset[int]) -> str:
    if not isinstance(values, Span):
        return describe_codes(feature, values)
    if values.low > values.high:
        return describe_range(feature, 0, 0, values.missing)
    whole, value = whole_span(feature), from_rank if feature.type == "float32" else float
    low = value(values.low - 1) if values.low > whole.low else None
    high = value(values.high) if values.high < whole.high else None
    return describe_range(feature, low, high, values.missing)

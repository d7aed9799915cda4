"""A tree as one rule for each leaf."""

from dataclasses import dataclass

from treegen.explain.outcomes import outcome, pick_tree, with_support
from treegen.model import Feature, Leaf, Model, Split, Switch
from treegen.model.wording import describe_codes, describe_range


@dataclass(frozen=True)
class Rule:
    number: int
    """The leaf's place in `tree.leaves`, which is what the generated `rule` function returns."""
    conditions: tuple[str, ...]
    """One for each feature that is asked about. All must hold."""
    outcome: str
    probability: float | None
    rows: float | None
    """The training rows that ended here, if the model says."""

    def __str__(self) -> str:
        then = with_support(self.outcome, self.probability, self.rows)
        parts = [
            f"({words})" if " or " in words and len(self.conditions) > 1 else words
            for words in self.conditions
        ]
        return (
            f"{self.number}: if {' and '.join(parts)} then {then}"
            if parts
            else f"{self.number}: always {then}"
        )


@dataclass(frozen=True)
class _Allowed:
    """The values of one feature that can get this far."""

    low: float | None = None
    high: float | None = None
    missing: bool = True
    codes: frozenset[int] | None = None
    words: str = ""

    def through(self, feature: Feature, split: Split, way: int) -> "_Allowed":
        if isinstance(split, Switch):
            earlier = range(feature.code_count) if self.codes is None else self.codes
            codes = frozenset(code for code in earlier if split.routes[code] == way)
            return _Allowed(codes=codes, words=describe_codes(feature, codes))
        low, high = self.low, self.high
        if way == 0:
            high = split.limit if high is None else min(high, split.limit)
        else:
            low = split.limit if low is None else max(low, split.limit)
        missing = self.missing and split.missing_left == (way == 0)
        return _Allowed(low, high, missing, words=describe_range(feature, low, high, missing))


def rules(model: Model, tree: int = 0) -> list[Rule]:
    """List a tree's rules in the order of its leaves. Exactly one holds for any row."""
    chosen = pick_tree(model, tree)
    found: list[Rule] = []
    pending: list[tuple[int, dict[int, _Allowed]]] = [(0, {})]
    while pending:
        position, allowed = pending.pop()
        node = chosen.nodes[position]
        if isinstance(node, Leaf):
            conditions = tuple(values.words for values in allowed.values())
            rows = node.weight if chosen.weights[0] else None
            found.append(Rule(len(found), conditions, *outcome(model, chosen, node), rows))
            continue
        before, feature = allowed.get(node.feature, _Allowed()), model.features[node.feature]
        for way, child in reversed(list(enumerate(chosen.children[position]))):
            pending.append((child, allowed | {node.feature: before.through(feature, node, way)}))
    return found

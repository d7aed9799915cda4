"""The if/else layout: a tree as a flat list of steps.

Each `if` holds the smaller subtree and always returns, and the larger one follows it. So code nests
about as deep as the logarithm of its size, however deep the tree is.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.parts import Array, Signature
from treegen.model import UNKNOWN, Feature, Leaf, Node, Switch, Threshold, Tree
from treegen.model.wording import number
from treegen.passes import Region, Shortcut, Span, divide, limit_rank, whole_span
from treegen.targets import Options

_MOST_CODES_IN_AN_IF = 3
_DEEPEST_FULL_SWITCH = 12
_LIKELY = 0.7
_WIDE_CONSTANT = Cost(5, 0)  # on any chip, what an answer adds that no one instruction can load

_METHODS = ("number_at_most", "positive_at_most", "within", "at_most", "above")
FLOAT_METHODS = (*_METHODS, *(f"rare_{method}" for method in _METHODS))


class Ready(NamedTuple):
    """How to test a reading that an ensemble has prepared."""

    price: Cost
    bins: Mapping[float, int] | None
    """The last bin that each limit sends left. None where the reading is a magnitude."""


class Comparison(NamedTuple):
    """`x <= limit` or `x > limit`, by the cheapest method that is exact for what can reach it."""

    feature: int
    limit: float
    is_above: bool
    method: str
    """One of FLOAT_METHODS; "integer"; or, for a prepared reading, "ready_up_to" or "ready_past"."""
    negated: bool
    """Whether the method's answer is turned round."""
    missing: Literal["passes", "fails", None]
    bin: int | None = None
    """What stands for the limit, where the reading is prepared as a bin."""
    kind: str = "comparison"

    @property
    def remark(self) -> str:
        """What a reader could not tell from the test itself."""
        parts = [] if self.bin is None else [number(self.limit)]
        if self.missing == "passes":
            parts.append("or negative, or missing" if self.method.endswith("within") else "or missing")
        return ", ".join(parts)


class Presence(NamedTuple):
    feature: int
    is_missing: bool
    method: Literal["is_nan", "is_extreme"] = "is_nan"
    kind: str = "presence"


class Membership(NamedTuple):
    feature: int
    codes: list[int]
    negated: bool
    kind: str = "membership"


class Outcome(NamedTuple):
    """What a leaf does."""

    answer: float | None
    """None leaves the answer to the ensemble."""
    additions: tuple[tuple[int, int], ...] = ()
    """Pairs of a score and what is added to it before returning."""


class Step(NamedTuple):
    """One line of code. Its kind says which other fields count."""

    kind: Literal["if", "end", "switch", "case", "default", "pass", "end_case", "return"]
    depth: int
    test: Comparison | Presence | Membership | None = None
    is_likely: bool | None = None
    outcome: Outcome | None = None
    is_last: bool = False
    """Whether nothing follows this return, in the whole function."""
    only_leaves: bool = False
    """Whether a compiler could turn this switch into a table."""
    switches: int = 0
    """How many switches lie around it."""


def _plain_answer(leaf: Leaf) -> Outcome:
    return Outcome(leaf.values[0])


class _Subtree(NamedTuple):
    position: int
    region: Region
    depth: int
    is_last: bool


@dataclass(frozen=True)
class Branches:
    kind: ClassVar[str] = "branches"
    arrays: ClassVar[tuple[Array, ...]] = ()

    signature: Signature
    tree: Tree
    """Every branch of it can be reached."""
    features: Sequence[Feature]
    options: Options
    outcome: Callable[[Leaf], Outcome] = _plain_answer
    traffic: float = 1.0
    """The share of all samples for which it is called."""
    prepared: Mapping[int, Ready] = field(default_factory=dict)
    shortcut: Shortcut | None = None
    """If this is one, a reading taken for missing costs only time, which allows cheaper tests."""

    @cached_property
    def cost(self) -> Cost:
        prices, flash, cycles = PRICES[self.options.chip], 0.0, 0.0
        for position, node in enumerate(self.tree.nodes):
            if isinstance(node, Leaf):
                answer, additions = self.outcome(node)
                is_wide = self.signature.returns == "value" or (answer or 0) > 255
                price = prices.answer + _WIDE_CONSTANT * is_wide + prices.addition * len(additions)
            elif isinstance(node, Switch):
                price = prices.switch + Cost(len(node.routes), 0)
            elif node.feature in self.prepared:
                price = self.prepared[node.feature].price
            elif self.features[node.feature].can_be_missing:
                price = prices.float_test
            else:
                price = prices.integer_test
            flash += price.flash
            cycles += price.cycles * self._share(position)
        return Cost(flash, cycles)

    @cached_property
    def steps(self) -> list[Step]:
        steps: list[Step] = []
        pending: list[Step | _Subtree] = [_Subtree(0, {}, 0, True)]
        switches = 0
        while pending:
            item = pending.pop()
            if isinstance(item, Step):
                switches -= item.kind == "end_case"
                steps.append(item._replace(switches=switches) if switches else item)
                switches += item.kind in ("case", "default")
            else:
                pending.extend(reversed(list(self._expand(item))))
        return steps

    @cached_property
    def support(self) -> frozenset[str]:
        names = set()
        for step in self.steps:
            if isinstance(step.test, Comparison) and step.test.bin is None:
                names |= (
                    {step.test.method, "from_bits"} if math.isinf(step.test.limit) else {step.test.method}
                )
            elif isinstance(step.test, Presence) and not self.features[step.test.feature].missing:
                names.add(step.test.method)
            if step.is_likely is not None:
                names.add("odds")
            if step.only_leaves:
                names.add("no_table")
        return frozenset(names)

    def _share(self, position: int) -> float:
        """Estimate the share of samples that reach a node."""
        return self.tree.shares[position] * self.traffic

    def _expand(self, at: _Subtree) -> Iterator[Step | _Subtree]:
        node = self.tree.nodes[at.position]
        if isinstance(node, Leaf):
            yield Step("return", at.depth, outcome=self.outcome(node), is_last=at.is_last)
            return
        children = self.tree.children[at.position]
        parts = [part or {} for part in divide(at.region, node, self.features)]
        sizes = [self.tree.sizes[child] for child in children]
        largest = len(sizes) - 1 - sizes[::-1].index(max(sizes))
        is_rare = self.options.optimize == "size" or self._share(at.position) < PRICES[self.options.chip].rare
        test: Comparison | Presence | Membership | None
        if isinstance(node, Threshold):
            test = self._numeric_test(node, at.region, parts, largest == 0, is_rare)
        elif not (test := _membership(node, parts, largest)):
            yield from self._cases(at, node, parts, largest)
            return
        guarded = 1 - largest
        has_hint = self.signature.is_public and not is_rare  # among many trees, hints only lengthen jumps
        odds = self._share(children[guarded]) / self._share(at.position) if has_hint else 0.5
        yield Step("if", at.depth, test, is_likely=odds > 0.5 if max(odds, 1 - odds) >= _LIKELY else None)
        yield _Subtree(children[guarded], parts[guarded], at.depth + 1, False)
        yield Step("end", at.depth)
        yield _Subtree(children[largest], parts[largest], at.depth, at.is_last)

    def _cases(
        self, at: _Subtree, split: Switch, parts: list[Region], largest: int
    ) -> Iterator[Step | _Subtree]:
        children, default = self.tree.children[at.position], split.routes[UNKNOWN]
        # Compilers limit nesting, so far down the largest case follows the switch instead.
        following = largest if at.depth > _DEEPEST_FULL_SWITCH or len(children) == 2 else None
        order = sorted(range(len(children)), key=lambda way: way == default)
        only_leaves = all(self.tree.sizes[children[way]] == 1 for way in order[:-1] if way != following)
        yield Step("switch", at.depth, Membership(split.feature, [], False))
        for way in order:
            codes = Membership(split.feature, sorted(parts[way][split.feature]), False)
            kind: Literal["case", "default"] = "default" if way == default else "case"
            yield Step(kind, at.depth, codes, only_leaves=only_leaves and way == order[0])
            if way == following:
                yield Step("pass", at.depth + 1)
            else:
                yield _Subtree(children[way], parts[way], at.depth + 1, at.is_last and following is None)
            yield Step("end_case", at.depth)
        yield Step("end", at.depth)
        if following is not None:
            yield _Subtree(children[following], parts[following], at.depth, at.is_last)

    def _numeric_test(
        self, split: Threshold, region: Region, parts: list[Region], is_above: bool, is_rare: bool
    ) -> Comparison | Presence:
        index, feature = split.feature, self.features[split.feature]
        known = Span(*region.get(index) or whole_span(feature))
        missing_passes = split.missing_left != is_above
        if any(low > high for low, high, _ in (part[index] for part in parts)):
            is_rough = self.shortcut and self.options.traits.is_8_bit
            return Presence(index, missing_passes, "is_extreme" if is_rough else "is_nan")
        missing: Literal["passes", "fails"] | None = "passes" if missing_passes else "fails"
        missing = missing if known.missing else None
        if feature.type != "float32":
            return Comparison(index, limit_rank(split, feature), is_above, "integer", False, missing)

        limit = split.limit + 0.0  # never -0.0, whose bits would compare as a negative number's
        if ready := self.prepared.get(index):
            method = "ready_past" if split.missing_left else "ready_up_to"
            negated = is_above != split.missing_left
            last_bin = ready.bins[limit] if ready.bins else None
            return Comparison(index, limit, is_above, method, negated, missing, last_bin)
        if self.shortcut and index in self.shortcut.unsigned:
            method = "within"
        elif feature.missing or not known.missing:
            method = "number_at_most"
        elif split.missing_left:
            method = "above"
        else:
            method = "positive_at_most" if known.low > 0 else "at_most"
        negated = is_above != (method == "above")
        if is_rare and (self.options.traits.is_8_bit or method in ("at_most", "above")):
            method = f"rare_{method}"  # on other chips the rest are as small as can be
        return Comparison(index, limit, is_above, method, negated, missing)


def _membership(split: Switch, parts: list[Region], largest: int) -> Membership | None:
    """Word a two-way switch as an `if`, by listing the codes on the side where UNKNOWN does not go."""
    if len(parts) > 2:
        return None
    listed = 1 - split.routes[UNKNOWN]
    codes = sorted(parts[listed][split.feature])
    return Membership(split.feature, codes, listed == largest) if len(codes) <= _MOST_CODES_IN_AN_IF else None


def interval_tree(feature: int, cuts: Sequence[float], answers: Sequence[int], when_missing: int) -> Tree:
    """Build a balanced tree that gives `answers[n]` for a number above n of the cuts."""

    def expand(state: tuple[int, int]) -> tuple[Node, list[tuple[int, int]]]:
        first, last = state
        if first == last:
            return Leaf((answers[first],)), []
        middle = (first + last) // 2
        return Threshold(feature, cuts[middle], False), [(first, middle), (middle + 1, last)]

    numbers = Tree.unfold((0, len(cuts)), expand)
    return Tree((Threshold(feature, math.inf, False), *numbers.nodes, Leaf((when_missing,))))

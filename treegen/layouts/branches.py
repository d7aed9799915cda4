"""The if/else layout: a tree as a flat list of lines.

Each `if` holds the smaller subtree and always returns, and the larger one follows it. So code nests
about as deep as the logarithm of its size, however deep the tree is.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

from treegen.layouts.conditions import WAYS, CategoryTest, Condition, LimitTest, MissingTest, PreparedTest
from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.parts import Array, Signature
from treegen.model import UNKNOWN, Feature, Leaf, Node, Switch, Threshold, Tree
from treegen.model.floats import rank
from treegen.passes import HUGE, Region, Shortcut, Span, divide, limit_rank, whole_span
from treegen.targets import Options

_MOST_CODES_IN_AN_IF = 3
_DEEPEST_FREE_NESTING = 12  # compilers limit nesting, so further down only a smaller subtree may nest
_MOST_SPLITS_IN_A_PART = 90
_LIKELY = 0.7
_WIDE_CONSTANT = Cost(5, 0)  # on any chip, what an answer adds that no one instruction can load


class LeafAction(NamedTuple):
    answer: float | None
    """None leaves the answer to the ensemble."""
    additions: tuple[tuple[int, int], ...] = ()
    """Pairs of a score and what is added to it before returning."""
    part: "Branches | None" = None
    """The function that answers instead, where the tree goes on."""


class Line(NamedTuple):
    """One line of code. Its kind says which other fields count."""

    kind: Literal["if", "end", "switch", "case", "default", "pass", "end_case", "return"]
    depth: int
    test: Condition | None = None
    hint: Literal["likely", "unlikely", None] = None
    action: LeafAction | None = None
    is_last: bool = False
    """Whether nothing follows this return, in the whole function."""
    only_leaves: bool = False
    """Whether a compiler could turn this switch into a table."""
    switches: int = 0
    """How many switches lie around it."""


def _own_answer(leaf: Leaf) -> LeafAction:
    return LeafAction(leaf.values[0])


class _Subtree(NamedTuple):
    position: int
    region: Region
    depth: int
    is_last: bool


_ROOT = _Subtree(0, {}, 0, True)


@dataclass(frozen=True)
class Branches:
    kind: ClassVar[str] = "branches"
    arrays: ClassVar[tuple[Array, ...]] = ()

    signature: Signature
    tree: Tree
    """Every branch of it can be reached."""
    features: Sequence[Feature]
    options: Options
    action: Callable[[Leaf], LeafAction] = _own_answer
    traffic: float = 1.0
    """The share of all samples for which it is called."""
    prepared: Mapping[int, PreparedTest] = field(default_factory=dict)
    shortcut: Shortcut | None = None
    """If this is one, a reading taken for missing costs only time, which allows cheaper tests."""
    top: _Subtree = _ROOT
    """Where the function starts, if it is only a part of the tree."""

    @cached_property
    def cost(self) -> Cost:
        prices, flash, cycles = PRICES[self.options.chip], 0.0, 0.0
        is_soft = self.options.is_plain and not self.options.traits.has_fpu
        for position, node in enumerate(self.tree.nodes):
            if isinstance(node, Leaf):
                answer, additions, _ = self.action(node)
                is_wide = self.signature.returns == "value" or (answer or 0) > 255
                price = prices.answer + _WIDE_CONSTANT * is_wide + prices.addition * len(additions)
            elif isinstance(node, Switch):
                price = prices.switch + Cost(len(node.routes), 0)
            elif node.feature in self.prepared:
                price = self.prepared[node.feature].price
            elif self.features[node.feature].can_be_missing:
                price = prices.plain_test if is_soft else prices.float_test
            else:
                price = prices.integer_test
            flash += price.flash
            cycles += price.cycles * self._share(position)
        return Cost(flash, cycles)

    @cached_property
    def lines(self) -> list[Line]:
        lines: list[Line] = []
        pending: list[Line | _Subtree] = [self.top]
        switches = 0
        while pending:
            item = pending.pop()
            if isinstance(item, Line):
                switches -= item.kind == "end_case"
                lines.append(item._replace(switches=switches) if switches else item)
                switches += item.kind in ("case", "default")
            else:
                pending.extend(reversed(list(self._expand(item))))
        return lines

    @cached_property
    def functions(self) -> list["Branches"]:
        """It and its parts, each after those that it calls."""
        found = [self]
        for routine in found:
            found += (line.action.part for line in routine.lines if line.action and line.action.part)
        return found[::-1]

    @cached_property
    def _parts(self) -> dict[int, int]:
        """Number the subtrees of a long shortcut that become functions of their own.

        avr-gcc can misjudge a jump of about 4 KB, so that the program does not link.
        """
        is_cut = self.shortcut and self.options.traits.is_8_bit
        splits, tops = [0] * len(self.tree.nodes), []
        for position in reversed(range(len(splits) if is_cut else 0)):
            for child in sorted(self.tree.children[position], key=splits.__getitem__):
                if splits[position] + splits[child] > _MOST_SPLITS_IN_A_PART:
                    tops.append(child)
                else:
                    splits[position] += splits[child]
            splits[position] += bool(self.tree.children[position])
        return {top: number for number, top in enumerate(sorted(tops))}

    @cached_property
    def support(self) -> frozenset[str]:
        names: set[str | None] = set()
        for line in (line for routine in self.functions for line in routine.lines):
            names |= {line.hint, "no_table" if line.only_leaves else None}
            if isinstance(test := line.test, LimitTest | MissingTest) and self.reads_float(test):
                names |= self._needs(test)
        return frozenset(filter(None, names))

    def reads_float(self, test: LimitTest | MissingTest) -> bool:
        is_bin = test.feature in self.prepared and self.prepared[test.feature].bins is not None
        return self.features[test.feature].type == "float32" and not is_bin

    def _needs(self, test: LimitTest | MissingTest) -> set[str]:
        has_marker = bool(self.features[test.feature].missing)  # its own reader then says what is missing
        if isinstance(test, MissingTest):
            return set() if has_marker or test.feature in self.prepared else {test.method}
        if test.way not in WAYS:
            return {"is_nan"} if test.missing == "passes" and not has_marker else set()
        predicate = (test._replace(missing=None) if has_marker else test).predicate
        return {test.way, predicate, *(["from_bits"] if math.isinf(test.limit) else [])}

    def _share(self, position: int) -> float:
        """Estimate the share of samples that reach a node."""
        return self.tree.shares[position] * self.traffic

    def _is_rare(self, position: int) -> bool:
        return self.options.optimize == "size" or self._share(position) < PRICES[self.options.chip].rare

    def _expand(self, at: _Subtree) -> Iterator[Line | _Subtree]:
        node = self.tree.nodes[at.position]
        if isinstance(node, Leaf):
            yield Line("return", at.depth, action=self.action(node), is_last=at.is_last)
            return
        if at.position in self._parts and at.position != self.top.position:
            signature = Signature(f"shortcut_{self._parts[at.position]}", "class", stays_apart=True)
            part = replace(self, signature=signature, top=at._replace(depth=0, is_last=True))
            yield Line("return", at.depth, action=LeafAction(None, part=part), is_last=at.is_last)
            return
        children = self.tree.children[at.position]
        parts = [part or {} for part in divide(at.region, node, self.features)]
        sizes = [self.tree.sizes[child] for child in children]
        last = len(sizes) - 1 - sizes[::-1].index(max(sizes))
        tests: Mapping[int, Condition]
        if isinstance(node, Threshold):
            # An operator fails for NaN, so if NaN's side comes last, nothing need test for it.
            if self.options.is_plain and at.depth < _DEEPEST_FREE_NESTING:
                low, high, takes_missing = parts[1 - last][node.feature]
                last = 1 - last if takes_missing and low <= high else last
            tests = {1 - last: self._numeric_test(node, at, parts, last == 0)}
        else:
            tests = listed = _category_tests(node, parts, last)
            is_short = len(parts) == 2 and len(listed[1 - last].codes) <= _MOST_CODES_IN_AN_IF
            if not (is_short or self.options.is_plain):  # MISRA wants a `break` after every case
                yield from self._cases(at, node, parts, last)
                return
        for child, test in tests.items():
            yield Line("if", at.depth, test, self._hint(at.position, children[child]))
            yield _Subtree(children[child], parts[child], at.depth + 1, False)
            yield Line("end", at.depth)
        yield _Subtree(children[last], parts[last], at.depth, at.is_last)

    def _hint(self, position: int, child: int) -> Literal["likely", "unlikely", None]:
        """Among many trees, hints only lengthen jumps."""
        if (
            self.options.is_plain
            or not (self.signature.is_public or self.shortcut)
            or self._is_rare(position)
        ):
            return None
        odds = self._share(child) / self._share(position)
        return "likely" if odds >= _LIKELY else "unlikely" if 1 - odds >= _LIKELY else None

    def _cases(
        self, at: _Subtree, split: Switch, parts: list[Region], largest: int
    ) -> Iterator[Line | _Subtree]:
        children, default = self.tree.children[at.position], split.routes[UNKNOWN]
        following = largest if at.depth > _DEEPEST_FREE_NESTING or len(children) == 2 else None
        order = sorted(range(len(children)), key=lambda way: way == default)
        only_leaves = all(self.tree.sizes[children[way]] == 1 for way in order[:-1] if way != following)
        guards_table = only_leaves and self.options.traits.may_need_progmem
        yield Line("switch", at.depth, CategoryTest(split.feature, []))
        for way in order:
            codes = CategoryTest(split.feature, sorted(parts[way][split.feature]))
            kind: Literal["case", "default"] = "default" if way == default else "case"
            yield Line(kind, at.depth, codes, only_leaves=guards_table and way == order[0])
            if way == following:
                yield Line("pass", at.depth + 1)
            else:
                yield _Subtree(children[way], parts[way], at.depth + 1, at.is_last and following is None)
            yield Line("end_case", at.depth)
        yield Line("end", at.depth)
        if following is not None:
            yield _Subtree(children[following], parts[following], at.depth, at.is_last)

    def _numeric_test(
        self, split: Threshold, at: _Subtree, parts: list[Region], is_above: bool
    ) -> LimitTest | MissingTest:
        index, feature = split.feature, self.features[split.feature]
        known = Span(*at.region.get(index) or whole_span(feature))
        missing_passes, is_8_bit = split.missing_left != is_above, self.options.traits.is_8_bit
        if any(low > high for low, high, _ in (part[index] for part in parts)):
            return MissingTest(
                index, missing_passes, "is_extreme" if self.shortcut and is_8_bit else "is_nan"
            )
        if self.shortcut and index in self.shortcut.unsigned and split.limit == HUGE:
            return MissingTest(index, missing_passes, "is_unusual")
        # Never -0.0, whose bits would compare as a negative number's.
        limit = split.limit + 0.0 if feature.type == "float32" else limit_rank(split, feature)
        test = LimitTest(index, limit, is_above, None)
        if known.missing or index in self.prepared:  # there, either side is free
            test = test._replace(missing="passes" if missing_passes else "fails")
        if feature.type != "float32" or self.options.is_plain:
            return test
        if prepared := self.prepared.get(index):
            bins = prepared.bins
            return test._replace(way="bin", bin=bins[limit]) if bins else test._replace(way="integer")

        if self.shortcut and index in self.shortcut.unsigned:
            way, test = "positive", test._replace(meets_negatives=known.missing)
        elif feature.missing or not known.missing:
            way = "present"
        else:
            way = "positive" if known.low > 0 and not split.missing_left else "fast"
        may_shrink = way == "fast" or (is_8_bit and not _is_round(limit))  # the rest are small already
        if may_shrink and self._is_rare(at.position):
            way = "small" if way == "fast" else f"small_{way}"
        return test._replace(way=way)


def _is_round(limit: float) -> bool:
    """Tell whether a float's high half decides a test against this limit."""
    return (rank(limit) + (limit >= 0)) % 2**16 == 0


def _category_tests(split: Switch, parts: list[Region], last: int) -> dict[int, CategoryTest]:
    """Test for each child but `last`. A code out of range goes with UNKNOWN, so that child lists none."""
    default, codes = split.routes[UNKNOWN], [sorted(part[split.feature]) for part in parts]
    tests = {
        way: CategoryTest(split.feature, own) for way, own in enumerate(codes) if way not in (last, default)
    }
    return tests if last == default else tests | {default: CategoryTest(split.feature, codes[last], True)}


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

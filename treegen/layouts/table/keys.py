"""Inputs as ordered integers, called keys, so that one comparison in the walker serves every feature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from treegen import loops
from treegen.layouts.inputs import Inputs
from treegen.layouts.parts import narrowest
from treegen.layouts.table.decimals import Decimals, find_decimals
from treegen.layouts.table.fields import Numbers
from treegen.loops import ArrayOf, Builder, Expr, Function, Struct
from treegen.model import Feature, Leaf, Node, Split, Switch, Threshold, Tree
from treegen.passes import limit_rank, whole_span
from treegen.targets import Traits

MISSING = -(2**31)
"""The key of a missing value."""
_INFINITY = 0x7F800000
_LONGEST_MASK = 31  # bits that a limit can hold
_FEW_CODES = 16  # a mask of this many bits is about as short as a limit

_FORMS = ("number", "steps", "set")
"""How a split reads its feature. The limit of a set is a mask of the codes that go right."""


def two_way(tree: Tree, features: Sequence[Feature]) -> Tree:
    """Turn each split on categories into splits with two children: by a limit on the code, or by a set."""

    def expand(state: tuple[int, tuple[int, ...]]) -> tuple[Node, list[tuple[int, tuple[int, ...]]]]:
        position, ways = state
        if len(ways) == 1:
            position, ways = tree.children[position][ways[0]], ()
        node = tree.nodes[position]
        if not isinstance(node, Switch):
            return node, [(child, ()) for child in tree.children[position]]
        live = set(ways or node.routes)
        ends = {way: code for code, way in enumerate(node.routes) if way in live}
        starts = {way: code for code, way in reversed(list(enumerate(node.routes))) if way in live}
        ways = tuple(sorted(live, key=starts.__getitem__))
        last_codes = np.maximum.accumulate([ends[way] for way in ways])
        cuts = [cut for cut in range(1, len(ways)) if last_codes[cut - 1] < starts[ways[cut]]]
        split: Split
        if cuts and features[node.feature].code_count > _FEW_CODES:
            cut = min(cuts, key=lambda cut: abs(2 * cut - len(ways)))
            split = Threshold(node.feature, float(last_codes[cut - 1]), True)
        else:
            cut = (
                len(ways) // 2 if len(ways) <= _FEW_CODES else 1
            )  # that one is often all that is out of order
            right = set(ways[cut:])
            split = Switch(node.feature, tuple(int(way in right) for way in node.routes))
        return split, [(position, ways[:cut]), (position, ways[cut:])]

    has_categories = any(isinstance(node, Switch) for node in tree.nodes)
    return Tree.unfold((0, tuple[int, ...]()), expand, tree.first_score) if has_categories else tree


@dataclass(frozen=True)
class Keys:
    inputs: Inputs
    traits: Traits
    order: Sequence[tuple[str, int]]
    """The form and the feature of each key. Sets come last."""
    decimals: Decimals | None
    roles: Numbers
    """For each split, the place of its key."""
    limits: Numbers
    """For each split, the largest key that it sends left."""
    missing_right: Numbers
    sets: NDArray[np.uint8] | None
    """All the sets end to end, if one is too long to be a limit. Their limits then say where they start."""

    @cached_property
    def _features(self) -> list[Feature]:
        return [self.inputs.features[index] for _, index in self.order]

    @property
    def are_uniform(self) -> bool:
        """Whether the sample is an array of plain numbers, which a loop or the walker itself can index."""
        return _are_uniform(self.inputs)

    @property
    def in_place(self) -> bool:
        return self.are_uniform and not self.decimals

    @property
    def can_be_missing(self) -> bool:
        return any(feature.can_be_missing for feature in self._features)

    @cached_property
    def type(self) -> str:
        if self.can_be_missing or _is_biased(self._features):
            return "int32"
        ends = [
            end for f in self._features for end in ((0, f.code_count) if f.is_category else whole_span(f)[:2])
        ]
        ends += [int(self.limits.max()), 0 if self.sets is None else 8 * len(self.sets)]
        type = narrowest(min(ends), max(ends), self.traits.word_bits)
        return "int32" if type == "uint32" and max(ends) < 2**31 else type

    @property
    def unsigned_type(self) -> str:
        return f"u{self.type.removeprefix('u')}"

    @property
    def sample(self) -> ArrayOf | Struct:
        return (
            ArrayOf(self.inputs.types[0], len(self.inputs.types))
            if self.inputs.is_array
            else Struct("features")
        )

    def functions(self, name: str) -> Iterator[Function]:
        if self.decimals:
            are_steps = np.array([form == "steps" for form, _ in self.order])[self.roles]
            yield self.decimals.function(f"{name}_steps", bool(self.limits[are_steps].min() < 0))
        yield _float_key(f"{name}_key", bool(self.limits.min() < 0))

    def prepare(self, f: Builder, name: str, sample: Expr) -> Expr:
        """Return the array in which the walker finds its keys."""
        if self.in_place:
            return sample
        type = ArrayOf(self.type, len(self.order))
        if not self.are_uniform:
            return f.array("keys", type, [self._key(name, sample, *role) for role in self.order])
        keys, count = f.array("keys", type), len(self.inputs.features)
        with f.count("i", count, narrowest(0, type.length, self.traits.word_bits)) as i:
            key = f.let("key", loops.call(f"{name}_key", "int32", loops.bits_of(sample[i])))
            if type.length > count:
                f.set(keys[i], key)
            f.set(keys[i + (type.length - count)], loops.call(f"{name}_steps", "int32", key))
        return keys

    def compare(self, f: Builder, name: str, keys: Expr, role: Expr, limit: Expr, if_missing: Expr) -> Expr:
        """Return 1 if the key of this role goes right, and otherwise 0."""
        role = f.let("role", role) if role.op not in ("constant", "variable") else role
        if self.in_place and self.can_be_missing:
            bits = f.let("bits", loops.bits_of(keys[role]))
            key, is_missing = f.let("key", _key_of(bits, bool(self.limits.min() < 0))), _is_nan(bits)
        else:
            key = f.let("key", keys[role].to(self.type))
            is_missing = key.eq(MISSING) if self.missing_right.any() else loops.constant(False, "bool")

        code, mask = key.to(self.unsigned_type), limit.to(self.unsigned_type)
        member = mask >> code & 1
        if self.sets is not None:
            place = loops.wrapping(mask, "+", code)
            place, sets = f.let("place", place), loops.table(f"{name}_sets", "uint8", len(self.sets))
            member = sets[place >> 3] >> (place & 7) & 1
        first_set = sum(form != "set" for form, _ in self.order)
        right = f.var("right", (key > limit if first_set else member).to(if_missing.type))
        if 0 < first_set < len(self.order):
            with f.when(role >= first_set, "a set of categories"):
                f.set(right, member.to(right.type))
        with f.when(is_missing, "missing", chance=0):
            f.set(right, if_missing)
        return right

    def _key(self, name: str, sample: Expr, form: str, index: int) -> Expr:
        feature = self.inputs.features[index]
        if feature.is_category:  # an enum can hold a number that is no code
            code = loops.part(sample, f"category_{index}", "category").to("uint32")
            return loops.select(code < feature.code_count, code.to(self.type), 0)
        key = loops.part(sample, f"input_{index}", feature.type)
        if feature.type == "float32":
            key = loops.call(f"{name}_key", "int32", loops.bits_of(key))
            key = loops.call(f"{name}_steps", "int32", key) if form == "steps" else key
        elif feature.type == "uint32" and self.type == "int32":
            key ^= 2**31
        is_missing = loops.call(f"missing_{index}", "bool", sample)
        return loops.select(is_missing, MISSING, key.to(self.type)) if feature.missing else key.to(self.type)


def choose_keys(trees: Sequence[Tree], inputs: Inputs, traits: Traits) -> Iterator[Keys]:
    """Yield the keys for two-way trees, and then the keys with decimal steps if those would be shorter."""
    splits = [node for tree in trees for node in tree.nodes if not isinstance(node, Leaf)]
    features = [inputs.features[split.feature] for split in splits]
    used = [inputs.features[index] for index in {split.feature for split in splits}]
    limits, sets = _limits(splits, features, _is_biased(used))
    sides = [
        isinstance(s, Threshold) and f.can_be_missing and not s.missing_left
        for s, f in zip(splits, features, strict=True)
    ]
    indices = np.array([split.feature for split in splits])
    forms = np.array([_FORMS.index("set") * isinstance(split, Switch) for split in splits])

    def keys(decimals: Decimals | None) -> Keys:
        count = len(inputs.features)
        places = np.unique(forms * count + indices)
        if _are_uniform(inputs):
            places = (np.unique(forms)[:, np.newaxis] * count + np.arange(count)).ravel()
        order = [(_FORMS[place // count], place % count) for place in places.tolist()]
        roles = np.searchsorted(places, forms * count + indices)
        return Keys(
            inputs, traits, order, decimals, roles, limits.copy(), np.array(sides, dtype=np.int64), sets
        )

    yield keys(None)
    floats = np.flatnonzero([feature.type == "float32" for feature in features])
    if found := find_decimals(limits[floats]):
        decimals, fit = found
        forms[floats[fit]], limits[floats[fit]] = _FORMS.index("steps"), decimals.keys(limits[floats[fit]])
        yield keys(decimals)


def _limits(
    splits: Sequence[Split], features: Sequence[Feature], is_biased: bool
) -> tuple[Numbers, NDArray[np.uint8] | None]:
    sets = dict.fromkeys(split.routes for split in splits if isinstance(split, Switch))
    numbers, joined = {routes: sum(way << code for code, way in enumerate(routes)) for routes in sets}, None
    if any(len(routes) > _LONGEST_MASK for routes in sets):
        numbers = dict(zip(sets, accumulate(map(len, sets), initial=0), strict=False))
        joined = np.packbits(list(chain(*sets)), bitorder="little")

    def limit(split: Split, feature: Feature) -> int:
        if isinstance(split, Switch):
            return numbers[split.routes]
        if feature.is_category:
            return int(split.limit)
        return limit_rank(split, feature) - 2**31 * (is_biased and feature.type == "uint32")

    return np.array(list(map(limit, splits, features)), dtype=np.int64), joined


def _are_uniform(inputs: Inputs) -> bool:
    """Unread features count too, since a loop over the array gives each a key."""
    return inputs.is_array and not any(own.is_category or own.missing for own in inputs.features)


def _is_biased(used: Sequence[Feature]) -> bool:
    """Whether uint32 inputs share the keys with others, and so have 2**31 taken off."""
    types = {feature.type for feature in used}
    return "uint32" in types and len(types) > 1


def _is_nan(bits: Expr) -> Expr:
    return bits & 0x7FFFFFFF > _INFINITY


def _key_of(bits: Expr, has_negative_limits: bool) -> Expr:
    """As signed numbers, the bits of negative floats lie below the rest, but in reverse order."""
    size = (bits & 0x7FFFFFFF).to("int32")
    return loops.select(bits.to("int32") < 0, -size, size) if has_negative_limits else bits.to("int32")


def _float_key(name: str, has_negative_limits: bool) -> Function:
    f = Builder(
        name, "A float as an integer that sorts alike, so that no floating-point routine is called.", "int32"
    )
    bits = f.parameter("bits", "uint32")
    with f.when(_is_nan(bits), "missing", chance=0):
        f.return_(MISSING)
    key = _key_of(bits, has_negative_limits)
    f.return_(key if has_negative_limits else loops.maximum(f.let("key", key), -1))  # -0 has MISSING's bits
    return f.finish()

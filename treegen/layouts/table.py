"""The table layout: one row of whole bytes for each split, and a loop that follows its links.

A link below the number of splits leads to that split, and any other to a leaf. Equal subtrees are
stored once, across all the trees.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.inputs import Inputs
from treegen.layouts.keys import Keys, choose_keys
from treegen.layouts.parts import (
    Array,
    Signature,
    UnfitLayoutError,
    leader,
    narrowest,
    native_bits,
    vote_weight,
)
from treegen.model import Leaf, Split, Switch, Tree
from treegen.targets import ChipName


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"

    signature: Signature
    keys: Keys
    split_count: int
    index_type: str
    nodes: Array | None
    """Three numbers a split, and then the links of the splits on categories. None if there is no split."""
    limits: Array | None
    roots: Array | None
    """For an ensemble, each tree's first link."""
    firsts: Array | None
    """Each tree's first score, unless all are 0."""
    values: Array | None
    """What each leaf answers or adds. None where the leaf's own number does."""
    form: Literal["answer", "vote", "amounts"]
    width: int
    """The number of values in a leaf."""
    root: int
    cost: Cost

    @property
    def arrays(self) -> tuple[Array, ...]:
        return tuple(filter(None, (self.nodes, self.limits, self.roots, self.firsts, self.values)))

    @property
    def row_type(self) -> str:
        return narrowest(0, 3 * self.split_count, np.dtype(self.index_type).itemsize * 8)

    @property
    def support(self) -> frozenset[str]:
        return self.keys.support | ({"class_at"} if self.signature.returns == "class" else set())


def as_table(signature: Signature, trees: Sequence[Tree], inputs: Inputs, chip: ChipName) -> Table:
    """With a signature that adds, the trees are an ensemble; otherwise one tree's leaves are the answers."""
    keys, width = choose_keys(trees, inputs, chip), len(trees[0].leaves[0].values)
    if any(len(tree.leaves[0].values) != width for tree in trees):
        raise UnfitLayoutError('A table needs leaves of one length. Use layout "packed" or "branches".')
    form: Literal["answer", "vote", "amounts"] = "answer"
    if signature.adds:
        form = "vote" if all(vote_weight(tree) == 1 for tree in trees) else "amounts"
    is_own_number = form == "vote" or (form == "answer" and signature.returns != "value")
    splits, leaves, roots = _numbered(trees, form if is_own_number else None)

    def array(name: str, purpose: str, values: Sequence[float], columns: int = 0, type: str = "") -> Array:
        if not type and max(values) >= 2**32:
            raise UnfitLayoutError(
                'These leaves are too wide for a table. Use layout "packed" or "branches".'
            )
        typed = np.array(values, dtype=type or narrowest(int(min(values)), int(max(values))))
        return Array.for_chip(chip, f"{signature.name}_{name}", purpose, typed, columns)

    def link(number: int) -> int:
        return number if number >= 0 else len(splits) + ~number

    rows, limits, routes = list[int](), list[int](), list[int]()
    for split, children in splits:
        role = keys.roles[split.feature]
        if isinstance(split, Switch):
            rows += role * keys.sides, len(split.routes) - 1, 0
            limits.append(len(routes))
            routes += (link(children[route]) for route in split.routes)
        else:
            rows += role * keys.sides + keys.is_flipped(split), *map(link, children)
            limits.append(keys.limit(split))
    firsts, values = [tree.first_score for tree in trees], [value for leaf in leaves for value in leaf]
    value_type = "float32" if signature.returns == "value" else ""
    arrays = [
        array("nodes", "Each split's key and its left and right links.", rows + routes, 12)
        if splits
        else None,
        array("limits", "The largest key that each split sends left.", limits) if splits else None,
        array("roots", "The first link of each tree.", list(map(link, roots))) if signature.adds else None,
        array("firsts", "The first score that each tree adds to.", firsts)
        if signature.adds and any(firsts)
        else None,
        array("values", "The values of each leaf.", values, width * (width > 1), value_type)
        if values
        else None,
    ]
    index_type = narrowest(0, max([*rows, *routes, *map(link, roots), len(trees)]), native_bits(chip))
    cost = _cost([own for own in arrays if own], keys, trees, chip)
    nodes, limit_array, root_array, first_array, value_array = arrays
    return Table(
        signature, keys, len(splits), index_type, nodes, limit_array, root_array, first_array, value_array,
        form, width, link(roots[0]), cost,
    )  # fmt: skip


def _numbered(
    trees: Sequence[Tree], own_number: Literal["answer", "vote", "amounts"] | None
) -> tuple[list[tuple[Split, tuple[int, ...]]], list[tuple[float, ...]], list[int]]:
    """List the distinct splits and leaves, and the roots. Split n is named n, and leaf n is named ~n."""
    splits: dict[tuple[Split, tuple[int, ...]], int] = {}
    leaves: dict[tuple[float, ...], int] = {}
    roots = []
    for tree in trees:
        built: list[int] = []
        for node in reversed(tree.nodes):
            if not isinstance(node, Leaf):
                children = tuple(built.pop() for _ in range(node.arity))
                built.append(splits.setdefault((node, children), len(splits)))
            elif own_number:
                built.append(~(leader(node) if own_number == "vote" else int(node.values[0])))
            else:
                built.append(~leaves.setdefault(node.values, len(leaves)))
        roots += built
    return list(splits), list(leaves), roots


def _cost(arrays: Sequence[Array], keys: Keys, trees: Sequence[Tree], chip: ChipName) -> Cost:
    prices = PRICES[chip]
    parts = len(arrays) + keys.code_parts
    steps = sum(tree.mean_depth + len(tree.leaves[0].values) / 2 for tree in trees)
    per_step = prices.table_step * (1 if "key" in keys.support else 0.6)
    return Cost(sum(own.values.nbytes for own in arrays) + parts * prices.walker_part, steps * per_step)

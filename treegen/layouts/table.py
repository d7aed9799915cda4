"""The table layout: one row for each split, and a loop that follows its links.

A link below the number of splits leads to that split, and any other to a leaf. Equal subtrees are
stored once, across all the trees.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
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

_Linked = tuple[Split, tuple[int, ...]]


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"

    signature: Signature
    keys: Keys
    split_count: int
    index_type: str
    link_bits: int
    """If not 0, each split's three numbers share one word."""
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
        """Holds a row that is one word, or else the place of a row."""
        largest = int(self.nodes.values.max()) if self.nodes and self.link_bits else 3 * self.split_count
        return narrowest(0, largest, np.dtype(self.index_type).itemsize * 8)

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
    rows, limits, routes = _rows(splits, keys)
    link_bits = 0 if routes else _link_bits(rows, chip)
    firsts, values = [tree.first_score for tree in trees], [value for leaf in leaves for value in leaf]

    def array(name: str, purpose: str, own: Sequence[float], columns: int = 0) -> Array | None:
        if not own:
            return None
        are_floats = name == "values" and signature.returns == "value"
        if not are_floats and max(own) >= 2**32:
            raise UnfitLayoutError('These leaves are too wide for a table. Use layout "packed".')
        typed = np.array(own, dtype="float32" if are_floats else narrowest(int(min(own)), int(max(own))))
        return Array.for_chip(chip, f"{signature.name}_{name}", purpose, typed, columns)

    if link_bits:
        words = [(role << link_bits | right) << link_bits | left for role, left, right in rows]
        nodes = array(
            "nodes", f"Each split's key, above its right and left links of {link_bits} bits.", words
        )
    else:
        nodes = array("nodes", "Each split's key and its left and right links.", [*chain(*rows), *routes], 12)
    table = Table(
        signature,
        keys,
        split_count=len(splits),
        index_type=narrowest(0, max(len(trees), *chain(*rows), *routes, *roots), native_bits(chip)),
        link_bits=link_bits,
        nodes=nodes,
        limits=array("limits", "The largest key that each split sends left.", limits),
        roots=array("roots", "The first link of each tree.", roots if signature.adds else []),
        firsts=array("firsts", "The first score that each tree adds to.", firsts if any(firsts) else []),
        values=array("values", "The values of each leaf.", values, width if width > 1 else 0),
        form=form,
        width=width,
        root=roots[0],
        cost=Cost(0, 0),
    )
    return replace(table, cost=_cost(table.arrays, keys, trees, chip))


def _rows(splits: Sequence[_Linked], keys: Keys) -> tuple[list[tuple[int, ...]], list[int], list[int]]:
    """Return each split's three numbers and its limit, and the links of the splits on categories."""
    rows, limits, routes = list[tuple[int, ...]](), list[int](), list[int]()
    for split, links in splits:
        role = keys.roles[split.feature] * keys.sides
        if isinstance(split, Switch):
            rows.append((role, len(split.routes) - 1, 0))
            limits.append(len(routes))
            routes += (links[route] for route in split.routes)
        else:
            rows.append((role + keys.is_flipped(split), *links))
            limits.append(keys.limit(split))
    return rows, limits, routes


def _link_bits(rows: Sequence[tuple[int, ...]], chip: ChipName) -> int:
    """Return the bits of a link if a row is smaller as one word than as three numbers, and otherwise 0."""
    if not rows:
        return 0
    role_bits, *links = (max(column).bit_length() for column in zip(*rows, strict=True))
    room = 16 if max(role_bits, *links) <= 8 or chip == "avr" else 32  # an AVR shifts long words slowly
    return max(links) if role_bits + 2 * max(links) <= room else 0


def _numbered(
    trees: Sequence[Tree], own_number: Literal["answer", "vote", "amounts"] | None
) -> tuple[list[_Linked], list[tuple[float, ...]], list[int]]:
    """List the distinct splits with their links, the distinct leaves, and the link to each root."""
    splits: dict[_Linked, int] = {}  # until they are all counted, leaf n is named ~n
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

    def link(number: int) -> int:
        return number if number >= 0 else len(splits) + ~number

    linked = [(split, tuple(map(link, children))) for split, children in splits]
    return linked, list(leaves), list(map(link, roots))


def _cost(arrays: Sequence[Array], keys: Keys, trees: Sequence[Tree], chip: ChipName) -> Cost:
    prices = PRICES[chip]
    parts = len(arrays) + keys.code_parts
    steps = sum(tree.mean_depth + len(tree.leaves[0].values) / 2 for tree in trees)
    per_step = prices.table_step * (1 if "key" in keys.support else 0.6)
    return Cost(sum(own.values.nbytes for own in arrays) + parts * prices.walker_part, steps * per_step)

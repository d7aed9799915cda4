"""Trees as a list of records, in pre-order, before any field has a width.

A record has a role and a value. A split's role is the key that it tests, and a numeric split's value
is its limit. No record points to another: the walker passes over a subtree by counting its records,
or in one step where a jump record stands before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from treegen.layouts.keys import Keys
from treegen.layouts.packed.decimals import Decimals, as_decimals
from treegen.model import UNKNOWN, Leaf, Switch, Threshold, Tree

Field: TypeAlias = tuple[int, int]
"""A value and its width in bits."""


@dataclass(frozen=True)
class LeafCode:
    """How a leaf becomes a value, and any fields after it."""

    value: int
    fields: Sequence[Field] = ()


@dataclass
class Records:
    keys: Keys
    roles: list[int] = field(default_factory=list)
    values: list[int] = field(default_factory=list)
    trailers: list[Sequence[Field]] = field(default_factory=list)
    jumps: dict[int, int] = field(default_factory=dict)
    """For the place of each jump, the place of the record that it leads to."""
    tree_starts: list[int] = field(default_factory=list)
    decimals: Decimals | None = None
    most_to_pass: int = 0
    """A bound on the subtrees that the walker can have yet to pass."""
    mean_visited: float = 0.0
    mean_passed: float = 0.0
    """Records that a walk through all the trees reads only to pass over them."""

    @property
    def jump_role(self) -> int:
        return self.keys.count

    @property
    def leaf_role(self) -> int:
        return self.keys.count + 1

    def add_tree(self, tree: Tree, leaves: Sequence[LeafCode], longest_scan: int) -> None:
        """Append a tree, with a jump over each subtree that may be passed and is longer than a scan."""
        self.tree_starts.append(len(self.roles))
        codes = dict(
            zip((place for place, children in enumerate(tree.children) if not children), leaves, strict=True)
        )
        self.most_to_pass = max(self.most_to_pass, max(tree.depths) * max(node.arity for node in tree.nodes))
        self.mean_visited += tree.mean_depth + 1
        pending = [(0, False)]
        open_jumps: list[tuple[int, int]] = []  # each lands once `pending` is back to this length
        while pending:
            while open_jumps and open_jumps[-1][1] == len(pending):
                self.jumps[open_jumps.pop()[0]] = len(self.roles)
            position, may_be_passed = pending.pop()
            node, children = tree.nodes[position], tree.children[position]
            if may_be_passed and tree.sizes[position] > longest_scan:
                open_jumps.append((len(self.roles), len(pending)))
                self._add(self.jump_role, 0)
            if isinstance(node, Leaf):
                self._add(self.leaf_role, codes[position].value, codes[position].fields)
            elif isinstance(node, Threshold):
                # Missing values go the likelier way, so their child comes first and shortens most walks.
                is_flipped = self.keys.is_flipped(node)
                children = children[::-1] if is_flipped else children
                flip = [(is_flipped, 1)] if self.keys.missing == "either" else []
                self._add(self.keys.roles[node.feature], self.keys.limit(node), flip)
            else:
                self._add(self.keys.roles[node.feature], node.arity - 1, self._routes(node))
            before = 0
            for child in children:
                self.mean_passed += before * tree.shares[child]
                before += 1 if tree.sizes[child] > longest_scan else tree.sizes[child]
            pending += ((child, child != children[-1]) for child in reversed(children))

    def with_decimals(self) -> "Records | None":
        """Return these records with their limits as decimals, if that is likely to be shorter."""
        roles, values = np.array(self.roles), np.array(self.values, dtype=np.int64)
        is_limit, features = roles < self.keys.first_category, self.keys.inputs.features
        float_roles = [role for index, role in self.keys.roles.items() if features[index].type == "float32"]
        if not (found := as_decimals(values[is_limit], np.isin(roles[is_limit], float_roles))):
            return None
        decimals, values[is_limit] = found
        return replace(self, values=values.tolist(), decimals=decimals)

    def _add(self, role: int, value: int, trailer: Sequence[Field] = ()) -> None:
        self.roles.append(role)
        self.values.append(value)
        self.trailers.append(trailer)

    def _routes(self, split: Switch) -> list[Field]:
        """Codes past the last one listed go where UNKNOWN does."""
        last = max(code for code, route in enumerate(split.routes) if route != split.routes[UNKNOWN])
        width = (split.arity - 1).bit_length()
        return [(last, self.keys.code_width), *((route, width) for route in split.routes[: last + 1])]

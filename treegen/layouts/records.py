"""Trees as a list of records, in pre-order, before any field has a width.

A record has a role and a value. A split's role is the key that it tests, and a numeric split's value
is its limit. No record points to another: the walker passes over a subtree by counting its records,
or in one step where a jump record stands before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from treegen.layouts.keys import Keys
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

    @property
    def jump_role(self) -> int:
        return self.keys.count

    @property
    def leaf_role(self) -> int:
        return self.keys.count + 1

    def add_tree(self, tree: Tree, leaves: Sequence[LeafCode], longest_scan: int) -> None:
        """Append a tree, with a jump over each subtree of more than `longest_scan` nodes that may be passed."""
        self.tree_starts.append(len(self.roles))
        jumped = {
            child for children in tree.children for child in children[:-1] if tree.sizes[child] > longest_scan
        }
        landings: dict[int, list[int]] = {}
        codes = iter(leaves)
        for position, node in enumerate(tree.nodes):
            for jump in landings.pop(position, ()):
                self.jumps[jump] = len(self.roles)
            if position in jumped:
                landings.setdefault(position + tree.sizes[position], []).append(len(self.roles))
                self._add(self.jump_role, 0)
            if isinstance(node, Leaf):
                code = next(codes)
                self._add(self.leaf_role, code.value, code.fields)
            elif isinstance(node, Threshold):
                self._add(self.keys.roles[node.feature], self.keys.limit(node), self.keys.side_fields(node))
            else:
                self._add(self.keys.roles[node.feature], node.arity - 1, self._routes(node))

    def _add(self, role: int, value: int, trailer: Sequence[Field] = ()) -> None:
        self.roles.append(role)
        self.values.append(value)
        self.trailers.append(trailer)

    def _routes(self, split: Switch) -> list[Field]:
        """Codes past the last one listed go where UNKNOWN does."""
        last = max(code for code, route in enumerate(split.routes) if route != split.routes[UNKNOWN])
        width = (split.arity - 1).bit_length()
        return [(last, self.keys.code_width), *((route, width) for route in split.routes[: last + 1])]

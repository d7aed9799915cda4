"""Joining two-way splits on one column into the multiway split that they amount to."""

from treegen.model import Node, Switch, Tree


def merge_switches(tree: Tree) -> Tree:
    """Make one Switch of any that directly follow each other on one feature. No answer changes."""

    def expand(position: int) -> tuple[Node, tuple[int, ...]]:
        split = tree.nodes[position]
        if not isinstance(split, Switch):
            return split, tree.children[position]
        ends = []
        for code in range(len(split.routes)):
            end = position
            while isinstance(node := tree.nodes[end], Switch) and node.feature == split.feature:
                end = tree.children[end][node.routes[code]]
            ends.append(end)
        # Children follow the order of the categories. Code 0, for unknown ones, joins one of them.
        ways = {end: way for way, end in enumerate(dict.fromkeys([*ends[1:], ends[0]]))}
        return Switch(split.feature, tuple(ways[end] for end in ends)), tuple(ways)

    return Tree.unfold(0, expand)

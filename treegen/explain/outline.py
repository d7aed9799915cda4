"""A tree as a list of worded nodes, and as indented text."""

from dataclasses import dataclass

from treegen.explain.outcomes import outcome, pick_tree, row_count, with_support
from treegen.model import Leaf, Model
from treegen.model.wording import describe, printable


@dataclass(frozen=True)
class Branch:
    """A node and the way into it. The text has no control characters, and is not escaped for any format."""

    node: int
    """The position in `tree.nodes`."""
    parent: int | None
    depth: int
    condition: str
    """What sends a row here from the parent."""
    text: str
    """The column that is asked about, or a leaf's answer, or the size of a subtree that is not shown."""
    is_end: bool


def outline(model: Model, tree: int = 0, *, max_depth: int | None = None) -> list[Branch]:
    """List a tree's nodes in pre-order. Whatever lies below `max_depth` is summed up."""
    chosen = pick_tree(model, tree)
    branches: list[Branch] = []
    pending: list[tuple[int, int | None, str]] = [(0, None, "")]
    while pending:
        position, parent, condition = pending.pop()
        node, depth = chosen.nodes[position], chosen.depths[position]
        weight = chosen.weights[position] if chosen.counts_rows else None
        is_end = isinstance(node, Leaf) or (max_depth is not None and depth >= max_depth)
        if isinstance(node, Leaf):
            text = with_support(outcome(model, chosen, node), weight)
        elif is_end:
            leaves = chosen.leaves_before[position + chosen.sizes[position]] - chosen.leaves_before[position]
            text = f"... {leaves:,} leaves"
            text += "" if weight is None else f" ({row_count(weight)})"
        else:
            feature = model.features[node.feature]
            text = printable(feature.name)
            for way, child in reversed(list(enumerate(chosen.children[position]))):
                pending.append((child, position, describe(feature, node, way)))
        branches.append(Branch(position, parent, depth, condition, text, is_end))
    return branches


def tree_text(model: Model, tree: int = 0, *, max_depth: int | None = None, numbered: bool = False) -> str:
    """Show a tree with one line a branch.

    `numbered` starts each line with the number of the node that it leads to, as `gains` takes it.
    """
    root, *branches = outline(model, tree, max_depth=max_depth)
    if not branches:
        return f"always {root.text}" if len(model.trees[tree].nodes) == 1 else root.text
    width = len(str(branches[-1].node))
    return "\n".join(
        (f"{branch.node:>{width}}  " if numbered else "")
        + "|  " * (branch.depth - 1)
        + (f"{branch.condition}: {branch.text}" if branch.is_end else branch.condition)
        for branch in branches
    )

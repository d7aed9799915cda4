"""A lone tree with its busy paths as branches, and only its rare subtrees in a table."""

from dataclasses import replace

import numpy as np

from treegen.layouts.branches import Branches
from treegen.layouts.costs import Cost
from treegen.layouts.inputs import Inputs
from treegen.layouts.parts import Signature, as_numbers, narrowest
from treegen.layouts.table.tuning import TableWalker, Thrift, as_table
from treegen.model import Leaf, Node, Tree
from treegen.passes import relabel
from treegen.targets import Options


def with_busy_paths(
    signature: Signature, tree: Tree, inputs: Inputs, options: Options, thrift: Thrift
) -> tuple[TableWalker, Branches, Cost] | None:
    """Return None if `options.branch_flash` is too little for one split."""
    if not options.branch_flash:
        return None
    splits = np.flatnonzero(np.array(tree.sizes) > 1)
    each = Branches(signature, tree, inputs.features, options).cost.flash / max(len(splits), 1)
    count = min(int(options.branch_flash / each), len(splits) - 1)
    if count < 1:
        return None
    # No node is busier than its parent, which comes before it, so these hang together.
    busy = set(splits[np.argsort(-np.array(tree.shares)[splits], kind="stable")[:count]].tolist())
    numbers, lowest = as_numbers(signature, [leaf.values[0] for leaf in tree.leaves])
    tree, first = relabel(tree, zip(numbers)), max(numbers) + 1
    rare = sorted(
        child for own in busy for child in tree.children[own] if child not in busy and tree.children[child]
    )
    subtrees = [Tree(tree.nodes[own : own + tree.sizes[own]]) for own in rare]
    walker = as_table(replace(signature, returns="number"), subtrees, inputs, options.chip, thrift)
    places = dict(zip(rare, (first + walker.records.tree_starts).tolist(), strict=True))

    def expand(position: int) -> tuple[Node, tuple[int, ...]]:
        if position in places:
            return Leaf((places[position],), tree.weights[position]), ()
        return tree.nodes[position], tree.children[position]

    purpose = f"The busiest paths. They give an answer, or {first} plus a position in the table."
    own = Signature("busy", "number", purpose, narrowest(0, max(places.values()), options.traits.word_bits))
    branches = Branches(own, Tree.unfold(0, expand), inputs.features, options)
    walker = replace(walker, signature=signature, lowest_answer=lowest, busy=(own, first))
    share = sum(tree.shares[own] for own in rare)
    return walker, branches, branches.cost + Cost(walker.cost.flash, share * walker.cost.cycles)

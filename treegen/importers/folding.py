"""Restating a source's trees in terms of its raw inputs."""

from collections.abc import Sequence
from dataclasses import replace

from treegen.importers.fold_categories import fold_categories
from treegen.importers.fold_numbers import fold_numbers
from treegen.importers.folds import Folds
from treegen.importers.holes import cut_out
from treegen.importers.pipelines import unread_inputs
from treegen.importers.source import Source
from treegen.model import Feature, Leaf, Model, Node, Split, Tree, column_names


def fold(source: Source) -> Model:
    draft, intake = source.draft.model, source.intake
    on_categories: dict[int, list[Split]] = {}
    on_numbers: dict[int, list[Split]] = {}
    for split in dict.fromkeys(split for tree in draft.trees for split in tree.splits):
        group = on_categories if source.input_of(split.feature).feature.is_category else on_numbers
        group.setdefault(split.feature, []).append(split)

    features = _features(source)
    places = {index: place for place, index in enumerate(features)}
    category_folds, with_missing = fold_categories(source, on_categories, places)
    number_folds, ranges, holes = fold_numbers(source, on_numbers, places)
    for index in with_missing:
        features[index] = replace(features[index], categories=(*features[index].categories, None))
    for index, missing in ranges.items():
        features[index] = replace(features[index], missing=missing)

    folds = category_folds | number_folds
    trees = [_rebuilt(tree, folds) for tree in draft.trees]
    model = replace(
        draft,
        features=tuple(features.values()),
        trees=tuple(cut_out(trees, holes) if holes else trees),
        named=bool(intake.names or column_names(intake.data)),
    )
    if len(model.classes) == 1 and model.link != "identity":  # boosting that saw one class is sure of it
        return replace(model, trees=(Tree((Leaf((1.0,)),)),), base=(0.0,), divisor=1.0, link="identity")
    return model


def _features(source: Source) -> dict[int, Feature]:
    """Leave out the inputs that the pipeline drops unread, unless positions are all that name the rest."""
    intake = source.intake
    unread = unread_inputs([each.usage for each in intake.inputs], source.columns) if intake.names else ()
    return {index: each.feature for index, each in enumerate(intake.inputs) if index not in unread}


def _rebuilt(tree: Tree, folds: Folds) -> Tree:
    nodes = list(tree.nodes)
    reshaped = {}
    for position, node in enumerate(nodes):
        if not isinstance(node, Leaf):
            split, children = folds[node]
            nodes[position] = split or node
            if children != (0, 1) or node.arity != 2:
                reshaped[position] = children

    def expand(position: int) -> tuple[Node, Sequence[int]]:
        while len(reshaped.get(position, ())) == 1:
            position = tree.children[position][reshaped[position][0]]
        children = tree.children[position]
        return nodes[position], [children[child] for child in reshaped.get(position, range(len(children)))]

    return Tree.unfold(0, expand, tree.first_score) if reshaped else Tree(tuple(nodes), tree.first_score)

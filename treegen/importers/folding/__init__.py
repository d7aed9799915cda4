"""Restating a source's trees in terms of its raw inputs."""

from collections.abc import Sequence
from dataclasses import replace

from treegen.importers.folding.category_splits import fold_categories
from treegen.importers.folding.folds import Folds
from treegen.importers.folding.holes import cut_out
from treegen.importers.folding.number_splits import fold_numbers
from treegen.importers.pipelines.predictor import Predictor
from treegen.importers.pipelines.tracing import unread_inputs
from treegen.model import Feature, Leaf, Model, Node, Split, Tree, column_names


def fold(predictor: Predictor) -> Model:
    fitted, intake = predictor.fitted.model, predictor.intake
    on_categories: dict[int, list[Split]] = {}
    on_numbers: dict[int, list[Split]] = {}
    for split in dict.fromkeys(split for tree in fitted.trees for split in tree.splits):
        group = on_categories if predictor.input_of(split.feature).feature.is_category else on_numbers
        group.setdefault(split.feature, []).append(split)

    features = _features(predictor)
    places = {index: place for place, index in enumerate(features)}
    category_folds, with_missing = fold_categories(predictor, on_categories, places)
    number_folds, ranges, holes = fold_numbers(predictor, on_numbers, places)
    for index in with_missing:
        features[index] = replace(features[index], categories=(*features[index].categories, None))
    for index, missing in ranges.items():
        features[index] = replace(features[index], missing=missing)

    folds = category_folds | number_folds
    trees = [_rebuilt(tree, folds) for tree in fitted.trees]
    model = replace(
        fitted,
        features=tuple(features.values()),
        trees=tuple(cut_out(trees, holes) if holes else trees),
        named=bool(intake.names or column_names(intake.data)),
    )
    if len(model.classes) == 1 and model.link != "identity":  # boosting that saw one class is sure of it
        return replace(model, trees=(Tree((Leaf((1.0,)),)),), base=(0.0,), divisor=1.0, link="identity")
    return model


def _features(predictor: Predictor) -> dict[int, Feature]:
    """Leave out the inputs that the pipeline drops unread, unless positions are all that name the rest."""
    intake = predictor.intake
    unread = unread_inputs([each.usage for each in intake.inputs], predictor.columns) if intake.names else ()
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

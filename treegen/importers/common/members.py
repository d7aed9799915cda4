"""Putting the members of an ensemble, each with columns of its own, on one set of columns."""

from collections.abc import Sequence
from dataclasses import replace

from treegen.errors import InputError
from treegen.model import UNKNOWN, Feature, Model, Node, Switch, Threshold, Tree


def pool(
    features: Sequence[Feature], members: Sequence[tuple[Model, Sequence[int]]]
) -> tuple[tuple[Feature, ...], list[list[Tree]]]:
    """Return the shared features and each member's trees. A member comes with the places of its columns."""
    views: dict[int, list[Feature]] = {}
    for model, places in members:
        for feature, place in zip(model.features, places, strict=True):
            views.setdefault(place, []).append(feature)
    shared = tuple(_united(feature, views.get(place, [feature])) for place, feature in enumerate(features))
    return shared, [
        [_moved(tree, model, places, shared) for tree in model.trees] for model, places in members
    ]


def _united(feature: Feature, views: list[Feature]) -> Feature:
    if len({(view.is_category, view.rounding, view.missing) for view in views}) > 1:
        raise InputError(
            f"The members of this ensemble read column {feature.name!r} in different ways. "
            "Fit them all with the same categorical columns and missing values."
        )
    categories = dict.fromkeys(label for view in views for label in view.categories)
    return replace(views[0], name=feature.name, categories=tuple(categories))


def _moved(tree: Tree, model: Model, places: Sequence[int], shared: Sequence[Feature]) -> Tree:
    def moved(node: Node) -> Node:
        if isinstance(node, Threshold):
            return Threshold(places[node.feature], node.limit, node.missing_left)
        if isinstance(node, Switch):
            place, unknown = places[node.feature], node.routes[UNKNOWN]
            routes = dict(zip(model.features[node.feature].categories, node.routes[1:], strict=True))
            return Switch(
                place, (unknown, *(routes.get(label, unknown) for label in shared[place].categories))
            )
        return node

    return replace(tree, nodes=tuple(map(moved, tree.nodes)))

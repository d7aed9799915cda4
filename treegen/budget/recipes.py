"""Where each line of the search starts: a large tree or forest to prune, or nothing yet to boost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treegen.budget.binning import Bins, make_grid
from treegen.budget.moves import Nodes
from treegen.budget.problem import Problem
from treegen.budget.snapshot import Kind, Member, Snapshot

ANY_DEPTH = 64
_MOST_FEATURES = 64
_ROWS_TO_RANK_ON = 5000
_HUGE = 1e30  # scikit-learn takes no infinities
_MOST_BOOSTED_CLASSES = 64
_SHARP_CUTS = 48
_FEW_ROWS = 1000


@dataclass(frozen=True)
class Recipe:
    kind: Kind
    detail: float
    """About how many bits tell a number's limits apart."""
    is_sharp: bool = False
    """Whether the limits that matter most are also offered exactly."""
    trees: int = 1
    step: float = 1.0
    levels: int = 8
    deepest: int = ANY_DEPTH


SHARP_TREE = Recipe("tree", 5, is_sharp=True, levels=128)


def recipes(problem: Problem) -> list[Recipe]:
    """Small steps and fine limits do best with bytes to spare, and large steps and coarse limits without.

    The slowest come first, so that the cores finish together.
    """
    step = 1 / 4 if problem.class_count > 2 else 1 / 8 if problem.class_count else 1 / 32
    boosted = [
        Recipe("boosted trees", 5, is_sharp=True, step=step, deepest=6),
        Recipe("boosted trees", 3.3, step=2 * step, deepest=8),
        Recipe("boosted trees", 4, is_sharp=True, step=4 * step, deepest=10),
        Recipe("boosted trees", 3.3, step=4 * step, deepest=10),
    ]
    pruned = [Recipe("forest", 3.3, trees=3, levels=16), SHARP_TREE, Recipe("tree", 3.3, levels=32)]
    if len(problem) < _FEW_ROWS:  # too few are validated on to tell close rivals apart
        boosted, pruned = boosted[::2], pruned[:2]
    return pruned if problem.class_count > _MOST_BOOSTED_CLASSES else boosted + pruned


@dataclass(frozen=True)
class Survey:
    """What a quick look at the rows says is worth offering to the search."""

    features: Sequence[int]
    sharp_cuts: Sequence[tuple[int, float]]


def survey(problem: Problem, seed: int) -> Survey:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    features = np.arange(problem.rows.shape[1])
    if len(features) > _MOST_FEATURES:
        forest = ExtraTreesClassifier if problem.class_count else ExtraTreesRegressor
        judge = forest(40, max_features=min(0.3, 100 / len(features)), max_leaf_nodes=128, random_state=seed)
        few = problem.sample(_ROWS_TO_RANK_ON, seed)
        judge.fit(np.nan_to_num(np.clip(few.rows, -_HUGE, _HUGE)), *_targets(few))
        features = np.sort(np.argsort(-judge.feature_importances_, kind="stable")[:_MOST_FEATURES])
    values = np.nan_to_num(np.clip(problem.rows[:, features], -_HUGE, _HUGE), nan=2 * _HUGE)
    tree = _grow(problem, values, max_leaf_nodes=_SHARP_CUTS + 1, random_state=seed)
    inner = tree.feature >= 0
    cuts = zip(features[tree.feature[inner]].tolist(), tree.threshold[inner].tolist(), strict=True)
    return Survey(features.tolist(), list(cuts))


def start(recipe: Recipe, problem: Problem, found: Survey, splits: int, seed: int) -> Snapshot:
    """Return a first snapshot, with up to this many splits if it is to be pruned."""
    grid = make_grid(problem, found.features, recipe.detail, found.sharp_cuts if recipe.is_sharp else ())
    if recipe.kind != "boosted trees":
        return _grown(recipe, problem, grid, splits, seed)
    if problem.class_count:
        sizes = np.log(np.bincount(problem.labels, problem.weights, problem.class_count) + 0.5)
        base, step = sizes[1:] - sizes[0] if len(sizes) == 2 else sizes - sizes.max(), recipe.step
    else:
        base, step = np.array([problem.labels.mean()]), 2.0 ** math.floor(math.log2(problem.spread))
    base = np.round(base / step) * step
    return Snapshot(recipe.kind, grid, (), tuple(base.tolist()), recipe.deepest, recipe.step, recipe.levels)


def _grown(recipe: Recipe, problem: Problem, grid: Bins, splits: int, seed: int) -> Snapshot:
    bins, members, base = grid.bins(problem.rows), [], (0.0,) * problem.class_count
    trees = [
        _grow(
            problem,
            bins,
            max_leaf_nodes=1 + max(1, splits // recipe.trees),
            max_depth=recipe.deepest,
            max_features=None if recipe.trees == 1 else 0.5,
            random_state=(seed + number) % 2**32,
        )
        for number in range(recipe.trees)
    ]
    if problem.class_count:
        for number, tree in enumerate(trees):
            named = np.unique(problem.labels)[tree.value[:, 0].argmax(axis=1)]
            # The first tree's heavier vote breaks ties.
            step = 1.0 if recipe.trees == 1 else 2.0 if number else 3.0
            members.append(Member(_nodes(tree, named), None, step, problem.class_count))
    else:
        means = [tree.value[:, 0, 0] * problem.spread + problem.labels.mean() for tree in trees]
        low, high = min(map(np.min, means)), max(map(np.max, means))
        step = 2.0 ** math.ceil(
            math.log2((high - low or problem.spread) / (recipe.levels - 2) / recipe.trees)
        )
        base = (math.floor(low / step) * step,)
        for tree, own in zip(trees, means, strict=True):
            given = np.round((own - base[0]) / recipe.trees / step).astype(int)
            members.append(Member(_nodes(tree, given), 0, step, recipe.levels))
    return Snapshot(recipe.kind, grid, members, base, recipe.deepest)


def _targets(problem: Problem) -> tuple[Any, Any]:
    labels = problem.labels
    return labels if problem.class_count else (labels - labels.mean()) / problem.spread, problem.weights


def _grow(problem: Problem, values: Any, **settings: Any) -> Any:
    """scikit-learn grows a tree best split first, which is what pruning should start from."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree = DecisionTreeClassifier(criterion="entropy") if problem.class_count else DecisionTreeRegressor()
    return tree.set_params(**settings).fit(values, *_targets(problem)).tree_


def _nodes(tree: Any, given: Any) -> Nodes:
    """The tree was grown on bins, so a threshold lies just above its cut."""
    lefts, rights, cuts = (
        own.astype(int).tolist() for own in (tree.children_left, tree.children_right, tree.threshold)
    )
    nodes, pending = [], [0]
    while pending:
        if lefts[node := pending.pop()] < 0:
            nodes.append(~int(given[node]))
        else:
            nodes.append(cuts[node])
            pending += rights[node], lefts[node]
    return nodes

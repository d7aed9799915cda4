"""How many rows reached a node, and what each class's rows counted for."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from treegen.importers.common.fitted_trees import stated_weights
from treegen.importers.common.rounding import Floats
from treegen.model import Label, Leaf, Tree

_TREES_CONSULTED = 20


def draws_evenly(ensemble: Any) -> bool:
    """Tell whether every row was as likely as any other to be drawn for a member."""
    return not getattr(ensemble, "class_weight", None) and getattr(ensemble, "_sample_weight", None) is None


def row_counts(tree: Any, resampled: bool) -> Floats:
    """Count rows, not their weights. In an even resample, a row counts each time that it was drawn."""
    draws = tree.weighted_n_node_samples
    return np.asarray(draws if resampled and not (draws % 1).any() else tree.n_node_samples, np.float64)


def as_shares(tree: Tree) -> Tree:
    """Keep how the tree's rows divide among its leaves, and claim no count."""
    whole = tree.weights[0] or 1.0
    return Tree(tuple(Leaf(n.values, n.weight / whole) if isinstance(n, Leaf) else n for n in tree.nodes))


def class_weights(estimator: Any, classes: Sequence[Label]) -> tuple[float, ...]:
    """Return each class's factor, or nothing. What "balanced" came to is not kept, and so is worked out."""
    stated = getattr(estimator, "class_weight", None)
    if stated is None and len(classes) > 1 and hasattr(estimator, "tree_"):
        return _from_sample_weights(estimator.tree_)
    if not isinstance(stated, str):
        return stated_weights(estimator, classes)
    members = getattr(estimator, "estimators_", [estimator])[:_TREES_CONSULTED]
    if not hasattr(members[0], "tree_"):
        return ()
    trees = [member.tree_ for member in members]
    by_class = [tree.value[:, 0] * tree.weighted_n_node_samples[:, None] for tree in trees]
    if getattr(estimator, "bootstrap", False) and getattr(estimator, "_sample_weight", None) is not None:
        factors = _from_draws(estimator, np.sum([weights[0] for weights in by_class], axis=0))
    else:
        factors = _from_counts(np.vstack(by_class), np.concatenate([tree.n_node_samples for tree in trees]))
    return tuple(factors.round(9).tolist()) if len(factors) and np.ptp(factors) > 1e-9 else ()


def _from_counts(by_class: Floats, rows: Floats) -> Floats:
    """A node's rows are its weight in each class over that class's factor. Balanced, these average 1."""
    inverses, _, rank, _ = np.linalg.lstsq(by_class, rows, rcond=None)
    return inverses.mean() / inverses if rank == len(inverses) and (inverses > 0).all() else np.empty(0)


def _from_sample_weights(tree: Any) -> tuple[float, ...]:
    """Rows may have been weighted by their class. They were if such factors give whole rows at every node."""
    by_class, rows = tree.value[:, 0] * tree.weighted_n_node_samples[:, None], tree.n_node_samples
    if not len(factors := _from_counts(by_class, rows)) or np.ptp(factors) < 1e-9:
        return ()
    counts = by_class / factors
    counts *= rows[0] / counts[0].sum()
    is_exact = np.abs(counts - counts.round()).max() < 1e-4 and (counts.round().sum(axis=1) == rows).all()
    return tuple(factors.round(9).tolist()) if is_exact else ()


def _from_draws(forest: Any, draws_by_class: Floats) -> Floats:
    """A forest that draws rows by weight keeps the weights. How often each was drawn tells its class."""
    factors, groups = np.unique(forest._sample_weight, return_inverse=True)
    if len(factors) != len(draws_by_class):  # two classes are of one size, or rows had weights of their own
        return np.empty(0)
    drawn = np.concatenate(list(islice(forest._get_estimators_indices(), _TREES_CONSULTED)))
    draws = np.bincount(groups[drawn], minlength=len(factors))
    return np.asarray(factors[draws.argsort()][draws_by_class.argsort().argsort()])

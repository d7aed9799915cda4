"""XGBoost's JSON and UBJSON files.

Its loader trusts what it reads, and a bad index takes the whole process down. So a file is checked here
first, down to the arrays that treegen itself has no use for.
"""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from treegen.errors import InputError
from treegen.importers.common.fitted_trees import are_offsets, require
from treegen.importers.libraries.xgboost import ubjson
from treegen.importers.libraries.xgboost.document import (
    code_features,
    dropout_weights,
    forest_of,
    installed_release,
    read_trees,
    score_count,
)

_WRAPPERS = {"classifier": "XGBClassifier", "regressor": "XGBRegressor", "ranker": "XGBRanker"}


def open_file(path: Path, _may_run_code: bool) -> Any:
    """Return the wrapper that saved the file, which stops at its best iteration, or else a booster."""
    content = path.read_bytes()
    document = (ubjson.decode if content.startswith(b"{L") else json.loads)(content)
    learner, written_by = document["learner"], tuple(document["version"][:2])
    if written_by > installed_release():
        release = ".".join(map(str, written_by))
        raise InputError(
            f"XGBoost {release} wrote it, and older releases misread such files. Upgrade xgboost."
        )
    _check(learner)
    import xgboost

    kind = json.loads(learner["attributes"].get("scikit_learn", "{}")).get("_estimator_type")
    opened = getattr(xgboost, _WRAPPERS.get(kind, "Booster"))()
    with xgboost.config_context(verbosity=0):
        opened.load_model(bytearray(content))
    return opened


def _check(learner: Any) -> None:
    features, scores = code_features(learner), score_count(learner)
    forest, trees = forest_of(learner), read_trees(learner, features)
    require(int(forest["gbtree_model_param"]["num_trees"]) == len(trees), "it miscounts its trees")
    require(
        0 < int(forest["gbtree_model_param"]["num_parallel_tree"]) <= len(trees), "it miscounts its trees"
    )
    weights = dropout_weights(learner)
    require(weights is None or len(weights) == len(trees), "it miscounts its trees")
    require(
        are_offsets(forest.get("iteration_indptr", (0, len(trees))), len(trees)), "it miscounts its rounds"
    )
    require(len(learner.get("feature_types", ())) in (0, len(features)), "it miscounts its columns")
    for number, (tree, saved) in enumerate(zip(trees, forest["trees"], strict=True)):
        width = len(tree.leaves[0].values)
        require(saved["id"] == number, "its trees are out of order")
        require(
            0 <= tree.first_score <= scores - width and width in (1, scores), "a tree has no score to add to"
        )
        _check_tree(saved, len(features), width)
    if labels := forest.get("cats"):
        counts = [
            max(0, len(e["offsets"]) - 1) if "offsets" in e else len(e["values"]) for e in labels["enc"]
        ]
        require(len(counts) in (0, len(features)), "it miscounts its columns")
        starts = np.cumsum([0, *counts]).tolist() if counts else []
        require(list(labels["feature_segments"]) == starts, "it miscounts its categories")
        orders = [sorted(labels["sorted_idx"][start:end]) for start, end in pairwise(starts)]
        require(orders == [list(range(count)) for count in counts], "it miscounts its categories")
        texts = [entry for entry in labels["enc"] if len(entry.get("offsets", ()))]
        require(
            all(are_offsets(entry["offsets"], len(entry["values"])) for entry in texts), "a label is cut off"
        )
        require(all(0 not in entry["values"] for entry in texts), "a label is cut off")


def _check_tree(tree: Any, columns: int, width: int) -> None:
    left, right, parents = (np.asarray(tree[key]) for key in ("left_children", "right_children", "parents"))
    is_vector = width > 1
    if is_vector and ("leaf_weights" in tree) != (installed_release() >= (3, 2)):
        raise InputError(
            "XGBoost 3.2 changed how vector leaves are saved. Use the release that wrote the file."
        )
    needed = ["parents", "split_indices", "split_conditions", "default_left", *({"split_type"} & set(tree))]
    needed += ["loss_changes", "sum_hessian"] if not is_vector or "leaf_weights" in tree else []
    counted = [int(tree["tree_param"]["num_nodes"]), *(len(tree[key]) for key in needed)]
    require(len(tree["base_weights"]) == len(left) * width, "a tree's arrays differ in length")
    require(int(tree["tree_param"]["size_leaf_vector"]) >= 0, "a leaf has no values")
    require(set(counted) == {len(left)}, "a tree's arrays differ in length")
    require(int(tree["tree_param"]["num_feature"]) == columns, "it miscounts its columns")
    splits = np.flatnonzero(left != -1)
    require(((parents[1:] >= 0) & (parents[1:] < len(left))).all(), "a node's parent does not exist")
    require((parents[[left[splits], right[splits]]] == splits).all(), "a node has the wrong parent")
    require(parents[0] in (-1, 2**31 - 1), "the root has a parent")
    at_leaves = right[left == -1]
    require((at_leaves >= 0 if "leaf_weights" in tree else at_leaves == -1).all(), "a leaf has a child")
    # XGBoost's predictor takes the right child to follow the left.
    require((right[splits] == left[splits] + 1).all(), "a node's children are not side by side")
    if "categories" in tree:
        codes, sizes = np.asarray(tree["categories"]), np.asarray(tree["categories_sizes"])
        is_packed = [*tree["categories_segments"], len(codes)] == np.cumsum([0, *sizes]).tolist()
        is_marked = list(tree["categories_nodes"]) == np.flatnonzero(tree["split_type"]).tolist()
        require(
            is_packed and is_marked and (sizes > 0).all() and (codes >= 0).all(),
            "a split's categories are wrong",
        )

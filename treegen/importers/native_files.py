"""XGBoost's and LightGBM's own files.

Their loaders trust what they read, and a bad index takes the whole process down. So a file is checked here
first, down to the arrays that treegen itself has no use for.
"""

import json
from itertools import pairwise
from typing import Any

import numpy as np

from treegen.errors import InputError
from treegen.importers import lightgbm as lightgbm_reader
from treegen.importers import ubjson
from treegen.importers import xgboost as xgboost_reader
from treegen.importers.draft import require

_XGBOOST_WRAPPERS = {"classifier": "XGBClassifier", "regressor": "XGBRegressor", "ranker": "XGBRanker"}
_LIGHTGBM_HEADER = (
    *("version", "num_class", "num_tree_per_iteration", "label_index", "max_feature_idx"),
    *("feature_names", "feature_infos"),
)
_LIGHTGBM_TREE = (
    *("num_leaves", "num_cat", "split_feature", "threshold", "decision_type", "left_child", "right_child"),
    *("leaf_value", "leaf_count", "cat_boundaries", "cat_threshold"),
)


def open_xgboost(content: bytes) -> Any:
    """Return the wrapper that saved the file, which stops at its best iteration, or else a booster."""
    document = (ubjson.decode if content.startswith(b"{L") else json.loads)(content)
    learner, written_by = document["learner"], tuple(document["version"][:2])
    if written_by > xgboost_reader.installed_release():
        release = ".".join(map(str, written_by))
        raise InputError(
            f"XGBoost {release} wrote it, and older releases misread such files. Upgrade xgboost."
        )
    _check_xgboost(learner)
    import xgboost

    kind = json.loads(learner["attributes"].get("scikit_learn", "{}")).get("_estimator_type")
    opened = getattr(xgboost, _XGBOOST_WRAPPERS.get(kind, "Booster"))()
    with xgboost.config_context(verbosity=0):
        opened.load_model(bytearray(content))
    return opened


def _check_xgboost(learner: Any) -> None:
    features, scores = xgboost_reader.code_features(learner), xgboost_reader.score_count(learner)
    forest, trees = xgboost_reader.forest_of(learner), xgboost_reader.read_trees(learner, features)
    require(int(forest["gbtree_model_param"]["num_trees"]) == len(trees), "it miscounts its trees")
    require(
        0 < int(forest["gbtree_model_param"]["num_parallel_tree"]) <= len(trees), "it miscounts its trees"
    )
    weights = xgboost_reader.dropout_weights(learner)
    require(weights is None or len(weights) == len(trees), "it miscounts its trees")
    require(_spans(forest.get("iteration_indptr", (0, len(trees))), len(trees)), "it miscounts its rounds")
    require(len(learner.get("feature_types", ())) in (0, len(features)), "it miscounts its columns")
    for number, (tree, saved) in enumerate(zip(trees, forest["trees"], strict=True)):
        width = len(tree.leaves[0].values)
        require(saved["id"] == number, "its trees are out of order")
        require(
            0 <= tree.first_score <= scores - width and width in (1, scores), "a tree has no score to add to"
        )
        _check_xgboost_tree(saved, len(features), width)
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
        require(all(_spans(entry["offsets"], len(entry["values"])) for entry in texts), "a label is cut off")
        require(all(0 not in entry["values"] for entry in texts), "a label is cut off")


def _check_xgboost_tree(tree: Any, columns: int, width: int) -> None:
    left, right, parents = (np.asarray(tree[key]) for key in ("left_children", "right_children", "parents"))
    is_vector = width > 1
    if is_vector and ("leaf_weights" in tree) != (xgboost_reader.installed_release() >= (3, 2)):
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


def _spans(offsets: Any, total: int) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == total and (np.diff(offsets) >= 0).all())


def open_lightgbm(content: bytes) -> Any:
    """Return a booster. LightGBM is given only the fields that were checked."""
    whole = content.decode().replace("\r\n", "\n")
    text = lightgbm_reader.parse(whole)
    lightgbm_reader.read_trees(text, lightgbm_reader.code_features(text))
    _check_lightgbm(text, whole)
    lines = ["tree", *(f"{key}={text.header[key]}" for key in _LIGHTGBM_HEADER)]
    lines += [f"objective={text.header['objective']}"] if "objective" in text.header else []
    lines += ["average_output"] if "average_output" in text.header else []
    for number, tree in enumerate(text.trees):
        lines += ["", f"Tree={number}", *(f"{key}={tree[key]}" for key in _LIGHTGBM_TREE if key in tree), ""]
    lines += [
        "",
        "end of trees",
        "",
        "parameters:",
        f"[categorical_feature: {','.join(map(str, text.declared))}]",
    ]
    lines += ["", "end of parameters", "", f"pandas_categorical:{json.dumps(text.labels or None)}", ""]
    import lightgbm

    return lightgbm.Booster(model_str="\n".join(lines))


def _check_lightgbm(text: lightgbm_reader.Text, whole: str) -> None:
    scores = int(text.header["num_tree_per_iteration"])
    objective = text.header.get("objective", "custom")
    lightgbm_reader.meaning(objective, scores, None)
    says_classes = (
        f"num_class:{scores}" in objective.split() if objective.startswith("multi") else scores == 1
    )
    require(
        int(text.header["num_class"]) == scores and (says_classes or objective == "custom"),
        "it miscounts its classes",
    )
    require(len(text.header.get("tree_sizes", "").split()) in (0, len(text.trees)), "it miscounts its trees")
    # The labels of categories come last, so a file cut off among its parameters may have lost them.
    require(("\nparameters:" in whole) == ("\nend of parameters" in whole), "it ends too early")
    for tree in text.trees:
        bounds = [int(word) for word in tree.get("cat_boundaries", "0").split()]
        is_sound = _spans(bounds, len(tree.get("cat_threshold", "").split()))
        require(is_sound and len(bounds) == int(tree["num_cat"]) + 1, "a split's categories are wrong")

"""LightGBM's text files. Its loader trusts what it reads, so a file is checked here first."""

import json
from pathlib import Path
from typing import Any

from treegen.importers.common.fitted_trees import are_offsets, require
from treegen.importers.libraries.lightgbm.model_text import (
    ModelText,
    code_features,
    meaning,
    parse,
    read_trees,
)

_HEADER = (
    *("version", "num_class", "num_tree_per_iteration", "label_index", "max_feature_idx"),
    *("feature_names", "feature_infos"),
)
_TREE = (
    *("num_leaves", "num_cat", "split_feature", "threshold", "decision_type", "left_child", "right_child"),
    *("leaf_value", "leaf_count", "cat_boundaries", "cat_threshold"),
)


def open_file(path: Path, _may_run_code: bool) -> Any:
    """Return a booster. LightGBM is given only the fields that were checked."""
    whole = path.read_bytes().decode().replace("\r\n", "\n")
    text = parse(whole)
    read_trees(text, code_features(text))
    _check(text, whole)
    lines = ["tree", *(f"{key}={text.header[key]}" for key in _HEADER)]
    lines += [f"objective={text.header['objective']}"] if "objective" in text.header else []
    lines += ["average_output"] if "average_output" in text.header else []
    for number, tree in enumerate(text.trees):
        lines += ["", f"Tree={number}", *(f"{key}={tree[key]}" for key in _TREE if key in tree), ""]
    lines += [
        "",
        "end of trees",
        "",
        "parameters:",
        f"[categorical_feature: {','.join(map(str, text.declared))}]",
        f"[scale_pos_weight: {text.positive_weight}]",
    ]
    lines += ["", "end of parameters", "", f"pandas_categorical:{json.dumps(text.labels or None)}", ""]
    import lightgbm

    return lightgbm.Booster(model_str="\n".join(lines))


def _check(text: ModelText, whole: str) -> None:
    scores = int(text.header["num_tree_per_iteration"])
    objective = text.header.get("objective", "custom")
    meaning(objective, scores, None)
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
        is_sound = are_offsets(bounds, len(tree.get("cat_threshold", "").split()))
        require(is_sound and len(bounds) == int(tree["num_cat"]) + 1, "a split's categories are wrong")

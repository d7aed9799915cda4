"""The estimator for each kind of model, in sizes that suit a microcontroller."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.train.holdout import RowStructure
from treegen.train.settings import Settings

_LEAF_CHOICES = (4, 8, 16, 32, 64, 128, 256, 512)
_ROWS_TO_CHOOSE_ON = 20_000


def fit_scikit_learn(
    features: pd.DataFrame,
    label: "pd.Series[Any] | None",
    regression: bool,
    settings: Settings,
    structure: RowStructure,
) -> Any:
    """Fit a regression tree, a forest, boosted trees or, with no label, an isolation forest."""
    # Boosting fails on a column that holds no value.
    filled = [name for name, column in features.items() if column.notna().any()]
    if not filled:
        raise InputError("Every cell of the rows to fit on is missing. Give the table more values.")
    numbers = [name for name in filled if is_numeric_dtype(features[name])]
    steps = []
    if len(numbers) < features.shape[1]:
        texts = features[filled].drop(columns=numbers)
        parts = [
            ("categories", _encoder(texts, label, regression), list(texts)),
            ("numbers", "passthrough", numbers),
        ]
        steps.append(("encode", ColumnTransformer([part for part in parts if part[2]])))
    if label is None:
        learner = IsolationForest(
            n_estimators=settings.trees or 25,
            max_samples=min(128, len(features)),
            contamination=settings.false_alarms,
        )
    elif settings.model == "tree":
        learner = _regression_tree(
            steps[0][1].fit_transform(features) if steps else features, label, settings, structure
        )
    else:
        learner = _ensemble(label, regression, settings)
    learner.set_params(random_state=settings.seed)
    return (Pipeline([*steps, ("model", learner)]) if steps else learner).fit(features, label)


def _ensemble(label: "pd.Series[Any]", regression: bool, settings: Settings) -> Any:
    shared: dict[str, Any] = {"max_depth": settings.max_depth}
    class_count = 1 if regression else label.nunique()
    if settings.class_weight and settings.model == "forest":
        shared["class_weight"] = settings.class_weight
    elif settings.class_weight:
        # Boosting would forget what "balanced" came to. It looks weights up by the classes' places.
        sizes = np.unique(label, return_counts=True)[1]
        shared["class_weight"] = dict(enumerate((sizes.mean() / sizes).tolist()))
    if settings.model == "forest":
        forest = RandomForestRegressor if regression else RandomForestClassifier
        return forest(
            n_estimators=settings.trees or 10,
            criterion="squared_error" if regression else "entropy",
            max_features=0.5,  # so few trees must each be strong
            max_leaf_nodes=settings.max_leaves or int(np.clip(20 * class_count, 128, 512)),
            min_samples_leaf=settings.min_samples_leaf or 1,
            **shared,
        )
    trees_a_round = class_count if class_count > 2 else 1
    boosting = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    return boosting(
        max_iter=settings.trees or max(10, 50 // trees_a_round),
        learning_rate=0.3 if trees_a_round > 1 else 0.2,
        l2_regularization=1.0,
        max_leaf_nodes=settings.max_leaves or 16,
        min_samples_leaf=settings.min_samples_leaf or int(np.clip(len(label) // 100, 1, 10)),
        early_stopping=False,
        **shared,
    )


def _regression_tree(
    matrix: Any, label: "pd.Series[Any]", settings: Settings, structure: RowStructure
) -> Any:
    """Unless told, take the fewest leaves that come close to the best error on rows set aside."""
    tree = DecisionTreeRegressor(
        max_depth=settings.max_depth,
        max_leaf_nodes=settings.max_leaves,
        min_samples_leaf=settings.min_samples_leaf or 1,
        random_state=settings.seed,
    )
    if settings.max_leaves or not settings.prune or len(label) < 2:
        return tree
    rows = np.arange(0, len(label), 1 + len(label) // _ROWS_TO_CHOOSE_ON)
    x, y = np.asarray(matrix, dtype=np.float32)[rows], label.to_numpy()[rows]
    errors = np.zeros(len(_LEAF_CHOICES))
    for fold in structure.take(rows).split(seed=settings.seed).folds[:3]:
        for place, leaves in enumerate(_LEAF_CHOICES):
            tree.set_params(max_leaf_nodes=leaves).fit(x[fold.fit], y[fold.fit])
            errors[place] += ((tree.predict(x[fold.test]) - y[fold.test]) ** 2).sum()
    return tree.set_params(max_leaf_nodes=_LEAF_CHOICES[np.argmax(errors <= 1.02 * errors.min())])


def _encoder(texts: pd.DataFrame, label: "pd.Series[Any] | None", regression: bool) -> Any:
    """Number each column's categories so that those which behave alike lie on one side of a cut.

    With a label, unknown and missing categories are missing numbers. Without, they are rarer than the rarest.
    """
    orders = []
    for name, column in texts.items():
        if label is None:
            ranking = column.groupby(column, observed=True).size()
        else:
            outcome = label if regression else label == label.mode().iloc[0]
            ranking = outcome.groupby(column, observed=True).mean()
        require_within("categories", len(ranking), f"Column {name!r}", "Leave it out, or merge its values.")
        order = ranking.sort_values(kind="stable").index.tolist()
        # OrdinalEncoder insists that numbers are sorted.
        orders.append(order if isinstance(order[0], str) else sorted(order))
    unknown = -1 if label is None else np.nan
    return OrdinalEncoder(categories=orders, handle_unknown="use_encoded_value", unknown_value=unknown)

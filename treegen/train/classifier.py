"""ID3 as a scikit-learn estimator."""

from collections.abc import Collection
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import Leaf, Model, Tree, as_frame, column_names
from treegen.model.rows import encode
from treegen.train.feature_importance import importances
from treegen.train.features import feature_of, plain, text_as_categories
from treegen.train.id3.grower import Growth, grow
from treegen.train.id3.merging import merge_switches
from treegen.train.id3.pruning import limit_leaves, prune
from treegen.train.id3.samples import Samples
from treegen.train.id3.scan import TIE
from treegen.train.id3.weights import ClassWeight, read_labels, read_weights
from treegen.train.leaks import leave_out_leaks
from treegen.train.runs import Floats
from treegen.train.settings import Criterion, Progress

_FEW_ROWS = 100


class ID3Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A decision tree for tables as they come, with text columns and missing values.

    `ID3Classifier(criterion="gain", prune=False)` is textbook ID3.

    Parameters
    ----------
    criterion : "gain_ratio" or "gain"
        How columns compete for a node. Plain gain favours columns with many values.
    prune : bool
        Guard against overfitting: group categories, charge splits for their choices, and cut the tree back.
    confidence : float
        Lower values prune more.
    max_depth, max_leaves : int or None
        The most splits on a path, and the most leaves in the tree.
    min_samples_leaf : int or None
        The fewest rows in a leaf that has any. A row counts as its `sample_weight`.
    class_weight : "balanced", dict or None
        How much an error on each class matters.
    cuts : "auto", "cheap" or "middle"
        Where a limit lies between two values. "auto" is "cheap" with pruning, and "middle" without.
    categorical : "all", or column names or positions
        Numeric columns to treat as categories.
    keep : "all", or column names or positions
        Columns to use although they look like row numbers, IDs or timestamps.

    Attributes
    ----------
    model_ : treegen.Model
        The fitted tree. All predictions go through it.
    left_out_ : dict
        The columns that were left out, each with the reason.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "criterion": [StrOptions({"gain", "gain_ratio"})],
        "prune": ["boolean"],
        "confidence": [Interval(Real, 0, 0.5, closed="right")],
        "max_depth": [Interval(Integral, 1, None, closed="left"), None],
        "max_leaves": [Interval(Integral, 1, None, closed="left"), None],
        "min_samples_leaf": [Interval(Integral, 1, None, closed="left"), None],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "cuts": [StrOptions({"auto", "cheap", "middle"})],
        "categorical": ["array-like", set, StrOptions({"all"})],
        "keep": ["array-like", set, StrOptions({"all"})],
    }

    def __init__(
        self,
        criterion: Criterion = "gain_ratio",
        *,
        prune: bool = True,
        confidence: float = 0.15,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_samples_leaf: int | None = None,
        class_weight: ClassWeight = None,
        cuts: Literal["auto", "cheap", "middle"] = "auto",
        categorical: Literal["all"] | Collection[str | int] = (),
        keep: Literal["all"] | Collection[str | int] = (),
    ) -> None:
        self.criterion = criterion
        self.prune = prune
        self.confidence = confidence
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.min_samples_leaf = min_samples_leaf
        self.class_weight = class_weight
        self.cuts = cuts
        self.categorical = categorical
        self.keep = keep

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, progress: Progress | None = None) -> Self:
        """Grow the tree. A row of weight n counts as n rows. Weights that average below 1 are scaled up."""
        self._validate_params()
        frame = text_as_categories(self._frame(X, y, reset=True))
        require_within("rows", len(frame), "The table", "Train on a sample.")
        require_within("columns", frame.shape[1], "The table", "Leave some out.")
        classes, self.classes_ = read_labels(y)
        check_consistent_length(frame, classes)
        repeats, class_weights = read_weights(classes, self.classes_, sample_weight, self.class_weight)
        named, target = column_names(X) is not None, getattr(y, "name", None)
        categorical, keep = _chosen(self.categorical, frame, "categorical"), _chosen(self.keep, frame, "keep")
        self.left_out_ = leave_out_leaks(frame, keep) if named else {}
        if repeats is not None and not (counted := repeats > 0).all():
            frame, classes, repeats = frame[counted], classes[counted], repeats[counted]

        columns = {
            feature_of(str(name), column, name in categorical): column
            for name, column in frame.items()
            if name not in self.left_out_
        }
        encoded = (encode(column.to_frame(), [feature], False)[:, 0] for feature, column in columns.items())
        samples = Samples.of(tuple(columns), encoded, classes, len(self.classes_), repeats, class_weights)
        self.model_ = Model(
            tuple(columns),
            (self._grow(samples, progress),),
            base=(0.0,) * len(self.classes_),
            classes=tuple(map(plain, self.classes_)),
            named=named,
            target=target if isinstance(target, str) else "",
            source="ID3 tree",
            class_weights=() if class_weights is None else tuple(class_weights.tolist()),
        )
        if repeats is not None:  # a leaf records its rows, and not their weights
            nodes, reached = self.model_.trees[0].nodes, self.model_.leaves(self.model_.encode(frame))[:, 0]
            sizes = zip(nodes, np.bincount(reached, minlength=len(nodes)).tolist(), strict=True)
            tree = Tree(tuple(Leaf(n.values, float(rows)) if isinstance(n, Leaf) else n for n, rows in sizes))
            self.model_ = replace(self.model_, trees=(tree,))
        if progress:
            progress(1.0)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Floats:
        """Return the class fractions of the leaf that each row reaches."""
        check_is_fitted(self)
        if self.left_out_ and column_names(X) == [feature.name for feature in self.model_.features]:
            return self.model_.predict_proba(X)  # new rows need not have an ID or a timestamp
        return self.model_.predict_proba(self._frame(X, reset=False))

    def get_depth(self) -> int:
        check_is_fitted(self)
        return max(self.model_.trees[0].depths)

    def get_n_leaves(self) -> int:
        """Count every leaf, also those that no training row reached."""
        check_is_fitted(self)
        return self.model_.leaf_count

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the entropy that the tree removes."""
        check_is_fitted(self)
        shares = importances(self.model_)
        return np.array([shares.get(name, 0.0) for name in self._names])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _repr_html_(self) -> Any:
        """Jupyter shows the tree itself, once there is one."""
        return self.model_._repr_html_ if hasattr(self, "model_") else super()._repr_html_

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        if hasattr(self, "model_"):
            return {"text/plain": repr(self), "text/html": self._repr_html_()}
        return super()._repr_mimebundle_(**kwargs)

    @property
    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)]))

    def _frame(self, X: Any, y: Any = "no_validation", *, reset: bool) -> pd.DataFrame:
        """Check a table as scikit-learn does, but let each column keep its type."""
        if hasattr(X, "columns"):
            X = as_frame(X)  # an older scikit-learn finds no names in a newer Polars frame
        else:
            # Left to itself, NumPy would turn a list's numbers into text where they stand beside text.
            cells = object if isinstance(X, list | tuple) else None
            X = check_array(X, dtype=cells, ensure_all_finite=False, estimator=self)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        frame = as_frame(X).set_axis(self._names, axis=1).reset_index(drop=True)
        if reset and (frame.empty or frame.columns.has_duplicates):
            raise InputError(
                "The table needs at least one row and one column, and a different name for each column."
            )
        return frame

    def _grow(self, samples: Samples, progress: Progress | None) -> Tree:
        cheap = self.prune if self.cuts == "auto" else self.cuts == "cheap"
        growth = Growth(
            self.criterion,
            self.max_depth,
            self.min_samples_leaf or 0,
            grouped=self.prune,
            wary=self.prune,
            cheap_cuts=cheap,
        )
        flat = grow(samples, growth, progress)
        if self.prune:
            flat, surplus = prune(flat, self.confidence)
            # A few rows may bear out a split into all of a column's values, but not the two-way steps to it.
            if samples.code_counts.max() > 3 and flat.counts[0].sum() <= _FEW_ROWS:
                rival, rival_surplus = prune(grow(samples, replace(growth, grouped=False)), self.confidence)
                flat = rival if rival_surplus > surplus + TIE else flat
        tree = (limit_leaves(flat, self.max_leaves) if self.max_leaves else flat).tree()
        return merge_switches(tree) if self.prune else tree


def _chosen(choice: Collection[str | int], frame: pd.DataFrame, option: str) -> set[str]:
    names = list(frame.columns)
    if isinstance(choice, str):
        return set(names)
    known: dict[str | int, str] = {name: name for name in names} | dict(enumerate(names))
    for column in choice:
        if column not in known:
            raise InputError(
                f"`{option}` names {column!r}, which is not a column. Give a name, or a position from 0."
            )
    return {known[column] for column in choice}

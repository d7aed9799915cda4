"""The fitted models that are measured, each with rows that it has not seen."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import treegen

EXAMPLES = Path(__file__).parent.parent / "examples"
TIMED_ROWS = 100


@dataclass(frozen=True, eq=False)
class Case:
    table: str
    kind: str
    estimator: Any
    train: Any
    test: Any
    probabilities: bool = False
    """Whether the timed call gives the probabilities, and not just the class."""

    @property
    def title(self):
        return f"{self.kind}, {self.table}"

    @property
    def call(self):
        return "outputs" if self.probabilities else "predict"

    @cached_property
    def model(self):
        return treegen.convert(self.estimator, self.train)

    @cached_property
    def expected(self):
        """The source library's own answers: probabilities, values or the classes' indices."""
        if self.probabilities:
            return self.estimator.predict_proba(self.test)
        answers = self.estimator.predict(self.test)
        return np.searchsorted(self.estimator.classes_, answers) if self.model.is_classifier else answers


def fit(table, kind, estimator, x, y, probabilities=False):
    train, test, labels, _ = train_test_split(x, y, test_size=TIMED_ROWS, random_state=0)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return Case(table, kind, estimator.fit(train, labels), train, test, probabilities)


def from_csv(path):
    """Fit a lone tree, a forest with pure leaves and one with mixed leaves. The label is the last column."""
    frame = pd.read_csv(path)
    x, y = frame.iloc[:, :-1].to_numpy(np.float32), frame.iloc[:, -1].to_numpy()
    if np.array_equal(x, np.clip(x, -32767, 32767).round()):
        x = x.astype(np.int16)  # as a sensor would give them, and as emlearn likes them
    if y.dtype.kind == "f":
        estimators = {
            "Tree": DecisionTreeRegressor(max_leaf_nodes=128),
            "Soft forest": RandomForestRegressor(10, max_leaf_nodes=48),
        }
    else:
        y = np.unique(y, return_inverse=True)[1]
        estimators = {
            "Tree": DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=128),
            "Pure forest": RandomForestClassifier(10, max_samples=min(800, len(y) - TIMED_ROWS)),
            "Soft forest": _soft_forest(),
        }
    return [fit(path.stem, kind, estimator, x, y) for kind, estimator in estimators.items()]


@cache
def bundled():
    """Fit one model of each kind, on tables that come with scikit-learn or with treegen."""
    cancer = _load("cancer", datasets.load_breast_cancer, np.float32)
    digits = _load("digits", datasets.load_digits, np.int16)
    diabetes = _load("diabetes", datasets.load_diabetes, np.float32)
    # m2cgen fails unless the base score and the number of parallel trees are spelled out.
    boosting = {"max_depth": 3, "base_score": 0.5, "num_parallel_tree": 1, "n_jobs": 1}
    recipes = {
        "tree": ("Tree", DecisionTreeRegressor(max_leaf_nodes=128), diabetes),
        "integer tree": ("Integer tree", DecisionTreeClassifier(max_leaf_nodes=128), digits),
        "id3": ("Categorical ID3 tree", treegen.ID3Classifier(prune=False), _banded_sensors()),
        "forest": ("10-tree forest", RandomForestClassifier(10), cancer),
        "large forest": ("100-tree forest", RandomForestClassifier(100), cancer),
        "probabilities": ("Soft forest's probabilities", _soft_forest(), cancer),
        "boosted": ("XGBoost, 50 trees", XGBClassifier(n_estimators=50, **boosting), cancer),
        "boosted classes": (
            "XGBoost, 10 classes of 8 trees",
            XGBClassifier(n_estimators=8, **boosting),
            digits,
        ),
        "boosted values": (
            "XGBoost, 50 regression trees",
            XGBRegressor(n_estimators=50, **boosting),
            diabetes,
        ),
    }
    return {
        key: fit(table, kind, estimator, x, y, probabilities=key == "probabilities")
        for key, (kind, estimator, (table, x, y)) in recipes.items()
    }


def _soft_forest():
    return RandomForestClassifier(10, max_leaf_nodes=48, min_samples_leaf=3)


def _load(name, loader, dtype):
    x, y = loader(return_X_y=True)
    return name, x.astype(dtype), y


def _banded_sensors():
    """Cut each of the pump's readings into five named bands, so that every feature is a category."""
    frame = pd.read_csv(EXAMPLES / "sensors.csv").dropna()
    names = ["lowest", "low", "middle", "high", "highest"]
    bands = {name: pd.qcut(frame[name], 5, names) for name in ("vibration", "temperature", "current")}
    return "sensors", pd.DataFrame(bands).assign(mode=frame["mode"]).astype(str), frame["state"].to_numpy()

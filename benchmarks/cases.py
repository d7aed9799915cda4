"""The fitted models that are measured, each with rows that it has not seen."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype
from sklearn import datasets
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import treegen

EXAMPLES = Path(__file__).parent.parent / "examples"
TIMED_ROWS = 100

# Each is kept small enough that the other exporters' code can fit an AVR.
_RACED_CLASSIFIERS = {
    "Tree": DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=128),
    "Pure forest": RandomForestClassifier(n_estimators=10, max_samples=800),
    "Soft forest": RandomForestClassifier(n_estimators=10, max_leaf_nodes=48, min_samples_leaf=3),
}
_RACED_REGRESSORS = {
    "Tree": DecisionTreeRegressor(max_leaf_nodes=128),
    "Soft forest": RandomForestRegressor(n_estimators=10, max_leaf_nodes=48),
}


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


def fit(table, kind, recipe, x, y, probabilities=False):
    train, test, labels, _ = train_test_split(x, y, test_size=TIMED_ROWS, random_state=0)
    estimator, settings = clone(recipe), recipe.get_params()
    if "random_state" in settings:
        estimator.set_params(random_state=0)
    if settings.get("max_samples"):
        estimator.set_params(max_samples=min(settings["max_samples"], len(train)))
    return Case(table, kind, estimator.fit(train, labels), train, test, probabilities)


def from_csv(path):
    """Fit each raced kind of model that suits the file's last column."""
    readings = pd.read_csv(path)
    label = readings.pop(readings.columns[-1])
    if is_float_dtype(label):
        recipes = _RACED_REGRESSORS
    else:
        recipes, label = _RACED_CLASSIFIERS, label.astype("category").cat.codes
    x = _as_a_sensor_gives(readings)
    return [fit(path.stem, kind, recipe, x, label.to_numpy()) for kind, recipe in recipes.items()]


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
        "probabilities": ("Soft forest's probabilities", _RACED_CLASSIFIERS["Soft forest"], cancer),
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


def _as_a_sensor_gives(readings):
    """Use int16 where it holds every reading, since that is also the type that emlearn is best with."""
    floats = readings.to_numpy(np.float32)
    with np.errstate(invalid="ignore"):
        counts = floats.astype(np.int16)
    return counts if np.array_equal(counts, floats) else floats


def _load(name, loader, dtype):
    x, y = loader(return_X_y=True)
    return name, x.astype(dtype), y


def _banded_sensors():
    """Cut each of the pump's readings into five named bands, so that every feature is a category."""
    frame = pd.read_csv(EXAMPLES / "sensors.csv").dropna()
    names = ["lowest", "low", "middle", "high", "highest"]
    bands = {name: pd.qcut(frame[name], 5, names) for name in ("vibration", "temperature", "current")}
    return "sensors", pd.DataFrame(bands).assign(mode=frame["mode"]).astype(str), frame["state"].to_numpy()

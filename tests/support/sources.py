"""A catalogue of small fitted sources with their data, for every family that treegen imports.

`source(name)` fits on first use. `ONE_OF_EACH_FAMILY` suits slow targets, and `STRESS` names the extremes.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treegen

NUMBERS = ["speed", "load", "air temp"]
CATEGORIES = ["mode", "gear"]


@dataclass(frozen=True)
class Source:
    name: str
    family: str
    estimator: Any
    data: Any


def readings(rows=300, seed=0, gaps=False, categories=None):
    """Synthetic readings with one decimal, which float32 cannot hold. `categories` is their dtype."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal([3, 0, 20], [2, 1, 5], (rows, 3)).round(1), columns=NUMBERS)
    if categories:
        frame["mode"] = pd.Series(random.choice(["eco", "boost", "idle", "off"], rows), dtype=object)
        frame["gear"] = random.choice([10, 20, 30], rows)
    if gaps:
        frame = frame.mask((random.random(frame.shape) < 0.12) & (frame.columns != "gear"))
    return frame.astype(dict.fromkeys(CATEGORIES, "category")) if categories == "category" else frame


def wear(frame):
    """A noisy target that depends on every column, and on which cells are missing."""
    speed, load, temperature = (frame[name].to_numpy(float) for name in NUMBERS)
    value = np.nan_to_num(np.sin(speed), nan=1.5) + np.nan_to_num(load * (temperature - 20) / 5, nan=-1)
    if "mode" in frame:
        value += 1.5 * (frame["mode"] == "boost") - 2 * frame["mode"].isna() + (frame["gear"] == 20)
    return np.asarray(value) + np.random.default_rng(1).normal(0, 0.3, len(frame))


def grade(frame, classes=3):
    return pd.qcut(wear(frame), classes, labels=False)


def worn(frame):
    return grade(frame, 2)


def state(frame):
    return np.array(["good", "worn", "failing"])[grade(frame)]


def cycles(frame):
    return np.exp(wear(frame) / 2)


def both(frame):
    return np.column_stack([wear(frame), 10 * cycles(frame)])


def fit(estimator, target, **options):
    """Return the estimator fitted on `readings(**options)`, and those readings."""
    frame = readings(**options)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return estimator.fit(frame, target(frame)), frame


def fit_matrix(estimator, matrix, target):
    return estimator.fit(matrix, target), matrix


def xgb(kind, **options):
    return getattr(xgboost, f"XGB{kind}")(**{"n_estimators": 6, "max_depth": 3, "n_jobs": 1} | options)


def lgbm(kind, **options):
    small = {"n_estimators": 6, "num_leaves": 6, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
    return getattr(lightgbm, f"LGBM{kind}")(**small | options)


def small(kind, **options):
    rounds = "max_iter" if kind.startswith("Hist") else "n_estimators"
    return getattr(ensemble, kind)(**{rounds: 5, "random_state": 0} | options)


def tree(**options):
    return DecisionTreeClassifier(**{"max_depth": 5, "random_state": 0} | options)


def prepared(estimator, numbers=None, encoder=None, **options):
    """The usual pipeline: numbers are imputed and scaled, and categories are one-hot encoded."""
    numbers = numbers or make_pipeline(SimpleImputer(add_indicator=True), preprocessing.StandardScaler())
    encoder = encoder or preprocessing.OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(
        make_column_transformer((encoder, CATEGORIES), (numbers, NUMBERS), **options), estimator
    )


def _integers():
    frame = (readings() * 10).astype({"speed": "int8", "load": "int16", "air temp": "uint32"})
    frame["air temp"] *= 10_000_019
    frame["door"] = frame["load"] % 3 == 0
    return tree(max_depth=7).fit(frame, grade(readings())), frame


def _sentinel(estimator):
    frame = readings(gaps=True)
    return estimator.fit(frame.fillna(-999), grade(frame)), frame.fillna(-999)


def _category_codes():
    frame = readings(categories="object")
    codes = frame.drop(columns="mode")
    return lgbm("Regressor").fit(codes, wear(frame), categorical_feature=["gear"]), codes


def _booster(fitted):
    estimator, frame = fitted
    return estimator.booster_ if hasattr(estimator, "booster_") else estimator.get_booster(), frame


def _many_classes():
    labels = np.arange(600) % 300
    matrix = np.column_stack([labels % 20, labels // 20]).astype(float)
    return fit_matrix(tree(max_depth=None), matrix, labels)


def _many_features():
    matrix = np.vstack([np.eye(300), np.zeros((1, 300))])
    return fit_matrix(DecisionTreeRegressor(random_state=0), matrix, np.arange(301.0))


def _unanimous():
    matrix = np.repeat([[0.0], [1.0]], 20, axis=0)
    return fit_matrix(small("RandomForestClassifier", n_estimators=300), matrix, matrix[:, 0].astype(int))


def _deep():
    return fit_matrix(tree(max_depth=None), np.arange(1501.0)[:, None], np.arange(1501) % 2)


def _infinite_threshold():
    frame = readings(gaps=True)
    return tree().fit(frame, frame["load"].isna()), frame


_MIXED = {"gaps": True, "categories": "object"}
_NATIVE = {"gaps": True, "categories": "category"}
_CATALOGUE: dict[str, dict[str, Callable[[], tuple[Any, Any]]]] = {
    "tree": {
        "tree": lambda: fit(tree(), state, gaps=True),
        "tree-regressor": lambda: fit(DecisionTreeRegressor(max_depth=5), wear),
        "tree-of-integers": _integers,
        "search": lambda: fit(GridSearchCV(tree(), {"max_depth": [2, 4]}, cv=2), state),
    },
    "forest": {
        "random-forest": lambda: fit(small("RandomForestClassifier", max_depth=4), state, gaps=True),
        "extra-trees": lambda: fit(small("ExtraTreesClassifier", max_depth=4), worn),
        "forest-of-two-outputs": lambda: fit(small("RandomForestRegressor", max_depth=4), both),
    },
    "gradient boosting": {
        "gradient-boosting": lambda: fit(small("GradientBoostingClassifier"), state),
        "gradient-boosting-exponential": lambda: fit(
            small("GradientBoostingClassifier", loss="exponential"), worn
        ),
        "gradient-boosting-of-two-outputs": lambda: fit(
            MultiOutputRegressor(small("GradientBoostingRegressor")), both
        ),
    },
    "histogram boosting": {
        "histogram": lambda: fit(small("HistGradientBoostingClassifier", max_depth=3), state, **_NATIVE),
        "histogram-poisson": lambda: fit(
            small("HistGradientBoostingRegressor", loss="poisson"), cycles, gaps=True
        ),
    },
    "adaboost": {
        "adaboost": lambda: fit(small("AdaBoostClassifier", estimator=tree(max_depth=2)), state),
        "adaboost-binary": lambda: fit(small("AdaBoostClassifier"), worn),
    },
    "bagging": {
        "bagging": lambda: fit(small("BaggingClassifier", estimator=tree(), bootstrap_features=True), state),
        "bagging-id3": lambda: fit(
            small("BaggingClassifier", estimator=treegen.ID3Classifier(), max_features=4), state, **_MIXED
        ),
        "bagging-regressor": lambda: fit(small("BaggingRegressor", max_features=2, max_samples=30), wear),
    },
    "isolation forest": {
        "isolation-forest": lambda: fit(small("IsolationForest", max_samples=32, contamination=0.1), worn),
    },
    "xgboost": {
        "xgboost": lambda: fit(xgb("Classifier", enable_categorical=True), grade, **_NATIVE),
        "xgboost-sentinel": lambda: _sentinel(xgb("Classifier", missing=-999)),
        "xgboost-dart": lambda: fit(xgb("Regressor", booster="dart", rate_drop=0.4), wear),
        "xgboost-hinge": lambda: fit(xgb("Classifier", objective="binary:hinge"), worn),
        "xgboost-booster": lambda: _booster(fit(xgb("Classifier"), worn, gaps=True)),
    },
    "lightgbm": {
        "lightgbm": lambda: fit(lgbm("Classifier"), state, **_NATIVE),
        "lightgbm-zero-as-missing": lambda: fit(lgbm("Classifier", zero_as_missing=True), worn, gaps=True),
        "lightgbm-one-against-all": lambda: fit(
            lgbm("Classifier", objective="multiclassova", sigmoid=0.7), state
        ),
        "lightgbm-square-root": lambda: fit(lgbm("Regressor", reg_sqrt=True), wear),
        "lightgbm-codes": _category_codes,
    },
    "pipeline": {
        "pipeline": lambda: fit(prepared(small("RandomForestClassifier", max_depth=4)), state, **_MIXED),
        "pipeline-sentinel": lambda: _sentinel(
            make_pipeline(
                SimpleImputer(missing_values=-999), preprocessing.RobustScaler(), SelectKBest(k=2), tree()
            )
        ),
        "pipeline-sparse-xgboost": lambda: fit(
            prepared(xgb("Classifier"), SimpleImputer(), sparse_threshold=1), worn, **_MIXED
        ),
        "pipeline-id3": lambda: fit(
            make_pipeline(preprocessing.MinMaxScaler(), treegen.ID3Classifier()), state
        ),
    },
    "stress": {
        "300-classes": _many_classes,
        "300-features": _many_features,
        "300-unanimous-trees": _unanimous,
        "1500-deep": _deep,
        "single-leaf": lambda: fit(tree(min_samples_split=1000), state),
        "one-class": lambda: fit(tree(), lambda frame: ["only"] * len(frame)),
        "tiny-features": lambda: fit_matrix(tree(), readings().to_numpy() * 1e-6, grade(readings())),
        "labels-10-20-30": lambda: fit(tree(), lambda frame: 10 + 10 * grade(frame)),
        "infinite-threshold": _infinite_threshold,
    },
}

NAMES = [name for family in _CATALOGUE.values() for name in family]
STRESS = list(_CATALOGUE["stress"])
ONE_OF_EACH_FAMILY = [next(iter(members)) for family, members in _CATALOGUE.items() if family != "stress"]


@cache
def source(name):
    family = next(family for family, members in _CATALOGUE.items() if name in members)
    with warnings.catch_warnings(action="ignore"):
        return Source(name, family, *_CATALOGUE[family][name]())

"""A float32 on the chip stands for the number that the user would have typed."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from tests.support.sources import lgbm, small, xgb
from treegen import InputError, convert
from treegen.importers import import_source
from treegen.importers.common.rounding import as_typed

SCALERS = [StandardScaler, MinMaxScaler, RobustScaler, MaxAbsScaler]
ESTIMATORS = {
    "xgboost": lambda: xgb("Regressor", max_depth=4),
    "lightgbm": lambda: lgbm("Regressor", num_leaves=12),
    "forest": lambda: small("RandomForestRegressor", n_estimators=2, max_depth=7),
    "histogram": lambda: small("HistGradientBoostingRegressor", max_iter=3),
}
COLUMNS = {
    "float64": lambda frame: frame,
    "float32": lambda frame: frame.astype("float32"),
    "mixed": lambda frame: frame.astype({"kelvin": "float32"}),
    "widened": lambda frame: frame.astype("float32").astype("float64"),
    "integers": lambda frame: (frame * 10).round().astype("int64"),
    "whole float32s": lambda frame: (frame * 10).round().astype("float32"),
}


@cache
def logged(seed):
    values = np.random.default_rng(seed).normal([300, 1013, 40], [2, 6, 3], (600, 3))
    return pd.DataFrame(values.round(1), columns=["kelvin", "pressure", "torque"])


def load(frame):
    return np.sin(frame["kelvin"]) + np.cos(frame["pressure"] / 3) * (frame["torque"] - 40) / 3


def through_csv(frame):
    return frame.astype(str).astype("float64")


def assert_answers(model, estimator, rows):
    assert_allclose(model.predict(rows), estimator.predict(rows), rtol=0, atol=1e-5)


def cases():
    """StandardScaler's statistics show least, so it meets everything. The other scalers take turns."""
    for row, columns in enumerate(COLUMNS):
        for place, estimator in enumerate(ESTIMATORS):
            yield StandardScaler, estimator, columns
            yield SCALERS[1 + (row + place) % 3], estimator, columns
            if estimator in ("lightgbm", "histogram"):
                yield None, estimator, columns


@pytest.mark.parametrize(("scaler", "estimator", "columns"), list(cases()))
def test_new_readings_get_the_sources_answers_with_or_without_rows(scaler, estimator, columns):
    rows, new = COLUMNS[columns](logged(0)), COLUMNS[columns](logged(1))
    pipeline = make_pipeline(scaler and scaler(), ESTIMATORS[estimator]()).fit(rows, load(logged(0)))
    assert_answers(convert(pipeline), pipeline, new)
    assert_answers(convert(pipeline, rows[:20]), pipeline, new)
    from_file = import_source(pipeline, through_csv(rows[:20]), has_dtypes=False)
    assert_answers(from_file.model, pipeline, new)
    assert_array_equal(from_file.ask_data(through_csv(new)).outputs[:, 0], pipeline.predict(new))


def test_each_branch_of_a_pipeline_has_its_own_dtype():
    branches = make_column_transformer((StandardScaler(), ["kelvin"]), (StandardScaler(), ["pressure"]))
    pipeline = make_pipeline(branches, ESTIMATORS["xgboost"]())
    pipeline.fit(COLUMNS["mixed"](logged(0)), load(logged(0)))
    assert_answers(convert(pipeline), pipeline, COLUMNS["mixed"](logged(1)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("missing", [np.nan, -999.9])
@pytest.mark.parametrize("estimator", ["xgboost", "histogram"])
def test_imputed_values_and_sentinels_go_where_the_source_sends_them(estimator, missing, dtype):
    rows, new = (logged(seed).mask(logged(2) * 10 % 7 < 1, missing).astype(dtype) for seed in (0, 1))
    steps = SimpleImputer(missing_values=missing, strategy="median"), StandardScaler()
    pipeline = make_pipeline(*steps, ESTIMATORS[estimator]()).fit(rows, load(logged(0)))
    assert_answers(convert(pipeline), pipeline, new)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_values_on_no_grid_show_their_dtype_too(estimator, dtype):
    rows = np.random.default_rng(0).normal(size=(300, 3)).astype(dtype)
    pipeline = make_pipeline(StandardScaler(), ESTIMATORS[estimator]()).fit(rows, rows.sum(axis=1))
    other = {"float32": "float64", "float64": "float32"}[dtype]
    assert convert(pipeline, fitted_on=dtype) == convert(pipeline) != convert(pipeline, fitted_on=other)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_where_nothing_shows_the_dtype_it_must_be_named(dtype):
    rows = COLUMNS["integers"](logged(0)).astype(dtype)
    pipeline = make_pipeline(StandardScaler(), small("ExtraTreesRegressor", max_depth=4))
    pipeline.fit(rows, load(logged(0)))  # whole numbers, and thresholds drawn at random
    for data in None, through_csv(rows):
        with pytest.raises(InputError, match="`fitted_on="):
            import_source(pipeline, data, has_dtypes=False)
    assert convert(pipeline, fitted_on=dtype) == convert(pipeline, rows)


def test_the_option_overrules_the_dtype_of_the_rows():
    narrow = COLUMNS["float32"](logged(0))
    pipeline = make_pipeline(StandardScaler(), ESTIMATORS["xgboost"]()).fit(narrow, load(narrow))
    assert convert(pipeline, logged(0), fitted_on="float32") == convert(pipeline, narrow)
    assert convert(pipeline, narrow, fitted_on="float64") == convert(pipeline, logged(0))
    assert convert(pipeline, narrow) != convert(pipeline, logged(0))
    with pytest.raises(InputError, match="float16"):
        convert(pipeline, fitted_on="float16")


def test_the_typed_number_is_numpys_shortest_decimal():
    values = np.random.default_rng(0).integers(2**32, size=5000, dtype=np.uint32).view(np.float32)
    values = np.append(values[~np.isnan(values)], np.float32([298.4, 0, np.inf, -np.inf, 1e-45, np.nan]))
    assert_array_equal(as_typed(values), values.astype(str).astype(np.float64))

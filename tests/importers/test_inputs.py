"""What `data` supplies: names, types, and the side of values that float32 cannot tell apart."""

import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.support.agreement import assert_agrees
from tests.support.sources import NUMBERS, fit, grade, lgbm, readings, small, source, tree, wear, xgb
from treegen import InputError, convert
from treegen.importers.common.rounding import before_cast


def names(model):
    return [feature.name for feature in model.features]


def test_names_come_from_the_source_then_the_data_then_positions():
    frame = readings()
    unnamed = tree().fit(frame.to_numpy(), grade(frame))
    assert names(convert(source("tree").estimator, frame.to_numpy())) == NUMBERS
    assert names(assert_agrees(unnamed, frame)) == NUMBERS
    assert names(convert(unnamed)) == ["x0", "x1", "x2"]
    assert convert(unnamed, frame).named and not convert(unnamed).named


@pytest.mark.parametrize("name", ["tree", "pipeline", "xgboost", "lightgbm"])
def test_named_data_may_hold_the_label_in_any_order_under_any_index(name):
    case = source(name)
    shuffled = case.data.assign(label="x").iloc[::-1, ::-1]
    assert names(assert_agrees(case.estimator, shuffled)) == list(case.data.columns)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.drop(columns="load"), "no column 'load'"),
        (lambda frame: frame.to_numpy()[:, :2], "reads 3 columns, and the data has 2"),
        (lambda frame: frame.assign(load="heavy"), "'load' must hold numbers"),
        (lambda frame: pd.concat([frame, frame["load"]], axis=1), "two columns named 'load'"),
        (lambda frame: [1.0, 2.0, 3.0], "must be a table"),
    ],
)
def test_data_that_does_not_fit_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        convert(source("tree").estimator, change(readings()))


def test_codes_in_place_of_labels_are_refused():
    case = source("lightgbm")
    with pytest.raises(InputError, match="labels, not their codes"):
        convert(case.estimator, case.data.assign(mode=case.data["mode"].cat.codes))


def test_labels_in_place_of_codes_are_refused():
    case = source("lightgbm-codes")
    with pytest.raises(InputError, match="values such as 'high'"):
        convert(case.estimator, case.data.assign(gear="high"))


@pytest.mark.parametrize(
    ("dtype", "kind"),
    [("int8", "int8"), ("uint32", "uint32"), ("bool", "uint8"), ("int64", "float32"), ("Int16", "float32")],
)
def test_only_a_small_integer_dtype_gives_an_integer_input(dtype, kind):
    frame = readings().assign(speed=lambda frame: frame["speed"].abs().round().astype(dtype))
    assert assert_agrees(source("tree").estimator, frame).features[0].type == kind


def test_polars_frames_and_lists_serve_as_data():
    frame = readings(gaps=True)
    assert_agrees(source("tree").estimator, polars.DataFrame(frame.to_dict("list")))
    assert_agrees(source("tree").estimator, frame.to_numpy().tolist())


def test_an_integer_limit_is_not_floored():
    values = np.array([[-4], [-3], [3], [4]], np.int16)
    model = convert(tree().fit(values, [0, 1, 1, 2]), values)
    assert sorted(split.limit for split in model.trees[0].splits) == [-3.5, 3.5]


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(
    "estimator",
    [
        tree(),
        make_pipeline(StandardScaler(), tree()),
        small("HistGradientBoostingClassifier"),
        lgbm("Classifier"),
        xgb("Classifier"),
    ],
)
def test_every_int32_past_two_to_the_24_goes_its_own_way(estimator, wrap):
    values = wrap((2**28 + np.arange(-300, 300, dtype=np.int32))[:, None])
    estimator.fit(values, np.arange(600) // 111 % 2)
    assert_array_equal(assert_agrees(estimator, values).predict(values), estimator.predict(values))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.floats(allow_nan=False) | st.floats(width=32, allow_nan=False))
def test_a_threshold_before_the_cast_splits_as_it_does_after(threshold):
    last = before_cast(threshold)
    with np.errstate(over="ignore"):
        assert float(last.astype(np.float32)) <= threshold
        assert last == np.inf or float(np.nextafter(last, np.inf).astype(np.float32)) > threshold


def test_a_float32_stands_for_its_decimal_unless_the_rows_are_float32():
    estimator, frame = fit(small("HistGradientBoostingRegressor", max_bins=15), wear)
    narrowed = frame.astype(np.float32)
    assert (estimator.predict(frame) != estimator.predict(narrowed)).any()
    assert_array_equal(convert(estimator, frame).predict(frame), estimator.predict(frame))
    assert_array_equal(convert(estimator).predict(frame), estimator.predict(frame))
    assert_array_equal(convert(estimator, narrowed).predict(frame), estimator.predict(narrowed))


def test_rows_that_only_float64_tells_apart_follow_the_majority_with_a_warning():
    values = np.repeat([[1.0], [1.0 + 1e-12]], [30, 50], axis=0)
    estimator = small("HistGradientBoostingClassifier").fit(values, values[:, 0] > 1)
    with pytest.warns(UserWarning, match="'x0' that are equal as float32"):
        assert convert(estimator, values).predict(values).all()

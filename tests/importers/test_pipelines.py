"""Preprocessing folds into the trees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectFromModel, VarianceThreshold
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)

from tests.support.agreement import assert_agrees
from tests.support.sources import (
    CATEGORIES,
    NUMBERS,
    fit,
    grade,
    lgbm,
    prepared,
    readings,
    small,
    source,
    state,
    tree,
    worn,
    xgb,
)
from treegen import ID3Classifier, InputError, convert

MIXED = {"gaps": True, "categories": "object"}


def fitted(pipeline, frame):
    return pipeline.fit(frame, grade(readings(len(frame), gaps=True))), frame


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize(
    "scaler", [StandardScaler(), MinMaxScaler(clip=True), RobustScaler(copy=False), MaxAbsScaler()]
)
def test_a_scaler_folds_exactly_in_the_callers_dtype(scaler, dtype):
    frame = (readings() * 7).astype(dtype)
    pipeline = make_pipeline(scaler, tree()).fit(frame.copy(), grade(frame))
    assert_agrees(pipeline, frame)
    assert frame.equals((readings() * 7).astype(dtype))


def test_one_scaler_may_follow_another():
    pipeline, frame = fit(make_pipeline(StandardScaler(), MinMaxScaler(), tree()), state)
    assert_agrees(pipeline, None, rows_from=frame)


def test_a_scaler_on_a_sparse_matrix_multiplies_where_it_would_divide():
    matrix = sparse.csr_matrix(readings().to_numpy(np.float32))
    assert_agrees(make_pipeline(MaxAbsScaler(), tree()).fit(matrix, grade(readings())), matrix)


def test_clipping_can_leave_a_split_with_one_side():
    pipeline, frame = fit(make_pipeline(MinMaxScaler(), tree()), state, gaps=True)
    pipeline[0].set_params(clip=True, feature_range=(0.4, 0.6))
    assert np.inf in [split.limit for split in assert_agrees(pipeline, frame).trees[0].splits]


def test_a_negative_weight_reverses_a_column():
    steps = [("a", "passthrough", ["speed"]), ("b", StandardScaler(), ["load", "air temp"])]
    columns = ColumnTransformer(steps, transformer_weights={"a": -2.5, "b": 0.1})
    assert_agrees(*fit(make_pipeline(columns, tree()), state, gaps=True))


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(strategy="median")],
        [SimpleImputer(strategy="constant", fill_value=-1, keep_empty_features=True, add_indicator=True)],
        [StandardScaler(), SimpleImputer(add_indicator=True), MinMaxScaler()],
        [make_union(SimpleImputer(), MissingIndicator()), VarianceThreshold(0.05)],
        [SimpleImputer(), SelectFromModel(tree(), max_features=2, threshold=0), "passthrough"],
    ],
)
def test_imputers_may_drop_and_add_columns(steps):
    frame = readings(gaps=True).assign(empty=np.nan).iloc[:, ::-1]
    with np.errstate(invalid="ignore"):
        pipeline, _ = fitted(make_pipeline(*steps, tree()), frame)
    assert_agrees(pipeline, frame)


@pytest.mark.parametrize(
    ("dtype", "sentinel", "kind"),
    [
        ("float64", -999.9, "float32"),
        ("float32", 0, "float32"),
        ("int16", -1, "int16"),
        ("int32", 99, "float32"),
    ],
)
def test_an_imputers_sentinel_becomes_a_missing_range(dtype, sentinel, kind):
    frame = readings(gaps=True).fillna(sentinel).astype(dtype)
    imputer = SimpleImputer(missing_values=sentinel, add_indicator=True)
    model = assert_agrees(*fitted(make_pipeline(imputer, StandardScaler(), tree()), frame))
    assert (model.features[1].type, model.features[1].missing) == (kind, (np.float32(sentinel),) * 2)


def test_a_sentinel_and_nan_may_go_different_ways():
    frame = readings(gaps=True).mask(lambda frame: frame < -1, -999)
    imputers = SimpleImputer(strategy="constant", fill_value=50), SimpleImputer(missing_values=-999)
    assert_agrees(*fitted(make_pipeline(*imputers, tree()), frame))


def test_two_sentinels_in_one_column_are_refused():
    imputers = SimpleImputer(missing_values=-1), SimpleImputer(missing_values=-2)
    with pytest.raises(InputError, match="more than one range"):
        convert(*fit(make_pipeline(*imputers, tree()), state))


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(),
        OneHotEncoder(drop="first", handle_unknown="ignore"),
        OneHotEncoder(max_categories=3, handle_unknown="infrequent_if_exist", sparse_output=False),
        OrdinalEncoder(),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=9),
        make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), OneHotEncoder()),
        make_pipeline(OrdinalEncoder(), SimpleImputer(), StandardScaler()),
        TargetEncoder(),
    ],
)
def test_encoders_fold_into_named_categories(encoder):
    model = assert_agrees(*fit(prepared(tree(max_depth=6), encoder=encoder), state, **MIXED))
    assert model.features[3].categories[:4] == ("boost", "eco", "idle", "off")
    assert model.features[4].categories[:3] == (10, 20, 30)


def test_missing_has_a_code_only_where_the_source_tells_it_from_unseen():
    mode, gear = convert(source("pipeline").estimator).features[3:]
    assert None in mode.categories and None not in gear.categories


def test_unseen_and_missing_labels_go_where_the_pipeline_sends_them():
    case = source("pipeline")
    strange = case.data.assign(mode=pd.Series(["turbo", np.nan] * 150, dtype=object), gear=40)
    assert_array_equal(convert(case.estimator).predict_proba(strange), case.estimator.predict_proba(strange))


@pytest.mark.parametrize("absent", [None, "?"])
def test_missing_categories_may_be_spelt_otherwise(absent):
    frame = readings(**MIXED)
    frame["mode"] = pd.Series(np.where(frame["mode"].isna(), absent, frame["mode"]), dtype=object)
    imputer = SimpleImputer(missing_values=absent, strategy="constant", fill_value="unknown")
    for encoder in OneHotEncoder(), make_pipeline(imputer, OneHotEncoder()):
        columns = make_column_transformer((encoder, ["mode"]), remainder="passthrough")
        assert_agrees(make_pipeline(columns, tree()).fit(frame, state(readings(**MIXED))), frame)


def test_a_boolean_column_may_be_encoded():
    frame = readings().assign(door=lambda frame: frame["load"] > 0)
    columns = make_column_transformer(
        (OneHotEncoder(drop="if_binary"), ["door"]), (StandardScaler(), ["speed"])
    )
    assert assert_agrees(*fitted(make_pipeline(columns, tree()), frame)).features[-1].categories == (
        False,
        True,
    )


def test_a_dropped_column_is_no_input():
    frame = readings().assign(serial=[f"unit {index}" for index in range(300)])
    columns = make_column_transformer((StandardScaler(), make_column_selector(dtype_include="number")))
    pipeline, _ = fitted(make_pipeline(columns, tree()), frame)
    for data in frame, frame[NUMBERS]:
        assert [feature.name for feature in assert_agrees(pipeline, data).features] == NUMBERS


def test_unnamed_columns_keep_their_positions_even_if_dropped():
    matrix = readings(**MIXED).assign(note="text").to_numpy()
    columns = make_column_transformer((OneHotEncoder(), [4, 3]), (SimpleImputer(), slice(1, 3)))
    assert len(assert_agrees(*fitted(make_pipeline(columns, tree()), matrix)).features) == 6


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_steps_may_pass_frames_to_each_other(output):
    first = make_column_transformer((SimpleImputer(), ["load"]), remainder="passthrough")
    second = make_column_transformer((StandardScaler(), ["simpleimputer__load"]), remainder="passthrough")
    assert_agrees(*fit(make_pipeline(first, second, tree()).set_output(transform=output), state, gaps=True))


@pytest.mark.parametrize(
    "estimator",
    [
        small("HistGradientBoostingClassifier"),
        lgbm("Classifier"),
        xgb("Classifier", enable_categorical=True),
        ID3Classifier(),
    ],
)
def test_pandas_categories_may_pass_through_to_the_estimator(estimator):
    columns = make_column_transformer(("passthrough", CATEGORIES), (StandardScaler(), NUMBERS))
    pipeline = make_pipeline(columns.set_output(transform="pandas"), estimator)
    model = assert_agrees(*fit(pipeline, grade, gaps=True, categories="category"))
    assert "eco" in model.features[3].categories


def test_an_encoders_codes_may_be_the_estimators_categories():
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    boosting = small("HistGradientBoostingClassifier", categorical_features=[0, 1])
    assert_agrees(*fit(prepared(boosting, encoder=encoder), state, **MIXED))


@pytest.mark.parametrize("numbers", ["passthrough", SimpleImputer(), MinMaxScaler(clip=True), None])
def test_xgboost_takes_the_zeros_of_a_sparse_pipeline_as_missing(numbers):
    pipeline, frame = fit(
        prepared(xgb("Classifier", max_depth=4), numbers, sparse_threshold=1), worn, **MIXED
    )
    assert pipeline[0].sparse_output_
    zeros = frame.mask(
        (np.arange(frame.size).reshape(frame.shape) % 7 == 0) & frame.columns.isin(NUMBERS), 0.0
    )
    assert_agrees(pipeline, pd.concat([frame, zeros]))


def test_searches_and_pipelines_nest():
    inner = GridSearchCV(make_pipeline(MinMaxScaler(), tree()), {"minmaxscaler__clip": [True]}, cv=2)
    outer = Pipeline([("nothing", None), ("fill", make_pipeline(SimpleImputer())), ("search", inner)])
    assert_agrees(*fit(outer, state, gaps=True))


@pytest.mark.parametrize("step", [PCA(), Normalizer(), KNNImputer(), FunctionTransformer(np.abs)])
def test_a_step_that_cannot_fold_is_refused_by_name(step):
    with pytest.raises(InputError, match=f"{type(step).__name__} cannot be folded"):
        convert(*fit(prepared(tree(), step), state, categories="object"))


def test_a_step_that_transforms_its_own_way_is_refused():
    class Doubler(StandardScaler):
        def transform(self, X):
            return X * 2

    with pytest.raises(InputError, match="Doubler overrides transform"):
        convert(*fit(make_pipeline(Doubler(), tree()), state))


def test_an_unfitted_pipeline_is_refused():
    with pytest.raises(InputError, match="StandardScaler is not fitted"):
        convert(make_pipeline(make_pipeline(StandardScaler()), tree()))


def test_exact_matches_after_scaling_are_refused():
    with pytest.raises(InputError, match="Put it before the scaler"):
        convert(*fit(make_pipeline(StandardScaler(), OrdinalEncoder(), tree()), state))


def test_a_column_read_as_both_category_and_number_is_refused():
    columns = make_column_transformer((OneHotEncoder(), ["speed"]), ("passthrough", ["speed"]))
    with pytest.raises(InputError, match="'speed' both as a category and as a number"):
        convert(*fit(make_pipeline(columns, tree()), state))


def test_scaling_in_float16_is_refused():
    frame = readings().astype("float16")
    with pytest.raises(InputError, match="float16"):
        convert(*fitted(make_pipeline(MaxAbsScaler(), tree()), frame))

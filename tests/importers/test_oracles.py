"""The oracle asks the library, and knows what it would refuse."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.support.sources import fit, prepared, readings, small, source, state, tree, wear, xgb
from treegen import InputError, convert
from treegen.importers import import_source


@pytest.mark.parametrize(
    ("name", "nan", "infinity"),
    [
        ("tree", True, False),
        ("gradient-boosting", False, False),
        ("adaboost", False, False),
        ("histogram-poisson", True, True),
        ("xgboost-dart", True, True),
        ("xgboost-booster", True, False),
        ("pipeline-sentinel", False, False),
    ],
)
def test_it_accepts_what_the_library_accepts(name, nan, infinity):
    rows = np.array([[1, 2, 3], [1, np.nan, 3], [1, 2, -np.inf]])
    accepted = import_source(source(name).estimator, source(name).data).accepts(rows)
    assert accepted.tolist() == [True, nan, infinity]


def test_it_declines_values_that_a_scaler_takes_past_float32():
    frame = readings() * 1e-6
    asked = import_source(make_pipeline(StandardScaler(), tree()).fit(frame, state(frame)), frame)
    assert asked.accepts(np.array([[0, 0, 1e20], [0, 0, 1e36]])).tolist() == [True, False]


def test_it_declines_unseen_categories_only_where_the_encoder_does():
    rows = np.array([[1.0, 2, 3, 1, 1], [1, 2, 3, 0, 1]])
    strict = fit(prepared(tree(), encoder=OneHotEncoder()), state, categories="object")
    assert import_source(*strict).accepts(rows).tolist() == [True, False]
    assert import_source(source("pipeline").estimator, None).accepts(rows).tolist() == [True, True]
    with pytest.raises(InputError, match="refuses some of the rows"):
        import_source(*strict).ask_rows(rows)


def test_its_answers_do_not_come_from_the_model():
    case = source("random-forest")
    wrong = replace(convert(case.estimator), divisor=99.0)
    asked = replace(import_source(case.estimator), model=wrong)
    assert_array_equal(asked.ask_data(case.data).outputs, case.estimator.predict_proba(case.data))
    assert_array_equal(
        asked.ask_rows(wrong.encode(case.data)).outputs, case.estimator.predict_proba(case.data)
    )


def test_it_asks_about_the_original_rows_and_probes_with_the_number_that_was_typed():
    estimator, frame = fit(small("HistGradientBoostingRegressor", max_bins=15), wear)
    rows = convert(estimator).encode(frame)
    assert_array_equal(import_source(estimator, None).ask_data(frame).outputs[:, 0], estimator.predict(frame))
    assert_array_equal(import_source(estimator, frame).ask_rows(rows).outputs[:, 0], estimator.predict(frame))
    assert_array_equal(import_source(estimator).ask_rows(rows).outputs[:, 0], estimator.predict(frame))
    narrow = import_source(estimator, fitted_on="float32").ask_rows(rows).outputs[:, 0]
    assert_array_equal(narrow, estimator.predict(frame.astype(np.float32)))
    assert (narrow != estimator.predict(frame)).any()


@pytest.mark.parametrize("kind", ["RandomForestRegressor", "BaggingRegressor"])
def test_it_runs_one_quiet_job_and_leaves_the_estimator_as_it_was(kind, capfd):
    estimator, frame = fit(small(kind, n_estimators=9), wear)
    in_order = estimator.predict(frame)
    estimator.set_params(n_jobs=4, verbose=2)
    assert_array_equal(import_source(estimator, frame).ask_data(frame).outputs[:, 0], in_order)
    assert (estimator.n_jobs, estimator.verbose) == (4, 2)
    assert capfd.readouterr() == ("", "")


def test_rounding_is_what_float32_sums_lose():
    estimator, frame = fit(xgb("Regressor", n_estimators=40), lambda frame: wear(frame) + 1e5)
    answers = import_source(estimator, frame).ask_data(frame)
    lost = np.abs(answers.outputs[:, 0] - convert(estimator).predict(frame)).max()
    assert 0 < lost <= answers.rounding < 3 * lost
    assert import_source(source("tree").estimator, None).ask_data(frame).rounding == 0


def test_a_model_is_its_own_oracle():
    case = source("tree")
    model = convert(case.estimator)
    asked = import_source(model)
    assert asked.accepts(np.full((1, 3), np.inf)).all()
    assert_array_equal(asked.ask_data(case.data).outputs, model.predict_proba(case.data))


def test_no_rows_get_no_answers():
    assert import_source(source("tree").estimator, None).ask_rows(np.empty((0, 3))).outputs.shape == (0, 3)

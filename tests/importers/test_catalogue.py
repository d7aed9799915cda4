"""Every source in the catalogue against its own library."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treegen
from tests.support.agreement import assert_agrees
from tests.support.sources import NAMES, source

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", NAMES)
def test_the_model_agrees_with_its_library_on_data_and_edge_rows(name):
    assert_agrees(source(name).estimator, source(name).data)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "xgboost-booster"])
def test_a_saved_model_predicts_as_the_estimator_does_without_the_oracle(name, tmp_path):
    case = source(name)
    treegen.convert(case.estimator, case.data).save(tmp_path / "model.json")
    model = treegen.load(tmp_path / "model.json")
    if model.is_classifier:
        assert_array_equal(model.predict(case.data), case.estimator.predict(case.data))
    else:
        assert_allclose(model.predict(case.data), case.estimator.predict(case.data), atol=1e-6)

"""A model from a release that is newer than the tested ones is tried out before it is trusted."""

import pytest

from tests.support.sources import ONE_OF_EACH_FAMILY, source
from treegen import InputError, convert
from treegen.importers import releases
from treegen.importers.libraries.xgboost import document


@pytest.fixture(autouse=True)
def newer_libraries(monkeypatch):
    monkeypatch.setattr(releases, "NEWEST_TESTED", dict.fromkeys(releases.NEWEST_TESTED, (0, 0)))


@pytest.mark.parametrize("name", [*ONE_OF_EACH_FAMILY, "tree-of-integers"])
def test_a_model_that_is_read_rightly_converts(name):
    assert convert(source(name).estimator, source(name).data).trees


def test_a_model_that_is_misread_is_refused(monkeypatch):
    monkeypatch.setattr(document, "dropout_weights", lambda learner: None)
    with pytest.raises(InputError, match="newer than treegen knows"):
        convert(source("xgboost-dart").estimator)

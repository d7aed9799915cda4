"""Comparing a converted Model with the library that it came from."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from treegen.importers import import_source
from treegen.verification import edge_rows


def assert_agrees(source, data, rows_from=None):
    """Convert, and compare on the data and on edge rows. `rows_from` gives rows that convert never sees."""
    judge = import_source(source, data)
    model = judge.model
    own = model.encode(rows_from if data is None else data)
    if data is not None:
        _assert_same(model, own, judge.ask_data(data))
    rows = np.vstack([own, edge_rows(model, own)])
    accepted = judge.accepts(rows)
    assert accepted[: len(own)].all()
    _assert_same(model, rows[accepted], judge.ask_rows(rows[accepted]))
    return model


def _assert_same(model, rows, answers):
    scores = model.scores(rows)
    outputs = model.outputs(scores)
    assert_allclose(outputs, answers.outputs, rtol=1e-12, atol=1e-14 + answers.rounding)
    assert answers.rounding <= 1e-5 * max(1, np.abs(outputs).max())
    if model.is_classifier:
        assert_array_equal(model.decide(scores), answers.classes)

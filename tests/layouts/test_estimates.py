"""A plan's estimates guide the choice of layout and a budget's search, so they must stay near the truth."""

import numpy as np
import pytest

from tests.support.models import balanced_tree, floats
from treegen import chips
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Model

TREES = tuple(balanced_tree(4, 5, lambda rng: rng.normal(size=1), seed) for seed in range(3))
MODEL = Model(floats(4), TREES, (0.0,), (0, 1), link="sigmoid")
ROWS = np.float32(np.random.default_rng(0).uniform(-100, 100, (30, 4))).astype(float)


@pytest.mark.parametrize("layout", ["branches", "table", "packed", "plain"])
@pytest.mark.parametrize("chip", ["avr", "cortex-m0plus", "cortex-m4f"])
def test_the_estimates_are_near_what_the_simulator_measures(chip, layout):
    code = generate(MODEL, options=Options(chip, layout=layout))
    measured = chips.measure(code, ROWS, chip)
    assert 1 / 1.6 < code.plan.cycles / measured.mean < 1.6
    assert 1 / 1.6 < code.plan.flash / measured.flash < 1.6
    assert measured.ram < code.plan.stack

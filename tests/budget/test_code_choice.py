"""A fitted model gets the fastest code that its budget holds."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

import treegen
from treegen import chips
from treegen.budget import Budget, budget_that_fits
from treegen.emit import generate
from treegen.layouts import Options

CHIP = "cortex-m0plus"


@pytest.mark.parametrize(
    "estimator",
    [DecisionTreeClassifier(max_leaf_nodes=200), GradientBoostingClassifier(n_estimators=24)],
    ids=["tree", "boosting"],
)
def test_spare_flash_is_spent_on_speed(estimator, tmp_path):
    x = np.float32(np.random.default_rng(0).normal(size=(4000, 4)))
    model = treegen.convert(estimator.set_params(random_state=0).fit(x, (x**2).sum(axis=1) > 6))
    rows = model.encode(x[:30])
    small, fast = (
        chips.measure(generate(model, options=Options(CHIP, goal)), rows, CHIP, needs_bound=False)
        for goal in ("size", "speed")
    )
    flash = (2 * small.flash + fast.flash) // 3
    budget, _ = budget_that_fits(model, Budget(flash, CHIP, languages=["c"]), rows)
    replace(model, budget=budget).save(tmp_path / "model.json")
    code = generate(model, options=treegen.load(tmp_path / "model.json").options())
    between = chips.measure(code, rows, CHIP, needs_bound=False)
    assert code.plan.options.branch_flash
    assert 0.85 * flash < between.flash <= flash
    assert fast.mean < between.mean < 0.7 * small.mean

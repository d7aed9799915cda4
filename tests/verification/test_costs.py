from dataclasses import replace

import pandas as pd

from tests.support import pump
from treegen.emit import generate
from treegen.layouts import Options
from treegen.verification import bench, costs_of, longest_path


def test_the_mean_follows_the_data_and_the_worst_case_does_not_need_it():
    easy = pd.DataFrame({"mode": ["eco"] * 5, "vibration": 1.0, "rpm": 0})
    (with_data,) = bench(pump.classifier(), easy, ["cortex-m0plus"], layouts=["branches"])
    (made_up,) = bench(pump.classifier(), None, ["cortex-m0plus"], layouts=["branches"])
    assert with_data.rows == 5
    assert with_data.mean < made_up.mean < made_up.worst
    assert with_data.worst > with_data.mean


def test_a_layout_that_cannot_be_used_gets_a_reason_and_no_figures():
    branches, table = bench(pump.classifier(), None, ["avr"], ["rust"], ["branches", "table"])
    assert (branches.unit, branches.reason) == ("cycles", "")
    assert (table.flash, table.mean) == (None, None)
    assert "RAM" in table.reason


def test_a_chip_without_a_simulator_still_gets_its_flash():
    (cost,) = costs_of([(generate(pump.classifier(), options=Options("xtensa")), "xtensa")])
    assert cost.flash > 0
    assert cost.mean is None
    assert "no simulator" in cost.reason


def test_the_longest_path_adds_up_over_trees():
    model = pump.ensemble()
    assert longest_path(model) == 4
    assert longest_path(replace(model, trees=model.trees[:1])) == 3

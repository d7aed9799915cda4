"""A column of people or machines is told from its data, and an ordinary category is left alone."""

import numpy as np
import pandas as pd
import pytest

from treegen.tables import read_table
from treegen.train import train

OWNERS = np.random.default_rng(0).permutation(1200) % 30
WORDS = np.array([first + last for first in "bcdfgh" for last in ("an", "el", "im", "or", "ut")])


def machines(name, values, spread=0.4, is_constant=True):
    """Thirty machines, each with readings of its own and a coin for its label."""
    random = np.random.default_rng(1)
    x = random.normal(size=(30, 5))[OWNERS] + spread * random.normal(size=(1200, 5))
    coins = random.choice(["ok", "bad"], 1200)
    frame = pd.DataFrame(x, columns=list("abcde"))
    return frame.assign(**{name: values}, state=coins[OWNERS] if is_constant else coins)


@pytest.mark.parametrize(
    "frame",
    [
        machines("serial_number", [f"SN{owner}" for owner in OWNERS], spread=50),
        machines("engine", OWNERS, is_constant=False),
        machines("pid", OWNERS, spread=50),
        machines("driver", WORDS[OWNERS], spread=50),
        machines("Pumpe", WORDS[OWNERS]),
        machines("Anlage", OWNERS),
    ],
    ids=lambda frame: frame.columns[5],
)
@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_group_is_held_out_whole_and_is_no_feature(frame, is_dropped):
    name = frame.columns[5]
    table = read_table(frame, drop=[name] * is_dropped)
    scores = train(table).evaluation
    assert name not in table.features and scores.method.endswith(f"whole groups of {name!r}")
    assert scores.accuracy < 0.7


def test_a_kept_column_stays_a_feature():
    assert "pid" in read_table(machines("pid", OWNERS), keep=["pid"]).features


def test_categories_and_readings_in_whole_numbers_stay_features():
    random = np.random.default_rng(0)
    level, mode = random.integers(0, 60, 1200), OWNERS % 4
    readings = pd.DataFrame({"level": level, "echo": level + random.normal(size=1200), "state": level > 30})
    modes = pd.DataFrame(
        {"mode": WORDS[mode], "load": mode + random.normal(size=1200) / 9, "state": mode > 1}
    )
    for frame in (readings, modes, machines("odor", WORDS[OWNERS], spread=50)):
        table = read_table(frame)
        assert table.groups is None and not table.left_out

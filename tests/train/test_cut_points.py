import numpy as np
import pytest
from hypothesis import given, settings, strategies

from treegen.model import above
from treegen.train.cut_points import cheap_limits, middle_limits

floats = strategies.floats(width=32, allow_nan=False)
integers = strategies.integers(-(2**31), 2**32 - 1)
quick = settings(max_examples=150, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("low", "high", "whole", "limit"),
    [
        (1.9, 3.0, False, 2.5),
        (-3.0, -1.9, False, -2.5),
        (-1.0, 1.5, False, 0.0),
        (3, 4, False, 3.5),
        (1, 1000, False, 512),
        (3, 4, True, 3),
        (-4, -3, True, -4),
        (100, 170, True, 128),
        (5, np.nan, False, np.inf),
    ],
)
def test_a_cheap_limit_is_the_roundest_near_the_middle(low, high, whole, limit):
    assert cheap_limits(low, high, whole) == limit


@pytest.mark.parametrize("place", [cheap_limits, middle_limits])
@quick
@given(floats, floats)
def test_a_limit_is_a_float32_that_parts_the_two_values(place, a, b):
    low = min(a, b)
    for high in {max(a, b), above(low)} - {low}:
        limit = float(place(low, high))
        assert low <= limit < high
        assert float(np.float32(limit)) == limit


@pytest.mark.parametrize("place", [cheap_limits, middle_limits])
@quick
@given(integers, strategies.integers(1, 2**20))
def test_a_whole_limit_lies_near_the_middle_of_the_gap(place, low, gap):
    limit = float(place(low, low + gap, True))
    assert limit % 1 == 0
    assert low <= limit < low + gap
    assert abs(limit - (low + gap / 2)) <= gap / 8 + 1

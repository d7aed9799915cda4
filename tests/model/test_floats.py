import math

from hypothesis import given, settings, strategies

from treegen.model.floats import above, at_most, below, from_rank, from_ranks, nearest, rank, ranks, shortest

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(strategies.floats(allow_nan=False))
def test_a_limit_is_the_last_float32_that_does_not_exceed_the_threshold(threshold):
    limit = at_most(threshold)
    assert nearest(limit) == limit <= threshold
    assert above(limit) > threshold or limit == math.inf


@seeded
@given(strategies.floats(width=32, allow_nan=False, allow_infinity=False))
def test_neighbours_differ_by_one_rank_and_the_shortest_decimal_reads_back(value):
    assert (rank(below(value)), rank(above(value))) == (rank(value) - 1, rank(value) + 1)
    assert (ranks([value]).item(), from_ranks(ranks([value])).item()) == (rank(value), value)
    assert from_rank(rank(value)) == nearest(shortest(value)) == value

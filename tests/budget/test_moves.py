"""Each move on a tree is checked against a plain walk of it."""

import numpy as np
import pytest

from treegen.budget.binning import Bins, CategoryBins, NumberBins
from treegen.budget.moves import Binned, answers, prune, reached, recut, regrow, relabel

PRICE = 1.5
GRID = Bins(
    [
        NumberBins(0, np.arange(6.0), False),
        NumberBins(1, np.arange(4.0), True),
        CategoryBins(2, np.array([1, 0, 2, 1])),
    ]
)


def case(seed):
    random = np.random.default_rng(seed)
    data = Binned(GRID, GRID.bins(random.integers(0, [7, 5, 4], (200, 3)).astype(float)))
    nodes = [~0]
    for _ in range(random.integers(2, 12)):
        place = random.choice(np.flatnonzero(np.array(nodes) < 0))
        cut = int(random.choice(np.flatnonzero(np.isfinite(GRID.sizes))))
        nodes[place : place + 1] = cut, *(~random.integers(0, 4, 2)).tolist()
    return nodes, data, random.normal(size=(200, 4)).astype(np.float32)


def walk(nodes, bins):
    place = 0
    while nodes[place] >= 0:
        to_pass = int(bins[GRID.owners[nodes[place]]] > nodes[place])
        place += 1
        while to_pass:
            to_pass += 1 if nodes[place] >= 0 else -1
            place += 1
    return ~nodes[place]


def loss(nodes, data, costs):
    return sum(float(line[walk(nodes, bins)]) for line, bins in zip(costs, data.bins, strict=True))


def objective(nodes, data, costs):
    return loss(nodes, data, costs) + PRICE * sum(GRID.sizes[node] for node in nodes if node >= 0)


def depth(nodes):
    pending, deepest = [0], 0
    for node in nodes:
        deepest = max(deepest, here := pending.pop())
        pending += [here + 1] * 2 * (node >= 0)
    return deepest


@pytest.mark.parametrize("seed", range(20))
def test_no_move_raises_the_cost_of_rows_and_splits(seed):
    nodes, data, costs = case(seed)
    assert answers(nodes, data).tolist() == [walk(nodes, bins) for bins in data.bins]
    deepest, before = depth(nodes), objective(nodes, data, costs)
    moved = [
        recut(nodes, data, costs, PRICE),
        relabel(nodes, data, costs),
        regrow(nodes, data, costs, PRICE, deepest),
    ]
    assert max(objective(own, data, costs) for own in moved) <= before + 1e-3
    assert objective(moved[2], data, costs) < before
    assert max(map(depth, moved)) <= deepest


@pytest.mark.parametrize("seed", range(10))
def test_pruning_takes_the_split_that_is_worth_least(seed):
    nodes, data, costs = case(seed)
    same, worths = prune(nodes, data, costs, -np.inf, 1)
    fewer, _ = prune(nodes, data, costs, np.inf, 1)
    freed = sum(GRID.sizes[n] for n in nodes if n >= 0) - sum(GRID.sizes[n] for n in fewer if n >= 0)
    assert (same, len(fewer)) == (nodes, len(nodes) - 2)
    assert loss(fewer, data, costs) - loss(nodes, data, costs) == pytest.approx(min(worths) * freed, abs=1e-3)


def test_a_misplaced_cut_is_moved():
    _, data, _ = case(0)
    right = data.bins[:, 0] > 3
    costs = np.stack([right, ~right], axis=1).astype(np.float32)
    assert recut([1, ~0, ~1], data, costs, PRICE) == [3, ~0, ~1]
    assert recut([1, ~1, ~0], data, costs, PRICE) == [3, ~0, ~1]
    assert [len(rows) for rows in reached([3, ~0, ~1], data)] == [200, (~right).sum(), right.sum()]

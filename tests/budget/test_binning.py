import numpy as np
import pytest

from treegen.budget.binning import make_grid
from treegen.budget.problem import Problem
from treegen.model import Feature, Leaf, Model, Tree
from treegen.model.floats import bits

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "signed": (Feature("x"), RANDOM.normal(size=300)),
    "tiny": (Feature("x"), RANDOM.random(300) * 1e-41),
    "odd values": (Feature("x"), RANDOM.choice([np.nan, -np.inf, -3e38, -0.0, 0.0, 1, 3e38, np.inf], 300)),
    "missing or one": (Feature("x"), RANDOM.choice([np.nan, 1], 300)),
    "int32": (Feature("x", "int32"), RANDOM.integers(-(2**31), 2**31, 300)),
    "uint32": (Feature("x", "uint32"), RANDOM.integers(2**32 - 9, 2**32, 300)),
    "category": (Feature("x", "category", tuple(map(str, range(80)))), RANDOM.integers(1, 70, 300)),
}


def problem_of(feature, values):
    rows = (values.astype(np.float32) if feature.type == "float32" else values).astype(float)[:, None]
    labels = np.arange(len(rows)) % 3
    return Problem(Model((feature,), (), (), (0, 1, 2)), "accuracy", rows, labels, np.ones(len(rows)))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_cut_parts_the_bins_as_its_split_parts_the_rows(name):
    problem = problem_of(*COLUMNS[name])
    grid = make_grid(problem, [0], 4, [(0, 0.3)])
    bins, cuts = grid.bins(problem.rows), np.flatnonzero(np.isfinite(grid.sizes))
    trees = tuple(Tree((grid.split(cut), Leaf((0.0,)), Leaf((1.0,)))) for cut in cuts)
    goes_right = Model(problem.blank.features, trees, (0.0,)).leaves(problem.rows) == 2
    np.testing.assert_array_equal(goes_right, bins[:, grid.owners[cuts]] > cuts)
    assert (goes_right.any(axis=0) & ~goes_right.all(axis=0)).any()


def test_limits_are_round_unless_one_is_wanted_exactly():
    values = np.random.default_rng(1).uniform(1000, 1040, 2000)
    problem = problem_of(Feature("pressure"), values)
    (coarse,), (sharp,) = (make_grid(problem, [0], 3.3, wanted).columns for wanted in ((), [(0, 1013.25)]))
    assert 8 <= len(coarse.limits) <= 20
    assert all(bits(limit) % 2**14 == 0 for limit in coarse.limits)
    (added,) = set(sharp.limits) - set(coarse.limits)
    np.testing.assert_array_equal(values <= added, values <= 1013.25)


def test_a_sample_keeps_rare_rows_and_the_share_of_each_class():
    labels = np.repeat([0, 1], [50_000, 20])
    blank = Model((Feature("x"),), (), (), (0, 1))
    sample = Problem(blank, "accuracy", np.zeros((len(labels), 1)), labels, np.ones(len(labels))).sample(
        2000, 0
    )
    assert len(sample) < 2200
    assert (sample.labels == 1).sum() == 20
    assert np.bincount(sample.labels, sample.repeats) == pytest.approx([50_000, 20], rel=0.05)

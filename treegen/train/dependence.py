"""Working out from a table's data how its rows depend on each other, and whether a column leaks its label."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from treegen.model.wording import listed
from treegen.tables import Table
from treegen.train.copies import MANY_SOURCES, Matrix, count_sets, exact_copies, near_copies, steady_runs
from treegen.train.evaluation import regression_labels
from treegen.train.holdout import RowStructure, numbered
from treegen.train.job import Job
from treegen.train.runs import Floats, Indexes, Mask, Runs

_MOST_CELLS = 1_000_000  # that are looked at, of a large table
_STRETCH = 250  # rows
_LAGS = range(1, 9)  # a log may take its sensors in turn
# Tables gathered by hand drift a little, so weaker correlations than these make no recording.
_ALIKE_IN_ONE = 0.55
_ALIKE_IN_ALL = 0.35
_LEAST_SHARE = 0.03  # of a column's variance. What merely follows a sorted column leaves less than this
_SORTED_PARTS = 12
_FEW_LEVELS = 12


class Findings(NamedTuple):
    structure: RowStructure
    shuffled: RowStructure | None
    """Where the rows look like a recording, their structure if they are not one. Both are worth scoring."""
    notes: tuple[str, ...]


def examine(table: Table, job: Job) -> Findings:
    """Work out how the rows may be parted without flattering a model."""
    matrix, how = Matrix.of(table.features), job.settings.hold_out
    label: Floats = np.zeros(len(table.features))
    if table.label is not None:
        label = regression_labels(table.label) if job.regression else numbered(table.label).astype(np.float64)
    classes = np.zeros(len(label), dtype=np.intp) if job.regression else label.astype(np.intp)

    originals, exact = np.unique(exact_copies(matrix, classes), return_inverse=True)
    distinct, quantity = matrix.take(originals), label[originals] if job.regression else None
    is_recording = not job.may_shuffle and neighbours_resemble(distinct, classes[originals], quantity)
    ordered = how == "blocks" or (how != "shuffle" and (table.ordered or is_recording))
    copies = _sources(distinct, classes[originals], is_recording)[exact]
    structure, shuffled, is_free = RowStructure(classes, copies, ordered), None, how in ("auto", "folds")
    if table.groups is not None and table.groups.nunique(dropna=False) > 1:
        words = "groups" if table.groups.name is None else f"groups of {table.groups.name!r}"
        structure = replace(structure, groups=numbered(table.groups), group_words=words)
    elif is_free and table.recordings is not None and _are_enough(table.recordings, classes):
        structure = replace(structure, groups=table.recordings, group_words="recordings")
    elif is_free and is_recording:
        shuffled = RowStructure(classes, exact)

    rows = originals[np.unique(copies)]
    telling = _gives_away(matrix.take(rows), label[rows], job.regression)
    note = (
        f"One column alone gives the label away: {listed([*map(str, table.features.columns[telling])])}. "
        "If the device will not have it before it needs the answer, leave it out with `drop`."
    )
    return Findings(structure, shuffled, (note,) if telling.any() and not telling.all() else ())


def _sources(matrix: Matrix, classes: Indexes, is_recording: bool) -> Indexes:
    """Give each row the position of the first that it nearly repeats."""
    sources = near_copies(matrix, classes)
    if not is_recording or count_sets(sources) >= MANY_SOURCES:
        return sources
    # A recording that returns to a state has met it afresh, so there only a run is one thing. It is a run
    # of one machine, say, if nothing but the jumps between runs made neighbours alike.
    runs = steady_runs(matrix, classes)
    joined = np.flatnonzero(np.bincount(runs)[runs] > 1)
    is_steady = 2 * len(joined) > len(runs) and not neighbours_resemble(matrix.take(joined), runs[joined])
    return runs if is_steady else np.arange(len(classes))


def neighbours_resemble(matrix: Matrix, classes: Indexes, quantity: Floats | None = None) -> bool:
    """Tell whether rows are more like their neighbours than their class, and any sorting, explains."""
    rows = _stretches(matrix)
    rows = rows[np.argsort(classes[rows], kind="stable")]
    ranks = pd.DataFrame(matrix.take(rows).values.T).rank(pct=True).fillna(0).to_numpy().T
    columns = list(zip(ranks, matrix.is_number.tolist(), strict=True))
    by_class = Runs.of_equal(classes[rows])
    peers, keys = _sorted_runs(columns + ([] if quantity is None else [(quantity[rows], True)]), by_class)
    if _comes_in_takes(classes) and any(len(np.unique(columns[key][0])) > len(rows) / 2 for key in keys):
        return True  # that column is a drifting sensor, and was not sorted by

    numbers = ranks[[place for place in np.flatnonzero(matrix.is_number) if place not in keys]]
    own, in_class = (numbers - runs.spread(runs.sums(numbers) / runs.sizes) for runs in (peers, by_class))
    variance, usual = (own**2).mean(axis=1), (in_class**2).mean(axis=1)
    # Each column and lag is one more chance to be fooled.
    luck = math.sqrt(2 * math.log(20 * len(_LAGS) * max(len(numbers), 1)))
    for lag in _LAGS:
        if len(pairs := np.flatnonzero(peers.places >= lag)) < 10:
            break
        covariance = (own[:, pairs] * own[:, pairs - lag]).mean(axis=1)
        # Taking out each run's mean lowers a correlation by about one over the run's length.
        correlation = covariance / (variance + 1e-12) + len(peers) / len(rows)
        correlation *= (correlation > luck / math.sqrt(len(pairs))) & (
            covariance > _LEAST_SHARE * usual + 1e-12
        )
        if len(numbers) and (correlation.max() > _ALIKE_IN_ONE or correlation.mean() > _ALIKE_IN_ALL):
            return True
    return False


def _comes_in_takes(classes: Indexes) -> bool:
    """Tell whether the classes take turns, each holding for a while."""
    sizes = Runs.of_equal(classes).sizes
    return bool(len(sizes) >= max(4, 2 * len(np.unique(classes))) and np.quantile(sizes, 0.1) >= 5)


def _stretches(matrix: Matrix) -> Indexes:
    """Thin a large table in a way that keeps both its order and its neighbours."""
    rows = np.arange(matrix.values.shape[1])
    return np.flatnonzero(rows // _STRETCH % (1 + matrix.values.size // _MOST_CELLS) == 0)


def _sorted_runs(columns: list[tuple[Floats, bool]], runs: Runs) -> tuple[Runs, set[int]]:
    """Divide runs by each column that they are sorted by. Return the runs, and those columns' places.

    Sorting explains why rows of a run are alike, but gives them no order within it.
    """
    keys, peers = set[int](), runs
    while found := [
        (int(changes.sum()), place, changes)
        for place, column in enumerate(columns)
        if place not in keys and (changes := _sorted_changes(*column, runs)) is not None
    ]:
        _, place, changes = min(found, key=lambda key: key[0])
        keys.add(place)
        coarser, runs = runs, Runs.of_equal(runs.owners + np.cumsum(changes))
        if 4 * len(runs) <= len(changes):
            peers = runs
        elif peers is coarser:  # few rows tie, so rows with nearly the same key will do
            parts = coarser.places // np.maximum(coarser.spread(coarser.sizes) // _SORTED_PARTS, 10)
            peers = Runs.of_equal(coarser.spread(coarser.firsts) + parts)
            keys |= {own for _, own, _ in found}
    return peers, keys


def _sorted_changes(values: Floats, is_number: bool, runs: Runs) -> Mask | None:
    """If each run is sorted by these values, and they vary, mark the rows where they change."""
    steps = np.diff(values, prepend=0) * (runs.places > 0)
    rises, falls, codes = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0), pd.factorize(values)[0]
    if is_number and codes.max() >= min(_FEW_LEVELS, len(values) / 4):
        is_sorted = 50 * min(rises, falls) <= rises + falls
    else:  # levels have no order of their own, so it is enough that each comes in one piece
        is_sorted = rises + falls + len(runs) == len(pd.unique(runs.owners * len(values) + codes))
    return steps != 0 if is_sorted and rises + falls else None


def _are_enough(recordings: Indexes, classes: Indexes) -> bool:
    """Tell whether each class can spare a recording, and still have a fair part of its rows to learn from."""
    sizes = pd.Series(recordings).groupby(classes).value_counts(normalize=True)
    return bool(len(np.unique(recordings)) >= 3 and sizes.max() <= 0.7)


def _gives_away(matrix: Matrix, label: Floats, regression: bool) -> Mask:
    """Mark the columns in whose order each row has, all but always, the label of the row before."""
    rows = np.random.default_rng(0).permutation(len(label))[: max(500, _MOST_CELLS // len(matrix.values))]
    ranks = pd.Series(label[rows]).rank().to_numpy()

    def steps(order: Indexes) -> Floats:
        differences = np.diff(ranks[order])
        return np.asarray(differences**2 if regression else differences != 0, dtype=np.float64)

    by_chance, least = steps(np.arange(len(rows))).sum(), steps(np.argsort(ranks)).sum()
    telling = np.zeros(len(matrix.values), dtype=np.bool_)
    if by_chance < 10 * max(least, 1):  # too few rows to be surprised by
        return telling
    for place, values in enumerate(matrix.take(rows).values):
        order = np.argsort(values, kind="stable")
        tied = np.diff(numbered(values[order])) == 0
        if tied.mean() >= 0.8:  # a code, each value of which may have any label
            left = steps(order)[tied].sum()
        else:
            left = steps(order).sum() - least if matrix.is_number[place] else by_chance
        telling[place] = left <= by_chance * (0.001 if regression else 0.01)
    return telling

"""Working out from a table's data how its rows depend on each other, and whether a column leaks its label."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from treegen.model.wording import listed
from treegen.tables import Table
from treegen.train.copies import Matrix, are_many, exact_copies, near_copies, points
from treegen.train.evaluation import regression_labels
from treegen.train.holdout import RowStructure, numbered
from treegen.train.job import Job
from treegen.train.runs import Floats, Indexes, Mask, Runs

_MOST_CELLS = 1_000_000  # that are looked at, of a large table
_STRETCH = 250  # rows
_LAGS = range(1, 9)
# Tables gathered by hand drift a little, so weaker correlations than these make no recording.
_ALIKE_IN_ONE = 0.55
_ALIKE_IN_ALL = 0.35
_PLANNED = 1.6  # times as much
_LEAST_SHARE = 0.03  # of a column's variance. What merely follows a sorted column leaves less than this
_CLOSE_BY = 0.06  # of a run's length. Rows in no order give 0.29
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

    order = _recorded_order(table, matrix, label)
    firsts, exact = np.unique(exact_copies(matrix.take(order), classes[order]), return_inverse=True)
    rows, exact = order[firsts], exact[np.argsort(order)]
    sources = near_copies(matrix.take(rows), classes[rows])
    in_sets, kinds = are_many(sources), rows[np.unique(sources)]
    # Rows that mostly come in sets, as recipes tested at several ages do, follow a plan in small steps.
    doubt = _PLANNED if in_sets and 2 * len(kinds) < len(rows) else 1.0
    judged, quantity = kinds if in_sets else rows, label * job.regression
    is_recording = not job.may_shuffle and _resemblance(matrix, classes, quantity, judged) > doubt
    ordered = how == "blocks" or (how != "shuffle" and (table.ordered or is_recording))
    # A recording that rests in a state or returns to it meets it afresh. Copying gives sets of like size.
    sizes = np.bincount(sources)[sources]
    copies = (
        sources[exact] if not is_recording or (in_sets and sizes.max() <= 3 * np.median(sizes)) else exact
    )
    structure, shuffled, is_free = RowStructure(classes, copies, ordered), None, how in ("auto", "folds")
    if table.groups is not None and table.groups.nunique(dropna=False) > 1:
        words = "groups" if table.groups.name is None else f"groups of {table.groups.name!r}"
        structure = replace(structure, groups=numbered(table.groups), group_words=words)
    elif is_free and table.recordings is not None and _are_enough(table.recordings, classes):
        structure = replace(structure, groups=table.recordings, group_words="recordings")
    elif is_free and is_recording:
        shuffled = RowStructure(classes, copies)

    telling = _gives_away(matrix.take(kinds), label[kinds], job.regression)
    note = (
        f"One column alone gives the label away: {listed([*map(str, table.features.columns[telling])])}. "
        "If the device will not have it before it needs the answer, leave it out with `drop`."
    )
    return Findings(structure, shuffled, (note,) if telling.any() and not telling.all() else ())


def _recorded_order(table: Table, matrix: Matrix, label: Floats) -> Indexes:
    """Order the rows by their clock, unless it merely starts again, as where logs were joined."""
    if (times := table.times if table.sequence is None else table.sequence) is None:
        return np.arange(len(label))
    clock = pd.Series(times).ffill().bfill().to_numpy()
    by_clock, steps = np.argsort(clock, kind="stable"), np.diff(clock)
    if 0 < 3 * np.count_nonzero(steps < 0) <= np.count_nonzero(steps > 0):
        ranks = pd.DataFrame(np.vstack([matrix.values[matrix.is_number][:8], label]).T).rank()
        if ranks.diff().abs().sum().sum() < 0.9 * ranks.iloc[by_clock].diff().abs().sum().sum():
            return np.arange(len(label))
    return by_clock


def _resemblance(matrix: Matrix, classes: Indexes, quantity: Floats, rows: Indexes) -> float:
    """Measure how alike neighbours are, beyond what class and sorting explain. Over 1 makes a recording."""
    rows = rows[np.arange(len(rows)) // _STRETCH % (1 + len(rows) * len(matrix.values) // _MOST_CELLS) == 0]
    takes, rows = Runs.of_equal(classes[rows]).sizes, rows[np.argsort(classes[rows], kind="stable")]
    ranks = pd.DataFrame(matrix.take(rows).values.T).rank(pct=True).fillna(0).to_numpy().T
    columns = [*zip(ranks, matrix.is_number.tolist(), strict=True), (quantity[rows], True)]
    by_class = Runs.of_equal(classes[rows])
    peers, keys = _sorted_runs(columns, by_class)
    levels = max((len(np.unique(columns[key][0])) for key in keys), default=0)
    if levels > len(rows) / 2 and len(takes) >= max(4, 2 * len(by_class)) and np.quantile(takes, 0.1) >= 5:
        return math.inf  # the classes take turns, so that column is a drifting sensor and was not sorted by

    numbers = ranks[[place for place in np.flatnonzero(matrix.is_number) if place not in keys]]
    own, in_class = (numbers - runs.spread(runs.sums(numbers) / runs.sizes) for runs in (peers, by_class))
    variance, usual = (own**2).mean(axis=1), (in_class**2).mean(axis=1)
    if not len(numbers):
        return 0.0
    luck = math.sqrt(2 * math.log(20 * len(_LAGS) * len(numbers)))  # each column and lag is a chance to err
    found = [_nearness(numbers, peers) if levels <= len(peers) and variance.any() else 0.0]
    for lag in _LAGS:
        if len(pairs := np.flatnonzero(peers.places >= lag)) < 10:
            break
        covariance = (own[:, pairs] * own[:, pairs - lag]).mean(axis=1)
        # Taking out each run's mean lowers a correlation by about one over the run's length.
        alike = covariance / (variance + 1e-12) + len(peers) / len(rows)
        alike *= (alike > luck / math.sqrt(len(pairs))) & (covariance > _LEAST_SHARE * usual + 1e-12)
        found += [alike.max() / _ALIKE_IN_ONE, alike.mean() / _ALIKE_IN_ALL]
    return float(max(found))


def _nearness(numbers: Floats, peers: Runs) -> float:
    """Measure how close in its run each row lies to the one most like it, however many sensors take turns."""
    lengths = peers.spread(peers.sizes)
    if not len(probes := np.flatnonzero(lengths >= 50)[:: 1 + len(lengths) // 500]):
        return 0.0
    places = np.column_stack([points(numbers.astype(np.float32)), 100 * peers.owners])
    nearest = KDTree(places).query(places[probes], k=[2])[1][:, 0]
    return float(_CLOSE_BY / np.median(np.abs(nearest - probes) / lengths[probes]).clip(1e-9))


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

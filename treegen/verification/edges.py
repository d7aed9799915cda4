"""Rows made to reach every leaf, and to try every split where generated code is likeliest to be wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from treegen.model import UNKNOWN, Feature, Leaf, Model, Rows, Switch, Threshold, Tree
from treegen.passes import Region, Span, divide, limit_rank, whole_span
from treegen.verification.edge_values import awkward, extremes, inside, missing_value, sides

MOST_ROWS = 100_000
_MOST_CELLS = 20_000_000
_MOST_WALKS = 5_000_000  # of one row down one tree
_MOST_NUDGED = 5_000
_NUDGES_A_LIMIT = 8
_STARTS_A_SHORTCUT_LEAF = 4
_SEARCH_STEPS = 100
_UNKNOWN_SPELLINGS = 8  # in an array, `pack_rows` passes each of these as another number
_ROWS_A_NODE = 2  # a leaf takes one row, and a split its limit, the next value and a missing one


@dataclass(frozen=True)
class Edges:
    rows: Rows
    vital_count: int
    """So many come first that reach a leaf, a category, a side of a limit or a missing value."""
    is_sample: bool
    """Whether the model was too large to try everything."""


@dataclass
class _Probes:
    """Rows, each held as one of `bases` with one feature changed."""

    bases: list[NDArray[np.float64]] = field(default_factory=list)
    vital: list[tuple[int, int, float]] = field(default_factory=list)
    rare: list[tuple[int, int, float]] = field(default_factory=list)

    def add(
        self, base: NDArray[np.float64], feature: int, vital: Sequence[float], rare: Sequence[float] = ()
    ) -> None:
        self.vital += ((len(self.bases), feature, value) for value in vital)
        self.rare += ((len(self.bases), feature, value) for value in rare)
        self.bases.append(base)


def edge_rows(model: Model, rows: Rows | None = None, most: int = MOST_ROWS) -> Rows:
    """Make rows that try the model's edges. The features that a path leaves free come from `rows`."""
    return find_edges(model, rows, most).rows


def find_edges(
    model: Model, rows: Rows | None = None, most: int = MOST_ROWS, shortcuts: Sequence[Tree] = ()
) -> Edges:
    """`shortcuts` are trees that the code has and the model does not. They are tried as its own are."""
    random, trees = np.random.default_rng(0), (*model.trees, *shortcuts)
    most = max(1, min(most, _MOST_CELLS // len(model.features), _MOST_WALKS // len(model.trees)))
    has_rows = rows is not None and len(rows) > 0
    starts = rows if rows is not None and has_rows else np.zeros((1, len(model.features)))

    ends = np.cumsum([len(tree.nodes) for tree in trees])
    chosen = np.arange(ends[-1]) >= model.node_count
    # Where the model is too large, half of the rows are left for the rarer inputs.
    chosen[random.permutation(model.node_count)[: max(1, most // 2 // _ROWS_A_NODE)]] = True
    probes = _Probes()
    for tree, wanted in zip(trees, np.split(chosen, ends[:-1]), strict=True):
        for position, region in _regions(tree, wanted, model.features):
            _probe(probes, model, tree, position, region, starts[random.integers(len(starts))])
    for tree in shortcuts:
        _stray(probes, model, tree, starts, random)
    if has_rows and len(model.trees) > 1:
        _nudge(probes, model, starts, random)
    if not probes.vital:  # only unreachable nodes were drawn
        probes.add(starts[0], 0, [starts[0, 0]])

    vital = _at_most(probes.vital, most, random)
    kept = np.array(vital + _at_most(probes.rare, most - len(vital), random))
    found = np.array(probes.bases)[kept[:, 0].astype(np.intp)]
    found[np.arange(len(found)), kept[:, 1].astype(np.intp)] = kept[:, 2]
    return Edges(found, len(vital), not chosen.all() or len(kept) < len(probes.vital) + len(probes.rare))


def rows_reaching(model: Model, tree: Tree, positions: Sequence[int], start: NDArray[np.float64]) -> Rows:
    """Move `start` as little as will bring it to each of these nodes, and leave out the unreachable."""
    wanted = np.zeros(len(tree.nodes), dtype=bool)
    wanted[list(positions)] = True
    regions = dict(_regions(tree, wanted, model.features))
    rows = (_moved_into(regions[place], start, model.features) for place in positions if place in regions)
    return np.array([row for row in rows if row is not None]).reshape(-1, len(start))


def _regions(
    tree: Tree, wanted: NDArray[np.bool_], features: Sequence[Feature]
) -> Iterator[tuple[int, Region]]:
    """Yield each wanted node with what its path allows, and enter no subtree that has none."""
    before = [0, *np.cumsum(wanted).tolist()]
    pending: list[tuple[int, Region | None]] = [(0, {})]
    while pending:
        position, region = pending.pop()
        if region is None or before[position + tree.sizes[position]] == before[position]:
            continue
        if wanted[position]:
            yield position, region
        node = tree.nodes[position]
        if not isinstance(node, Leaf):
            pending += zip(tree.children[position], divide(region, node, features), strict=True)


def _probe(
    probes: _Probes, model: Model, tree: Tree, position: int, region: Region, start: NDArray[np.float64]
) -> None:
    node, base = tree.nodes[position], _moved_into(region, start, model.features)
    if base is None:
        return
    if isinstance(node, Leaf):
        probes.add(base, 0, [base[0]])
        return
    feature, known = model.features[node.feature], region.get(node.feature)
    if isinstance(node, Switch):
        codes = sorted(known or range(feature.code_count))
        probes.add(base, node.feature, codes, [UNKNOWN] * _UNKNOWN_SPELLINGS * (UNKNOWN in codes))
        return
    span = known if isinstance(known, Span) else whole_span(feature)
    missing = missing_value(feature) if span.missing else None
    vital = sides(feature, node) + ([] if missing is None else [missing])
    if len(model.trees) == 1 and (telling := _telling_region(model, position, node, region)):
        moved = _moved_into(telling, base, model.features)
        base = base if moved is None else moved
    probes.add(base, node.feature, vital, awkward(feature, node, span))


def _stray(probes: _Probes, model: Model, shortcut: Tree, starts: Rows, random: np.random.Generator) -> None:
    """A shortcut's leaf stands for many of the model's, so try it widely: at its ends, and just outside."""
    are_leaves = np.array([isinstance(node, Leaf) for node in shortcut.nodes])
    for _, region in _regions(shortcut, are_leaves, model.features):
        for start in starts[random.integers(len(starts), size=_STARTS_A_SHORTCUT_LEAF)]:
            if (base := _moved_into(region, start, model.features)) is not None:
                for index, known in region.items():
                    if isinstance(known, Span):
                        probes.add(base, index, [], extremes(model.features[index], known))


def _moved_into(
    region: Region, start: NDArray[np.float64], features: Sequence[Feature]
) -> NDArray[np.float64] | None:
    row = start.copy()
    for index, known in region.items():
        value = inside(features[index], known, start.item(index))
        if value is None:
            return None
        row[index] = value
    return row


def _telling_region(model: Model, position: int, split: Threshold, region: Region) -> Region | None:
    """Look for where a step across this split's limit changes the prediction, and not just the rule.

    Anywhere else, `predict` could hold a wrong limit and still answer rightly.
    """
    tree, limit = model.trees[0], limit_rank(split, model.features[split.feature])
    beside = [{split.feature: Span(place, place, False)} for place in (limit, limit + 1)]
    pending = [(tree.children[position], region)]
    for _ in range(_SEARCH_STEPS):
        if not pending:
            break
        places, shared = pending.pop()
        left, right = (tree.nodes[place] for place in places)
        if isinstance(left, Leaf) and isinstance(right, Leaf):
            if _prediction(model, left) != _prediction(model, right):
                return {index: known for index, known in shared.items() if index != split.feature}
            continue
        side = int(isinstance(left, Leaf))
        node = tree.nodes[places[side]]
        assert not isinstance(node, Leaf)
        parts = divide(shared | beside[side], node, model.features)
        for child, part in zip(tree.children[places[side]], parts, strict=True):
            if part is not None:
                pending.append(((places[0], child) if side else (child, places[1]), part))
    return None


def _prediction(model: Model, leaf: Leaf) -> object:
    if not model.is_classifier:
        return leaf.values
    scores = np.array([model.base], dtype=np.float64)
    scores[0, model.trees[0].first_score :][: len(leaf.values)] += leaf.values
    return model.decide(scores / model.divisor).item()


def _nudge(probes: _Probes, model: Model, rows: Rows, random: np.random.Generator) -> None:
    """Move one feature of a real row to each side of a limit, where a shortcut tree has its edges."""
    splits = (split for tree in model.trees for split in tree.splits if isinstance(split, Threshold))
    distinct = list({(split.feature, split.limit): split for split in splits}.values())
    for turn in random.permutation(_NUDGES_A_LIMIT * len(distinct))[:_MOST_NUDGED]:
        split = distinct[turn % len(distinct)]
        probes.add(
            rows[random.integers(len(rows))], split.feature, sides(model.features[split.feature], split)
        )


def _at_most(
    probes: list[tuple[int, int, float]], most: int, random: np.random.Generator
) -> list[tuple[int, int, float]]:
    return [probes[place] for place in np.sort(random.permutation(len(probes))[:most])]

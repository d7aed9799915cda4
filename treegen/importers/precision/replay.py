"""Making a model's thresholds again, in each precision, to see which one gives them to the bit.

Readings with few decimals lie on a grid, and training puts a threshold on a grid point or halfway between
two. So the training values beside it can be guessed, and sent through the fitted steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treegen.importers.common.rounding import Floats, nearest
from treegen.importers.folding.bisection import ByColumn, Flags, find_cuts, look
from treegen.importers.pipelines.predictor import Predictor
from treegen.importers.precision.clues import Verdict

_MOST_DECIMALS = 9


@dataclass(frozen=True)
class Replays:
    """For each column on a grid, which of its thresholds each precision gives."""

    narrow: dict[int, Flags]
    """From float32s, in float32."""
    widened: dict[int, Flags]
    """From float32s, in float64."""
    decimal: dict[int, Flags]
    """From decimals, in float64."""

    def computed_in_float32(self, columns: Sequence[int]) -> Verdict:
        wide = {c: max(self.decimal[c], self.widened[c], key=np.sum) for c in columns if c in self.narrow}
        return _contest([(self.narrow[column], flags) for column, flags in wide.items()])

    def held_float32(self, columns: Sequence[int], *, clearly: bool = True) -> Verdict:
        return _contest([(self.widened[c], self.decimal[c]) for c in columns if c in self.narrow], clearly)


def replay(predictor: Predictor, thresholds: ByColumn) -> Replays:
    def computing_in(dtype: Any) -> Predictor:
        inputs = enumerate(predictor.intake.inputs)
        numbers = {index: each for index, each in inputs if each.feature.type == "float32"}
        return predictor.with_inputs(
            {
                index: replace(each, dtype=np.dtype(dtype), holds_float32=True)
                for index, each in numbers.items()
            }
        )

    narrow, wide = computing_in(np.float32), computing_in(np.float64)
    guesses = {c: _neighbours(cuts.limits) for c, cuts in find_cuts(wide, thresholds).items()}
    decimals = {column: pairs.ravel() for column, pairs in guesses.items() if pairs.size}

    def given(reading: Predictor, values: ByColumn) -> dict[int, Flags]:
        found: dict[int, Any] = {}
        for column, seen in look(reading, values).items():
            limits = predictor.fitted.limit_between(*seen.reshape(guesses[column].shape))
            found[column] = np.isclose(limits, thresholds[column], rtol=1e-14, atol=0).any(axis=0)
        return found

    rounded = {column: nearest(values) for column, values in decimals.items()}
    return Replays(given(narrow, rounded), given(wide, rounded), given(wide, decimals))


def _neighbours(limits: Floats) -> Floats:
    """Guess the decimals below and above each limit, several times over. Off any grid, return none."""
    limits = np.where(np.isfinite(limits), limits, 0)
    error = 2 * float(np.spacing(np.abs(limits).max().astype(np.float32)))
    for scale in 10.0 ** np.arange(_MOST_DECIMALS + 1):
        sums, slack = np.round(2 * scale * limits), 2 * scale * error
        if min(1, 2 * slack) ** (len(limits) / 2) > 0.1:  # so fine a grid would fit by chance
            break
        fits = np.abs(2 * scale * limits - sums) <= slack
        if fits.mean() >= 0.8:
            stride = int(np.gcd.reduce(np.diff(sums[fits]).astype(np.int64)))
            gaps = np.array(sorted({0, 1, 2, stride // 2, stride, 2 * stride}))[:, None]
            gaps = gaps + (sums + gaps) % 2  # both ends must be on the grid
            return np.asarray(np.array([sums - gaps, sums + gaps]) / 2 / scale)
    return np.empty(0)


def _contest(rivals: Sequence[tuple[Flags, Flags]], clearly: bool = True) -> Verdict:
    """A wrong precision gives some thresholds by chance, so the winner needs a clear lead."""
    wins = sum(int((first & ~second).sum()) for first, second in rivals)
    losses = sum(int((second & ~first).sum()) for first, second in rivals)
    needed = min(wins, losses) + 2 if clearly else 1
    return wins > losses if abs(wins - losses) >= needed else None

"""What a stream costs: all the work between two answers."""

from dataclasses import replace
from typing import Any

import numpy as np

from treegen import chips
from treegen.chips import Measurement, Target
from treegen.emit import Code
from treegen.model import Rows
from treegen.verification.signals import data_runs, mixed_signals

_TIMED_SAMPLES, _LEAST_HOPS, _MOST_HOPS = 1500, 1, 24
_TIMED_INSTRUCTIONS = 1_000_000


def measure_stream(code: Code, rows: Rows, target: Target, data: Any = None) -> Measurement:
    """Give each row of features the cost of a hop's pushes, and of the trees on that row.

    The pushes are timed on the user's `data`, or else on made-up signals. One more cost comes last: the
    slowest hop of either kind with the slowest row, since no signal is known that takes the deepest paths.
    """
    assert code.plan.stream
    stream, random = code.plan.stream.stream, np.random.default_rng(0)
    affordable = min(_TIMED_SAMPLES / stream.hop, _TIMED_INSTRUCTIONS / code.plan.stream.price.cycles)
    hops = int(np.clip(affordable, _LEAST_HOPS, _MOST_HOPS))
    usual = mixed_signals(stream, stream.window + hops * stream.hop, random)
    if runs := [] if data is None else data_runs(stream, data):
        drawn = (runs[place].readings[: stream.window] for place in random.permutation(len(runs))[: hops + 1])
        usual = np.resize(np.vstack(list(drawn)), usual.shape)
    samples = np.vstack([usual, mixed_signals(stream, hops * stream.hop, random)])

    whole = chips.measure(code, samples, target)
    # The first window is left out, since it takes more samples than a hop.
    windows = stream.encode(samples)[1:]
    trees = chips.measure(code, np.vstack([windows, rows]), target, "trees").costs.astype(np.int64)
    between = whole.costs[stream.window :].reshape(-1, stream.hop).sum(axis=1, dtype=np.int64)
    pushes, trees = between - trees[: len(windows)], np.roll(trees, -len(windows))
    costs = [*(round(pushes[:hops].mean()) + trees[: len(rows)]), pushes.max() + trees.max()]
    # The last cost joins two runs, one of them with the trees compiled apart, so it may pass every real run.
    hop_bound = whole.hop_bound and max(whole.hop_bound, int(costs[-1]))
    return replace(whole, costs=np.array(costs, np.uint32), hop_bound=hop_bound)

"""What a model's measures and splits cost, what that cost must earn, and what a budget leaves room for."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from treegen.layouts.stream import Price, overhead, pieces, stream_price, weight_price
from treegen.model import Model, Stream
from treegen.streams.selection import Floats

UNLIMITED = Price(math.inf, math.inf, math.inf)
_USUAL, _CYCLES_A_SAMPLE = Price(10_000, 220, 4400), 30
_WORTH = Price(0.1, 0.06, 0.04)
"""The nats for a window that the usual amount of each must earn."""
_SPLIT = Price(8, 0, 12)
_MEASURES_SHARE = Price(0.85, 1, 0.75)  # of each limit. The rest is for the trees


class Pricing:
    def __init__(self, bank: Stream, scores: int, limits: Price) -> None:
        """The measures of `bank` are all the candidates, and there will be this many linear scores."""
        needs = [pieces(bank, own) | {("weight", own): weight_price(scores)} for own in bank.measures]
        prices = {piece: price for own in needs for piece, price in own.items()}
        numbers = {piece: number for number, piece in enumerate(prices)}
        cells = [(row, numbers[piece]) for row, own in enumerate(needs) for piece in own]
        self._needs = csr_array((np.ones(len(cells)), np.transpose(cells)))
        self._prices, self._overhead = np.array(list(prices.values())), overhead(bank, scores)
        self._limits = np.array(limits)
        cycles = max(_USUAL.cycles, _CYCLES_A_SAMPLE * bank.window * math.sqrt(len(bank.channels)))
        # What a user has given a limit for is there to be spent.
        self._rates = _WORTH / np.array(_USUAL._replace(cycles=cycles)) / np.where(np.isinf(limits), 1, 4)

    def to_add(self, chosen: Sequence[int]) -> Floats:
        """Return what each candidate must earn beside these: infinity if it cannot fit. One always can."""
        is_paid = self._needs[list(chosen)].sum(axis=0) > 0
        spent, added = (
            is_paid @ self._prices + self._overhead,
            self._needs @ (self._prices * ~is_paid[:, None]),
        )
        loads = ((spent + added) / self._limits / _MEASURES_SHARE).max(axis=1)
        return np.where(loads <= max(1, loads.min() * (not chosen)), added @ self._rates, np.inf)

    def to_earn(self, model: Model) -> float:
        return float(estimate(model) @ self._rates)

    def splits_left(self, stream: Stream) -> float:
        cycles, _, flash = self._limits - stream_price(stream)
        return float(max(1, min(cycles / _SPLIT.cycles, flash / _SPLIT.flash)))


def estimate(model: Model) -> Floats:
    """Price a whole model, as its limits are."""
    assert model.stream
    splits = model.leaf_count - len(model.trees)
    return np.asarray(stream_price(model.stream) + splits * np.array(_SPLIT))

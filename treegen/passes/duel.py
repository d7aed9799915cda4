"""Proving that no input lets one class catch up with another, by branch and bound.

The trees' worst leaves are seldom in reach of the same input. The search takes the worst leaf, keeps only
those that overlap it, and goes on until the gap can no longer close. Then it tries without that leaf.

A set of leaves is the bits of one integer. Each tree has a field, with its worst leaf lowest and a guard
bit on top, so that one subtraction finds the worst leaf of every tree.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_LEVELS = 1023  # gains are rounded up to so many steps


class Duel:
    def __init__(
        self,
        lead: int,
        gains: NDArray[np.int64],
        trees: NDArray[np.intp],
        overlapping: Callable[[int], NDArray[np.intp]],
    ) -> None:
        """The rival must gain more than `lead`. Each leaf has a gain, a tree, and leaves that overlap it."""
        starts = np.flatnonzero(np.diff(trees, prepend=-1))
        least = np.minimum.reduceat(gains, starts)
        gains = gains - least[trees]
        step = int(gains.max()) // _LEVELS + 1
        self._lead, gains = (lead - int(least.sum())) // step, -(-gains // step)

        order = np.lexsort((-gains, trees))
        order = order[np.maximum.reduceat(gains, starts)[trees[order]] > 0]
        self._guard = len(gains)  # numbered like one more leaf
        self._order = np.insert(order, np.flatnonzero(np.diff(trees[order], append=-1)) + 1, self._guard)
        self._guards = self._bits(np.array([self._guard]))
        self._lowest = (self._guards << 1 | 1) ^ 1 << len(self._order)
        digits = reversed(range(int(gains.max()).bit_length()))
        self._digits = [self._bits(np.flatnonzero(gains >> digit & 1)) for digit in digits]
        self._overlapping, self._overlaps = overlapping, dict[int, int]()

    def is_won(self, in_reach: NDArray[np.intp], most_steps: int) -> bool:
        """Tell whether the lead is proved to hold, within so many steps, among these leaves."""
        pending = [(self._bits(in_reach), 0)]
        for _ in range(most_steps):
            if not pending:
                break
            leaves, taken = pending.pop()
            borrowed = (leaves | self._guards) - self._lowest
            if borrowed & self._guards != self._guards:  # some tree has no leaf, so no input is left
                continue
            worst, gain = leaves & ~borrowed, 0
            for digit in self._digits:
                gain = 2 * gain + (worst & digit).bit_count()
            if gain <= self._lead:
                continue
            if not (choice := worst & ~taken):
                return False
            for digit in self._digits:
                choice = choice & digit or choice
            place = choice.bit_length() - 1
            if place not in self._overlaps:
                self._overlaps[place] = self._bits(self._overlapping(int(self._order[place])))
            pending += (leaves ^ 1 << place, taken), (leaves & self._overlaps[place], taken | 1 << place)
        return not pending

    def _bits(self, leaves: NDArray[np.intp]) -> int:
        flags = np.zeros(self._guard + 1, dtype=bool)
        flags[leaves] = True
        return int.from_bytes(np.packbits(flags[self._order], bitorder="little").tobytes(), "little")

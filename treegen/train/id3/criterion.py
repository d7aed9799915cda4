"""Which of the columns' offers each node takes."""

import numpy as np

from treegen.train.id3.level import Offers
from treegen.train.id3.scan import TIE
from treegen.train.runs import Floats, Indexes
from treegen.train.settings import Criterion

_MARGIN_BITS = 4.0
"""The worth of a gap across a column's whole range. It decides small nodes, where columns gain alike."""
_RATIO_FLOOR = 0.2
"""Bits a row added to the split information, so that shaving off a sliver does not get a huge ratio."""


def choose(offers: Offers, weights: Floats, criterion: Criterion, wary: bool) -> Indexes:
    """Return the feature that each node splits on, or -1 if none can. Ties go to the first.

    A `wary` choice charges each split for the others that its column could have offered.
    """
    merit = offers["gain"] - offers["cost"] + _MARGIN_BITS * offers["margin"] if wary else offers["gain"]
    able = offers["gain"] > -np.inf
    tie: Floats | float = TIE
    if criterion == "gain_ratio":
        # As in C4.5, only splits of at least average gain compete.
        average = np.where(able, merit, 0).sum(axis=0) / np.maximum(able.sum(axis=0), 1)
        spread = np.maximum(offers["split_information"] + wary * _RATIO_FLOOR * weights, TIE)
        merit, tie = np.where(merit >= average - TIE, merit / spread, -np.inf), TIE / spread
    best = able & (merit >= merit.max(axis=0) - tie)
    return np.where(best.any(axis=0), best.argmax(axis=0), -1)

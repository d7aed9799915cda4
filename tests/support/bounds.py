"""Holding simulated runs to the bound that the machine code gave."""

import numpy as np

from tests.support.streams import random_samples
from treegen import chips

_ROWS, _HOPS = 60, 3


def exceeded(trial, code, target):
    """Time a Trial's edge rows, or a stream's samples, and describe the fault if any passes its bound."""
    stream = trial.model.stream
    rows = (
        random_samples(stream, stream.window + _HOPS * stream.hop)
        if stream
        else trial.cases.sample(_ROWS).rows
    )
    try:
        found = chips.measure(code, rows, target)
    except chips.TooLarge:
        return []
    slowest_hop = stream and np.convolve(found.costs, np.ones(stream.hop, int), "valid").max()
    return [
        f"{code.filename}\n{code.plan.options}\n{target}\nA run took {worst}, past the bound of {bound}."
        for worst, bound in ((found.worst, found.bound), (slowest_hop, found.hop_bound))
        if bound and worst > bound
    ]

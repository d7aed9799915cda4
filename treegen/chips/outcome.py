"""What any simulator gives back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STEP_LIMIT = 50_000_000
"""A row that takes more instructions or cycles than this has hung: it is three seconds of an Uno."""


@dataclass(frozen=True)
class Outcome:
    answers: bytes
    costs: NDArray[np.uint32]
    """Cycles or instructions of each timed call."""
    stacks: NDArray[np.uint32]
    """Bytes of stack of each timed call."""

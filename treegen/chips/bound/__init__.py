"""Upper bounds on the time of a call, from its machine code. docs/verifying.md gives the assumptions."""

from treegen.chips.bound.calls import stream_bounds, upper_bound
from treegen.chips.bound.machine_state import NoBoundError

__all__ = ["NoBoundError", "stream_bounds", "upper_bound"]

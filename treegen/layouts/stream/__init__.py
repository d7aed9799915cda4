"""The code that turns samples into a window's features."""

from treegen.layouts.stream.prices import Price, overhead, pieces, stream_price, weight_price
from treegen.layouts.stream.program import StreamProgram, plan_stream

__all__ = ["Price", "StreamProgram", "overhead", "pieces", "plan_stream", "stream_price", "weight_price"]

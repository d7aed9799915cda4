"""The code that turns samples into a window's features."""

from treegen.layouts.stream.prices import Price, overhead, pieces, stream_price, weight_price

__all__ = ["Price", "overhead", "pieces", "stream_price", "weight_price"]

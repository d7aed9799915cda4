"""Rewrites that make a model cheaper to run and change none of its answers."""

from treegen.passes.ordering import decisive_first, reweigh
from treegen.passes.region import Region, Span, divide, limit_rank, whole_span
from treegen.passes.rival_search import UNDECIDED
from treegen.passes.shortcut import HUGE, Shortcut, find_shortcut
from treegen.passes.simplify import drop_decided, merge_equal, relabel, simplify
from treegen.passes.sums import Sums, integer_sums

__all__ = [
    "HUGE",
    "UNDECIDED",
    "Region",
    "Shortcut",
    "Span",
    "Sums",
    "decisive_first",
    "divide",
    "drop_decided",
    "find_shortcut",
    "integer_sums",
    "limit_rank",
    "merge_equal",
    "relabel",
    "reweigh",
    "simplify",
    "whole_span",
]

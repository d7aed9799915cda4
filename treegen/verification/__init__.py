"""Checking that generated code answers as its source does, on the host and on simulated chips."""

from treegen.verification.cases import NO_RUN, Cases, make_cases
from treegen.verification.checking import (
    Progress,
    check,
    check_jobs,
    judge,
    targets_for,
)
from treegen.verification.comparison import Comparison, Mismatch, compare
from treegen.verification.edges import edge_rows
from treegen.verification.measuring import MeasuredCost, bench, costs_of, longest_path
from treegen.verification.report import Check, Report
from treegen.verification.signals import at_rest

__all__ = [
    "NO_RUN",
    "Cases",
    "Check",
    "Comparison",
    "MeasuredCost",
    "Mismatch",
    "Progress",
    "Report",
    "at_rest",
    "bench",
    "check",
    "check_jobs",
    "compare",
    "costs_of",
    "edge_rows",
    "judge",
    "longest_path",
    "make_cases",
    "targets_for",
]

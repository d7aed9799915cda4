"""Checking that generated code answers as its source does, on the host and on simulated chips."""

from treegen.verification.cases import Cases, make_cases
from treegen.verification.checking import (
    OPTIONAL_LANGUAGES,
    Progress,
    check,
    check_jobs,
    generate_each,
    judge,
    languages_for,
    targets_for,
    verify,
)
from treegen.verification.comparison import Comparison, Mismatch, compare
from treegen.verification.costs import Cost, MeasuredCost, bench, costs_of, longest_path
from treegen.verification.edges import edge_rows
from treegen.verification.report import LANGUAGE_TITLES, Check, Report

__all__ = [
    "LANGUAGE_TITLES",
    "OPTIONAL_LANGUAGES",
    "Cases",
    "Check",
    "Comparison",
    "Cost",
    "MeasuredCost",
    "Mismatch",
    "Progress",
    "Report",
    "bench",
    "check",
    "check_jobs",
    "compare",
    "costs_of",
    "edge_rows",
    "generate_each",
    "judge",
    "languages_for",
    "longest_path",
    "make_cases",
    "targets_for",
    "verify",
]

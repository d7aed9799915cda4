"""Proving that generated code answers as its source does, on the host and on simulated chips."""

from treegen.verification.cases import Cases, make_cases
from treegen.verification.checking import check, generate_each, judge, targets_for, verify
from treegen.verification.comparison import Comparison, Mismatch, compare
from treegen.verification.edges import edge_rows
from treegen.verification.report import LANGUAGE_TITLES, Check, Report

__all__ = [
    "LANGUAGE_TITLES",
    "Cases",
    "Check",
    "Comparison",
    "Mismatch",
    "Report",
    "check",
    "compare",
    "edge_rows",
    "generate_each",
    "judge",
    "make_cases",
    "targets_for",
    "verify",
]

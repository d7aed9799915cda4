"""The most accurate model that fits a given amount of flash, RAM and time."""

from treegen.budget.code_choice import budget_that_fits
from treegen.budget.problem import METRICS, Metric
from treegen.budget.search import Point
from treegen.budget.sizing import Size
from treegen.budget.within_budget import Fit, fit_budget, fit_table
from treegen.model import Budget

__all__ = [
    "METRICS",
    "Budget",
    "Fit",
    "Metric",
    "Point",
    "Size",
    "budget_that_fits",
    "fit_budget",
    "fit_table",
]

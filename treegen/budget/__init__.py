"""The most accurate model that fits a given amount of flash, RAM and time."""

from treegen.budget.fitting import Fit, fit_budget, fit_table
from treegen.budget.problem import METRICS, Metric
from treegen.budget.room import Size
from treegen.budget.search import Point
from treegen.budget.trained import options_that_fit
from treegen.model import Budget

__all__ = [
    "METRICS",
    "Budget",
    "Fit",
    "Metric",
    "Point",
    "Size",
    "fit_budget",
    "fit_table",
    "options_that_fit",
]

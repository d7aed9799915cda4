"""From a model and a chip to a plan: typed constant arrays and flat steps. Every decision is made here."""

from treegen.layouts.choice import Plan, plan
from treegen.layouts.options import Options

__all__ = ["Options", "Plan", "plan"]

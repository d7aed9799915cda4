"""Deciding what the generated code does, down to its arrays and steps, so that templates need not."""

from treegen.layouts.choice import Plan, plan
from treegen.layouts.entry_points import EntryPoint, entry_points
from treegen.layouts.parts import UnfitLayoutError
from treegen.targets import Options

__all__ = ["EntryPoint", "Options", "Plan", "UnfitLayoutError", "entry_points", "plan"]

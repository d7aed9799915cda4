"""Showing people what a model does, and why."""

from treegen.explain.counts import node_counts, weighting
from treegen.explain.diagrams import graphviz, mermaid
from treegen.explain.gains import Gains, gains
from treegen.explain.outline import Branch, outline, tree_text
from treegen.explain.rules import Rule, rules
from treegen.explain.why import Decision, Route, Why, why
from treegen.train import importances

__all__ = [
    "Branch",
    "Decision",
    "Gains",
    "Route",
    "Rule",
    "Why",
    "gains",
    "graphviz",
    "importances",
    "mermaid",
    "node_counts",
    "outline",
    "rules",
    "tree_text",
    "weighting",
    "why",
]

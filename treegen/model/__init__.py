"""The intermediate representation: what a model is, what it means, and how it is saved."""

from treegen.model.budget import Budget
from treegen.model.classes import renumber
from treegen.model.feature import INTEGER_TYPES, UNKNOWN, Feature, FeatureType, Label
from treegen.model.floats import above, at_most, below, shortest
from treegen.model.measures import Measure
from treegen.model.model import Link, Model
from treegen.model.rows import Rows, as_frame, column_names
from treegen.model.saved import dumps, load
from treegen.model.stream import Channel, Discriminants, Stream, Trigger
from treegen.model.stream_units import in_units, with_stream
from treegen.model.tree import Leaf, Node, Split, Switch, Threshold, Tree
from treegen.model.validation import validate

__all__ = [
    "INTEGER_TYPES",
    "UNKNOWN",
    "Budget",
    "Channel",
    "Discriminants",
    "Feature",
    "FeatureType",
    "Label",
    "Leaf",
    "Link",
    "Measure",
    "Model",
    "Node",
    "Rows",
    "Split",
    "Stream",
    "Switch",
    "Threshold",
    "Tree",
    "Trigger",
    "above",
    "as_frame",
    "at_most",
    "below",
    "column_names",
    "dumps",
    "in_units",
    "load",
    "renumber",
    "shortest",
    "validate",
    "with_stream",
]

"""The entropy at a node, and what each column would gain there."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treegen.errors import InputError
from treegen.explain.outcomes import pick_tree, row_count
from treegen.model import Model
from treegen.model.wording import describe, number, printable
from treegen.train.evaluation import class_numbers, regression_labels
from treegen.train.id3.column_gains import ColumnGain, entropy_gains, variance_gains


@dataclass(frozen=True)
class Gains:
    node: int
    conditions: tuple[str, ...]
    """The way from the root to the node."""
    rows: int
    measure: str
    """Either "entropy", in bits, or for regression "variance"."""
    disorder: float
    """That measure of the rows that reach the node."""
    columns: tuple[ColumnGain, ...]
    """The greatest gain comes first."""

    def __str__(self) -> str:
        place = "; ".join(self.conditions) or "the root"
        lines = [
            f"Node {self.node} ({place}): {row_count(self.rows)}, {self.measure} {self.disorder:.4f}",
            f"{'gain':>10}  {'ratio':>6}  column",
        ]
        for column in self.columns:
            ratio = "" if column.ratio is None else f"{column.ratio:.4f}"
            cut = "" if column.cut is None else f" <= {number(column.cut)}"
            lines.append(f"{column.gain:>10.4f}  {ratio:>6}  {printable(column.name)}{cut}")
        return "\n".join(lines)


def gains(model: Model, data: Any, labels: ArrayLike, node: int = 0, tree: int = 0) -> Gains:
    """Work out the textbook's figures from the labelled rows that reach a node, by its place in pre-order."""
    chosen = pick_tree(model, tree)
    if not 0 <= node < len(chosen.nodes):
        raise InputError(f"The tree has no node {node}. Choose one from 0 to {len(chosen.nodes) - 1}.")
    rows = model.encode(data)
    if np.shape(labels) != (len(rows),):
        raise InputError(f"Gains need one label for each of the {len(rows):,} rows.")
    reached = replace(model, trees=(chosen,)).leaves(rows)[:, 0]
    here = (node <= reached) & (reached < node + chosen.sizes[node])
    if not here.any():
        raise InputError(f"None of these rows reaches node {node}. Choose a node nearer the root.")

    if model.is_classifier:
        classes = class_numbers(labels, model.classes)[0]
        disorder, columns = entropy_gains(model.features, rows[here], classes[here])
    else:
        values = regression_labels(labels)
        disorder, columns = variance_gains(model.features, rows[here], values[here])
    conditions = tuple(
        describe(model.features[split.feature], split, way) for split, way in chosen.path_to(node)
    )
    measure = "entropy" if model.is_classifier else "variance"
    columns.sort(key=lambda column: -round(column.gain, 12))
    return Gains(node, conditions, int(here.sum()), measure, disorder, tuple(columns))

"""The rows to check, each with the answer that the promise demands."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.importers import oracle
from treegen.model import Leaf, Model, Rows
from treegen.verification.edges import find_edges

PRECISION = 1e-6


@dataclass(frozen=True)
class Cases:
    """Every array has one entry a row. The user's rows come first."""

    model: Model
    rows: Rows
    numbers: NDArray[np.intp]
    """Each row's place among all the rows, before any sampling."""
    from_data: NDArray[np.bool_]
    from_source: NDArray[np.bool_]
    """Whether the source library gave the answer. Where it refuses a row, the Model does."""
    classes: NDArray[np.intp] | None
    outputs: NDArray[np.float64]
    tolerances: NDArray[np.float64]
    rules: NDArray[np.intp] | None
    is_sample: bool
    """Whether some of the user's rows or of the edge rows were left out."""

    @property
    def data_count(self) -> int:
        return int(self.from_data.sum())

    @property
    def edge_count(self) -> int:
        return len(self.rows) - self.data_count

    def sample(self, most: int) -> "Cases":
        """Keep at most so many rows, by a seeded draw: half of each kind, where there are enough."""
        if len(self.rows) <= most:
            return self
        random = np.random.default_rng(0)
        data = random.permutation(self.data_count)[: max(most // 2, most - self.edge_count)]
        edges = random.permutation(self.edge_count)[: most - len(data)] + self.data_count
        kept = np.sort(np.concatenate([data, edges]))
        arrays = {name: value[kept] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays, is_sample=True)  # type: ignore[arg-type]


def make_cases(model: Model, source: Any = None, data: Any = None) -> Cases:
    """Gather the user's rows and the edge rows. `source` is what the model was converted from."""
    given = np.empty((0, len(model.features))) if data is None else model.encode(data)
    edges = find_edges(model, given)
    rows = np.vstack([given, edges.rows])
    numbers = np.arange(len(rows))
    from_data, from_source = numbers < len(given), np.zeros(len(rows), dtype=bool)

    scores = model.scores(rows)
    classes, outputs = model.decide(scores) if model.is_classifier else None, model.outputs(scores)
    rounding = np.zeros_like(outputs)
    if source is not None and not isinstance(source, Model):
        library = oracle(source, model, data)
        from_source = library.accepts(rows)
        # The original rows, not their float32 copy, unless the source refuses some of them.
        whole = from_data & from_source[from_data].all()
        asked = [(whole, lambda: library.ask_data(data))]
        asked.append((from_source & ~whole, lambda: library.ask_rows(rows[from_source & ~whole])))
        for places, ask in asked:
            if places.any():
                answers = ask()
                outputs[places], rounding[places] = answers.outputs, answers.rounding
                if classes is not None:
                    classes[places] = answers.classes

    tolerances = np.maximum(rounding, PRECISION * _scale(model, outputs))
    return Cases(
        model,
        rows,
        numbers,
        from_data,
        from_source,
        classes,
        outputs,
        tolerances,
        _rules(model, rows),
        edges.is_sample,
    )


def _scale(model: Model, outputs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each output's scale: 1 for a probability, else the largest size that it takes."""
    if model.has_probabilities:
        return np.ones(outputs.shape[1])
    sizes = np.abs(outputs)
    return np.asarray(
        sizes.max(axis=0, where=sizes <= np.finfo(np.float32).max, initial=np.finfo(np.float32).tiny)
    )


def _rules(model: Model, rows: Rows) -> NDArray[np.intp] | None:
    if len(model.trees) > 1:
        return None
    rule_at = np.cumsum([isinstance(node, Leaf) for node in model.trees[0].nodes]) - 1
    return rule_at[model.leaves(rows)[:, 0]]

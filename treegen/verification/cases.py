"""The rows to check, each with the answer that the promise demands."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.importers import LibraryOracle, import_source
from treegen.layouts import Plan
from treegen.model import Model, Rows, as_frame
from treegen.verification.edges import find_edges

PRECISION = 1e-6
_RARE_WAIT = 8  # a sample is so many times likelier to take a limit than, say, a subnormal


@dataclass(frozen=True)
class Cases:
    """Every array has one entry a row. The user's rows come first."""

    model: Model
    rows: Rows
    numbers: NDArray[np.intp]
    """Each row's place among all the rows, before any sampling."""
    turns: NDArray[np.float64]
    """A sample takes the rows whose turns are lowest."""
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
        data = self.turns[: self.data_count].argsort()[: max(most // 2, most - self.edge_count)]
        edges = self.turns[self.data_count :].argsort()[: most - len(data)] + self.data_count
        kept = np.sort(np.concatenate([data, edges]))
        arrays = {name: value[kept] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays, is_sample=True)  # type: ignore[arg-type]


def make_cases(
    model: Model,
    source: Any = None,
    data: Any = None,
    *,
    plans: Iterable[Plan] = (),
) -> Cases:
    """Gather the user's rows and the edge rows. `source` is what the model was converted from, or its Oracle.

    `plans` are those of the code to be checked, whose shortcuts have edges of their own.
    """
    given = np.empty((0, len(model.features))) if data is None else model.encode(data)
    shortcuts = dict.fromkeys(plan.program.shortcut for plan in plans)
    edges = find_edges(model, given, shortcuts=list(filter(None, shortcuts)))
    rows = np.vstack([given, edges.rows])
    numbers = np.arange(len(rows))
    turns = np.random.default_rng(0).random(len(rows))
    turns[len(given) + edges.vital_count :] *= _RARE_WAIT
    from_data, from_source = numbers < len(given), np.zeros(len(rows), dtype=bool)

    scores = model.scores(rows)
    classes, outputs = model.decide(scores) if model.is_classifier else None, model.outputs(scores)
    rounding = np.zeros_like(outputs)
    if source is not None and isinstance(library := import_source(source, data), LibraryOracle):
        from_source = library.accepts(rows)
        replies = []
        # The source gets the user's rows as they came, not their float32 copy.
        if data is not None and (askable := from_data & from_source).any():
            kept = data if askable.sum() == len(given) else as_frame(data)[askable[from_data]]
            replies.append((askable, library.ask_data(kept)))
        if (askable := from_source & ~from_data).any():
            replies.append((askable, library.ask_rows(rows[askable])))
        for places, reply in replies:
            outputs[places], rounding[places] = reply.outputs, reply.rounding
            if classes is not None and reply.classes is not None:
                classes[places] = reply.classes

    tolerances = np.maximum(rounding, PRECISION * _scale(model, outputs))
    return Cases(
        model,
        rows,
        numbers=numbers,
        turns=turns,
        from_data=from_data,
        from_source=from_source,
        classes=classes,
        outputs=outputs,
        tolerances=tolerances,
        rules=_rules(model, rows),
        is_sample=edges.is_sample,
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
    rule_at = np.array(model.trees[0].leaves_before, dtype=np.intp)
    return np.asarray(rule_at[model.leaves(rows)[:, 0]])

"""The rows to check, each with the answer that the promise demands."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen import chips
from treegen.chips import Step
from treegen.emit import Code
from treegen.importers import LibraryOracle, import_source
from treegen.layouts import Plan
from treegen.model import Model, Rows, as_frame
from treegen.verification.edges import find_edges
from treegen.verification.signals import Run, data_runs, edge_features, edge_runs

PRECISION = 1e-6
NO_RUN = -1
ROWS_A_WINDOW = 8
"""In a sample, a window's worth of a stream's samples is allowed for every so many rows."""
_RARE_WAIT = 8  # a sample is so many times likelier to take a limit than, say, a subnormal


@dataclass(frozen=True)
class Cases:
    """Every array has one entry a row. The user's rows come first. A stream's are its windows' features."""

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
    runs: tuple[Run, ...]
    run_of: NDArray[np.intp]
    """The run whose samples make the window, or NO_RUN where the features are given as they are."""
    ends: NDArray[np.intp]
    """How many of the run's samples have been taken when the window ends."""

    @property
    def data_count(self) -> int:
        return int(self.from_data.sum())

    @property
    def edge_count(self) -> int:
        return len(self.rows) - self.data_count

    @property
    def stretches(self) -> list[NDArray[np.intp]]:
        """The rows that a stream answers between one start and the next."""
        return np.split(np.arange(len(self.rows)), np.flatnonzero(np.diff(self.run_of)) + 1)

    def taken(self, stretch: NDArray[np.intp]) -> NDArray[np.intp]:
        """Count what a stream has taken as it answers each: samples, or else rows of features."""
        return self.ends[stretch] if self.run_of[stretch[0]] != NO_RUN else np.arange(len(stretch)) + 1

    def sample(self, most: int, most_samples: int | None = None) -> "Cases":
        """Keep at most so many rows, by a seeded draw: half of each kind, where there are enough.

        A stream's windows come on top of those, within `most_samples`. Only a run's end is left out.
        """
        kept = [self._draw(self.run_of == NO_RUN, np.ones(len(self.rows), np.intp), most)]
        if stream := self.model.stream:
            goes_on = np.diff(self.run_of, prepend=NO_RUN) == 0
            samples = self.ends - goes_on * np.roll(self.ends, 1)
            allowed = max(most // ROWS_A_WINDOW, 2) * stream.window if most_samples is None else most_samples
            kept.append(self._draw(self.run_of != NO_RUN, samples, allowed))
        return self.only(np.sort(np.concatenate(kept)))

    def only(self, kept: NDArray[np.intp]) -> "Cases":
        if len(kept) == len(self.rows):
            return self
        arrays = {name: value[kept] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays, is_sample=True)  # type: ignore[arg-type]

    def packed(self, code: Code) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Return the records to send to the harness, and which of them answers each row."""
        if not (stream := self.model.stream):
            return chips.pack_rows(code, self.rows), np.arange(len(self.rows))
        records, places, sent = [], [], 0
        for own in self.stretches:
            if (number := self.run_of[own[0]]) == NO_RUN:
                steps = chips.pack_steps(self.model, Step.ZERO, Step.FEATURES, self.rows[own])
            else:
                # It stops within a hop, so that the next start has something to forget.
                run, stop = self.runs[number], self.ends[own[-1]] + stream.hop // 2
                start = Step.RESET if number % 2 else Step.ZERO
                steps = chips.pack_steps(self.model, start, run.step, run.readings[:stop])
            records.append(steps)
            places.append(sent + steps["count"].cumsum(dtype=np.intp).searchsorted(self.taken(own)))
            sent += len(steps)
        return np.concatenate(records), np.concatenate(places)

    def _draw(self, among: NDArray[np.bool_], sizes: NDArray[np.intp], most: int) -> NDArray[np.intp]:
        data, edges = np.flatnonzero(among & self.from_data), np.flatnonzero(among & ~self.from_data)
        drawn = []
        for own, other, half in ((data, edges, most // 2), (edges, data, most - most // 2)):
            order = own[self.turns[own].argsort(kind="stable")]
            drawn.append(order[sizes[order].cumsum() <= max(half, most - sizes[other].sum())])
        return np.concatenate(drawn)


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
    rows, runs, random = np.vstack([given, edges.rows]), [], np.random.default_rng(0)
    if stream := model.stream:
        runs = data_runs(stream, data) if len(given) else []
        made = edge_runs(stream, runs)
        windows = np.vstack([run.features(stream) for run in made])
        rows, runs = np.vstack([given, windows, edges.rows, edge_features(stream, edges.rows)]), runs + made
    numbers, counts = np.arange(len(rows)), [len(run.ends) for run in runs]
    run_of, ends, turns = np.full(len(rows), NO_RUN), np.zeros_like(numbers), random.random(len(rows))
    turns[max(len(given), sum(counts)) + edges.vital_count :] *= _RARE_WAIT
    if runs:
        pushed = slice(sum(counts))
        run_of[pushed] = np.repeat(np.arange(len(runs)), counts)
        ends[pushed] = np.concatenate([run.ends for run in runs])
        turns[pushed] = np.repeat([run.lateness * random.random() for run in runs], counts)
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
        runs=tuple(runs),
        run_of=run_of,
        ends=ends,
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

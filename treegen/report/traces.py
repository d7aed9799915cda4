"""A stream's signals as lines to draw: windows of each class, and the answers over a stretch of time."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.driver.result import Build
from treegen.model import Model

MOST_CHANNELS = 8
_MOST_CLASSES, _EXAMPLES, _POINTS = 24, 3, 128
_WINDOWS_OF_A_CLASS, _SHOWN_CLASSES = 6, 8

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Band:
    """A stretch with one label. Places are percentages."""

    start: float
    width: float
    label: str
    colour: int


@dataclass(frozen=True)
class Traces:
    examples: dict[str, list[list[str]]]
    """For each class some windows, each a polyline for each channel, all on one scale."""
    lines: list[str]
    """Windows laid end to end, as one recording."""
    samples: int
    answers: list[Band]
    labels: list[Band]


def signals(build: Build) -> Traces | None:
    model, windows, labels = build.model, build.opened.data, build.opened.labels
    if not model.stream or np.ndim(windows) != 3:
        return None
    names = np.full(len(windows), "")
    if labels is not None and model.is_classifier:
        names = np.asarray(labels, dtype=str)
    members = {name: np.flatnonzero(names == name) for name in dict.fromkeys(names.tolist())}
    shown = {name: _spread(own, _EXAMPLES) for name, own in list(members.items())[:_MOST_CLASSES]}
    drawn = _scaled(windows, np.concatenate(list(shown.values())))
    examples = {name: [_lines(drawn(place), _POINTS) for place in own] for name, own in shown.items()}

    played = np.concatenate([_spread(own, _WINDOWS_OF_A_CLASS) for own in members.values()][:_SHOWN_CLASSES])
    lines = _lines(np.concatenate([drawn(place) for place in played]), 8 * _POINTS)
    truth = [] if labels is None else _bands(model, np.asarray(labels)[played])
    answers = _bands(model, model.predict(windows[played]))
    return Traces(examples, lines, len(played) * model.stream.window, answers, truth)


def _spread(places: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    return places[np.unique(np.linspace(0, len(places) - 1, count).astype(np.intp))]


def _scaled(windows: Floats, sample: NDArray[np.intp]) -> Any:
    """Each channel gets its own range, from 0 at the top to 100."""
    readings = np.nan_to_num(windows[sample], posinf=0, neginf=0)
    low, span = readings.min(axis=(0, 1)), np.ptp(readings, axis=(0, 1))
    return lambda place: np.nan_to_num(100 - 100 * (windows[place] - low) / np.where(span, span, 1)).clip(
        0, 100
    )


def _lines(heights: Floats, most: int) -> list[str]:
    """Where samples outnumber points, draw each stretch's least and greatest, which keeps the envelope."""
    if len(heights) > most:
        starts = np.linspace(0, len(heights), most // 2, endpoint=False).astype(np.intp)
        ends = np.minimum.reduceat(heights, starts), np.maximum.reduceat(heights, starts)
        heights = np.stack(ends, axis=1).reshape(-1, heights.shape[1])
    across = np.linspace(0, 1000, len(heights))
    return [
        " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(across, own, strict=True))
        for own in heights.T[:MOST_CHANNELS]
    ]


def _bands(model: Model, answers: NDArray[Any]) -> list[Band]:
    words = [str(each) if model.is_classifier else f"{each:.3g}" for each in answers.tolist()]
    colours, step = {str(label): place % 8 for place, label in enumerate(model.classes)}, 100 / len(words)
    bands, start = [], 0
    for label, run in groupby(words):
        count = len(list(run))
        bands.append(Band(round(start * step, 2), round(count * step, 2), label, colours.get(label, 0)))
        start += count
    return bands

"""Answering for held-out windows, and measuring the resemblance check and the debounce on the way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model import Model
from treegen.model.stream import Levels
from treegen.streams.preparing import Prepared
from treegen.streams.recordings import Indexes, Recordings, split_recordings
from treegen.streams.windows import levels_at, short_recordings
from treegen.tables import Table
from treegen.train.evaluation import class_numbers

_MOST_ANSWERS, _LONGEST_STRETCH = 20_000, 2000


@dataclass(frozen=True)
class Debouncing:
    """Accuracy is measured within held-out recordings. Each change of class also costs the delay."""

    patience: int
    plain_accuracy: float
    accuracy: float
    delay: int
    """The samples by which a steady change of class is answered later."""


class HeldOutAnswers:
    """The scoring loop sees a table whose rows only name windows. This looks them up and answers."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared, self._levels = prepared, prepared.windows.levels
        self._names = prepared.windows.structure.copies
        self._familiar: list[NDArray[np.bool_]] = []
        self.caveats: list[str] = []
        self._hits: list[NDArray[np.bool_]] = []
        self._test: tuple[Recordings, Levels, Indexes] | None = None

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({"window": self._names})

    def add_test(self, test: Table) -> Table:
        """Return the test file's windows as a table. One that is also a training window has its name."""
        stream, job = self._prepared.bank.stream, self._prepared.job
        recordings = split_recordings(test, stream.rate, by_label=not job.regression)
        if not len(starts := recordings.starts(stream.window, stream.hop)):
            raise InputError(f"No recording in `test` has the {stream.window:,} samples of a window.")
        self.caveats = short_recordings(recordings, stream.window, "test recordings")
        starts, levels = starts[:: 1 + len(starts) // _MOST_ANSWERS], stream.levels(test.features)
        own = levels_at(levels, starts, stream.window)
        known = {hash(window.tobytes()): name for window, name in zip(self._levels, self._names, strict=True)}
        first = len(self._levels)
        names = [known.get(hash(window.tobytes()), first + place) for place, window in enumerate(own)]
        self._levels, self._test = np.concatenate([self._levels, own]), (recordings, levels, starts)
        label = (
            None if test.label is None else test.label.iloc[starts + stream.window - 1].reset_index(drop=True)
        )
        groups = pd.Series(recordings.owners(starts)) if test.groups is None else test.groups.iloc[starts]
        return Table(pd.DataFrame({"window": names}), label, groups=groups.reset_index(drop=True))

    def __call__(self, model: Model, frame: pd.DataFrame) -> NDArray[Any]:
        assert model.stream
        rows = model.stream.features(self._levels[frame["window"]])
        self._familiar.append(model.stream.is_familiar(rows))
        if (
            model.stream.patience > 1
            and model.is_classifier
            and self._prepared.job.settings.model != "anomaly"
        ):
            self._debounce(model, frame.index.to_numpy())
        return model.answers(rows)

    @property
    def familiar(self) -> float:
        return float(np.concatenate(self._familiar).mean())

    def debouncing(self, model: Model) -> Debouncing | None:
        if not (self._hits and (stream := model.stream)):
            return None
        plain, steady = np.hstack(self._hits).mean(axis=1).tolist()
        return Debouncing(stream.patience, plain, steady, (stream.patience - 1) * stream.hop)

    def _debounce(self, model: Model, rows: Indexes) -> None:
        """Training windows are not a hop apart, so the stretches that they cover are cut again."""
        prepared, stream = self._prepared, model.stream
        recordings, levels, starts = self._test or (
            prepared.recordings,
            prepared.levels,
            prepared.windows.starts[rows],
        )
        assert stream and recordings.table.label is not None
        breaks = (np.diff(starts) > stream.window) | (np.diff(recordings.owners(starts)) != 0)
        stretches = [
            np.arange(own[0], own[-1] + 1, stream.hop)[:_LONGEST_STRETCH]
            for own in np.split(starts, np.flatnonzero(breaks) + 1)
        ]
        starts = np.concatenate(stretches)
        plain = model.decide(model.scores(stream.features(levels_at(levels, starts, stream.window))))
        steady = map(stream.debounce, np.split(plain, np.cumsum([len(own) for own in stretches])))
        truth = class_numbers(recordings.table.label.iloc[starts], model.classes)[0]
        self._hits.append(np.array([plain, np.concatenate([*steady])]) == truth)

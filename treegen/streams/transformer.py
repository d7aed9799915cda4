"""The window features as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from treegen.errors import InputError
from treegen.model.stream_units import stream_features
from treegen.streams.learning import Learning
from treegen.streams.preparing import prepare
from treegen.streams.recordings import join_recordings
from treegen.train import Settings, Task


class WindowFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns windows, as an array by window, sample and channel, into the features that a chip computes.

    First in a pipeline, it is exported with the estimator. `hop` is how often the chip answers. Overlapping
    windows are near copies, so give `fit` their `groups`, such as the recording that each came from.
    """

    def __init__(
        self,
        hop: int | None = None,
        channels: list[str] | None = None,
        *,
        linear_scores: bool = True,
        rate: float | None = None,
        task: Task = "auto",
        random_state: int = 0,
    ) -> None:
        self.hop, self.channels, self.linear_scores = hop, channels, linear_scores
        self.rate, self.task, self.random_state = rate, task, random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> "WindowFeatures":
        windows = _as_windows(X)
        table = join_recordings(list(windows), y, groups)
        if self.channels is not None:
            if len(set(self.channels)) != windows.shape[2] or len(self.channels) != windows.shape[2]:
                raise InputError(
                    f"The windows have {windows.shape[2]} channels. Give `channels` a name for each."
                )
            table = replace(table, features=table.features.set_axis(self.channels, axis=1))
        settings = Settings(model="anomaly", seed=self.random_state)
        if y is not None:
            settings = Settings(
                self.task, "boosting" if self.linear_scores else "tree", seed=self.random_state
            )
        prepared = prepare(table, windows.shape[1], self.hop, settings, self.rate)
        learning = Learning(prepared.bank, prepared.windows.label, prepared.job)
        self.stream_ = learning.choose(np.arange(len(prepared.windows.starts)), prepared.windows.structure)[0]
        self._features = stream_features(self.stream_, prepared.job.classes)
        return self

    def transform(self, X: Any) -> NDArray[np.uint8]:
        check_is_fitted(self)
        return self.stream_.encode(_as_windows(X)).astype(np.uint8)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([feature.name for feature in self._features], dtype=object)


def _as_windows(data: Any) -> NDArray[Any]:
    try:
        windows = np.asarray(data)
    except ValueError:  # they differ in length
        windows = np.empty(0)
    if windows.ndim != 3:
        raise InputError("Give windows of one length, as an array by window, sample and channel.")
    return windows

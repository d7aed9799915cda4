"""Learning from raw samples: features of windows and trees on them, chosen together."""

from treegen.streams.fitting import StreamTraining, fit_stream, stream_budget, train_stream
from treegen.streams.held_out import Debouncing
from treegen.streams.recordings import Recordings, split_recordings
from treegen.streams.transformer import WindowFeatures

__all__ = [
    "Debouncing",
    "Recordings",
    "StreamTraining",
    "WindowFeatures",
    "fit_stream",
    "split_recordings",
    "stream_budget",
    "train_stream",
]

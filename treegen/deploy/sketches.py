"""The sketches that show how to call a model, and for a stream the file that reads its sensor."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from treegen import chips
from treegen.deploy.project_files import render
from treegen.emit import Code
from treegen.emit.names import field_names
from treegen.model import Channel, Rows
from treegen.verification import at_rest

_GUESSED_RATE = 100
_LONGEST_IN_MICROSECONDS = 60  # seconds


class SensorReading(NamedTuple):
    field: str
    channel: Channel
    value: float

    @property
    def title(self) -> str:
        """What a log calls it: the name that the recordings had, if a `name:value` line can hold that."""
        return self.field if re.search(r"[,;:=\x00-\x1f]", self.channel.name) else self.channel.name

    @property
    def decimals(self) -> int:
        """Enough to tell one level from the next."""
        return max(0, math.ceil(self.channel.gain * math.log10(2)))


def resting_sample(code: Code) -> list[SensorReading]:
    stream = code.plan.model.stream
    assert stream
    fields = field_names([channel.name for channel in stream.channels])
    values = chips.pack_samples(stream, at_rest(stream))[0].item()
    return list(map(SensorReading, fields, stream.channels, values))


def sketch(code: Code, rows: Rows | None = None, is_starter: bool = False) -> str:
    """A stream's samples its sensor. Any other predicts for the first row, or zeros and first categories."""
    if code.plan.stream:
        return render("stream_sketch.cpp", code=code, is_starter=is_starter)
    if rows is None or not len(rows):
        rows = np.array([[float(bool(feature.categories)) for feature in code.plan.model.features]])
    row = code.plan.inputs.pack(rows[:1])[0].item()
    return render("sketch.cpp", code=code, row=row, is_starter=is_starter)


def sensor(code: Code, is_starter: bool = False) -> str:
    return render("sensor.h", is_starter=is_starter, **_sampling(code))


def logger(code: Code) -> str:
    return render("logger.cpp", **_sampling(code))


def example_files(code: Code) -> dict[str, str]:
    """Return a library's example, by path within the library."""
    files = {"predict.ino": sketch(code)} | ({"sensor.h": sensor(code)} if code.plan.stream else {})
    return {f"examples/predict/{name}": text for name, text in files.items()}


def _sampling(code: Code) -> dict[str, Any]:
    assert code.plan.stream
    rate = code.plan.stream.stream.rate
    seconds = 1 / (rate or _GUESSED_RATE)
    clock, ticks = ("micros", 1e6) if seconds <= _LONGEST_IN_MICROSECONDS else ("millis", 1e3)
    return {
        "code": code,
        "sample": resting_sample(code),
        "rate": rate,
        "clock": clock,
        "unit": f"{clock}econds",
        "period": round(seconds * ticks),
    }

"""Saving what a board prints as one more recording of a class."""

import csv
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import TextIO

import serial

from treegen.deploy.ports import open_port
from treegen.deploy.printed_lines import PrintedLines
from treegen.driver.arguments import RecordOptions
from treegen.driver.log import Log
from treegen.errors import InputError
from treegen.files import read_text
from treegen.model.wording import listed

FIRST_SAMPLE_SECONDS = 20.0
_LABEL_COLUMN = "label"


@dataclass
class Recording:
    path: Path
    channels: tuple[str, ...]
    """Blank where the board gave no names."""
    samples: int = 0
    rate: float | None = None
    """Samples a second, by this computer's clock."""
    skipped_lines: int = 0
    was_unplugged: bool = False


def record(options: RecordOptions, log: Log) -> Recording:
    """Write each sample as it comes, so that Ctrl-C or a pulled cable loses nothing."""
    _require_sense(options)
    lines = PrintedLines()
    with open_port(options.port, options.baud) as port:
        log.progress("Waiting for samples")
        batches = _batches(port, lines)
        first = _first_samples(batches, lines, options)
        names = _channels(lines.names, options.output, log)
        with _new_file(options.output, options.label) as file:
            found = Recording(Path(file.name), names)
            with suppress(KeyboardInterrupt):
                _save(chain([first], batches), file, found, options, log)
    found.skipped_lines = lines.skipped
    return found


def _require_sense(options: RecordOptions) -> None:
    if not re.fullmatch(r"\w[\w .+-]{0,99}", options.label):
        raise InputError("`label` also names the file, so use only letters, digits, spaces and _ . + -")
    for name in ("samples", "seconds", "baud"):
        if (value := getattr(options, name)) is not None and not value > 0:
            raise InputError(f"`{name}` must be above 0.")
    if options.output.exists() and not options.output.is_dir():
        raise InputError(f"{options.output} is a file. Give `output` a folder.")


def _batches(port: serial.Serial, lines: PrintedLines) -> Iterator[list[tuple[str, ...]]]:
    """Yield what has come, many times a second, until the port goes away."""
    with suppress(OSError):
        while True:
            yield lines.feed(port.read(port.in_waiting or 1))


def _first_samples(
    batches: Iterator[list[tuple[str, ...]]], lines: PrintedLines, options: RecordOptions
) -> list[tuple[str, ...]]:
    patience = max(FIRST_SAMPLE_SECONDS, options.seconds or 0)
    deadline = time.monotonic() + patience
    for batch in batches:
        if any(batch):
            return batch
        if time.monotonic() > deadline:
            raise InputError(
                f"No samples came from {options.port} in {patience:g} seconds, and "
                f"{lines.skipped:,} other lines did. The board should print a line for each sample, such as "
                f"1.5,20 or x:1.5,y:20, at {options.baud} baud. For another speed, pass `baud`. "
                "If it prints seldom, pass more `seconds`."
            )
    raise InputError(f"Lost the connection to {options.port} before any sample came. Check the cable.")


def _channels(names: tuple[str, ...], folder: Path, log: Log) -> tuple[str, ...]:
    """Follow an earlier recording where the board's header was missed, or it has begun to print a clock."""
    for path in sorted(folder.glob("*_*.csv")):
        *earlier, last = next(csv.reader(read_text(path, 2**16).splitlines()), None) or [""]
        if last != _LABEL_COLUMN:
            continue
        if not any(names) and len(names) == len(earlier):
            return tuple(earlier)
        if names[0] in ("micros", "millis") and set(names[1:]) == set(earlier):
            log.note(f"The column {names[0]} is left out, since {path} has none.")
            return names[1:]
        if set(names) != set(earlier):
            log.note(f"{path} has other channels ({listed(earlier)}), so the two cannot be trained together.")
        break
    return names


def _new_file(folder: Path, label: str) -> TextIO:
    folder.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        with suppress(FileExistsError):
            return (folder / f"{label}_{number}.csv").open("x", encoding="utf-8", newline="")
    raise AssertionError


def _save(
    batches: Iterator[list[tuple[str, ...]]], file: TextIO, found: Recording, options: RecordOptions, log: Log
) -> None:
    writer, started, before_start, is_parted = (
        csv.writer(file, lineterminator="\n"),
        time.monotonic(),
        0,
        False,
    )
    if any(found.channels):
        writer.writerow([*found.channels, _LABEL_COLUMN])
    about = ", ".join(found.channels) if any(found.channels) else f"{len(found.channels)} channels"
    for batch in batches:
        seconds = time.monotonic() - started
        if found.samples and seconds > (options.seconds or math.inf):
            return
        for values in batch:
            if values and found.samples != options.samples:
                writer.writerows([[]] * is_parted + [[*values[-len(found.channels) :], options.label]])
                found.samples += 1
            is_parted = bool(found.samples and not values)
        file.flush()
        before_start = before_start or found.samples
        if any(batch) and found.samples > before_start:
            found.rate = float(f"{(found.samples - before_start) / max(seconds, 1e-6):.3g}")
            log.progress(f"{found.samples:,} samples of {about}, {found.rate:g} a second")
        if found.samples == options.samples:
            return
    found.was_unplugged = True

"""Uploading the checker firmware, and comparing what the board then answers with Python."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from serial.tools.list_ports_common import ListPortInfo

from treegen import chips
from treegen.deploy import platformio, ports
from treegen.deploy.boards import Board
from treegen.deploy.checker import Firmware, calls_an_answer, checked_call, identity_of
from treegen.deploy.link import PIECE_BYTES, Identity, Link, Unplugged
from treegen.emit import Code, generate
from treegen.errors import CheckError, InputError
from treegen.layouts import Options
from treegen.model import Model
from treegen.verification import NO_RUN, Cases, Progress, Report, judge, make_cases

RETURN_SECONDS = 20.0
"""How long a board may stay away after an upload."""

_RUN_SECONDS = 60
_PIECE_SECONDS = 0.012  # a request and its reply, with a USB bridge's delays
_TIMED_ROWS = 32


@dataclass(frozen=True)
class BoardRun:
    port: str
    report: Report
    mean_microseconds: float
    worst_microseconds: float
    repeats: int
    """How many messages were damaged or lost on the line, and sent again."""

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "report"} | self.report.as_json()


def free_port(board: Board, wanted: str | None = None) -> str | None:
    """Choose the port to upload to, and make sure that it can be opened. A new Pico or Teensy has none."""
    port = ports.choose_port(board, wanted, ports.usb_ports())
    if port:
        ports.open_port(port).close()
    return port


def flash(
    firmware: Firmware,
    port: str | None = None,
    source: Any = None,
    data: Any = None,
    *,
    upload_port: str | None = None,
    most_rows: int | None = None,
    progress: Progress = lambda _: None,
) -> BoardRun:
    """Overwrite the board's program, and check its answers. A mismatch is reported, not raised.

    `upload_port` is for an uploader that does not go through the serial port, such as a drive or a probe.
    """
    code, board = firmware.code, firmware.board
    cases = make_cases(code.plan.model, source, data, plans=[code.plan])
    port, before = free_port(board, port), ports.usb_ports()
    progress(f"Uploading to {port or board.name}")
    # Told no port, PlatformIO would pick one, and might reset some other board through it.
    platformio.upload(firmware.project, board.environment, upload_port or port or "none")
    progress("Waiting for the board")
    with _after_upload(board, port, before) as (link, identity):
        if identity != identity_of(code):
            raise CheckError(
                f"The board on {link.name} still runs older firmware, with model {identity.model_id:08X}. "
                "The upload may have gone to another board: unplug the others, and flash again."
            )
        return _run(link, code, board.id, cases, most_rows, progress)


def verify_port(
    model: Model,
    port: str,
    source: Any = None,
    data: Any = None,
    *,
    most_rows: int | None = None,
    progress: Progress = lambda _: None,
) -> BoardRun:
    """Check a board that `flash` has programmed. A mismatch is reported, not raised."""
    cases = make_cases(model, source, data)
    progress("Waiting for the board")
    with ports.open_port(port) as line:
        link = Link(line)
        identity = link.identify()
        if identity.model_id != model.fingerprint:
            raise CheckError(
                f"The board on {port} holds another model: {identity.model_id:08X}, and this one is "
                f"{model.fingerprint:08X}. Upload this one with `treegen flash`."
            )
        # Only the form of its rows matters here, and that is the same in every language and layout.
        options = Options(inputs="array" if identity.takes_array else "struct")
        code = generate(model, language=identity.language, options=options)
        return _run(link, code, port, cases, most_rows, progress)


@contextmanager
def _after_upload(
    board: Board, port: str | None, before: list[ListPortInfo]
) -> Iterator[tuple[Link, Identity]]:
    """Greet a board whose port may be renamed, not yet ready, or still its bootloader's and about to go."""
    deadline, obstacle = time.monotonic() + RETURN_SECONDS, ""
    while time.monotonic() < deadline:
        if found := ports.port_after_upload(board, port, before, ports.usb_ports()):
            try:
                line = ports.open_port(found)
            except InputError as error:
                obstacle = f" {error}"
            else:
                with line:
                    link = Link(line)
                    if identity := _greeting(link):
                        yield link, identity
                        return
        time.sleep(0.2)
    raise CheckError(
        f"The upload ended, but the board's port did not come back.{obstacle} "
        "Press its reset button, then check it with `treegen verify --port`."
    )


def _greeting(link: Link) -> Identity | None:
    try:
        return link.identify()
    except Unplugged:
        return None


def _affordable_rows(link: Link, code: Code, cases: Cases) -> int:
    """Work out how many rows take about a minute, from their size and the time of one prediction."""
    adapter, (records, _) = chips.adapter(code, checked_call(code)), cases.sample(_TIMED_ROWS).packed(code)
    link.answer(records[0].tobytes(), adapter.answer_bytes)
    pieces = math.ceil(adapter.row_bytes / PIECE_BYTES) + (adapter.answer_bytes - 1) // PIECE_BYTES
    row_seconds = pieces * _PIECE_SECONDS + round(link.microseconds() / 1e6, 3)
    records_a_row = max(len(records) / _TIMED_ROWS, 1)  # a stream's windows take many
    return max(round(_RUN_SECONDS / row_seconds / records_a_row), _TIMED_ROWS)


def _timed_records(cases: Cases, places: NDArray[np.intp]) -> list[int]:
    """Edge rows say little of the usual time. Timing disturbs a stream, so it waits for the end of a run."""
    rows = np.arange(len(places))
    if cases.model.stream:
        rows = np.array([own[-1] for own in cases.stretches if cases.run_of[own[0]] != NO_RUN])
    rows = rows[cases.from_data[rows]] if cases.from_data[rows].any() else rows
    return list(places[np.random.default_rng(0).permutation(rows)[:_TIMED_ROWS]])


def _run(
    link: Link, code: Code, target: str, cases: Cases, most_rows: int | None, progress: Progress
) -> BoardRun:
    adapter = chips.adapter(code, checked_call(code))
    cases = cases.sample(most_rows or _affordable_rows(link, code, cases))
    records, places = cases.packed(code)
    rows, timed = [record.tobytes() for record in records], _timed_records(cases, places)

    answers: list[bytes] = []
    times: list[float] = []
    try:
        for number, row in enumerate(rows):
            if number % 100 == 0:
                progress(f"Checking row {number + 1:,} of {len(rows):,} on the board")
            answers.append(link.answer(row, adapter.answer_bytes))
            if number in timed:
                times.append(link.microseconds() * calls_an_answer(code))
    except CheckError as error:
        raise CheckError(
            f"The check stopped after {len(answers):,} of {len(rows):,} rows. {error}"
        ) from error
    check = judge(code, target, cases, adapter.read(b"".join(answers)).at(places))
    return BoardRun(link.name, Report((check,)), float(np.mean(times)), max(times), link.repeats)

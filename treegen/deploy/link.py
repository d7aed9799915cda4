"""The conversation with a board. firmware/checker/link.h is the other end.

One request is on its way at a time, and it fits the board's receive buffer. It is sent again if it or its
reply is damaged or lost, a few times at most, so every call here ends soon.
"""

import struct
import time
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import serial

from treegen.deploy.frames import Receiver, frame
from treegen.errors import CheckError
from treegen.targets import LANGUAGES, Language

PROTOCOL_VERSION = 1
PIECE_BYTES = 48

ATTEMPTS = 4
REPLY_SECONDS = 2.0
GREETING_SECONDS = (2.0, 1.0, 3.0, 6.0)
"""How long to listen before the first greeting, and after each. Opening a port resets many boards, and a
Mega stays in its bootloader for as long as bytes keep coming, so the silences are long."""

_SETTLING_SECONDS = 0.1
_GREETING = 0
"""The number of the first request. No other has it, so a reply left from an earlier run cannot pass."""

_HEADER = struct.Struct("<BBI")
_IDENTITY = struct.Struct("<7I")
_TIMING = struct.Struct("<3I")


class Kind(IntEnum):
    IDENTIFY = 0x01
    PUT_ROW = 0x02
    GET_ANSWER = 0x03
    TIME = 0x04
    REPLY = 0x80
    STARTED = 0x81
    DAMAGED = 0x82
    OUT_OF_ORDER = 0x83


@dataclass(frozen=True)
class Identity:
    model_id: int
    build_id: int
    """A fingerprint of the generated code, which differs between languages and layouts."""
    language: Language
    takes_array: bool
    row_bytes: int
    answer_bytes: int


class _Message(NamedTuple):
    kind: int
    number: int = 0
    offset: int = 0
    body: bytes = b""


class Unplugged(CheckError):
    """The port went away."""


class Link:
    def __init__(self, port: serial.Serial) -> None:
        self.name = str(port.port)
        self.repeats = 0
        """How many requests had to be sent again."""
        self._port = port
        self._receiver = Receiver()
        self._number = _GREETING

    def identify(self) -> Identity:
        """Wait until the firmware runs, through any reset and boot messages, and ask what it holds."""
        for attempt, seconds in enumerate(GREETING_SECONDS):
            if attempt:
                self._send(Kind.IDENTIFY)
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                for kind, number, _, body in self._receive():
                    if kind == Kind.STARTED:
                        self._send(Kind.IDENTIFY)
                    elif kind == Kind.REPLY and number == _GREETING:
                        return self._identity(body)
        raise CheckError(
            f"Nothing on {self.name} answers as treegen's firmware does. "
            "Check that this is the board's port, and upload the firmware with `treegen flash`."
        )

    def answer(self, row: bytes, answer_bytes: int) -> bytes:
        """Run the model on one row."""
        answer = b""
        for offset in range(0, len(row), PIECE_BYTES):
            piece = row[offset : offset + PIECE_BYTES]
            is_last = offset + len(piece) == len(row)
            answer = self._ask(Kind.PUT_ROW, offset, piece, min(answer_bytes, PIECE_BYTES) if is_last else 0)
        while left := answer_bytes - len(answer):
            answer += self._ask(Kind.GET_ANSWER, len(answer), b"", min(left, PIECE_BYTES))
        return answer

    def microseconds(self) -> float:
        """Return the time that a prediction takes on the last row, by the board's own clock."""
        calls, elapsed, overhead = _TIMING.unpack(self._ask(Kind.TIME, 0, b"", _TIMING.size))
        return float(max(elapsed - overhead, 0) / max(calls, 1))

    def _identity(self, body: bytes) -> Identity:
        fields = _IDENTITY.unpack(body) if len(body) == _IDENTITY.size else (0,) * 7
        version, model_id, build_id, language, takes_array, row_bytes, answer_bytes = fields
        if version != PROTOCOL_VERSION or language >= len(LANGUAGES):
            raise CheckError(
                f"The board on {self.name} was flashed by another version of treegen. "
                "Run `treegen flash` again."
            )
        return Identity(model_id, build_id, LANGUAGES[language], bool(takes_array), row_bytes, answer_bytes)

    def _ask(self, request: Kind, offset: int, piece: bytes, reply_bytes: int) -> bytes:
        self._number = self._number % 255 + 1
        saw_damage = False
        for attempt in range(ATTEMPTS):
            self.repeats += attempt > 0
            self._send(request, offset, piece)
            deadline = time.monotonic() + REPLY_SECONDS
            while time.monotonic() < deadline:
                for kind, number, at, body in self._receive():
                    if kind == Kind.REPLY and (number, at, len(body)) == (self._number, offset, reply_bytes):
                        return body
                    if kind in (Kind.STARTED, Kind.OUT_OF_ORDER):
                        raise CheckError(
                            f"The board on {self.name} restarted. "
                            "Its power may have dipped, or the model may need more stack than is free."
                        )
                    if kind == Kind.DAMAGED:  # let the rest of it pass, then try again
                        saw_damage = True
                        deadline = min(deadline, time.monotonic() + _SETTLING_SECONDS)
        if saw_damage:
            raise CheckError(
                f"The link to {self.name} damaged one message {ATTEMPTS} times over. Try another cable."
            )
        raise CheckError(
            f"The board on {self.name} stopped answering. Check its cable and power, and try again."
        )

    def _send(self, request: Kind, offset: int = 0, piece: bytes = b"") -> None:
        try:
            self._port.write(frame(_HEADER.pack(request, self._number, offset) + piece))
        except serial.SerialTimeoutException:
            pass  # a USB board that has hung takes no bytes; its silence is reported
        except OSError as error:
            raise self._unplugged() from error

    def _receive(self) -> list[_Message]:
        """Wait briefly for bytes. Return the messages that they complete."""
        try:
            data = self._port.read(self._port.in_waiting or 1)
        except OSError as error:
            raise self._unplugged() from error
        return [_parse(message) for message in self._receiver.feed(data)]

    def _unplugged(self) -> Unplugged:
        return Unplugged(
            f"Lost the connection to {self.name}. "
            "Check that the cable is plugged in, and that no other program uses the port."
        )


def _parse(message: bytes | None) -> _Message:
    if message is None or len(message) < _HEADER.size:
        return _Message(Kind.DAMAGED)
    kind, number, offset = _HEADER.unpack_from(message)
    return _Message(kind, number, offset, message[_HEADER.size :])

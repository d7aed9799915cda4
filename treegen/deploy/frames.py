"""Messages on a serial line. firmware/checker/frames.h is the other end.

A frame is a message and its CRC-32, stuffed with COBS so that it holds no zero, between two zeros.
After noise or a lost byte, the next zero brings both ends back in step.
"""

import zlib

LARGEST_MESSAGE = 56
"""With its checksum, stuffing and zeros this makes 63 bytes, all that an Arduino's 64-byte buffer holds."""

_CHECKSUM_BYTES = 4
_LARGEST_STUFFED = LARGEST_MESSAGE + _CHECKSUM_BYTES + 1


def frame(message: bytes) -> bytes:
    assert len(message) <= LARGEST_MESSAGE
    runs = (message + _checksum(message)).split(b"\0")
    return b"\0" + b"".join(bytes([len(run) + 1]) + run for run in runs) + b"\0"


class Receiver:
    """Finds the messages in bytes that arrive in any pieces, amid any noise."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes | None]:
        """Return the messages that `data` completes, with None for whatever is not a sound frame."""
        *finished, unfinished = (self._unfinished + data).split(b"\0")
        self._unfinished = unfinished[: _LARGEST_STUFFED + 1]  # endless noise must not fill memory
        return [_unframe(stuffed) for stuffed in finished if stuffed]


def _unframe(stuffed: bytes) -> bytes | None:
    runs, start = [], 0
    while start < len(stuffed):
        end = start + stuffed[start]
        runs.append(stuffed[start + 1 : end])
        start = end
    checked = b"\0".join(runs)
    message, checksum = checked[:-_CHECKSUM_BYTES], checked[-_CHECKSUM_BYTES:]
    is_whole = start == len(stuffed) <= _LARGEST_STUFFED
    return message if is_whole and message and checksum == _checksum(message) else None


def _checksum(message: bytes) -> bytes:
    return zlib.crc32(message).to_bytes(_CHECKSUM_BYTES, "little")

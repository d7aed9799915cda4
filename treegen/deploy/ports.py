"""Choosing, opening and finding again a board's serial port."""

import errno
import os
from collections.abc import Sequence

import serial
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from treegen.deploy.boards import Board
from treegen.errors import InputError

BAUD_RATE = 115200


def usb_ports() -> list[ListPortInfo]:
    return sorted(port for port in comports() if port.vid is not None)


def choose_port(board: Board, wanted: str | None, ports: Sequence[ListPortInfo]) -> str | None:
    """Return the port of the one board to overwrite, or None for a board that has no port until then."""
    candidates = [port for port in ports if port.vid in board.vendors or not board.vendors]
    if wanted is None and len(candidates) > 1:
        raise InputError(
            f"Several ports could be the {board.name}: {_listing(candidates)}. Choose one with `port`."
        )
    if wanted is None and not candidates:
        if board.port_from == "firmware":
            return None
        others = f" If it is {_listing(ports)}, say so with `port`." if ports else ""
        raise InputError(
            f"Found no serial port for the {board.name}. Plug it in, with a cable that carries data.{others}"
        )
    device = wanted or str(candidates[0].device)
    if not board.uploads_by_port and (twins := _twins(_details(device, ports), ports)):
        raise InputError(
            f"The uploader of the {board.name} may ignore the port, and might overwrite {_listing(twins)} "
            "instead. Unplug that first."
        )
    return device


def port_after_upload(
    board: Board, device: str | None, before: Sequence[ListPortInfo], now: Sequence[ListPortInfo]
) -> str | None:
    """Follow a board that may have come back under another name. Return None while it is away."""
    old = _details(device, before) if device else None
    if device and old is None:  # not a USB port, so its name stays
        return device
    others = {port.device for port in before if port is not old}
    mine = [port for port in now if old and _is_same_device(port, old)]
    fresh = [port for port in now if port.device not in others and (port.vid in board.vendors or old)]
    found = [port for port in mine if port.device == device] or mine or fresh
    return str(found[0].device) if len(found) == 1 else None


def open_port(device: str, baud_rate: int = BAUD_RATE) -> serial.Serial:
    """Open a port, or any URL that pyserial knows, for this program alone."""
    try:
        return serial.serial_for_url(device, baud_rate, timeout=0.05, write_timeout=1, exclusive=True)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot open {device}. {_mend(error)}") from error


def _mend(error: Exception) -> str:
    # On Windows, pyserial gives only a text, and a port in use is "access denied".
    number = getattr(error, "errno", None)
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return "It is busy: close the serial monitor or other program that uses it."
    if number == errno.EACCES:
        return "You lack permission: join the group that owns it (often dialout), then log in again."
    if number == errno.ENOENT or "FileNotFoundError" in str(error):
        ports = usb_ports()
        return "There is no such port. " + (f"Found {_listing(ports)}." if ports else "Plug the board in.")
    return f"It does not work as a serial port: {error}."


def _details(device: str, ports: Sequence[ListPortInfo]) -> ListPortInfo | None:
    target = os.path.realpath(device)  # /dev/serial/by-id holds links
    return next((port for port in ports if os.path.realpath(port.device) == target), None)


def _twins(port: ListPortInfo | None, ports: Sequence[ListPortInfo]) -> list[ListPortInfo]:
    """List the other devices of the same make. One device may have several ports."""
    return [
        other
        for other in ports
        if port and other is not port and other.vid == port.vid and not _is_same_device(other, port)
    ]


def _is_same_device(one: ListPortInfo, other: ListPortInfo) -> bool:
    """Go by the USB socket. Serial numbers come second, since clones share one and firmware may change it."""
    if one.location and other.location:
        return bool(one.location.partition(":")[0] == other.location.partition(":")[0])
    return bool(one.serial_number) and one.serial_number == other.serial_number


def _listing(ports: Sequence[ListPortInfo]) -> str:
    return ", ".join(f"{port.device} ({port.description!r})" for port in ports)

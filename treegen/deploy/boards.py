"""Boards, by their PlatformIO ids."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

from treegen.deploy import platformio
from treegen.errors import InputError
from treegen.model.wording import printable
from treegen.targets import ChipName


@dataclass(frozen=True)
class Board:
    id: str
    name: str
    platform: str
    chip: ChipName
    flash: int
    """Bytes that a program may take."""
    ram: int
    megahertz: float
    vendors: tuple[int, ...] = ()
    """The USB vendors behind which its serial port may lie. Empty if that is not known."""
    uploads_by_port: bool = True
    """False where the uploader takes no port, and overwrites the first board of its kind that it finds."""
    port_from: Literal["hardware", "firmware"] = "hardware"
    """Where the firmware makes the serial port, a new board has none."""
    frameworks: tuple[str, ...] = ("arduino",)

    @property
    def environment(self) -> str:
        """Its name in platformio.ini, which allows fewer characters than an id may hold."""
        return re.sub(r"[^\w-]", "_", self.id)


_BRIDGES = (0x0403, 0x067B, 0x10C4, 0x1A86)  # FTDI, Prolific, Silicon Labs and WCH: USB to serial
_ARDUINO, _ARDUINO_ORG, _ESPRESSIF, _MBED = 0x2341, 0x2A03, 0x303A, 0x0D28
_RASPBERRY_PI, _ST, _TEENSY = 0x2E8A, 0x0483, 0x16C0
_ATMEGA = (_ARDUINO, _ARDUINO_ORG, *_BRIDGES)
_ESP = (_ESPRESSIF, *_BRIDGES)

# Ids, platforms, sizes and clocks are those of the board files in PlatformIO's official platforms.
# fmt: off
KNOWN_BOARDS = (
    Board("uno", "Arduino Uno", "atmelavr", "avr", 32256, 2048, 16, _ATMEGA),
    Board("nanoatmega328", "Arduino Nano, old bootloader", "atmelavr", "avr", 30720, 2048, 16, _ATMEGA),
    Board("nanoatmega328new", "Arduino Nano, new bootloader", "atmelavr", "avr", 30720, 2048, 16, _ATMEGA),
    Board("megaatmega2560", "Arduino Mega 2560", "atmelavr", "avr", 253952, 8192, 16, _ATMEGA),
    Board("bluepill_f103c8", "Blue Pill", "ststm32", "cortex-m3", 65536, 20480, 72, (_ST, *_BRIDGES), False),
    Board("nucleo_f401re", "Nucleo-F401RE", "ststm32", "cortex-m4f", 524288, 98304, 84, (_ST,), False),
    Board("pico", "Raspberry Pi Pico", "raspberrypi", "cortex-m0plus", 2097152, 270336, 133,
          (_RASPBERRY_PI,), port_from="firmware"),
    Board("nano33ble", "Arduino Nano 33 BLE", "nordicnrf52", "cortex-m4f", 983040, 262144, 64, (_ARDUINO,)),
    Board("esp32dev", "ESP32", "espressif32", "xtensa", 4194304, 327680, 240, _ESP),
    Board("esp32-c3-devkitm-1", "ESP32-C3", "espressif32", "rv32imac", 4194304, 327680, 160, _ESP),
    Board("teensy40", "Teensy 4.0", "teensy", "cortex-m4f", 2031616, 524288, 600,
          (_TEENSY,), False, "firmware"),
    Board("bbcmicrobit", "BBC micro:bit v1", "nordicnrf51", "cortex-m0plus", 262144, 16384, 16,
          (_MBED,), False),
    Board("bbcmicrobit_v2", "BBC micro:bit v2", "nordicnrf52", "cortex-m4f", 524288, 131072, 64,
          (_MBED,), False),
)
# fmt: on

# PlatformIO's list gives a part number but no core. The first match counts; any other part is "generic".
_PARTS: dict[ChipName, str] = {
    "avr": r"at(mega|tiny|xmega|90)|avr\d",
    "rv32imac": r"esp32[-_]?[chp]\d|gd32vf|fe310|ch32v[23]",
    "xtensa": r"esp(32|8266|8285)",
    "cortex-m0plus": r"rp2040|nrf51|(at)?sam(d[12]|[lcr]2)|stm32([cfglu]0)|m?kl\d|lpc(8|11)",
    "cortex-m3": r"stm32(f[12]|l1)|(at(91)?)?sam3|lpc1[357]|gd32f[12]|mk20d",
    "cortex-m4f": r"stm32(f[347]|g4|h[57]|l[45]|u5|wb55)|nrf528(3[23]|40)|(at)?sam[de]5|m?imxrt|mk6[46]",
}

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]*")


def find_board(board_id: str) -> Board:
    """Look among the known boards, then among PlatformIO's installed platforms, then in its registry."""
    boards: dict[str, Board] = {}
    for listing in (lambda: KNOWN_BOARDS, lambda: _listed(installed=True), lambda: _listed(installed=False)):
        boards = {board.id: board for board in listing()} | boards
        if board_id in boards:
            return boards[board_id]
    similar = _similar(board_id, boards)
    raise InputError(
        f"Found no board {board_id!r}. "
        + (f"Did you mean {', '.join(similar)}? " if similar else "")
        + "`pio boards` lists every id; most need PlatformIO and a network."
    )


def require_arduino(board: Board) -> None:
    if "arduino" not in board.frameworks:
        raise InputError(
            f"The {board.name} has no Arduino framework, which treegen's projects use. "
            f"Add the model to your own project with `treegen export --chip {board.chip} --as cmake`."
        )


def _listed(installed: bool) -> list[Board]:
    # These two go into platformio.ini and file names, and anyone may publish a platform.
    return [
        _board(entry)
        for entry in platformio.list_boards(installed)
        if _PLAIN_NAME.fullmatch(entry["id"]) and _PLAIN_NAME.fullmatch(entry["platform"])
    ]


def _board(entry: dict[str, Any]) -> Board:
    chips = (chip for chip, parts in _PARTS.items() if re.match(parts, entry["mcu"].lower()))
    chip: ChipName = next(chips, "generic")
    return Board(
        entry["id"],
        printable(entry["name"]),
        entry["platform"],
        chip,
        int(entry["rom"]),
        int(entry["ram"]),
        int(entry["fcpu"]) / 1e6,
        uploads_by_port=chip == "avr" or entry["platform"].startswith("espressif"),
        frameworks=tuple(entry["frameworks"] or ()),
    )


def _similar(typed: str, boards: dict[str, Board], most: int = 5) -> list[str]:
    """Offer the known boards whose id or name holds what was typed, then ids that are spelt much alike."""
    letters = _letters(typed)
    holding = [board.id for board in KNOWN_BOARDS if letters and letters in _letters(board.id + board.name)]
    return list(dict.fromkeys(holding + get_close_matches(typed.lower(), boards, most)))[:most]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())

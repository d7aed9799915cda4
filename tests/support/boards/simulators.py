"""Blank simulated boards, each behind a serial port."""

import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.boards.platforms import ARDUINO_AVR, HERE

_BOOTLOADERS = ARDUINO_AVR / "bootloaders"
_AVR_BOARDS = {
    "uno": ("atmega328p", None),
    "nanoatmega328": ("atmega328p", _BOOTLOADERS / "atmega/ATmegaBOOT_168_atmega328.hex"),
    "megaatmega2560": ("atmega2560", _BOOTLOADERS / "stk500v2/stk500boot_v2_mega2560.hex"),
}
_QEMU_MACHINES = {"bbcmicrobit": "microbit", "netduino2plus": "netduinoplus2"}


@contextmanager
def simulated(board):
    """Plug in a board, named by its PlatformIO id, and yield its port."""
    # A folder of its own, since the path of a Unix socket must be short.
    with tempfile.TemporaryDirectory(prefix="board-") as folder:
        port = Path(folder, "tty")
        with _avr(board, port) if board in _AVR_BOARDS else _qemu(board, port):
            yield str(port)


def feed_signal(port, counts):
    """From the next opening of its port, an AVR board reads these from pin A0, one for each conversion."""
    Path(f"{port}.signal").write_text(" ".join(str(round(count)) for count in counts))


@contextmanager
def _avr(board, port):
    mcu, bootloader = _AVR_BOARDS[board]
    simulator = port.with_name("avr_board")
    subprocess.run(["gcc", "-O2", HERE / "avr_board.c", "-o", simulator, "-lsimavr", "-lelf"], check=True)
    with _running([simulator, mcu, bootloader or _optiboot(port.parent), port]) as process:
        while not port.exists():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.01)
        yield


def _optiboot(folder):
    """Build the Uno's bootloader, since Debian's ready-made image runs past the end of flash."""
    program, image = folder / "optiboot.elf", folder / "optiboot.hex"
    flags = "-Os -w -mmcu=atmega328p -nostdlib -nostartfiles -DF_CPU=16000000L -DBAUD_RATE=115200"
    flags += " -DLED_START_FLASHES=0 -Wl,--relax,--section-start=.text=0x7e00,--section-start=.version=0x7ffe"
    subprocess.run(
        ["avr-gcc", *flags.split(), _BOOTLOADERS / "optiboot/optiboot.c", "-o", program], check=True
    )
    subprocess.run(["avr-objcopy", "-O", "ihex", "-j", ".text", "-j", ".version", program, image], check=True)
    return image


@contextmanager
def _qemu(board, port):
    command = [
        *("qemu-system-arm", "-M", _QEMU_MACHINES[board], "-S", "-nodefaults", "-display", "none"),
        *("-icount", "shift=6"),  # the board's clock advances 64 ns an instruction, however busy the host is
        *("-serial", "pty", "-gdb", f"unix:{port}.gdb,server=on,wait=off"),
    ]
    with _running(command) as process:
        announcement = process.stdout.readline()
        terminal = re.search(r"/dev/pts/\d+", announcement)
        assert terminal, announcement
        port.symlink_to(terminal[0])
        yield


@contextmanager
def _running(command):
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()

"""Refusing a model that its board cannot hold."""

from contextlib import suppress

import numpy as np

from treegen import chips
from treegen.deploy.boards import Board
from treegen.deploy.platformio import BuildLog
from treegen.emit import Code
from treegen.errors import InputError
from treegen.verification import edge_rows
from treegen.verification.stream_costs import measure_stream

_OWN_STACK = 256
"""Bytes for the firmware's own calls, and for an interrupt on top of them."""


def require_room(code: Code, board: Board) -> None:
    """Refuse, before any firmware is built, a model that alone is too much for the board."""
    row_bytes = sum(np.dtype(name).itemsize for name in code.plan.inputs.types)
    if row_bytes + _OWN_STACK > board.ram > 0:
        raise _too_much_ram(f"One row of features takes {row_bytes:,} bytes of RAM", board, board.ram)
    if code.plan.stream and code.plan.stream.size + _OWN_STACK > board.ram > 0:
        raise InputError(
            f"The stream's state takes {code.plan.stream.size:,} bytes of RAM, and the {board.name} has "
            f"{board.ram:,} in all. Try a longer `hop`, a `ram` budget, or a larger board."
        )
    if board.flash and (size := _model_flash(code, board)) > board.flash:
        raise _too_much_flash(f"The model takes about {size:,} bytes of flash", code, board, board.flash)


def require_fit(build: BuildLog, code: Code, board: Board) -> None:
    """Refuse firmware that is too large. PlatformIO itself only warns about RAM, and forgets the stack."""
    flash, ram = build.flash, build.ram
    if flash and flash.used > flash.available:
        raise _too_much_flash(
            f"The firmware takes {flash.used:,} bytes of flash", code, board, flash.available
        )
    if ram and ram.used + (stack := _stack(code, board, ram.available - ram.used)) > ram.available:
        need = f"The firmware takes {ram.used:,} bytes of RAM and {stack:,} of stack"
        raise _too_much_ram(need, board, ram.available)
    if build.overflow == "ram":
        raise _too_much_ram("The linker ran out of RAM", board, board.ram)
    if build.overflow == "flash":
        need = f"The model takes about {_model_flash(code, board):,} bytes of flash, and the firmware more"
        raise _too_much_flash(need, code, board, board.flash)


def _model_flash(code: Code, board: Board) -> int:
    """Take the estimate, which is rough, unless it is so near the board's size that the compiler must say."""
    if board.chip != "generic" and board.flash / 2 < code.plan.flash < board.flash * 3:
        with suppress(chips.CannotRun):
            return chips.flash_size(code, board.chip)
    return int(code.plan.flash)


def _stack(code: Code, board: Board, free: int) -> int:
    """Allow for all that a prediction could keep. Where that leaves no room, measure what it does keep."""
    model, stack = code.plan.model, code.plan.stack
    if _OWN_STACK < free < _OWN_STACK + stack and board.chip in chips.SIMULATED:
        with suppress(chips.CannotRun):
            measure = measure_stream if code.plan.stream else chips.measure
            stack = measure(code, edge_rows(model, most=200), chips.Target(board.chip)).stack
    return _OWN_STACK + stack


def _too_much_flash(need: str, code: Code, board: Board, available: int) -> InputError:
    smaller = '`optimize="size"`, ' if code.plan.options.optimize != "size" else ""
    return InputError(
        f"{need}, and the {board.name} has {available:,}. Try {smaller}a model trained to fit "
        f"(`flash='{max(available * 3 // 4 // 1024, 1)}k'`), or a larger board."
    )


def _too_much_ram(need: str, board: Board, available: int) -> InputError:
    return InputError(
        f"{need}, and the {board.name} has {available:,} in all. Try fewer features (`drop`), "
        "narrower ones (`type='COLUMN=int16'`), or a larger board."
    )

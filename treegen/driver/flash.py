"""Putting a model on a board, and checking its answers there."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from treegen import deploy
from treegen.driver.arguments import CodeOptions, FlashOptions, VerifyOptions
from treegen.driver.earlier import FOLDER_SUFFIX, stem
from treegen.driver.generating import generate_code
from treegen.driver.log import Log
from treegen.driver.sources import open_model, paths_in
from treegen.errors import InputError
from treegen.options import given, refuse


@dataclass(frozen=True)
class Flashed:
    firmware: deploy.Firmware
    run: deploy.BoardRun | None
    """None where the firmware was only built."""

    def as_json(self) -> dict[str, Any]:
        return self.firmware.as_json() | (self.run.as_json() if self.run else {})


def flash(source: Any, options: FlashOptions, log: Log) -> Flashed:
    if options.build_only:
        refuse(
            given(options).keys() & {"port", "upload_port", "rows"}, "`build_only`, which talks to no board"
        )
    if options.rows is not None and options.rows < 1:
        raise InputError("`rows` must be 1 or more.")
    board = deploy.find_board(options.board)
    opened = open_model(source, options.data, options, log)
    port = None if options.build_only else deploy.free_port(board, options.port)  # before the long wait

    asked = CodeOptions(
        "model", [options.lang or "c"], board.chip, options.optimize, options.layout, options.inputs
    )
    (code,) = generate_code(opened, asked, (), log)
    log.progress(f"Building for the {board.name}; the first time, PlatformIO downloads its tools")
    firmware = deploy.build_firmware(code, board, options.output or _folder_for(source))
    if options.build_only:
        return Flashed(firmware, None)
    run = deploy.flash(
        firmware,
        port,
        opened.source,
        opened.data,
        upload_port=options.upload_port,
        most_rows=options.rows,
        progress=log.progress,
    )
    return Flashed(firmware, run)


def verify_board(source: Any, data: Any, options: VerifyOptions, log: Log) -> deploy.BoardRun:
    """Check a board that `flash` has programmed."""
    but = "opening", "label", "files", "port"
    refuse(given(options), "`port`, which checks what the board already holds", but)
    opened = open_model(source, data, options, log)
    log.progress("Checking the board")
    return deploy.verify_port(
        opened.model, str(options.port), opened.source, opened.data, progress=log.progress
    )


def _folder_for(source: Any) -> Path:
    """Stay in the folder that `build` made, if the model is in one."""
    path = next(iter(paths_in(source)), None)
    if path and path.is_dir():
        return path
    is_in_one = path and path.absolute().parent.name.endswith(FOLDER_SUFFIX)
    return path.parent if path and is_in_one else Path(stem(source) + FOLDER_SUFFIX)

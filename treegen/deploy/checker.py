"""Building the firmware that runs a model on rows from the serial port."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from treegen import chips
from treegen.deploy import platformio
from treegen.deploy.boards import Board, require_arduino
from treegen.deploy.capacity import require_fit, require_room
from treegen.deploy.folders import update
from treegen.deploy.link import Identity
from treegen.deploy.platformio import Use
from treegen.deploy.project_files import library_manifest, render, signed_copy
from treegen.emit import Code
from treegen.errors import CheckError, InputError
from treegen.targets import LANGUAGES

_SOURCES = "checker.cpp", "frames.h", "link.h", "timing.h"


@dataclass(frozen=True)
class Firmware:
    code: Code
    board: Board
    project: Path
    flash: Use | None
    ram: Use | None

    @property
    def image(self) -> Path:
        return self.project / ".pio" / "build" / self.board.environment / "firmware.elf"

    def as_json(self) -> dict[str, Any]:
        sizes = {"flash": self.flash and asdict(self.flash), "ram": self.ram and asdict(self.ram)}
        return {"board": self.board.id, "project": str(self.project), "image": str(self.image), **sizes}


def build_firmware(code: Code, board: Board, folder: Path) -> Firmware:
    """Write and build a PlatformIO project under `folder`, apart from any project of the user's own."""
    require_arduino(board)
    if not code.backend.is_header and not board.chip.startswith("cortex-m"):
        raise InputError(f"Rust can be flashed to Cortex-M boards only. Use C or C++ for the {board.name}.")
    platformio.command()  # fail before writing anything, if it is missing
    require_room(code, board)

    project = folder / f"checker-{board.environment}"
    settings = {
        project / "platformio.ini": render("platformio.ini", board=board, has_tests=False, has_logger=False)
    }
    update(checker_files(code, project), settings, obsolete=list(project.glob("lib/model/*")))
    if not code.backend.is_header:
        chips.rust_library(
            code, project / ".pio" / "rust", str(chips.CHIP_FACTS[board.chip].rust_triple), checked_call(code)
        )

    build = platformio.build(project, board.environment)
    require_fit(build, code, board)
    if not build.succeeded:
        raise CheckError(
            f"PlatformIO could not build {project}. The first build for a board needs a network, "
            f"to download its tools. PlatformIO said:\n{platformio.complaint(build.log)}"
        )
    return Firmware(code, board, project, build.flash, build.ram)


def checker_files(code: Code, project: Path) -> dict[Path, str]:
    library, adapter = project / "lib" / "model", chips.adapter(code, checked_call(code))
    files = {project / "src" / name: signed_copy(f"checker/{name}") for name in _SOURCES}
    config = render(
        "checker_config.h",
        identity=identity_of(code),
        language=LANGUAGES.index(code.language),
        calls=calls_an_answer(code),
    )
    files[project / "src" / "checker_config.h"] = config
    files[library / "treegen_harness.h"] = signed_copy("harness/treegen_harness.h")
    if not code.backend.is_header:
        # Some cores pass floats in integer registers and Rust does not. Only pointers and integers cross.
        flags = ["-L../../.pio/rust", "-ltreegen_model", "-Wl,--no-warn-mismatch"]
        return files | library_manifest(code, library, flags=flags)
    return files | {library / code.filename: code.text, library / adapter.filename: adapter.text}


def checked_call(code: Code) -> chips.Call:
    """A stream's features and its other calls are checked too, since a class alone would hide most faults."""
    return "all" if code.plan.stream else "predict"


def calls_an_answer(code: Code) -> int:
    return code.plan.stream.stream.hop if code.plan.stream else 1


def identity_of(code: Code) -> Identity:
    """Return what a board that runs this code says of itself."""
    adapter = chips.adapter(code, checked_call(code))
    build_id = zlib.crc32(code.text.encode())
    takes_array = (code.plan.stream or code.plan.inputs).is_array
    return Identity(
        code.plan.id, build_id, code.language, takes_array, adapter.row_bytes, adapter.answer_bytes
    )

"""A PlatformIO project to keep: the model as a library, a sketch, and a parity suite for `pio test`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from treegen.deploy.boards import Board, require_arduino
from treegen.deploy.capacity import require_room
from treegen.deploy.folders import update
from treegen.deploy.project_files import library_manifest, render, require_header, signed_copy
from treegen.deploy.sketches import example_files, logger, sensor, sketch
from treegen.deploy.vectors import suite_cases, vectors
from treegen.emit import Code
from treegen.errors import InputError
from treegen.layouts import entry_points
from treegen.model import Model, load
from treegen.verification import NO_RUN, make_cases


@dataclass(frozen=True)
class Project:
    files: tuple[Path, ...]
    """Those that were written. The user's own are written only when they are missing."""
    notes: tuple[str, ...]


def write_project(code: Code, board: Board, folder: Path, source: Any = None, data: Any = None) -> Project:
    """Write the project, or bring its model up to date. `source` and `data` give the suite its vectors."""
    require_header(code, "A PlatformIO project")
    require_arduino(board)
    require_room(code, board)
    cases = make_cases(code.plan.model, source, data, plans=[code.plan])
    library, suite = folder / "lib" / code.name, folder / "test" / f"test_{code.name}"
    own_sketch, own_sensor = folder / "src" / "main.cpp", folder / "include" / "sensor.h"
    tested = suite_cases(code, board, cases)
    generated = {
        **library_manifest(code, library),
        library / "src" / code.filename: code.text,
        **{library / path: text for path, text in example_files(code).items()},
        suite / "parity.cpp": render("parity.cpp", code=code),
        suite / "parity-vectors.h": vectors(code, tested),
        folder / "test" / "test_custom_runner.py": signed_copy("scripts/test_custom_runner.py"),
    }
    settings, notes = _settings(board, folder, has_logger=bool(code.plan.stream))
    starters = {
        **settings,
        own_sketch: sketch(code, cases.rows[cases.from_data], is_starter=True),
        folder / ".gitignore": render("gitignore"),
    }
    own_logger = folder / "logger" / "logger.cpp"
    if stream := code.plan.model.stream:
        generated[own_logger], starters[own_sensor] = logger(code), sensor(code, is_starter=True)
        if not (stream.rate or own_sensor.exists()):
            notes.append(f"The recordings have no clock, so set their rate in {own_sensor}, or pass `rate`.")
        if (tested.run_of == NO_RUN).all():
            notes.append(
                f"The {board.name} has no room for a window's samples, so `pio test` checks only the trees."
            )
    # A header in the other language would go on giving the old model to a sketch that includes it.
    headers = [library / "src" / f"{code.name}{suffix}" for suffix in (".h", ".hpp")]
    if own_sketch.exists() and (changed := _changes(code, folder, headers)):
        notes.append(
            f"{own_sketch} is yours and was left as it is, but the model has changed its {changed}. "
            f"{library / 'examples' / 'predict'} shows how to call it now."
        )
    obsolete = [*headers, own_logger, library / "examples" / "predict" / "sensor.h"]
    return Project(update(generated, starters, obsolete), tuple(notes))


def _changes(code: Code, folder: Path, headers: list[Path]) -> str:
    """Name what a sketch relies on and has changed since the model that is still saved in the folder."""
    changed = ["language"] * any(path.exists() and path.name != code.filename for path in headers)
    with suppress(InputError, OSError):
        before, now = _interface(load(folder / f"{code.name}.json")), _interface(code.plan.model)
        changed += [name for name in now if before.get(name) != now[name]]
    return ", ".join(changed)


def _interface(model: Model) -> dict[str, object]:
    stream, answer = model.stream, entry_points(model)[0]
    return {
        "inputs": (
            bool(stream),
            [(own.name, own.categories) for own in (stream.inputs if stream else model.features)],
        ),
        "kind of answer": (answer.gives, answer.count),
        "rate": stream and stream.rate and f"{stream.rate:.2g}",
        "use of a trigger": bool(stream and stream.trigger),
    }


def _settings(board: Board, folder: Path, has_logger: bool) -> tuple[dict[Path, str], list[str]]:
    """Give the board an environment. If platformio.ini is there already, a further file holds it."""
    main, further = folder / "platformio.ini", folder / f"platformio.{board.environment}.ini"
    if not main.exists():
        return {main: render("platformio.ini", board=board, has_tests=True, has_logger=has_logger)}, []
    text = _text(main)
    if re.search(rf"^board\s*=\s*{re.escape(board.id)}\s*(;.*)?$", text, re.MULTILINE):
        return {}, []
    is_read = "platformio.*.ini" in text or further.name in text
    mend = "" if is_read else f"add `extra_configs = {further.name}` under its [platformio], then "
    note = (
        f"{main} is yours and was left as it is. The {board.name} is in {further.name}: "
        f"{mend}build with `pio run -e {board.environment}`."
    )
    return {further: render("board.ini", board=board, has_logger=has_logger)}, [note]


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

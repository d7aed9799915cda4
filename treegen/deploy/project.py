"""A PlatformIO project to keep: the model as a library, a sketch, and a parity suite for `pio test`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from treegen.deploy.boards import Board, require_arduino
from treegen.deploy.capacity import require_room
from treegen.deploy.examples import sketch, vectors
from treegen.deploy.folders import update
from treegen.deploy.project_files import library_manifest, render, require_header, signed_copy
from treegen.emit import Code
from treegen.files import sealed
from treegen.verification import make_cases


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
    example, own_sketch = library / "examples" / "predict" / "predict.ino", folder / "src" / "main.cpp"
    generated = {
        **library_manifest(code, library),
        library / "src" / code.filename: code.text,
        example: sketch(code),
        suite / "parity.cpp": render("parity.cpp", code=code),
        suite / "parity-vectors.h": vectors(code, board, cases),
        folder / "test" / "test_custom_runner.py": signed_copy("scripts/test_custom_runner.py"),
    }
    settings, notes = _settings(board, folder)
    starters = {
        **settings,
        own_sketch: sketch(code, cases.rows[cases.from_data], is_starter=True),
        folder / ".gitignore": render("gitignore"),
    }
    if own_sketch.exists() and _text(example) != sealed(generated[example]):
        notes.append(
            f"{own_sketch} is yours and was left as it is, but it was not written for this model's features. "
            f"Follow {example}, or delete it to get a new one."
        )
    # A header in the other language would go on giving the old model to a sketch that includes it.
    headers = [library / "src" / f"{code.name}{suffix}" for suffix in (".h", ".hpp")]
    return Project(update(generated, starters, obsolete=headers), tuple(notes))


def _settings(board: Board, folder: Path) -> tuple[dict[Path, str], list[str]]:
    """Give the board an environment. If platformio.ini is there already, a further file holds it."""
    main, further = folder / "platformio.ini", folder / f"platformio.{board.environment}.ini"
    if not main.exists():
        return {main: render("platformio.ini", board=board, has_tests=True)}, []
    text = _text(main)
    if re.search(rf"^board\s*=\s*{re.escape(board.id)}\s*(;.*)?$", text, re.MULTILINE):
        return {}, []
    is_read = "platformio.*.ini" in text or further.name in text
    mend = "" if is_read else f"add `extra_configs = {further.name}` under its [platformio], then "
    note = (
        f"{main} is yours and was left as it is. The {board.name} is in {further.name}: "
        f"{mend}build with `pio run -e {board.environment}`."
    )
    return {further: render("board.ini", board=board)}, [note]


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

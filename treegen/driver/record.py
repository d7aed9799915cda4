"""The record of a build: what its files hold, and what is known of its model. This is its one reader."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from treegen.emit import BACKENDS, Code, generate
from treegen.errors import InputError
from treegen.files import SIGNATURE, checksum, read_text
from treegen.importers import saved_models
from treegen.model import Model, Rows, Tree
from treegen.targets import Language, Options

_LANGUAGES = {each.suffix: each.name for each in BACKENDS.values()}
_BANNER = re.compile(r"Options: chip=(\S+) optimize=(\w+) layout=(\w+) inputs=(\w+)")
_BANNER_LENGTH = 4096


@dataclass(frozen=True)
class CodeRecord:
    checksum: str
    options: Options
    shortcut: Tree | None = None


@dataclass(frozen=True)
class Record:
    about: str = f"A record {SIGNATURE}"
    classes: tuple[str, ...] = ()
    """As the code numbers them."""
    code: dict[Language, CodeRecord] = field(default_factory=dict)
    origin: str | None = None
    """What the model was made from, where the output's name was left to the default."""
    id: int | None = None
    scores: dict[str, Any] = field(default_factory=dict)
    """The fields of a Build that only training can tell, for the model of that id."""

    def with_code(self, model: Model, codes: Sequence[Code]) -> "Record":
        own = {
            each.language: CodeRecord(checksum(each.text), each.plan.options, each.plan.program.shortcut)
            for each in codes
        }
        return replace(self, classes=tuple(map(str, model.classes)), code={**self.code, **own})

    @property
    def text(self) -> str:
        return msgspec.json.encode(replace(self, about=Record.about)).decode() + "\n"


def record_path(saved: Path) -> Path:
    """Return where the record lies for NAME.json, or for code of that name."""
    return saved.with_name(f".{saved.stem}.treegen")


def read_record(saved: Path) -> Record | None:
    """Return None where there is none to go by. A model and its code are whole without one."""
    try:
        return msgspec.json.decode(read_text(record_path(saved)), type=Record)
    except (OSError, msgspec.DecodeError):
        return None


def code_beside(saved: Path) -> list[Path]:
    """List the generated code beside a model: that of its name, or all if no other is saved there."""
    is_alone = saved_models(saved.parent) == [saved]
    return [
        path
        for suffix in _LANGUAGES
        for path in sorted(saved.parent.glob(f"*{suffix}"))
        if path.stem == saved.stem or (is_alone and _stated_options(path))
    ]


def code_in_library(folder: Path) -> list[Path]:
    """List the generated code in a folder that `export` wrote, as a library or not."""
    paths = sorted(path for part in ("", "src", "include") for path in (folder / part).glob("*.*"))
    if found := [path for path in paths if _stated_options(path)]:
        return found
    raise InputError(f"{folder} holds no generated code. Name a folder that `treegen export` wrote.")


def stale_code(folder: Path, name: str, model: Model) -> list[Path]:
    """List the code that treegen generated there, under this name, for some other model."""
    paths = (folder / f"{name}{suffix}" for suffix in _LANGUAGES)
    return [path for path in paths if path.is_file() and _stated_options(path) and not holds(path, model)]


def holds(path: Path, model: Model) -> bool:
    return f"{model.fingerprint:08X}" in read_text(path).upper().replace("_", "")


def read_code(path: Path, model: Model, rows: Rows | None, saved: Path | None) -> tuple[Code, bool]:
    """Return a file's Code, with the text that it holds now, and whether its plan is surely the same."""
    if not (options := _stated_options(path)):
        raise InputError(
            f"{path} does not start as a model's code does. Name its library's folder, or generate it again."
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is no longer UTF-8 text. Generate it again.") from error
    # Its own record lies beside it or at its library's root. A copy of a build's file has the build's.
    places = path, path.parent.parent / path.name, saved
    recorded = (own for place in places if place for own in (read_record(place) or Record()).code.values())
    # An edit leaves the stated checksum as it was, and is for the check to find.
    own = next((each for each in recorded if f"(checksum {each.checksum})" in text), None)
    if own and holds(path, model):
        code = generate(
            model, path.stem, _LANGUAGES[path.suffix], replace(own.options, layout=options.layout)
        )
        plan = replace(code.plan, program=replace(code.plan.program, shortcut=own.shortcut))
        return replace(code, plan=plan, text=text), True
    code = generate(model, path.stem, _LANGUAGES[path.suffix], options, rows)
    may_have_shortcut = model.is_classifier and len(model.trees) > 1 and rows is None
    return replace(code, text=text), not may_have_shortcut or _body(text) == _body(code.text)


def _body(text: str) -> str:
    return text.partition("\n")[2]


def _stated_options(path: Path) -> Options | None:
    """Code that was copied into a project may have no record. Its banner has these few facts."""
    try:
        found = _BANNER.search(read_text(path, _BANNER_LENGTH)) if path.suffix in _LANGUAGES else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return Options(*found.groups()) if found else None  # type: ignore[arg-type]

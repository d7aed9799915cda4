"""The record of a build: what its files hold, and what is known of its model. This is its one reader."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from treegen.emit import BACKENDS, Code, generate
from treegen.errors import InputError
from treegen.files import SIGNATURE, checksum, read_text
from treegen.importers import saved_models
from treegen.model import Model, Rows, Tree
from treegen.targets import Options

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
    about: str
    id: int
    code: dict[str, CodeRecord]
    """By the file's name."""
    named_after: str | None
    """The input, where the output took its name from that."""
    scores: dict[str, Any]
    """The fields of a Build that only training can tell."""


def record_path(saved: Path) -> Path:
    """Return where the record of a saved model lies."""
    return saved.with_name(f".{saved.stem}.treegen")


def record_text(model: Model, codes: Sequence[Code], named_after: Path | None, scores: dict[str, Any]) -> str:
    code = {
        each.filename: CodeRecord(checksum(each.text), each.plan.options, each.plan.program.shortcut)
        for each in codes
    }
    origin = spelled_from_here(named_after) if named_after else None
    record = Record(f"A record {SIGNATURE}", model.fingerprint, code, origin, scores)
    return msgspec.json.encode(record).decode() + "\n"


def read_record(saved: Path) -> Record | None:
    """Return None where there is none to go by. A model and its code are whole without one."""
    try:
        return msgspec.json.decode(read_text(record_path(saved)), type=Record)
    except (OSError, msgspec.DecodeError):
        return None


def spelled_from_here(path: Path) -> str:
    here = Path.cwd()
    is_on_this_drive = path.resolve().drive == here.drive
    return Path(os.path.relpath(path.resolve(), here) if is_on_this_drive else path.resolve()).as_posix()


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


def read_code(path: Path, model: Model, rows: Rows | None, record: Record | None) -> tuple[Code, bool]:
    """Return a file's Code, with the text that it holds now, and whether its plan is surely the same."""
    if not (options := _stated_options(path)):
        raise InputError(
            f"{path} does not start as a model's code does. Name its library's folder, or generate it again."
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is no longer UTF-8 text. Generate it again.") from error
    own = record.code.get(path.name) if record and record.id == model.fingerprint else None
    if own and f"(checksum {own.checksum})" in text:  # also after an edit, which is for the check to find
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
    """Code that was exported, or copied into a project, has no record. Its banner has these few facts."""
    try:
        found = _BANNER.search(read_text(path, _BANNER_LENGTH)) if path.suffix in _LANGUAGES else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return Options(*found.groups()) if found else None  # type: ignore[arg-type]

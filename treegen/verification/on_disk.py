"""Reading generated files back as they are now, edits and all."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from treegen.emit import Code, generate
from treegen.errors import InputError
from treegen.importers import saved_models
from treegen.layouts import Options
from treegen.model import Model
from treegen.targets import SUFFIXES

_LANGUAGES = {suffix: language for language, suffix in SUFFIXES.items()}
_OPTIONS = re.compile(r"Options: chip=(\S+) optimize=(\w+) layout=(\w+) inputs=(\w+)")
_DEFERRAL = re.compile(r"^ +(return )?\w*vote\((x|in)\);?$", re.MULTILINE)
_HEAD_LENGTH = 4096


def generated_files(model_path: Path) -> list[Path]:
    """List the generated code beside a model: that of its name, or all if no other is saved there."""
    is_alone = saved_models(model_path.parent) == [model_path]
    return [
        path
        for suffix in _LANGUAGES
        for path in sorted(model_path.parent.glob(f"*{suffix}"))
        if path.stem == model_path.stem or (is_alone and _OPTIONS.search(_head(path)))
    ]


def library_files(folder: Path) -> list[Path]:
    """List the generated code in a folder that `export` wrote, with or without `--as`."""
    paths = sorted(path for part in ("", "src", "include") for path in (folder / part).glob("*.*"))
    if found := [path for path in paths if path.suffix in _LANGUAGES and _OPTIONS.search(_head(path))]:
        return found
    raise InputError(f"{folder} holds no generated code. Name a folder that `treegen export` wrote.")


def read_code(path: Path, model: Model, data: Any = None) -> Code:
    """Return the Code that `model` and `data` gave this file, with the text that the file now holds."""
    found = _OPTIONS.search(_head(path))
    if not found or path.suffix not in _LANGUAGES:
        raise InputError(
            f"{path} does not start as a model's code does. Name its library's folder, or generate it again."
        )
    chip, optimize, layout, inputs = found.groups()
    options = Options(chip, optimize, layout, inputs)  # type: ignore[arg-type]
    code = generate(
        model, path.stem, _LANGUAGES[path.suffix], options, None if data is None else model.encode(data)
    )
    try:
        return replace(code, text=path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is no longer UTF-8 text. Generate it again.") from error


def has_unknown_shortcut(code: Code) -> bool:
    """Tell whether the text was tuned to rows that were not given again, which edge rows would need."""
    return not code.plan.program.shortcut and bool(_DEFERRAL.search(code.text))


def _head(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_HEAD_LENGTH)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error

"""Writing a model as code, or as a whole library."""

from pathlib import Path
from typing import Any

from treegen.driver.arguments import OPTIONS, ExportOptions
from treegen.driver.earlier import require_same_numbers
from treegen.driver.generating import generate_code, require_trusted
from treegen.driver.log import Log
from treegen.driver.record import Record, read_record, record_path, stale_code
from treegen.driver.sources import Opened, open_model, paths_in, renumbered
from treegen.emit import Code
from treegen.errors import CheckError, InputError
from treegen.files import read_text, require_writable, sealed, write_files
from treegen.model import Model
from treegen.options import given


def export(source: Any, options: ExportOptions, log: Log) -> tuple[Model, list[Path]]:
    """Return the model and its files. With `options.check`, fail unless they are already written."""
    if options.package and len(set(options.code.lang or ())) > 1:
        raise InputError("A library holds one language. Give `lang` once.")
    opened = open_model(source, options.data, options, log, options.voting)
    if options.classes:
        opened = renumbered(opened, options.classes, log)
    codes = generate_code(opened, options.code, ["rust" if options.package == "cargo" else "c"], log)
    if options.package:
        files = _library(codes[0], opened, options)
    else:
        files = {options.output / code.filename: code.text for code in codes}

    if options.check:
        _require_current(files)
    else:
        require_writable(files, paths_in([opened.path, *paths_in(options.data)]))
        saved = options.output / f"{options.code.name}.json"
        if not options.classes and any(path.exists() for path in files):
            require_same_numbers(saved, opened.model, files)
        require_trusted(codes, opened, log)
        record = (read_record(saved) or Record()).with_code(opened.model, codes)
        with log.noting_warnings():
            write_files(files | {record_path(saved): record.text})
    name = options.code.name
    folders = {path.parent for path in files if path.stem == name}
    if stale := [path for folder in folders for path in stale_code(folder, name, opened.model)]:
        log.note(f"These still hold another model: {', '.join(map(str, stale))}. Export or delete them.")
    return opened.model, list(files)


def _library(code: Code, opened: Opened, options: ExportOptions) -> dict[Path, str]:
    from treegen.deploy import Command, package_files

    assert options.package
    asked = given(options.opening, options.files, options.code) | {
        name: value for name, value in given(options).items() if name in ("label", "voting", "classes")
    }
    flags = tuple(word for name, value in asked.items() for word in OPTIONS[name].spelled(value))
    command = Command(opened.path, tuple(paths_in(options.data)), flags) if opened.path else None
    return package_files(code, options.package, options.output, command)


def _require_current(files: dict[Path, str]) -> None:
    faults = [
        f"{path} is {'out of date' if path.is_file() else 'missing'}"
        for path, text in files.items()
        if not path.is_file() or read_text(path) != sealed(text)
    ]
    if faults:
        raise CheckError(f"{'; '.join(faults)}. Export again without `check`.")

"""`treegen export`."""

from pathlib import Path
from typing import Annotated, Literal

from treegen.cli.console import note, show, show_json, working
from treegen.cli.opening import open_model
from treegen.cli.options import (
    CodeOptions,
    FileOptions,
    JsonOption,
    LabelOption,
    LanguagesOption,
    ModelArgument,
    SourceOptions,
    as_arguments,
    given,
    option,
)
from treegen.cli.output import require_writable, stale_code
from treegen.errors import InputError
from treegen.files import write_files
from treegen.targets import Language


def export(
    model: ModelArgument,
    code: CodeOptions,
    opening: SourceOptions,
    files: FileOptions,
    output: Annotated[Path, option("-o --output", "DIR", "Default: the current folder.")] = Path(),
    languages: LanguagesOption = None,
    package: Annotated[
        Literal["arduino", "cmake", "cargo", "platformio"] | None,
        option("--as", None, "Write a whole library, with DIR as its root."),
    ] = None,
    check: Annotated[bool, option("--check", None, "Write nothing, and fail if DIR is out of date.")] = False,
    label: LabelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a model as C (the default), C++ or Rust. Needs no compiler.

    The code is not run: `treegen verify` does that, and `treegen build` does both.
    """
    chosen: list[Language] = list(dict.fromkeys(languages or ["rust" if package == "cargo" else "c"]))
    if package and chosen[1:]:
        raise InputError(f"--as {package} holds one language. Give --lang once.")
    opened = open_model(
        model, opening.data, files, label=label, allow_pickle=opening.allow_pickle, voting=opening.voting
    )
    with working("Generating"):
        from treegen.emit import generate_all

        rows = opened.rows
        codes = generate_all(opened.model, code.name, chosen, code.options(), rows)
    data = tuple(opening.data or ())
    if package:
        from treegen.deploy import Command, package_files

        flags = as_arguments({**given(opening), **given(files), "data": None, "label": label})
        texts = package_files(codes[0], package, output, Command(opened.path, data, flags))
    else:
        texts = {output / each.filename: each.text for each in codes}

    if check:
        from treegen.deploy import require_current

        require_current(texts)
    else:
        require_writable(texts, [opened.path, *data])
        write_files(texts)
    if as_json:
        show_json({"files": list(texts), "written": not check, "id": f"{opened.model.fingerprint:08X}"})
    else:
        show(*(f"{'Up to date:' if check else 'Wrote'} {path}" for path in texts))
    folders = {path.parent for path in texts if path.stem == code.name}
    if stale := [path for folder in folders for path in stale_code(folder, code.name, opened.model)]:
        note(f"These still hold another model: {', '.join(map(str, stale))}. Export or delete them.")

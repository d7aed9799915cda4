"""The model as a library for other build systems."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from treegen.deploy.project_files import library_manifest, render, require_header, signed_copy, signed_json
from treegen.deploy.sketches import example_files
from treegen.emit import Code
from treegen.errors import InputError
from treegen.targets import require_choice

Package: TypeAlias = Literal["arduino", "cmake", "cargo", "platformio"]
PACKAGES: tuple[Package, ...] = get_args(Package)

# Cargo refuses these for a package, or a crate of the name could not be told from Rust's own.
_RESERVED_CRATES = {"alloc", "build", "core", "deps", "examples", "incremental", "proc_macro", "std", "test"}


@dataclass(frozen=True)
class Command:
    """What `treegen export` was given."""

    model: Path
    data: tuple[Path, ...] = ()
    flags: tuple[str, ...] = ()


def package_files(code: Code, kind: Package, folder: Path, command: Command | None = None) -> dict[Path, str]:
    """Return the files of a library. With `command`, PlatformIO's exports the model again when it changes."""
    require_choice("package", kind, PACKAGES)
    if kind == "cargo":
        return _crate(code, folder)
    require_header(code, f"A library for {kind}")
    if kind == "cmake":
        return {
            folder / "CMakeLists.txt": render("CMakeLists.txt", code=code),
            folder / "zephyr" / "module.yml": render("module.yml", code=code),
            folder / "include" / code.filename: code.text,
        }
    files = {
        folder / "src" / code.filename: code.text,
        **{folder / path: text for path, text in example_files(code).items()},
    }
    if kind == "arduino":
        properties = render("library.properties", code=code, summary=_summary(code))
        return {folder / "library.properties": properties, **files}
    if command is None:
        return library_manifest(code, folder) | files
    return {
        **library_manifest(code, folder, extraScript="regenerate.py"),
        folder / "regenerate.py": signed_copy("scripts/regenerate.py"),
        folder / "recipe.json": _recipe(folder, command),
        **files,
    }


def _crate(code: Code, folder: Path) -> dict[Path, str]:
    if code.backend.is_header:
        raise InputError('A crate holds Rust. Pass `lang="rust"`.')
    if code.name in _RESERVED_CRATES:
        raise InputError(f"Cargo reserves the name {code.name!r}. Choose another `name`.")
    return {
        folder / "Cargo.toml": render("Cargo.toml", code=code, summary=_summary(code)),
        folder / "src" / "lib.rs": render("lib.rs", summary=_summary(code)),
        folder / "src" / "generated.rs": code.text,
    }


def _summary(code: Code) -> str:
    """Describe the model in words of treegen's own, which need no escaping in any manifest."""
    model = code.plan.model
    task = "classifier" if model.is_classifier else "regressor"
    return f"A decision-tree {task}, compiled by treegen. Its fingerprint is {code.plan.id:08X}."


def _recipe(folder: Path, command: Command) -> str:
    """Tell firmware/scripts/regenerate.py what to watch, and how to export it again."""
    data = (f"--data={_relative(path, folder)}" for path in command.data)
    options = ["-o", ".", "--as=platformio", *data, *command.flags]
    crc32 = zlib.crc32(command.model.read_bytes().replace(b"\r\n", b"\n"))
    return signed_json({"model": _relative(command.model, folder), "crc32": crc32, "options": options})


def _relative(path: Path, folder: Path) -> str:
    """Spell a path so that it holds in anyone's copy of the project, and cannot be taken for an option."""
    try:
        relative = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError as error:
        raise InputError(f"{path} is on another drive than {folder}. Move it into the project.") from error
    return relative if relative.startswith("../") else f"./{relative}"

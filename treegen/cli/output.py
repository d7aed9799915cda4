"""Guarding inputs and strangers' files, and finding what an earlier run left behind."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from treegen.errors import InputError
from treegen.files import is_replaceable
from treegen.targets import SUFFIXES

if TYPE_CHECKING:
    from treegen.model import Model

FOLDER_SUFFIX = "_treegen"


def stem(path: Path) -> str:
    """Name the output after an input."""
    return Path(path.name.removesuffix(".gz")).stem or "model"


def default_folder(path: Path) -> Path:
    return Path(stem(path) + FOLDER_SUFFIX)


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Compare files, not their spellings: a link, or another case on some systems, is the same file."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def require_writable(outputs: Iterable[Path], inputs: Collection[Path]) -> None:
    """Refuse before the work, where writing would refuse after it or would destroy an input."""
    for path in outputs:
        if is_among(path, inputs):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another -o or --name.")
        if not is_replaceable(path):
            raise InputError(f"{path} exists and treegen did not write it. Move it, or choose another -o.")
        if (nearest := next(each for each in path.absolute().parents if each.exists())).is_file():
            raise InputError(f"{nearest} is a file, not a folder. Choose another -o.")


def stale_code(folder: Path, name: str, model: "Model") -> list[Path]:
    """List the code that treegen generated there, under this name, for some other model."""
    paths = (folder / f"{name}{suffix}" for suffix in SUFFIXES.values())
    mark = f"0x{model.fingerprint:08X}".encode()
    return [
        path for path in paths if path.is_file() and is_replaceable(path) and mark not in path.read_bytes()
    ]

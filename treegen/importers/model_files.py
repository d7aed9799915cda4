"""Opening a saved model, of whichever kind its first bytes say."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from treegen.errors import InputError
from treegen.files import SIGNATURE
from treegen.importers.common.fitted_trees import summary
from treegen.importers.common.library import FileFormat
from treegen.importers.libraries import LIBRARIES
from treegen.importers.other_files import LFS_POINTER, OTHER_FORMATS
from treegen.limits import require_within
from treegen.model import load

_OWN = FileFormat(
    rb'(\xef\xbb\xbf)?\s*\{\s*("about"\s*:\s*"A model|"format_version"|"model"\s*:\s*\{\s*"(features|base)")',
    (),
    lambda path, _: load(path),
)
_FORMATS = (_OWN, *OTHER_FORMATS, *(each for library in LIBRARIES for each in library.formats))
_HEAD_LENGTH = 8192


def is_model_file(path: str | PathLike[str]) -> bool:
    """Tell a saved model from a table. A pointer may stand for either, so only its name can tell."""
    try:
        head = _head(Path(path))
        return _format(Path(path), b"" if head.startswith(LFS_POINTER) else head) is not None
    except OSError:
        return False


def open_source(path: str | PathLike[str], *, allow_pickle: bool = False) -> Any:
    """Return the Model, estimator or booster in a file, for `convert`. Only a pickle can run code."""
    path = Path(path)
    with _failing_cleanly(path):
        require_within("bytes in a model file", path.stat().st_size, "It", "Use a smaller model.")
        found = _format(path, _head(path))
        if found is None:
            raise InputError(
                "It is not a model file that treegen knows. Those are its own JSON, XGBoost's JSON and "
                "UBJSON, LightGBM's text, skops, pickle and joblib."
            )
        if found is not _OWN:
            return found.open(path, allow_pickle)
    return load(path)  # whose errors name the file


def saved_models(folder: Path) -> list[Path]:
    """List the models that treegen saved in a folder."""
    mark = f'"A model {SIGNATURE}'.encode()
    return [
        path
        for path in sorted(folder.glob("*.json"))
        if path.is_file() and is_model_file(path) and mark in _head(path)[:256]
    ]


def saved_model_in(folder: Path) -> Path:
    """Find the one model that treegen saved in a folder."""
    models = saved_models(folder)
    if not models:
        raise InputError(
            f"{folder} holds no saved model. Name a folder that `treegen build` wrote, or a model file."
        )
    if len(models) > 1:
        raise InputError(
            f"{folder} holds several models: {', '.join(path.name for path in models)}. Name one."
        )
    return models[0]


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_LENGTH)


def _format(path: Path, head: bytes) -> FileFormat | None:
    # joblib compresses according to a last suffix, as in model.pkl.gz.
    is_packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".lzma", ".z")
    suffix = Path(path.stem if is_packed else path).suffix.lower()
    by_content = [each for each in _FORMATS if each.signature and re.match(each.signature, head)]
    return next(iter(by_content or [each for each in _FORMATS if suffix in each.suffixes]), None)


@contextmanager
def _failing_cleanly(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot use {path}. {error}") from error
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        raise InputError(f"Opening {path} needs the Python package {library}. Install it.") from error
    except Exception as error:  # other libraries' loaders raise whatever a damaged file leads them to
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        raise InputError(f"{path} is damaged or cut off ({summary(error)}). Save it again.") from error

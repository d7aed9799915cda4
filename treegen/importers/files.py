"""Opening a saved model, of whichever kind its first bytes say."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from treegen.errors import InputError
from treegen.files import SIGNATURE
from treegen.importers.draft import summary
from treegen.importers.native_files import open_lightgbm, open_xgboost
from treegen.limits import require_within
from treegen.model import load

Kind = Literal["treegen", "xgboost", "lightgbm", "skops", "pickle"]

_BY_CONTENT: dict[Kind, bytes] = {
    "xgboost": rb'\{(\s*"learner"|L\x00{7}\x07learner)',
    "treegen": rb'(\xef\xbb\xbf)?\s*\{\s*"(about|format_version|model)"',
    "lightgbm": rb"tree\r?\nversion=",
    "pickle": rb"\x80[\x02-\x05]",
}
_BY_SUFFIX: dict[str, Kind] = {
    ".json": "treegen",
    ".ubj": "xgboost",
    ".skops": "skops",
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), "pickle"),
}
# skops leaves these to the caller. None runs code from the file, and importing checks a tree's indices.
_TRUSTED = re.compile(
    r"numpy\.dtype|builtins\.slice|functools\.partial|sklearn\.utils\.validation\.check_array"
    r"|sklearn\.tree\._tree\.Tree|sklearn\._loss\.(link|loss|_loss)\.[A-Z]\w+|_loss\.Cy\w+"
    r"|sklearn\.ensemble\._hist_gradient_boosting\.(predictor\.TreePredictor|binning\._BinMapper)"
    r"|sklearn\.compose\._column_transformer\._RemainderColsList"
    r"|sklearn\.feature_selection\._univariate_selection\.(f_classif|f_regression|chi2)"
    r"|sklearn\.metrics\._scorer\._PassthroughScorer"
    r"|sklearn\.utils\._metadata_requests\.(Method)?MetadataRequest"
    r"|sklearn\.model_selection\._split\.\w*(Fold|Split)"
)


def is_model_file(path: str | PathLike[str]) -> bool:
    """Tell a saved model from a table."""
    try:
        return _kind(Path(path)) is not None
    except OSError:
        return False


def open_source(path: str | PathLike[str], *, allow_pickle: bool = False) -> Any:
    """Return the Model, estimator or booster in a file, for `convert`. Only a pickle can run code."""
    path = Path(path)
    with _failing_cleanly(path):
        require_within("bytes in a model file", path.stat().st_size, "It", "Use a smaller model.")
        kind = _kind(path)
    if kind == "treegen":
        return load(path)
    if kind is None:
        raise InputError(
            f"{path} is not a model file that treegen knows. It opens its own JSON, XGBoost's JSON and "
            "UBJSON, LightGBM's text, skops and, with --allow-pickle, pickle and joblib."
        )
    if kind == "pickle" and not allow_pickle:
        raise InputError(
            f"{path} is a pickle, and opening one runs any code that it holds. If you trust whoever made it, "
            "pass --allow-pickle (allow_pickle=True in Python)."
        )
    with _failing_cleanly(path):
        if kind == "pickle":
            import joblib

            return joblib.load(path)
        if kind == "skops":
            return _open_skops(path, allow_pickle)
        return (open_xgboost if kind == "xgboost" else open_lightgbm)(path.read_bytes())


def saved_models(folder: Path) -> list[Path]:
    """List the models that treegen saved in a folder."""
    mark = f'"A model {SIGNATURE}"'.encode()
    return [
        path
        for path in sorted(folder.glob("*.json"))
        if path.is_file() and is_model_file(path) and mark in _head(path)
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
        return file.read(256)


def _kind(path: Path) -> Kind | None:
    head = _head(path)
    for kind, pattern in _BY_CONTENT.items():
        if re.match(pattern, head):
            return kind
    # joblib compresses according to a last suffix, as in model.pkl.gz.
    is_packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".lzma", ".z")
    return _BY_SUFFIX.get(Path(path.stem if is_packed else path).suffix.lower())


def _open_skops(path: Path, trusts_everything: bool) -> Any:
    import skops.io

    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    require_within("bytes in a model file", unpacked, "Unpacked, it", "Use a smaller model.")
    needed = skops.io.get_untrusted_types(file=path)
    strangers = [name for name in needed if not _TRUSTED.fullmatch(name)]
    if strangers and not trusts_everything:
        raise InputError(
            f"It holds {', '.join(strangers)}, and opening that could run code. If you trust whoever made "
            "it, pass --allow-pickle (allow_pickle=True in Python)."
        )
    return skops.io.load(path, trusted=needed)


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

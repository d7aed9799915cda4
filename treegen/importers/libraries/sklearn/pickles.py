"""Estimators saved whole, by pickle, joblib or skops."""

import re
import zipfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from treegen.errors import InputError
from treegen.importers.common.fitted_trees import summary
from treegen.limits import require_within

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
_RELEASE = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+\.\d+)", re.DOTALL)


def open_pickle(path: Path, may_run_code: bool) -> Any:
    if not may_run_code:
        raise InputError(
            "It is a pickle, and opening one runs any code that it holds. If you trust whoever made it, "
            "pass `allow_pickle=True`."
        )
    import joblib

    try:
        return joblib.load(path)
    except (AttributeError, ImportError, TypeError, ValueError) as error:
        if cause := _what_is_lacking(error, path):
            raise InputError(cause) from error
        raise


def _what_is_lacking(error: Exception, path: Path) -> str | None:
    """Explain why an intact pickle does not load here. A damaged one gets None."""
    if "__main__" in str(error):
        return (
            f"It refers to code in the script that saved it ({summary(error)}). "
            "Call treegen from that script, or save the estimator without that code."
        )
    if isinstance(error, ModuleNotFoundError) and not find_spec((error.name or "").partition(".")[0]):
        return None  # the caller names the package
    if isinstance(error, ValueError) and not re.search("incompatible dtype|BitGenerator", str(error)):
        return None
    release = _RELEASE.search(path.read_bytes())
    writer = f"scikit-learn {release[1].decode()}" if release else "another release of its library"
    return (
        f"It was pickled with {writer}, and the releases installed here cannot load it ({summary(error)}). "
        "Run treegen beside the releases that saved it, or fit it again."
    )


def open_skops(path: Path, trusts_everything: bool) -> Any:
    import skops.io

    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    require_within("bytes in a model file", unpacked, "Unpacked, it", "Use a smaller model.")
    needed = skops.io.get_untrusted_types(file=path)
    strangers = [name for name in needed if not _TRUSTED.fullmatch(name)]
    if strangers and not trusts_everything:
        raise InputError(
            f"It holds {', '.join(strangers)}, and opening that could run code. If you trust whoever made "
            "it, pass `allow_pickle=True`."
        )
    return skops.io.load(path, trusted=needed)

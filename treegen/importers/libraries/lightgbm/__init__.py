"""LightGBM."""

from treegen.importers.common.library import FileFormat, Library
from treegen.importers.libraries.lightgbm.model_text import read_booster, read_wrapper
from treegen.importers.libraries.lightgbm.text_file import open_file

_WRAPPERS = ("LGBMClassifier", "LGBMRegressor", "LGBMRanker", "LGBMModel")

LIGHTGBM = Library(
    "lightgbm",
    newest_tested=(4, 7),
    readers={"Booster": read_booster, **dict.fromkeys(_WRAPPERS, read_wrapper)},
    formats=(FileFormat(rb"tree\r?\nversion=", (), open_file),),
)

"""XGBoost."""

from treegen.importers.common.library import FileFormat, Library
from treegen.importers.libraries.xgboost.document import read_booster, read_wrapper
from treegen.importers.libraries.xgboost.json_file import open_file

_WRAPPERS = ("XGBClassifier", "XGBRegressor", "XGBRFClassifier", "XGBRFRegressor", "XGBRanker", "XGBModel")

XGBOOST = Library(
    "xgboost",
    newest_tested=(3, 4),
    readers={"Booster": read_booster, **dict.fromkeys(_WRAPPERS, read_wrapper)},
    formats=(FileFormat(rb'\{(\s*"learner"|L\x00{7}\x07learner)', (".ubj",), open_file),),
)

"""Intact files that treegen does not open, each named for what it is."""

from pathlib import Path
from typing import NoReturn

from treegen.errors import InputError
from treegen.importers.common.library import FileFormat

LFS_POINTER = b"version https://git-lfs"
_SAVE_THE_SOURCE = "Pass the scikit-learn, XGBoost or LightGBM model that it was made from."
_TRAIN_TREES = "treegen compiles decision trees: give it the data, and it trains some."


def _refused(signature: bytes | None, suffixes: tuple[str, ...], what: str) -> FileFormat:
    def refuse(_path: Path, _may_run_code: bool) -> NoReturn:
        raise InputError(f"It is {what}")

    return FileFormat(signature, suffixes, refuse)


OTHER_FORMATS = (
    _refused(
        LFS_POINTER,
        (),
        "a Git LFS pointer, not the file itself. Fetch that with: git lfs pull",
    ),
    _refused(
        rb'booster\[0\]:|0:(\[.*\] yes=|leaf=)|[\s\["]*\{\s*\\?"nodeid',
        (),
        'an XGBoost dump, which lacks the base score and the objective. Use save_model("model.json").',
    ),
    _refused(
        rb'\{\s*"learner"\s*:\s*\{\s*"generic_param"',
        (),
        'XGBoost\'s configuration, which holds no trees. Use save_model("model.json").',
    ),
    _refused(
        rb"(?s)(binf)?.{137}\x00{7}(binary|multi|reg|rank|count|survival):",
        (),
        'XGBoost\'s old binary format. Load it in XGBoost 3.0 or older, and use save_model("model.json").',
    ),
    _refused(
        rb'(?s)\s*\{(\s*"name"\s*:\s*"tree"\s*,\s*"version"|.{0,40}"average_output"\s*:)',
        (),
        'a LightGBM dump, which LightGBM itself cannot load. Use save_model("model.txt").',
    ),
    _refused(
        rb"\x08[\x03-\x0f]\x12.(skl2onnx|OnnxMLTools|tf2onnx|pytorch|CatBoost)",
        (".onnx",),
        f"an ONNX model, which treegen does not read. {_SAVE_THE_SOURCE}",
    ),
    _refused(
        rb"(?s)[^,]{0,400}<PMML\b",
        (".pmml",),
        f"a PMML model, which treegen does not read. {_SAVE_THE_SOURCE}",
    ),
    _refused(
        rb'CBM1|\s*\{\s*"(ctr_data|features_info)"',
        (".cbm",),
        "a CatBoost model, which treegen does not read. Fit it with XGBoost or LightGBM, or give treegen "
        "the data.",
    ),
    _refused(rb"(?s).{4}TFL3", (".tflite",), f"a TensorFlow Lite model. {_TRAIN_TREES}"),
    _refused(rb"(?s)\x89HDF.*(keras_version|model_weights)", (".keras",), f"a Keras model. {_TRAIN_TREES}"),
    _refused(None, (".pt", ".pth", ".safetensors"), f"a neural network's weights. {_TRAIN_TREES}"),
)

"""Naming a file that is intact, and of a kind that holds no table that we read."""

import mimetypes
import re
from pathlib import Path

from treegen.errors import InputError

FORMATS = (
    "treegen reads CSV and other text logs, JSON, Excel and OpenDocument workbooks, Parquet, ARFF and WAV."
)

_EXPORT = "Save its table as CSV or Parquet."
_UNPACK = "Unpack it, and name the files inside."
_SIGNATURES = (
    (rb"version https://git-lfs", "a Git LFS pointer, not the data", "Fetch that with git lfs pull."),
    (
        rb"(\.\./|\.git/|/annex/).*objects/",
        "a git-annex pointer, not the data",
        "Fetch that with git annex get.",
    ),
    (rb"\s*<(?i:!doctype html|html)", "a web page", "Download the raw file, not the page that shows it."),
    (
        rb'booster\[0\]|\s*\[\s*\{\s*"nodeid"|\{\s*"name": "tree"',
        "a dump of a model",
        "Name a file of samples.",
    ),
    (rb"\s*<\?xml", "an XML file", _EXPORT),
    (rb"\x89HDF\r\n|MATLAB 7\.3", "an HDF5 file", _EXPORT),
    (rb"MATLAB 5", "a MATLAB file", _EXPORT),
    (rb"SQLite format 3", "an SQLite database", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", _EXPORT),
    (rb"PK\x03\x04.{26}[\w.]+\.npy", "an archive of NumPy arrays", _EXPORT),
    (rb"\x80[\x02-\x05]|\(dp\d+\n|\(lp\d+\n|ccopy_reg\n", "a Python pickle", _EXPORT),
    (rb"ARROW1|FEA1", "an Arrow (Feather) file", _EXPORT),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _EXPORT),
    (rb"TDSm", "a LabVIEW TDMS file", _EXPORT),
    (rb"#ROSBAG|\x89MCAP", "a ROS recording", _EXPORT),
    (rb"[\xa3\xbf]iprotected", "Edge Impulse's CBOR", "Export the samples as JSON or CSV."),
    (rb"\x1f\x8b", "a gzip file", "End its name with .gz, or unpack it."),
    (rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar", "a packed archive", _UNPACK),
    (rb"%PDF-", "a PDF document", FORMATS),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*", "an image", FORMATS),
    (rb"fLaC|OggS|ID3[\x02-\x04]|....ftyp", "packed audio or video", "Convert it to WAV."),
)
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")


def refuse_other_kinds(path: Path, start: bytes) -> None:
    for signature, kind, advice in _SIGNATURES:
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"{path} is {kind}. {advice}")
    if start.startswith(b"PK\x03\x04") and not re.search(
        rb"Content_Types|_rels/|xl/|docProps|mimetype", start
    ):
        raise InputError(f"{path} is a zip archive, and no workbook. {_UNPACK}")


def refuse_binary(path: Path, start: bytes) -> None:
    """Stop at a file in which no encoding would find text."""
    if 20 * len(_CONTROL.findall(start)) > len(start):
        kind = mimetypes.guess_type(path)[0] or "text/"
        raise InputError(f"{path} is a binary file{f' ({kind})' * (not kind.startswith('text/'))}. {FORMATS}")

"""How numbers, times and missing values are written. The patterns suit both `re` and Arrow's RE2."""

import re
import unicodedata
from collections.abc import Iterable

PADDING = " \t\r\n\0\x1a\xa0\u2007\u200b\u202f\u3000\ufeff"
"""What may stand unseen round a cell."""

PLAIN_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
GAP = "[ '’\xa0\u2009\u202f]"
"""What may stand between thousands, whichever the decimal mark."""
EITHER_NUMBER = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
POINT_NUMBER = rf"{PLAIN_NUMBER}|[-+]?[1-9][0-9]{{0,2}}(?:(?:,|{GAP})[0-9]{{3}})+(?:\.[0-9]+)?"
COMMA_NUMBER = (
    rf"[-+]?(?:[0-9]*,[0-9]+(?:e[-+]?[0-9]+)?|[1-9][0-9]{{0,2}}(?:(?:\.|{GAP})[0-9]{{3}})+(?:,[0-9]+)?)"
)

NO_NUMBER = r"|\?|n/?a|n\.a\.|[-+]?nan|null|nil|<na>|#n/a|missing|-+|[.–—]"
"""A missing value among numbers."""
FAILED_READING = r"-?ovf|err|#[a-z/0]+[!?]|#+"
"""What Arduino's `print`, a logger or a spreadsheet writes when it has no number to give."""
NO_TEXT = frozenset(["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A", "<NA>"])
"""A missing value among categories. `None`, `null`, `Na` and `-` are all names of real things."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?:[a-z]{3,9},? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d[-.]\d\d[-.]\d\d|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} +\d\d?,?(?: \d{{4}})?"
    r"|\d{4}年\d\d?月\d\d?日)"
)
CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,:]\d+)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?"
TIMESTAMP = rf"{_DATE}(?:(?:t|_|,? +){CLOCK}(?: [a-z]{{3,4}})?(?: \d{{4}})?)?|{CLOCK}"

is_number = re.compile(f"{POINT_NUMBER}|{COMMA_NUMBER}", re.IGNORECASE).fullmatch
is_timestamp = re.compile(TIMESTAMP, re.IGNORECASE).fullmatch
is_gap = re.compile(f"{NO_NUMBER}|{FAILED_READING}|none", re.IGNORECASE).fullmatch

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the one decimal mark that these cells show beyond doubt, if there is one."""
    marks = set()
    for cell in cells:
        if ("." in cell or "," in cell) and is_number(cell) and not re.fullmatch(EITHER_NUMBER, cell):
            marks.add("," if re.fullmatch(COMMA_NUMBER, cell, re.IGNORECASE) else ".")
    return marks.pop() if len(marks) == 1 else None


def tidy(text: str) -> str:
    """Remove the differences that no reader of the text could see."""
    return unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text).strip(PADDING))


def gist(text: str) -> str:
    """Reduce a category to what `Yes`, `yes` and `yes.`, or `2` and `2.0`, have in common."""
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$|(?<=\w)[.。]$", r"\1", words)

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

NO_NUMBER = r"|\?|n/?a|n\.a\.|[-+]?nan|null|nil|<na>|#n/a|missing|unavailable|-+|[.–—]"
"""A missing value among numbers."""
FAILED_READING = r"-?ovf|err|unknown|undefined|invalid|timeout|offline|no ?data|#[a-z/0]+[!?]|#+"
"""What Arduino's `print`, a logger or a spreadsheet writes when it has no number to give."""
NO_TEXT = frozenset(["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A", "<NA>"])
"""A missing value among categories. `None`, `null`, `Na` and `-` are all names of real things."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?:[a-z]{3,9},? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d[-.]\d\d[-.]\d\d|\d\d?[-./ ]{_MONTH}[-/ ]?\d{{2,4}}|{_MONTH} +\d\d?,?(?: \d{{4}})?"
    r"|\d{4}年\d\d?月\d\d?日)"
)
CLOCK = r"\d{1,3}:(?:\d\d?:\d\d?|\d\d)(?:[.,:]\d+)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?"
TIMESTAMP = (
    rf"{_DATE}(?:(?:[t_-]|,? +){CLOCK}(?: (?-i:[A-Z]{{3,4}}))?(?: \d{{4}})?)?|{CLOCK}(?:,? +{_DATE})?"
    r"|(?:19|20)\d{6}[t_ -]\d{6}(?:\.\d+)?z?"
)
UNIT = (
    r"(?:[%°º*℃℉][^\s,;|&:=]*|deg ?[cf]"
    r"|(?:[pnuµμmchkd]?(?:m|g|s|l|v|a|w|wh|ah|hz|pa|bar|t|n|nm|j|ohms?|ω|lx|rad)"
    r"|[cfk]|deg(?:rees)?|celsius|fahrenheit|dps|lux|pp[mb]|[rb]pm|psi|mmhg|db[am]?|rh|in|ft|lbs?|mph|secs?|min|h)"
    r"(?:/[a-z]+)?(?:\^?[23²³])?)"
)
"""The units that are known for such wherever they stand. A column's own need only be the same all down it."""
QUANTITY = re.compile(
    r"(?P<before>[^\W\d][\w ]{0,30}[:=] ?|[$€£¥] ?)?[-+−]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][-+]?\d+)?"
    r"(?P<after>\s?[^\d\s.,:+-](?:\D|(?<=[msO^])[23]|(?<=[s^]-)\d){0,19})?"
)

is_number = re.compile(f"{POINT_NUMBER}|{COMMA_NUMBER}", re.IGNORECASE).fullmatch
is_timestamp = re.compile(TIMESTAMP, re.IGNORECASE).fullmatch
starts_as_number = re.compile(r"[-+−]?[.,]?\d").match
is_unit = re.compile(UNIT, re.IGNORECASE).fullmatch
looks_like_time = re.compile(
    rf"{TIMESTAMP}|[^\d,]{{0,10}}\d+(?:(?:[^\d,]{{1,14}}\d+){{2,}}|:\d+)\D{{0,6}}", re.IGNORECASE
).fullmatch
"""Three numbers joined in any way, or two by a colon. How a column of them changes shows a clock."""
is_gap = re.compile(f"{NO_NUMBER}|{FAILED_READING}|none", re.IGNORECASE).fullmatch

COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def unit_of(cell: str) -> str | None:
    """Return what stands beside the number in `21.5 °C` or `aX:0.3`. Give None where there is no number."""
    found = QUANTITY.fullmatch(cell)
    return found and (found["before"] or "").strip() + (found["after"] or "").strip()


def plain_numbers(cells: Iterable[str]) -> list[float]:
    return [float(cell) for cell in cells if re.fullmatch(PLAIN_NUMBER, cell)]


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the one decimal mark that these cells show beyond doubt, if there is one."""
    marks = set()
    for cell in cells:
        if ("." in cell or "," in cell) and is_number(cell) and not re.fullmatch(EITHER_NUMBER, cell):
            marks.add("," if re.fullmatch(COMMA_NUMBER, cell, re.IGNORECASE) else ".")
    return marks.pop() if len(marks) == 1 else None


def tidy(text: str) -> str:
    """Remove the differences that no reader of the text could see."""
    return unicodedata.normalize("NFC", COLOUR_CODE.sub("", text).strip(PADDING))


def gist(text: str) -> str:
    """Reduce a category to what `Yes`, `yes` and `yes.`, or `2` and `2.0`, have in common."""
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$|(?<=\w)[.。]$", r"\1", words)

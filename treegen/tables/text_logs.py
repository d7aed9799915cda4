"""Text files: taking off what a terminal or a `print` put round each line, and choosing the reader."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from treegen.tables.clocks import text_seconds
from treegen.tables.delimited import choose_separator, split_lines
from treegen.tables.dialect import Dialect, Expected
from treegen.tables.grid import to_sheet
from treegen.tables.json_files import are_json_lines, read_json_lines
from treegen.tables.key_values import are_key_values, read_key_values
from treegen.tables.leakage import names_the_row
from treegen.tables.notation import COLOUR_CODE, PADDING, TIMESTAMP, is_number
from treegen.tables.sheet import Sheet

_SAMPLE_LINES, _SAMPLE_SIZE = 200, 200_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?')
_STAMP = re.compile(
    rf"({TIMESTAMP}) ?-?> ?"  # the serial monitors of Arduino and PlatformIO
    rf"|\[({TIMESTAMP})(?:,\d+)?\]:? (?:<\w+> [\w.-]+: )?"  # Tera Term, minicom and Zephyr
    r"|[IWEDV] \((\d+)\) [\w.-]+: ",  # ESP-IDF, in milliseconds
    re.IGNORECASE,
)
_LEAD = re.compile(
    rf"^(?:\[ *|(?:sample|reading|row|line|packet|frame) ?#?|(?=[\d.]+ ?(?::|->) )|(?=(?>{TIMESTAMP})\s))"
    rf"((?>{TIMESTAMP}|[\d.]+))(?:\]:?| ?:| ?->)?[ \t]+(?=-?[\d.]+[^\d:]{{0,6}}?[\s,;|]|[^\W\d]\w*[:=])",
    re.IGNORECASE,
)
"""A count or a time that is set off otherwise than the values after it. It becomes the first column."""
_PYTHON_QUOTE = re.compile(r"(?<![^ ,])'|'(?![^,:])")
_WRAPPERS = (
    re.compile(r"""b?'([^']*?)(?:\\r)?(?:\\n)?'\s*"""),  # what pyserial read, printed as it was
    re.compile(r"[(\[{<]([^()\[\]{}<>]*)[)\]}>][,;]?\s*"),  # a tuple, a list or a packet
    re.compile(r"(?=[^;]*[,\t ])([^;]*);\s*"),  # a semicolon that ends the record, and parts nothing
)


def read_text(path: Path, file: TextIO, dialect: Dialect, expected: Expected) -> Sheet:
    lines = COLOUR_CODE.sub("", file.read()).removeprefix("\ufeff").split("\n")
    lines = ["" if line.startswith("=~=~=") else line for line in lines]  # PuTTY's title for each session
    separator, stamps = dialect.delimiter, []
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        separator, lines[0] = separator or hint[1], ""
    if any(map(_STAMP.match, _sample(lines))):
        stamps = [found[found.lastindex or 0] if found else "" for found in map(_STAMP.match, lines)]
        lines = [
            _STAMP.sub("", line, 1) if stamp else line for line, stamp in zip(lines, stamps, strict=True)
        ]
    for wrapper in _WRAPPERS:
        sample = _sample(lines)
        if 2 * sum(map(bool, map(wrapper.fullmatch, sample))) > len(sample) and not are_json_lines(sample):
            lines = [_unwrapped(line, wrapper) for line in lines]
    if gap := _gap_after_lead(_sample(lines), separator, expected):
        lines = [_LEAD.sub(lambda found: found[1] + gap, line, 1) for line in lines]

    sample = _sample(lines)
    if not separator and are_json_lines(sample):
        sheet = read_json_lines(path, lines, dialect)
    elif not separator and are_key_values(sample, expected):
        sheet = read_key_values(path, lines, sample, stamps)
    else:
        grid = split_lines(path, lines, sample, separator or choose_separator(sample))
        sheet = to_sheet(path, grid, dialect, expected)
    times = text_seconds(pa.array(stamps).take(sheet.origin.lines - 1)) if stamps else None
    return replace(sheet, ends_mid_line=bool(lines[-1]), times=times)


def _gap_after_lead(sample: Sequence[str], separator: str | None, expected: Expected) -> str | None:
    """Return the separator to put after the count or time that leads most lines, if they need one."""
    leads = [found for line in sample if (found := _LEAD.match(line))]
    rests = [found.string[found.end() :].strip() for found in leads]
    if 2 * len({found[1] for found in leads}) <= len(sample) or all(map(is_number, rests)):
        return None
    gap = "\t" if are_key_values(rests, expected) else separator or choose_separator(rests)
    header = [] if _LEAD.match(sample[0]) else sample[0].split(gap)
    is_one_cell = 1 < len(header) == len(rests[-1].split(gap)) and names_the_row(header[0])
    return None if is_one_cell or leads[-1][0] == leads[-1][1] + gap else gap


def _unwrapped(line: str, wrapper: re.Pattern[str]) -> str:
    return _PYTHON_QUOTE.sub('"', found[1]) if (found := wrapper.fullmatch(line)) else line


def _sample(lines: Sequence[str]) -> list[str]:
    """Take the first lines that hold anything but a comment, and fewer where they are long."""
    sample = [line for line in lines[:_SAMPLE_LINES] if line.strip(PADDING) and not line.startswith("#")]
    return sample[: max(3, _SAMPLE_SIZE * len(sample) // (1 + sum(map(len, sample))))]

"""Text files: taking off what a terminal or a `print` put round each line, and choosing the reader."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from treegen.tables.clocks import text_seconds
from treegen.tables.delimited import choose_separator, split_lines
from treegen.tables.dialect import Dialect
from treegen.tables.grid import to_sheet
from treegen.tables.header import Expected
from treegen.tables.json_files import are_json_lines, read_json_lines
from treegen.tables.key_values import are_key_values, read_key_values
from treegen.tables.leakage import names_the_row
from treegen.tables.notation import COLOUR_CODE, PADDING, TIMESTAMP, is_number
from treegen.tables.sheet import Sheet

_SAMPLE_LINES = 200
_SAMPLE_SIZE = 200_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]*')
_STAMP = re.compile(
    rf"({TIMESTAMP}) ?-?> ?"  # the serial monitors of Arduino and PlatformIO
    rf"|\[({TIMESTAMP})(?:,\d+)?\]:? (?:<\w+> [\w.-]+: )?"  # Tera Term, minicom and Zephyr
    r"|[IWEDV] \((\d+)\) [\w.-]+: ",  # ESP-IDF, in milliseconds
    re.IGNORECASE,
)
_LEAD = re.compile(
    rf"^(?:\[ *|(?:sample|reading|row|line|packet|frame) ?#?|(?=[\d.]+ ?(?::|->) )|(?=(?>{TIMESTAMP})\s))"
    rf"((?>{TIMESTAMP}|[\d.]+))(?:\]:?| ?:| ?->)?[ \t]+(?=-?[\d.]+[\s,;|]|[^\W\d]\w*[:=])",
    re.IGNORECASE,
)
"""A count or a time that is set off otherwise than the values after it. It becomes the first column."""
_PYTHON_QUOTE = re.compile(r"(?<![^ ,])'|'(?![^,:])")
_WRAPPERS = (
    re.compile(r"""b?'([^']*?)(?:\\r)?(?:\\n)?'\s*"""),  # what pyserial read, printed as it was
    re.compile(r"[(\[{<]([^()\[\]{}<>]*)[)\]}>][,;]?\s*"),  # a tuple, a list or a packet
    re.compile(r"([^;]*[,\t ][^;]*);\s*"),  # a semicolon that ends the record, and parts nothing
)


def read_text(path: Path, text: Iterator[str], dialect: Dialect, expected: Expected) -> Sheet:
    head = list(islice(text, _SAMPLE_LINES))
    head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
    separator = dialect.delimiter
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        separator, head[0] = separator or hint[1], "\n"
    last, stamps = "", list[str]()

    def remember(line: str) -> str:
        nonlocal last
        last = line
        return line

    def unstamp(line: str) -> str:
        line = COLOUR_CODE.sub("", line)
        found = _STAMP.match(line)
        stamps.append(found[found.lastindex or 0] if found else "")
        return line[found.end() :] if found else line

    lines: Iterator[str] = map(remember, chain(head, text))
    if any("\x1b" in line or _STAMP.match(line) for line in head):
        head, lines = _peek(map(unstamp, lines))
    for wrapper in _WRAPPERS:
        sample = _sample(head)
        if 2 * sum(map(bool, map(wrapper.fullmatch, sample))) > len(sample) and not are_json_lines(sample):
            head, lines = _peek(_unwrapped(lines, wrapper))

    if gap := _gap_after_lead(_sample(head), separator, expected):
        head, lines = _peek(_LEAD.sub(lambda found: found[1] + gap, line, 1) for line in lines)

    sample = _sample(head)
    if not separator and are_json_lines(sample):
        sheet = read_json_lines(path, lines, dialect)
    elif not separator and are_key_values(sample, expected):
        sheet = read_key_values(path, lines, sample, stamps)
    else:
        size = 1 + sum(map(len, head)) // (1 + len(head))
        blocks = split_lines(path, lines, separator or choose_separator(sample), size)
        sheet = to_sheet(path, blocks, dialect, expected)
    times = text_seconds(pa.array(stamps).take(sheet.origin.lines - 1)) if any(stamps) else None
    return replace(sheet, ends_mid_line=not last.endswith(("\n", "\r")), times=times)


def _gap_after_lead(sample: Sequence[str], separator: str | None, expected: Expected) -> str | None:
    """Return the separator to put after the count or time that leads most lines, if they need one."""
    leads = [found for line in sample if (found := _LEAD.match(line))]
    rests = [found.string[found.end() :] for found in leads]
    if 2 * len({found[1] for found in leads}) <= len(sample) or all(
        is_number(rest.strip()) for rest in rests
    ):
        return None
    gap = "\t" if are_key_values(rests, expected) else separator or choose_separator(rests)
    header = [] if _LEAD.match(sample[0]) else sample[0].split(gap)
    is_one_cell = 1 < len(header) == len(rests[-1].split(gap)) and names_the_row(header[0])
    return None if is_one_cell or leads[-1][0] == leads[-1][1] + gap else gap


def _peek(lines: Iterator[str]) -> tuple[list[str], Iterator[str]]:
    head = list(islice(lines, _SAMPLE_LINES))
    return head, chain(head, lines)


def _unwrapped(lines: Iterator[str], wrapper: re.Pattern[str]) -> Iterator[str]:
    for line in lines:
        found = wrapper.fullmatch(line)
        yield _PYTHON_QUOTE.sub('"', found[1]) + "\n" if found else line


def _sample(head: Sequence[str]) -> list[str]:
    """Take the first lines that hold anything but a comment, and fewer where they are long."""
    lines = [line for line in head if line.strip(PADDING) and not line.startswith("#")]
    return lines[: max(3, int(np.searchsorted(list(accumulate(map(len, lines))), _SAMPLE_SIZE)))]

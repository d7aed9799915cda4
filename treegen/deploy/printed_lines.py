"""Telling the samples that a board prints from its boot messages and torn lines."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_NUMBER = r"(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?inf|nan|ovf)"
_NAME = r"[^\W\d][^,;:=\x00-\x1f\ufffd]*?"
_BARE = re.compile(rf"{_NUMBER}(?:(?:\s*[,;]\s*|\s+){_NUMBER})*", re.IGNORECASE)
_PAIR = re.compile(rf"({_NAME}) *[:=]\s*({_NUMBER})(?:[,;\s]+|$)", re.IGNORECASE)
_LINES_ALIKE, _LONE_NUMBERS_ALIKE = 3, 12  # before their form is the samples'. A countdown is lone numbers
_LONGEST_LINE = 8192


class Sample(NamedTuple):
    names: tuple[str, ...]
    """Blank for bare numbers."""
    values: tuple[str, ...]


@dataclass
class PrintedLines:
    """Is fed a port's bytes, and gives back the lines that have the samples' form."""

    is_mid_line: bool = True
    """Until the port has been silent or has ended a line, what comes may be the end of a number."""
    skipped: int = 0
    names: tuple[str, ...] = ()
    """Those of the samples, once their form is known. Bare numbers take them from a header."""
    _form: tuple[str, ...] = ()
    _unfinished: bytes = b""
    _early: list[Sample] = field(default_factory=list)
    _headers: dict[int, tuple[str, ...]] = field(default_factory=dict)

    def feed(self, data: bytes) -> list[tuple[str, ...]]:
        """Return each sample's values. An empty tuple marks a break: a blank line, or the header again."""
        self.is_mid_line &= bool(data or self._unfinished)
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[: _LONGEST_LINE + 1]
        return [values for line in lines for values in self._take(line)]

    def _take(self, line: bytes) -> list[tuple[str, ...]]:
        is_whole, self.is_mid_line = not self.is_mid_line and len(line) <= _LONGEST_LINE, False
        text = line.decode(errors="replace").strip().rstrip(",;")
        words = tuple(re.split(r"\s*[,;\t]\s*", text))  # not at spaces, or a message would pass for a header
        if not text or words == self.names:
            return [()]
        sample = _parse(text) if is_whole else None
        if sample and sample.names == self._form:
            return [sample.values]
        self.skipped += 1
        if self._form or not is_whole:
            return []
        if sample:
            return self._settle(sample)
        if len(set(words)) == len(words) > 1 and all(re.fullmatch(_NAME, word) for word in words):
            self._headers[len(words)] = words
        return []

    def _settle(self, sample: Sample) -> list[tuple[str, ...]]:
        self._early.append(sample)
        alike = [own.values for own in self._early if own.names == sample.names]
        if len(alike) < (_LONE_NUMBERS_ALIKE if sample.names == ("",) else _LINES_ALIKE):
            return []
        header = None if any(sample.names) else self._headers.get(len(sample.names))
        self._form, self.names = sample.names, header or sample.names
        self.skipped -= len(alike) + bool(header)
        return alike


def _parse(text: str) -> Sample | None:
    if _BARE.fullmatch(text):
        values = tuple(re.split(r"[,;\s]+", text))
        return Sample(("",) * len(values), values)
    pairs, place = {}, 0
    while (pair := _PAIR.match(text, place)) and pair[1] not in pairs:
        pairs[pair[1]], place = pair[2], pair.end()
    return Sample(tuple(pairs), tuple(pairs.values())) if place == len(text) else None

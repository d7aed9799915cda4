"""Logs in which each value follows its name: `Temperature: 20.5 *C`, `aX:0.3,aY:0.1` or `t=20 rh=41`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeAlias

from treegen.errors import InputError
from treegen.model.wording import listed
from treegen.tables.header import Expected
from treegen.tables.notation import (
    PADDING,
    PLAIN_NUMBER,
    TIMESTAMP,
    UNIT,
    gist,
    is_timestamp,
    starts_as_number,
    unit_of,
)
from treegen.tables.sheet import Sheet, require_size, sheet_of_records

_WORD = r"""[^\s,;|&:=<>{}"']"""
_KEY = rf"(?!(?-i:INFO|DEBUG|WARN|ERROR) )[^\W\d]{_WORD}{{0,40}}(?: {_WORD}{{1,20}}){{0,4}}"
_WHOLE = rf"(?:{TIMESTAMP}|(?:\w+ ){{0,3}}\d+:\d+:\d+|\w+://[^\s,;|]+|\w\w(?::\w\w){{5}})(?![^\s,;|&\]])"
"""Times, links and hardware addresses, whose colons follow no key."""
_MARK = r"\s*(?:[-=]>|[:=])"
_SPACED = re.compile(
    rf"(?:({TIMESTAMP}|\d{{4,}})[ \t,;]+)?([^\W\d][\w/ -]{{0,40}}?)[ \t,;]+({_WORD}+(?: {UNIT})?)\s*",
    re.IGNORECASE,
)
_WIDE_MARKS = str.maketrans("：，；＝", ":,;=")


_Record: TypeAlias = tuple[int, dict[str, str]]
"""The number of its first line, and its values by name."""


class _Slot(NamedTuple):
    """Where a value stands. One with no key of its own follows the last key, by `after` places."""

    key: str
    after: int
    heading: str
    """The first key of its line."""
    unit: str


class _Line(NamedTuple):
    number: int
    slots: tuple[_Slot, ...]
    values: tuple[str, ...]


def are_key_values(sample: Sequence[str], expected: Expected) -> bool:
    if keys := _spaced_keys(sample):
        return not expected.categories.intersection(map(gist, keys))
    lines = [line for line in _parse(sample, sample) if _is_keyed(line)]
    if len(lines) == len(sample):
        return bool(lines)
    # Names that come once are the details above a table, and a header may stand over cells such as aX:0.3.
    counts = Counter(line.slots[0].heading for line in lines)
    repeated = [line for line in lines if counts[line.slots[0].heading] > 1]
    has_header = (
        bool(repeated)
        and repeated[0].number == 2
        and any(
            0 < sample[0].count(mark) == sample[1].count(mark) and not re.search(r"[:=!]|\.\s*$", sample[0])
            for mark in ",;\t"
        )
    )
    rows = sum(bool(starts_as_number(line)) and not re.search(r"[^\W\d] ?[:=]", line) for line in sample)
    return len(repeated) > max(rows, len(sample) / 4) and not has_header


def read_key_values(path: Path, text: Iterable[str], sample: Sequence[str], stamps: Sequence[str]) -> Sheet:
    """Make a row each time that the keys come round. `stamps` holds the time of each line, if known."""
    lines = _parse(text, sample)
    names, rare = _name_slots(lines)
    skipped: dict[str, list[int]] = defaultdict(list)
    blank = [line.number for line in lines if not line.slots]
    data = []
    for line in lines:
        if any(slot in names and not slot.after for slot in line.slots):
            data.append(line)
        elif line.slots:
            skipped["of text between the rows"].append(line.number)

    parts = [
        (
            line.number,
            {
                names[slot]: value
                for slot, value in zip(line.slots, line.values, strict=True)
                if slot in names
            },
        )
        for line in data
    ]
    width, opener = len(set(names.values())), _opener(data, stamps)
    openings = {line.number for line in data if line.slots[0].heading == opener}
    order = _full_turn(parts, width, openings)
    if not order:
        raise InputError(
            f"{path} names its values, and no record has all of {listed(sorted(set(names.values())))}. "
            "Print the same names each time, or pass `separator` to read the lines as columns."
        )
    records, reached = list[_Record](), width
    for number, values in parts:
        places = [order[name] for name in values]
        if min(places) > reached:
            records[-1][1].update(values)
        else:
            records.append((number, values))
        reached = max(places)
    for end in (0, -1):
        if len(records) > 2 and len(records[end][1]) < width:
            skipped["of a record that is cut off"].append(records.pop(end)[0])
    require_size(path, len(records), width)
    notes = [f"{path}: left out {listed(rare)}, which few records have."] if rare else []
    return sheet_of_records(path, records, skipped, blank, notes)


@cache
def _tokens(has_decimal_commas: bool) -> re.Pattern[str]:
    number = r"[-+]?\d+,\d+|" * has_decimal_commas + rf"{PLAIN_NUMBER}|nan|ovf"
    unit = rf"(?:[^\s\d,;|&:=)\]}}][^\s,;|&:=)\]}}]*| [(\[]?{UNIT}[)\]]?)(?![^\s,;|&)\]}}]|{_MARK})"
    quantity = rf"(?:{number})(?![\d:]|\.\d)(?:{unit})?"
    phrase = rf"{_WORD}+(?: {_WORD}+){{0,5}}(?= ?(?:[,;|&\t}}]|\s\s|\s*$))"
    value = rf"""{_WHOLE}|{quantity}|"[^"]*"|'[^']*'|{phrase}|{_WORD}+(?!{_WORD}|{_MARK})"""
    keyed = rf"""["']?(?!{_WHOLE})({_KEY})["']?(?:{_MARK}| is(?= -?\d)) *\t*[(\[]?({value}|)"""
    return re.compile(rf"{keyed}|(?=[\w+.-])({value})", re.IGNORECASE)


def _parse(text: Iterable[str], sample: Sequence[str]) -> list[_Line]:
    start = "".join(sample)
    tokens = _tokens(not re.search(r"\d,[^\W\d]|\d,-?\d+,-?\d|[:=] ?-?\d+\.\d+(?![.\d])", start))
    is_spaced, lines = bool(_spaced_keys(sample)), []
    for number, line in enumerate(text, start=1):
        line = line.strip(PADDING) if line.isascii() else line.strip(PADDING).translate(_WIDE_MARKS)
        if is_spaced and (spaced := _SPACED.fullmatch(line)):
            line = f"{spaced[1] or ''} {spaced[2]}: {spaced[3]}"
        elif is_timestamp(line):
            line = f"timestamp: {line}"
        found = [("", "", line)] if line.startswith(("#", "//")) else tokens.findall(line)
        keys, keyed, bare = zip(*found, strict=True) if found else ((), (), ())
        units = tuple(["" if value[-1:].isdigit() else unit_of(value) or "" for value in keyed])
        values = [(one or other).strip("\"'") for one, other in zip(keyed, bare, strict=True)]
        lines.append(_Line(number, _slots(keys, units), tuple(values)))
    return lines


@lru_cache(maxsize=1024)
def _slots(keys: tuple[str, ...], units: tuple[str, ...]) -> tuple[_Slot, ...]:
    heading, slots, last, after = next(filter(None, keys), ""), [], "", 0
    for key, unit in zip(keys, units, strict=True):
        last, after = (key, 0) if key else (last, after + 1)
        slots.append(_Slot(last, after, heading, unit))
    return tuple(slots)


def _is_keyed(line: _Line) -> bool:
    """Tell a line of named values from a row of a table that has a colon in one cell."""
    keys = sum(not slot.after for slot in line.slots)
    return keys > 1 or (keys == 1 and (not line.slots[0].after or len(line.slots) <= 2))


def _spaced_keys(sample: Sequence[str]) -> list[str]:
    """Return the keys of lines such as `temp 20.5`, which only their strict turns tell from a table."""
    found = [_SPACED.fullmatch(line) for line in sample]
    keys = [match[2] for match in found if match]
    turn = list(dict.fromkeys(keys))
    in_turn = len(turn) > 1 and len(keys) >= 3 * len(turn) and keys[len(turn) :] == keys[: -len(turn)]
    has_header = len(found) > 1 and not found[0] and bool(found[1]) and bool(re.search(r"[,;\t]", sample[0]))
    readings = sum(bool(match and starts_as_number(match[3])) for match in found)
    is_log = len(keys) >= 0.8 * len(sample) and 2 * readings >= len(keys) and not has_header
    return turn if in_turn and is_log else []


def _name_slots(lines: Sequence[_Line]) -> tuple[dict[_Slot, str], list[str]]:
    """Give each slot its column's name, and list the keys that are too rare to make one."""
    counts: Counter[_Slot] = Counter()
    seen: dict[_Slot, set[str]] = defaultdict(set)
    first, last = dict[_Slot, int](), dict[_Slot, int]()
    kinds = defaultdict(list)
    for line in lines:
        kinds[line.slots].append(line)
    for kind, alike in kinds.items():
        for at, slot in enumerate(kind):
            counts[slot] += len(alike)
            first.setdefault(slot, alike[0].number)
            last[slot] = max(last.get(slot, 0), alike[-1].number)
            opening = alike[0].values[at]
            seen[slot] |= {
                opening,
                next((line.values[at] for line in alike if line.values[at] != opening), opening),
            }
    places = defaultdict(list)
    for slot in counts:
        # A title such as `Accel:` has no value, and words that never change are only wording.
        is_wording = len(seen[slot]) == 1 and not starts_as_number(min(seen[slot])) and slot.after
        if slot.heading and any(seen[slot]) and not is_wording:
            places[slot.key, slot.after].append(slot)
    totals = {place: sum(counts[slot] for slot in slots) for place, slots in places.items()}
    most = max((counts[slot] for slots in places.values() for slot in slots), default=0)
    start = min((first[slot] for slot in counts if counts[slot] == most and slot.heading), default=0)

    names, rare = dict[_Slot, str](), []
    for (key, after), slots in places.items():
        total, is_banner = totals[key, after], all(last[slot] < start for slot in slots)
        if 10 * total < most or (2 * total < most and (is_banner or total == 1)):
            rare += [key] * (not after and not is_banner)
            continue
        is_reading = key and all(map(starts_as_number, seen[slots[0]]))
        name = (
            key
            if not after
            else f"{key}_{after + 1}"
            if is_reading
            else f"column_{len(set(names.values())) + 1}"
        )
        # One key may stand for several readings: on the lines of two sensors, or in two units.
        twins = [slot for slot in slots if 3 * counts[slot] > 2 * most]
        if len(twins) < 2:
            names |= dict.fromkeys(slots, name)
        elif not key:  # each line's time, of which a record needs only the first
            names[twins[0]] = name
        elif len({slot.heading for slot in twins}) == len(twins):
            names |= {slot: f"{slot.heading.rsplit(' ', 1)[0]} {name}" for slot in twins}
        else:
            names |= {slot: f"{name} ({slot.unit})" for slot in twins}
    return names, rare


def _full_turn(parts: Sequence[_Record], width: int, openings: set[int]) -> dict[str, int]:
    """Return each name's place in the first run of lines that has every name once."""
    for start, (number, _) in enumerate(parts):
        if number in openings or not openings:
            order: dict[str, int] = {}
            for _, values in parts[start : start + width]:
                if not order.keys().isdisjoint(values):
                    break
                order |= {name: len(order) + at for at, name in enumerate(values)}
            if len(order) == width:
                return order
    return {}


def _opener(lines: Sequence[_Line], stamps: Sequence[str]) -> str | None:
    """Find the key that begins a record, by the gap or the pause before it: a log may start anywhere."""
    gaps: Counter[str] = Counter()
    for before, line in pairwise(lines):
        has_paused = bool(stamps) and stamps[line.number - 1][:-3] != stamps[before.number - 1][:-3]
        gaps[line.slots[0].heading] += line.number > before.number + 1 or has_paused
    ranked = [*gaps.most_common(2), ("", 0), ("", 0)]
    return ranked[0][0] if ranked[0][1] > 2 * ranked[1][1] + 1 else None

"""Logs in which each value follows its name: `Temperature: 20.5 *C`, `aX:0.3,aY:0.1` or `t=20 rh=41`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from treegen.errors import InputError
from treegen.model.wording import listed, quote
from treegen.tables.dialect import Expected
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
from treegen.tables.sheet import Sheet, sheet_of_records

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
_ONE_DIGIT = bytes.maketrans(b"0123456789", b"2" * 10)  # 2, since m/s2 is a unit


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
    values: list[str]


def are_key_values(sample: Sequence[str], expected: Expected) -> bool:
    if keys := _spaced_keys(sample):
        return not expected.categories.intersection(map(gist, keys))
    lines = [line for line in _parse(sample, sample) if _is_keyed(line.slots)]
    if not lines or _has_header(sample):
        return False
    # Names that come once are the details above a table.
    counts = Counter(line.slots[0].heading for line in lines)
    repeated = sum(count for count in counts.values() if count > 1)
    rows = sum(bool(starts_as_number(line)) and not re.search(r"[^\W\d] ?[:=]", line) for line in sample)
    return len(lines) == len(sample) or repeated > max(rows, len(sample) / 4)


def read_key_values(path: Path, text: Sequence[str], sample: Sequence[str], stamps: Sequence[str]) -> Sheet:
    """Make a row each time that the keys come round. `stamps` holds the time of each line, if known."""
    lines = _parse(text, sample)
    names, rare = _name_slots(lines)
    keyed = {slot for slot in names if not slot.after}
    parts = {
        number: {names[slot]: value for slot, value in zip(slots, values, strict=True) if slot in names}
        for number, slots, values in lines
        if not keyed.isdisjoint(slots)
    }
    others = [line.number for line in lines if line.slots and line.number not in parts]
    above = lines[: min(parts, default=1) - 1]
    has_banner = any(line.values and line.values[0][:1].isalpha() and not line.slots[0].key for line in above)
    turn = _turn(path, parts, len(set(names.values())), stamps, has_banner)
    records, reached = list[tuple[int, dict[str, str]]](), len(turn)
    for number, values in parts.items():
        if turn[next(iter(values))] > reached:
            records[-1][1].update(values)
        else:
            records.append((number, values))
        reached = turn[next(reversed(values))]
    if len(rare) > max(3, len(records) / 4):
        raise InputError(
            f"{path} has names that change from line to line, such as {quote(rare[0])}, so values would be "
            "lost. Print a colon after each name, and a comma after each value."
        )
    cut = [records.pop(end)[0] for end in (0, -1) if len(records) > 2 and len(records[end][1]) < len(turn)]
    return sheet_of_records(
        path,
        records,
        {"of text between the rows": others, "of a record that is cut off": cut},
        breaks=[line.number for line in lines if not line.slots],
        notes=[f"{path}: left out {listed(rare)}, which few records have."] if rare else [],
    )


def _parse(text: Sequence[str], sample: Sequence[str]) -> list[_Line]:
    has_points = re.search(r"\d,[^\W\d]|\d,-?\d+,-?\d|[:=] ?-?\d+\.\d+(?![.\d])", "\n".join(sample))
    tokens, is_spaced, lines = _tokens(not has_points), bool(_spaced_keys(sample)), []

    @lru_cache(maxsize=2**16)
    def layout(outline: bytes) -> tuple[list[slice], list[slice], tuple[str, ...]]:
        """Find the keys, values and units once for all the lines that differ only in their digits."""
        found = list(tokens.finditer(outline.decode()))
        keys = [slice(*match.span(1)) for match in found]
        values = [slice(*match.span(2 if match[1] else 3)) for match in found]
        return keys, values, tuple(unit_of(match[2] or "") or "" for match in found)

    for number, line in enumerate(text, start=1):
        line = line.strip(PADDING) if line.isascii() else line.strip(PADDING).translate(_WIDE_MARKS)
        if is_spaced and (spaced := _SPACED.fullmatch(line)):
            line = f"{spaced[1] or ''} {spaced[2]}: {spaced[3]}"
        elif is_timestamp(line):
            line = f"timestamp: {line}"
        elif line.startswith(("#", "//")):
            line = "comment"
        keys, values, units = layout(line.encode().translate(_ONE_DIGIT))
        slots = _slots(tuple([line[at] for at in keys]), units)
        lines.append(_Line(number, slots, [line[at].strip("\"'") for at in values]))
    return lines


@cache
def _tokens(has_decimal_commas: bool) -> re.Pattern[str]:
    number = r"[-+]?\d+,\d+|" * has_decimal_commas + rf"{PLAIN_NUMBER}|nan|ovf"
    unit = rf"(?:[^\s\d,;|&:=)\]}}][^\s,;|&:=)\]}}]*| [(\[]?{UNIT}[)\]]?)(?![^\s,;|&)\]}}]|{_MARK})"
    quantity = rf"(?:{number})(?![\d:]|\.\d)(?:{unit})?"
    phrase = rf"{_WORD}+(?: {_WORD}+){{0,5}}(?= ?(?:[,;|&\t}}]|\s\s|\s*$))"
    value = rf"""{_WHOLE}|{quantity}|"[^"]*"|'[^']*'|{phrase}|{_WORD}+(?!{_WORD}|{_MARK})"""
    keyed = rf"""["']?(?!{_WHOLE})({_KEY})["']?(?:{_MARK}| is(?= -?\d)) *\t*[(\[]?({value}|)"""
    return re.compile(rf"{keyed}|(?=[\w+.-])({value})", re.IGNORECASE)


@lru_cache(maxsize=1024)
def _slots(keys: tuple[str, ...], units: tuple[str, ...]) -> tuple[_Slot, ...]:
    heading, slots, last, after = next(filter(None, keys), ""), [], "", 0
    for key, unit in zip(keys, units, strict=True):
        last, after = (key, 0) if key else (last, after + 1)
        slots.append(_Slot(last, after, heading, unit))
    return tuple(slots)


def _is_keyed(slots: Sequence[_Slot]) -> bool:
    """Tell a line of named values from a row of a table that has a colon in one cell."""
    keys = sum(not slot.after for slot in slots)
    return keys > 1 or (keys == 1 and (not slots[0].after or len(slots) <= 2))


def _has_header(sample: Sequence[str]) -> bool:
    """Tell a table that is sound as it stands, though its cells hold colons: `aX:0.3`, or `note: late`."""
    first, *rest = sample
    is_even = any(
        mark in first and sum(line.count(mark) == first.count(mark) for line in rest) > 0.9 * len(rest)
        for mark in ",;\t"
    )
    shares_a_key = any(key in line for key in re.findall(r"\w+ ?[:=]", first) for line in rest)
    return is_even and not shares_a_key and not re.search(r"^[-\d.]|([:=>]| is) ?-?\d|!|\.\s*$", first)


def _spaced_keys(sample: Sequence[str]) -> list[str]:
    """Return the keys of lines such as `temp 20.5`, which only their strict turns tell from a table."""
    found = [match for line in sample if (match := _SPACED.fullmatch(line))]
    keys = [match[2] for match in found]
    turn = list(dict.fromkeys(keys))
    in_turn = len(turn) > 1 and len(keys) >= 3 * len(turn) and keys[len(turn) :] == keys[: -len(turn)]
    readings = sum(bool(starts_as_number(match[3])) for match in found)
    is_log = in_turn and len(keys) >= 0.8 * len(sample) and 2 * readings >= len(keys)
    return turn if is_log and (found[0].string == sample[0] or not _has_header(sample)) else []


def _name_slots(lines: Sequence[_Line]) -> tuple[dict[_Slot, str], list[str]]:
    """Give each slot its column's name, and list the keys that are too rare to make one."""
    kinds = defaultdict(list)
    for line in lines:
        kinds[line.slots].append(line)
    numbers, seen = defaultdict[_Slot, list[int]](list), defaultdict[_Slot, set[str]](set)
    for kind, alike in kinds.items():
        for at, slot in enumerate(kind):
            numbers[slot] += [line.number for line in alike]
            seen[slot] |= {line.values[at] for line in alike}
    places = defaultdict(list)
    for slot, values in seen.items():
        # A title such as `Accel:` has no value, and words that never change are only wording.
        is_wording = len(values) == 1 and not starts_as_number(min(values)) and slot.after
        if slot.heading and any(values) and not is_wording:
            places[slot.key, slot.after].append(slot)
    usual = max((numbers[slot] for slots in places.values() for slot in slots), key=len, default=[0])
    most, start = len(usual), min(usual)

    names, rare = dict[_Slot, str](), []
    for (key, after), slots in places.items():
        total = sum(len(numbers[slot]) for slot in slots)
        is_banner = all(max(numbers[slot]) < start for slot in slots)
        if 10 * total < most or (2 * total < most and (is_banner or total == 1)):
            rare += [key] * (not after and not is_banner)
            continue
        name = f"{key}_{after + 1}" if after else key
        if after and not (key and starts_as_number(min(seen[slots[0]]))):
            name = f"column_{len(set(names.values())) + 1}"
        # One key may stand for several readings: on the lines of two sensors, or in two units.
        twins = [slot for slot in slots if 3 * len(numbers[slot]) > 2 * most]
        if len(twins) < 2:
            names |= dict.fromkeys(slots, name)
        elif not key:  # each line's time, of which a record needs only the first
            names[twins[0]] = name
        elif len({slot.heading for slot in twins}) == len(twins):
            names |= {slot: f"{slot.heading.rsplit(' ', 1)[0]} {name}" for slot in twins}
        else:
            names |= {slot: f"{name} ({slot.unit})" for slot in twins}
    return names, rare


def _turn(
    path: Path, parts: dict[int, dict[str, str]], width: int, stamps: Sequence[str], has_banner: bool
) -> dict[str, int]:
    """Return each name's place in a record. A log may begin and end anywhere in one."""
    lines, gaps = list(parts.values()), Counter[str]()
    for before, number in pairwise(parts):
        has_paused = bool(stamps) and stamps[number - 1][:-3] != stamps[before - 1][:-3]
        gaps[next(iter(parts[number]))] += number > before + 1 or has_paused
    (opener, most), (_, fewer), *_ = [*gaps.most_common(2), ("", 0), ("", 0)]
    is_marked = most > 2 * fewer + 1
    for at, values in enumerate(lines):
        run, turn = [], list[str]()
        if not is_marked or opener in values:
            for line in lines[at : at + width]:
                if not line.keys().isdisjoint(turn):
                    break
                run.append(line)
                turn += line
        if len(turn) == width:
            break
    else:
        raise InputError(
            f"{path} names its values, and they do not come round as one record. Keep one kind of record in "
            "a file, with the same names each time. If these are columns of a table, pass `separator`."
        )
    # With no gap or banner to go by, only a word, such as a class, shows where a record ends.
    final = next(reversed(lines[-1]))
    is_placed = is_marked or has_banner or len(lines) < 3 * len(run) or final == turn[-1]
    if not is_placed and starts_as_number(run[-1][turn[-1]]):
        if starts_as_number(lines[-1][final]):
            raise InputError(
                f"{path} begins with {turn[0]!r} and ends with {final!r}, so its first or its last record is "
                "cut off, and nothing shows which. Delete the lines of that record."
            )
        turn = turn[turn.index(final) + 1 :] + turn[: turn.index(final) + 1]
    return {name: place for place, name in enumerate(turn)}

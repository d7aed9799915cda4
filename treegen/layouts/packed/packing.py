"""Choosing the shortest encoding for a table's records, and writing them as a stream of bits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from treegen.layouts.packed.leaves import Addends
from treegen.layouts.packed.ranges import Range, Refinement
from treegen.layouts.packed.records import Field, Records

_FLOAT_OCTAVE = 23  # bits
_SHIFT_CODE_BITS = 64


@dataclass(frozen=True)
class Tags:
    """A tag is a number of `width` bits or, in two groups, a bit for the group and then such a number."""

    width: int
    second_group: int = 0
    """The first tag of the second group; 0 where there is only one."""
    second_width: int = 0

    @property
    def widest(self) -> int:
        return max(self.width, self.second_width) + bool(self.second_group)

    def fields(self, tags: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        if not self.second_group:
            return tags, np.full(len(tags), self.width)
        second = tags >= self.second_group
        return (tags - second * self.second_group) << 1 | second, np.where(
            second, self.second_width, self.width
        ) + 1


@dataclass(frozen=True)
class Directory:
    """The widths of the fields that describe a range, where the stream starts with a list of ranges."""

    width: int
    shift: int
    role: int
    base: int
    grain: int

    @property
    def head(self) -> int:
        return self.width + self.shift + self.role

    @property
    def entry(self) -> int:
        return self.head + self.base

    def fields(self, own: Range) -> list[Field]:
        head = own.width | own.shift << self.width | own.role << self.width + self.shift
        return [(head, self.head), (own.base >> self.grain, self.base)]


@dataclass(frozen=True)
class Encoding:
    tags: Tags
    ranges: Sequence[Range]
    """One for each tag, ordered by role and value."""
    lowest_limit: int
    """Limits are stored as their distance above this."""
    directory: Directory | None
    """None where the walker can tell a record's role and width from its tag alone."""


def choose_encoding(records: Records, directory_price: int) -> Encoding:
    """Try the encodings that suit these records. A directory must also earn the bits of its code."""
    roles, values = np.array(records.roles), np.array(records.values, dtype=np.int64)
    candidates = chain(_plain_encodings(records, roles, values), _ranged_encodings(records, roles, values))
    return min(candidates, key=lambda found: found[0] + directory_price * bool(found[1].directory))[1]


def _plain_encodings(
    records: Records, roles: NDArray[np.int64], values: NDArray[np.int64]
) -> Iterator[tuple[int, Encoding]]:
    """All limits share one width. A leaf is its tag, or one tag and a field."""
    keys, is_leaf = records.keys, roles == records.leaf_role
    if keys.first_category < keys.count:
        return
    limits, leaves = values[roles < keys.count], values[is_leaf]
    lowest, width, shift = 0, 0, 0
    if len(limits):
        (shared,) = Refinement({0: limits - limits.min()}, 0).ranges(1)
        width, shift = shared.width, shared.shift
        lowest = int(limits.min())
        lowest = 0 if lowest >= 0 and limits.max() >> width == 0 and not shift else lowest
    others = [Range(role, 0, 0, width, shift) for role in range(keys.count)] + _jump_ranges(records)
    largest = int(leaves.max())
    choices = [[Range(records.leaf_role, 0, 0, largest.bit_length(), 0)]]
    if 0 < largest < 1024:
        choices.append([Range(records.leaf_role, value, value, 0, 0) for value in range(largest + 1)])
    for own in choices:
        offsets = len(limits) * width + len(leaves) * own[0].width
        for bits, tags in _tag_choices(records, len(leaves), keys.count, len(own)):
            yield offsets + bits, Encoding(tags, others + own, lowest, None)


def _ranged_encodings(
    records: Records, roles: NDArray[np.int64], values: NDArray[np.int64]
) -> Iterator[tuple[int, Encoding]]:
    keys, is_limit = records.keys, roles < records.keys.first_category
    lowest = min(0, int(values[is_limit].min(initial=0)))
    has_floats = any(keys.inputs.features[index].type == "float32" for index in keys.roles)
    if has_floats:
        lowest = int(values[is_limit].min()) >> _FLOAT_OCTAVE << _FLOAT_OCTAVE  # keeps trailing zeros
    stored = values - lowest * is_limit
    splits = {role: stored[roles == role] for role in sorted(keys.roles.values())}
    leaves, top = stored[roles == records.leaf_role], int(stored.max()).bit_length()
    for grain in sorted({0, max(0, top - 16), max(0, top - 11), max(0, top - 6)}):
        of_splits, of_leaves = Refinement(splits, grain), Refinement({records.leaf_role: leaves}, grain)
        entry = _directory(of_splits.ranges(of_splits.fewest) + of_leaves.ranges(1), grain, records).entry + 2
        found = [
            (bits + split_bits + leaf_bits, tags, split_count, leaf_count)
            for split_count, split_bits, leaf_count, leaf_bits in _range_counts(
                records, of_splits, of_leaves, entry
            )
            for bits, tags in _tag_choices(records, len(leaves), split_count, leaf_count)
        ]
        bits, tags, split_count, leaf_count = min(found, key=lambda choice: choice[0])
        ranges = of_splits.ranges(split_count) + _jump_ranges(records) + of_leaves.ranges(leaf_count)
        unshifted = [replace(own, width=own.width + own.shift, shift=0) for own in ranges]
        for choice, more in ((ranges, _SHIFT_CODE_BITS), (unshifted, sum(r.count * r.shift for r in ranges))):
            directory = _directory(choice, grain, records)
            yield (
                bits + more + len(choice) * (directory.entry - entry),
                Encoding(tags, choice, lowest, directory),
            )


def _range_counts(
    records: Records, splits: Refinement, leaves: Refinement, entry: int
) -> Iterator[tuple[int, int, int, int]]:
    """Suggest how many ranges splits and leaves get, each with the bits that they then take."""

    def best_within(refinement: Refinement) -> list[tuple[int, int]]:
        """For each allowance of ranges, from the fewest up, the best count to use and its bits."""
        best: list[tuple[int, int]] = []
        for count, bits in enumerate(refinement.offset_bits, start=refinement.fewest):
            best.append(min([*best[-1:], (count, bits + count * entry)], key=lambda pair: pair[1]))
        return best

    of_splits, of_leaves = best_within(splits), best_within(leaves)
    rooms = [2**width - spare for width in range(16) for spare in {0, bool(records.jumps)}]
    for leaf_count, leaf_bits in dict.fromkeys(of_leaves):
        for room in chain(rooms, (room - leaf_count for room in rooms)):
            if splits.fewest <= room < 2 * (splits.fewest + len(of_splits)) + leaf_count:
                yield *of_splits[min(room - splits.fewest, len(of_splits) - 1)], leaf_count, leaf_bits


def _tag_choices(records: Records, leaf_total: int, splits: int, leaves: int) -> Iterator[tuple[int, Tags]]:
    """Yield the ways to number this many tags for splits and for leaves, each with the bits that it takes."""
    jumps, total = bool(records.jumps), len(records.roles)
    width = (splits + jumps + leaves - 1).bit_length()
    yield total * width, Tags(width)
    for boundary in {splits, splits + jumps} - {0}:
        tags = Tags(
            (boundary - 1).bit_length(), boundary, (splits + jumps + leaves - boundary - 1).bit_length()
        )
        in_second = leaf_total + (len(records.jumps) if boundary == splits else 0)
        code = 130  # bits, for telling the groups apart
        yield total + (total - in_second) * tags.width + in_second * tags.second_width + code, tags


def _jump_ranges(records: Records) -> list[Range]:
    """A jump's width is known only once all else has one, so `write_stream` sets it."""
    return [Range(records.jump_role, 0, 0, 1, 0)] if records.jumps else []


def _directory(ranges: Sequence[Range], grain: int, records: Records) -> Directory:
    return Directory(
        width=max(own.width for own in ranges).bit_length(),
        shift=max(own.shift for own in ranges).bit_length(),
        role=records.leaf_role.bit_length(),
        base=max(own.base >> grain for own in ranges).bit_length(),
        grain=grain,
    )


@dataclass(frozen=True)
class Stream:
    encoding: Encoding
    bits: NDArray[np.uint8]
    """One bit an element. Every field has its lowest bit first."""
    start: int
    """Where the records begin, after the directory and the scores' starts."""
    length_width: int
    """Of the field that says where the next tree starts."""
    widest: int


def write_stream(records: Records, encoding: Encoding, added: Addends | None) -> Stream:
    """In an ensemble, each tree starts with its length and then with its header."""
    roles, values = np.array(records.roles), np.array(records.values, dtype=np.int64)
    values -= encoding.lowest_limit * (roles < records.keys.first_category)
    _, first, base, width, shift, _ = np.array([list(vars(own).values()) for own in encoding.ranges]).T
    starts = np.array([own.role for own in encoding.ranges]) << 33 | first
    tags = np.searchsorted(starts, roles << 33 | values, side="right") - 1
    tag_values, tag_widths = encoding.tags.fields(tags)
    offsets, widths = (values - base[tags]) >> shift[tags], width[tags]
    trailing = np.array([sum(bits for _, bits in trailer) for trailer in records.trailers])

    jumps, landings = np.array(list(records.jumps.items()), dtype=np.intp).reshape(-1, 2).T
    while True:
        places = np.cumsum(np.append(0, tag_widths + widths + trailing))
        offsets[jumps] = places[landings] - places[jumps + 1]
        if not (offsets[jumps] >> widths[jumps]).any():
            break
        widths[jumps] += 1
    encoding = _with_jump_width(encoding, records, int(widths[jumps].max(initial=0)))

    fields: list[Field] = []
    if encoding.directory:
        fields += chain.from_iterable(map(encoding.directory.fields, encoding.ranges))
    if added:
        fields += ((amount, added.start_width) for amount in added.starts)
    start = sum(bits for _, bits in fields)
    lengths = np.diff(places[[*records.tree_starts, -1]])
    length_width = max(1, int(lengths.max()).bit_length())  # so that even a constant tree takes a bit
    opening = {
        place: [(length, length_width), *header]
        for place, length, header in zip(
            records.tree_starts, lengths.tolist(), added.headers if added else (), strict=False
        )
    }
    columns = (column.tolist() for column in (tag_values, tag_widths, offsets, widths))
    for place, (tag, tag_width, offset, bits, trailer) in enumerate(
        zip(*columns, records.trailers, strict=True)
    ):
        fields += *opening.get(place, ()), (tag, tag_width), (offset, bits), *trailer
    return Stream(
        encoding,
        _bits_of(fields),
        start,
        length_width,
        max(bits for _, bits in [*fields, (0, encoding.tags.widest)]),
    )


def _with_jump_width(encoding: Encoding, records: Records, width: int) -> Encoding:
    ranges = [replace(own, width=width) if own.role == records.jump_role else own for own in encoding.ranges]
    directory = encoding.directory and _directory(ranges, encoding.directory.grain, records)
    return replace(encoding, ranges=ranges, directory=directory)


def _bits_of(fields: Sequence[Field]) -> NDArray[np.uint8]:
    values, widths = np.array(fields, dtype=np.int64).T
    every_bit = np.unpackbits(values.astype("<u4").view(np.uint8), bitorder="little").reshape(-1, 32)
    return np.asarray(every_bit[np.arange(32) < widths[:, None]])

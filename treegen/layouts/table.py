"""The table layout: trees as a stream of bits, and one small loop that walks it. docs/layouts.md has the format."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.inputs import Inputs
from treegen.layouts.keys import Keys, choose_keys
from treegen.layouts.leaves import Addends, addends
from treegen.layouts.options import Options
from treegen.layouts.packing import Directory, Stream, Tags, choose_encoding, write_stream
from treegen.layouts.parts import Array, Signature, narrowest, native_bits
from treegen.layouts.ranges import Range
from treegen.layouts.records import LeafCode, Records
from treegen.model import Tree
from treegen.model.floats import bits
from treegen.passes import Sums

_LONGEST_SCAN = {"speed": 1, "size": 32}  # nodes that the walker counts its way past, at most
_SMALL_TREE = 200  # nodes; jumps in a tree this small cost more bytes than they are worth


@dataclass(frozen=True)
class Types:
    position: str
    value: str
    count: str
    """Holds a tag, a role, a width, or a number of subtrees."""


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"

    signature: Signature
    array: Array
    keys: Keys
    types: Types
    tags: Tags
    directory: Directory | None
    split: Range | None
    """Like `jump` and `leaf`, the first range of its kind, if any record is of that kind."""
    jump: Range | None
    leaf: Range
    first_leaf_tag: int
    lowest_limit: int
    start: int
    end: int
    length_width: int
    widest: int
    """The most bits in any field."""
    addends: Addends | None
    """For an ensemble, what its leaves do. A lone tree's leaf is the answer, less `lowest_answer`."""
    lowest_answer: int
    cost: Cost

    @property
    def arrays(self) -> tuple[Array, ...]:
        return (self.array,)

    @property
    def support(self) -> frozenset[str]:
        needs = {
            "field": True,
            "key": any(self.keys.inputs.features[index].type == "float32" for index in self.keys.roles),
            "from_bits": self.signature.returns == "value",
            "length": self.keys.first_category < self.keys.count
            or (self.addends and self.addends.are_vectors),
            "share": self.addends and self.addends.share_bits,
            "class_at": self.signature.returns == "class",
        }
        return frozenset(name for name, is_needed in needs.items() if is_needed)


def as_numbers(signature: Signature, answers: Sequence[float]) -> tuple[list[int], int]:
    """Return the answers as small unsigned numbers, and what must be added to get them, or their bits, back."""
    numbers = [bits(answer) if signature.returns == "value" else int(answer) for answer in answers]
    lowest = min(numbers) if signature.returns == "value" else 0
    return [number - lowest for number in numbers], lowest


def tree_table(signature: Signature, tree: Tree, inputs: Inputs, options: Options) -> Table:
    numbers, lowest = as_numbers(signature, [leaf.values[0] for leaf in tree.leaves])
    table = _table(signature, [tree], [list(map(LeafCode, numbers))], None, inputs, options)
    return replace(table, lowest_answer=lowest)


def ensemble_table(signature: Signature, sums: Sums, inputs: Inputs, options: Options) -> Table:
    added = addends(sums)
    return _table(signature, added.trees, added.leaves, added, inputs, options)


def _table(
    signature: Signature,
    trees: Sequence[Tree],
    leaves: Sequence[Sequence[LeafCode]],
    added: Addends | None,
    inputs: Inputs,
    options: Options,
) -> Table:
    records = Records(choose_keys(trees, inputs, options.chip))
    are_small = options.optimize == "size" and all(len(tree.nodes) <= _SMALL_TREE for tree in trees)
    longest_scan = _SMALL_TREE if are_small else _LONGEST_SCAN[options.optimize]
    for tree, codes in zip(trees, leaves, strict=True):
        records.add_tree(tree, codes, longest_scan)
    encoding = choose_encoding(records, directory_price=round(8 * 2 * PRICES[options.chip].walker_part))
    stream = write_stream(records, encoding, added and added.headers)

    ranges = stream.encoding.ranges
    first_leaf_tag = next(tag for tag, own in enumerate(ranges) if own.role == records.leaf_role)
    table = Table(
        signature,
        _array(signature, stream, options),
        records.keys,
        _types(records, stream, trees, options),
        stream.encoding.tags,
        stream.encoding.directory,
        split=ranges[0] if records.keys.first_category else None,
        jump=ranges[first_leaf_tag - 1] if records.jumps else None,
        leaf=ranges[first_leaf_tag],
        first_leaf_tag=first_leaf_tag,
        lowest_limit=stream.encoding.lowest_limit,
        start=stream.start,
        end=len(stream.bits),
        length_width=stream.length_width,
        widest=stream.widest,
        addends=added,
        lowest_answer=0,
        cost=Cost(0, 0),
    )
    return replace(table, cost=_cost(table, trees, longest_scan, options))


def _array(signature: Signature, stream: Stream, options: Options) -> Array:
    """Bytes are padded to a whole AVR instruction word. Words get one more, since a field is read from two."""
    unit: Literal["uint8", "uint32"] = "uint8" if options.chip == "avr" else "uint32"
    length = (len(stream.bits) // 16 + 1) * 2 if unit == "uint8" else (len(stream.bits) // 32 + 2) * 4
    packed = np.packbits(stream.bits, bitorder="little")
    values = np.pad(packed, (0, length - len(packed))).view(np.dtype(unit).newbyteorder("<"))
    purpose = f"The records that {signature.name} walks, as fields of bits, lowest bit first."
    return Array.for_chip(options.chip, f"{signature.name}_records", purpose, values)


def _types(records: Records, stream: Stream, trees: Sequence[Tree], options: Options) -> Types:
    least, encoding = native_bits(options.chip), stream.encoding
    largest = max(own.base + (2**own.width - 1 << own.shift) for own in encoding.ranges)
    largest = min(max(largest, 2**stream.widest - 1), 2**32 - 1)
    most_passed = max(_most_passed(tree) for tree in trees)
    return Types(
        position=narrowest(0, len(stream.bits) + 64, max(least, 16)),
        value=narrowest(0, largest, least),
        count=narrowest(0, max(most_passed, len(encoding.ranges), records.leaf_role), least),
    )


def _most_passed(tree: Tree) -> int:
    """Bound the number of subtrees that the walker can have yet to pass."""
    return int(np.cumsum([node.arity - 1 for node in tree.nodes]).max()) + 1


def _cost(table: Table, trees: Sequence[Tree], longest_scan: int, options: Options) -> Cost:
    prices, keys, added = PRICES[options.chip], table.keys, table.addends
    parts = [
        2 * bool(table.directory),
        bool(table.tags.second_group),
        bool(table.jump),
        "key" in table.support,
        keys.missing == "either",
        3 * (keys.first_category < keys.count),
        0 if keys.in_place else keys.count / 3,
        *([1, 3 * added.are_vectors, 2 * bool(added.share_bits)] if added else []),
    ]
    flash = table.array.values.nbytes + prices.walker + sum(parts) * prices.walker_part
    scanned = sum(2 * tree.mean_depth + min(len(tree.nodes), longest_scan) / 2 for tree in trees)
    return Cost(flash, scanned * prices.field_read * (4 if table.directory else 2))

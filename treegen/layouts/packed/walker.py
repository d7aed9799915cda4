"""What the packed layout's walker must know, and the array that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.inputs import Inputs
from treegen.layouts.keys import Keys, choose_keys
from treegen.layouts.packed.decimals import Decimals
from treegen.layouts.packed.leaves import Addends, addends
from treegen.layouts.packed.packing import Directory, Encoding, Stream, Tags, choose_encoding, write_stream
from treegen.layouts.packed.ranges import Range
from treegen.layouts.packed.records import LeafCode, Records
from treegen.layouts.parts import Array, Signature, as_numbers, narrowest, native_bits
from treegen.model import Tree
from treegen.passes import Sums
from treegen.targets import Options

_LONGEST_SCAN = {"speed": 1, "size": 64}  # nodes that the walker counts its way past, at most
# Nodes. In a model this small, or of trees this small, jumps cost more bytes than they are worth.
_SMALL_MODEL, _SMALL_TREE = 260, 128
_DIRECTORY_PARTS = 1.2


@dataclass(frozen=True)
class Types:
    position: str
    value: str
    count: str
    """Holds a tag, a role, or a number of subtrees."""
    width: str
    range: str


@dataclass(frozen=True)
class Packed:
    kind: ClassVar[str] = "packed"

    signature: Signature
    array: Array
    keys: Keys
    types: Types
    tags: Tags
    directory: Directory | None
    decimals: Decimals | None
    split: Range | None
    """Like `jump` and `leaf`, the first range of its kind, if any record is of that kind."""
    jump: Range | None
    leaf: Range
    first_leaf_tag: int
    lowest_limit: int
    start: int
    """Where the first tree begins. Before it lie the directory and the scores' starts."""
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
    def reads_whole_entries(self) -> bool:
        """Whether one read fetches a range's base along with the rest of its entry."""
        return (
            self.directory is not None
            and self.directory.entry < 32
            and self.types.range == "uint32" == self.types.value
        )

    @property
    def has_trailers(self) -> bool:
        """Whether passing over some records takes their value, which says how much follows them."""
        return self.keys.first_category < self.keys.count or bool(self.addends and self.addends.are_vectors)

    @property
    def reads_from_role(self) -> int | None:
        """The first role whose value is needed even to pass over it."""
        return self.keys.first_category if self.has_trailers else self.keys.count if self.jump else None

    @property
    def support(self) -> frozenset[str]:
        needs = {
            "from_bits": self.signature.returns == "value",
            "length": self.has_trailers,
            "share": self.addends and self.addends.share_bits,
            "class_at": self.signature.returns == "class",
        }
        return self.keys.support.union(name for name, is_needed in needs.items() if is_needed)


def packed_tree(signature: Signature, tree: Tree, inputs: Inputs, options: Options) -> Packed:
    numbers, lowest = as_numbers(signature, [leaf.values[0] for leaf in tree.leaves])
    records = _records([tree], [list(map(LeafCode, numbers))], inputs, options)
    return replace(_smallest(signature, records, None, options), lowest_answer=lowest)


def packed_ensemble(
    signature: Signature, sums: Sums, starts: Sequence[int], inputs: Inputs, options: Options
) -> Packed:
    added = replace(addends(sums), starts=starts)
    return _smallest(signature, _records(added.trees, added.leaves, inputs, options), added, options)


def _records(
    trees: Sequence[Tree], leaves: Sequence[Sequence[LeafCode]], inputs: Inputs, options: Options
) -> Records:
    records = Records(choose_keys(trees, inputs, options.chip))
    largest, total = max(len(tree.nodes) for tree in trees), sum(len(tree.nodes) for tree in trees)
    is_small = options.optimize == "size" and (largest <= _SMALL_TREE or total <= _SMALL_MODEL)
    for tree, codes in zip(trees, leaves, strict=True):
        records.add_tree(tree, codes, largest if is_small else _LONGEST_SCAN[options.optimize])
    return records


def _smallest(signature: Signature, records: Records, added: Addends | None, options: Options) -> Packed:
    forms = [records, *filter(None, [records.with_decimals()])]
    return min((_packed(signature, form, added, options) for form in forms), key=lambda own: own.cost.flash)


def _packed(signature: Signature, records: Records, added: Addends | None, options: Options) -> Packed:
    encoding = choose_encoding(records, round(8 * _DIRECTORY_PARTS * PRICES[options.chip].walker_part))
    stream = write_stream(records, encoding, added)
    ranges = stream.encoding.ranges
    first_leaf_tag = next(tag for tag, own in enumerate(ranges) if own.role == records.leaf_role)
    array = _array(signature, stream, options)
    return Packed(
        signature,
        array,
        records.keys,
        _types(records, stream, options),
        stream.encoding.tags,
        stream.encoding.directory,
        records.decimals,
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
        cost=Cost(array.values.nbytes, 0) + _walker_cost(records, stream.encoding, added, options),
    )


def _array(signature: Signature, stream: Stream, options: Options) -> Array:
    """Pad bytes to a whole AVR instruction word. Words get one more, since a field is read from two."""
    unit: Literal["uint8", "uint32"] = "uint8" if options.chip == "avr" else "uint32"
    last = len(stream.bits) + (stream.encoding.tags.widest if stream.encoding.tags.second_group else 0)
    length = (last // 16 + 1) * 2 if unit == "uint8" else (last // 32 + 2) * 4
    packed = np.packbits(stream.bits, bitorder="little")
    values = np.pad(packed, (0, length - len(packed))).view(np.dtype(unit).newbyteorder("<"))
    purpose = f"The records that {signature.name} walks, as fields of bits, lowest bit first."
    return replace(Array.for_chip(options.chip, f"{signature.name}_records", purpose, values), is_opaque=True)


def _types(records: Records, stream: Stream, options: Options) -> Types:
    least, encoding = native_bits(options.chip), stream.encoding
    largest = max(own.base + (2**own.width - 1 << own.shift) for own in encoding.ranges)
    largest = min(max(largest, 2**stream.widest - 1), 2**32 - 1)
    counts = records.most_to_pass, 2**encoding.tags.widest - 1, len(encoding.ranges), records.leaf_role
    return Types(
        position=narrowest(0, len(stream.bits) + 64, max(least, 16)),
        value=narrowest(0, largest, least),
        count=narrowest(0, max(counts), least),
        width=narrowest(0, 32, least),
        range=narrowest(0, 2**encoding.directory.head - 1 if encoding.directory else 0, least),
    )


def _walker_cost(records: Records, encoding: Encoding, added: Addends | None, options: Options) -> Cost:
    prices, decimals = PRICES[options.chip], records.decimals
    parts = [
        _DIRECTORY_PARTS * bool(encoding.directory),
        0.6 * bool(encoding.tags.second_group),
        bool(records.jumps),
        records.keys.code_parts,
        2.2 + 0.5 * (decimals.is_mixed + decimals.is_signed) if decimals else 0,
        1 + 3 * added.are_vectors + 2 * bool(added.share_bits) + bool(added.starts) if added else 0,
    ]
    reads_a_record = 1 + 1.5 * bool(encoding.directory) + 2 * bool(added and added.are_vectors)
    reads = records.mean_passed * reads_a_record + records.mean_visited * (
        reads_a_record + 3 + 5 * bool(decimals)
    )
    return Cost(prices.walker + sum(parts) * prices.walker_part, reads * prices.field_read)

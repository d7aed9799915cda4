"""Inputs as ordered integers, so that one comparison in a table's walker serves every feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from treegen.layouts.inputs import Inputs
from treegen.layouts.parts import narrowest, native_bits
from treegen.model import Threshold, Tree
from treegen.passes import limit_rank, whole_span
from treegen.targets import ChipName

_UINT32_BIAS = 2**31
_SIDE_FIELDS = {False: ((0, 1),), True: ((1, 1),)}


@dataclass(frozen=True)
class Keys:
    inputs: Inputs
    roles: dict[int, int]
    """The place of each used feature among the keys. Numbers come before categories."""
    in_place: bool
    """Whether the input array itself serves, so that a key's place is its feature's."""
    first_category: int
    count: int
    type: str
    missing: Literal["left", "right", "either", None]
    """Where missing values go. With "either", a bit after each limit says."""
    code_width: int

    def limit(self, split: Threshold) -> int:
        feature = self.inputs.features[split.feature]
        return limit_rank(split, feature) - (_UINT32_BIAS if feature.type == "uint32" else 0)

    def side_fields(self, split: Threshold) -> Sequence[tuple[int, int]]:
        if self.missing != "either":
            return ()
        return _SIDE_FIELDS[split.missing_left and self.inputs.features[split.feature].can_be_missing]


def choose_keys(trees: Sequence[Tree], inputs: Inputs, chip: ChipName) -> Keys:
    features = inputs.features
    used = sorted(
        {s.feature for tree in trees for s in tree.splits}, key=lambda i: (features[i].is_category, i)
    )
    numbers = [features[index] for index in used if not features[index].is_category]
    in_place = inputs.is_array and len(numbers) == len(used) and not any(f.missing for f in numbers)
    roles = {index: index if in_place else place for place, index in enumerate(used)}
    count = max(roles.values(), default=-1) + 1

    sides = {
        split.missing_left
        for tree in trees
        for split in tree.splits
        if isinstance(split, Threshold) and features[split.feature].can_be_missing
    }
    missing: Literal["left", "right", "either", None] = None
    if sides:
        missing = "either" if len(sides) == 2 else "left" if True in sides else "right"
    last_code = max((len(features[index].categories) for index in used), default=0)
    if missing or any(feature.type == "uint32" for feature in numbers):
        key_type = "int32"
    else:
        ends = [end for feature in numbers for end in whole_span(feature)[:2]]
        key_type = narrowest(min([-1, *ends]), max([last_code, *ends]), native_bits(chip))
    first_category = count if in_place else len(numbers)
    return Keys(inputs, roles, in_place, first_category, count, key_type, missing, last_code.bit_length())

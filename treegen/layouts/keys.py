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
    """Where missing values go. With "either", each split says."""
    code_width: int

    def limit(self, split: Threshold) -> int:
        feature = self.inputs.features[split.feature]
        return limit_rank(split, feature) - (_UINT32_BIAS if feature.type == "uint32" else 0)

    @property
    def skips_nan(self) -> bool:
        """Whether the walker tests for NaN itself, and then takes the first child."""
        return self.in_place and self.missing in ("left", "either")

    @property
    def sides(self) -> int:
        return 2 if self.missing == "either" else 1

    @property
    def support(self) -> frozenset[str]:
        if not any(self.inputs.features[index].type == "float32" for index in self.roles):
            return frozenset()
        return frozenset({"key"} if self.skips_nan else {"key", "key_or"})

    @property
    def code_parts(self) -> float:
        """How much code the keys take, in units of `Prices.walker_part`."""
        has_categories = self.first_category < self.count
        copying = 0 if self.in_place else self.count / 3
        return 1.2 * bool(self.support) + (self.sides - 1) / 2 + 2 * has_categories + copying

    def is_flipped(self, split: Threshold) -> bool:
        """Whether the split must say that missing values go right."""
        can_be_missing = self.inputs.features[split.feature].can_be_missing
        return self.missing == "either" and can_be_missing and not split.missing_left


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

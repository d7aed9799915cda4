"""One input of a model."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Label: TypeAlias = str | int | float | bool
FeatureType: TypeAlias = Literal["float32", "int8", "uint8", "int16", "uint16", "int32", "uint32", "category"]

INTEGER_TYPES: dict[str, tuple[int, int]] = {
    "int8": (-(2**7), 2**7 - 1),
    "uint8": (0, 2**8 - 1),
    "int16": (-(2**15), 2**15 - 1),
    "uint16": (0, 2**16 - 1),
    "int32": (-(2**31), 2**31 - 1),
    "uint32": (0, 2**32 - 1),
}
"""The lowest and highest value of each integer type."""

UNKNOWN = 0
"""The code of any category that a feature does not list."""


@dataclass(frozen=True)
class Feature:
    name: str
    type: FeatureType = "float32"
    categories: tuple[Label | None, ...] = ()
    """Labels of the codes 1, 2, ... `None` gives missing values a code; without it they are UNKNOWN."""
    rounding: Literal["none", "floor", "truncate"] = "none"
    """How a fractional number finds its category, where categories are numbers."""
    missing: tuple[float, float] | None = None
    """A closed range of numbers that mean "missing", as NaN does."""

    @property
    def is_category(self) -> bool:
        return self.type == "category"

    @property
    def code_count(self) -> int:
        return len(self.categories) + 1

    @property
    def has_numeric_categories(self) -> bool:
        return self.is_category and not any(isinstance(label, str) for label in self.categories)

    @property
    def can_be_missing(self) -> bool:
        """Whether a numeric split on this feature ever uses its side for missing values."""
        return self.type == "float32" or self.missing is not None

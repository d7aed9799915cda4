"""What an `if` tests, and the cheapest exact way to test it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from treegen.layouts.costs import Cost
from treegen.model import Feature
from treegen.model.wording import describe_range

WAYS = {
    "fast": "Whether x is above the limit, or else at most the limit. NaN is neither.",
    "small": "Less code, for a test that few samples reach.",
    "present": "For a reading that is known not to be missing.",
    "small_present": "Less code, for a reading that is known not to be missing.",
    "positive": "For a reading that goes with missing ones if it is negative.",
    "small_positive": "Less code, for a reading that goes with missing ones if it is negative.",
    "integer": "For a prepared reading.",
}
"""The functions that can compare a float's bits with a limit's, and what each is for."""

PREDICATES = ("at_most", "at_most_or_missing", "above", "above_or_missing")


class PreparedTest(NamedTuple):
    """How to test a reading that an ensemble has prepared."""

    price: Cost
    bins: Mapping[float, int] | None
    """The last bin that each limit sends left. None where the reading is a magnitude."""


class LimitTest(NamedTuple):
    """`x <= limit` or `x > limit`."""

    feature: int
    limit: float
    is_above: bool
    missing: Literal["passes", "fails", None]
    """None where no missing value can get here."""
    way: str = "operator"
    """One of WAYS; "operator", for the language's own; or "bin", where `bin` stands for the limit."""
    bin: int = 0
    meets_negatives: bool = False
    """Whether negative readings get here, and go with the missing ones."""

    @property
    def predicate(self) -> str:
        return PREDICATES[2 * self.is_above + (self.missing == "passes")]

    @property
    def missing_is_high(self) -> bool:
        return self.missing == ("passes" if self.is_above else "fails")

    def remark(self, feature: Feature) -> str:
        """Say what a reader could not tell from the test itself."""
        if self.way == "bin":
            low, high = (self.limit, None) if self.is_above else (None, self.limit)
            return describe_range(feature, low, high, self.missing == "passes")
        return ("or negative" if self.is_above else "and not negative") if self.meets_negatives else ""


class MissingTest(NamedTuple):
    feature: int
    is_missing: bool
    method: Literal["is_nan", "is_extreme", "is_unusual"] = "is_nan"


class CategoryTest(NamedTuple):
    feature: int
    codes: list[int]
    negated: bool = False


Condition: TypeAlias = LimitTest | MissingTest | CategoryTest

"""The pieces that every layout builds from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.layouts.costs import Cost
from treegen.model import Leaf, Tree
from treegen.model.floats import bits
from treegen.targets import TRAITS, ChipName

_LARGEST_AVR_OBJECT = 32_764  # bytes; avr-gcc refuses an array that a 16-bit ptrdiff_t cannot span
_LARGEST_AVR_FLASH = 384 * 1024


class UnfitLayoutError(InputError):
    """A layout cannot hold this model, though another can."""


@dataclass(frozen=True)
class Signature:
    """A generated function of the model's inputs."""

    name: str
    returns: Literal["class", "value", "number", "category", "flag", "nothing"]
    purpose: str = ""
    type: str = "uint32"
    """Of a number."""
    feature: int = 0
    """Whose category is returned."""
    adds: bool = False
    """Whether it also takes the ensemble's sums, and adds to them."""
    may_stop: bool = False
    """Whether it then takes a flag, which lets it stop adding once the class is certain."""
    reads: tuple[Literal["sample", "prepared"], ...] = ("sample",)
    """Which it takes of the sample itself and the ensemble's prepared readings."""
    stays_apart: bool = False
    """Whether it must not be inlined."""
    is_inlined: bool = False
    """Whether it must be. It has one caller, which is compiled for size."""
    is_cold: bool = False
    """Whether most samples never reach it, so that it is best compiled for size."""

    @property
    def is_public(self) -> bool:
        return self.name in ("predict", "rule")


@dataclass(frozen=True)
class Array:
    """Constants that stay in flash."""

    name: str
    purpose: str
    values: NDArray[Any]
    part_length: int
    columns: int = 0
    """How many values belong on one line, where that means something."""
    is_opaque: bool = False
    """Whether the elements are mere bits, best shown in hexadecimal."""

    @classmethod
    def for_chip(
        cls, chip: ChipName, name: str, purpose: str, values: NDArray[Any], columns: int = 0
    ) -> "Array":
        traits = TRAITS[chip]
        may_be_avr = traits.needs_progmem or (traits.may_need_progmem and values.nbytes <= _LARGEST_AVR_FLASH)
        part_length = _LARGEST_AVR_OBJECT // values.itemsize if may_be_avr else len(values)
        return cls(name, purpose, values, part_length, columns)

    @property
    def type(self) -> str:
        return str(self.values.dtype.name)

    @property
    def parts(self) -> list[tuple[int, NDArray[Any]]]:
        """The array in pieces that the chip's compiler accepts, each with the index of its first value."""
        starts = range(0, len(self.values), self.part_length)
        return [(start, self.values[start : start + self.part_length]) for start in starts]


class Routine(Protocol):
    kind: ClassVar[str]

    @property
    def signature(self) -> Signature: ...
    @property
    def arrays(self) -> tuple[Array, ...]: ...
    @property
    def support(self) -> frozenset[str]:
        """The names of the fixed functions that it calls."""

    @property
    def cost(self) -> Cost: ...


def narrowest(low: int, high: int, least_bits: int = 8) -> str:
    """Name the smallest integer type that holds both."""
    names = (f"{sign}int{width}" for width in (8, 16, 32, 64) for sign in ("u", "") if width >= least_bits)
    return next(name for name in names if np.iinfo(name).min <= low and high <= np.iinfo(name).max)


def native_bits(chip: ChipName) -> int:
    return TRAITS[chip].word_bits


def as_numbers(signature: Signature, answers: Sequence[float]) -> tuple[list[int], int]:
    """Return the answers as small unsigned numbers, and what to add to get them, or their bits, back."""
    numbers = [bits(answer) if signature.returns == "value" else int(answer) for answer in answers]
    lowest = min(numbers) if signature.returns == "value" else 0
    return [number - lowest for number in numbers], lowest


def leader(leaf: Leaf) -> int:
    return leaf.values.index(max(leaf.values))


def vote_weight(tree: Tree) -> int:
    """If each leaf adds the same amount to just one of several scores, return that amount; else 0."""
    vectors = {id(leaf.values): leaf.values for leaf in tree.leaves}.values()  # equal leaves share a tuple
    weight = max(tree.leaves[0].values)
    is_vote = all(len(values) > 1 and max(values) == sum(values) == weight for values in vectors)
    return int(weight) if is_vote else 0

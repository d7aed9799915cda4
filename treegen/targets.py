"""The names by which users choose what to generate. Importing this is instant, so `--help` can."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from treegen.errors import InputError

Language: TypeAlias = Literal["c", "cpp", "rust"]
ChipName: TypeAlias = Literal[
    "generic", "avr", "cortex-m0plus", "cortex-m3", "cortex-m4f", "rv32imac", "xtensa"
]
Goal: TypeAlias = Literal["speed", "size"]
LayoutName: TypeAlias = Literal["branches", "table", "packed", "lookup"]
Inputs: TypeAlias = Literal["struct", "array"]

LANGUAGES: tuple[Language, ...] = get_args(Language)
CHIPS: tuple[ChipName, ...] = get_args(ChipName)
GOALS: tuple[Goal, ...] = get_args(Goal)
LAYOUTS: tuple[LayoutName, ...] = get_args(LayoutName)
INPUTS: tuple[Inputs, ...] = get_args(Inputs)

SUFFIXES: dict[Language, str] = {"c": ".h", "cpp": ".hpp", "rust": ".rs"}


def require_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"There is no {option} {value!r}. Choose one of {', '.join(choices)}.")


@dataclass(frozen=True)
class Options:
    """What a user can ask of the generated code. None of it changes an answer."""

    chip: ChipName = "generic"
    optimize: Goal = "speed"
    layout: LayoutName | None = None
    """None lets the chip's cost model choose."""
    inputs: Inputs | None = None
    """None gives a struct for named features and an array for unnamed ones."""

    def __post_init__(self) -> None:
        require_choice("chip", self.chip, CHIPS)
        require_choice("goal", self.optimize, GOALS)
        require_choice("layout", self.layout or LAYOUTS[0], LAYOUTS)
        require_choice("form of inputs", self.inputs or INPUTS[0], INPUTS)

    def has_tables(self, language: Language) -> bool:
        """Whether constant arrays stay in flash. Rust would keep them in an AVR's RAM."""
        return language != "rust" or self.chip != "avr"

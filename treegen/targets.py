"""The names by which users choose what to generate. Importing this is instant, so `--help` can."""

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

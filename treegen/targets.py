"""The names by which users choose what to generate. Importing this is instant, so `--help` can."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from treegen.errors import InputError

Language: TypeAlias = Literal["c", "cpp", "rust"]
ChipName: TypeAlias = Literal[
    "generic", "avr", "cortex-m0plus", "cortex-m3", "cortex-m4f", "rv32imac", "xtensa"
]
Goal: TypeAlias = Literal["speed", "size"]
LayoutName: TypeAlias = Literal["branches", "table", "packed", "lookup", "plain"]
InputForm: TypeAlias = Literal["struct", "array"]

LANGUAGES: tuple[Language, ...] = get_args(Language)
CHIPS: tuple[ChipName, ...] = get_args(ChipName)
GOALS: tuple[Goal, ...] = get_args(Goal)
LAYOUTS: tuple[LayoutName, ...] = get_args(LayoutName)
INPUTS: tuple[InputForm, ...] = get_args(InputForm)


@dataclass(frozen=True)
class Traits:
    """All that generated code may depend on about a chip. Code for "generic" must suit every chip."""

    core: Literal["8-bit", "thumb", "thumb-2", "risc"]
    """Which prices apply."""
    has_fpu: bool = False
    may_have_fpu: bool = False
    needs_progmem: bool = False
    """Whether flash has its own address space, and no array may pass 32 KB, as on an AVR."""
    may_need_progmem: bool = False
    may_need_word_loads: bool = False
    """Whether flash may take only 32-bit loads, with constants in RAM by default, as on an ESP8266."""

    @property
    def is_8_bit(self) -> bool:
        return self.core == "8-bit"

    @property
    def word_bits(self) -> int:
        """The narrowest arithmetic that costs the chip nothing extra."""
        return 8 if self.is_8_bit else 32


TRAITS: dict[ChipName, Traits] = {
    "generic": Traits("thumb", may_have_fpu=True, may_need_progmem=True, may_need_word_loads=True),
    "avr": Traits("8-bit", needs_progmem=True, may_need_progmem=True),
    "cortex-m0plus": Traits("thumb"),
    "cortex-m3": Traits("thumb-2"),
    "cortex-m4f": Traits("thumb-2", has_fpu=True, may_have_fpu=True),
    "rv32imac": Traits("risc"),
    "xtensa": Traits("risc", may_need_word_loads=True),
}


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
    inputs: InputForm | None = None
    """None gives a struct for named features and an array for unnamed ones."""
    branch_flash: int = 0
    """About how many bytes a table may spend on keeping its busiest splits as branches. A budget sets it."""

    def __post_init__(self) -> None:
        require_choice("chip", self.chip, CHIPS)
        require_choice("goal", self.optimize, GOALS)
        require_choice("layout", self.layout or LAYOUTS[0], LAYOUTS)
        require_choice("form of inputs", self.inputs or INPUTS[0], INPUTS)

    @property
    def traits(self) -> Traits:
        return TRAITS[self.chip]

    @property
    def is_plain(self) -> bool:
        """Whether the code keeps to the language's standard, and compares floats as floats."""
        return self.layout == "plain"

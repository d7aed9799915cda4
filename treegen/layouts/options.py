"""What a user can ask of the generated code. None of it changes an answer."""

from dataclasses import dataclass

from treegen.targets import (
    CHIPS,
    GOALS,
    INPUTS,
    LAYOUTS,
    ChipName,
    Goal,
    Inputs,
    Language,
    LayoutName,
    require_choice,
)


@dataclass(frozen=True)
class Options:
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

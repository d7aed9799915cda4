"""Each option, defined once. A command takes a dataclass of them as one parameter."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from treegen.errors import InputError
from treegen.targets import CHIPS, ChipName, Goal, Inputs, Language, LayoutName

if TYPE_CHECKING:
    from treegen.layouts import Options
    from treegen.tables import Dialect
    from treegen.train import Settings


def option(flags: str, metavar: str | None, words: str, section: str | None = None) -> Any:
    """Declare an option. With no `metavar`, its help lists its choices."""
    return typer.Option(
        *flags.split(), metavar=metavar, help=words, rich_help_panel=section, show_default=False
    )


def given(group: Any) -> dict[str, Any]:
    """Return the options of a group that the user set."""
    unset = type(group)()
    return {name: value for name, value in asdict(group).items() if value != getattr(unset, name)}


def spelled(names: Iterable[str]) -> str:
    return " and ".join(f"--{name.replace('_', '-')}" for name in names)


def refuse(names: Iterable[str], subject: str, but: Collection[str] = ()) -> None:
    """Stop at an option that would silently do nothing."""
    if idle := [name for name in names if name not in but]:
        raise InputError(f"{spelled(idle[:1])} does not apply to {subject}. Leave it out.")


def as_arguments(options: Mapping[str, Any]) -> tuple[str, ...]:
    """Spell options as they would be typed."""
    arguments = []
    for name, value in options.items():
        if isinstance(value, bool):
            arguments.append(spelled([name if value else f"no_{name}"]))
        elif value is not None:
            arguments += [
                f"{spelled([name])}={each}" for each in (value if isinstance(value, list) else [value])
            ]
    return tuple(arguments)


_FILES, _COLUMNS, _TRAINING = "Reading files", "Choosing columns", "Training"
_BUDGET, _MODELS, _CODE = "Fitting a budget", "Opening a model", "The generated code"

ModelArgument = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        help="A model file (treegen, XGBoost, LightGBM, skops), or a folder that `build` wrote.",
        show_default=False,
    ),
]
DataArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[DATA]...", help="Your own rows, with or without a label.", show_default=False),
]
JsonOption = Annotated[bool, option("--json", None, "Print the result as JSON.")]
LabelOption = Annotated[
    str | None,
    option("--label", "COLUMN", "What to predict, by name or by number from 1. Default: the last.", _COLUMNS),
]
DataOption = Annotated[
    list[Path] | None,
    option("--data", "FILE", "Typical rows, to tune for and to check on. May be repeated.", _MODELS),
]
AllowPickleOption = Annotated[
    bool, option("--allow-pickle", None, "Open a pickle or joblib file, which can run any code.", _MODELS)
]
VotingOption = Annotated[
    Literal["soft", "hard"],
    option("--voting", None, "hard gives each tree of a forest one vote: smaller, and not exact.", _MODELS),
]
NameOption = Annotated[
    str, option("--name", "NAME", "The files' name and the code's prefix. Default: model.", _CODE)
]
LanguageOption = Annotated[Language | None, option("--lang", None, "The language.", _CODE)]
LanguagesOption = Annotated[
    list[Language] | None, option("--lang", "<c|cpp|rust>", "Only this language. May be repeated.", _CODE)
]
ChipOption = Annotated[
    ChipName | None, option("--chip", "CHIP", f"What to tune for: {', '.join(CHIPS)}.", _CODE)
]
ChipsOption = Annotated[list[ChipName] | None, option("--chip", None, "On this chip. May be repeated.")]
BoardOption = Annotated[
    str | None, option("--board", "ID", "A PlatformIO board id, such as uno. It settles the chip.", _CODE)
]
OptimizeOption = Annotated[
    Goal | None, option("--optimize", None, "The goal. Default: speed, but size with --flash.", _CODE)
]
LayoutOption = Annotated[
    LayoutName | None, option("--layout", None, "Force a layout. Default: the best for the chip.", _CODE)
]
InputsOption = Annotated[
    Inputs | None, option("--inputs", None, "How features are passed. Default: a struct, if named.", _CODE)
]


@dataclass(frozen=True)
class FileOptions:
    encoding: Annotated[
        str | None, option("--encoding", "NAME", "Such as cp1252 or gbk. Default: Unicode.", _FILES)
    ] = None
    separator: Annotated[
        str | None, option("--separator", "CHAR", "One character, `tab` or `space`.", _FILES)
    ] = None
    decimal: Annotated[str | None, option("--decimal", "CHAR", "The decimal mark: . or ,", _FILES)] = None
    header: Annotated[
        bool | None, option("--header/--no-header", None, "Whether the first row holds names.", _FILES)
    ] = None
    sheet: Annotated[
        str | None, option("--sheet", "SHEET", "A workbook's sheet, by name or by number from 1.", _FILES)
    ] = None
    missing: Annotated[
        list[str] | None, option("--missing", "TEXT", "Another spelling of missing, such as -999.", _FILES)
    ] = None
    skip_bad_lines: Annotated[
        bool, option("--skip-bad-lines", None, "Leave out lines with too few or too many fields.", _FILES)
    ] = False

    def dialect(self) -> "Dialect":
        from treegen.tables import Dialect

        values: dict[str, Any] = asdict(self) | {"missing": tuple(self.missing or ())}
        return Dialect(**values)


@dataclass(frozen=True)
class ColumnOptions:
    label: LabelOption = None
    drop: Annotated[
        list[str] | None, option("--drop", "COLUMN", "Leave a column out. May be repeated.", _COLUMNS)
    ] = None
    keep: Annotated[
        list[str] | None, option("--keep", "COLUMN", "Keep what looks like an ID or a timestamp.", _COLUMNS)
    ] = None
    categorical: Annotated[
        list[str] | None, option("--categorical", "COLUMN", "Treat numbers as categories.", _COLUMNS)
    ] = None
    type: Annotated[
        list[str] | None,
        option("--type", "COLUMN=TYPE", "Pass a column as int8, uint8, ... uint32 or float.", _COLUMNS),
    ] = None

    def types(self) -> dict[str, str]:
        for pair in self.type or ():
            if "=" not in pair:
                raise InputError(f"--type takes COLUMN=TYPE, such as speed=int16, not {pair!r}.")
        return dict(pair.rsplit("=", 1) for pair in self.type or ())


@dataclass(frozen=True)
class TrainingOptions:
    """But for `test`, these are the fields of `Settings`, which holds the defaults."""

    model: Annotated[
        Literal["tree", "forest", "boosting", "anomaly"] | None,
        option("--model", None, "What to train. Default: one tree.", _TRAINING),
    ] = None
    task: Annotated[
        Literal["classification", "regression"] | None,
        option("--task", None, "Default: regression if the label is a number with many values.", _TRAINING),
    ] = None
    criterion: Annotated[
        Literal["gain", "gain_ratio"] | None,
        option("--criterion", None, "gain, with --no-prune, is textbook ID3.", _TRAINING),
    ] = None
    prune: Annotated[
        bool | None, option("--prune/--no-prune", None, "Whether to prune. Default: yes.", _TRAINING)
    ] = None
    confidence: Annotated[
        float | None, option("--confidence", "SHARE", "Up to 0.5. Less prunes harder.", _TRAINING)
    ] = None
    max_depth: Annotated[int | None, option("--max-depth", "N", "Most splits on a path.", _TRAINING)] = None
    max_leaves: Annotated[int | None, option("--max-leaves", "N", "Most leaves a tree.", _TRAINING)] = None
    min_samples_leaf: Annotated[
        int | None, option("--min-samples-leaf", "N", "Fewest rows in a leaf.", _TRAINING)
    ] = None
    trees: Annotated[
        int | None, option("--trees", "N", "Trees in a forest, or rounds of boosting.", _TRAINING)
    ] = None
    class_weight: Annotated[
        Literal["balanced"] | None,
        option("--class-weight", None, "Make rare classes count as much as common ones.", _TRAINING),
    ] = None
    false_alarms: Annotated[
        float | None,
        option("--false-alarms", "SHARE", "How many normal rows an anomaly model may flag.", _TRAINING),
    ] = None
    test: Annotated[
        list[Path] | None, option("--test", "FILE", "Measure on these rows. May be repeated.", _TRAINING)
    ] = None
    hold_out: Annotated[
        Literal["shuffle", "blocks", "folds"] | None,
        option("--hold-out", None, "How test rows are chosen. Default: blocks for a log.", _TRAINING),
    ] = None
    test_share: Annotated[
        float | None, option("--test-share", "SHARE", "How many rows to hold out.", _TRAINING)
    ] = None
    refit: Annotated[
        bool | None,
        option("--refit/--no-refit", None, "Whether to fit again on all rows. Default: yes.", _TRAINING),
    ] = None
    seed: Annotated[int | None, option("--seed", "N", "Seeds all that is random.", _TRAINING)] = None

    def settings(self) -> "Settings":
        from treegen.train import Settings

        return Settings(**{name: value for name, value in given(self).items() if name != "test"})


@dataclass(frozen=True)
class BudgetOptions:
    flash: Annotated[
        str | None,
        option("--flash", "BYTES", "As in 2k. For a table, find the best model that fits.", _BUDGET),
    ] = None
    ram: Annotated[str | None, option("--ram", "BYTES", "Also limit RAM, with the stack.", _BUDGET)] = None
    cycles: Annotated[int | None, option("--cycles", "N", "Also limit a prediction's time.", _BUDGET)] = None
    metric: Annotated[
        Literal["accuracy", "balanced_accuracy", "rmse", "mae"] | None,
        option("--metric", None, "What best means. balanced_accuracy suits rare faults.", _BUDGET),
    ] = None


@dataclass(frozen=True)
class SourceOptions:
    data: DataOption = None
    allow_pickle: AllowPickleOption = False
    voting: VotingOption = "soft"


@dataclass(frozen=True)
class CodeOptions:
    name: NameOption = "model"
    chip: ChipOption = None
    optimize: OptimizeOption = None
    layout: LayoutOption = None
    inputs: InputsOption = None

    def options(self) -> "Options":
        from treegen.layouts import Options

        return Options(self.chip or "generic", self.optimize or "speed", self.layout, self.inputs)

"""What each job can be told. A field is Python's argument and, with dashes, the command's flag."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from treegen.errors import InputError
from treegen.options import Help, as_flags, declared, given
from treegen.targets import CHIPS, ChipName, Goal, InputForm, Language, LayoutName
from treegen.train.settings import Settings

if TYPE_CHECKING:
    from treegen.tables import Dialect

Label = Annotated[
    str | None, Help("COLUMN", "A name, a number from 1, filename or folder. Default: the last.")
]
Name = Annotated[str, Help("NAME", "The files' name and the code's prefix. Default: model.")]
Languages = Annotated[list[Language] | None, Help("<c|cpp|rust>", "Only this language. May be repeated.")]
Chip = Annotated[ChipName | None, Help("CHIP", f"What to tune for: {', '.join(CHIPS)}.")]
Chips = Annotated[list[ChipName] | None, Help(None, "On this chip. May be repeated.")]
Optimize = Annotated[Goal | None, Help(None, "The goal. Default: speed, or what a budget needs.")]
Layout = Annotated[LayoutName | None, Help(None, "Force a layout. Default: the best for the chip.")]
Inputs = Annotated[InputForm | None, Help(None, "How features are passed. Default: a struct, if named.")]
Data = Annotated[list[Path] | None, Help("FILE", "Typical rows, to tune for and check on. May be repeated.")]
Test = Annotated[list[Path] | None, Help("FILE", "Measure on these rows. May be repeated.")]
Voting = Annotated[
    Literal["soft", "hard"], Help(None, "hard gives each tree of a forest one vote: smaller, and not exact.")
]


@dataclass(frozen=True)
class FileOptions:
    heading: ClassVar = "Reading files"
    encoding: Annotated[str | None, Help("NAME", "Such as cp1252 or gbk. Default: Unicode.")] = None
    separator: Annotated[str | None, Help("CHAR", "One character, `tab` or `space`.")] = None
    decimal: Annotated[str | None, Help("CHAR", "The decimal mark: . or ,")] = None
    header: Annotated[bool | None, Help(None, "Whether the first row holds names.")] = None
    sheet: Annotated[str | None, Help("SHEET", "A workbook's sheet, by name or by number from 1.")] = None
    missing: Annotated[list[str] | None, Help("TEXT", "Another spelling of missing, such as -999.")] = None
    skip_bad_lines: Annotated[bool, Help(None, "Leave out lines with too few or too many fields.")] = False

    def dialect(self) -> "Dialect":
        from treegen.tables import Dialect

        values: dict[str, Any] = given(self) | {"missing": tuple(self.missing or ())}
        return Dialect(**values)


@dataclass(frozen=True)
class ColumnOptions:
    heading: ClassVar = "Choosing columns"
    label: Label = None
    drop: Annotated[list[str] | None, Help("COLUMN", "Leave a column out. May be repeated.")] = None
    keep: Annotated[list[str] | None, Help("COLUMN", "Keep what looks like an ID, a clock or a group.")] = (
        None
    )
    categorical: Annotated[list[str] | None, Help("COLUMN", "Treat numbers as categories.")] = None
    type: Annotated[list[str] | None, Help("COLUMN=TYPE", "Pass a column as int8 ... uint32 or float.")] = (
        None
    )
    group: Annotated[str | None, Help("COLUMN", "Hold out whole people, machines or sessions.")] = None
    recording: Annotated[str | None, Help("COLUMN", "A new recording starts wherever this changes.")] = None

    def types(self) -> dict[str, str]:
        for pair in self.type or ():
            if "=" not in pair:
                raise InputError(f"`type` takes COLUMN=TYPE, such as speed=int16, not {pair!r}.")
        return dict(pair.rsplit("=", 1) for pair in self.type or ())


@dataclass(frozen=True)
class BudgetOptions:
    heading: ClassVar = "Fitting a budget"
    flash: Annotated[str | None, Help("BYTES", "As in 2k. For a table, find the best model that fits.")] = (
        None
    )
    ram: Annotated[str | None, Help("BYTES", "Also limit RAM, with the stack.")] = None
    cycles: Annotated[int | None, Help("N", "Also limit a prediction's time.")] = None
    metric: Annotated[
        Literal["accuracy", "balanced_accuracy", "rmse", "mae"] | None,
        Help(None, "What best means. balanced_accuracy suits rare faults."),
    ] = None


@dataclass(frozen=True)
class WindowOptions:
    heading: ClassVar = "Raw samples"
    window: Annotated[
        str | None, Help("N", "Learn from windows of N samples, a time such as 2s, or auto.")
    ] = None
    hop: Annotated[str | None, Help("N", "Samples, or the time, from one answer to the next.")] = None
    rate: Annotated[float | None, Help("HZ", "Samples a second, where the log has no clock.")] = None


@dataclass(frozen=True)
class ModelOptions:
    heading: ClassVar = "Opening a model"
    allow_pickle: Annotated[bool, Help(None, "Open a pickle or joblib file, which can run any code.")] = False
    fitted_on: Annotated[
        Literal["float32", "float64"] | None,
        Help(None, "The dtype that the estimator was fitted on, where it does not show."),
    ] = None


@dataclass(frozen=True)
class CodeOptions:
    heading: ClassVar = "The generated code"
    name: Name = "model"
    lang: Languages = None
    chip: Chip = None
    optimize: Optimize = None
    layout: Layout = None
    inputs: Inputs = None


@dataclass(frozen=True)
class LearningOptions:
    """All that goes into making a model from a table."""

    columns: ColumnOptions = ColumnOptions()
    settings: Settings = Settings()  # noqa: RUF009
    test: Test = None
    windows: WindowOptions = WindowOptions()
    limits: BudgetOptions = BudgetOptions()
    files: FileOptions = FileOptions()

    @staticmethod
    def implied(values: Mapping[str, Any]) -> dict[str, Any]:
        """Windows call for boosting, where a table gets one tree."""
        return {} if values.get("window") is None else {"model": "boosting"}


@dataclass(frozen=True)
class TrainOptions(LearningOptions):
    output: Annotated[
        Path | None, Help("PATH", "A .json file, or a folder. Default: STEM_model.json.", "-o --output")
    ] = None
    chip: Chip = None
    optimize: Optimize = None
    lang: Annotated[list[Language] | None, Help("<c|cpp|rust>", "What a budget is for. Default: C, C++.")] = (
        None
    )


@dataclass(frozen=True)
class BuildOptions(LearningOptions):
    output: Annotated[Path | None, Help("DIR", "Default: STEM_treegen.", "-o --output")] = None
    board: Annotated[str | None, Help("ID", "A PlatformIO board id, such as uno. It settles the chip.")] = (
        None
    )
    checks: Annotated[
        Literal["none", "host", "usual", "all"],
        Help(None, "usual: each language on the host and on a named chip, or else C on every chip."),
    ] = "usual"
    code: CodeOptions = CodeOptions()
    opening: ModelOptions = ModelOptions()
    data: Data = None
    voting: Voting = "soft"


@dataclass(frozen=True)
class SourceOptions:
    """All that goes into opening a model with some rows."""

    opening: ModelOptions = ModelOptions()
    label: Label = None
    files: FileOptions = FileOptions()


@dataclass(frozen=True)
class ExportOptions(SourceOptions):
    output: Annotated[Path, Help("DIR", "Default: the current folder.", "-o --output")] = Path()
    package: Annotated[
        Literal["arduino", "cmake", "cargo", "platformio"] | None,
        Help(None, "Write a whole library, with DIR as its root.", "--as"),
    ] = None
    check: Annotated[bool, Help(None, "Write nothing, and fail if DIR is out of date.")] = False
    classes: Annotated[
        tuple[str, ...] | None, Help("A,B,C", "The classes, in the order of their numbers.")
    ] = None
    code: CodeOptions = CodeOptions()
    data: Data = None
    voting: Voting = "soft"


@dataclass(frozen=True)
class VerifyOptions(SourceOptions):
    code: Annotated[
        list[Path] | None, Help("PATH", "A generated file or library. Default: those beside the model.")
    ] = None
    chip: Chips = None
    lang: Languages = None
    optimize: Optimize = None
    layout: Layout = None
    inputs: Inputs = None
    sanitize: Annotated[bool, Help(None, "On the host, also catch undefined behaviour.")] = False
    port: Annotated[str | None, Help("PORT", "Check the flashed board on this port.")] = None


@dataclass(frozen=True)
class BenchOptions(SourceOptions):
    chip: Chips = None
    lang: Languages = None
    layout: Annotated[list[LayoutName] | None, Help(None, "Only this layout. May be repeated.")] = None
    optimize: Optimize = None


@dataclass(frozen=True, kw_only=True)
class FlashOptions(SourceOptions):
    board: Annotated[str, Help("ID", "A PlatformIO board id, such as uno.")]
    port: Annotated[str | None, Help("PORT", "The board's serial port. Default: the only one that fits.")] = (
        None
    )
    upload_port: Annotated[str | None, Help("PORT", "The uploader's drive or probe, if not --port.")] = None
    build_only: Annotated[bool, Help(None, "Build the firmware and give its size. Upload nothing.")] = False
    rows: Annotated[int | None, Help("N", "Most rows to send. Default: about a minute's worth.")] = None
    output: Annotated[Path | None, Help("DIR", "Where to keep the project.", "-o --output")] = None
    data: Data = None
    lang: Annotated[Language | None, Help(None, "The language. Default: c.")] = None
    optimize: Optimize = None
    layout: Layout = None
    inputs: Inputs = None


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    port: Annotated[str, Help("PORT", "The board's serial port.")]
    label: Annotated[str, Help("CLASS", "What the sensor is showing.")]
    output: Annotated[Path, Help("DIR", "The folder of recordings. Default: recordings.", "-o --output")] = (
        Path("recordings")
    )
    samples: Annotated[int | None, Help("N", "Stop after so many. Default: at Ctrl-C.")] = None
    seconds: Annotated[float | None, Help("N", "Stop so long after the first sample.")] = None
    baud: Annotated[int, Help("N", "The speed that the board prints at. Default: 115200.")] = 115200


_JOBS = RecordOptions, VerifyOptions, FlashOptions, ExportOptions, BuildOptions
OPTIONS = {option.name: option for job in _JOBS for option in declared(job)}
"""Every option, by each name that Python has for it."""
OPTIONS |= {"language": OPTIONS["lang"], "folder": OPTIONS["output"], "types": OPTIONS["type"]}


def with_flags(message: str) -> str:
    """Word a message for the command line."""
    return as_flags(message, OPTIONS)

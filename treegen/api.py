"""The commands, from Python. Each takes the command's options as keywords, with underscores for dashes."""

import difflib
import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin

from treegen.driver import arguments
from treegen.driver.log import Log
from treegen.errors import InputError
from treegen.options import Group, Option, as_list, assemble, declared
from treegen.targets import ChipName, Goal, Language, LayoutName, require_choice

if TYPE_CHECKING:
    from treegen.driver.bench import Benchmark
    from treegen.driver.flash import Flashed
    from treegen.driver.result import Build
    from treegen.verification import Report

Progress = Callable[[str | float], None]

_ACCEPTED: dict[Any, Any] = {Path: str | PathLike, str: str | Real, int: Integral, float: Real, bool: bool}


def build(source: Any, *, progress: Progress | None = None, **options: Any) -> "Build":
    """Train or import a model; generate, check and measure its code; and write it with a report.

    `source` is a path, several paths, a data frame, a fitted estimator or a Model. The result has the
    `model`, its `evaluation`, the `checks`, `costs`, `files` and `notes`.
    """
    from treegen.driver.build import build
    from treegen.report import page

    return build(source, _parsed(arguments.BuildOptions, options), page, Log(progress) if progress else Log())


def export(
    source: Any,
    folder: str | PathLike[str],
    name: str = "model",
    language: Language | None = None,
    chip: ChipName | None = None,
    optimize: Goal | None = None,
    data: Any = None,
    **options: Any,
) -> Path:
    """Write a model as NAME.h, NAME.hpp or NAME.rs, or as a library with `package`. Return the first path.

    `data` is representative rows. They supply names, input types and which branches are common.
    """
    from treegen.driver.export import export

    named = {
        "output": folder,
        "name": name,
        "lang": language,
        "chip": chip,
        "optimize": optimize,
        "data": data,
    }
    return export(source, _parsed(arguments.ExportOptions, named | options), _warning_log())[1][0]


def verify(
    source: Any,
    data: Any = None,
    chip: ChipName | Sequence[ChipName] | None = None,
    language: Language | Sequence[Language] | None = None,
    optimize: Goal | None = None,
    layout: LayoutName | None = None,
    **options: Any,
) -> "Report":
    """Run a model's code on the host, a simulated chip or a board, and compare it with the source.

    Raises CheckError on a mismatch, or if the check could not run. With no `language`, all three are
    checked, and only Rust may go unchecked for want of a toolchain; the report then says so.
    """
    from treegen.driver.flash import verify_board
    from treegen.driver.verify import require_passed, verify

    named = {"chip": chip, "lang": language, "optimize": optimize, "layout": layout}
    asked = _parsed(arguments.VerifyOptions, named | options)
    if asked.port:
        return verify_board(source, data, asked, _warning_log()).report.require()
    return require_passed(verify(source, data, asked, _warning_log()), asked)


def bench(source: Any, data: Any = None, **options: Any) -> "Benchmark":
    """Measure the flash, RAM and time of each layout on simulated chips."""
    from treegen.driver.bench import bench

    return bench(source, data, _parsed(arguments.BenchOptions, options), _warning_log())


def flash(source: Any, board: str, **options: Any) -> "Flashed":
    """Replace a board's program with the model, and raise CheckError unless it answers as Python does."""
    from treegen.driver.flash import flash

    flashed = flash(source, _parsed(arguments.FlashOptions, {"board": board} | options), _warning_log())
    if flashed.run:
        flashed.run.report.require()
    return flashed


def _warning_log() -> Log:
    return Log(on_note=lambda line: warnings.warn(line, stacklevel=2))


def _parsed(group: type[Group], values: Mapping[str, Any]) -> Group:
    known = {option.name: option for option in declared(group)}
    parsed = {}
    for name, value in values.items():
        own = arguments.OPTIONS[name].name if name in arguments.OPTIONS else name
        if own not in known:
            close = difflib.get_close_matches(name, known, 1)
            advice = f"Did you mean `{close[0]}`?" if close else f"It takes {', '.join(known)}."
            raise InputError(f"This function has no argument `{name}`. {advice}")
        if value is not None:
            parsed[own] = _typed(known[own], known[own].type, value)
    return assemble(group, parsed)


def _typed(option: Option, kind: Any, value: Any) -> Any:
    """Take one value where the option holds a list, and text where it holds a path."""
    if get_origin(kind) in (Union, UnionType):
        kind = next(each for each in get_args(kind) if each is not NoneType)
    if get_origin(kind) in (list, tuple):
        if get_args(kind)[0] is Path and not isinstance(next(iter(as_list(value)), None), str | PathLike):
            return value  # rows in memory
        items = option.split(value) if isinstance(value, str) else as_list(value)
        return get_origin(kind)(_typed(option, get_args(kind)[0], each) for each in items)
    if get_origin(kind) is Literal:
        require_choice(f"`{option.name}`", value, get_args(kind))
        return value
    accepted = _ACCEPTED.get(kind, object)
    if not isinstance(value, accepted) or (kind in (int, float) and isinstance(value, bool)):
        raise InputError(f"`{option.name}` cannot be this {type(value).__name__}. {option.help.words}")
    return kind(value) if kind in _ACCEPTED else value

"""The commands that write files: `build`, `train` and `export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from treegen.cli.console import show, show_json, working
from treegen.cli.parameters import JsonOption, ModelArgument
from treegen.driver.arguments import BuildOptions, ExportOptions, TrainOptions

if TYPE_CHECKING:
    from treegen.driver.result import Build


def build(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="DATA_OR_MODEL", help="A table, one table for each class, or a model file."),
    ],
    options: BuildOptions,
    as_json: JsonOption = False,
) -> None:
    """Train or import a model; generate, check and measure its code.

    Writes model.json, model.h, model.hpp, model.rs and report.html; with --board, a PlatformIO project too.
    If a check fails, nothing is written.
    """
    with working() as log:
        from treegen.driver.build import build
        from treegen.driver.checks import FailedBuild
        from treegen.report import page

        try:
            result = build(paths, options, page, log)
        except FailedBuild as failure:
            if as_json:
                show_json(failure.result.as_json())
            raise
    _show(result, as_json)


def train(
    paths: Annotated[list[Path], typer.Argument(metavar="DATA", help="A table, or one for each class.")],
    options: TrainOptions,
    as_json: JsonOption = False,
) -> None:
    """Train a model, measure it on held-out rows, and save it."""
    with working() as log:
        from treegen.driver.train import train

        result = train(paths, options, log)
    _show(result, as_json)


def export(model: ModelArgument, options: ExportOptions, as_json: JsonOption = False) -> None:
    """Write a model as C (the default), C++ or Rust. Needs no compiler.

    The code is not run: `treegen verify` does that, and `treegen build` does both.
    """
    with working() as log:
        from treegen.driver.export import export

        exported, files = export(model, options, log)
    if as_json:
        show_json({"files": files, "written": not options.check, "id": f"{exported.fingerprint:08X}"})
    else:
        show(*(f"{'Up to date:' if options.check else 'Wrote'} {path}" for path in files))


def _show(result: "Build", as_json: bool) -> None:
    if as_json:
        show_json(result.as_json())
    else:
        from treegen.cli.summary import show_summary

        show_summary(result)

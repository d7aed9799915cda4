"""`treegen train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from treegen.cli.console import note, show_json
from treegen.cli.learning import learn
from treegen.cli.opening import is_model
from treegen.cli.options import (
    BudgetOptions,
    ChipOption,
    ColumnOptions,
    FileOptions,
    JsonOption,
    TrainingOptions,
    option,
)
from treegen.cli.output import require_writable, stale_code
from treegen.errors import InputError


def train(
    paths: Annotated[list[Path], typer.Argument(metavar="DATA", help="A table, or one for each class.")],
    columns: ColumnOptions,
    training: TrainingOptions,
    limits: BudgetOptions,
    files: FileOptions,
    output: Annotated[
        Path | None, option("-o --output", "PATH", "A .json file, or a folder. Default: STEM_model.json.")
    ] = None,
    chip: ChipOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model, measure it on held-out rows, and save it."""
    saved = output or Path(f"{paths[0].resolve().stem}_model.json")
    saved = saved if saved.suffix.lower() == ".json" else saved / "model.json"
    require_writable([saved], [*paths, *(training.test or ())])
    if model := next(filter(is_model, paths), None):
        raise InputError(
            f"{model} is a model already. Give a table, or use `treegen build` or `treegen export`."
        )
    if chip and limits.flash is None:
        raise InputError(
            "In training, --chip only says where a budget is measured. Add --flash, or leave it out."
        )

    facts = replace(learn(paths, files, columns, training, limits, chip or "generic")[0], files=(saved,))
    facts.model.save(saved)
    if as_json:
        show_json(facts.as_json())
    else:
        from treegen.cli.summary import show_summary

        show_summary(facts)
    if stale := stale_code(saved.parent, saved.stem, facts.model):
        note(f"Out of date now: {', '.join(map(str, stale))}. Run `treegen export` or `treegen build`.")

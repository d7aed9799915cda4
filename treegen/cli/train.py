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
    CodeOptions,
    ColumnOptions,
    FileOptions,
    JsonOption,
    OptimizeOption,
    TrainingOptions,
    given,
    option,
    refuse,
)
from treegen.cli.output import require_writable, stale_code, stem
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
    optimize: OptimizeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model, measure it on held-out rows, and save it."""
    saved = output or Path(f"{stem(paths[0])}_model.json")
    saved = saved if saved.suffix == ".json" else saved / "model.json"
    require_writable([saved], [*paths, *(training.test or ())])
    if model := next(filter(is_model, paths), None):
        raise InputError(
            f"{model} is a model already. Give a table, or use `treegen build` or `treegen export`."
        )
    code = CodeOptions(chip=chip, optimize=optimize)
    if limits.flash is None:
        refuse(given(code), "training without a --flash budget")

    facts = replace(learn(paths, files, columns, training, limits, code)[0], files=(saved,))
    facts.model.save(saved)
    if as_json:
        show_json(facts.as_json())
    else:
        from treegen.cli.summary import show_summary

        show_summary(facts)
    if facts.search:
        fitting = facts.search.budget.options
        note(
            f"It fits when exported with --chip {fitting.chip} --optimize {fitting.optimize}, and no --data."
        )
    if stale := stale_code(saved.parent, saved.stem, facts.model):
        note(f"Out of date now: {', '.join(map(str, stale))}. Run `treegen export` or `treegen build`.")

"""Reading tables and training on them, as `build` and `train` both do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treegen.cli.console import note, working
from treegen.cli.options import (
    BudgetOptions,
    CodeOptions,
    ColumnOptions,
    FileOptions,
    TrainingOptions,
    given,
    refuse,
    spelled,
)
from treegen.errors import InputError
from treegen.targets import Language

if TYPE_CHECKING:
    from treegen.budget import Budget
    from treegen.report import Build


def learn(
    paths: Sequence[Path],
    files: FileOptions,
    columns: ColumnOptions,
    training: TrainingOptions,
    limits: BudgetOptions,
    code: CodeOptions,
    languages: Sequence[Language] | None = None,
) -> tuple["Build", Any, Any]:
    """Return what training found, then the source and the data that generated code must agree with."""
    with working("Reading") as progress:
        from treegen.importers import convert
        from treegen.report import Build
        from treegen.tables import read_like, read_table
        from treegen.train import as_fitted, train

        settings, budget, dialect = training.settings(), budget_of(limits, code, languages), files.dialect()
        table = read_table(
            paths,
            columns.label,
            drop=columns.drop or (),
            keep=columns.keep or (),
            categorical=columns.categorical or (),
            types=columns.types(),
            dialect=dialect,
            needs_label=settings.model != "anomaly",
        )
        test = read_like(table, training.test, dialect=dialect) if training.test else None
        notes = (*table.notes, *(test.notes if test else ()))
        note(*notes)

        if budget:
            from treegen.budget import fit_table

            progress(f"Searching for the best model in {budget.flash:,} bytes")
            metric = limits.metric or "auto"
            search = fit_table(table, budget, metric=metric, settings=settings, test=test, progress=progress)
            model, source = search.model, search.model
            evaluation, fitted_on, remarks = search.evaluation, search.fitted_on, search.notes
        else:
            progress("Training")
            search, trained = None, train(table, settings, test, progress)
            table = replace(table, features=as_fitted(table.features, settings))
            source, target = trained.estimator, "" if table.label is None else str(table.label.name)
            model = replace(convert(source, table.features), target=target, reading=table.reading)
            evaluation, fitted_on, remarks = trained.evaluation, trained.fitted_on, trained.notes
        note(*remarks)
        rows = model.encode(table.features)
    build = Build(
        model, tuple(paths), rows, evaluation, fitted_on, table.left_out, (*notes, *remarks), search
    )
    return build, source, table.features


def budget_of(
    limits: BudgetOptions, code: CodeOptions, languages: Sequence[Language] | None
) -> "Budget | None":
    if limits.flash is None:
        if asked := given(limits):
            raise InputError(f"{spelled(asked)} is part of a budget. Add --flash.")
        return None
    from treegen.budget import Budget

    refuse(given(code).keys() & {"layout"}, "a --flash budget, where the layout is part of the search")
    # Rust is a little larger, so it holds the model back only where it was asked for by name.
    sized: Sequence[Language] = languages if languages and "rust" in languages else ("c", "cpp")
    chip = code.chip or "generic"
    return Budget(limits.flash, chip, limits.ram, limits.cycles, code.optimize, code.inputs, languages=sized)

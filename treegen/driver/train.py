"""Reading tables, training on them, and saving the model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from treegen.budget import Fit, fit_table
from treegen.driver.arguments import BudgetOptions, CodeOptions, LearningOptions, TrainOptions
from treegen.driver.earlier import origin_of, require_same_numbers, require_same_origin, stem
from treegen.driver.log import Log
from treegen.driver.raw_samples import window_advice
from treegen.driver.record import record_path, stale_code
from treegen.driver.result import Build
from treegen.driver.sources import Opened, is_model, paths_in
from treegen.emit import BACKENDS
from treegen.errors import InputError
from treegen.files import require_writable, write_files
from treegen.model import Budget, dumps
from treegen.options import as_list, given, refuse
from treegen.streams import stream_budget, train_stream
from treegen.tables import Table, read_like, read_table
from treegen.train import Training, as_fitted
from treegen.train import train as fit


def train(tables: Any, options: TrainOptions, log: Log) -> Build:
    """Train a model, measure it on held-out rows, and save it."""
    saved = options.output or Path(f"{stem(tables)}_model.json")
    saved = saved if saved.suffix == ".json" else saved / "model.json"
    require_writable([saved], [*paths_in(tables), *paths_in(options.test)])
    origin = None if options.output else origin_of(tables)
    require_same_origin(saved, origin)
    if model := next(filter(is_model, as_list(tables)), None):
        raise InputError(
            f"{model} is a model already. Give a table, or use `treegen build` or `treegen export`."
        )
    code = CodeOptions(lang=options.lang, chip=options.chip, optimize=options.optimize)
    if options.limits.flash is None:
        refuse(given(code), "training without a `flash` budget")

    result = learn(tables, options, code, log)
    if not options.settings.classes:
        require_same_numbers(saved, result.model)
    # Only a default name needs a record, to keep another table of the same name from taking it.
    record = {record_path(saved): result.record(origin)} if origin else {}
    write_files({saved: dumps(result.model)} | record, obsolete=[record_path(saved)])
    if stale := stale_code(saved.parent, saved.stem, result.model):
        log.note(f"Out of date now: {', '.join(map(str, stale))}. Run `treegen export` or `treegen build`.")
    return replace(result, files=(saved,), notes=tuple(log.notes))


def learn(tables: Any, options: LearningOptions, code: CodeOptions, log: Log) -> Build:
    """Make a model from tables: the one that the settings describe, or the best within a budget."""
    if options.windows.window is not None:
        return _learn_stream(tables, options, code, log)
    refuse(given(options.windows), "training without a `window`")
    settings, budget = options.settings, budget_of(options.limits, code)
    table, test = _read(tables, options, log)
    trained: Fit | Training
    if budget:
        log.progress(f"Searching for the best model in {budget.flash:,} bytes")
        metric = options.limits.metric or "auto"
        trained = search = fit_table(
            table, budget, metric=metric, settings=settings, test=test, progress=log.progress
        )
        opened = Opened(search.model, search.model, table.features)
    else:
        log.progress("Training")
        trained, search = fit(table, settings, test, log.progress), None
        source = trained.model if settings.classes else trained.estimator  # which keeps its own order
        opened = Opened(trained.model, source, as_fitted(table.features, settings))
    log.note(*trained.notes)
    inputs = tuple(paths_in(tables))
    result = Build(opened, inputs, trained.evaluation, trained.fitted_on, table.left_out, search)
    return replace(result, window_advice=window_advice(table))


def _learn_stream(tables: Any, options: LearningOptions, code: CodeOptions, log: Log) -> Build:
    limits, windows = options.limits, options.windows
    refuse(given(limits).keys() & {"metric"}, "windows")
    if limits.flash is None:
        budget = stream_budget(None, code.chip or "generic", limits.ram, limits.cycles)
    else:
        budget = budget_of(limits, code)
    table, test = _read(tables, options, log)
    log.progress("Choosing features and trees")
    trained = train_stream(
        table,
        str(windows.window),
        windows.hop,
        options.settings,
        budget=budget,
        test=test,
        rate=windows.rate,
        progress=log.progress,
    )
    log.note(*trained.notes)
    opened = Opened(trained.model, trained.model, trained.windows, trained.label)
    result = Build(opened, tuple(paths_in(tables)), trained.evaluation, trained.fitted_on, table.left_out)
    return replace(result, familiar=trained.familiar, debouncing=trained.debouncing)


def budget_of(limits: BudgetOptions, code: CodeOptions) -> Budget | None:
    if limits.flash is None:
        if asked := given(limits):
            raise InputError(f"`{next(iter(asked))}` is part of a budget. Add `flash`.")
        return None
    refuse(given(code).keys() & {"layout"}, "a `flash` budget, where the layout is part of the search")
    # Rust is a little larger, so it holds the model back only where it was asked for by name.
    sized = code.lang or [each.name for each in BACKENDS.values() if each.is_header]
    return Budget(
        limits.flash,
        code.chip or "generic",
        limits.ram,
        limits.cycles,
        code.optimize,
        code.inputs,
        languages=sized,
    )


def _read(tables: Any, options: LearningOptions, log: Log) -> tuple[Table, Table | None]:
    log.progress("Reading")
    if not (
        hasattr(tables, "columns")
        or (tables is not None and len(paths_in(tables)) == len(as_list(tables)) > 0)
    ):
        raise InputError(
            f"Cannot learn from this {type(tables).__name__}. Give paths, or a data frame that has the label."
        )
    columns, dialect = options.columns, options.files.dialect()
    table = read_table(
        tables,
        columns.label,
        drop=columns.drop or (),
        keep=columns.keep or (),
        categorical=columns.categorical or (),
        types=columns.types(),
        group=columns.group,
        recording=columns.recording,
        dialect=dialect,
        needs_label=options.settings.model != "anomaly",
    )
    test = None if options.test is None else read_like(table, options.test, dialect=dialect)
    log.note(*table.notes, *(test.notes if test else ()))
    return table, test

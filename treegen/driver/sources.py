"""Opening a model, with the rows that came with it. Each may be in a file or in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treegen.driver.arguments import SourceOptions
from treegen.driver.log import Log
from treegen.errors import InputError
from treegen.importers import (
    Disagreement,
    convert,
    disagreement,
    import_source,
    is_model_file,
    open_source,
    saved_model_in,
    with_hard_voting,
)
from treegen.model import Model, Rows, renumber
from treegen.options import as_list

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Opened:
    model: Model
    source: Any
    """What the model must agree with: an estimator, its Oracle, or the Model itself."""
    data: Any = None
    """The user's rows, as the source takes them."""
    labels: "pd.Series[Any] | None" = None
    path: Path | None = None
    """The model's file, also where a folder was named."""
    hard_voting: Disagreement | None = None
    recordings: "Sequence[pd.DataFrame]" = ()
    """For a stream, all the samples that were read. `data` has only some of their windows."""

    @cached_property
    def rows(self) -> Rows | None:
        return None if self.data is None else self.model.encode(self.data)


def paths_in(given: Any) -> list[Path]:
    """Return the files that were given, and none for something in memory."""
    return [Path(each) for each in as_list(given) if isinstance(each, str | PathLike)]


def is_model(given: Any) -> bool:
    """Tell a model from a table."""
    if not isinstance(given, str | PathLike):
        return hasattr(given, "predict") or hasattr(given, "fit")
    if not (path := Path(given)).exists():
        raise InputError(f"There is no file {path}. Check the path.")
    files = path.glob("*.json") if path.is_dir() else [path]
    return any(each.is_file() and is_model_file(each) for each in files)  # a look would use up part of a pipe


def open_model(given: Any, data: Any, options: SourceOptions, log: Log, voting: str = "soft") -> Opened:
    """Open a model, its file or a folder that `build` wrote, and read `data` as it needs."""
    log.progress("Opening")
    path, source = next(iter(paths_in(given)), None), given
    if path:
        path = saved_model_in(path) if path.is_dir() else path
        source = open_source(path, allow_pickle=options.opening.allow_pickle)
    files, fitted_on = paths_in(data), options.opening.fitted_on
    read = read_rows(convert(source, fitted_on=fitted_on), files, options, log) if files else None
    with log.noting_warnings():
        oracle = import_source(source, read.data if read else data, fitted_on, has_dtypes=not files)
    opened = replace(read or Opened(oracle.model, oracle, data), model=oracle.model, source=oracle, path=path)
    if voting == "soft":
        return opened
    voted = with_hard_voting(opened.model)
    changes = None if opened.rows is None else disagreement(opened.model, voted, opened.rows)
    log.note(str(changes or "Hard voting changes some answers. Pass `data` to measure how many."))
    return replace(opened, model=voted, source=voted, hard_voting=changes)


def read_rows(model: Model, given: Any, options: SourceOptions, log: Log) -> Opened:
    """Read files or a frame for a model. For a stream, its windows are the rows."""
    from treegen.tables import read_for  # slow to import, and a bare export needs none of it

    stream = model.stream
    columns = replace(model, features=stream.inputs, named=stream.named, stream=None) if stream else model
    table = read_for(columns, given, label=options.label, dialect=options.files.dialect())
    log.note(*table.notes)
    if not columns.named:  # the names x0, x1, ... would be taken for real ones
        table = replace(table, features=table.features.set_axis(range(len(columns.features)), axis=1))
    if not stream:
        return Opened(model, model, table.features, table.label)
    from treegen.driver.raw_samples import each_recording, recordings_for, some_windows

    found, notes = recordings_for(stream, table)
    log.note(*notes)
    return Opened(model, model, *some_windows(stream, found), recordings=each_recording(stream, found))


def renumbered(opened: Opened, classes: Sequence[Any], log: Log) -> Opened:
    before, after = opened.model, renumber(opened.model, classes)
    if after == before:
        return opened
    if len(after.trees) > 1 and after.link == "identity":
        rows = opened.rows
        count = (
            "" if rows is None else f", as on {(before.answers(rows) != after.answers(rows)).sum():,} rows"
        )
        log.note(f"A draw between classes now goes to the first in the new order{count}.")
    return replace(opened, model=after, source=after)

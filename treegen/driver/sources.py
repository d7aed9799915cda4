"""Opening a model, with the rows that came with it. Each may be in a file or in memory."""

from dataclasses import dataclass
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
from treegen.model import Model, Rows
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
    path, source, labels = next(iter(paths_in(given)), None), given, None
    if path:
        path = saved_model_in(path) if path.is_dir() else path
        source = open_source(path, allow_pickle=options.opening.allow_pickle)
    files, fitted_on = paths_in(data), options.opening.fitted_on
    if files:
        data, labels = _read_rows(convert(source, fitted_on=fitted_on), files, options, log)
    with log.noting_warnings():
        oracle = import_source(source, data, fitted_on, has_dtypes=not files)
    model = oracle.model
    if voting == "soft":
        return Opened(model, oracle, data, labels, path)
    voted = with_hard_voting(model)
    changes = None if data is None else disagreement(model, voted, model.encode(data))
    log.note(str(changes or "Hard voting changes some answers. Pass `data` to measure how many."))
    return Opened(voted, voted, data, labels, path, changes)


def _read_rows(model: Model, files: list[Path], options: SourceOptions, log: Log) -> tuple[Any, Any]:
    from treegen.tables import read_for  # slow to import, and a bare export needs none of it

    table = read_for(model, files, label=options.label, dialect=options.files.dialect())
    log.note(*table.notes)
    if model.named:
        return table.features, table.label
    # The names x0, x1, ... would be taken for real ones.
    return table.features.set_axis(range(len(model.features)), axis=1), table.label

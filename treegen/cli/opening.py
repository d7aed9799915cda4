"""Opening a model, with the data that came with it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treegen.cli.console import note, working
from treegen.cli.options import FileOptions
from treegen.errors import InputError

if TYPE_CHECKING:
    from treegen.importers import Disagreement
    from treegen.model import Model, Rows
    from treegen.tables import Table


@dataclass(frozen=True)
class Opened:
    path: Path
    """The model's file, also where a folder was named."""
    model: "Model"
    source: Any
    """What the model must agree with: another library's estimator, or the Model itself."""
    table: "Table | None"
    notes: tuple[str, ...]
    hard_voting: "Disagreement | None"

    @property
    def data(self) -> Any:
        return None if self.table is None else self.table.features

    @property
    def rows(self) -> "Rows | None":
        return None if self.table is None else self.model.encode(self.table.features)


def is_model(path: Path) -> bool:
    from treegen.importers import is_model_file

    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    files = path.glob("*.json") if path.is_dir() else [path]
    return any(each.is_file() and is_model_file(each) for each in files)  # a look would use up part of a pipe


def open_model(
    path: Path,
    data: Sequence[Path] | None,
    files: FileOptions,
    *,
    label: str | None = None,
    allow_pickle: bool = False,
    voting: str = "soft",
) -> Opened:
    """Open a model file or a folder that `build` wrote, read `data` as it needs, and print any notes."""
    with working("Opening"):
        from treegen.importers import (
            convert,
            depends_on_rows,
            disagreement,
            open_source,
            saved_model_in,
            with_hard_voting,
        )

        if path.is_dir():
            path = saved_model_in(path)
        source = open_source(path, allow_pickle=allow_pickle)
        model, table, notes, hard_voting = convert(source), None, [], None
        if data:
            from treegen.tables import read_for

            table = read_for(model, data, label=label, dialect=files.dialect())
            if not model.named:  # the names x0, x1, ... would be taken for real ones
                table = replace(table, features=table.features.set_axis(range(len(model.features)), axis=1))
            with warnings.catch_warnings(record=True) as caught:
                model = convert(source, table.features)
            notes += [*table.notes, *(str(warning.message) for warning in caught)]
        elif depends_on_rows(source):
            notes.append(
                f"{path} reads float64, so a reading that lies on a limit may go the other way as a float. "
                "Pass your rows as data, and they decide."
            )
        if voting == "hard":
            exact = model
            model = source = with_hard_voting(exact)
            hard_voting = disagreement(exact, model, exact.encode(table.features)) if table else None
            notes.append(
                str(hard_voting or "Hard voting changes some answers. Pass --data to measure how many.")
            )
    note(*notes)
    return Opened(path, model, source, table, tuple(notes), hard_voting)

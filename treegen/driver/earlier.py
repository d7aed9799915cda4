"""What an earlier run left where this one will write, and what of it must not be lost."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from treegen.driver.record import read_record
from treegen.driver.sources import paths_in
from treegen.errors import InputError
from treegen.model import Model, load
from treegen.model.wording import listed, quote

FOLDER_SUFFIX = "_treegen"


def stem(given: Any) -> str:
    """Name the output after the first input."""
    names = (
        path.resolve().name if path.is_dir() else path.name.removesuffix(".gz") for path in paths_in(given)
    )
    return Path(next(names, "")).stem or "model"


def origin_of(given: Any, model: Model | None = None) -> str | None:
    """Tell inputs apart: a file by its path from here, and anything else by its model's columns."""
    if paths := paths_in(given):
        path, here = paths[0].resolve(), Path.cwd()
        return Path(os.path.relpath(path, here) if path.drive == here.drive else path).as_posix()
    columns = model and (model.stream.inputs if model.stream else model.features)
    return f"the columns {listed([each.name for each in columns], len(columns))}" if columns else None


def require_same_origin(saved: Path, origin: str | None) -> None:
    """pump/data.csv and fan/data.csv give one default name, and must not replace each other's model."""
    record = read_record(saved) if origin and saved.exists() else None
    if record and record.origin not in (None, origin):
        raise InputError(
            f"{saved} was made from {record.origin}, and would be replaced by a model of other data. "
            "Name another place with `output`, or this one to replace it."
        )


def require_same_numbers(saved: Path, model: Model, outputs: Iterable[Path] = ()) -> None:
    """Firmware logs and sends class numbers, so a rebuild may add to them, and must not move them."""
    earlier: Sequence[str] = ()
    if (record := read_record(saved)) and any(path.exists() for path in outputs):
        earlier = record.classes
    else:
        with suppress(InputError):  # nothing is there, or nothing that has classes to keep
            earlier = [str(label) for label in load(saved).classes]
    now = [str(label) for label in model.classes]
    before = {label: number for number, label in enumerate(earlier)}
    if before.keys().isdisjoint(now) or now[: len(earlier)] == [*earlier[: len(now)]]:
        return
    number, label = next(pair for pair in enumerate(now) if earlier[pair[0]] != pair[1])
    kept = [*earlier, *(label for label in now if label not in before)]
    raise InputError(
        f"Class number {number} was {quote(earlier[number])} last time, and would become {quote(label)}. "
        f"To keep the numbers, pass `classes={kept!r}`. To change them, give `classes` the new order: "
        f"{listed(now)}."
    )

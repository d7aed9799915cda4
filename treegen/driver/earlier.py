"""What an earlier run left where this one will write, and what of it must not be lost."""

from contextlib import suppress
from pathlib import Path

from treegen.driver.record import read_record, spelled_from_here
from treegen.errors import InputError
from treegen.model import Model, load
from treegen.model.wording import listed, quote

FOLDER_SUFFIX = "_treegen"


def stem(path: Path | None) -> str:
    """Name the output after an input."""
    return (
        path and Path(path.resolve().name if path.is_dir() else path.name.removesuffix(".gz")).stem
    ) or "model"


def require_same_input(saved: Path, named_after: Path | None) -> None:
    """pump/data.csv and fan/data.csv give one default name, and must not replace each other's model."""
    record = read_record(saved) if named_after and saved.exists() else None
    if named_after and record and record.named_after not in (None, spelled_from_here(named_after)):
        raise InputError(
            f"{saved} holds the model of {record.named_after}, which {named_after} would replace. "
            "Name another place with `output`, or this one to replace it."
        )


def require_same_numbers(saved: Path, model: Model) -> None:
    """Firmware logs and sends class numbers, so a rebuild may add to them, and must not move them."""
    earlier: list[str] = []
    with suppress(InputError):  # nothing is there, or nothing that has classes to keep
        earlier = [str(label) for label in load(saved).classes]
    now = [str(label) for label in model.classes]
    before = {label: number for number, label in enumerate(earlier)}
    if before.keys().isdisjoint(now) or now[: len(earlier)] == earlier[: len(now)]:
        return
    number, label = next(pair for pair in enumerate(now) if earlier[pair[0]] != pair[1])
    kept = [*earlier, *(label for label in now if label not in before)]
    raise InputError(
        f"Class number {number} is {quote(earlier[number])} in {saved}, and would become {quote(label)}. "
        f"To keep the numbers, pass `classes={kept!r}`. To change them, give `classes` the new order: "
        f"{listed(now)}."
    )

"""`treegen bench`."""

from typing import TYPE_CHECKING, Annotated

from treegen.cli.console import grid, note, show, show_json, working
from treegen.cli.opening import open_model
from treegen.cli.options import (
    AllowPickleOption,
    ChipsOption,
    DataArgument,
    FileOptions,
    JsonOption,
    LabelOption,
    LanguagesOption,
    ModelArgument,
    OptimizeOption,
    option,
)
from treegen.errors import CheckError
from treegen.targets import LAYOUTS, LayoutName

if TYPE_CHECKING:
    from treegen.verification import Cost


def bench(
    model: ModelArgument,
    files: FileOptions,
    data: DataArgument = None,
    chip: ChipsOption = None,
    languages: LanguagesOption = None,
    layout: Annotated[
        list[LayoutName] | None, option("--layout", None, "Only this layout. May be repeated.")
    ] = None,
    optimize: OptimizeOption = None,
    label: LabelOption = None,
    allow_pickle: AllowPickleOption = False,
    as_json: JsonOption = False,
) -> None:
    """Measure the flash, RAM and time of each layout on simulated chips."""
    from treegen import verification
    from treegen.chips import with_install

    opened = open_model(model, data, files, label=label, allow_pickle=allow_pickle)
    with working("Measuring") as progress:
        costs = verification.bench(
            opened.model,
            opened.data,
            chip or (),
            languages or ["c"],
            layout or LAYOUTS,
            optimize or "speed",
            progress,
        )
    longest = verification.longest_path(opened.model)
    if as_json:
        show_json({"longest_path": longest, "costs": costs})
    elif measured := [cost for cost in costs if cost.flash is not None]:
        _show_costs(measured, longest, "of your rows" if data else "rows made up from the model")

    gaps: dict[str, list[str]] = {}
    for cost in costs:
        if cost.reason:
            why = with_install(cost.reason, cost.install)
            gaps.setdefault(why, []).append(f"{cost.layout} on {cost.target}")
    note(*(f"{', '.join(dict.fromkeys(places))}: {why}" for why, places in gaps.items()))
    if all(cost.flash is None for cost in costs):
        raise CheckError("Nothing could be measured.")


def _show_costs(costs: list["Cost"], longest: int, rows: str) -> None:
    from treegen.verification import LANGUAGE_TITLES

    lines = [
        (
            cost.target,
            LANGUAGE_TITLES[cost.language],
            cost.layout,
            *(
                "-" if figure is None else f"{figure:,.0f}"
                for figure in (cost.flash, cost.ram, cost.mean, cost.worst)
            ),
            cost.unit or "",
        )
        for cost in costs
    ]
    headings = "chip", "language", "layout", "flash", "RAM", "mean", "worst seen", "counted in"
    show(
        grid(lines, headings, "lllrrrrl"),
        "",
        "Simulated, for predict alone. Flash and RAM, with the stack, are bytes.",
    )
    if count := max(cost.rows for cost in costs):
        show(f"The mean is over {count:,} {rows}.")
    show(f"The model's longest path has {longest:,} split{'s' * (longest != 1)}.")

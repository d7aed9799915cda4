"""The commands that run generated code, `verify`, `bench` and `flash`, and `doctor` for their tools."""

from typing import TYPE_CHECKING

from treegen.cli.console import STATUS_STYLES, grid, note, show, show_json, text, working
from treegen.cli.parameters import DataArgument, JsonOption, ModelArgument
from treegen.driver.arguments import BenchOptions, FlashOptions, VerifyOptions
from treegen.errors import CheckError

if TYPE_CHECKING:
    from treegen.deploy import BoardRun, Firmware
    from treegen.driver.bench import Benchmark


def verify(
    model: ModelArgument, options: VerifyOptions, data: DataArgument = None, as_json: JsonOption = False
) -> None:
    """Compile generated code as it is on disk, run it, and compare its answers with the model's."""
    if options.port:
        with working() as log:
            from treegen.driver.flash import verify_board

            run = verify_board(model, data, options, log)
        show_json(run.as_json()) if as_json else _show_run(run)
        run.report.require()
        return
    with working() as log:
        from treegen.driver.verify import require_passed, verify

        report = verify(model, data, options, log)
    # What a failed check got wrong is in the error.
    lines = [
        (check.title, text(check.status, STATUS_STYLES[check.status]), check.detail.partition("\n")[0])
        for check in report.checks
    ]
    show_json(report.as_json()) if as_json else show(grid(lines))
    require_passed(report, options)


def bench(
    model: ModelArgument, options: BenchOptions, data: DataArgument = None, as_json: JsonOption = False
) -> None:
    """Measure the flash, RAM and time of each layout on simulated chips."""
    with working() as log:
        from treegen.driver.bench import bench

        found = bench(model, data, options, log)
    if as_json:
        show_json(found)
    if all(cost.flash is None for cost in found.costs):
        raise CheckError("Nothing could be measured.")
    if not as_json:
        _show_costs(found, "of your rows" if data else "rows made up from the model")


def flash(model: ModelArgument, options: FlashOptions, as_json: JsonOption = False) -> None:
    """Replace a board's program with the model, send it rows, and compare its answers with Python's."""
    with working() as log:
        from treegen.driver.flash import flash

        flashed = flash(model, options, log)
    if as_json:
        show_json(flashed.as_json())
    elif flashed.run:
        _show_run(flashed.run, flashed.firmware)
    else:
        show(grid([*_sizes(flashed.firmware), ("Image", str(flashed.firmware.image))]))
    if flashed.run:
        flashed.run.report.require()


def doctor(as_json: JsonOption = False) -> None:
    """List the compilers and simulators that were found, and how to install the others."""
    from treegen.chips import survey
    from treegen.deploy import platformio

    findings = survey(("boards", "PlatformIO", lambda: " ".join(platformio.command())))
    if as_json:
        show_json({"tools": findings})
        return
    # One line serves all the purposes that a target meets with the same tool.
    purposes: dict[tuple[str, str | None], list[str]] = {}
    for finding in findings:
        purposes.setdefault((finding.target, finding.found), []).append(finding.purpose)
    lines = [
        (target, ", ".join(uses), found or text("missing", "yellow"))
        for (target, found), uses in purposes.items()
    ]
    show(grid(lines, ("target", "for", "found")), "")
    commands = dict.fromkeys(finding.install for finding in findings if not finding.found)
    show(
        "To install what is missing:" if commands else "Nothing is missing.",
        *(f"  {each}" for each in commands),
    )


def _show_costs(found: "Benchmark", rows: str) -> None:
    from treegen.emit import BACKENDS
    from treegen.report import sentences

    costs, longest = [cost for cost in found.costs if cost.flash is not None], found.longest_path
    lines = [(own.target, BACKENDS[own.language].title, own.layout, *sentences.figures(own)) for own in costs]
    show(
        grid(lines, ("chip", "language", "layout", *sentences.COST_HEADINGS), "lllrrrrrl"),
        "",
        "Simulated, for predict alone or, in a stream, from one answer to the next. RAM includes the stack.",
        *sentences.missing_bounds(costs),
    )
    if count := max(cost.rows for cost in costs):
        show(f"The mean is over {count:,} {rows}.")
    show(f"The model's longest path has {longest:,} split{'s' * (longest != 1)}.")


def _show_run(run: "BoardRun", firmware: "Firmware | None" = None) -> None:
    """Print how a board did. What it got wrong is in the error that `Report.require` raises."""
    (check,) = run.report.checks
    if check.status == "passed":
        verdict = text(f"The board agrees with Python on {check.detail}.", "green")
    else:
        verdict = text(f"The board failed. {check.reason}", "bold red")
    time = (
        f"{run.mean_microseconds:,.2f} us a prediction on average, {run.worst_microseconds:,.2f} us at most"
    )
    show(grid([*(_sizes(firmware) if firmware else []), ("Port", run.port), ("Time", time)]), verdict)
    if run.repeats:
        note(f"Messages that were damaged or lost on the line, and sent again: {run.repeats:,}.")


def _sizes(firmware: "Firmware") -> list[tuple[str, str]]:
    sizes = [
        (memory, f"{use.used:,} of {use.available:,} bytes" if use else "not reported by this platform")
        for memory, use in (("Flash", firmware.flash), ("RAM", firmware.ram))
    ]
    return [("Board", f"{firmware.board.name}, with the model and its serial checker"), *sizes]

"""`treegen flash`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from treegen.cli.console import grid, note, show, show_json, text, working
from treegen.cli.opening import open_model
from treegen.cli.options import (
    AllowPickleOption,
    DataOption,
    FileOptions,
    InputsOption,
    JsonOption,
    LabelOption,
    LanguageOption,
    LayoutOption,
    ModelArgument,
    OptimizeOption,
    option,
)
from treegen.cli.output import FOLDER_SUFFIX, default_folder
from treegen.errors import InputError

if TYPE_CHECKING:
    from treegen.deploy import BoardRun, Firmware


def flash(
    model: ModelArgument,
    board: Annotated[str, option("--board", "ID", "A PlatformIO board id, such as uno.")],
    files: FileOptions,
    port: Annotated[
        str | None, option("--port", "PORT", "The board's serial port. Default: the only one that fits.")
    ] = None,
    upload_port: Annotated[
        str | None, option("--upload-port", "PORT", "The uploader's drive or probe, if it is not --port.")
    ] = None,
    build_only: Annotated[
        bool, option("--build-only", None, "Build the firmware and give its size. Upload nothing.")
    ] = False,
    rows: Annotated[
        int | None, option("--rows", "N", "Most rows to send. Default: about a minute's worth.")
    ] = None,
    output: Annotated[
        Path | None, option("-o --output", "DIR", "Where to keep the project. Default: STEM_treegen.")
    ] = None,
    data: DataOption = None,
    language: LanguageOption = None,
    optimize: OptimizeOption = None,
    layout: LayoutOption = None,
    inputs: InputsOption = None,
    label: LabelOption = None,
    allow_pickle: AllowPickleOption = False,
    as_json: JsonOption = False,
) -> None:
    """Replace a board's program with the model, send it rows, and compare its answers with Python's."""
    from treegen import deploy
    from treegen.emit import generate
    from treegen.layouts import Options

    if build_only and (port or upload_port or rows is not None):
        raise InputError("--build-only talks to no board. Leave out --port, --upload-port and --rows.")
    if rows is not None and rows < 1:
        raise InputError("--rows must be 1 or more.")
    target = deploy.find_board(board)
    opened = open_model(model, data, files, label=label, allow_pickle=allow_pickle)
    if not build_only:
        port = deploy.free_port(target, port)  # before the long wait for a build

    run = None
    with working(
        f"Building for the {target.name}; the first time, PlatformIO downloads its tools"
    ) as progress:
        options = Options(target.chip, optimize or "speed", layout, inputs)
        code = generate(opened.model, language=language or "c", options=options, rows=opened.rows)
        firmware = deploy.build_firmware(code, target, output or _folder_for(model))
        if not build_only:
            run = deploy.flash(
                firmware,
                port,
                opened.source,
                opened.data,
                upload_port=upload_port,
                most_rows=rows,
                progress=progress,
            )

    if as_json:
        show_json(firmware.as_json() | (run.as_json() if run else {}))
    elif run:
        show_run(run, firmware)
    else:
        show(grid([*_sizes(firmware), ("Image", str(firmware.image))]))
    if run:
        run.report.require()


def show_run(run: "BoardRun", firmware: "Firmware | None" = None) -> None:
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


def _folder_for(model: Path) -> Path:
    """Stay in the folder that `build` made, if the model is in one."""
    if model.is_dir():
        return model
    return model.parent if model.absolute().parent.name.endswith(FOLDER_SUFFIX) else default_folder(model)

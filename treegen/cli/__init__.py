"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from treegen.cli.check_commands import bench, doctor, flash, verify
from treegen.cli.console import prepare_streams
from treegen.cli.make_commands import build, export, train
from treegen.cli.model_commands import explain, predict
from treegen.cli.record_command import record
from treegen.cli.wiring import SectionedCommand, as_command
from treegen.version import VERSION

COMMANDS = {
    command.__name__: command
    for command in (record, build, train, export, predict, explain, verify, bench, flash, doctor)
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit: with 0, with 1 for a failed check, or with 2 for bad input."""
    if arguments is None:
        _prepare_process()
    words = list(sys.argv[1:] if arguments is None else arguments)
    prepare_streams()
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})(_treegen)
    for name, function in COMMANDS.items():
        app.command(name, cls=SectionedCommand)(as_command(function, is_wanted=name in words))
    match words:
        case [] | ["-h" | "--help"]:
            print(_help(app))
        case [name, "-h" | "--help"] if name in COMMANDS:
            print(_help(app, name))
        case _:
            app(arguments, prog_name="treegen")  # given None, it also expands *.csv on Windows


def _prepare_process() -> None:
    # Imports and large models make millions of objects that live on, and each collection visits them again.
    gc.set_threshold(200_000)
    # A closed terminal or a cancelled job must clean up as Ctrl-C does, or PlatformIO would build on.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _help(app: typer.Typer, name: str | None = None) -> str:
    """Parse nothing: Typer imports Pydantic to read even the value of --help, which doubles the wait."""
    group: Any = typer.main.get_command(app)
    context = group.context_class(group, info_name="treegen", **group.context_settings)
    if name:
        context = group.context_class(group.commands[name], context, name)
    return str(context.get_help())


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"treegen {VERSION}")
        raise typer.Exit


def _treegen(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Compile decision trees to C, C++ and Rust that answer on a chip as Python does.

    Start with `treegen build sensors.csv`. `treegen COMMAND --help` lists a command's options.
    """

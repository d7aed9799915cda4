"""From a plain function to a command: its groups of options, its help, and its exit status."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from treegen.cli.console import complain, note
from treegen.errors import CheckError, TreegenError
from treegen.options import Option, assemble, declared

_FAILED_CHECK, _BAD_INPUT = 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


class SectionedCommand(TyperCommand):
    """Plain help, under each option's panel as a heading. Typer's Rich help takes three times as long."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                sections["Arguments"].append((str(parameter.metavar), getattr(parameter, "help", "")))
            elif record := parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or "Options", []).append(
                    record
                )
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def as_command(function: Callable[..., None], is_wanted: bool) -> Callable[..., None]:
    """Give Typer each option of a dataclass parameter, and give the function the dataclass.

    Typer prepares every option of every command on each run, so a command that is not wanted shows none.
    """
    own = signature(function).parameters.values() if is_wanted else ()
    groups: dict[str, Any] = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
    options = {option.name: option for group in groups.values() for option in declared(group)}
    plain = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in own if each.name not in groups]
    parameters = [*plain, *map(_parameter, options.values())]

    def command(**given: Any) -> None:
        with _stopping_cleanly():
            values = {name: given.pop(name) for name in options}
            for name, option in options.items():
                if option.is_one_list and values[name] is not None:
                    values[name] = tuple(option.split(values[name]))
            function(**given, **{name: assemble(group, values) for name, group in groups.items()})

    command.__doc__ = function.__doc__
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _parameter(option: Option) -> Parameter:
    """Typer gives None for what was not typed, so that the defaults stay in the dataclass."""
    flags, kind = option.flags, str if option.is_one_list else option.type
    if kind in (bool, bool | None) and option.default is not False:
        flags = [f"{flags[0]}/--no-{flags[0][2:]}"]
    shown = typer.Option(
        *flags,
        metavar=option.help.metavar,
        help=option.help.words,
        rich_help_panel=option.heading,
        show_default=False,
    )
    if option.is_required:
        return Parameter(option.name, Parameter.KEYWORD_ONLY, annotation=Annotated[kind, shown])
    return Parameter(
        option.name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, shown]
    )


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where: note(str(message))
            yield
        sys.stdout.flush()
    except TreegenError as error:
        _stop(str(error), _FAILED_CHECK if isinstance(error, CheckError) else _BAD_INPUT)
    except KeyboardInterrupt:
        _stop("Interrupted.", _INTERRUPTED)
    except MemoryError:
        _stop("There is not enough memory. Use fewer rows or columns, or a smaller model.", _BAD_INPUT)
    except BrokenPipeError:
        _discard_output()
        sys.exit(_PIPE_CLOSED)
    except OSError as error:
        if not error.filename:
            _discard_output()
        _stop(
            f"Cannot use {error.filename or 'a file or the output'}: {error.strerror or error}.", _BAD_INPUT
        )


def _stop(message: str, status: int) -> NoReturn:
    complain(message)
    sys.exit(status)


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would report the same failure again."""
    if sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())

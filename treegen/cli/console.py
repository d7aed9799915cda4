"""Results go to standard output; notes, progress and errors go to standard error.

No string is ever read as Rich markup, and control characters are spelled out, so users' text stays text.
"""

import io
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from treegen.driver.arguments import with_flags
from treegen.driver.log import Log

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.table import Table
    from rich.text import Text

STATUS_STYLES = {"passed": "green", "failed": "bold red", "not run": "yellow", "compiled": "yellow"}
_PIPE_WIDTH = 110
_FORMULA = re.compile(
    r"\s*([=@]|[+-](?!([\d.]+([eE][+-]?\d+)?)?$))"
)  # a signed number or a lone sign is none
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # and direction overrides


def prepare_streams() -> None:
    """Files and pipes get UTF-8. A terminal keeps its encoding, and sees escapes for what it cannot show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def safe(words: object) -> str:
    """Spell out what a terminal would obey, but for the line break."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(words))


def as_cell(label: object) -> str:
    """Keep a label on one line, and put a quote mark before what a spreadsheet would run as a formula."""
    words = safe(label).replace("\n", "\\n")
    return f"'{words}" if _FORMULA.match(words) else words


def text(words: object, style: str = "") -> "Text":
    from rich.text import Text

    return Text(safe(words), style)


def grid(rows: Iterable[Sequence["str | Text"]], headings: Sequence[str] = (), align: str = "") -> "Table":
    """Lay out rows in columns, with no rules. `align` has an `l` or an `r` for each column, as in "lrr"."""
    from rich.table import Table

    cells = [[text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    table = Table(box=None, show_header=bool(headings), header_style="dim", pad_edge=False)
    for place in range(max(map(len, [headings, *cells]))):
        heading = text(headings[place] if headings else "")
        table.add_column(
            heading, justify="right" if align[place:].startswith("r") else "left", overflow="fold"
        )
    for row in cells:
        table.add_row(*row)
    return table


def show(*results: "RenderableType") -> None:
    """Print results, each from a new line. A plain string is printed whole, never wrapped."""
    for result in results:
        if isinstance(result, str):
            print(safe(result))
            continue
        console = _console(sys.stdout)
        with console.capture() as capture:
            console.print(result)
        print("\n".join(line.rstrip(" ") for line in capture.get().removesuffix("\n").split("\n")))


def show_json(value: Any) -> None:
    """Print one JSON document. Dataclasses, paths and NumPy's values are converted; NaN becomes null."""
    import msgspec

    def convert(unknown: Any) -> Any:
        return unknown.tolist() if hasattr(unknown, "tolist") else str(unknown)

    print(msgspec.json.format(msgspec.json.encode(value, enc_hook=convert)).decode())


def note(*lines: str) -> None:
    for line in lines:
        _tell("note:", "yellow", line)


def complain(message: str) -> None:
    _tell("error:", "bold red", message)


@contextmanager
def working() -> Iterator[Log]:
    """Print a job's notes as they come, and show its progress on a terminal."""
    if not sys.stderr.isatty():
        yield Log(on_note=note)
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(24), TaskProgressColumn()
    console = _console(sys.stderr)
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def update(news: str | float) -> None:
            if isinstance(news, str):
                bar.tasks[0].total = None
                bar.update(task, description=safe(news))
            else:  # a task that reaches its total stops its clock
                bar.update(task, total=1.0, completed=min(news, math.nextafter(1, 0)))

        yield Log(update, note)


def _tell(prefix: str, style: str, words: str) -> None:
    words = with_flags(words)
    if sys.stderr.isatty():
        _console(sys.stderr).print(text(prefix, style), text(words), soft_wrap=True)
    else:
        print(prefix, safe(words), file=sys.stderr)


@cache
def _console(stream: Any) -> "Console":
    from rich.console import Console

    width = None if stream.isatty() else _PIPE_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)

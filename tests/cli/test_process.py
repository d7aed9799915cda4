"""What only a real process shows: its imports, its streams and its signals."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.cli import treegen
from treegen import __version__, cli
from treegen.cli import COMMANDS

TREEGEN = [sys.executable, "-m", "treegen"]


def running_in_group(group):
    """The dead stay listed until init collects them, which in a container may be never."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat=,comm="], text=True)
    rows = (line.split(maxsplit=2) for line in listing.splitlines())
    return [name for pgid, state, name in rows if int(pgid) == group and not state.startswith("Z")]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *TREEGEN[1:], *arguments]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in timings.splitlines()}


def read_terminal(terminal, until=None):
    shown = b""
    with suppress(OSError):  # Linux reports the other end's closing so
        while not (until and until in shown) and (more := os.read(terminal, 4096)):
            shown += more
    return shown


def start_on_terminal(*arguments, **variables):
    terminal, inside = pty.openpty()
    process = subprocess.Popen(
        [*TREEGEN, *map(str, arguments)],
        stdout=inside,
        stderr=inside,
        env=os.environ | {"TERM": "xterm"} | variables,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    os.close(inside)
    return process, terminal


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_listed_and_has_help(command):
    assert f"\n  {command} " in treegen().out
    result = treegen(command, "--help")
    assert result.status == 0 and "Options:" in result.out


def test_the_version_and_mistyped_options():
    assert treegen("--version").out == f"treegen {__version__}\n"
    assert treegen("build", "x.csv", "--chip", "z80").status == treegen("biuld").status == 2


def test_help_imports_nothing_slow():
    modules = imported_by("build", "--help")
    assert "typer" in modules and not modules & {"numpy", "pandas", "pydantic", "rich.console", "jinja2"}


@pytest.mark.parametrize("arguments", [("predict", "pump.json", "pump.csv"), ("export", "pump.json")])
def test_a_saved_model_needs_no_scikit_learn(pump_json, arguments):
    modules = imported_by(*arguments)
    assert "numpy" in modules and "sklearn" not in modules


def test_a_closed_pipe_ends_it_quietly(pump_json):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*TREEGEN, "explain", pump_json], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_terminal_that_is_not_utf_8_gets_the_whole_summary():
    Path("melons.csv").write_text("色泽,好瓜\n" + "青绿,是\n浅白,否\n" * 5, encoding="utf-8")
    treegen("train", "melons.csv")
    process, terminal = start_on_terminal(
        "build", "melons_model.json", "--checks=none", PYTHONIOENCODING="ascii"
    )
    shown = read_terminal(terminal).decode("ascii")
    assert process.wait() == 0 and "\\u9752\\u7eff" in shown and "+-- " in shown and "model_predict" in shown


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_file_and_no_process(pump_json, tmp_path, number):
    (scratch := tmp_path / "scratch").mkdir()
    process, terminal = start_on_terminal("build", pump_json, "-o", "out", TMPDIR=str(scratch))
    read_terminal(terminal, until=b"Checking")
    os.killpg(process.pid, number)
    shown = read_terminal(terminal)
    assert process.wait() == 130 and b"Interrupted" in shown and b"Traceback" not in shown
    assert not Path("out").exists() and not list(scratch.glob("treegen-*"))
    deadline = time.monotonic() + 10  # a compiler's children get the signal too, and take a moment to go
    while running_in_group(process.pid) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert running_in_group(process.pid) == []


def test_typer_reads_a_real_process_s_arguments_so_that_windows_gets_wildcards(monkeypatch):
    given = []
    monkeypatch.setattr(sys, "argv", ["treegen", "train", "*.csv"])
    monkeypatch.setattr(cli, "_prepare_process", lambda: None)
    monkeypatch.setattr("typer.Typer.__call__", lambda app, arguments, **_: given.append(arguments))
    cli.main()
    assert given == [None]

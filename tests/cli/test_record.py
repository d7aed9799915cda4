"""Recording from a pseudo-terminal that plays a board."""

import os
import pty
import signal
import threading
import time
import tty
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.cli import treegen
from treegen.deploy.printed_lines import PrintedLines
from treegen.driver import record_samples
from treegen.tables import read_table

BOOT = (
    b"\xfe\x00ets Jun  8 2016 00:22:57\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\nlen:4\r\n3\r\n2\r\n1\r\nGo\r\n"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def board(printed, then="wait"):
    """Print once the port has been heard to be silent. Then wait, unplug, or press Ctrl-C."""
    near, far = pty.openpty()
    tty.setraw(far)
    listening, heard, feed = threading.Event(), bytearray(), PrintedLines.feed

    def overhear(self, data):
        heard.extend(data)
        if not data and listening.is_set() and heard == printed and then == "interrupt":
            signal.raise_signal(signal.SIGINT)
        listening.set()
        return feed(self, data)

    def play():
        if listening.wait(5):
            os.write(near, printed)
        while then == "unplug" and heard != printed:
            time.sleep(0.01)
        if then == "unplug":
            os.close(near)

    player = threading.Thread(target=play)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PrintedLines, "feed", overhear)
        player.start()
        yield os.ttyname(far)
    player.join()
    for end in [far] + [near] * (then != "unplug"):
        os.close(end)


def record(printed, label="idle", *more, then="wait"):
    with board(printed, then) as port:
        return treegen("record", "--port", port, "--label", label, "--json", *more)


def lines(form, count=6):
    return b"".join(form % (number, -number / 4) + b"\r\n" for number in [7, 3, 9, 4, 8, 1][:count])


@pytest.mark.parametrize(
    ("printed", "channels"),
    [
        (b"a x,aY\n" + lines(b"%d,%.2f"), ["a x", "aY"]),
        (lines(b"a x:%d,aY:%.2f"), ["a x", "aY"]),
        (lines(b"aX: %d\taY: %.2f\t"), ["aX", "aY"]),
        (lines(b"aX=%d aY=%.2f"), ["aX", "aY"]),
        (lines(b"%d %.2f"), ["column_1", "column_2"]),
        (lines(b"%d; %.2f;"), ["column_1", "column_2"]),
    ],
)
def test_the_lines_that_people_print_become_a_folder_that_is_read_as_it_is(printed, channels):
    for label in ("fan_25", "fan_50", "fan_25"):
        done = record(BOOT + printed, label, "--samples", 5)
        assert (done.status, done.json["samples"], done.json["skipped_lines"]) == (0, 5, 7), done.err
    assert sorted(path.name for path in Path("recordings").iterdir()) == [
        "fan_25_1.csv",
        "fan_25_2.csv",
        "fan_50_1.csv",
    ]
    table = read_table("recordings")
    assert list(table.features) == channels
    assert table.features.to_numpy()[:2].tolist() == [[7, -1.75], [3, -0.75]]
    assert table.label.tolist() == ["fan_25"] * 10 + ["fan_50"] * 5


def test_torn_lines_are_counted_and_bursts_stay_apart():
    found = PrintedLines()
    values = found.feed(b"23,4\n1,2\n3,4\n5,6\n7\n1.2.3,4\n8,9,1\n\n5,nan\n6,")
    assert values == [("1", "2"), ("3", "4"), ("5", "6"), (), ("5", "nan")]
    assert found.skipped == 4
    record(lines(b"x:%d,y:%f") + b"\r\n\r\n" + lines(b"x:%d,y:%f"), "idle", "--samples", 12)
    assert list(read_table("recordings").recordings) == [0] * 6 + [1] * 6


@pytest.mark.parametrize(("then", "status"), [("interrupt", 0), ("unplug", 1)])
def test_what_has_come_is_kept(then, status):
    done = record(lines(b"x:%d,y:%f") + b"x:5,y:1", then=then)
    assert (done.status, done.json["samples"]) == (status, 6)
    assert len(read_table("recordings").features) == 6


def test_seconds_end_it_and_a_missed_header_is_taken_from_an_earlier_recording():
    record(b"x,y\n" + lines(b"%d,%f"), "idle", "--seconds", 0.2)
    assert record(lines(b"%d,%f"), "busy", "--samples", 6).json["channels"] == ["x", "y"]
    record(lines(b"micros:5,x:%d,y:%f"), "busy", "--samples", 6)  # as the project's logger prints
    assert read_table("recordings").features.x.tolist() == [7, 3, 9, 4, 8, 1] * 3
    assert "has other channels" in record(lines(b"p:%d,q:%f"), "busy", "--samples", 6).err


def test_a_board_that_prints_no_samples_leaves_no_file(monkeypatch):
    monkeypatch.setattr(record_samples, "FIRST_SAMPLE_SECONDS", 0.3)
    done = record(BOOT)
    assert done.status == 2 and "pass --baud" in done.err and not Path("recordings").exists()


@pytest.mark.parametrize(
    "words", [["--label", "../up"], ["--label", "=1"], ["--label", "a", "--samples", "0"]]
)
def test_bad_options_are_refused_before_the_port_is_opened(words):
    done = treegen("record", "--port", "absent", *words)
    assert done.status == 2 and words[-2] in done.err

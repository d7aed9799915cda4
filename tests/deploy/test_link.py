"""Both ends of the protocol. The firmware runs on the host, under the sanitizers, with a 63-byte ring."""

import os
import random
import socket
import struct
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import treegen
from tests.support.boards.cable import at_byte, cable, drop, flip, from_byte, pull
from tests.support.boards.platforms import HERE
from treegen import CheckError, chips
from treegen.deploy import link, ports, verify_port
from treegen.deploy.checker import checker_files, identity_of
from treegen.deploy.frames import Receiver, frame
from treegen.deploy.link import Kind, Link
from treegen.emit import generate
from treegen.files import write_files


@pytest.fixture(autouse=True)
def no_bootloader(monkeypatch):
    monkeypatch.setattr(link, "GREETING_SECONDS", (0.01, 0.1, 1.0, 10.0))


@pytest.fixture
def impatient(monkeypatch):
    """For tests that wait for what will never come."""
    monkeypatch.setattr(link, "GREETING_SECONDS", (0.01, 0.2))


@pytest.fixture(scope="module")
def wide():
    """A model whose row and answer each take several frames, and rows for it."""
    numbers = np.random.default_rng(0)
    rows = numbers.normal(size=(12, 40)).astype(np.float32)
    return treegen.convert(DecisionTreeRegressor(random_state=0).fit(rows, rows[:, :30])), rows


@pytest.fixture(scope="module")
def program(wide, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checker")
    write_files(checker_files(generate(wide[0], language="cpp"), folder))
    flags = ["-std=c++11", *chips.WARNINGS, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    sources = [*folder.rglob("*.cpp"), f"-I{HERE / 'host'}", f"-I{folder / 'lib/model'}"]
    subprocess.run(["g++", *flags, *sources, "-o", folder / "checker"], check=True)
    return folder / "checker"


@contextmanager
def board(program, **faults):
    mine, its = socket.socketpair()
    with mine, its, subprocess.Popen([program], stdin=its, stdout=its) as process:
        try:
            with cable(mine.fileno(), **faults) as port:
                yield port
            assert process.poll() is None, "the firmware crashed"
        finally:
            process.kill()


def check(wide, port, rows=12):
    return verify_port(wide[0], port, data=wide[1], most_rows=rows)


def test_rows_and_answers_larger_than_the_receive_buffer_pass(wide, program):
    with board(program) as port:
        run = check(wide, port, rows=100)
    assert run.report.passed
    assert run.repeats == 0


def test_boot_messages_do_not_spoil_the_greeting(wide, program):
    noise = b"ets Jun  8 2016 00:22:57\r\n\0\xff\xfe rst:0x1 (POWERON_RESET)\r\n" * 20
    with board(program, to_host=at_byte(20, lambda byte: byte + noise)) as port:
        assert check(wide, port).report.passed


@pytest.mark.parametrize("way", ["to_board", "to_host"])
@pytest.mark.parametrize("fault", [flip, drop, lambda byte: b"\0", lambda byte: byte * 2])
def test_a_damaged_byte_is_sent_again_and_counted(wide, program, way, fault):
    with board(program, **{way: in_a_long_frame(fault)}) as port:
        run = check(wide, port)
    assert run.report.passed
    assert run.repeats in (1, 2)  # a frame cut in two draws two complaints


def in_a_long_frame(fault):
    """Hit the middle of the first full-sized frame."""
    hit = at_byte(30, fault)
    return lambda data: hit(data) if len(data) > 60 else data


def test_random_damage_both_ways_never_yields_a_wrong_answer(wide, program, monkeypatch):
    monkeypatch.setattr(link, "ATTEMPTS", 50)
    monkeypatch.setattr(link, "REPLY_SECONDS", 0.05)
    monkeypatch.setattr(link, "_SETTLING_SECONDS", 0.005)

    def noisy(seed):
        chance = random.Random(seed)
        return from_byte(
            100, lambda byte: chance.randbytes(chance.randrange(3)) if chance.random() < 0.002 else byte
        )

    with board(program, to_board=noisy(1), to_host=noisy(2)) as port:
        run = check(wide, port, rows=60)
    assert run.report.passed
    assert run.repeats > 5


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({"to_board": from_byte(1000, pull)}, "Lost the connection"),
        ({"to_board": from_byte(1000, drop)}, "stopped answering"),
        ({"to_host": from_byte(1000, drop)}, "stopped answering"),
        ({"to_board": from_byte(1000, lambda byte: flip(byte) if byte[0] else byte)}, "damaged one message"),
        ({"to_host": at_byte(1000, lambda _: frame(bytes([Kind.STARTED]) + bytes(5)))}, "restarted"),
    ],
)
def test_a_link_that_fails_midway_is_reported_with_its_cause(wide, program, faults, message, monkeypatch):
    monkeypatch.setattr(link, "REPLY_SECONDS", 0.25 if message == "stopped answering" else 2)
    with board(program, **faults) as port, pytest.raises(CheckError, match=f"after . of 12 rows.*{message}"):
        check(wide, port)


@pytest.mark.parametrize("chatter", [b"", b"temperature=21.5\r\n" * 50])
def test_other_firmware_is_told_from_treegens(wide, program, chatter, impatient):
    with board(program, to_host=lambda _: chatter) as port, pytest.raises(CheckError, match="Nothing on"):
        check(wide, port)


def test_a_port_that_echoes_is_not_taken_for_a_board(wide, impatient):
    with pytest.raises(CheckError, match="Nothing on"):
        check(wide, "loop://")


def test_a_board_with_another_model_is_refused(iris, program):
    with board(program) as port, pytest.raises(CheckError, match="holds another model"):
        verify_port(iris[1], port)


def test_a_board_of_another_protocol_version_is_refused(wide, program, monkeypatch):
    monkeypatch.setattr(link, "PROTOCOL_VERSION", 2)
    with board(program) as port, pytest.raises(CheckError, match="another version"):
        check(wide, port)


def test_a_board_left_in_the_middle_of_a_row_serves_the_next_run(wide, program):
    with board(program) as port:
        with ports.open_port(port) as line:
            line.write(frame(struct.pack("<BBI", Kind.PUT_ROW, 1, 0) + bytes(48)))
            time.sleep(0.1)
        assert check(wide, port).report.passed


def test_the_firmware_survives_any_bytes_and_any_order_of_requests(wide, program):
    chance = random.Random(0)

    def anything():
        if chance.random() < 0.2:
            return chance.randbytes(chance.choice([1, 5, 61, 62, 63, 300]))
        offset = chance.choice([0, 0, 48, 96, 144, 119, 120, 160, 2**32 - 1])
        header = struct.pack(
            "<BBI", chance.choice([0, 1, 2, 2, 2, 2, 3, 0x80]), chance.randrange(256), offset
        )
        return frame((header + chance.randbytes(50))[: chance.choice([1, 5, 6, 7, 22, 54, 54, 54, 56])])

    stream = b"".join(anything() for _ in range(30_000)) + frame(bytes([Kind.IDENTIFY]) + bytes(5))
    patient = {**os.environ, "PATIENT_SENDER": "1"}
    replies = Receiver().feed(
        subprocess.run([program], input=stream, stdout=subprocess.PIPE, env=patient, check=True).stdout
    )
    assert None not in replies
    assert {reply[0] for reply in replies} == {Kind.STARTED, Kind.REPLY, Kind.DAMAGED, Kind.OUT_OF_ORDER}
    assert struct.unpack_from("<I", replies[-1], 10) == (identity_of(generate(wide[0])).model_id,)


def test_any_sound_frames_from_a_board_end_in_an_answer_or_a_clean_error(monkeypatch):
    monkeypatch.setattr(link, "REPLY_SECONDS", 0.001)
    monkeypatch.setattr(link, "GREETING_SECONDS", (0.001,))
    chance = random.Random(0)

    class Babbler:
        port, in_waiting = "babbler", 1

        def write(self, data):
            pass

        def read(self, size):
            header = struct.pack("<BBI", chance.choice([0x80] * 20 + [1, 0x81, 0x82]), chance.randrange(2), 0)
            return frame((header + chance.randbytes(50))[: chance.choice([1, 6, 10, 18, 34, 56])])

    outcomes = set()
    for _ in range(300):
        for call in (Link.identify, Link.microseconds, lambda talk: talk.answer(b"1234", 4)):
            try:
                outcomes.add(type(call(Link(Babbler()))))
            except CheckError:
                outcomes.add(CheckError)
    assert outcomes == {bytes, float, CheckError}

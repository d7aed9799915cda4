"""A stream's project, packages and checker, on the host and on simulated boards."""

import re
import subprocess
from dataclasses import replace

import pytest

from tests.support.boards import simulated
from tests.support.boards.platforms import ARDUINO_AVR
from tests.support.streams import random_samples, random_stream_model
from treegen import InputError, chips
from treegen.deploy import build_firmware, find_board, flash, package_files, verify_port, write_project
from treegen.emit import generate
from treegen.files import write_files
from treegen.layouts import Options
from treegen.model import Channel, Trigger

UNO = find_board("uno")
MODELS = [random_stream_model(seed, window=32, hop=16, measures=4) for seed in range(12)]


def model_with(named, is_classifier, **changes):
    model = next(own for own in MODELS if (own.stream.named, own.is_classifier) == (named, is_classifier))
    return replace(model, stream=replace(model.stream, **changes))


def verdict(folder):
    flags = ["-std=gnu++11", *chips.WARNINGS, f"-I{folder}/lib/model/src"]
    subprocess.run(["g++", *flags, folder / "test/test_model/parity.cpp", "-o", folder / "suite"], check=True)
    return subprocess.check_output(folder / "suite", text=True)


def compile_for_arduino(*arguments):
    flags = ["-std=gnu++11", "-Werror", "-Wall", "-Wextra", "-Os", "-fsyntax-only", "-x", "c++"]
    flags += ["-DARDUINO=10819", "-DF_CPU=16000000L", "-mmcu=atmega2560"]
    flags += [f"-I{ARDUINO_AVR}/cores/arduino", f"-I{ARDUINO_AVR}/variants/mega"]
    return subprocess.run(["avr-g++", *flags, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("language", "model"),
    [
        ("c", model_with(True, True, rate=50.0)),
        ("c", model_with(False, False, rate=1e-3, trigger=None)),
        ("cpp", model_with(False, True, rate=8e3)),
        ("cpp", model_with(True, False, rate=1.0, trigger=None)),
    ],
)
def test_any_stream_gives_sketches_and_a_suite_that_work(language, model, tmp_path):
    code = generate(model, language=language)
    assert write_project(code, UNO, tmp_path, data=random_samples(model.stream, 99)).notes == ()
    sources = ["src/main.cpp", "logger/logger.cpp", "test/test_model/parity.cpp"]
    folders = [f"-I{tmp_path}/{own}" for own in ("lib/model/src", "include")]
    assert not compile_for_arduino(*folders, *(tmp_path / own for own in sources)).stderr
    assert verdict(tmp_path).startswith("parity PASS")


@pytest.mark.parametrize(
    ("right", "wrong"), [("stream->filled = 0", "(void)0"), ("activity >= ", "activity > ")]
)
def test_the_suite_fails_on_a_fault_before_the_trees(right, wrong, tmp_path):
    # A random trigger may rest beyond its channel's range, so that no sample lies on its threshold.
    code = generate(
        model_with(True, True, channels=(Channel("x"), Channel("y")), trigger=Trigger((1, 2), (9, -4), 500))
    )
    write_project(replace(code, text=code.text.replace(right, wrong)), UNO, tmp_path)
    assert verdict(tmp_path).startswith("parity FAIL")


def test_an_unknown_rate_is_never_guessed_in_silence(tmp_path):
    code = generate(model_with(True, True))
    (note,) = write_project(code, UNO, tmp_path / "project").notes
    assert "set their rate" in note
    write_files(package_files(code, "arduino", tmp_path))
    said = compile_for_arduino(f"-I{tmp_path}/src", tmp_path / "examples/predict/predict.ino").stderr
    assert said.count("error:") == 1 and "Set kSamplePeriod" in said


def test_a_second_build_keeps_the_users_sensor_and_tells_of_another_rate(tmp_path):
    first, sensor = model_with(True, True, rate=50.0), tmp_path / "include/sensor.h"
    write_project(generate(first), UNO, tmp_path)
    first.save(tmp_path / "model.json")
    sensor.write_text("mine")
    (note,) = write_project(generate(model_with(True, True, rate=100.0)), UNO, tmp_path).notes
    assert "changed its rate." in note and sensor.read_text() == "mine"


def test_a_state_that_outgrows_the_board_is_refused(tmp_path):
    with pytest.raises(InputError, match="state takes"):
        write_project(generate(random_stream_model(0, window=1000, hop=2)), UNO, tmp_path)


def test_a_flashed_uno_agrees_and_times_a_whole_hop(tmp_path):
    model = model_with(True, True)
    code, samples = generate(model, options=Options("avr")), random_samples(model.stream, 99)
    with simulated("uno") as port:
        run = flash(build_firmware(code, UNO, tmp_path), port, data=samples, most_rows=56)
    assert run.report.passed, run.report
    assert run.report.checks[0].data_rows == 5
    hops = chips.measure(code, samples[:96], "avr").costs[32:].reshape(-1, 16).sum(axis=1)
    assert run.mean_microseconds * 16 == pytest.approx(hops.mean(), rel=0.25)


def test_a_board_whose_features_are_wrong_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("treegen.deploy.link.GREETING_SECONDS", (0.01, 0.5, 0.5, 0.5, 10.0))
    model, board = model_with(False, False), find_board("bbcmicrobit")
    code = generate(model, language="rust", options=Options(board.chip))
    damaged = replace(code, text=re.sub(r"(features\.\w+ = )", r"\1 1 ^ ", code.text, count=1))
    with simulated(board.id) as port:
        flash(build_firmware(damaged, board, tmp_path), port, most_rows=8)
        (check,) = verify_port(model, port, most_rows=32).report.checks
    assert check.status == "failed" and "push of" in check.detail

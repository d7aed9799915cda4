"""The real chain: PlatformIO, avrdude or gdb, a bootloader, and a simulated board."""

import os
import select
import subprocess
import tty
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from serial.tools.list_ports_common import ListPortInfo
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.support.boards import simulated
from tests.support.boards.cable import at_byte, cable, flip, from_byte, pull
from tests.support.cli import treegen as command
from treegen import CheckError, InputError, chips
from treegen.deploy import (
    build_firmware,
    find_board,
    flash,
    flashing,
    link,
    platformio,
    ports,
    verify_port,
    write_project,
)
from treegen.emit import generate
from treegen.layouts import Options


def built(model, board_id, folder, language="c", **options):
    board = find_board(board_id)
    return build_firmware(
        generate(model, language=language, options=Options(board.chip, **options)), board, folder
    )


@pytest.fixture
def no_bootloader(monkeypatch):
    monkeypatch.setattr(link, "GREETING_SECONDS", (0.01, 0.5, 0.5, 0.5, 10.0))


@pytest.fixture
def saved(iris, pump, tmp_path, monkeypatch):
    """Work in an awkward folder that holds iris.json, iris.csv and pump.json."""
    (tmp_path / "my pröject").mkdir()
    monkeypatch.chdir(tmp_path / "my pröject")
    iris[1].save("iris.json")
    iris[2].to_csv("iris.csv", index=False)
    pump[0].save("pump.json")


@contextmanager
def through_cable(port, **faults):
    end = os.open(port, os.O_RDWR | os.O_NOCTTY)
    try:
        tty.setraw(end)
        with cable(end, **faults) as near_end:
            yield near_end
    finally:
        os.close(end)


def test_a_flashed_uno_agrees_with_python_and_each_fault_is_told_apart(iris, saved):
    with simulated("uno") as port:
        flashed = command(
            "flash", "iris.json", "--board", "uno", "--port", port, "--data", "iris.csv", "--json"
        )
        assert flashed.status == 0, flashed.err
        (check,) = flashed.json["checks"]
        assert (check["status"], check["data_rows"], check["is_sample"]) == ("passed", 150, False)

        # The board's clock against the simulator's count of cycles, which includes the call itself.
        rows = iris[1].encode(iris[2])
        cycles = chips.measure(generate(iris[1], options=Options("avr"), rows=rows), rows, "avr").mean
        assert flashed.json["mean_microseconds"] * 16 == pytest.approx(cycles, abs=0.25 * cycles + 12)

        with through_cable(port, to_board=at_byte(300, flip)) as faulty:
            damaged = command("verify", "iris.json", "--port", faulty)
        assert damaged.status == 0
        assert "agrees with Python" in damaged.out
        assert "sent again: 1." in damaged.err

        with through_cable(port, to_board=from_byte(500, pull)) as faulty:
            cut = command("verify", "iris.json", "--port", faulty)
        assert (cut.status, cut.out) == (1, "")
        assert "rows. Lost the connection" in cut.err

        other = command("verify", "pump.json", "--port", port)
        assert (other.status, other.out) == (1, "")
        assert "holds another model" in other.err


def test_a_flashed_microbit_agrees_with_python(saved, no_bootloader):
    with simulated("bbcmicrobit") as port:
        flashed = command(
            "flash", "iris.json", "--board", "bbcmicrobit", "--port", port, "--data", "iris.csv"
        )
    assert flashed.status == 0, flashed.err
    assert "agrees with Python on 150 data rows" in flashed.out


def test_building_alone_gives_the_size_and_leaves_the_users_project_alone(iris, saved):
    write_project(generate(iris[1]), find_board("bbcmicrobit"), Path("iris_treegen"))
    sketch = Path("iris_treegen/src/main.cpp")
    sketch.write_text("#error unfinished\n")
    built = command("flash", "iris.json", "--board", "bbcmicrobit", "--build-only", "--json").json
    assert 0 < built["flash"]["used"] < built["flash"]["available"] == 262144
    assert Path(built["image"]).is_file()
    assert sketch.read_text() == "#error unfinished\n"


def test_with_no_board_plugged_in_nothing_is_built(saved):
    refused = command("flash", "iris.json", "--board", "uno")
    assert (refused.status, Path("iris_treegen").exists()) == (2, False)
    assert "Found no serial port" in refused.err


def test_300_floats_pass_through_an_unos_serial_buffer(tmp_path):
    data = np.random.default_rng(0).normal(size=(40, 300)).astype(np.float32)
    tree = DecisionTreeClassifier(random_state=0).fit(data, (data[:, 0] > 0) + 2 * (data[:, 299] > 0))
    with simulated("uno") as port:
        run = flash(built(treegen.convert(tree), "uno", tmp_path), port, tree, data, most_rows=4)
    assert (run.report.passed, run.repeats) == (True, 0)


@pytest.mark.parametrize("board", ["nanoatmega328", "megaatmega2560"])
def test_boards_with_other_bootloaders_agree(pump, board, tmp_path):
    model, data = pump
    with simulated(board) as port:
        firmware = built(model, board, tmp_path, "cpp", optimize="size")
        assert flash(firmware, port, data=data, most_rows=10).report.passed


@pytest.mark.parametrize(("board", "inputs"), [("bbcmicrobit", "struct"), ("netduino2plus", "array")])
def test_the_rust_model_agrees_on_cortex_m(pump, board, inputs, tmp_path, no_bootloader):
    model, data = pump
    with simulated(board) as port:
        run = flash(built(model, board, tmp_path / "my pröject", "rust", inputs=inputs), port, data=data)
        assert (run.report.passed, run.report.checks[0].data_rows) == (True, len(data))
        assert 0 < run.mean_microseconds <= run.worst_microseconds < 100
        assert verify_port(model, port, most_rows=2).report.checks[0].language == "rust"


def test_a_board_is_found_again_under_a_new_name(iris, tmp_path, monkeypatch, no_bootloader):
    def listed():
        found = [ListPortInfo(str(path), skip_link_detection=True) for path in tmp_path.glob("ttyACM?")]
        for port in found:
            port.vid, port.location = 0x0D28, "1-1"
        return found

    def upload_and_rename(*arguments, upload=platformio.upload):
        upload(*arguments)
        (tmp_path / "ttyACM0").rename(tmp_path / "ttyACM1")

    monkeypatch.setattr(ports, "comports", listed)
    monkeypatch.setattr(platformio, "upload", upload_and_rename)
    firmware = built(iris[1], "bbcmicrobit", tmp_path)
    with simulated("bbcmicrobit") as port:
        (tmp_path / "ttyACM0").symlink_to(port)
        (tmp_path / "ttyACM0.gdb").symlink_to(f"{port}.gdb")
        run = flash(firmware, most_rows=10)
    assert (run.port, run.report.passed) == (str(tmp_path / "ttyACM1"), True)


def test_wrong_answers_and_an_upload_that_went_astray_both_fail(iris, tmp_path, no_bootloader):
    _, model, data = iris
    board, code = find_board("bbcmicrobit"), generate(model)
    first, second, _ = code.names.classes
    assert f"return {first};" in code.text
    faulty = replace(code, text=code.text.replace(f"return {first};", f"return {second};"))
    with simulated(board.id) as port:
        firmware = build_firmware(faulty, board, tmp_path)
        with pytest.raises(CheckError, match="differs from Python on"):
            flash(firmware, port, data=data).report.require()

        with (firmware.project / "platformio.ini").open("a") as settings:
            settings.write("upload_command = true\n")
        with pytest.raises(CheckError, match="still runs older firmware"):
            flash(build_firmware(code, board, tmp_path), port)


def test_a_failed_upload_and_a_board_that_stays_away_are_reported(iris, tmp_path, monkeypatch):
    firmware = built(iris[1], "bbcmicrobit", tmp_path)
    with simulated("bbcmicrobit") as port:
        alias = tmp_path / "no probe here"
        alias.symlink_to(port)
        with pytest.raises(CheckError, match="The upload failed"):
            flash(firmware, str(alias))

        monkeypatch.setattr(flashing, "RETURN_SECONDS", 0.3)
        monkeypatch.setattr(platformio, "upload", lambda *_: alias.unlink())
        with pytest.raises(CheckError, match="did not come back"):
            flash(firmware, str(alias))


def noise_forest(features, trees):
    numbers = np.random.default_rng(0)
    data = numbers.normal(size=(600, features)).astype(np.float32)
    forest = RandomForestClassifier(trees, random_state=0).fit(data, numbers.integers(2, size=600))
    return treegen.convert(forest)


def test_a_model_too_large_for_flash_is_refused_with_its_size(tmp_path):
    with pytest.raises(InputError, match=r"[\d,]+ bytes of flash.* has 32,256. Try `optimize="):
        built(noise_forest(4, 25), "uno", tmp_path, layout="branches")


def test_firmware_that_leaves_no_room_for_the_stack_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"firmware takes [\d,]+ bytes of RAM.* has 2,048.*fewer features"):
        built(noise_forest(380, 1), "uno", tmp_path)


def test_a_row_larger_than_ram_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="One row of features takes 2,400 bytes"):
        built(noise_forest(600, 1), "uno", tmp_path)
    assert not any(tmp_path.iterdir())


def test_rust_is_refused_where_it_cannot_be_linked(iris, tmp_path):
    with pytest.raises(InputError, match="Cortex-M boards only"):
        built(iris[1], "uno", tmp_path, "rust")


def test_an_upload_that_hangs_is_ended_with_all_that_it_started(iris, tmp_path, monkeypatch):
    firmware = built(iris[1], "bbcmicrobit", tmp_path)
    os.mkfifo(tmp_path / "alive")
    with (firmware.project / "platformio.ini").open("a") as settings:
        settings.write("upload_command = sleep 300 > ../alive\n")

    def give_up_once_it_runs(process, timeout):
        witness.append((tmp_path / "alive").open())
        raise subprocess.TimeoutExpired("pio", timeout)

    witness = []
    monkeypatch.setattr(subprocess.Popen, "communicate", give_up_once_it_runs)
    with pytest.raises(CheckError, match="did not end"):
        platformio.upload(firmware.project, "bbcmicrobit", "none")
    with witness[0] as pipe:
        assert select.select([pipe], [], [], 20)[0], "the uploader still holds its end of the pipe"

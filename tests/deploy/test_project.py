import configparser
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treegen
from tests.support.boards import simulated
from tests.support.boards.platforms import ARDUINO_AVR
from treegen import InputError, chips
from treegen.deploy import KNOWN_BOARDS, find_board, ports, write_project
from treegen.emit import generate
from treegen.files import sealed
from treegen.layouts import Options

UNO = find_board("uno")


def pio(folder, *arguments):
    return subprocess.run(["pio", *arguments], cwd=folder, capture_output=True, text=True, timeout=120)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_sketch_and_the_parity_suite_run_on_an_uno(pump, tmp_path):
    model, data = pump
    folder = tmp_path / "my pröject"
    write_project(generate(model, "pump", options=Options("avr")), UNO, folder, data=data)
    with simulated("uno") as port:
        done = pio(folder, "run", "-t", "upload", "--upload-port", port)
        assert done.returncode == 0, done.stderr
        with ports.open_port(port) as line:
            line.timeout = 20
            assert line.readline().decode().strip() == model.predict(data[:1])[0]
        # A pseudo-terminal has no reset line.
        done = pio(folder, "test", "--upload-port", port, "--test-port", port, "--no-reset")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "vectors agree" in done.stdout


def test_the_parity_suite_passes_on_the_host_and_can_fail(iris, tmp_path):
    tree, model, data = iris
    code = generate(model, language="cpp")
    write_project(code, UNO, tmp_path, tree, data)
    assert pio(tmp_path, "test", "-e", "native").returncode == 0

    vectors = tmp_path / "test/test_model/parity-vectors.h"
    vectors.write_text(vectors.read_text().replace(code.names.classes[0], code.names.classes[1], 1))
    done = pio(tmp_path, "test", "-e", "native")
    assert done.returncode == 1
    assert "vector 1 of" in done.stdout


def hostile_table():
    numbers = np.random.default_rng(0)
    names = ["*/ #error", "温度", "class", "min", "in", "a\nb\\", "${sysenv.HOME}", "{{ 7 * 7 }}"]
    data = pd.DataFrame(numbers.normal(size=(60, len(names))), columns=names)
    data["Serial"] = numbers.choice(['"; x', "B0", "%s\n", "HIGH"], size=60)
    data["count"] = numbers.integers(-(2**15), 2**15, size=60).astype(np.int16)
    return data, numbers.choice(["*/", "INPUT", "故障"], size=60)


def kinds_of_model():
    data, labels = hostile_table()
    numbers = data.iloc[:, :8]
    return {
        "categories": (treegen.ID3Classifier(prune=False).fit(data, labels), data),
        "forest": (RandomForestClassifier(4, max_depth=2, random_state=0).fit(numbers, labels), numbers),
        "value": (RandomForestRegressor(2, max_depth=2, random_state=0).fit(numbers, data["count"]), numbers),
        "values": (RandomForestRegressor(2, max_depth=2, random_state=0).fit(numbers, numbers), numbers),
    }


@pytest.mark.parametrize("kind", ["categories", "forest", "value", "values"])
@pytest.mark.parametrize(("language", "inputs"), [("c", "struct"), ("cpp", "struct"), ("cpp", "array")])
def test_any_model_with_any_names_gives_a_sketch_and_a_suite_that_work(kind, language, inputs, tmp_path):
    source, data = kinds_of_model()[kind]
    code = generate(treegen.convert(source, data), "verdict", language, Options(inputs=inputs))
    write_project(code, UNO, tmp_path, source, data)
    flags = ["-std=gnu++11", "-Werror", "-Wall", "-Wextra", f"-I{tmp_path}/lib/verdict/src"]
    suite = tmp_path / "test/test_verdict/parity.cpp"
    arduino = ["-DARDUINO=10819", "-DF_CPU=16000000L", "-mmcu=atmega2560", "-Os", "-fsyntax-only"]
    arduino += [f"-I{ARDUINO_AVR}/cores/arduino", f"-I{ARDUINO_AVR}/variants/mega"]
    subprocess.run(["avr-g++", *flags, *arduino, tmp_path / "src/main.cpp", suite], check=True)
    subprocess.run(["g++", *flags, *chips.WARNINGS, suite, "-o", tmp_path / "suite"], check=True)
    assert subprocess.check_output(tmp_path / "suite", text=True).startswith("parity PASS")


@pytest.mark.parametrize("board", KNOWN_BOARDS, ids=lambda board: board.id)
def test_a_project_names_the_official_platform_and_no_local_path(iris, board, tmp_path):
    write_project(generate(iris[1], options=Options(board.chip)), board, tmp_path)
    settings = configparser.ConfigParser()
    settings.read(tmp_path / "platformio.ini")
    environment = settings[f"env:{settings['platformio']['default_envs']}"]
    assert (environment["platform"], environment["board"]) == (board.platform, board.id)
    for text in contents(tmp_path).values():
        assert str(tmp_path.parent).encode() not in text
        assert str(chips.HARNESS.parents[1]).encode() not in text


def test_a_second_run_updates_the_model_and_keeps_every_edit(iris, tmp_path):
    _, model, data = iris
    write_project(generate(model), UNO, tmp_path, data=data)
    edited = [tmp_path / name for name in ("src/main.cpp", "platformio.ini", ".gitignore")]
    for path in edited:
        path.write_text(path.read_text() + "\n\n")
    model.save(tmp_path / "model.json")
    (tmp_path / "lib/model/examples/predict/predict.ino").unlink()  # its text says nothing of the sketch
    before = contents(tmp_path)
    retrained = generate(treegen.ID3Classifier(max_depth=2).fit(data, model.predict(data)).model_)

    assert write_project(retrained, UNO, tmp_path, data=data[5:]).notes == ()
    assert all(path.read_bytes() == before[path] for path in edited)
    assert (tmp_path / "lib/model/src/model.h").read_text() == sealed(retrained.text)


def test_a_sketch_for_other_features_is_pointed_out_and_does_not_build(iris, tmp_path):
    _, model, data = iris
    fewer = treegen.ID3Classifier().fit(data.iloc[:, 1:], model.predict(data)).model_
    write_project(generate(fewer), UNO, tmp_path)
    fewer.save(tmp_path / "model.json")
    (note,) = write_project(generate(model), UNO, tmp_path).notes
    assert "has changed its inputs." in note and "delete" not in note
    done = pio(tmp_path, "run")
    assert "The model's features have changed" in done.stderr


def test_a_header_in_the_other_language_does_not_linger_with_the_old_model(iris, tmp_path):
    write_project(generate(iris[1]), UNO, tmp_path)
    write_project(generate(iris[1], language="cpp"), UNO, tmp_path)
    assert [path.name for path in (tmp_path / "lib/model/src").iterdir()] == ["model.hpp"]


def test_a_second_board_gets_an_environment_beside_the_first(iris, tmp_path):
    write_project(generate(iris[1]), UNO, tmp_path)
    before = (tmp_path / "platformio.ini").read_text()
    (note,) = write_project(generate(iris[1]), find_board("bbcmicrobit"), tmp_path).notes
    assert (tmp_path / "platformio.ini").read_text() == before
    assert "`pio run -e bbcmicrobit`" in note
    assert pio(tmp_path, "run", "-e", "bbcmicrobit").returncode == 0


def test_a_strangers_file_in_the_way_stops_everything(iris, tmp_path):
    theirs = tmp_path / "lib/model/library.json"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("{}")
    with pytest.raises(InputError, match="treegen did not write it"):
        write_project(generate(iris[1]), UNO, tmp_path)
    assert contents(tmp_path) == {theirs: b"{}"}


def test_a_board_without_arduino_is_refused_with_another_way_in(iris, tmp_path):
    with pytest.raises(InputError, match="--as cmake"):
        write_project(generate(iris[1]), replace(UNO, frameworks=("zephyr",)), tmp_path)

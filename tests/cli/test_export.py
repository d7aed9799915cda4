import json
from pathlib import Path

import joblib
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tests.support import pump
from tests.support.cli import treegen


def test_it_writes_c_unless_told_otherwise(pump_json):
    assert treegen("export", pump_json).out == "Wrote model.h\n"
    result = treegen("export", pump_json, "--lang", "cpp", "--lang", "rust", "--name", "pump", "--json")
    assert result.json["files"] == ["pump.hpp", "pump.rs"] and Path("pump.rs").is_file()


def test_check_fails_until_the_code_is_current_and_writes_nothing(pump_json):
    assert treegen("export", pump_json, "-o", "out", "--check").status == 1 and not Path("out").exists()
    treegen("export", pump_json, "-o", "out")
    assert treegen("export", pump_json, "-o", "out", "--check").status == 0
    pump.regressor().save(pump_json)
    result = treegen("export", pump_json, "-o", "out", "--check")
    assert result.status == 1 and "out of date" in result.err


def test_it_agrees_with_build_given_the_same_rows(iris):
    treegen("build", iris, "-o", "out", "--lang", "c", "--checks", "none")
    assert treegen("export", "out", "--data", iris, "-o", "out", "--check").status == 0


@pytest.mark.parametrize(
    ("kind", "manifest"),
    [("arduino", "library.properties"), ("cmake", "CMakeLists.txt"), ("cargo", "Cargo.toml")],
)
def test_a_library_gets_its_manifest(pump_json, kind, manifest):
    assert treegen("export", pump_json, "--as", kind, "-o", "out").status == 0
    assert Path("out", manifest).is_file()


def test_a_platformio_recipe_repeats_the_command(pump_json, monkeypatch):
    reading = "--data", "pump.csv", "--header", "--missing", "-999", "--missing", "n/a", "--allow-pickle"
    treegen("export", pump_json, "--as", "platformio", "-o", "lib", *reading)
    monkeypatch.chdir("lib")
    recipe = json.loads(Path("recipe.json").read_text())
    arguments = ["export", recipe["model"], *recipe["options"]]
    assert {"--header", "--missing=-999", "--missing=n/a", "--allow-pickle"} < set(arguments)
    assert treegen(*arguments, "--check").status == 0


def test_an_input_is_never_overwritten(pump_json):
    pump_json.rename("library.json")
    result = treegen("export", "library.json", "--as", "platformio")
    assert result.status == 2 and "is an input" in result.err and not Path("src").exists()


def test_another_models_code_beside_it_is_named(pump_json):
    treegen("export", pump_json, "--lang", "rust")
    pump.regressor().save(pump_json)
    assert "model.rs" in treegen("export", pump_json).err


def test_a_source_that_reads_float64_asks_for_rows():
    rows, labels = [[0.1], [0.2], [0.3]], [0, 1, 1]
    joblib.dump(make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(rows, labels), "scaled.joblib")
    joblib.dump(DecisionTreeClassifier().fit(rows, labels), "plain.joblib")
    assert "Pass your rows" in treegen("export", "scaled.joblib", "--allow-pickle").err
    assert not treegen("export", "plain.joblib", "--allow-pickle").err

import json
from pathlib import Path

import joblib
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.support import pump
from tests.support.cli import treegen
from tests.support.sources import readings, small, wear, xgb
from treegen import load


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


def test_a_dtype_that_does_not_show_is_asked_for():
    rows = (readings() * 10).round()
    pipeline = make_pipeline(StandardScaler(), small("ExtraTreesRegressor", max_depth=3)).fit(
        rows, wear(rows)
    )
    joblib.dump(pipeline, "m.joblib")
    refused = treegen("export", "m.joblib", "--allow-pickle")
    assert refused.status == 2 and "--fitted-on float32" in refused.err
    assert treegen("export", "m.joblib", "--allow-pickle", "--fitted-on", "float64").status == 0


def test_a_csv_file_does_not_make_a_float32_pipeline_float64():
    rows = readings().astype("float32")
    pipeline = make_pipeline(StandardScaler(), xgb("Regressor")).fit(rows, wear(rows))
    joblib.dump(pipeline, "m.joblib")
    rows.to_csv("rows.csv", index=False)
    options = "--allow-pickle", "--lang", "c"
    assert treegen("build", "m.joblib", "rows.csv", "--checks", "host", "-o", "out", *options).status == 0
    assert load("out/model.json").predict(rows) == pytest.approx(pipeline.predict(rows), abs=1e-5)

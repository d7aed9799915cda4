import re
from pathlib import Path

import numpy as np
import pytest

import treegen as library
from tests.support import pump
from tests.support.cli import treegen
from tests.support.tools import hide_tools
from treegen.model import above
from treegen.targets import LANGUAGES


def built(folder, languages=LANGUAGES, **options):
    model = pump.classifier()
    model.save(folder / "model.json")
    return [library.export(model, folder, language=language, **options) for language in languages]


def statuses(result):
    return {(check["language"], check["target"]): check["status"] for check in result.json["checks"]}


def test_a_folder_is_checked_on_the_host_and_on_the_chip_that_it_is_tuned_for(tmp_path):
    built(tmp_path, ["c", "cpp"], name="pump", chip="rv32imac", optimize="size", inputs="array")
    (tmp_path / "rows.csv").write_text("rpm,vibration,mode\n5,1.5,eco\n950,3.5,boost\n7,,idle\n")
    result = treegen("verify", tmp_path, tmp_path / "rows.csv", "--json")
    assert result.status == 0
    assert statuses(result) == {(each, on): "passed" for each in ("c", "cpp") for on in ("host", "rv32imac")}
    assert {check["data_rows"] for check in result.json["checks"]} == {3}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_threshold_that_is_off_by_one_ulp_is_caught(language, tmp_path):
    (path,) = built(tmp_path, [language], chip="cortex-m4f", layout="branches")
    before = path.read_text()
    start = re.search(r"(fn |_| )predict\([^;]*?\)[^;]*?\{", before).end()
    damaged = before[:start] + before[start:].replace(str(pump.LIMIT), str(np.float32(above(pump.LIMIT))), 1)
    assert damaged != before
    path.write_text(damaged)
    result = treegen("verify", tmp_path, "--chip", "cortex-m4f")
    assert result.status == 1
    assert "failed" in result.out
    assert "vibration = 2.7500002" in result.err
    assert re.search(r"model: +class (worn|failing).*\n.* on cortex-m4f: +class healthy", result.err)


def test_a_file_from_another_model_fails_with_a_note(tmp_path):
    built(tmp_path, ["c"])
    pump.regressor().save(tmp_path / "model.json")
    result = treegen("verify", tmp_path)
    assert result.status == 1
    assert "another model" in result.err


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_shortcut_is_probed_from_the_record_and_else_said_to_be_unchecked(language, iris):
    options = "--model", "forest", "--lang", language, "--checks", "none", "-o", "out"
    assert treegen("build", iris, *options).status == 0
    recorded = treegen("verify", "out", "--json")
    Path("out/.model.treegen").unlink()
    alone, with_data = treegen("verify", "out", "--json"), treegen("verify", "out", iris)
    assert recorded.status == alone.status == with_data.status == 0
    assert "shortcut" in alone.err and "shortcut" not in recorded.err + with_data.err
    assert recorded.json["checks"][0]["edge_rows"] > alone.json["checks"][0]["edge_rows"]


def test_a_model_file_alone_is_checked_on_fresh_code(tmp_path):
    built(tmp_path, [])
    result = treegen("verify", tmp_path / "model.json", "--lang", "c", "--layout", "table", "--sanitize")
    assert (result.status, result.out.split()[:4]) == (0, ["C", "on", "host", "passed"])
    assert "afresh" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_code_elsewhere_is_checked_when_named(tmp_path):
    built(tmp_path, [])
    path = library.export(pump.classifier(), tmp_path / "src", name="pump")
    path.write_text(path.read_text() + "#error edited\n")
    result = treegen("verify", tmp_path / "model.json", "--code", path)
    assert result.status == 1
    assert "edited" in result.err


def test_with_no_compiler_it_fails_and_says_what_to_install(tmp_path, monkeypatch):
    built(tmp_path)
    hide_tools(monkeypatch, tmp_path)
    result = treegen("verify", tmp_path, "--json")
    assert (result.status, set(statuses(result).values())) == (1, {"not run"})
    assert "pip install ziglang" in result.err


@pytest.mark.parametrize(
    ("languages", "arguments", "message"),
    [
        ([], [], "holds no generated code"),
        (["c"], ["--lang", "rust"], "is in Rust"),
        (["c"], ["--layout", "table"], "checked as it is"),
        (["c"], ["--code", "absent.h"], "Cannot read absent.h"),
        (["c"], ["--port", "COM3", "--chip", "avr"], "already holds"),
    ],
)
def test_bad_input_gets_one_message(languages, arguments, message, tmp_path):
    built(tmp_path, languages)
    result = treegen("verify", tmp_path, *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_file_that_has_lost_its_head_is_not_passed_over(tmp_path):
    header, _ = built(tmp_path, ["c", "cpp"])
    header.write_text("")
    assert treegen("verify", tmp_path).status == 2


def test_a_library_is_checked_by_naming_its_folder(pump_json):
    treegen("export", pump_json, "--as", "cmake", "-o", "library")
    assert treegen("verify", pump_json, "--code", "library").status == 0
    assert "holds no generated code" in treegen("verify", pump_json, "--code", "library/zephyr").err

"""A budget holds wherever code is generated, and risky code is written only once it has run."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor

import treegen
from tests.support.cli import treegen as command
from tests.support.tools import hide_tools
from treegen import CheckError, chips
from treegen.emit import generate


@pytest.fixture
def rows(iris):
    return pd.read_csv(iris).iloc[:, :4]


@pytest.fixture
def boosted(rows):
    return GradientBoostingRegressor(n_estimators=12, random_state=0).fit(rows.iloc[:, :3], rows.iloc[:, 3])


def flash_of(path, model, chip):
    code = generate(model, options=model.options(chip))
    return chips.flash_size(replace(code, text=Path(path).read_text()), chip)


def test_a_saved_budget_holds_for_every_export(boosted, rows):
    built = treegen.build(boosted, output="out", flash=1300, chip="cortex-m0plus", checks="none")
    assert (
        flash_of(treegen.export(boosted, "free", chip="cortex-m0plus"), built.model, "cortex-m0plus") > 1300
    )
    command("export", "out", "--as", "cmake", "-o", "library")
    treegen.export(treegen.load("out/model.json"), "python", data=rows)
    assert len({Path(path, "model.h").read_text() for path in ("out", "library/include", "python")}) == 1
    assert flash_of("python/model.h", built.model, "cortex-m0plus") <= 1300
    assert command("export", "out", "--chip", "cortex-m3", "-o", "other").status == 0
    assert flash_of("other/model.h", built.model, "cortex-m3") <= 1300

    refused = command("export", "out", "--chip", "avr", "--lang", "rust", "-o", "rust")
    assert refused.status == 1 and "the budget is 1,300" in refused.err and not Path("rust").exists()
    assert "budget" in command("export", "out", "--optimize", "speed", "-o", "quick").err


def test_every_language_for_a_named_chip_has_run_on_it(pump_json):
    built = treegen.build(pump_json, output="out", chip="avr")
    assert [own.language for own in built.checks if own.target == "avr" and own.status == "passed"] == [
        "c",
        "cpp",
        "rust",
    ]


def test_a_rust_ensemble_for_avr_is_written_only_by_name_and_once_it_has_passed_there(
    boosted, monkeypatch, tmp_path
):
    assert [code.language for code in treegen.build(boosted, chip="avr", checks="none").codes] == ["c", "cpp"]
    assert treegen.export(boosted, "ran", language="rust", chip="avr").is_file()
    hide_tools(monkeypatch, tmp_path)
    with pytest.raises(CheckError, match="only once it has passed"):
        treegen.build(boosted, output="unrun", chip="avr", lang="rust", checks="none")
    with pytest.raises(CheckError, match="only once it has passed"):
        treegen.export(boosted, "unrun", language="rust", chip="avr")
    assert not Path("unrun").exists()


def test_asking_for_the_smallest_code_does_not_set_a_roomy_budget_aside(boosted):
    built = treegen.build(boosted, output="out", flash="60k", chip="cortex-m0plus", checks="none")
    assert built.model.budget.options.optimize == "speed"
    assert not command("export", "out", "--optimize", "size", "-o", "small").err

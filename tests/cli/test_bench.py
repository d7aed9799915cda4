import pytest

from tests.support import pump
from tests.support.cli import treegen
from tests.support.tools import hide_tools


@pytest.fixture
def model(tmp_path):
    pump.classifier().save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_each_layout_is_measured_and_each_figure_has_its_unit(model):
    result = treegen("bench", model, "--chip", "avr", "--chip", "rv32imac", "--json")
    measured = {(cost["target"], cost["layout"]): cost for cost in result.json["costs"] if cost["mean"]}
    assert result.json["longest_path"] == 3
    for layout in ("branches", "table"):
        assert measured["avr", layout]["unit"] == "cycles"
        assert measured["rv32imac", layout]["unit"] == "instructions"
    assert all(cost["flash"] > 0 and cost["worst"] >= cost["mean"] for cost in measured.values())


def test_the_table_says_that_it_is_simulated_and_what_was_left_out(model):
    result = treegen("bench", model, "--chip", "cortex-m0plus", "--chip", "xtensa", "--layout", "branches")
    assert result.status == 0
    assert all(
        words in result.out for words in ("Simulated", "cycles", "made up", "longest path has 3 splits")
    )
    assert "no simulator for Xtensa" in result.err


def test_with_no_compiler_it_fails(model, monkeypatch):
    hide_tools(monkeypatch, model.parent)
    result = treegen("bench", model, "--chip", "cortex-m3")
    assert (result.status, result.out) == (1, "")
    assert "pip install ziglang" in result.err

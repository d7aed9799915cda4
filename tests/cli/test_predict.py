from dataclasses import replace
from pathlib import Path

from tests.support import pump
from tests.support.cli import treegen


def test_it_prints_labels_and_nothing_else(pump_json):
    with Path("pump.csv").open("a") as file:
        file.write("5,turbo,9\n")
    result = treegen("predict", pump_json, "pump.csv")
    assert (result.status, result.out) == (0, "healthy\nworn\nfailing\nworn\n")
    assert "turbo" in result.err


def test_probabilities_are_csv_with_a_header(pump_json):
    lines = treegen("predict", pump_json, "pump.csv", "--probabilities").out.splitlines()
    assert lines[:3] == ["prediction,healthy,worn,failing", "healthy,1.0,0.0,0.0", "worn,0.25,0.75,0.0"]


def test_values_keep_one_line_a_row(pump_json):
    pump.regressor().save(pump_json)
    assert treegen("predict", pump_json, "pump.csv").out == "1.5\n-2.0\n0.125\n"
    assert treegen("predict", pump_json, "pump.csv", "--probabilities").status == 2
    pump.regressor(outputs=2).save(pump_json)
    assert treegen("predict", pump_json, "pump.csv").out == "1.5,3.0\n-2.0,-4.0\n0.125,0.25\n"


def test_a_label_is_printed_as_it_is_unless_it_would_break_the_line(pump_json):
    replace(pump.classifier(), classes=("two\nlines", "好\u3000瓜, [b]", "\x1b[2J")).save(pump_json)
    assert treegen("predict", pump_json, "pump.csv").out == "two\\nlines\n好\u3000瓜, [b]\n\\x1b[2J\n"


def test_a_spreadsheet_takes_no_label_for_a_formula(pump_json):
    replace(pump.classifier(), classes=("=1+1", "-2.5", "+A1")).save(pump_json)
    assert treegen("predict", pump_json, "pump.csv").out == "'=1+1\n-2.5\n'+A1\n"
    lines = treegen("predict", pump_json, "pump.csv", "--probabilities").out.splitlines()
    assert lines[:2] == ["prediction,'=1+1,-2.5,'+A1", "'=1+1,1.0,0.0,0.0"]

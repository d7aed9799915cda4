import pytest

from tests.support import pump
from tests.support.cli import treegen


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("text", "1  vibration <= 2.75: healthy"),
        ("rules", "0: if vibration"),
        ("graphviz", "digraph"),
        ("mermaid", "flowchart"),
    ],
)
def test_each_format_needs_only_the_model(pump_json, form, expected):
    assert treegen("explain", pump_json, "--format", form).out.startswith(expected)
    assert "vibration" in str(treegen("explain", pump_json, "--format", form, "--json").json)


def test_the_gains_at_the_root_are_the_textbooks(tennis):
    treegen("train", tennis, "-o", "tennis.json")
    gains = treegen("explain", "tennis.json", tennis, "--gains", "0", "--json").json
    assert gains["disorder"] == pytest.approx(0.940, abs=1e-3)
    assert (gains["columns"][0]["name"], gains["columns"][0]["gain"]) == (
        "outlook",
        pytest.approx(0.247, abs=1e-3),
    )


def test_rows_count_from_one(pump_json):
    answers = [
        treegen("explain", pump_json, "pump.csv", "--why", row, "--json").json["answer"] for row in (1, 3)
    ]
    assert answers == ["healthy", "failing"]


def test_an_ensemble_shows_one_tree_and_says_so(pump_json):
    pump.ensemble().save(pump_json)
    assert "tree 0 of 2" in treegen("explain", pump_json).err
    assert "rpm <= 100" in treegen("explain", pump_json, "--tree", "1").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--why", "1"], "needs rows"),
        (["pump.csv", "--why", "0"], "from 1 to 3"),
        (["pump.csv", "--gains", "0"], "--label"),
        (["pump.csv", "--gains", "0", "--why", "1"], "one at a time"),
        (["--tree", "4"], "no tree 4"),
        (["--format", "rules", "--max-depth", "2"], "--max-depth"),
    ],
)
def test_what_cannot_be_shown_is_refused(pump_json, arguments, cause):
    result = treegen("explain", pump_json, *arguments)
    assert result.status == 2 and cause in result.err

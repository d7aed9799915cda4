from tests.support.cli import treegen
from tests.support.tools import hide_tools


def test_after_setup_nothing_is_missing():
    result = treegen("doctor")
    assert result.status == 0
    assert all(
        words in result.out for words in ("avr-gcc", "simavr", "Unicorn", "rustc", "Nothing is missing")
    )


def test_each_missing_tool_comes_with_its_command(monkeypatch, tmp_path):
    hide_tools(monkeypatch, tmp_path)
    missing = [tool for tool in treegen("doctor", "--json").json["tools"] if not tool["found"]]
    assert {("host", "C"), ("avr", "simulator"), ("rv32imac", "Rust")} <= {
        (t["target"], t["purpose"]) for t in missing
    }
    printed = treegen("doctor").out
    assert all(tool["install"] and tool["install"] in printed for tool in missing)

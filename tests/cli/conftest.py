from pathlib import Path

import pytest

from tests.support import pump

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tennis():
    return EXAMPLES / "play_tennis.csv"


@pytest.fixture
def iris():
    return EXAMPLES / "iris.csv"


@pytest.fixture
def sensors():
    return EXAMPLES / "sensors.csv"


@pytest.fixture
def pump_json():
    """A saved model, with rows for it in pump.csv."""
    pump.classifier().save("pump.json")
    Path("pump.csv").write_text("rpm,mode,vibration\n500,eco,1.0\n500,eco,3.5\n1000,boost,3.5\n")
    return Path("pump.json")

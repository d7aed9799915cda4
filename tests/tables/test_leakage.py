import numpy as np
import pandas as pd
import pytest

from treegen.tables import leaky_columns

RANDOM = np.random.default_rng(0)
COUNT = np.arange(200)
MILLIS = 1200 + 10 * COUNT + RANDOM.integers(0, 2, 200)
MINUTES = pd.date_range("2025-03-01", periods=200, freq="min")


def verdict(name, values):
    frame = pd.DataFrame({name: values, "other": np.resize([0.5, 0.25], len(values))})
    return leaky_columns(frame).get(name)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("Unnamed: 0", RANDOM.permutation(200), "a row number"),
        ("anything", COUNT + 1, "a row number"),
        ("Day", np.arange(1, 15), "a row number"),
        ("#", [1, 2, 3, 4], "a row number"),
        ("sample", np.tile(np.arange(100), 2), "a row number"),
        ("PassengerId", RANDOM.permutation(9000)[:200], "an identifier"),
        ("编号", np.arange(1, 18), "an identifier"),
        ("Day", [f"D{day}" for day in range(14)], "an identifier"),
        ("Product", [f"M{number}" for number in COUNT], "an identifier"),
        ("when", MINUTES, "a timestamp"),
        ("when", MINUTES.tz_localize("UTC"), "a timestamp"),
        ("when", MINUTES.strftime("%d.%m.%Y %H:%M"), "a timestamp"),
        ("when", MINUTES.strftime("%a %b %d %H:%M:%S %Y"), "a timestamp"),
        ("when", MINUTES.time, "a timestamp"),
        ("when", np.repeat(["2025-03-01", "2025-03-02"], 50), "a timestamp"),
        ("when", 1_740_000_000_000 + MILLIS, "a timestamp"),
        ("millis", np.tile(MILLIS, 2), "a timestamp"),
        ("timestamp", RANDOM.permutation(MILLIS), "a timestamp"),
        ("Time (s)", MILLIS / 1000, "a timestamp"),
        ("seconds_elapsed", MILLIS / 1000, "a timestamp"),
        ("t", COUNT / 100, "a timestamp"),
        ("column_1", MILLIS, "a timestamp"),
        ("unnamed_1", 812 + MILLIS / 80, "a timestamp"),
        ("since boot", 5_400_000_000_000 + 50_000_000 * COUNT, "a timestamp"),
        ("tiempo", MILLIS / 1000, "a timestamp"),
        ("Milliseconds", MILLIS, "a timestamp"),
        ("column_1", np.repeat(114_000 + COUNT // 60 * 100 + COUNT % 60, 3), "a timestamp"),
        ("loop_micros", MILLIS, "a timestamp"),
        ("when", MINUTES.strftime("%Y%m%d%H%M%S").astype("int64"), "a timestamp"),
        *(
            ("when", MINUTES.strftime(spelling), "a timestamp")
            for spelling in ["%Y%m%d_%H%M%S", "%H:%M:%S %d/%m/%Y", "%Hh%Mm%Ss", "%y.%j.%H.%M", "%d %b %H-%M"]
        ),
    ],
)
def test_what_only_tells_the_row_is_found(name, values, reason):
    assert verdict(name, values) == reason


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("vibration", RANDOM.normal(size=200)),
        ("T", 20 + np.cumsum(RANDOM.random(200))),
        ("adc", RANDOM.permutation(4096)[:200]),
        ("adc", np.sort(RANDOM.permutation(4096)[:200])),
        ("fnlwgt", RANDOM.permutation(900_000)[:200]),
        ("frequency", 100 + 50 * COUNT),
        ("age", np.arange(18, 60)),
        ("size", [1, 2, 3, 4]),
        ("colour", ["red", "green", "blue"]),
        ("echo_micros", RANDOM.permutation(25_000)[:200]),
        ("pulse_ms", np.sort(RANDOM.random(200))),
        ("column_1", np.sort(RANDOM.random(200))),
        ("humid", RANDOM.permutation(200)),
        ("refractive_index", RANDOM.random(200)),
        ("time", RANDOM.random(200)),
        ("rise_time", np.sort(RANDOM.random(200))),
        ("sensor_id", RANDOM.integers(0, 4, 200)),
        ("date", np.resize(["april", "may"], 200)),
        ("shift", np.resize(["06:00", "14:00", "22:00"], 200)),
        ("version", np.resize(["1.2.3", "1.10.0"], 200)),
        ("reading", RANDOM.random(200).astype(object)),
        ("flag", COUNT > 9),
        ("nothing", [None] * 20),
    ],
)
def test_real_readings_are_kept(name, values):
    assert verdict(name, values) is None


def test_the_only_column_gets_the_benefit_of_the_doubt():
    assert leaky_columns(pd.DataFrame({"x": COUNT})) == {}


def test_a_matrix_has_no_names_to_go_by():
    assert leaky_columns(pd.DataFrame(np.column_stack([RANDOM.random(200), MILLIS]))) == {}

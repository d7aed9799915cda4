"""Recordings as people keep them: in folders, as numbered takes, from Edge Impulse and as WAV."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import wavfile

from treegen import InputError
from treegen.tables import read_like, read_table


@pytest.fixture
def save(write):
    return lambda names: [write("x,y\n0.5,1.5\n", f"data/{name}.csv") for name in names.split("|")]


@pytest.mark.parametrize(
    "names",
    [
        "close1|close2|open1|open2",
        "close_01|close_02|open_03|open_04",
        "close|close (2)|open|open - Copy",
        "close.3|close.17|open.2kf9a.ingestion-7|open.x",
        "close_take1|close_take7|open_take2|open_take3",
        "close_20250301_1800|close_20250302_0900|open 2025-03-01|open_1740000000",
        "1_close|2_close|3_open|4_open",
        "close/close1|close/close2|open/open1|open/open2",
        "close/1|close/2|open/1|open/2",
        "close/0a7c_nohash_0|close/ffd2_nohash_0|open/0a7c_nohash_0|open/b1_nohash_1",
        "close/fast|close/slow|open/wide|open/half",
        "day1/close|day2/close|day1/open|day2/open",
        "training/close.1|testing/close.2|training/open.1|training/open.2",
    ],
)
def test_takes_of_one_class_share_its_name(save, names):
    paths = save(names)
    table = read_table(paths)
    assert table.label.tolist() == ["close", "close", "open", "open"]
    assert table.recordings.tolist() == [0, 1, 2, 3]
    assert read_like(table, paths[2]).label.tolist() == ["open"]


@pytest.mark.parametrize("names", ["speed1|speed2|speed3", "co2|no2", "1.1|1.10", "ball7|inner14|normal"])
def test_numbers_that_tell_classes_apart_stay(save, names):
    assert read_table(save(names)).label.tolist() == names.split("|")


def test_a_class_with_a_number_may_have_takes(save):
    assert read_table(save("g1_1|g1_2|g2_1|g2_2")).label.tolist() == ["g1", "g1", "g2", "g2"]


@pytest.mark.parametrize("names", ["fan_25|fan_50|pump_25|pump_50", "idle|speed1|speed2"])
def test_numbers_that_could_be_either_are_asked_about(save, names):
    with pytest.raises(InputError, match="recordings of one class, or a class each"):
        read_table(save(names))
    assert read_table(save(names), "filename").label.tolist() == names.split("|")


def test_folders_and_files_that_cross_are_asked_about(save):
    paths = save("ann/run|ann/walk|bob/run|bob/walk")
    with pytest.raises(InputError, match=r'label="folder".*label="filename"'):
        read_table(paths)
    assert read_table(paths, "folder").label.tolist() == ["ann", "ann", "bob", "bob"]
    assert read_table(paths, "filename").label.tolist() == ["run", "walk"] * 2


def test_a_folder_is_read_whole_and_its_subjects_are_groups(save, write, tmp_path):
    save("subject10/run|subject10/walk|subject2/run|subject2/walk|.hidden/run")
    write("About these", "data/README.txt")
    table = read_table(tmp_path / "data")
    assert table.label.tolist() == ["run", "walk"] * 2
    assert table.groups.tolist() == ["subject2", "subject2", "subject10", "subject10"]


def edge_impulse(values, units="m/s2"):
    sensors = [{"name": name, "units": units} for name in ("accX", "accY")]
    return json.dumps(
        {"signature": "0", "payload": {"interval_ms": 16, "sensors": sensors, "values": values}}
    )


def test_edge_impulse_json(write):
    paths = [write(edge_impulse([[0.5, 1], [-2, 0]]), name) for name in ("idle.1.json", "wave.a3f.json")]
    table = read_table(paths)
    assert table.features.to_dict("list") == {"accX": [0.5, -2] * 2, "accY": [1, 0] * 2}
    assert table.label.tolist() == ["idle", "idle", "wave", "wave"]
    assert table.units == {"accX": "m/s2", "accY": "m/s2"}
    assert_allclose(table.times, [0, 0.016] * 2)
    with pytest.raises(InputError, match=r"'accX' in m/s2, and .* in g"):
        read_table([*paths, write(edge_impulse([[0, 1]], "g"), "wave.2.json")])
    with pytest.raises(InputError, match="one value for each sensor"):
        read_table(write(edge_impulse([[0, 1], [2]]), "wave.2.json"))


def test_edge_impulse_csv_counts_milliseconds(write):
    text = "timestamp,accX\n0,0.5\n16,1.5\n32,0.25\n"
    table = read_table([write(text, "idle.a1.csv"), write(text, "wave.b2.csv")])
    assert (list(table.features), set(table.label)) == (["accX"], {"idle", "wave"})
    assert_allclose(table.times, [0, 0.016, 0.032] * 2)


def test_wav_keeps_its_samples_and_its_rate(tmp_path):
    samples = np.array([0, 32767, -32768, 5], dtype=np.int16)
    for name in ("hum", "knock"):
        wavfile.write(tmp_path / f"{name}.wav", 8000, samples)
    table = read_table(tmp_path)
    np.testing.assert_array_equal(table.features["audio"].to_numpy(), np.tile(samples, 2), strict=True)
    assert table.label.tolist() == ["hum"] * 4 + ["knock"] * 4
    assert_allclose(table.times[:2], [0, 1 / 8000])
    wavfile.write(tmp_path / "tap.wav", 8000, samples / np.float32(32768))
    with pytest.raises(InputError, match=r"in int16, and .*tap.wav in float"):
        read_table(tmp_path)


@pytest.mark.parametrize("size", [12, 20, 30, 38])
def test_a_cut_off_wav_gets_one_message(tmp_path, write, size):
    wavfile.write(tmp_path / "hum.wav", 8000, np.zeros(9, dtype=np.int16))
    with pytest.raises(InputError, match="cannot be opened as WAV"):
        read_table(write((tmp_path / "hum.wav").read_bytes()[:size], "cut.wav"))


def test_a_phones_file_for_each_sensor_is_no_class(save):
    paths = save("run/Accelerometer|run/Gyroscope|walk/Accelerometer|walk/Gyroscope")
    with pytest.raises(InputError, match="sensors, not classes"):
        read_table(paths[:2])
    assert read_table(paths[::2]).label.tolist() == ["run", "walk"]


def test_a_recording_nested_in_one_json_object_is_not_one_wide_row(write):
    with pytest.raises(InputError, match="not a table"):
        read_table(write(json.dumps({"rate": 50, "imu": {"x": list(range(40))}}), "wave.json"))

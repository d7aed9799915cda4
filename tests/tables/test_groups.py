import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from treegen import InputError
from treegen.tables import group_columns, read_like, read_table

FRAME = pd.DataFrame(
    {
        "session": np.repeat([1, 2, 1, 2], 4),
        "Subject ID": np.repeat(["ann", "bob"], 8),
        "take": np.repeat([1, 2, 1, 2], 4),
        "x": np.arange(16) % 5 / 4,
        "on": np.arange(16) % 3 == 0,
        "y": list("ab" * 8),
    }
)
TEXT = FRAME.to_csv(index=False)


@pytest.mark.parametrize(
    "name",
    ["subject", "USER", "userId", "Participant No.", "machine_id", "deviceid", "unit_number", "id_user"],
)
@pytest.mark.parametrize("values", [[3, 7, 9], ["a", "b", "c"]])
def test_a_person_or_machine_is_a_group(name, values):
    assert group_columns(pd.DataFrame({"x": 0.5, name: values * 4})) == [name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("user_age", [20, 30] * 4),
        ("machine_temp", [20, 30] * 4),
        ("persons", [2, 4] * 4),
        ("person", [0, 1] * 4),
        ("motor", ["slow", "fast"] * 4),
        ("user", [0.5, 12.5] * 4),
        ("user", np.round(30 + 20 * np.sin(np.arange(60) / 3))),
        ("user_id", range(8)),
    ],
)
def test_a_reading_is_no_group(name, values):
    assert group_columns(pd.DataFrame({name: values})) == []


def test_the_widest_group_is_held_out_and_none_is_a_feature(write):
    table = read_table(write(TEXT))
    assert list(table.features) == ["x", "on"]
    assert list(table.left_out) == ["session", "Subject ID", "take"]
    assert (table.groups.name, table.groups.tolist()) == ("Subject ID", ["ann"] * 8 + ["bob"] * 8)
    assert table.recordings.tolist() == np.repeat(range(4), 4).tolist()
    assert "'Subject ID' is the group" in table.notes[0]


def test_the_user_chooses_the_group_or_keeps_the_column(write):
    assert read_table(write(TEXT), group="on").groups.name == "on"
    assert read_table(write(TEXT), recording=2).recordings.tolist() == [0] * 8 + [1] * 8
    kept = read_table(write(TEXT), keep=["subject id", "session"])
    assert (kept.groups, list(kept.features)) == (None, ["session", "Subject ID", "x", "on"])
    with pytest.raises(InputError, match="is the label"):
        read_table(write(TEXT), "y", group="y")


@pytest.mark.parametrize("gap", ["\n", "\n\n", "x,y\n"])
def test_a_blank_line_or_a_header_ends_a_recording(write, gap):
    burst = "0.5,a\n1.5,b\n2.5,a\n"
    paths = [write(f"x,y\n{burst}{gap}{burst}\n", "may.csv"), write(f"x,y\n\n{burst}", "june.csv")]
    assert read_table(paths, "y").recordings.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_double_spacing_makes_no_recordings(write):
    assert read_table(write("x,y\n\n" + "0.5,a\n\n1.5,b\n\n" * 4)).recordings is None


def test_a_test_file_has_its_groups_and_recordings_too(write):
    test = read_like(read_table(write(TEXT)), write(TEXT.replace(",a\n", ",?\n", 1), "test.csv"))
    assert test.groups.tolist() == ["ann"] * 7 + ["bob"] * 8
    assert test.recordings.tolist() == np.repeat(range(4), 4).tolist()[1:]


def test_a_frame_is_read_as_its_file_would_be(write):
    saved, table = read_table(write(TEXT)), read_table(FRAME)
    assert_frame_equal(table.features, saved.features)
    assert_frame_equal(read_like(saved, FRAME).features, saved.features)
    assert (table.left_out, table.label.tolist()) == (saved.left_out, saved.label.tolist())
    polars = read_table(pl.from_pandas(FRAME).with_columns(pl.col("y").cast(pl.Categorical)))
    assert (polars.left_out, polars.label.tolist()) == (saved.left_out, saved.label.tolist())


def test_a_frame_may_have_numbered_columns_mixed_cells_and_a_clock_for_its_index():
    frame = pd.DataFrame([["a", 1.5], ["b", "?"], ["a", 2]], index=pd.date_range("2025-03-01", periods=3))
    table = read_table(frame, 0)
    np.testing.assert_array_equal(table.features["1"], [1.5, np.nan, 2])
    assert table.ordered


def test_a_dropped_subject_is_still_the_group(write):
    table = read_table(write(TEXT), drop=["Subject ID"])
    assert (table.groups.name, table.left_out["Subject ID"]) == ("Subject ID", "dropped")
    assert read_like(table, FRAME.drop(columns="Subject ID")).groups is None


def test_serial_numbers_with_one_label_each_are_the_group():
    rig = np.repeat(range(16), 10)
    frame = pd.DataFrame({"rig": [f"R{n}" for n in rig], "x": np.arange(160) % 7 / 4, "y": rig % 2})
    table = read_table(frame)
    assert (list(table.features), table.left_out, table.groups.name) == (["x"], {"rig": "a group"}, "rig")


@pytest.mark.parametrize(
    ("name", "drop"), [("Unnamed: 0", []), ("index", ["index"]), ("seq", []), ("ts", [])]
)
def test_a_shuffled_counter_or_clock_gives_the_order(name, drop):
    order = np.random.default_rng(0).permutation(len(FRAME))
    table = read_table(FRAME.assign(**{name: order}), "y", drop=drop)
    assert table.rows(order > 3).sequence.tolist() == order[order > 3].tolist()


def test_a_drifting_count_is_no_group_though_other_readings_follow_it():
    random = np.random.default_rng(0)
    adc = 300 + np.cumsum(random.integers(-1, 2, 2000))
    offsets = random.normal(size=adc.max() + 1)[adc]
    table = read_table(pd.DataFrame({"adc": adc, "volts": offsets, "y": offsets > 0}))
    assert (table.groups, list(table.features)) == (None, ["adc", "volts"])

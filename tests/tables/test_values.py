import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from treegen import InputError
from treegen.tables import Dialect, read_like, read_table

READINGS = ["1.5", "2.25", "3.5", "0.75"]
NAN = math.nan


@pytest.fixture
def read(write):
    """Read a table whose column `x` holds these cells."""

    def read_cells(cells, **options):
        rows = "".join(f"{cell};{'ab'[row % 2]}\n" for row, cell in enumerate(cells))
        return read_table(write("x;y\n" + rows), **options)

    return read_cells


@pytest.mark.parametrize("gap", ["", "?"], ids=["all at once", "cell by cell"])
def test_numbers_are_correctly_rounded(read, gap):
    values = np.random.default_rng(0).lognormal(0, 9, 300).tolist()
    with localcontext(prec=200):
        halfway = [(Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2 for value in values]
        cells = [f"{middle * (1 + Decimal(side) / 10**40):.60e}" for middle in halfway for side in (-1, 1)]
    cells += [*map(repr, values), "4.9e-324", "9007199254740993", "1e400"]
    assert read([*cells, gap]).features["x"].tolist()[:-1] == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["00202", "+5", "1E3", ".5", "5."], [202, 5, 1000, 0.5, 5]),
        (["1,5", "2,125", "3"], [1.5, 2.125, 3]),
        (["1.234,5", "2.000", "0,25"], [1234.5, 2000, 0.25]),
        (["1,234.5", "2,000", "0.25"], [1234.5, 2000, 0.25]),
        (["1\xa0234,5", "1'000", "7"], [1234.5, 1000, 7]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["−1.5", "２．５"], [-1.5, 2.5]),
        (["inf", "-Infinity", "1"], [math.inf, -math.inf, 1]),
        (["1", "?", "NA", "", "nan", "-", "null"], [1, *[NAN] * 6]),
        (["21.5 °C", "22 °C", "19.25°C", "?"], [21.5, 22, 19.25, NAN]),
        (["21,5 %", "22 %", "19,25 %"], [21.5, 22, 19.25]),
        (["12V", "24V", "12V"], [12, 24, 12]),
        (["20% wet", "25% wet"], [20, 25]),
        (["9.81 m/s^2", "-1e-2 m/s^2", "nan m/s^2"], [9.81, -0.01, NAN]),
        (["12 µg/m3", "7 µg/m3"], [12, 7]),
        (["18", "19\xa0°C", "20"], [18, 19, 20]),
        (["1,013.2 hPa", "998.5 hPa", "1,000 hPa"], [1013.2, 998.5, 1000]),
        ([f"T{n}.5" for n in range(15)], np.arange(15) + 0.5),
        (["400 ppm CO2", "410 ppm CO2"], [400, 410]),
        (["$5", "$7"], [5, 7]),
        (["1", "0", "unavailable", "unknown"], [1, 0, NAN, NAN]),
        ([hex(n) for n in range(250, 270)], range(250, 270)),
        (["aX:0.5", "aX:-1.25", "aX:3"], [0.5, -1.25, 3]),
    ],
)
def test_spellings_of_numbers(read, cells, values):
    assert_array_equal(read(cells).features["x"].to_numpy(), np.array(values, dtype=float), strict=True)


def test_a_comma_that_reads_both_ways_is_asked_about(read):
    with pytest.raises(InputError, match=r"line 3.*'1,234'.*`decimal"):
        read(["12", "1,234"])
    assert read(["12", "1,234"], dialect=Dialect(decimal=",")).features["x"][1] == 1.234
    assert read(["12", "1,234"], dialect=Dialect(decimal=".")).features["x"][1] == 1234


def test_one_typed_comma_does_not_turn_decimals_into_thousands(read):
    cells = [f"126.2{row:02}" for row in range(30)] + ["126,5"]
    with pytest.raises(InputError, match="`decimal"):
        read(cells)
    assert read(cells, dialect=Dialect(decimal=".")).features["x"].max() == 126.5


def test_other_columns_show_which_mark_is_the_decimal(write):
    table = read_table(write("a;b;c;y\n0,5;1,234;1.234;p\n1,5;2,345;987;q\n"))
    assert table.features.iloc[0].tolist() == [0.5, 1.234, 1234]


@pytest.mark.parametrize("word", ["ovf", "ERR", "#DIV/0!", "None"])
def test_a_failed_reading_is_missing_and_noted(read, word):
    table = read([*READINGS, word])
    assert_array_equal(table.features["x"], [1.5, 2.25, 3.5, 0.75, NAN])
    assert f"line 6: column 'x' has {word!r}" in table.notes[0]


@pytest.mark.parametrize("numbers", [READINGS, ["0", "1"] * 12, ["0", "1"] * 30, list("123456")])
def test_any_other_stray_word_is_named_with_the_mend(read, numbers):
    cells = [*numbers[:2], "1O.5", *numbers[2:]]
    with pytest.raises(InputError, match=r"line 4: column 'x' has '1O.5'.*`missing.*`categorical"):
        read(cells)
    assert read(cells, dialect=Dialect(missing=("1O.5",))).features["x"].isna().sum() == 1
    assert "1O.5" in read(cells, categorical=["x"]).features["x"].cat.categories


def test_a_number_can_stand_for_missing(read):
    table = read(["1", "-999", "-999.0"], dialect=Dialect(missing=("-999",)))
    assert_array_equal(table.features["x"], [1, NAN, NAN])


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "3", "4", "5more"],
        ["None", "some", "null"],
        ["none", "1", "2"],
        ["+", "-"],
        ["-"],
        [r"1\E", "2(("],
        ["NA", "EU", "APAC"],
        ["Na", "K", "Cl"],
        ["a", "A", "b", "B"],
        ["1st", "2nd", "3rd"],
        ["v1.1", "v1.2", "v2.0"],
        ["3x4", "5x4"],
        ["True", "False"],
        ["10-19", "20-29"],
    ],
)
def test_categories_that_look_like_something_else_are_kept(read, cells):
    assert read(cells * 4).features["x"].tolist() == cells * 4


def test_na_among_ordinary_words_is_missing_unless_the_user_says_otherwise(read):
    cells = ["red", "NA", "blue", "?"] * 2
    assert read(cells).features["x"].isna().tolist() == [False, True] * 4
    assert read(cells, categorical=["x"]).features["x"][1] == "NA"
    assert read(["NA", "EU"] * 2, dialect=Dialect(missing=("NA",))).features["x"].isna().sum() == 2


@pytest.mark.parametrize("slip", ["yes ", "YES", "Yes.", "Ｙｅｓ"])
def test_spellings_of_one_class_are_merged_with_a_note(read, slip):
    table = read(["Yes", "No", slip, "Yes", "No"], label="x")
    assert table.label.tolist() == ["Yes", "No", "Yes", "Yes", "No"]
    assert "as 'Yes'" in table.notes[0]


def test_categorical_keeps_each_spelling(read):
    assert read(["Yes", "yes", "Yes"], categorical=["x"]).features["x"].nunique() == 2


def test_invisible_differences_make_no_category(read):
    assert read(["café", "cafe\u0301", " café\xa0", "\x1b[32mcafé\x1b[0m"]).features["x"].nunique() == 1


def test_whole_numbers_stay_float_unless_the_user_narrows_them(read):
    assert read(["1", "7"]).features["x"].dtype == np.float64
    assert read(["1", "7"], types={1: "uint8"}).features["x"].dtype == np.uint8


@pytest.mark.parametrize("cell", ["256", "-1", "1.5", "?"])
def test_a_value_that_the_chosen_type_cannot_hold_is_named(read, cell):
    with pytest.raises(InputError, match=r"line 3.*uint8.*`types`"):
        read(["1", cell], types={"x": "uint8"})


def test_coded_categories_stay_numbers(read):
    assert read(["3", "1.0", "?", "3"], categorical="x").features["x"].cat.categories.tolist() == [1, 3]
    assert read(["1.1", "1.10"], categorical="x").features["x"].tolist() == ["1.1", "1.10"]


@pytest.mark.parametrize(
    ("cells", "dtype"), [(["1", "2.0", "?"], np.int64), (["1", "2.5", "inf"], np.float64)]
)
def test_numeric_labels_stay_numbers_and_rows_without_one_go(read, cells, dtype):
    table = read(cells, label="x")
    assert table.label.dtype == dtype
    assert table.features["y"].tolist() == ["a", "b"]
    assert "1 row with no 'x'" in table.notes[0]


def test_a_class_named_like_a_failed_reading_is_a_class(read):
    assert read(["0", "1", "ERR"] * 4, label="x").label.tolist() == ["0", "1", "ERR"] * 4


@pytest.mark.parametrize("codes", [["1.1", "1.10", "1.2"], ["01", "1", "2"], ["12V", "24V", "48V"]])
def test_labels_that_are_written_apart_stay_apart(write, codes):
    paths = [write("x,label\n" + f"{at}.5,{code}\n" * 4, f"{at}.csv") for at, code in enumerate(codes)]
    table = read_table(paths)
    assert table.label.tolist() == np.repeat(codes, 4).tolist()
    assert read_like(table, paths[1]).label.tolist() == [codes[1]] * 4


def test_a_measured_label_may_be_written_to_different_places(read):
    assert read(["1.5", "1.50", "2.25", "3.75"], label="x").label.tolist() == [1.5, 1.5, 2.25, 3.75]
    assert read(["350.223", "350.2230", "7.5"] * 4, label="x").label.nunique() == 2
    assert read(["-0.00", "0.00", "1", "1.0"] * 4, label="x").label.tolist() == [0, 0, 1, 1] * 4


def test_a_column_in_two_units_is_refused(read):
    with pytest.raises(InputError, match=r"line 5.*'1.2 V', where others are in mV"):
        read(["800 mV", "900 mV", "950 mV", "1.2 V", "1.4 V"])


def test_a_later_file_must_be_in_the_unit_that_was_learnt(read, write):
    table = read(["18 °C", "19 °C"])
    assert table.units == {"x": "°C"}
    assert read_like(table, write("x,y\n30 *C,a\n")).features["x"].tolist() == [30]
    with pytest.raises(InputError, match="'86 °F', and the model learnt from °C"):
        read_like(table, write("x,y\n86 °F,a\n"))


def test_bare_hexadecimal_readings_do_not_become_categories(read):
    cells = [f"{37 * n:04X}" for n in range(40)] * 2
    with pytest.raises(InputError, match=r"'004A', which looks hexadecimal.*`categorical`"):
        read(cells)
    assert read(cells, categorical=["x"]).features["x"].tolist() == cells

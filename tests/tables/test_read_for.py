from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from treegen import InputError
from treegen.model import Feature, Model
from treegen.tables import Dialect, read_for, read_like, read_table

PUMP = "id,heat,mode,doors,state\n" + "".join(
    f"{row},{50 + row}.5,{('Eco', 'Büro')[row % 2]},{('2', '4', '5more')[row % 3]},{'xy'[row % 2]}\n"
    for row in range(9)
)


def model_with(*features, **fields):
    return Model(features=features, trees=(), base=(0.0,), **fields)


def model_of(table):
    features = (
        Feature(name, "category", tuple(column.cat.categories))
        if column.dtype == "category"
        else Feature(name)
        for name, column in table.features.items()
    )
    classes = tuple(sorted(set(table.label)))
    return model_with(*features, classes=classes, target=table.label.name, reading=table.reading)


@pytest.fixture
def pump(write):
    return model_of(read_table(write(PUMP, "train.csv")))


def rows(table):
    return table.features.to_numpy().tolist()


def test_the_training_file_reads_as_it_did(write, pump):
    trained, again = read_table(write(PUMP)), read_for(pump, write(PUMP))
    assert_frame_equal(again.features, trained.features)
    assert again.label.equals(trained.label)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Doors ;note; MODE;heat\n2.0;1x;eco;1,5\n", None),
        ("STATE,heat,mode,doors\nX,1.5,ECO ,2\n", ["x"]),
        ("7,1.5,Eco,2,x\n", ["x"]),
        ("7,1.5,Eco,2\n", None),
        ("1.5,Eco,2,x\n", ["x"]),
        ("1.5,Eco,2\n", None),
    ],
)
def test_columns_are_matched_by_name_or_else_by_place(write, pump, text, label):
    table = read_for(pump, write(text))
    assert rows(table) == [[1.5, "Eco", "2"]]
    assert (None if table.label is None else table.label.tolist()) == label


def test_one_row_of_categories_is_not_taken_for_a_header(write):
    model = model_with(Feature("sky", "category", ("sun", "rain")), Feature("wind", "category", ("weak",)))
    assert rows(read_for(model, write("rain,weak\n"))) == [["rain", "weak"]]
    assert rows(read_for(model, write("wind,sky\nweak,rain\n"))) == [["rain", "weak"]]


def test_every_row_of_data_gives_a_row(write, pump):
    table = read_for(pump, write("heat,mode,doors,state\n?,?,?,\n\novf,Eco,2,x\n,,,y\n1,turbo,4,?\n"))
    assert table.label.isna().tolist() == [True, False, False, True]
    assert pump.encode(table.features)[:, 1].tolist() == [0, 2, 0, 0]
    assert "'turbo', a category that the model does not know" in table.notes[-1]


@pytest.mark.parametrize(("names", "text"), [("xy", "x,y\n,\n1,5\n\n,\n2,6\n,\n"), ("x", 'x\n?\n1\n""\n2\n')])
def test_a_sample_with_every_value_missing_keeps_its_place(write, names, text):
    table = read_for(model_with(*map(Feature, names)), write(text))
    np.testing.assert_array_equal(table.features["x"], [np.nan, 1, np.nan, 2])


def test_an_empty_row_of_a_labelled_file_is_skipped_as_in_training(write, pump):
    table = read_for(pump, write(PUMP.replace("\n3,", "\n,,,,\n3,")))
    assert len(table.features) == 9
    assert "1 empty row" in table.notes[0]


def test_columns_that_fit_in_two_ways_are_not_guessed(write):
    model = model_of(read_table(write("id,a,y\n1,0.5,0\n2,1.5,1\n3,2.5,1\n")))
    assert rows(read_for(model, write("7,0.5\n8,2.5\n"))) == [[0.5], [2.5]]
    with pytest.raises(InputError, match="Add a header"):
        read_for(model, write("7,1\n8,0\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("haet,mode,doors\n1,Eco,2\n", "no column 'heat'.*Did you mean 'haet'"),
        ("heat,mode,doors\nhot,Eco,2\n", "line 2: column 'heat' has 'hot'"),
        ("1.5,Eco\n2.5,Eco\n", "reads 3 columns.*has 2"),
    ],
)
def test_a_file_that_does_not_fit_is_explained(write, pump, text, message):
    with pytest.raises(InputError, match=message):
        read_for(pump, write(text))


def test_the_options_of_training_are_remembered(write):
    dialect = Dialect(encoding="cp1252", missing=("-999",), decimal=",")
    model = model_of(read_table(write(PUMP.encode("cp1252")), dialect=dialect))
    later = "heat;mode;doors\n1,250;Büro;2\n-999;Eco;4\n"
    table = read_for(model, write(later.encode("cp1252")))
    assert rows(table)[0] == [1.25, "Büro", "2"]
    assert np.isnan(table.features["heat"][1])
    with pytest.raises(InputError, match=r"line 2.*cp1252.*`encoding"):
        read_for(model, write(later))
    assert rows(read_for(model, write(later), dialect=Dialect(encoding="utf-8")))[0] == [1.25, "Büro", "2"]


def test_a_model_trained_without_a_header_takes_columns_in_order(write):
    model = model_of(read_table(write(PUMP.split("\n", 1)[1])))
    assert rows(read_for(model, write(PUMP)))[0] == [50.5, "Eco", "2"]


def test_a_kept_timestamp_is_turned_into_the_same_feature(write):
    model = model_of(read_table(write("at,y\n2025-03-01 06:00,a\n2025-03-01 09:00,b\n"), keep=["at"]))
    assert rows(read_for(model, write("at\n2026-01-09 13:30\n"))) == [[13.5]]
    assert rows(read_for(model, write("at_hour\n13.5\n"))) == [[13.5]]


def test_a_file_named_after_a_class_is_labelled(write):
    model = model_of(read_table([write("a,b\n1.5,2.5\n", "punch.csv"), write("a,b\n3.5,4.5\n", "flex.csv")]))
    assert read_for(model, write("b,a\n1,2\n", "new/flex.csv")).label.tolist() == ["flex"]
    assert read_for(model, write("b,a\n1,2\n", "today.csv")).label is None


def test_a_model_from_python_keeps_its_own_spellings_and_types(write):
    model = model_with(
        Feature("job", "category", (" Private", "NA", "1,5")),
        Feature("gear", "category", (1, 2)),
        Feature("on", "category", (False, True)),
        Feature("armed", "uint8"),
        Feature("x"),
    )
    text = 'job,gear,on,armed,x\nPrivate,2.0,TRUE,True,0.1\nNA,1,0,false,0.2\n"1,5",1,1,1,0.3\n'
    table = read_for(model, write(text))
    assert model.encode(table.features)[:, :4].tolist() == [[1, 2, 2, 1], [2, 1, 1, 0], [3, 1, 2, 1]]
    assert table.features["x"].tolist() == [0.1, 0.2, 0.3]


def test_a_value_outside_the_models_type_is_named(write):
    with pytest.raises(InputError, match=r"line 3.*'300'.*uint8"):
        read_for(model_with(Feature("x", "uint8")), write("x\n1\n300\n"))


@pytest.mark.parametrize(
    ("header", "line", "has_label"),
    [
        ("", "{n}.5,0.25", False),
        ("a,b\n", "{n}.5,0.25", False),
        ("a,b,y\n", "{n}.5,0.25,1", True),
        (",a,b\n", "{n},{n}.5,0.25", False),
        (",a,b,y\n", "{n},{n}.5,0.25,1", True),
    ],
)
def test_a_model_without_names_takes_columns_in_order(write, header, line, has_label):
    model = model_with(Feature("x0"), Feature("x1"), named=False)
    table = read_for(model, write(header + "".join(line.format(n=n) + "\n" for n in range(4))))
    assert rows(table)[1] == [1.5, 0.25]
    assert (table.label is not None) == has_label


def test_the_label_can_be_named_where_the_model_does_not_know_it(write):
    model = model_with(Feature("x0"), named=False)
    table = read_for(model, write("y,a\n1,0.5\n0,2.5\n"), label="y")
    assert (rows(table), table.label.tolist()) == ([[0.5], [2.5]], [1, 0])


def test_a_test_file_is_read_like_the_training_table(write):
    table = read_table(write(PUMP, "train.csv"))
    test = read_like(table, write("state,doors,mode,heat\n?,2,Eco,1\nY,4,eco,2\n"))
    assert (rows(test), test.label.tolist()) == ([[2, "Eco", "4"]], ["y"])
    with pytest.raises(InputError, match="no 'state'"):
        read_like(table, write("doors,mode,heat\n2,Eco,1\n"))


def test_a_damaged_memory_of_reading_is_refused(write, pump):
    with pytest.raises(InputError, match="damaged"):
        read_for(replace(pump, reading={"columns": "7"}), write(PUMP))


def test_a_headerless_training_file_is_read_again_wherever_its_label_stands(write):
    path = write("1,2,1\n2,1,2\n1,1,2\n2,2,1\n")
    table = read_table(path, 2)
    again = read_for(model_of(table), path)
    assert (rows(again), again.label.tolist()) == (rows(table), table.label.tolist())

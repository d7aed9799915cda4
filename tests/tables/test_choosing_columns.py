import pytest

from treegen import InputError
from treegen.tables import read_table

LOG = "when,Heat,mode,state\n" + "".join(
    f"2025-03-01 {6 + row}:30:00,{50 + row % 4}.5,{'ab'[row % 2]},{'xyz'[row % 3]}\n" for row in range(9)
)


def gesture(seed):
    return "aX,aY\n" + "".join(f"{seed}.{row},0.{row * 7}\n" for row in range(9))


@pytest.mark.parametrize("label", ["mode", " MODE", 3, "3"])
def test_the_label_is_a_name_or_a_number(write, label):
    table = read_table(write(LOG), label)
    assert (table.label.name, list(table.features)) == ("mode", ["Heat", "state"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "staet"}, "`label`: there is no column 'staet'. Did you mean 'state'"),
        ({"label": 5}, "from 1 to 4"),
        ({"label": "0"}, "from 1 to 4"),
        ({"drop": ["pressure"]}, "`drop.*The columns are 'when', 'Heat'"),
        ({"label": "state", "drop": [4]}, "is the label"),
        ({"drop": ["mode"], "keep": ["mode"]}, "Remove one"),
        ({"types": {"Heat": "int64"}}, "choose from int8"),
        ({"types": {"mode": "int8"}}, "line 2.*not a number"),
    ],
)
def test_a_wrong_option_is_explained(write, options, message):
    with pytest.raises(InputError, match=message):
        read_table(write(LOG), **options)


def test_a_timestamp_is_left_out_and_marks_a_log(write):
    table = read_table(write(LOG))
    assert (table.left_out, table.ordered) == ({"when": "a timestamp"}, True)
    assert read_table(write(LOG), drop=["when"]).ordered


def test_a_dropped_column_need_not_be_readable(write):
    table = read_table(write(LOG.replace("53.5", "5x.5", 1)), drop=[2])
    assert list(table.features) == ["mode"]


def test_dropping_the_last_column_makes_the_one_before_the_label(write):
    assert read_table(write(LOG), drop=["state"]).label.name == "mode"


@pytest.mark.parametrize(
    ("stamps", "name", "values"),
    [
        (["2025-03-01T06:30:00Z", "2025-03-01T18:15:00Z"], "when_hour", [6.5, 18.25]),
        (["3/1/2025 12:30 AM", "3/1/2025 1:45 PM"], "when_hour", [0.5, 13.75]),
        (["2025-01-02", "2025/2/1"], "when_day", [2, 32]),
    ],
)
def test_a_kept_timestamp_becomes_what_comes_round_again(write, stamps, name, values):
    table = read_table(write(f"when,y\n{stamps[0]},a\n{stamps[1]},b\n"), keep=["when"])
    assert table.features.to_dict("list") == {name: values}
    assert name in table.notes[0]


def test_a_kept_date_is_not_guessed(write):
    with pytest.raises(InputError, match=r"line 2.*'01/02/2025'"):
        read_table(write("when,y\n01/02/2025,a\n02/02/2025,b\n"), keep=["when"])


def test_anomaly_detection_needs_no_label(write):
    paths = [write(LOG, name) for name in ("may.csv", "june.csv")]
    table = read_table(paths, keep=["mode", "state"], needs_label=False)
    assert (table.label, table.features.shape) == (None, (18, 3))
    assert read_table(paths, "mode", needs_label=False).label.name == "mode"


@pytest.mark.parametrize(
    ("header", "row", "label", "features"),
    [
        ("x,mode,state", "{x},{word},{flag}", "state", ["x", "mode"]),
        ("Label,x,y", "{word},{x},{x}", "Label", ["x", "y"]),
        ("x,Machine failure,Failure Type", "{x},{flag},{word}", "Failure Type", ["x"]),
        ("x,is_anomaly,z", "{x},{flag},{x}", "is_anomaly", ["x", "z"]),
        ("x,z,Occupancy", "{x},{x},{flag}", None, ["x", "z"]),
        ("x,z,label", "{x},{x},normal", None, ["x", "z"]),
        ("valve_state,x,z", "{flag},{x},{x}", None, ["valve_state", "x", "z"]),
    ],
)
def test_anomaly_detection_never_reads_the_answer(write, header, row, label, features):
    rows = (row.format(x=n * 7 % 11 + 0.5, word="ab"[n % 2], flag=int(n % 5 == 0)) for n in range(20))
    table = read_table(write("\n".join([header, *rows])), needs_label=False)
    assert (getattr(table.label, "name", None), list(table.features)) == (label, features)


def test_empty_columns_and_keys_at_the_end_are_not_the_label(write):
    assert read_table(write("x,fan,latitude,status\n1.5,0,,\n2.5,1,,\n")).label.name == "fan"
    assert read_table(write("x,label,subject\n1.5,a,1\n2.5,b,1\n")).label.name == "label"
    assert read_table(write("x,fan,at\n1.5,0,2025-03-01\n2.5,1,2025-03-02\n")).label.name == "fan"
    with pytest.raises(InputError, match="'label' is empty"):
        read_table(write("x,fan,label\n1.5,0,\n2.5,1,\n"))
    with pytest.raises(InputError, match=r"'at', is a timestamp.*`label`"):
        read_table(write("x,at\n1.5,2025-03-01 06:00\n2.5,2025-03-01 07:00\n"))


def test_each_file_is_a_class(write):
    swapped = "\n".join(",".join(line.split(",")[::-1]) for line in gesture(2).upper().splitlines())
    table = read_table([write(gesture(1), "punch.csv"), write(swapped, "flex.csv")])
    assert table.label.tolist() == ["punch"] * 9 + ["flex"] * 9
    assert table.features["aX"][9:11].tolist() == [2.0, 2.1]
    assert table.ordered


def test_files_of_one_name_take_their_folders(write):
    table = read_table([write(gesture(1), "punch/log.csv"), write(gesture(2), "flex/log.csv")])
    assert set(table.label) == {"punch", "flex"}


def test_files_with_a_label_column_are_joined(write):
    paths = [write(LOG.replace("state", "Label"), name) for name in ("may.csv", "june.csv")]
    assert read_table(paths).label.tolist() == list("xyz" * 6)


def test_files_whose_last_column_could_be_the_label_are_asked_about(write):
    paths = [write(LOG, name) for name in ("may.csv", "june.csv")]
    with pytest.raises(InputError, match=r"label=.state.*label=.filename"):
        read_table(paths)
    assert set(read_table(paths, "state").label) == set("xyz")
    assert set(read_table(paths, "filename").label) == {"may", "june"}


def test_a_message_names_the_file_that_is_at_fault(write):
    with pytest.raises(InputError, match=r"flex.csv, line 4"):
        read_table([write(gesture(1), "punch.csv"), write(gesture(2).replace("2.2", "2.?"), "flex.csv")])
    with pytest.raises(InputError, match="need the same columns"):
        read_table([write(gesture(1), "punch.csv"), write(LOG, "flex.csv")])

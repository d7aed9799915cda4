import csv
import gzip
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from treegen import InputError
from treegen.limits import LIMITS
from treegen.tables import Dialect, read_table

PUMP = """\
level,heat,mode,state
1.25,52.6,eco,good
1.5,45.5,boost,worn
2.125,-3.5,eco,good
0.75,60.1,boost,worn
3.5,41.9,eco,worn
2.5,48.2,boost,good
"""
WEATHER = """\
sky,wind,play
sun,weak,yes
rain,strong,no
sun,strong,yes
rain,weak,no
cloud,weak,yes
cloud,strong,no
"""


def insert(text, at, line):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:at], line + "\n", *lines[at:]])


def pad(text, line):
    return line + "," * (text.splitlines()[0].count(",") - line.count(","))


FORMS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", " | "),
    "aligned with spaces": lambda text: re.sub(r"(?m)^(?=.)", " ", text.replace(",", "   ")),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "spaces before quotes": lambda text: re.sub(r"[^,\n]+", r' "\g<0>"', text),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "doubled cr": lambda text: text.replace("\n", "\r\r\n"),
    "no final newline": str.rstrip,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "blank lines": lambda text: "\n" + insert(text, 3, "  ") + "\n\n",
    "empty rows": lambda text: insert(text, 3, pad(text, "")) + pad(text, "") + "\n",
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "trailing separators below the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty first column": lambda text: re.sub(r"(?m)^(?=.)", ",", text),
    "title": lambda text: "Trial of 3 March\n\n" + text,
    "padded title": lambda text: insert(text, 0, pad(text, "Trial")),
    "export details": lambda text: "Device,pump 4\nRows,6\n\n" + text,
    "padded export details": lambda text: f"{pad(text, 'Device,pump')}\n{pad(text, 'Rows,6')}\n{text}",
    "comments": lambda text: "# logger 1.2, port 3\n" + insert(text, 4, "# restarted"),
    "header as a comment": lambda text: "# " + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "units": lambda text: insert(text, 1, pad(text, "[m],[°C],-")),
    "ruled header": lambda text: insert(text, 1, re.sub(r"\w+", ":---", text.splitlines()[0])),
    "repeated header": lambda text: insert(insert(text, 4, text.splitlines()[0]), 4, "Starting up..."),
    "totals": lambda text: text + pad(text, "Total,244.8") + "\n",
    "cut-off last line": lambda text: text + "1.5,4",
    "cut-off first line": lambda text: "5,good\n" + text,
    "serial monitor times": lambda text: re.sub(r"(?m)^(?=.)", "12:00:01.250 -> ", text),
}


@pytest.mark.parametrize("text", [PUMP, WEATHER], ids=["numbers", "categories"])
@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_clean_table(write, text, form):
    clean, table = read_table(write(text)), read_table(write(FORMS[form](text), "other.csv"))
    assert_frame_equal(table.features, clean.features)
    assert table.label.to_dict() == clean.label.to_dict()
    assert table.label.name == clean.label.name


def test_a_clean_file_gives_its_values_and_no_notes(write):
    table = read_table(write(PUMP, "pompe à eau.csv"))
    assert table.features.iloc[2].to_dict() == {"level": 2.125, "heat": -3.5, "mode": "eco"}
    assert list(map(str, table.features.dtypes)) == ["float64", "float64", "category"]
    assert table.label.tolist() == ["good", "worn", "good", "worn", "worn", "good"]
    assert (table.notes, table.left_out, table.ordered) == ((), {}, False)


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "above the table (line 1)"),
        ("units", "of units (line 2)"),
        ("repeated header", "repeating the header (line 6)"),
        ("cut-off last line", "cut off at the end (line 8)"),
    ],
)
def test_skipped_lines_are_noted(write, form, note):
    assert note in " ".join(read_table(write(FORMS[form](PUMP))).notes)


@pytest.mark.parametrize("text", [PUMP, WEATHER], ids=["numbers", "categories"])
@pytest.mark.parametrize("form", ["crlf", "decimal commas", "title", "padded title", "trailing separators"])
def test_a_file_with_no_header_keeps_its_first_row(write, text, form):
    table = read_table(write(FORMS[form](text.split("\n", 1)[1])))
    assert table.features.to_numpy().tolist() == read_table(write(text)).features.to_numpy().tolist()
    assert table.features.columns[0] == "column_1"


@pytest.mark.parametrize("first", ["ovf,52.6,eco,good", "?,?,eco,good", ",,,good", "1.25,52.6,rare,unique"])
def test_an_odd_first_row_is_still_data(write, first):
    rest = PUMP.split("\n", 2)[2]
    assert len(read_table(write(f"{first}\n{rest}")).label) == 6
    assert len(read_table(write(f"level,heat,mode,state\n{first}\n{rest}")).label) == 6


@pytest.mark.parametrize("header", ["0,1,2,3", "0,1,2,y", "400,410,x,label"])
def test_numbers_can_be_column_names(write, header):
    rows = "".join(f"{n}.5,{n % 4}.25,{n % 3},{n % 2}\n" for n in range(9))
    assert list(read_table(write(f"{header}\n{rows}")).features) == header.split(",")[:3]


def test_wavelengths_can_be_column_names(write):
    rows = "".join(f"0.{n},0.{n % 4},{'ab'[n % 2]}\n" for n in range(9))
    assert list(read_table(write(f"400.5,412.25,variety\n{rows}")).features) == ["400.5", "412.25"]


def test_one_column_of_decimal_commas_is_not_two(write):
    table = read_table([write("x\n1,5\n1,25\n", "low.csv"), write("x\n7,5\n7,75\n", "high.csv")])
    assert table.features["x"].tolist() == [1.5, 1.25, 7.5, 7.75]


def test_a_first_row_that_could_be_either_is_asked_about(write):
    path = write(WEATHER.replace("sky,wind,play", "sun,gale,"))
    with pytest.raises(InputError, match=r"line 1.*`header=True` or `header=False`"):
        read_table(path)
    assert list(read_table(path, dialect=Dialect(header=True)).features) == ["sun", "gale"]
    assert len(read_table(path, 1, dialect=Dialect(header=False)).label) == 7


def test_r_leaves_the_row_names_without_a_name(write):
    table = read_table(write('"x","y"\n"140",1.5,0\n"141",2.5,1\n"142",0.5,0\n'))
    assert table.features.to_dict("list") == {"x": [1.5, 2.5, 0.5]}
    assert table.left_out == {"unnamed_1": "a row number"}


def test_blank_and_repeated_names_become_distinct(write):
    table = read_table(write("x,x,,x_2,y\n1.5,2,3,4,a\n5.5,6,7,8,b\n"))
    assert list(table.features) == ["x", "x_3", "unnamed_3", "x_2"]


@pytest.mark.parametrize("line", ["1.5,eco,good", "1,5,45.5,eco,good"])
def test_a_line_with_the_wrong_number_of_fields_is_named(write, line):
    path = write(insert(insert(PUMP, 3, line), 1, ""))
    with pytest.raises(InputError, match=r"line 5 has \d fields where 4.*skip_bad_lines"):
        read_table(path)
    table = read_table(path, dialect=Dialect(skip_bad_lines=True))
    assert len(table.label) == 6
    assert "line 5" in table.notes[0]


def test_rows_that_all_lack_a_field_are_not_shifted(write):
    with pytest.raises(InputError, match="line 1 has 2 names for rows of 4"):
        read_table(write("x,y\n1,5,2,5\n2,5,3,5\n"))


def test_a_quote_left_open_does_not_swallow_rows(write):
    with pytest.raises(InputError, match=r"line 3.*quote"):
        read_table(write(PUMP.replace("boost,worn", 'boost,"worn', 1)))


def test_quoted_text_may_hold_separators_and_line_breaks(write):
    table = read_table(write(PUMP.replace("eco", '"slow, ""eco""\nmode"')))
    assert table.features["mode"][0] == 'slow, "eco"\nmode'


def test_a_label_cut_off_with_the_log_is_not_a_class(write):
    table = read_table(write(PUMP + PUMP.split("\n", 1)[1] + "1.5,40.1,eco,wo"))
    assert set(table.label) == {"good", "worn"}
    assert "line 14" in table.notes[0]


def test_another_encoding_is_asked_for_and_never_guessed(write):
    path = write(PUMP.replace("boost", "加速").encode("gbk"))
    with pytest.raises(InputError, match=r"line 3 is not UTF-8.*`encoding"):
        read_table(path)
    assert read_table(path, dialect=Dialect(encoding="gbk")).features["mode"][1] == "加速"


def test_a_bad_byte_far_down_is_placed_on_its_line(write):
    with pytest.raises(InputError, match="line 3002 "):
        read_table(write(b"x,y\n" + b"1.5,a\n" * 3000 + b"2.5,\xe9\n"))


def test_gzip_is_read(write):
    assert len(read_table(write(gzip.compress(PUMP.encode()), "data.csv.gz")).label) == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,,\n", "is empty"),
        ("a,b,c\n", "no rows"),
        ("a\n1\n2\n", "only one column.*`separator"),
        ("a,b\n1,\n2,\n", "'b' is empty"),
        ("a,b,\n1,x,\n2,y,odd\n3,x,\n", "mostly empty.*`label"),
        ("id,b\n1,x\n2,y\n3,x\n", "no column left.*`keep"),
        (b"PK\x03\x04 cut off", "workbook"),
        (b"PAR1 cut off", "Parquet"),
    ],
)
def test_a_file_with_no_table_gets_one_message(write, content, message):
    with pytest.raises(InputError, match=message):
        read_table(write(content))


def test_a_path_that_is_no_file_gets_one_message(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("option", [{"encoding": "klingon"}, {"separator": "ab"}, {"decimal": ";"}])
def test_a_senseless_option_is_refused_by_name(option):
    with pytest.raises(InputError, match=f"`{next(iter(option))}`"):
        Dialect(**option)


@pytest.mark.parametrize(("what", "limit"), [("rows", 5), ("columns", 3), ("categories", 1), ("classes", 1)])
def test_limits_are_enforced(write, monkeypatch, what, limit):
    monkeypatch.setitem(LIMITS, what, limit)
    with pytest.raises(InputError, match=f"{what}, and the limit is {limit}"):
        read_table(write(PUMP))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    rows=st.lists(
        st.tuples(st.floats(allow_nan=False), st.sampled_from(["a b", "c,d", 'e"f', "g;h", "晴"])),
        min_size=2,
        max_size=7,
    ),
    separator=st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("x", "y"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    table = read_table(path)
    assert list(zip(table.features["x"], table.label, strict=True)) == rows


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(
        st.sampled_from([*',,,;\t "\n\n\n.#', "a", "b", "1", "2.5", "NA", "ovf", "\0", "1:30", *":={}[]%"]),
        max_size=40,
    )
)
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_bytes("".join(pieces).encode())
    try:
        table = read_table(path)
    except InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert len(table.features) == len(table.label) > 0


@pytest.mark.parametrize("line_end", [b"\n", b"\r"])
def test_a_packed_file_of_too_many_rows_is_refused_unparsed(write, monkeypatch, line_end):
    monkeypatch.setitem(LIMITS, "rows", 1000)
    monkeypatch.delattr("treegen.tables.formats.read_text")
    with pytest.raises(InputError, match="has 1,999 rows"):
        read_table(write(gzip.compress((b"1,2" + line_end) * 2000), "log.csv.gz"))


def test_a_stray_word_does_not_make_the_first_row_a_header(write):
    rows = "".join(f"2{n}.5,4{n % 3}.25,{n}.75\n" for n in range(9))
    with pytest.raises(InputError, match="line 1: column 'column_1' has 'about 20"):
        read_table(write("about " + rows))
    assert read_table(write("２" + rows[1:])).features["column_1"][0] == 20.5


def test_lines_are_counted_past_values_of_several_lines(write):
    with pytest.raises(InputError, match="line 11 has 2 fields"):
        read_table(write(PUMP.replace("eco", '"slow\nmode"') + "1.5,good\n2.5,40,boost,worn\n"))


def test_rows_with_and_without_a_trailing_separator_keep_their_order(write):
    assert_frame_equal(
        read_table(write(PUMP.replace("worn", "worn,"))).features, read_table(write(PUMP)).features
    )


@pytest.mark.parametrize("header", ["note,state", "note (hh:mm),state", "kind: note,on=good"])
def test_a_sound_table_stays_one_though_its_cells_hold_colons(write, header):
    table = read_table(write(f"{header}\n" + "plain,a\nlate: yes,b=c\nlate: no,b=c\n" * 4))
    assert list(table.features) == header.split(",")[:1]
    assert table.label.tolist() == ["a", "b=c", "b=c"] * 4

import io
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

from treegen import InputError
from treegen.tables import Dialect, read_table

ROWS = [["heat ", "mode", "y"], [1.234, "eco", 1], [0.1 + 0.2, "None", 0], [None, "eco", 1], [7, "boost", 0]]
ARFF = """\
% A comment
@relation pumps
@attribute 'pump heat' real
@attribute seen date "yyyy-MM-dd"
@attribute gear {1,2,3}
@attribute class {'très bon',bad}
@data
1.5,2025-01-01,1,'très bon'
?,2025-01-02,3,bad
% Another
2.5,2025-01-03,?,bad
"""


def workbook(**sheets):
    """Build the least that makes an xlsx file."""
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(value, place):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return "" if value is None else f'<c r="{place}"><v>{value!r}</v></c>'

    def links(kind, targets):
        each = (f'<Relationship Id="{to}" Type="{office}/{kind}" Target="{to}.xml"/>' for to in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        tabs = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr("_rels/.rels", links("officeDocument", ["xl/workbook"]))
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{tabs}</sheets></workbook>'
        )
        archive.writestr("xl/_rels/workbook.xml.rels", links("worksheet", sheets))
        for name, rows in sheets.items():
            cells = (
                [cell(value, f"{chr(65 + at)}{number}") for at, value in enumerate(row)]
                for number, row in enumerate(rows, start=1)
            )
            lines = "".join(f"<row>{''.join(row)}</row>" for row in cells)
            archive.writestr(f"xl/{name}.xml", f"<worksheet><sheetData>{lines}</sheetData></worksheet>")
    return content.getvalue()


def test_a_workbook_is_read_from_the_sheet_that_holds_the_table(write):
    offset = [[], [None, "Trial 4"], *([None, *row] for row in ROWS)]
    table = read_table(write(workbook(Notes=[["See next"]], Data=offset, Empty=[]), "book.xlsx"))
    np.testing.assert_array_equal(table.features["heat"], [1.234, 0.1 + 0.2, np.nan, 7])
    assert table.features["mode"].tolist() == ["eco", "None", "eco", "boost"]
    assert table.label.tolist() == [1, 0, 1, 0]


def test_two_sheets_with_tables_need_a_choice(write):
    path = write(workbook(May=ROWS, June=ROWS[:3]), "book.xlsx")
    with pytest.raises(InputError, match=r"'May', 'June'.*`sheet"):
        read_table(path)
    assert [len(read_table(path, dialect=Dialect(sheet=sheet)).label) for sheet in ("june", "1")] == [2, 4]
    with pytest.raises(InputError, match="no sheet 'July'"):
        read_table(path, dialect=Dialect(sheet="July"))


def test_stored_numbers_are_not_taken_for_thousands_beside_typed_commas(write):
    path = write(workbook(Data=[["a", "b", "y"], [1.234, "0,5", "p"], [2.345, "1,5", "q"]]), "book.xlsx")
    assert read_table(path).features.iloc[0].tolist() == [1.234, 0.5]


def test_parquet_types_are_the_users_word(tmp_path):
    pd.DataFrame(
        {
            "small": np.array([5, 1, 5], dtype=np.int16),
            "large": [5, 1, 5],
            "gaps": pd.array([5, None, 1], dtype="Int16"),
            "single": np.array([0.1, 0.2, np.nan], dtype=np.float32),
            "gear": pd.Categorical(["1", "2", "1"]),
            "on": [True, False, True],
            "when": pd.date_range("2025-03-01", periods=3, freq="h"),
            "y": ["a", "b", "a"],
        },
        index=[7, 3, 9],
    ).to_parquet(tmp_path / "data.parquet")
    table = read_table(tmp_path / "data.parquet")
    assert list(map(str, table.features.dtypes)) == ["int16", *["float64"] * 3, "category", "category"]
    assert table.features["single"][0] == float(np.float32(0.1))
    assert table.left_out == {"unnamed_1": "a row number", "when": "a timestamp"}
    assert table.label.tolist() == ["a", "b", "a"]


def test_a_parquet_column_of_lists_matters_only_if_it_is_used(tmp_path):
    pd.DataFrame({"wave": [[1], [2]], "x": [1.5, 2.5], "y": [0, 1]}).to_parquet(tmp_path / "data.parquet")
    assert list(read_table(tmp_path / "data.parquet").features) == ["x"]


def test_arff_declares_which_columns_are_categories(write):
    table = read_table(write(ARFF, "pumps.arff"))
    np.testing.assert_array_equal(table.features["pump heat"], [1.5, np.nan, 2.5])
    assert table.features["gear"].cat.categories.tolist() == [1, 3]
    assert table.left_out == {"seen": "a timestamp"}
    assert table.label.tolist() == ["très bon", "bad", "bad"]


def test_damaged_arff_names_the_line(write):
    with pytest.raises(InputError, match=r"line 9.*bad nominal value"):
        read_table(write(ARFF.replace(",3,", ",4,"), "pumps.arff"))


def test_an_arff_integer_is_not_cut_short(write):
    assert read_table(write(ARFF.replace("real", "INTEGER"), "pumps.arff")).features["pump heat"][0] == 1.5


def test_arff_without_its_header_is_named(write):
    with pytest.raises(InputError, match="no ARFF header"):
        read_table(write("1,0.7,b\n2,0.3,a\n", "pumps.arff"))


def zipped(name):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, "x,y\n1,a\n")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html>a,b\n", "web page"),
        (zipped("data.csv"), "zip archive"),
        (zipped("arr_0.npy"), "NumPy"),
        (pickle.dumps([1]), "pickle"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\x89PNG\r\n\x1a\n", "image"),
        (bytes(range(255, 0, -1)), "binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(write, content, kind):
    with pytest.raises(InputError, match=f"data.csv is .*{kind}"):
        read_table(write(content))

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlsuite.core import tables
from rlsuite.core.tables import find_column, numbers, read_table


def table_of(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "table.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        "day,Value\n2024-01-01,1234.5\n2024-01-02,-2\n2024-01-03,\n",
        "day;Value\r\n2024-01-01;1.234,5\r\n2024-01-02;−2\r\n2024-01-03;N/A\r\n",
        'day,Value\n2024-01-01,"$1,234.50"\n2024-01-02,($2.00)\n2024-01-03,-\n',
        "day\tValue\n2024-01-01\t1 234,5 kWh\n2024-01-02\t-2 kWh\n2024-01-03\t\n",
        "\ufeffMy meter, 2024\nName,Ada\n\nday,Value\n2024-01-01,1234.5\n\n,\n2024-01-02,-2\n"
        "2024-01-03,null\nTotal,1232.5\nSource: a, b, and c\n",
        "lat,lon,height\n48.8,2.3,35\n\nday,Value\n2024-01-01,1234.5\n2024-01-02,-2\n2024-01-03,\n",
        "sep=;\n;day ; Value ;\n;2024-01-01 ; 1234,5;\n;day;Value;\n;2024-01-02;-2;\n;2024-01-03;;",
        ",day,Value\n0,2024-01-01,1234.5\n1,2024-01-02,-2\n2,2024-01-03,\n",
        '"day","Value"\n"1","2024-01-01",1234.5\n"2","2024-01-02",-2\n"3","2024-01-03",NA\n',
        '"day"\t"Value"\n"2024-01-01"\t"1234.5"\n"2024-01-02"\t"-2"\n"2024-01-03"\t""\n',
        "day,Value\n,-\n2024-01-01,1234.5\n2024-01-02,-2\n2024-01-03,\n",
        "day,Value\n,[kW]\n2024-01-01,1234.5\n2024-01-02,-2\n2024-01-03,\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = table_of(tmp_path, text)
    assert list(table["day"]) == ["2024-01-01", "2024-01-02", "2024-01-03"]
    np.testing.assert_array_equal(numbers(table, find_column(table, "value")), [1234.5, -2, np.nan])


def test_an_unnamed_index_does_not_hide_the_header(tmp_path):
    table = table_of(tmp_path, ",size,kind\n0,1.5,cat\n1,2.5,dog\n2,3.0,dog\n")
    assert list(table)[1:] == ["size", "kind"]


def test_a_table_without_a_header_keeps_its_first_row(tmp_path):
    assert list(numbers(table_of(tmp_path, "2024-01-01,1\n2024-01-02,2\n"), "column 2")) == [1, 2]


def test_workbooks_and_parquet_are_known_by_their_content(tmp_path):
    frame = pd.DataFrame({"name": ["a", "b", "c"], "x": [1.234, "2,5", "n/a"]})
    frame.to_excel(tmp_path / "book.xlsx", index=False, startrow=3, startcol=1)
    frame.assign(x=[1.234, 2.5, None]).to_parquet(tmp_path / "data.bin")
    for name in "book.xlsx", "data.bin":
        np.testing.assert_array_equal(
            numbers(read_table(tmp_path / name), "x"), [1.234, 2.5, np.nan]
        )


def test_a_workbook_with_two_tables_asks_for_the_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for number, name in enumerate(["old", "new"]):
            pd.DataFrame({"x": [number, 5]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(ValueError, match="option sheet: old, new"):
        read_table(tmp_path / "book.xlsx")
    assert list(numbers(read_table(tmp_path / "book.xlsx", sheet="new"), "x")) == [1, 5]


def test_a_doubtful_decimal_mark_is_asked_for(tmp_path):
    text = "name;x\na;1.234\nb;987\n"
    with pytest.raises(ValueError, match=r"line 2.*option decimal"):
        numbers(table_of(tmp_path, text), "x")
    assert numbers(table_of(tmp_path, text, decimal=","), "x")[0] == 1234
    assert numbers(table_of(tmp_path, text, decimal="."), "x")[0] == 1.234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,x\n1,2\n2,twelve\n3,4\n4,5\n", "line 3: 'twelve'"),
        ("a;x\n1;2,5\n2;3.5\n3;4,5\n", "line 3: '3.5'"),
        ("a,x\n2024-01-01,2,5\n2024-01-02,3,5\n", "more cells than the header"),
        ("a,x\n1,1e999\n2,3\n", "infinite"),
        ("a,x\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        numbers(table_of(tmp_path, text), "x")


def test_a_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 5)
    with pytest.raises(ValueError, match="limit"):
        table_of(tmp_path, "a,x\n1,2\n")


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=9), st.booleans())
def test_grouped_numbers_read_back_in_either_convention(cents, european):
    written = [f"{value / 100:,.2f}" for value in cents]
    if european:
        written = [text.translate(str.maketrans(".,", ",.")) for text in written]
    read = numbers(read_table(pd.DataFrame({"x": written})), "x")
    np.testing.assert_allclose(read, np.array(cents) / 100)


def test_a_small_file_cannot_ask_for_a_huge_table(tmp_path):
    with pytest.raises(ValueError, match="50,000,000 cells"):
        table_of(tmp_path, "a," * 10_000 + "\n" + "1\n" * 10_000)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["XFD9999"] = "x", 1, "stray"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="50,000,000 cells"):
        read_table(tmp_path / "book.xlsx")

"""Tables as spreadsheets save them: encodings, workbooks, totals and footers."""

from datetime import datetime, time, timedelta

import pytest
from openpyxl import Workbook

import terpy
from terpy.data.readers import read_examples
from terpy.data.tables import read_table
from terpy.errors import DataError

BODY = "shop,sales,kind\nA,10,x\nB,20.5,y\nC,30,x\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Zürich", "€5", "£5", "½", "é", "O’Neil", "25°C", "Ærø"])
def test_short_files_in_each_encoding(path, encoding, word):
    path.write_bytes(f"a\tb\r\n{word}\t1\r\n".encode(encoding))
    assert read_table(path).to_dict("list") == {"a": [word], "b": ["1"]}


@pytest.mark.parametrize("word", ["Ã©", "東京", "<?xml encoding='koi8-r'?>é", "u\u0308"])
def test_valid_utf8_is_never_changed(path, word):
    path.write_bytes(f"{word},b\n{word},1\n".encode())
    assert read_table(path)[word].tolist() == [word]


def test_a_binary_file_is_refused(path):
    path.write_bytes(b"\xd0\xcf\x11\xe0\0\0")
    with pytest.raises(DataError, match="save it as CSV UTF-8"):
        read_table(path)


def test_a_workbook_keeps_what_its_formats_mean(tmp_path):
    cases = [
        (0.865, "0%", "86.5%"),
        (5, '0"%"', "5%"),
        (-1234.5, '_("$"* #,##0.00_)', "$-1234.5"),
        (1.799, "#,##0.00\\ [$€-407]", "1.7990€"),
        (7, "[$-409]0.00", "7"),
        (2134, "00000", "02134"),
        (datetime(2025, 4, 2), "dd/mm/yyyy", "2025-04-02"),
        (time(14, 30), "h:mm", "14:30:00"),
        (timedelta(hours=26), "[h]:mm", "1 day 02:00:00"),
        (True, "General", "True"),
    ]
    book = Workbook()
    book.active.append(["Read", "me"])
    sheet = book.create_sheet()
    sheet.append(["A title"])
    sheet.append(["x", "y"])
    for value, style, _ in cases:
        sheet.append([value, "a"])
        sheet.cell(sheet.max_row, 1).number_format = style
    sheet.append(["Source: a survey"])
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx", ["y"])
    assert table["x"].to_dict() == dict(enumerate((text for *_, text in cases), 3))


@pytest.mark.parametrize(
    "ending",
    [
        "Total,60.5,\n",
        "Grand total,$60.50,all\n",
        "TOTAL,60.5,\nAverage,20.2,\n",
        "Source: a survey\n",
        "Source: a survey, 2024\n",
        "Source: a survey,,\n",
        "\nSource: a survey, May, 2024\n",
        "\nFigures are provisional\n",
        "Total,60.5,\n\nNotes:\n1. In thousands\n* not yet audited\n",
    ],
)
def test_totals_and_footers_are_not_data(path, ending):
    path.write_text(BODY + ending)
    assert read_table(path)["shop"].tolist() == ["A", "B", "C"]


def test_subtotals(path):
    path.write_text("a;n\nA;1,5\nB;2\nSubtotal;3,5\nC;4\nSubtotal;4\nTotal;7,5\n")
    assert read_table(path)["a"].tolist() == ["A", "B", "C"]


@pytest.mark.parametrize(
    "ending",
    [
        "Total,99,y\n",
        "Total,60.5,y\nTotal,5,x\n",
        "D,60.5,\n",
        "Corner shop,,\n",
        "\nCorner shop,,\n",
        "Note: new,5,x\n",
        "Average,20.2,x\n",
        ",7,\n",
    ],
)
def test_a_row_that_may_be_data_is_kept(path, ending):
    path.write_text(BODY + ending)
    assert len(read_table(path)) == 3 + len(ending.strip().splitlines())


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("Total,99,\n", "line 5: 'Total' looks like a row of totals"),
        (",60.5,\n", "line 5: the row holds the sums"),
        ("Corner shop\n", "line 5: the row has 1 cells.*complete the row"),
    ],
)
def test_an_unclear_last_row_is_an_error(path, ending, message):
    path.write_text(BODY + ending)
    with pytest.raises(DataError, match=message):
        read_table(path)


@pytest.fixture
def program(tmp_path):
    source = "enum City: Bern, Zürich\ninput größe: int(5000)\noutput y: City\ny = Bern\n"
    (tmp_path / "task.terpy").write_text(source, encoding="utf-8")
    return terpy.load(tmp_path / "task.terpy").program


def test_examples_from_a_workbook_in_decomposed_unicode(tmp_path, program):
    book = Workbook()
    for row in (["gro\u0308ße", "y"], [1000, "Zu\u0308rich"], [2.0, None]):
        book.active.append(row)
    book.save(tmp_path / "e.xlsx")
    columns = read_examples(tmp_path / "e.xlsx", program).examples.columns
    assert (columns["größe"].tolist(), columns["y"].tolist()) == ([1000, 2], [1, -1])


def test_thousands_in_examples(path, program):
    path.write_bytes('größe,y\n"1,000",Bern\n"1,250",Bern\n2 000,Bern\n'.encode())
    assert read_examples(path, program).examples.columns["größe"].tolist() == [1000, 1250, 2000]
    path.write_bytes('größe,y\n"1,000",Bern\n'.encode())
    with pytest.raises(DataError, match=r"line 2: .*thousands separator, write 1000"):
        read_examples(path, program)

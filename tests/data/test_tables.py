import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from terpy.data.numbers import read_numbers
from terpy.data.tables import find_column, read_table
from terpy.errors import DataError


@pytest.fixture
def read(tmp_path):
    def read(text, expected=()):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode())
        return read_table(path, expected)

    return read


@pytest.mark.parametrize("expected", [(), ["KIND"]])
@pytest.mark.parametrize(
    "text",
    [
        "size,name,kind\n1.5,oak,tree\n2,,bush\n",
        "\ufeffsize,name,kind\r\n1.5,oak,tree\r\n2.0,,bush",
        "size;name;kind\n1,5;oak;tree\n2;;bush\n",
        "size\tname\tkind\n1,5\toak\ttree\n2\t\tbush\n",
        ' size , name , kind \n1.5, "oak", tree\n 2 , , bush \n',
        "\nsize,name,kind\n\n1.5,oak,tree\n,,\n2,,bush\n\n",
        "Plants\n\nsize,name,kind\n1.5,oak,tree\n2,,bush\n",
        "Plants, by size;;\n;;\nsize;name;kind\n1,5;oak;tree\n2;;bush\n",
        ",size,name,kind,\n,1.5,oak,tree,\n,2,,bush,\n",
        "size,name,kind\n1.5,oak,tree\nsize,name,kind\n2,,bush\n",
    ],
)
def test_saved_forms_read_as_the_clean_file(read, text, expected):
    table = read(text, expected)
    assert list(table) == ["size", "name", "kind"]
    assert read_numbers(table["size"]).tolist() == [1.5, 2]
    assert table[["name", "kind"]].to_numpy().tolist() == [["oak", "tree"], ["", "bush"]]


def test_the_index_is_the_line_in_the_file(read):
    assert read('Title\na,b\n\n1,"two\nlines"\n3,4\n').index.tolist() == [4, 6]


def test_expected_names_find_the_header_but_never_a_row_of_data(read):
    assert list(read("Plants, by size\na,b,c\n1,2,3\n", ["c"])) == ["a", "b", "c"]
    assert list(read("a,b\n1,yes\n2,no\n", ["yes"])) == ["a", "b"]


def test_one_column_of_decimal_commas(read):
    assert read_numbers(read("x\n1,5\n2,5\n")["x"]).tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b,c\n1,2,3\n1,2\n", "line 3: the row has 2 cells, but the header on line 1 has 3"),
        ("a,b\n1,2\n1,2,3\n", "line 3: the row has 3 cells"),
        ("a,b,a\n1,2,3\n", "line 1: 2 columns are named 'a'"),
        ('a,b\n1,2\n1,"2\n3,4\n', "line 3: a quote is never closed"),
    ],
)
def test_broken_tables_name_the_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2", ""], [1234.5, 2, np.nan]),
        (["1.234,5", "−0,25"], [1234.5, -0.25]),
        (["1 234", "1e3"], [1234, 1000]),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_equal(read_numbers(pd.Series(cells)), numbers)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,y\n7,a\n"1,234",b\n', "line 3: '1,234' in column 'x' may have a decimal comma"),
        ("x;y\n7;0,5\n1.200;2\n", "line 3: '1.200' in column 'x' may have a decimal point"),
        ("x,y\n7,a\n1_2,b\n", "line 3: '1_2' in column 'x' is not a number"),
        ("x,y\n7,a\nseven,b\n", "line 3: 'seven' in column 'x' is not a number"),
        ("x;y\n1.5;a\n2,5;b\n", "line 3: '2,5' in column 'x' has a decimal comma, but"),
    ],
)
def test_unclear_numbers_name_their_line(read, text, message):
    with pytest.raises(DataError, match=message):
        read_numbers(read(text)["x"])


def test_beside_semicolons_a_comma_is_decimal(read):
    assert read_numbers(read("x;y\n1,234;a\n")["x"]).tolist() == [1.234]


def test_finding_a_column():
    assert find_column("x", ["X", "x"]) == "x"
    assert find_column(" blood  type", ["Blood Type"]) == "Blood Type"
    with pytest.raises(DataError, match="did you mean 'class'"):
        find_column("clas", ["age", "class"])
    with pytest.raises(DataError, match="could be"):
        find_column("age", ["Age", "AGE"])


@given(text=st.text('ab1.,;\t "\n\r\0', max_size=30))
def test_any_text_is_a_table_or_a_data_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        table = read_table(path, ["a"])
        for name in table:
            assert all(cell == cell.strip() for cell in table[name])
            read_numbers(table[name])
    except DataError as error:
        assert "line" in str(error) or path.name in str(error)

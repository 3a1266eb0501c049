"""Units beside numbers or under the header, and slips that must not pass silently."""

import numpy as np
import pandas as pd
import pytest

from terpy.data.pools import read_pool
from terpy.data.tables import read_table
from terpy.errors import DataError
from terpy.rules.columns import Column


def infer(*cells):
    return Column.infer(pd.Series(cells, name="x"))


def test_numbers_with_one_unit():
    column, values = infer("12 kg", "-0.5kg", "n/a")
    np.testing.assert_equal(values, [12, -0.5, np.nan])
    assert column.text(12.5) == "12.5 kg"
    assert column.read(pd.Series(["1.234 kg", "7"])).tolist() == [1.234, 7]
    with pytest.raises(DataError, match=r"'500 g' .* is not a number in kg"):
        column.read(pd.Series(["500 g"]))


@pytest.mark.parametrize(
    "cells",
    [("8 GB", "512 MB"), ("1A", "2A"), ("<5 kg", ">5 kg"), ("2", "3", "4", "more", "more")],
)
def test_what_stays_categories(cells):
    assert not infer(*cells)[0].numeric


@pytest.mark.parametrize(
    "cells", [("1.5", "2", "4", "x"), ("2024-01-01", "2024-01-02", "2024-01-03", "x")]
)
def test_one_word_in_a_short_column(cells):
    with pytest.raises(DataError, match="line 3: 'x' in column 'x' is not a"):
        infer(*cells)


def test_typeset_minus_signs_and_gaps():
    np.testing.assert_equal(infer("–5", "3", "..", "--")[1], [-5, 3, np.nan, np.nan])


@pytest.mark.parametrize(
    ("first", "kept"),
    [(",cm,kg", False), ("-,[cm],(kg)", False), ("m,,", True), ("C,cm,70", True), ("C,m,", True)],
)
def test_a_row_of_units(tmp_path, first, kept):
    (tmp_path / "t.csv").write_text(f"name,height,weight\n{first}\nA,170,60\nB,180,80\n")
    assert read_table(tmp_path / "t.csv").index.tolist() == [2] * kept + [3, 4]


def test_a_name_with_total_in_a_row_that_has_a_class(tmp_path):
    (tmp_path / "t.csv").write_text("film,stars,seen\nUp,1,no\nJaws,2,yes\nTotal Recall,3,no\n")
    assert len(read_table(tmp_path / "t.csv")) == 3


@pytest.mark.parametrize(
    ("values", "further", "misspelt"),
    [(["cat", "dog"], "car", "Cats"), (["max_30"], "max_50", "mxa_30"), (["0", "1"], "2", "1b")],
)
def test_a_misspelt_class_is_no_further_class(tmp_path, values, further, misspelt):
    def read(other):
        labels = np.array([*values, other]).repeat(5)
        np.savez(tmp_path / "p.npz", images=np.zeros((len(labels), 1), np.uint8), labels=labels)
        return read_pool(tmp_path / "p.npz", "p", values, 0, (1,))

    assert len(read(further).labels) == 5 * len(values)
    with pytest.raises(DataError, match=f"'{misspelt}'"):
        read(misspelt)


def test_a_total_that_names_its_group_is_skipped(tmp_path):
    rows = ["A,10,North", "B,20,North", "Total North,30,North"]
    rows += ["C,5,South", "D,7,South", "Total South,12,South"]
    (tmp_path / "shops.csv").write_text("\n".join(["shop,sales,region", *rows]))
    assert read_table(tmp_path / "shops.csv").shop.tolist() == list("ABCD")

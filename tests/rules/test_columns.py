import json
from dataclasses import asdict
from datetime import date, time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from terpy.data.archive import Archive, read_archive
from terpy.data.forms import Form
from terpy.errors import DataError
from terpy.rules import RuleSet, learn_rules
from terpy.rules.columns import Column

FIXTURES = Path(__file__).parents[1] / "fixtures"
DECOMPOSED = "Zu\u0308rich"


def cells(values):
    return pd.Series(values, name="x").set_axis(range(2, len(values) + 2))


@pytest.mark.parametrize(
    ("written", "values", "printed"),
    [
        (["86.5%", "-3 %", "0", "n/a"], [86.5, -3, 0, np.nan], "86.5%"),
        (["86,5 %", "7%"], [86.5, 7], "86.5%"),
        (["$1,200", "$85", "7"], [1200, 85, 7], "$1,200"),
        (
            ["($1,234.50)", "$(2.00)", "-$3", "$-4", "$ -"],
            [-1234.5, -2, -3, -4, 0],
            "-$1,234.50",
        ),
        (["1.234,50 €", "3,00 €"], [1234.5, 3], "1234.50 €"),
        (["CHF 1'200", "CHF 5"], [1200, 5], "CHF 1,200"),
        (["₹1,23,456", "₹5"], [123456, 5], "₹123,456"),
        (["458.25-", "１２．５", "#DIV/0!"], [-458.25, 12.5, np.nan], "-458.25"),
        (["(458)", "12"], [-458, 12], "-458"),
        (["83", "<83", "> 0.5", "≤7"], [83, 82.9, 0.51, 7], "83"),
        (["0.5", "01.5", "02"], [0.5, 1.5, 2], "0.5"),
        (["14:30", "2:30 AM", "12:00 am"], [52200, 9000, 0], "14:30"),
        ([time(1, 0, 5), None], [3605, np.nan], "01:00:05"),
        (["36:15:00", "-0:00:01"], [130500, -1], "36:15"),
        (["1 day, 2:00:00", "3 days"], [93600, 259200], "1 day 02:00:00"),
        (pd.to_timedelta(["3D", None]), [259200, np.nan], "3 days"),
    ],
)
def test_ordered_columns(written, values, printed):
    column, read = Column.infer(cells(written))
    np.testing.assert_equal(read, values)
    np.testing.assert_equal(column.read(cells(written)), values)
    assert column.text(read[0]) == printed


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        *(
            ([text], "2025-04-02")
            for text in (
                *("2025-04-02", "2025/4/2", "02.04.2025", "02.04.25", "2 Apr 2025", "02-Apr-25"),
                *("April 2nd, 2025", "Wednesday, April 2, 2025", date(2025, 4, 2)),
            )
        ),
        (["02/04/2025", "13/04/2025"], "2025-04-02"),
        (["4/2/25 2:30 PM", "4/13/25"], "2025-04-02 14:30"),
        (["2025-04"], "2025-04-01"),
        (["9999-12-31"], "9999-12-31"),
        (["2025-04-02T14:30:01.25+02:00", "2025-04-02 00:00Z"], "2025-04-02 12:30:01.25 UTC"),
        (pd.to_datetime(["2025-04-02", None]), "2025-04-02"),
        (pd.to_datetime(["2025-04-02 02:00+02:00"]), "2025-04-02 00:00 UTC"),
    ],
)
def test_dates(written, printed):
    column, values = Column.infer(cells(written))
    assert values[0] == pd.Timestamp(printed).timestamp()
    assert column.text(values[0]) == printed
    np.testing.assert_equal(column.read(cells(written)), values)


@pytest.mark.parametrize(
    "written",
    [
        ["02134", "10001"],
        ["<30", ">30"],
        ["<18", "18-25", "65"],
        ["$", "$$"],
        ["2", "2-"],
        ["May", "June"],
        ["1.2.10", "1.3.11"],
        ["12-34-56", "40-47-84"],
        ["1_2", "3"],
    ],
)
def test_categories(written):
    column, _ = Column.infer(cells(written))
    assert not column.numeric
    assert set(written) <= set(column.names(cells(written)).values())


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["01/01/2024", "01/02/2024"], "line 3: '01/02/2024' .* may be 2024-01-02 or 2024-02-01"),
        (["13/02/2024", "02/13/2024"], "line 3: '02/13/2024' .* another order"),
        (["$5", "€5"], r"line 3: '€5' .* is in €, but the column is in \$"),
        (["5%", "0.05"], "line 3: '0.05' .* has no %"),
        (["950 €", "1.200 €"], "line 3: '1.200 €' .* write 1.2000 € or 1200 €"),
        (["1:02:10", "59:30"], "line 3: '59:30' .* write 59:30:00 or 0:59:30"),
        (["2024-01-01 10:00Z", "2024-01-01 10:00"], "line 3: .* has no time zone"),
        ([f"2024-02-{day}" for day in range(10, 31)], "line 22: '2024-02-30' .* is not a date"),
        ([*(f"{n}%" for n in range(20)), "high"], "line 22: 'high' .* is not a number"),
    ],
)
def test_what_is_unclear_is_an_error(written, message):
    with pytest.raises(DataError, match=message):
        Column.infer(cells(written))


@pytest.mark.parametrize(
    ("learned", "new", "printed"),
    [
        (["13/02/2024"], ["01/02/2024"], "2024-02-01"),
        (["02/13/2024"], ["01/02/2024"], "2024-01-02"),
        (["02/13/2024"], pd.to_datetime(["2024-03-04"]), "2024-03-04"),
        (["1,234.5"], ["1,200"], "1200"),
        (["2,5"], ["1,200"], "1.2"),
        (["$5"], [1200], "$1,200"),
    ],
)
def test_a_saved_column_reads_new_cells_the_same_way(learned, new, printed):
    column = Column.from_saved(json.loads(json.dumps(asdict(Column.infer(cells(learned))[0]))))
    assert column.text(column.read(cells(new))[0]) == printed


@pytest.mark.parametrize(
    ("learned", "new"),
    [("5%", 0.05), ("$5", "£5"), ("5", "5%"), ("2024-01-01", 45000), ("13/02/2024", "02/13/2024")],
)
def test_new_cells_of_another_kind_are_refused(learned, new):
    with pytest.raises(DataError, match=f"line 2: '{new}' in column 'x'"):
        Column.infer(cells([learned]))[0].read(cells([new]))


def test_codes_match_without_their_zeros_unless_those_tell_them_apart():
    column, values = Column.infer(cells(["02134", "10001"]))
    assert list(column.read(cells([2134, 10001]))) == list(values)
    assert len(set(Column.infer(cells(["01", "001"]))[1])) == 2


@given(
    form=st.sampled_from(
        [
            *(Form(unit="%"), Form(unit="$", unit_first=True), Form(unit="€", decimal=".")),
            *(Form("date"), Form("date", "UTC"), Form("time"), Form("duration")),
        ]
    ),
    start=st.integers(-(4 * 10**9), 4 * 10**9),
    gap=st.integers(1, 10**7),
    scale=st.sampled_from([1, 100, 10**6]),
)
def test_the_printed_threshold_is_the_one_applied(form, start, gap, scale):
    start //= 10 if form.kind == "time" else 1
    column, low, high = Column("x", True, form=form), start / scale, (start + gap) / scale
    cut = column.cut_between(low, high)
    assert low <= cut < high
    assert column.read(cells([column.text(cut)])).tolist() == [cut]


@given(st.lists(st.text("019 .,:/-+()<$€%eTZpm", max_size=12), min_size=1, max_size=3))
def test_any_cells_are_a_column_or_a_data_error(written):
    try:
        assert len(Column.infer(cells(written))[1]) == len(written)
    except DataError as error:
        assert str(error).startswith("line ")


def test_a_rule_on_dates_is_learned_and_printed_as_a_date():
    days = pd.date_range("2025-03-01", periods=64).repeat(2)
    table = pd.DataFrame({"at": days.strftime("%d/%m/%Y"), "late": days > "2025-04-02"})
    rules = learn_rules(table, "late", steps=60)
    assert rules.score(table) == 1
    assert "at > 2025-04-02 " in str(rules) or "at <= 2025-04-02 " in str(rules)


def test_the_second_format_keeps_each_form():
    rules = RuleSet.from_archive(read_archive(FIXTURES / "rules-forms-v2.safetensors"))
    assert list(map(str, rules.rules[0].conditions)) == [
        *("at > 2025-04-02", "rate > 86.5%", "price <= $1,200"),
        *("start > 14:30", "wait > 3 days", "zip = 02134"),
    ]
    row = {"at": "03/04/2025", "rate": "87%", "price": "$1,200", "start": "3:00 PM"}
    row |= {"wait": "73:00:00", "zip": "2134"}
    assert rules.predict(pd.DataFrame([row, row | {"at": "04/03/2025"}])) == ["yes", "no"]


@pytest.mark.parametrize(
    ("saved", "same", "other"),
    [
        (DECOMPOSED, DECOMPOSED, "Zurich"),
        (DECOMPOSED, "Zürich", "Zurich"),
        ("Zürich", DECOMPOSED, "Zurich"),
        ("86.5%", "86.5%", "86.50%"),
        ("01/02/2024", "01/02/2024", "02/01/2024"),
        ("2022-05-15 00:00:00", pd.Timestamp("2022-05-15"), pd.Timestamp("2022-05-16")),
    ],
)
def test_a_category_of_the_first_format_stays_one(saved, same, other):
    text = read_archive(FIXTURES / "rules-v1.safetensors").fields["rule_set"]
    fields = {"rule_set": text.replace('"red"', json.dumps(saved))}
    rules = RuleSet.from_archive(Archive("rules", {}, fields, 1))
    assert rules.predict(pd.DataFrame({"colour": [same, other], "height": 9})) == ["rose", "weed"]

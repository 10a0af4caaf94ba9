import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["12 %", "7.5%"], [12, 7.5]),
        (["$1,200.50", "-$3", "($4.25)", "7"], [1200.5, -3, -4.25, 7]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["−2.5", "+3", ".5", "1e-3", "2.5D+02"], [-2.5, 3, 0.5, 0.001, 250]),
        (["1\xa0234,5", "2 000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["１２．５", "3"], [12.5, 3]),
        (["2.4 m", "3m", "5"], [2.4, 3, 5]),
        (["1,200", "0,125"], [1.2, 0.125]),
        (["1.200", "1.200.000"], [1200, 1200000]),
        (["1.2e1", "3.5E2"], [12, 350]),
        (["1.234E+03 ", "2.000E+00 "], [1234, 2]),
        (["01:30", "0:00:02.5"], [5400, 2.5]),
        (["1", "-", "#DIV/0!", "None", " NA ", "2"], [1, *[np.nan] * 4, 2]),
    ],
)
def test_numbers_as_people_type_them(column, cells, wanted):
    np.testing.assert_array_equal(column(*cells).frame["x"], wanted)


@pytest.mark.parametrize("cell", ["1_000", "10³", "1.2.3", "~0.5", "3 cm", "1,20,0", "5-6", "true"])
def test_an_odd_cell_among_numbers_is_an_error(column, cell):
    with pytest.raises(ValueError, match=r"line 4, column 'x'.* is not a number"):
        column("1.5", "2.5", cell, "4")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "inf"], "line 4.*infinity"),
        (["1", "2", "1e999"], "line 4.*infinity"),
        (["1.5", "2.5", "3,5"], "line 4.*cannot be read with a decimal point"),
        (["2 m", "3 m", "30 cm"], "line 4.*is not a number in m"),
        (["12%", "15%", "0.2"], "line 4.*has no % sign"),
        (["2025-01-14", "2025-01-15", "2025-02-30"], "line 4.*is not a date"),
        (["13/01/2025", "14/01/2025", "01/15/2025"], "line 4.*cannot be read with the day first"),
        (["1,200", "850"], "line 2.*'1,200'.*--decimal"),
        (["1.200", "850"], "line 2.*'1.200'.*--decimal"),
        (["03/04/2025", "05/06/2025"], "line 2.*--day-first"),
    ],
)
def test_what_cannot_be_decided_is_refused(column, cells, message):
    with pytest.raises(ValueError, match=message):
        column(*cells)


def test_options_decide_what_the_file_does_not(column):
    assert column("1,200", "850", decimal=".").frame["x"].tolist() == [1200, 850]
    assert column("1,200", "850", decimal=",").frame["x"].tolist() == [1.2, 850]
    for day_first, month in ((True, 4), (False, 3)):
        assert column("03/04/2025", "05/06/2025", day_first=day_first).frame["x"][2].month == month
    with pytest.raises(ValueError, match=r"line 3.*which you asked for"):
        column("1.200", "2.5", decimal=",")


def test_the_rest_of_the_file_decides(read):
    assert read("a;b\n1,200;2,5\n3,400;3,5\n").frame["a"].tolist() == [1.2, 3.4]
    assert read("a;b\n1,200;2.5\n3,400;3.5\n").frame["a"].tolist() == [1200, 3400]
    assert read("a;b\n1,200;2,5\n3,400;2,5\n").frame["a"].tolist() == [1.2, 3.4]
    assert read("a,b\n1.200,2\n3.400,3\n").frame["a"].tolist() == [1.2, 3.4]
    table = read("a,b\n03/04/2025,25/04/2025\n05/06/2025,26/04/2025\n")
    assert table.frame["a"].dt.month.tolist() == [4, 6]
    assert "the day first, like the rest of the table" in table.notes[0]


@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ("2025/1/31", "2025-01-31"),
        ("31.01.25", "2025-01-31"),
        ("31 Jan 2025", "2025-01-31"),
        ("31-JAN-99", "1999-01-31"),
        ("Friday, January 31st, 2025", "2025-01-31"),
        ("2025-02", "2025-02-01"),
        ("1/31/2025 12:05 AM", "2025-01-31 00:05"),
        ("2025-01-31 13:05:06.25", "2025-01-31 13:05:06.25"),
        ("2025-01-31T23:30:00-02:00", "2025-02-01 01:30"),
    ],
)
def test_dates_as_people_type_them(column, cell, wanted):
    dates = column(cell, "2020-05-06", "NA").frame["x"].tolist()
    assert dates == [pd.Timestamp(wanted), pd.Timestamp("2020-05-06"), pd.NaT]


def test_a_likely_marker_is_noted_and_can_be_declared(column):
    cells = ["610.5", "-200", "1500", "-200.0", "980"]
    assert "pass --missing -200" in column(*cells).notes[0]
    table = column(*cells, missing=["-200"])
    np.testing.assert_array_equal(table.frame["x"], [610.5, np.nan, 1500, np.nan, 980])
    assert table.notes == []
    assert column("-200", "-150", "-90", "30").notes == []
    assert column("1", "bdl", "3", missing=["bdl"]).columns[0].missing == 1

"""Files as instruments, spreadsheets and other programs write them."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bnnmix.tables import ReadOptions, read_table

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.runtime.notices.DataWarning")
TABLE = pd.DataFrame({"x": [1.5, 2.5, 4.5, 3.0], "wood": ["oak", "ash"] * 2, "y": [7, 5, 9, 4]})


def workbook(rows, formats=None):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for letter, style in (formats or {}).items():
        for cell in book.active[letter]:
            cell.number_format = style
    book.save(saved)
    return saved.getvalue()


def test_a_row_of_type_tags_is_not_the_header(cases):
    frame = read_table(cases / "type-row-under-names.csv").frame
    assert list(frame) == ["ligand", "salt", "celsius", "minutes", "conversion"]
    assert (len(frame), frame["celsius"].mean()) == (8, 62.5)


@pytest.mark.parametrize("tags", ["int,float,str,int", "K,IN,IN,OUT", "#,deg C,name,V to ground"])
def test_tags_and_units_of_any_form_are_skipped(read, tags):
    names, *rows = TABLE.to_csv().splitlines()
    frame = read("\n".join([names, tags, *rows])).frame
    assert (list(frame), frame["x"].tolist()) == (list(TABLE), TABLE["x"].tolist())


def test_a_row_of_units_may_hold_a_hash(cases):
    table = read_table(cases / "units-row-with-hash.dta")
    assert [column.name for column in table.columns] == ["N", "T", "Volt", "Flags", "Heat"]
    assert table.frame["T"].tolist() == [0.5, 1, 1.5, 2, 2.5, 3]


def test_limits_take_the_scale_of_cells_formatted_as_percentages(cases):
    table = read_table(cases / "percent-format-with-limit.xlsx")
    assert table.frame["recovery"].tolist()[:5] == [0.213, 0.455, 0.518, 0.95, 0.602]
    assert table.censoring("recovery").tolist() == [0, 0, 0, 1, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("style", ["General", '0.0"%"'])
def test_plain_numbers_beside_a_typed_percentage_keep_their_scale(read, style):
    rows = [["share", "y"], [21.5, 1], ["≥95%", 3], [45.5, 2], [60.5, 7]]
    assert read(workbook(rows, {"A": style})).frame["share"].tolist() == [21.5, 95, 45.5, 60.5]


def test_an_analysis_beside_the_runs_is_left_out(cases):
    table = read_table(cases / "analysis-beside-table.xlsx")
    assert [column.name for column in table.columns] == ["run", "tool", "speed", "feed", "wear"]
    assert (len(table.frame), table.frame["wear"].sum()) == (8, pytest.approx(4.93))
    assert "beside this one" in " ".join(table.notes)


def test_a_named_summary_beside_a_table_is_left_out_and_a_spacer_column_is_not(read):
    rows = [[*row, None] for row in TABLE.T.reset_index().T.values.tolist()]
    summary = [["term", "SS"], *([f"t{i}", i * 1.5] for i in range(8))]
    padded = rows + [[None] * 4] * 4
    assert list(read(workbook(map(list.__add__, padded, summary))).frame) == list(TABLE)
    assert list(read(workbook([*row[:2], None, row[2]] for row in rows)).frame) == list(TABLE)


def test_two_tables_are_both_named_and_each_can_be_read(cases):
    path = cases / "two-blocks-with-settings.dta"
    with pytest.raises(ValueError, match=r"--header-row 15 .* --last-row 11"):
        read_table(path)
    assert read_table(path, ReadOptions(last_row=11)).frame["T"].mean() == 1.75
    assert read_table(path, ReadOptions(header_row=15)).frame["Hz"].tolist() == [900, 90]


def test_every_bad_column_is_named_at_once(cases):
    with pytest.raises(ValueError, match=r"(?s)'panel', 'grade'.*line 2.*line 3"):
        read_table(cases / "codes-mostly-digits.csv")


def test_commas_in_a_remark_do_not_split_it(cases):
    frame = read_table(cases / "remarks.csv").frame
    assert (len(frame), frame["load"].mean()) == (12, 5.625)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (TABLE.to_json(), "JSON"),
        (TABLE.to_json(orient="records", indent=2), "JSON"),
        (TABLE.to_json(orient="values"), "JSON"),
        (TABLE.to_json(orient="records", lines=True), "JSON"),
        (TABLE.to_html(), "HTML"),
        (TABLE.to_html().replace("\n", "") * 40, "HTML"),
        (TABLE.to_xml(parser="etree"), "XML"),
        ('<rows a="1"\r\n b="2">\r\n<row x="1.5"/>\r\n</rows>\r\n', "XML"),
        (np.random.default_rng(0).integers(0, 128, 3000, np.uint8).tobytes(), "binary"),
    ],
    ids=range(9),
)
def test_other_formats_are_refused_by_name(read, text, kind):
    with pytest.raises(ValueError, match=f"{kind}.*Save it as CSV"):
        read(text)


@pytest.mark.parametrize(
    "start", ['{"rig": 2}\nx,wood,y', "<X>,<WOOD>,<Y>", "[x],[wood],[y]", "<i>x</i>,wood,y"]
)
def test_a_table_may_start_with_a_bracket(read, start):
    assert read(start + "\n" + TABLE.to_csv(index=False, header=False)).frame.shape == (4, 3)


def test_parquet_is_read_whole(read):
    arrow = pytest.importorskip("pyarrow")
    times = pd.array([3600 * 10**9 * i + 5 for i in range(4)], pd.ArrowDtype(arrow.time64("ns")))
    frame = TABLE.assign(large=2**60 + 4096 * np.array([1, 9, 4, 2]), time=times)
    found = read(frame.set_axis(pd.RangeIndex(10, 50, 10, name="dose")).to_parquet()).frame
    assert found["dose"].tolist() == [10, 20, 30, 40]
    assert found["large"].tolist() == frame["large"].tolist()
    assert found["time"].tolist() == pytest.approx([0, 3600, 7200, 10_800], abs=1e-6)


@pytest.mark.parametrize(
    ("style", "hours"), [("[h]:mm", [12, -6, -36.5, 1700]), ("h:mm", [12, 30, 48, 1700])]
)
def test_a_workbooks_durations_are_seconds(read, style, hours):
    rows = [["t", "y"], *([datetime.timedelta(hours=h), i] for i, h in enumerate(hours))]
    assert read(workbook(rows, {"A": style})).frame["t"].tolist() == [3600 * h for h in hours]


@pytest.mark.parametrize("cell", ["{} ± 0.1", "£{}", "{} µm"])
def test_a_lone_symbol_in_a_windows_file_is_no_letter(read, cell):
    text = TABLE.assign(x=TABLE["x"].map(cell.format)).to_csv(index=False)
    assert read(text.encode("cp1252")).frame["x"].tolist() == TABLE["x"].tolist()

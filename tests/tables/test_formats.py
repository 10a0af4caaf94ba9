import datetime
import gzip
import io
import re
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from bnnmix.tables import Field, ReadOptions, Schema, charset, limits, read_table, stream_table


@pytest.fixture
def clean(cases):
    return pd.read_csv(cases / "clean.csv", parse_dates=["tested"])


@pytest.fixture(params=["csv", "xlsx", "parquet"])
def content(request, clean):
    file = io.BytesIO()
    writers = {"csv": clean.to_csv, "xlsx": clean.to_excel, "parquet": clean.to_parquet}
    writers[request.param](file, index=False)
    return file.getvalue()


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_formats_are_told_by_content(content, pack, save, assert_clean, monkeypatch):
    path = save(pack(content), "table.dat")
    table = read_table(path)
    assert_clean(table)
    chunks = list(stream_table(path, table.schema, chunk_rows=3))
    pd.testing.assert_frame_equal(pd.concat(chunk.frame for chunk in chunks), table.frame)
    assert chunks[0].cells.iloc[0].tolist() == [
        "2.4",
        "850",
        "Épicéa",
        "2025-01-14",
        "6.1",
    ]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(content))))
    assert_clean(read_table("-"))


@pytest.mark.parametrize("content", ["xlsx", "parquet"], indirect=True)
def test_a_cut_off_file_is_refused(content, read):
    for damaged in (content[:-40], gzip.compress(content)[:-40]):
        with pytest.raises(ValueError, match=r"cut-off|not a workbook"):
            read(damaged)


def test_the_first_sheet_with_a_table_is_read(read):
    first, second = [[None], [None, "x", "y"], [None, 1, 2], [None, 3, 5]], [["z"], [7], [9]]
    content = workbook(Notes=[["Read me"], ["Made by", "Bo"]], First=first, Second=second)
    table = read(content)
    assert table.frame.to_dict() == {"x": {3: 1, 4: 3}, "y": {3: 2, 4: 5}}
    assert "Read the sheet 'First'" in table.notes[0]
    for sheet in ("second", "4"):
        assert read(content, sheet=sheet).frame["z"].tolist() == [7, 9]
    with pytest.raises(ValueError, match=r"no sheet 'Third'.*'Second'"):
        read(content, sheet="Third")
    with pytest.raises(ValueError, match="is empty"):
        read(workbook())


def test_cells_of_a_sheet_keep_their_meaning(read):
    rows = [["wood", "x", "ok"], ["oak", 1.234, True], [None, "2,5", False], ["ash", 3, True]]
    assert read(workbook(merge="A2:A3", Data=rows)).frame.to_dict("list") == {
        "wood": ["oak", "oak", "ash"],
        "x": [1.234, 2.5, 3],
        "ok": ["True", "False", "True"],
    }


def test_a_stray_cell_far_away_is_refused_before_it_is_loaded(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)
    with pytest.raises(ValueError, match=r"A sheet of .* 16,384 columns"):
        read(file.getvalue())


def test_unpacked_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    for content in (gzip.compress(b"1,2\n" * 5000), workbook(Data=[[1, 2]] * 200)):
        assert len(content) < 10_000
        with pytest.raises(ValueError, match="when unpacked"):
            read(content)


def test_parquet_passes_long_integers_through(save):
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None], dtype="Int64"), "x": [1.5, 2.5]})
    path = save(frame.set_axis([7, 3]).to_parquet())
    (chunk,) = stream_table(path, read_table(path).schema.select(["x"]))
    assert chunk.cells.to_dict("list") == {"id": [str(2**60 + 1), ""], "x": ["1.5", "2.5"]}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("utf-16-be", ["Épicéa", "Oak"]),
        ("utf-32", ["Épicéa", "Oak"]),
        ("cp1252", ["Größe", "20 °C warm"]),
        ("cp1251", ["Сосна обыкновенная", "Дуб черешчатый"]),
        ("cp932", ["ヒノキの木材です", "スギの木材です"]),
    ],
)
def test_encodings_are_detected(read, encoding, words):
    text = "wood,x\n" + "".join(f"{word},{i}.5\n" for i, word in enumerate(words * 3))
    assert read(text.encode(encoding)).frame["wood"].tolist() == words * 3


def test_the_encoding_can_be_named_and_a_wrong_one_is_refused(read):
    content = "wood,x\nash,1\nbříza,2\n".encode("cp1250")
    assert read(content, encoding="cp1250").frame["wood"][3] == "bříza"
    with pytest.raises(ValueError, match="line 3 is not text in utf-8"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_blocks_of_bytes_leave_no_seams(read, monkeypatch, encoding):
    monkeypatch.setattr(charset, "_BLOCK_BYTES", 13)
    frame = read(("wood,x\r\n" + "oak,1\r\n" * 9 + "Épicéa,2\r\n" * 9).encode(encoding)).frame
    assert frame["wood"].to_dict() == {i: "oak" if i < 11 else "Épicéa" for i in range(2, 20)}


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(charset, "_BLOCK_BYTES", 13)
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 50)
    with pytest.raises(ValueError, match="line 2 is longer than 50"):
        read("x\n" + "1" * 99)


def test_a_binary_file_is_refused(read):
    with pytest.raises(ValueError, match="not text"):
        read(bytes(range(256)))


def test_wrong_paths_and_sheets_are_value_errors(tmp_path, cases):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(ValueError, match="cannot be opened"):
            read_table(path)
    with pytest.raises(ValueError, match="has no sheets"):
        read_table(cases / "clean.csv", ReadOptions(sheet="1"))


def ods(cases, *tables, manifest=None):
    """A spreadsheet of these rows, in the wrapping of the sample file."""
    file = io.BytesIO()
    with zipfile.ZipFile(cases / "merged.ods") as sample, zipfile.ZipFile(file, "w") as archive:
        members = {name: sample.read(name) for name in sample.namelist()}
        sheets = (f'<table:table table:name="S{i}">{t}</table:table>' for i, t in enumerate(tables))
        xml = re.sub(
            "<table:table .*</table:table>", "".join(sheets), members["content.xml"].decode()
        )
        members["content.xml"] = xml.encode()
        if manifest:
            members["META-INF/manifest.xml"] = manifest
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods_row(*cells):
    return f"<table:table-row>{''.join(cells)}</table:table-row>"


def ods_cell(value, kind="float", more=""):
    key = {"float": "value", "percentage": "value"}.get(kind, f"{kind}-value")
    attributes = f'office:value-type="{kind}" office:{key}="{value}" {more}'
    return f"<table:table-cell {attributes}><text:p>{value}</text:p></table:table-cell>"


def test_merged_cells_of_ods_are_filled(cases, read):
    assert "".join(read_table(cases / "merged.ods").frame["site"]) == "A" * 10 + "B" * 10 + "C" * 10
    indent = '<table:table-cell table:number-columns-repeated="2"/>'
    down = 'table:number-rows-spanned="2"'
    rows = [
        '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>',
        ods_row(indent, ods_cell("x", "string"), ods_cell("site", "string")),
        ods_row(indent, ods_cell(1.5), ods_cell("A", "string", down)),
        ods_row(indent, ods_cell(2.5), "<table:covered-table-cell/>"),
        ods_row(indent, ods_cell(4.5), ods_cell("B", "string")),
    ]
    frame = read(ods(cases, ods_row(ods_cell("Read me", "string")), "".join(rows))).frame
    assert frame["site"].to_dict() == {5: "A", 6: "A", 7: "B"}


def test_a_typed_percentage_among_fractions_of_unknown_format_is_refused(cases, read):
    fractions = [(share, "percentage") for share in (0.215, 0.455, 0.3, 0.72)]
    cells = [("share", "string"), *fractions, ("≥95%", "string")]
    with pytest.raises(ValueError, match="has no % sign"):
        read(ods(cases, "".join(ods_row(ods_cell(*cell)) for cell in cells)))


def test_a_duration_may_pass_a_day(cases, read):
    hours = [1.5, 24, 26.5, 100]
    rows = [["t"], *([datetime.timedelta(hours=count)] for count in hours)]
    typed = [ods_cell(f"PT{int(h):02}H{int(h % 1 * 60):02}M00S", "time") for h in hours]
    in_ods = ods(cases, "".join(map(ods_row, [ods_cell("t", "string"), *typed])))
    for content in (workbook(Data=rows), in_ods):
        assert (read(content).frame["t"] / 3600).tolist() == hours


def test_dates_of_ods(cases, read):
    days = ["2025-01-14", "2025-03-04T10:30:00"]
    cells = [ods_cell("day", "string"), *(ods_cell(day, "date") for day in days)]
    frame = read(ods(cases, "".join(map(ods_row, cells)))).frame
    assert frame["day"].tolist() == list(map(pd.Timestamp, days))


def test_a_password_is_named(cases, read):
    manifest = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"
    for content in ((cases / "password.xlsx").read_bytes(), ods(cases, "", manifest=manifest)):
        with pytest.raises(ValueError, match=r"table\.csv has a password"):
            read(content)


@pytest.mark.parametrize(
    ("name", "cover"),
    [
        ("Read me", [["a", "b"], [1, 2], [3, 4], [5, 7]]),
        ("One", [["name", "mean"], ["x", 2.5], ["y", 3.5], ["z", 1]]),
        ("One", [["Results"], ["F", "p"], [1, 2], [3, 4], [5, 7]]),
    ],
)
def test_a_sheet_that_describes_the_data_is_passed_over(read, name, cover):
    data = [["x", "y"], *([i, i * i] for i in range(9))]
    assert read(workbook(**{name: cover, "Two": data})).frame.shape == (9, 2)
    assert read(workbook(One=data[:4], Two=data)).frame.shape == (3, 2)


@pytest.mark.parametrize("start", [b"", b"x,y\n"])
@pytest.mark.parametrize("row", [b"\n", b",,,\r\n"])
def test_endless_empty_rows_are_refused_after_a_few_megabytes(start, row, monkeypatch):
    source = io.BytesIO(gzip.compress(start) + gzip.compress(row * 10**6) * 5000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
    with pytest.raises(ValueError, match="or more empty rows"):
        read_table("-")
    assert source.tell() < len(source.getvalue()) / 10


def test_a_spreadsheets_million_empty_rows_are_no_obstacle(read):
    assert read("x,y\n1,2\n3,5\n" + ",\n" * 1_048_573).frame.shape == (2, 2)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_quoted_line_breaks_may_straddle_blocks(save, monkeypatch, ending):
    monkeypatch.setattr(charset, "_BLOCK_BYTES", 100)
    notes = [f'a, "b"{ending * (i % 3)}c' for i in range(30)]
    text = pd.DataFrame({"x": range(30), "note": notes}).to_csv(index=False, lineterminator=ending)
    (chunk,) = stream_table(save(text), Schema((Field("x", "number"),)))
    assert chunk.cells["note"].tolist() == notes
    assert chunk.frame.index[-1] == 2 + sum(1 + i % 3 for i in range(29))

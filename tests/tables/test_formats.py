import gzip
import io
import sys

import openpyxl
import pandas as pd
import pytest

from bnnmix.tables import ReadOptions, charset, limits, read_table, stream_table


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
    assert chunks[0].cells.iloc[0].tolist() == ["2.4", "850", "Épicéa", "2025-01-14", "6.1"]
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
    with pytest.raises(ValueError, match="line 3: the text is not valid utf-8"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_blocks_of_bytes_leave_no_seams(read, monkeypatch, encoding):
    monkeypatch.setattr(charset, "_BLOCK_BYTES", 13)
    frame = read(("wood,x\r\n" + "oak,1\r\n" * 9 + "Épicéa,2\r\n" * 9).encode(encoding)).frame
    assert frame["wood"].to_dict() == {i: "oak" if i < 11 else "Épicéa" for i in range(2, 20)}


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 50)
    with pytest.raises(ValueError, match="line 2 is longer than 50"):
        read("x\n" + "1" * 99)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"%PDF-1.7", "a PDF"), (b'[{"x": 1}]', "JSON"), (bytes(range(256)), "not text")],
)
def test_other_files_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_wrong_paths_and_sheets_are_value_errors(tmp_path, cases):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(ValueError, match="cannot be opened"):
            read_table(path)
    with pytest.raises(ValueError, match="has no sheets"):
        read_table(cases / "clean.csv", ReadOptions(sheet="1"))

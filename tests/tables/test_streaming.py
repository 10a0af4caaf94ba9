import io
import subprocess
import sys

import pandas as pd
import pytest

from bnnmix.runtime.notices import DataWarning
from bnnmix.tables import read_table, stream_table

POINTS = "a,b\n1.5,2.25\n2.5,3.75\n"
COMMAS = "a;b\n1,5;2,25\n2,5;3,75\n"


@pytest.mark.filterwarnings("ignore::bnnmix.runtime.notices.DataWarning")
@pytest.mark.parametrize("name", ["european.csv", "titled.csv", "unicode-text.txt", "typed.csv"])
def test_any_dialect_streams_by_the_clean_schema(cases, name):
    clean = read_table(cases / "clean.csv")
    chunks = list(stream_table(cases / name, clean.schema))
    assert chunks[0].header == list(clean.frame)
    assert chunks[0].frame.to_dict("list") == clean.frame.to_dict("list")


@pytest.mark.filterwarnings("ignore::bnnmix.runtime.notices.DataWarning")
@pytest.mark.parametrize("name", ["european.csv", "typed.csv", "gaps.csv", "no-header.dat"])
def test_one_row_reads_as_it_would_among_many(cases, stream, name):
    table = read_table(cases / name)
    lines = (cases / name).read_bytes().splitlines(keepends=True)
    for line in table.frame.index:
        alone = stream(lines[0] * table.schema.header + lines[line - 1], table.schema)
        pd.testing.assert_frame_equal(
            alone.set_axis([line]), table.frame.loc[[line]].rename_axis(None)
        )


def test_columns_match_by_name_and_extra_ones_pass_through(read, save):
    schema = read(POINTS).schema
    (chunk,) = stream_table(save("code,B ,a\n007,1.50,2e0\n"), schema)
    assert chunk.header == ["code", "B", "a"]
    assert chunk.cells.to_numpy().tolist() == [["007", "1.50", "2e0"]]
    assert chunk.frame.to_dict("list") == {"a": [2], "b": [1.5]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,bb\n1,2\n", "lacks the column 'b'.*Did you mean 'bb'"),
        ("a,b\n", "no rows"),
        ("a,b\n1,oak\n", "line 2, column 'b': 'oak' is not a number"),
        ("a,b\nash,oak\n", "line 2, column 'a': 'ash' is not a number"),
        ("a,b\n1,5%\n", "'5%' is not a number"),
        ("a;b\n1.200;3\n", "nothing in the table decides it"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(read, stream, text, message):
    with pytest.raises(ValueError, match=message):
        stream(text, read(POINTS).schema)


def test_stored_conventions_apply_to_ambiguous_cells(read, stream):
    assert stream("a;b\n1,200;1.200\n", read(COMMAS).schema).iloc[0].tolist() == [1.2, 1200]
    assert stream('a,b\n"1,200",1.200\n', read(POINTS).schema).iloc[0].tolist() == [1200, 1.2]
    schema = read("x\n1\n-200\n3\n", missing=["-200"]).schema
    assert stream("x\n-200.0\n", schema)["x"].isna().tolist() == [True]


@pytest.mark.parametrize("text", ["a;b\n1,200;2,5\n", "a;b;c\n1,200;2;0,5\n"])
def test_a_file_that_shows_another_convention_is_believed(read, stream, text):
    with pytest.warns(DataWarning, match="read with a decimal comma"):
        assert stream(text, read(POINTS).schema)["a"].tolist() == [1.2]


def test_a_late_contradiction_is_an_error(read, stream):
    schema = read("d\n1/31/2025\n2/28/2025\n").schema
    text = "d\n" + "03/04/2025\n" * 4 + "25/04/2025\n"
    with pytest.raises(ValueError, match=r"line 2.*later rows say otherwise.*--day-first"):
        stream(text, schema, chunk_rows=2)
    assert set(stream(text, schema, chunk_rows=2, day_first=True)["d"].dt.month) == {4}


def test_unseen_categories_are_kept_after_the_known(read, stream):
    wood = stream("wood\nOAK\nelm\n", read("wood\nOak\nAsh\n").schema)["wood"]
    assert wood.tolist() == ["Oak", "elm"]
    assert list(wood.cat.categories) == ["Ash", "Oak", "elm"]


def test_rows_of_gaps_are_rows(read, stream):
    schema = read(POINTS).schema
    assert stream("a,b\nNA,NA\n1,\n,2\n", schema).index.tolist() == [2, 3, 4]
    assert stream('a\n1\n""\n2\n', schema.select(["a"])).index.tolist() == [2, 3, 4]


def test_fractions_in_a_column_of_percentages_get_a_warning(read, stream):
    with pytest.warns(DataWarning, match="has no % sign"):
        stream("x\n0.12\n", read("x\n12%\n15%\n").schema)


def test_only_the_start_of_a_long_input_is_read_for_the_first_chunk(read, monkeypatch):
    schema = read(POINTS).schema
    source = io.BytesIO(b"a,b\n" + b"1.0123456789,2.0123456789\n" * 400_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
    assert len(next(stream_table("-", schema, chunk_rows=500)).frame) == 500
    assert source.tell() < 2_000_000


def test_reading_text_loads_no_optional_library(cases):
    script = (
        "import sys; from bnnmix.fitting.inputs.encoding import Columns, Encoder;"
        "from bnnmix.tables import read_table;"
        "frame = read_table(sys.argv[1]).frame;"
        "Encoder.fit(*Columns.learn(frame, (), (), '', None, []), [])[0].read(frame);"
        "print({'python_calamine', 'openpyxl', 'pyarrow.parquet', 'sklearn'}"
        " & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, cases / "clean.csv"]
    assert subprocess.check_output(command, text=True).strip() == "set()"

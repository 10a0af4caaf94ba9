import csv
import io

import numpy as np
import pytest

from bnnmix.tables import CsvWriter, Field, Schema, stream_table

SCHEMA = Schema((Field("x", "number"),))


@pytest.fixture
def write(save):
    def write(cells, name="note", chunk_rows=100, **results):
        source, out = io.StringIO(), io.StringIO()
        csv.writer(source, quoting=csv.QUOTE_ALL).writerows([["x", name], *enumerate(cells)])
        writer = CsvWriter(out)
        for chunk in stream_table(save(source.getvalue()), SCHEMA, chunk_rows=chunk_rows):
            rows = chunk.frame["x"].to_numpy(dtype=int)
            writer.write(chunk, {key: np.asarray(values)[rows] for key, values in results.items()})
        return list(csv.reader(io.StringIO(out.getvalue(), newline="")))

    return write


@pytest.mark.parametrize("chunk_rows", [1, 100])
def test_cells_come_out_as_typed(write, chunk_rows):
    cells = ["007", "1,50", 'say "hi"', "a\nb", "a\rb", " pad ", "", "NA", "%s", "-1.5", "-12 %"]
    rows = write(cells, chunk_rows=chunk_rows)
    assert rows == [["x", "note"], *([str(i), cell] for i, cell in enumerate(cells))]


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\n=1", "-"])
def test_formulas_get_an_apostrophe(write, cell):
    assert write([cell], name="=name", label=[cell]) == [
        ["x", "'=name", "label"],
        ["0", f"'{cell}", f"'{cell}"],
    ]


def test_results_of_each_type(write):
    rows = write("ab", mean=[1 / 3, -2e-9], count=[3, -4], label=["oak, red", "ash"])
    assert [row[2:] for row in rows[1:]] == [
        ["0.33333333", "3", "oak, red"],
        ["-2e-09", "-4", "ash"],
    ]


def test_values_with_a_large_offset_stay_apart(write):
    mean = 1.7e9 + np.array([0.125, 0.25])
    assert [float(row[2]) for row in write("ab", mean=mean)[1:]] == mean.tolist()
    row = write("a", mean=mean, low=mean - 0.001, high=mean + 0.001)[1]
    assert float(row[4]) - float(row[3]) == pytest.approx(0.002, rel=1e-3)


def test_nan_is_never_written(write):
    with pytest.raises(ValueError, match="'mean' for line 3 is not a number"):
        write("ab", mean=[1, np.nan])

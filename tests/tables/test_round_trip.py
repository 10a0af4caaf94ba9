"""Write a random table in a random dialect, and read it back."""

import csv
import datetime
import gzip
import io
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bnnmix.tables import numbers, read_table, stream_table

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=80,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
NAMES = ["load", "span (m)", "Größe", "a, b", "c;d", 'the "x"', "T °C"]
VALUES = {
    "number": st.integers(-(10**9), 10**9).map(lambda value: value / 1000),
    "category": st.sampled_from(["red oak", "Épicéa", "a,b", "c;d", '5" nail']),
    "date": st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)),
}
# These two rows decide the conventions, and keep every column from being constant.
ANCHORS = {
    "number": [0.5, -1234.25],
    "category": ["ash", "elm"],
    "date": [datetime.date(2025, 1, 31), datetime.date(1999, 12, 13)],
}

BARE_NUMBERS = st.tuples(
    st.sampled_from(["", "-", "+"]),
    st.sampled_from(["", "0", "7", "12", "999", "1234", "01"]),
    st.sampled_from(["", ".", ","]),
    st.sampled_from(["5", "25", "000", "125", "1234"]),
    st.sampled_from(["", "", "e1", "E-02"]),
).map("".join)


@st.composite
def tables(draw):
    kinds = ["number", *draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=4))]
    rows = draw(st.integers(0, 12))
    order = draw(st.permutations(range(rows + 2)))
    table = {}
    for position, (name, kind) in enumerate(zip(draw(st.permutations(NAMES)), kinds, strict=False)):
        value = VALUES[kind] if position == 0 else st.none() | VALUES[kind]
        if kind == "category":  # Few levels, or they would be identifiers.
            value = st.sampled_from([None, draw(VALUES[kind])])
        cells = ANCHORS[kind] + draw(st.lists(value, min_size=rows, max_size=rows))
        table[name] = [cells[row] for row in order]
    return table


@st.composite
def files(draw, table):
    def pick(*options):
        return draw(st.sampled_from(options))

    delimiter, newline = pick(",", ";", "\t", "|"), pick("\n", "\r\n", "\r")
    decimal, thousands = pick((".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0"))
    dates, gap = pick("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"), pick("", "NA", "?")
    marks = str.maketrans({".": decimal, ",": thousands})

    def typed(cell):
        if isinstance(cell, float):
            return f"{cell:,}".translate(marks)
        return cell.strftime(dates) if isinstance(cell, datetime.date) else cell or gap

    rows = [list(table), *(list(map(typed, row)) for row in zip(*table.values(), strict=True))]
    rows = pick([], [["Beam tests"], []]) + rows + pick([], [[""] * len(table)])
    padding = pick([], [""])
    text = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerows(row + padding for row in rows)
    content = text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    return gzip.compress(content) if draw(st.booleans()) else content


def as_python(frame):
    def convert(cell):
        return None if pd.isna(cell) else cell.date() if isinstance(cell, pd.Timestamp) else cell

    return {name: list(map(convert, cells)) for name, cells in frame.items()}


@pytest.mark.filterwarnings("ignore::bnnmix.runtime.notices.DataWarning")
@seeded
@given(st.data())
def test_a_table_reads_back_and_streams_from_another_dialect(save, data):
    wanted = data.draw(tables())
    table = read_table(save(data.draw(files(wanted))))
    assert as_python(table.frame) == wanted
    (chunk,) = stream_table(save(data.draw(files(wanted))), table.schema)
    assert as_python(chunk.frame) == wanted


@settings(seeded, max_examples=200)
@given(st.lists(BARE_NUMBERS))
def test_whole_columns_and_single_cells_read_alike(cells):
    readings = numbers.read_numbers(pd.Series(cells, dtype=object))
    alone = np.array([numbers.parse_number(cell)[:2] for cell in cells]).reshape(-1, 2)
    for whole, single in zip(readings.values.values(), alone.T, strict=True):
        # Once a cell rules a mark out, the later ones no longer matter.
        first = np.argmax(np.append(np.isnan(single), True))
        assert np.argmax(np.append(np.isnan(whole), True)) == first
        assert first < len(cells) or whole.tolist() == single.tolist()


@settings(seeded, max_examples=200)
@given(st.text(',;\t "\n\r#.-%1234ab', max_size=40))
def test_any_text_gives_a_table_or_a_message_that_names_the_file(save, text):
    path = save(text)
    try:
        table = read_table(path)
    except ValueError as error:
        outcome = str(path) in str(error)
    else:
        outcome = all(math.isfinite(c.mean) for c in table.columns if c.kind == "number")
    assert outcome

from pathlib import Path

import pandas as pd
import pytest

from bnnmix.tables import ReadOptions, read_table, stream_table


@pytest.fixture
def cases():
    return Path(__file__).parents[1] / "data" / "tables"


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content, keep=(), **options: read_table(
        save(content), ReadOptions(**options), keep
    )


@pytest.fixture
def column(read):
    """Reads cells as the column x of a tab-separated file."""

    def column(*cells, name="x", **options):
        rows = "".join(f"{cell}\t{10 + 3 * row}\n" for row, cell in enumerate(cells))
        return read(f"{name}\ty\n{rows}", **options)

    return column


@pytest.fixture
def stream(save):
    def stream(content, schema, chunk_rows=100, **options):
        chunks = stream_table(save(content), schema, ReadOptions(**options), chunk_rows)
        return pd.concat(chunk.frame for chunk in chunks)

    return stream


@pytest.fixture
def assert_clean():
    """Asserts that a table is the one in clean.csv."""

    def assert_clean(table):
        assert [(c.name, c.kind, c.missing) for c in table.columns] == [
            ("span_m", "number", 0),
            ("load_kg", "number", 0),
            ("timber", "category", 0),
            ("tested", "date", 0),
            ("deflection_mm", "number", 0),
        ]
        means = [c.mean for c in table.columns if c.kind == "number"]
        assert means == pytest.approx([3.15, 1301.875, 16.275], rel=1e-14)
        timbers = ["Épicéa", "Oak", "Pine", "Oak", "Épicéa", "Pine", "Pine", "Oak"]
        assert table.frame["timber"].tolist() == timbers
        days = ["01-14", "01-28", "02-03", "02-17", "03-05", "03-19", "04-02", "04-23"]
        assert table.frame["tested"].tolist() == [pd.Timestamp(f"2025-{day}") for day in days]

    return assert_clean

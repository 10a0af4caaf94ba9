import numpy as np
import pandas as pd
import pytest
from encoders import encoder_for

from bnnmix.fitting.targets.measurements import split_measurements
from bnnmix.tables import read_table, stream_table


def test_limits_are_numbers_with_flags(column):
    table = column("<0.05", "≤ 5", "<=-5", "3", "", "≥1e3", ">= 7", ">2,000.5", keep=["x"])
    np.testing.assert_array_equal(table.frame["x"], [0.05, 5, -5, 3, np.nan, 1000, 7, 2000.5])
    assert table.censoring("X").tolist() == [-2, -1, -1, 0, 0, 1, 1, 2]
    assert list(table.frame) == ["x", "y"]
    assert table.censoring("y") is table.error_bars("x") is None


@pytest.mark.parametrize(
    "cell", ["1.5 ± 0.25", "1.5±0.25", "1.5 +/- .25", "1.5+-0.25", "1,5 ± 0,25", "(1.5 ± 0.25)"]
)
def test_error_bars_are_split_off(column, cell):
    table = column(cell, "-2")
    assert table.frame["x"].tolist() == [1.5, -2]
    assert table.error_bars("x").tolist() == [0.25, 0]


def test_limits_and_bars_may_have_the_columns_unit(column):
    table = column("3 ± 1 mm", "4 mm ± 2 mm", "(5 ± 3) mm", "<1 mm")
    assert table.frame["x"].tolist() == [3, 4, 5, 1]
    assert table.error_bars("x").tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize("cell", ["<LOD", "<0.O5", "3 ± x", "3 m ± 2 cm", "3 ± -1"])
def test_a_broken_limit_is_never_called_a_gap(column, cell):
    with pytest.raises(ValueError, match=r"line 4.*Write a limit as") as error:
        column("1.5", "2.5", cell, "4")
    assert "--missing" not in str(error.value)


@pytest.mark.parametrize("cells", [["<=50K", ">50K"], ["<30", "30-50", ">50"], ["<5", ">=5"]])
def test_bands_are_categories(column, cells):
    assert column(*cells * 3).frame["x"].tolist() == cells * 3


def test_a_files_limits_reach_the_encoder_when_fitting_and_predicting(save):
    path = save("lead,y\n<0.05,1\n0.05,2\n0.3,4\n")
    table = read_table(path, keep=["y"])
    encoder = encoder_for(table.frame.drop(columns="y"))
    assert encoder.source_names == ["lead"]
    chunks = stream_table(path, table.schema.select(encoder.schema.names), chunk_rows=1)
    rows = [encoder.transform(chunk.frame)[0].tolist() for chunk in chunks]
    assert rows == [[0.05, 1], [0.05, 0], [0.3, 0]]
    assert encoder_for(read_table(path).frame.drop(columns="lead")).names == ["y"]


def test_a_series_is_split():
    values, flags, bars = split_measurements(pd.Series([1.5, ">2000", None], index=[7, 3, 5]))
    np.testing.assert_array_equal(values, [1.5, 2000, np.nan])
    assert (flags.tolist(), flags.dtype, bars) == ([0, 2, 0], np.int8, None)
    with pytest.raises(ValueError, match=r"row 1.*'oak' is not a number"):
        split_measurements(pd.Series(["1", "oak"]))

import json

import numpy as np
import pytest

from bnnmix.tables import ReadOptions, Schema, limits, read_table


@pytest.mark.parametrize(
    "name", ["clean.csv", "european.csv", "titled.csv", "unicode-text.txt", "typed.csv"]
)
def test_every_dialect_gives_the_clean_table(cases, assert_clean, name):
    assert_clean(read_table(cases / name))


def test_a_clean_file_has_the_promised_types_and_no_notes(cases):
    table = read_table(cases / "clean.csv")
    assert table.notes == []
    assert list(map(str, table.frame.dtypes)) == (
        ["float64", "float64", "category", "datetime64[us]", "float64"]
    )


def test_the_index_is_the_line_in_the_file(cases, read):
    assert read_table(cases / "titled.csv").frame.index.tolist() == [5, 6, 7, 9, 10, 11, 12, 13]
    assert read('a,b\n1,"x\ny"\n\n2,z\n3,z\n').frame.index.tolist() == [2, 5, 6]


def test_gaps_leave_the_kinds_alone(cases):
    table = read_table(cases / "gaps.csv")
    assert [(c.kind, c.missing) for c in table.columns] == [
        ("number", 1),
        ("number", 1),
        ("category", 1),
        ("date", 0),
        ("number", 1),
    ]
    assert table.columns[0].mean == pytest.approx(22.2 / 7)


def test_a_typo_among_numbers_is_named(cases):
    with pytest.raises(ValueError, match=r"line 5, column 'load_kg': '99O' is not a number"):
        read_table(cases / "typo.csv")


def test_a_ragged_row_is_named(cases):
    with pytest.raises(ValueError, match="line 6 has 6 cells, but the header has 5"):
        read_table(cases / "ragged.csv")


def test_columns_without_a_header_are_numbered(cases):
    table = read_table(cases / "no-header.dat", keep=["3"])
    assert table.frame.shape == (8, 3)
    assert table.frame[table.find("3")].mean() == pytest.approx(16.275)
    assert "no header" in table.notes[0]
    assert not table.schema.header


def test_find_forgives_case_and_spaces_and_suggests(cases):
    table = read_table(cases / "clean.csv")
    assert table.find(" Deflection MM ") == "deflection_mm"
    for typed in ("deflektion_mm", "deflect"):
        with pytest.raises(ValueError, match="Did you mean 'deflection_mm'"):
            table.find(typed)


def test_names_that_differ_only_in_case_must_be_spelt_exactly(read):
    table = read("Ab,aB\n1,2\n3,5\n")
    assert table.find("aB") == "aB"
    with pytest.raises(ValueError, match="could mean 'Ab', 'aB'"):
        table.find("ab")


def test_repeated_names_are_told_apart(read):
    table = read("x,x,x (2)\n1,2,3\n4,6,8\n")
    assert table.frame.to_dict("list") == {"x": [1, 4], "x (3)": [2, 6], "x (2)": [3, 8]}
    assert "Several columns are named 'x'" in table.notes[0]


def test_a_schema_survives_json(cases):
    schema = read_table(cases / "european.csv", ReadOptions(missing=("-200",))).schema
    stored = schema.select(["tested", "timber", "span_m"]).to_json()
    assert stored == {
        "header": True,
        "delimiter": ";",
        "encoding": "cp1252",
        "missing": ["-200"],
        "columns": [
            {"name": "tested", "kind": "date", "day_first": True},
            {"name": "timber", "kind": "category", "levels": ["Oak", "Pine", "Épicéa"]},
            {"name": "span_m", "kind": "number", "decimal": ","},
        ],
    }
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


@pytest.mark.parametrize("columns", [None, [{"name": "x"}], [{"name": "x", "kind": "colour"}]])
def test_a_damaged_schema_is_refused(columns):
    with pytest.raises(ValueError, match="damaged"):
        Schema.from_json({"header": True, "delimiter": ",", "missing": [], "columns": columns})


def test_the_mean_of_huge_numbers_is_finite(column):
    assert column("1.5e308", "1.7e308").columns[0].mean == pytest.approx(1.6e308)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ROWS", 7, "more than 7 rows"),
        ("MAX_CELLS", 30, "more than 6 rows"),
        ("MAX_COLUMNS", 4, "has 5 columns, and the limit is 4"),
        ("MAX_UNPACKED_BYTES", 100, "when unpacked"),
    ],
)
def test_limits_are_enforced(cases, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ValueError, match=message):
        read_table(cases / "clean.csv")


@pytest.mark.parametrize(
    "options", [{"decimal": ";"}, {"delimiter": "ab"}, {"encoding": "klingon"}, {"encoding": "hex"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"--{next(iter(options))}"):
        ReadOptions(**options)


def test_a_wide_table_is_read(read):
    values = np.random.default_rng(0).normal(size=(4, 300))
    lines = [",".join(f"w{i}" for i in range(300)), *(",".join(map(str, row)) for row in values)]
    np.testing.assert_array_equal(read("\n".join(lines)).frame, values)

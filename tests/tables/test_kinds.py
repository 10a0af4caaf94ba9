import pytest

from bnnmix.tables import limits

REMARKS = ["Not enough blood for isotopes."] * 3 + ["The nest was never full.", *[""] * 4]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", [f"N{i}A" for i in range(8)], "identifier"),
        ("SampleID", [107, 3, 55, 21], "identifier"),
        ("Sample Number", [1, 2, 3, 1, 2, 3, 4], "identifier"),
        ("id", [1, 2, "3b", 4], "identifier"),
        ("No.", [1, 2, 3, 4], "identifier"),
        ("code", ["007", "012", "345"], "identifier"),
        ("x", REMARKS, "free text"),
        ("Notes", ["redone", "", "", "", "", "redone"], "free text"),
        ("x", [5, 5.0, 5], "constant"),
        ("x", ["a", "A", "a"], "constant"),
        ("x", ["", "NA", ""], "empty"),
    ],
)
def test_useless_columns_are_ignored_with_a_note_unless_kept(column, name, cells, reason):
    table = column(*cells, name=name)
    assert table.columns[0].kind == "ignored"
    assert reason in table.columns[0].reason
    assert table.notes == [f"Column {name!r} is ignored: {table.columns[0].reason}."]
    assert list(table.frame) == table.schema.names == ["y"]
    assert list(column(*cells, name=name, keep=[name.upper()]).frame) == [name, "y"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Reynolds number", [1200, 3400, 9000, 15000]),
        ("atomic number", range(1, 9)),
        ("year", range(2001, 2009)),
        ("NO", [12, 48, 7, 33]),
        ("ID", [12.5, 25.4, 50.8]),
        ("acid", [1, 2, 3, 4]),
        ("heading", ["045", "090", "270"]),
    ],
)
def test_measurements_are_never_identifiers(column, name, cells):
    assert column(*cells, name=name).columns[0].kind == "number"


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["oak", "OAK ", "Oak", "Oak.", "Ｏａｋ", "ash"], ["ash", "Oak"]),
        (["Épicéa", "E\u0301pice\u0301a", "\x1b[31mash\x1b[0m"], ["ash", "Épicéa"]),
        (["Na", "None", "NA", "-"], ["-", "Na", "None"]),
        (["1a", "1b", "2a", "2b"], ["1a", "1b", "2a", "2b"]),
        (["1st", "2nd", "3rd", "1st"], ["1st", "2nd", "3rd"]),
        (["TRUE", "FALSE", "TRUE"], ["FALSE", "TRUE"]),
        (["0", "low", "high", "0"], ["0", "high", "low"]),
        (["yes", "", "yes", ""], ["yes"]),
        (["1.2.10", "1.2.11", "1.2.10"], ["1.2.10", "1.2.11"]),
    ],
)
def test_levels_of_categories(column, cells, levels):
    assert list(column(*cells).frame["x"].cat.categories) == levels


def test_ignore_and_categorical_overrule_the_guess(column):
    assert list(column(10, 2, "2.0", categorical=["X"]).frame["x"]) == ["10", "2", "2"]
    assert column(*"abcdefgh", categorical=["x"]).columns[0].kind == "category"
    table = column(1, 2, "3O", "", ignore=["x"])
    assert (table.columns[0].kind, table.columns[0].missing) == ("ignored", 1)
    assert column(1, 2, ignore=["x,y"]).frame.shape == (2, 0)
    with pytest.raises(ValueError, match="both ignored and asked for"):
        column(1, 2, ignore=["x"], keep=["x"])
    with pytest.raises(ValueError, match="has no column 'z'"):
        column(1, 2, ignore=["z"])


def test_too_many_categories(column):
    cells = [f"site {i}" for i in range(limits.MAX_LEVELS + 1)] * 3
    assert "201 categories, and the limit is 200" in column(*cells).columns[0].reason
    with pytest.raises(ValueError, match="cannot be categorical: it has 201"):
        column(*cells, categorical=["x"])
    assert column(*cells, keep=["x"]).frame["x"].nunique() == 201


@pytest.mark.parametrize(
    ("name", "cells", "note"),
    [
        ("x", range(1, 7), "counts up by one"),
        ("batch_id", [1, 2] * 5, "--categorical batch_id"),
        ("x", [45671, 45685, 45691, 45705, 45721], "serial numbers"),
    ],
)
def test_numbers_that_may_be_labels_stay_with_a_note(column, name, cells, note):
    table = column(*cells, name=name)
    assert table.columns[0].kind == "number"
    assert note in table.notes[0]


def test_one_row_keeps_its_columns(read):
    assert read("x,kind\n1.5,oak\n").frame.to_dict("list") == {"x": [1.5], "kind": ["oak"]}

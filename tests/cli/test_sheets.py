"""A sheet of runs is written as its table is, and reads back as it was written."""

import csv
import io

import pytest
from commands import run

import bnnmix as bm

QUICK = ("--method", "infinite", "--effort", 0.1)
GOAL = ("--maximize", "y", "--count", 1)


def rows(text, delimiter):
    return list(csv.DictReader(io.StringIO(text), delimiter=delimiter))


def save(path, lines, delimiter=",", mark="."):
    with path.open("w", newline="") as file:
        cells = [[cell.replace(".", mark) for cell in line.split("/")] for line in lines]
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(cells)
    return path


def results(count=12):
    return ["dose/agent/y", *(f"{i}/{['+cat', 'none'][i % 2]}/{i % 5}.25" for i in range(count))]


@pytest.mark.parametrize("source", ["table", "model", "two results"])
@pytest.mark.parametrize(("delimiter", "mark"), [";,", ";.", "\t,", ",.", ",,"])
def test_a_sheet_can_be_appended_to_its_table(tmp_path, source, delimiter, mark):
    count = 2 if source == "two results" else 12
    table = given = save(tmp_path / "t.csv", results(count), delimiter, mark)
    if source == "model":
        run("fit", table, "--target", "y", *QUICK, "--out", given := tmp_path / "m.bnn")
    ranges = ("--range", "dose=1.234", "--range", "agent=+cat")
    quick = () if source == "model" else QUICK
    (row,) = rows(run("suggest", given, *GOAL, *ranges, *quick).out, delimiter)
    assert list(row.values())[:3] == [f"1{mark}234" + "0" * (delimiter + mark != ",."), "'+cat", ""]
    assert count == 2 or mark in row["mean"]

    with table.open("a", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerow([*list(row.values())[:2], 3])
    run("fit", table, "--target", "y", "--task", "regression", *QUICK, "--out", tmp_path / "n.bnn")
    last = bm.load(tmp_path / "n.bnn").model_.rows.X
    assert last.iloc[-1].tolist() == [1.234, "+cat"]
    assert list(last["agent"].cat.categories) == ["+cat", "none"]


def test_candidates_take_the_tables_conventions_only_where_they_must(tmp_path):
    lines = [f"{i}.5/{i % 3}/2025-03-{10 + i}/{i % 5}.25" for i in range(12)]
    table = save(tmp_path / "t.csv", ["dose/count/day/y", *lines], ";", ",")
    stock = tmp_path / "stock.csv"
    stock.write_text("dose,count,day\n2.50,02,03/04/2025\n1.234,1,03/24/2025\n")
    out = run("suggest", table, "--maximize", "y", "--count", 2, "--candidates", stock, *QUICK).out
    assert sorted(list(row.values())[:3] for row in rows(out, ";")) == [
        ["1,2340", "1", "2025-03-24"],
        ["2,50", "02", "2025-03-04"],
    ]


def test_units_and_zones_are_written_as_the_table_has_them(tmp_path):
    lines = [f"0.{i + 1} %/0:{10 + i % 4}:00/2025-03-{10 + i}T08:00Z/{i % 5}.25" for i in range(9)]
    table = save(tmp_path / "t.csv", ["share/time/start/y", *lines])
    ranges = ("--range", "share=0.5", "--range", "time=660")
    (row,) = rows(run("suggest", table, *GOAL, *ranges, *QUICK).out, ",")
    assert list(row.values())[:3] == ["0.5 %", "0:11:00", "2025-03-18 08:00:00Z"]


def test_predictions_read_back_with_their_names_and_levels(tmp_path):
    lines = [line.replace("agent", "=agent") for line in results()]
    table, model = save(tmp_path / "t.csv", lines), tmp_path / "m.bnn"
    run("fit", table, "--target", "y", *QUICK, "--out", model)
    run("predict", model, table, "--out", tmp_path / "p.csv")
    again = rows(run("predict", model, tmp_path / "p.csv").out, ",")
    assert again[0]["'=agent"] == "'+cat"
    assert [row["y_mean"] for row in again] == [row["mean"] for row in again]


def test_other_apostrophes_are_part_of_the_text(tmp_path):
    table = save(tmp_path / "t.csv", [line.replace("+cat", "'none") for line in results()])
    run("fit", table, "--target", "y", *QUICK, "--out", tmp_path / "m.bnn")
    assert bm.load(tmp_path / "m.bnn").model_.schema.fields[1].levels == ("'none", "none")

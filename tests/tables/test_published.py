"""Likenesses of published files, each of which holds the same 12 loads and sags."""

import numpy as np
import pytest

from bnnmix.tables import ReadOptions, read_table

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.runtime.notices.DataWarning")

LOAD = [1.5 + 0.75 * i for i in range(12)]
SAG = [20.5, 27.5, 23.5, 30.5, 26.5, 22.5, 29.5, 25.5, 21.5, 28.5, 24.5, 20.5]


def rows(pattern, which=range(12)):
    """The rows by a pattern, with n for the row's number, w for a wood, x load and y sag."""
    woods = ["oak", "ash", "elm"]
    return "".join(
        pattern.format(n=i + 1, w=woods[i % 3], x=LOAD[i], y=SAG[i]) + "\n" for i in which
    )


TWO, WOOD, ALIGNED = "{x},{y}", "{w},{x},{y}", "{n:4} {x:6.2f} {y:6.1f}"
PROSE = "The rig was moved in 1998, and gauge 2 was replaced.\nValues before then are estimates\n"
FIRST, SECOND = range(6), range(6, 12)


def assert_beams(table, names=("load", "sag")):
    assert [table.frame[name].tolist() for name in names] == [LOAD, SAG]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("unlabelled-totals.xlsx", "summaries in row 15"),
        ("cover-sheet.xlsx", "Read the sheet 'Data'"),
        ("commented-header.txt", "Skipped 3 lines above"),
        ("prose-title.txt", "the mark left out"),
        ("logger.dat", "Skipped line 3"),
        ("preview-above.xlsx", "--header-row"),
        ("row-names.csv", "row names"),
        ("plus-minus.csv", "error bar"),
        ("mostly-below-limit.csv", "7 cells such as"),
        ("dotted-times.csv", "in seconds"),
    ],
)
def test_the_table_is_found_with_a_note(cases, name, note):
    table = read_table(cases / name)
    assert_beams(table)
    assert note in " ".join(table.notes)


def test_what_the_special_cells_hold(cases):
    assert_beams(read_table(cases / "commented.txt"), names="23")
    assert_beams(read_table(cases / "preview-above.xlsx", ReadOptions(header_row=7)))
    assert read_table(cases / "dotted-times.csv").frame["time"].tolist()[:2] == [32400, 36000]
    assert read_table(cases / "plus-minus.csv").error_bars("load").tolist() == [0.1] * 12
    flags = read_table(cases / "mostly-below-limit.csv").censoring("lead")
    assert flags.tolist() == [-2] * 7 + [0] * 5
    stars = read_table(cases / "stars.csv")
    assert [(c.kind, c.missing) for c in stars.columns] == [("number", n) for n in (0, 0, 1)]


ABOVE = {
    "a long preamble": f"{PROSE * 80}load,sag\n{rows(TWO)}",
    "a long comment": "# one, two\n" * 300 + f"load,sag\n{rows(TWO)}",
    "long prose, aligned": f"{PROSE * 30}\nData: run load sag\n{rows(ALIGNED)}",
    "settings, then tabs": "gain = 2.5\n" * 150 + "load\tsag\n" + rows("{x}\t{y}"),
    "settings of the same width": f"Operator,Bo\nSite,Leeds\n\nload,sag\n{rows(TWO)}",
    "settings above units": f"Operator,Bo\nload,sag\nkN,mm\n{rows(TWO)}",
    "numeric settings": f"Speed,2.5\nGain,40\n\nload,sag\n{rows(TWO)}",
    "a title as wide as the table": f"Beam load tests\nrun load sag\n{rows(ALIGNED)}",
    "numbers in the title": f"Lat 51.76 -1.26\nEast 450 207\n\nrun load sag\n{rows(ALIGNED)}",
    "names and units in comments": f"#run load sag\n#- kN mm\n{rows(ALIGNED)}",
    "a remark under commented names": f"# run load sag\n# measured at midspan.\n{rows(ALIGNED)}",
    "percent comments": f"% Made by the rig\n%\n% run load sag\n{rows(ALIGNED)}",
    "a block comment": "/* DATA:\nCitation:\tSmith (2019)\n*/\nload\tsag\n" + rows("{x}\t{y}"),
    "a logger's first line": '"TOA5","Hall","CR1000","1234","Std.32"\n"load","sag"\n"kN","mm"\n'
    f'"Smp","Avg"\n{rows(TWO)}',
    "field formats": "# gauge\nwood\tload\tsag\n5s\t14n\t14n\n" + rows("{w}\t{x}\t{y}"),
    "descriptions": f"load,sag\nThe force at the middle,How far the beam sank\n{rows(TWO)}",
    "dashes for units": f"load,sag\n-,\n{rows(TWO)}",
    "R, with a last comma": "load,sag,\n" + rows("{n},{x},{y},"),
    "detection limits": f"wood,load,sag\nLOD,0.05,0.5\n{rows(WOOD)}",
    "an unused column of remarks": f"Rig two\nload,sag,Comment\n{rows(TWO)}",
    "a unit of one": f"wood,load,sag\n,1,mm\n{rows(WOOD)}",
    "a rule, then units": f"run load sag\n--- ---- ---\n     kN  mm\n===========\n{rows(ALIGNED)}",
    "a summary above": f"of,low,high\nload,1.5,9.75\nsag,20.5,30.5\n\nwood,load,sag\n{rows(WOOD)}",
    "a preview": f"load,sag\n{rows(TWO, [2, 3])}\nload,sag\n{rows(TWO)}",
    "R, with spaces": '"load" "sag"\n' + rows('"{n}0" {x} {y}'),
    "R, unquoted": "load\tsag\n" + rows("beam{n}\t{x}\t{y}"),
    "R, printed": f"     load    sag\n{rows(ALIGNED)}",
}
INSIDE = {
    "repeated names and units": "".join(
        f"load,sag\nkN,mm\n{rows(TWO, half)}\n" for half in (FIRST, SECOND)
    ),
    "pages": "".join(
        f"Hall two\nrun load sag\n  kN mm\n{rows(ALIGNED, h)}" for h in (FIRST, SECOND)
    ),
    "section titles": f"load,sag\nPart one,\n{rows(TWO, FIRST)}\nPart two,\n{rows(TWO, SECOND)}",
    "titles among categories": f"wood,load,sag\nPart A,,\n{rows(WOOD)}oak = red oak,,\n",
    "a comment as wide as a row": f"run load sag\n{rows(ALIGNED, FIRST)}# rig reset\n"
    + rows(ALIGNED, SECOND),
    "a row commented out": f"load,sag\n{rows(TWO, FIRST)}#4.5,99\n{rows(TWO, SECOND)}",
    "remarks after rows": f"run load sag\n{rows(ALIGNED, range(9))}"
    + rows(ALIGNED + "# not yet checked", range(9, 12)),
    "subtotals": f"wood,load,sag\n{rows(WOOD, FIRST)}Subtotal,20.25,151\n{rows(WOOD, SECOND)}"
    "Subtotal,47.25,150\n,67.5,301\n",
    "a legend beside": f"load,sag,,Key\n{rows(TWO + ',,wet', [0])}{rows(TWO + ',,dry', [1])}"
    + rows(TWO + ",,", range(2, 12)),
}
BELOW = {
    "sums": "67.5,301\n",
    "one sum": "\n,301\n",
    "means": "\n5.63,25.08\n",
    "sums and means": "67.5,301\n5.625,25.08\n",
    "means and deviations": "\n5.625,25.083\n2.704,3.476\n",
    "labelled statistics": "\nMean,25.08\nSD,3.45\nMin,20.5\nMax,30.5\n",
    "sums, then a source": "\n67.5,301\n\nSource: the workshop\n",
    "a legend": "\nload,force at midspan\nsag,deflection\n",
    "a long legend": "\n" + "a,annealed\nb,brazed\n" * 15,
    "footnotes": "* estimated,\nNote: gauge 2, of 1998, was replaced\n",
    "a second table": "\ngauge,offset\n1,0.25\n2,0.5\n",
    "an end mark": "END\n",
}
FORMS = ABOVE | INSIDE | {name: f"load,sag\n{rows(TWO)}{foot}" for name, foot in BELOW.items()}
FORMS["prose below"] = f"run load sag\n{rows(ALIGNED)}\nDivide by 100 to get metres.\nSite closed\n"
FORMS["a total first"] = f"wood,load,sag\nTotal,67.5,301\n{rows(WOOD)}"
FORMS["a foreign total"] = f"wood,load,sag\n{rows(WOOD)}Yhteensä,67.5,301\n"


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_give_the_same_table_with_a_note(read, form):
    table = read(FORMS[form])
    assert_beams(table)
    assert set(table.frame) <= {"wood", "load", "sag"}
    assert any(
        note.startswith(("Skipped", "The header")) or "beside" in note for note in table.notes
    )


@pytest.mark.parametrize("form", ABOVE | {k: v for k, v in INSIDE.items() if k != "subtotals"})
def test_predicting_finds_the_same_rows(read, stream, form):
    frame = stream(FORMS[form], read(f"load,sag\n{rows(TWO)}").schema, chunk_rows=7)
    assert frame.to_dict("list") == {"load": LOAD, "sag": SAG}


@pytest.mark.parametrize(
    "title", ["# Beam load tests", "# Rig log", "Results of the second run", "# units: kN mm"]
)
def test_a_title_is_no_header(read, title):
    assert_beams(read(f"{title}\n{rows(ALIGNED)}"), names="23")


def test_comments_with_commas_are_no_header(read):
    arff = "% beams, tested\n@relation r\n@attribute w {ash,elm,oak}\n@data\n"
    for text in (f"# Rig log, hall two, west\n{rows(WOOD)}", f"{arff}{rows(WOOD)}%\n"):
        assert_beams(read(text), names="23")
    assert_beams(read(f"Beams, March\n{rows(WOOD)}", header=False), names="23")


def test_columns_one_space_apart_are_not_merged(read):
    text = f"Mean sag of beams\n\nrun  load sag\n{rows('{n}  {x} {y}')}"
    assert_beams(read(text))


def test_plain_words_just_above_their_columns_are_names(read):
    assert_beams(read(f"Time load sag\n{rows(ALIGNED)}"))


def test_units_may_stand_apart_from_their_names(read):
    table = read("load (kN) sag [mm]\n" + rows("{x} {y}"))
    assert_beams(table, names=["load (kN)", "sag [mm]"])


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c,y\n-1,-1,1,5\n1,-1,-1,7\n-1,1,-1,8\n1,1,1,12\n\n0,0,0,9\n",  # a centre point
        "a,y\n1,3\n1,5\n2,4\n4,7\n8,6\n",  # a doubling series
        "who,a,y\nBo,1,3\nAl,2,5\nBo,4,4\nAl,3,9\nMax,7,6\n",
        "a,y\n1,3\n2,5\n4,4\n3,9\n\n7,\n",
    ],
)
def test_last_rows_that_only_resemble_summaries_stay(read, text):
    assert len(read(text).frame) == 5


def test_two_tables_are_refused_until_one_is_chosen(read):
    text = f"load,sag\n{rows(TWO)}\ngauge,offset\n" + rows("{n},0.{n}") * 2
    with pytest.raises(ValueError, match=r"--header-row 15 to read it, or --last-row 13"):
        read(text)
    assert_beams(read(text, last_row=13))
    assert read(text, header_row=15).frame.shape == (24, 2)
    with pytest.raises(ValueError, match=r"line 15.*--header-row or --last-row"):
        read(f"load,sag\n{rows(TWO)}\ngauge,offset\n" + rows("{n},0.{n}", range(9)))


def test_words_across_a_row_of_data_start_no_new_table(read):
    with pytest.raises(ValueError, match="line 4, column 'load': 'broken'"):
        read(f"load,sag\n{rows(TWO, [0, 1])}broken,failed\n{rows(TWO)}")


def test_the_row_options_overrule_the_search(read):
    assert len(read(FORMS["sums"], last_row=14).frame) == 13
    assert_beams(read(f'"unclosed\n1,2\n{rows(TWO)}', header_row=3, header=False), names="12")
    assert list(read(f"a,b\n2019,2020\n{rows(TWO)}", header_row=2).frame) == ["2019", "2020"]
    for line in (1, 99):
        with pytest.raises(ValueError, match=f"line {line} is empty"):
            read(f"\nload,sag\n{rows(TWO)}", header_row=line)
    with pytest.raises(ValueError, match="in that order"):
        ReadOptions(header_row=3, last_row=2)


def test_dotted_cells_are_times_only_if_they_cannot_be_dates(column, stream):
    times = column("9.00.00", "10.05.12", "23.59.59")
    assert times.frame["x"].tolist() == [32400, 36312, 86399]
    assert stream("x\ty\n10.05.12\t1\n", times.schema)["x"].tolist() == [36312]
    assert column("10.05.12", "13.05.12").columns[0].kind == "date"
    assert str(column("13/03/2004 18.30.00", "14/03/2004").frame["x"][2]) == "2004-03-13 18:30:00"


def test_marks_stand_for_gaps_among_numbers_but_not_alone(column):
    found = column("1.5", "*", "****", "..", "-----", "2.5†", "3 #").frame["x"]
    np.testing.assert_array_equal(found, [1.5, *[np.nan] * 4, 2.5, 3])
    assert column("12.5#", "---", "3.5#").columns[0].mean == 8
    for cells in (["*", "**", "***"], ["3*", "4*", "5*"]):
        assert column(*cells * 2).frame["x"].tolist() == cells * 2

import pytest

ROWS = "1.5,20,a\n2.5,35,b\n4.5,70,a\n"
WANTED = {"x": [1.5, 2.5, 4.5], "y": [20, 35, 70], "kind": ["a", "b", "a"]}


@pytest.mark.parametrize(
    "text",
    [
        f"Results, March\n\nx,y,kind\n{ROWS}",
        f"A\nB\nC\nD\nE\nF\nx,y,kind\n{ROWS}",
        f"Operator:,Bo\nDate:,2025-01-02\nTemperature,21.5\n\nx,y,kind\n{ROWS}",
        f"# Exported: 2015-10-21\n# by A, B, C\nx,y,kind\n{ROWS}",
        f"# made by a rig\n# x,y,kind\n{ROWS}",
        f"Inputs,,Other\nx,y,kind\n{ROWS}",
        f"Inputs,Inputs,Other\nx,y,kind\n{ROWS}",
        f"x,y,kind\nm,kg,\n{ROWS}",
        f"x,y,kind\n(m/s),[kg],-\n{ROWS}",
        f"```csv\nx,y,kind\n{ROWS}```\n",
        f"x,y,kind\n{ROWS}\nSource: the workshop,,\n",
        f"x,y,kind\n{ROWS}3 rows selected\n",
        "x,y,kind\n1.5,20,a\n,,\n2.5,35,b\n\n4.5,70,a\n",
        f"x,y,kind\n{ROWS}Total,125,\n",
        "x,y,kind\n1.5,20,a\nx,y,kind\n2.5,35,b\n# paused\n4.5,70,a\n",
    ],
)
def test_what_surrounds_the_table_is_skipped_with_a_note(read, text):
    table = read(text)
    assert table.frame.to_dict("list") == WANTED
    assert any(note.startswith("Skipped") for note in table.notes)


@pytest.mark.parametrize(
    "text",
    [
        f"sep=,\nx,y,kind\n{ROWS}",
        f"x,y,kind\n{ROWS}".replace("\n", "\r"),
        f"x,y,kind\n{ROWS}".replace("\n", ",\n"),
        "x,y,kind\n" + ROWS.replace("\n", ",\n"),
        f"x,y,kind,\n{ROWS}",
        f"\n  \nx,y,kind\n \n{ROWS}\n,,\n\x1a",
        '"x" ,"y","kind"\n"1.5" ,20,a\n2.5 ,35,"b" \n4.5,70,a',
        "x|y|kind\n1.5|20|a\n2.5|35|b\n4.5|70|a\n",
        "| x | y | kind |\n|---|--:|---|\n| 1.5 | 20 | a |\n| 2.5 | 35 | b |\n| 4.5 | 70 | a |\n",
        "# x y kind\n1.5 20 a\n2.5  35 b\n4.5\t70 a\n",
        "x    y   kind\n---  --  ----\n1,5  20  a\n2,5  35  b\n4,5  70  a\n",
    ],
)
def test_other_ways_to_write_the_same_table(read, text):
    assert read(text).frame.to_dict("list") == WANTED


def test_aligned_text_may_have_spaces_in_cells(read):
    table = read("load kg  wood type\n850      red oak\n1200     pine\n990      red oak\n")
    wanted = {"load kg": [850, 1200, 990], "wood type": ["red oak", "pine", "red oak"]}
    assert table.frame.to_dict("list") == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("x\n2,5\n3,75\n", {"x": [2.5, 3.75]}),
        ("load kg\n2\n3\n", {"load kg": [2, 3]}),
        ("x\n12 %\n15 %\n", {"x": [12, 15]}),
        ("wood\nred oak\nred oak\nash\n", {"wood": ["red oak", "red oak", "ash"]}),
        ("2.5\n3.5\n", {"1": [2.5, 3.5]}),
        ("2,5;1,5\n3,5;7,5\n", {"1": [2.5, 3.5], "2": [1.5, 7.5]}),
        ("a,1.5\nb,2.5\n", {"1": ["a", "b"], "2": [1.5, 2.5]}),
        ("a,b\nu,v\nw,u\n", {"a": ["u", "w"], "b": ["v", "u"]}),
        ("x,tags\n1,a;b\n5,a;c\n", {"x": [1, 5], "tags": ["a;b", "a;c"]}),
        ("0,1,2\n1.5,2,7\n2.5,4,8\n", {"0": [1.5, 2.5], "1": [2, 4], "2": [7, 8]}),
        ("fat,400,410\n1,2,3\n5,6,7\n", {"fat": [1, 5], "400": [2, 6], "410": [3, 7]}),
        ("c,400,410,420\nu,1,2,3\n", {"c": ["u"], "400": [1], "410": [2], "420": [3]}),
        ("c,x\nu,1\nu,2\n\nv,3\n", {"c": ["u", "u", "v"], "x": [1, 2, 3]}),
        (",x\n0,1.5\n1,2.5\n2,4.5\n", {"x": [1.5, 2.5, 4.5]}),
        ("#,x\n1,1.5\n2,2.5\n3,4.5\n", {"x": [1.5, 2.5, 4.5]}),
        ("tint,x\n#f00,1.5\n#0f0,2.5\n", {"tint": ["#f00", "#0f0"], "x": [1.5, 2.5]}),
    ],
)
def test_small_tables_that_could_be_split_wrongly(read, text, wanted):
    assert read(text).frame.to_dict("list") == wanted


@pytest.mark.parametrize("first", ["NA,NA,a", ",,a", "1.5,,", "?,?,?"])
def test_a_first_row_with_gaps_is_a_row(read, first):
    assert read(f"x,y,kind\n{first}\n{ROWS}").frame.index.tolist() == [2, 3, 4, 5]


def test_a_last_row_with_only_a_category_is_a_row(read):
    assert read(f"x,y,kind\n{ROWS}\n,,b\n").frame.index.tolist() == [2, 3, 4, 6]


def test_the_header_options_overrule_the_guess(read):
    assert list(read("2019,2020\n1,2\n3,5\n", header=True).frame) == ["2019", "2020"]
    assert read("a,b\nu,v\nw,u\n", header=False).frame.shape == (3, 2)
    assert list(read("a:b\n1:2\n3:5\n", delimiter=":").frame) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("x,y\n", "no rows"),
        (f"x,y,kind\n1.5,20\n{ROWS}", "line 2 has 2 cells, but the header has 3"),
        (f"x,y,kind\n{ROWS}5.", "line 5 has 1 cell,"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 cells"),
        (f"x,y,kind,,\n1,5,20,a,,\n{ROWS}", "line 2 has 6 cells"),
        (f'x,y,kind\n1,2,"a\n{ROWS}', "line 2: a quote"),
        ('x,y,kind\n1,2,a\n1,2,"a\n', "line 3: a quote"),
        (f'x,y,kind\n1,2,"a\n{ROWS}3,4,"b\n{ROWS}', "line 2: a quote"),
        (f"x,y,kind\n1.S,2O,a\n{ROWS}", "line 2, column 'x': '1.S'"),
        (f"x,y,kind\nabc,,a\n{ROWS}", "line 2, column 'x': 'abc'"),
        (f"1.5,2O,a\n{ROWS}", "line 1, column '2': '2O'"),
        ("2O,a\n3,b\n4,a\n5,b\n", "line 1, column '1': '2O'"),
    ],
)
def test_broken_tables_are_refused_with_the_place(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)

import io
import zipfile

import openpyxl
import pytest

ROWS = "1,2.5,3\n2,5.5,6\n4,8,9.1\n7,2,2\n9,3,3\n"
PLATE = "<>,1,2,3,4\nA,.1,.6,.2,.7\nB,.5,.1,.1,.4\nC,.3,.7,.4,.3\n"


@pytest.mark.parametrize(
    "heading",
    ['"x,y,z"\n', "x,y,z\nOperator,Ann\nGauge,50 mm\n", "x,y,z\n<dbl>,<dbl>,<int>\n"],
)
def test_the_names_are_found(read, heading):
    frame = read(heading + ROWS).frame
    assert list(frame) == [*"xyz"]
    assert frame["x"].tolist() == [1, 2, 4, 7, 9]


def test_a_word_that_recurs_among_digits_is_a_category_and_a_slip_is_not(read):
    def table(cells):
        return "grade,y\n" + "".join(f"{cell},{i * i}\n" for i, cell in enumerate(cells))

    found = read(table(["not_applicable"] * 20 + [1, 2, 3] * 3))
    assert found.schema.fields[0].kind == "category"
    assert "digits and 'not_applicable'" in " ".join(found.notes)
    with pytest.raises(ValueError, match="'l' is not a number"):
        read(table(["l"] + [1, 2, 3] * 6))


def test_named_numbers_beyond_an_empty_column_are_read(read):
    lines = [f"{i % 4},{i}.5,," + f"{i}.2" * (i % 4 == 0) for i in range(12)]
    assert read("\n".join(["heat,day 0,,day 180", *lines])).frame["day 180"].count() == 3


def test_a_plate_is_named_by_its_numbers_and_two_are_two_tables(read):
    one = read("Operator: lab,Run: 12\n\n" + PLATE.replace("<>", "").replace("4\nA", "4,\nA"))
    assert list(one.frame)[-4:] == [*"1234"]
    two = f"Mode,,,Top,\n{PLATE}End time:,14:12:00,,,\n{PLATE}"
    with pytest.raises(ValueError, match=r"--header-row 7 .* --last-row 5"):
        read(two)
    assert len(read(two, header_row=7).frame) == len(read(two, last_row=5).frame) == 3


def test_a_second_tables_names_are_above_its_units(read):
    second = "t,f,re,im\ns,Hz,ohm,ohm\n" + "".join(f"{i},{i}.5,{i * i},7.{i}\n" for i in range(5))
    with pytest.raises(ValueError, match="--header-row 13 "):
        read(f"x,y,z\n{ROWS * 2}EOC,QUANT\n{second}")


@pytest.mark.parametrize("strict", [False, True])
def test_a_limit_among_percentages_is_scaled_and_the_name_is_not(read, strict):
    book, usual, saved = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [("x", "5%"), (1, 0.12), (3, ">90%"), (4, 0.5), (9, 0.3)]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "0%"
    book.save(usual)
    names = (
        b"schemas.openxmlformats.org/spreadsheetml/2006/main",
        b"purl.oclc.org/ooxml/spreadsheetml/main",
    )
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(saved, "w") as target:
        for part in source.namelist():
            target.writestr(part, source.read(part).replace(names[0], names[strict]))
    frame = read(saved.getvalue(), header_row=1).frame
    assert frame["5%"].tolist() == [0.12, 0.9, 0.5, 0.3]

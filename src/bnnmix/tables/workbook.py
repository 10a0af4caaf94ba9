"""Reads one sheet of a workbook. Numbers stay numbers; every other cell becomes text."""

import datetime
import itertools
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from bnnmix.tables import limits
from bnnmix.tables.cells import as_text
from bnnmix.tables.names import matches, name_key
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import listed
from bnnmix.tables.rows import RawRows, Row, is_value

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

Range = tuple[tuple[int, int], tuple[int, int]]

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    OverflowError,
    ElementTree.ParseError,
)
_PASSWORD = "has a password. Save a copy without one."
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")  # a sign that calamine misses in xlsx
_ODS_DURATION = re.compile(r"(-?)PT(\d+)H(\d\d)M(\d\d[.\d]*)S")
_COVER = re.compile(
    r"about|readme|notes?|info(rmation)?|meta(data)?|legend|cover(sheet|page)?|contents|index"
    r"|descriptions?|codebook|(data)?dictionary|variables|key|instructions|overview|summary"
)


def sheet_rows(file: IO[bytes], name: str, options: ReadOptions, notes: list[str]) -> RawRows:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        _check_size(file, name)
        with CalamineWorkbook.from_filelike(file) as book:
            title = _first_table(book, notes) if options.sheet is None else str(options.sheet)
            sheet = book.get_sheet_by_name(_named(book.sheet_names, title, name))
            limits.check_shape(name, sheet.height, sheet.width)
            rows, merged = sheet.to_python(), sheet.merged_cell_ranges
            merged = list(_merged_in_ods(file, sheet.name)) if merged is None else merged
    except (CalamineError, *_DAMAGE) as error:
        file.seek(0)
        if isinstance(error, PasswordError) or _ENCRYPTED in file.read():
            raise ValueError(f"{name} {_PASSWORD}") from None
        raise ValueError(
            f"{name} is not a workbook that can be read ({error}). If it is a zip archive, "
            "unpack it; otherwise save it again as xlsx or CSV."
        ) from None
    clocks = {i for row in rows for i, cell in enumerate(row) if type(cell) is datetime.time}
    for row, i in itertools.product(rows, clocks):  # After a day, such a time turns into a date.
        if isinstance(day := row[i], datetime.date) and day.year <= 1900:
            leap = day.month > 2 and day.year == 1900  # Spreadsheets count a 29 February 1900.
            row[i] = pd.Timestamp(day) - pd.Timestamp(1899, 12, 31 - leap)
    typed = [[c if type(c) in (float, int) or c == "" else _text(c) for c in row] for row in rows]
    cells = np.array(typed or [[""]], dtype=object)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in merged:  # Such a cell holds for all of its rows.
        if column == last_column and first >= top and column >= left:
            span = cells[first - top : last - top + 1, column - left : column - left + 1]
            span[1:] = span[:1]
    _match_percentages(file, sheet.name, cells, top, left)
    lines = np.arange(top + 1, top + 1 + len(cells))
    wanted = (lines >= (options.header_row or 1)) & (lines <= (options.last_row or lines[-1]))
    return RawRows(lines, np.full(len(cells), cells.shape[1]), cells)[wanted]


def _text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (cell.days < 0) + clock
    duration = _ODS_DURATION.fullmatch(text := as_text(cell))
    return duration.expand(r"\1\2:\3:\4") if duration else "" if text.isspace() else text


def _match_percentages(file: IO[bytes], sheet: str, cells: np.ndarray, top: int, left: int) -> None:
    """A cell that shows 12 % holds 0.12. In its column, the text ≥90% must become ≥0.9."""
    for i, column in enumerate(cells.T):
        typed = [j for j, c in enumerate(column) if type(c) is str and "%" in c and is_value(c)]
        first = next((j for j, c in enumerate(column) if typed and type(c) is float), None)
        if first and _shows_percent(file, sheet, top + first + 1, left + i + 1):
            for j in (j for j in typed if any(column[:j])):  # The topmost cell is the name.
                text = re.sub(r" ?%", "", column[j])
                column[j] = re.sub(r"[\d.,]+", lambda n: f"{n[0].replace(',', '.')}e-2", text)


def _shows_percent(file: IO[bytes], sheet: str, row: int, column: int) -> bool:
    """calamine does not give formats, and openpyxl fails on strict or oddly styled workbooks."""
    from openpyxl.utils import get_column_letter

    if not (zipfile.is_zipfile(file) and zipfile.Path(file, "xl/styles.xml").exists()):
        return False
    with zipfile.ZipFile(file) as archive:

        def elements(part: str, path: str) -> list[dict[str, str]]:
            found = ElementTree.fromstring(archive.read(f"xl/{part}")).iterfind(".//{*}" + path)
            return [{k.rpartition("}")[2]: v for k, v in e.attrib.items()} for e in found]

        ids = {each["name"]: each["id"] for each in elements("workbook.xml", "sheet")}
        parts = {r["Id"]: r["Target"] for r in elements("_rels/workbook.xml.rels", "Relationship")}
        place = f"c[@r='{get_column_letter(column)}{row}']"
        [cell] = elements(parts[ids[sheet]].removeprefix("/xl/"), place) or [{}]
        styles = dict(enumerate(elements("styles.xml", "cellXfs/{*}xf")))
        codes = {each["numFmtId"]: each["formatCode"] for each in elements("styles.xml", "numFmt")}
    number = styles.get(int(cell.get("s", 0)), {}).get("numFmtId", "0")
    return number in ("9", "10") or "%" in re.sub(r'".*?"|\\.', "", codes.get(number, ""))


def _merged_in_ods(file: IO[bytes], sheet: str) -> Iterator[Range]:
    """calamine lists merged cells only for xlsx and xls."""
    with zipfile.ZipFile(file) as archive:
        xml = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    if not re.search(rb'number-rows-spanned="(?!1")', xml):
        return
    row, tables = 0, ElementTree.fromstring(xml).findall(".//{*}table")
    for table in tables:
        ods = table.tag.removesuffix("table")
        for cells in table.iter(f"{ods}table-row") if table.get(f"{ods}name") == sheet else ():
            column = 0
            for cell in cells:
                down, across, repeats = (
                    int(cell.get(f"{ods}number-{what}", 1))
                    for what in ("rows-spanned", "columns-spanned", "columns-repeated")
                )
                for at in range(column, column + repeats) if down > 1 else ():
                    yield (row, at), (row + down - 1, at + across - 1)
                column += repeats
            row += int(cells.get(f"{ods}number-rows-repeated", 1))


def _check_size(file: IO[bytes], name: str) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could exhaust the memory."""
    if file.read(2) == b"PK":
        with zipfile.ZipFile(file) as archive:
            limits.check_bytes(name, sum(member.file_size for member in archive.infolist()))
            for member in archive.namelist():
                if member == "META-INF/manifest.xml" and b"encryption-data" in archive.read(member):
                    raise ValueError(f"{name} {_PASSWORD}")
                if re.search(r"worksheets/[^/]+\.xml$", member):
                    with archive.open(member) as xml:
                        limits.check_shape(f"A sheet of {name}", *_extent(xml))
    file.seek(0)


def _extent(xml: IO[bytes]) -> tuple[int, int]:
    rows, letters, tail = 0, {b"A"}, b""
    while block := xml.read(1 << 20):
        if cells := _FILLED_CELL.findall(tail + block):
            rows = max(rows, int(cells[-1][1]))
            letters.update(column for column, _ in cells)
        tail = block[-200:]
    last = max(letters, key=lambda column: (len(column), column))
    return rows, sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))


def _named(names: list[str], sheet: str, name: str) -> str:
    found = matches(sheet, names)
    if not found and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        found = [names[int(sheet) - 1]]
    if len(found) != 1:
        raise ValueError(f"{name} has no sheet {sheet!r}. --sheet takes one of {listed(names)}.")
    return found[0]


def _first_table(book: "CalamineWorkbook", notes: list[str]) -> str:
    """The first visible sheet that holds a table, and does not just describe another."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    heads: dict[str, list[Row]] = {}
    for sheet in sheets if len(sheets) > 1 else ():
        if rows := book.get_sheet_by_name(sheet.name).to_python(nrows=100):
            heads[sheet.name] = [list(filter(None, map(_text, row[:50]))) for row in rows]
    if len(heads) < 2:
        return [*heads, *(sheet.name for sheet in sheets), "1"][0]
    wide = {name: [row for row in rows if len(row) > 1] for name, rows in heads.items()}
    sizes = {name: sum(any(map(is_value, row)) for row in rows) for name, rows in wide.items()}

    def likeness(name: str) -> tuple[int, ...]:
        if sizes[name] < 3:
            values = sum(any(map(is_value, row)) for row in heads[name])
            return 0, min(len(wide[name]), 2), min(values, 3)
        labels = Counter(name_key(c) for row in wide[name][1:] for c in row[:2] if not is_value(c))
        explained = [
            sum(labels[name_key(cell)] == 1 and cell not in wide[name][0] for cell in row)
            for other in wide.keys() - {name}
            for row in wide[other][:3]
            if sizes[other] >= sizes[name] / 2
        ]
        prose = any(len(row) == 1 or any(c.count(" ") > 1 for c in row) for row in heads[name])
        dwarfed = prose and sizes[name] < min(10, max(sizes.values()) / 2)
        return 1, not _COVER.fullmatch(name_key(name)), not dwarfed, max(explained, default=0) < 2

    best = max(heads, key=likeness)
    if others := [name for name in heads if name != best]:
        notes.append(f"Read the sheet {best!r}. To read {listed(others)} instead, pass --sheet.")
    return best

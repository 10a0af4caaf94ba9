"""Reads one sheet of a workbook. Numbers stay numbers; every other cell becomes text."""

import re
import zipfile
import zlib
from itertools import islice
from typing import IO, Any

from bnnmix.tables import limits
from bnnmix.tables.cells import as_text
from bnnmix.tables.layout import is_value
from bnnmix.tables.names import matches
from bnnmix.tables.origin import listed
from bnnmix.tables.shaping import Rows, is_blank

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')


class SheetRows:
    """Hands out the rows of the chosen sheet with their numbers."""

    def __init__(self, file: IO[bytes], name: str, sheet: str | int | None, notes: list[str]):
        from python_calamine import CalamineError, CalamineWorkbook, PasswordError

        try:
            _check_size(file, name)
            with CalamineWorkbook.from_filelike(file) as book:
                chosen = _first_table(book, notes) if sheet is None else _named(book, sheet, name)
                limits.check_shape(name, chosen.height, chosen.width)
                rows = _cells(chosen)
        except PasswordError:
            raise ValueError(f"{name} has a password. Save a copy without one.") from None
        except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise ValueError(
                f"{name} is not a workbook that can be read ({error}). If it is a zip archive, "
                "unpack it; otherwise save it again as xlsx or CSV."
            ) from None
        self._rows = enumerate(rows, start=(chosen.start or (0, 0))[0] + 1)

    def take(self, count: int) -> tuple[list[int], Rows]:
        taken = list(islice(self._rows, count))
        return [number for number, _ in taken], [row for _, row in taken]


def _check_size(file: IO[bytes], name: str) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could exhaust the memory."""
    if file.read(2) == b"PK":
        with zipfile.ZipFile(file) as archive:
            limits.check_bytes(name, sum(member.file_size for member in archive.infolist()))
            for member in archive.namelist():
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


def _worksheets(book: Any) -> list[str]:
    """The sheets that have cells, the visible ones first."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets]


def _named(book: Any, sheet: str | int, name: str) -> Any:
    names = book.sheet_names
    found = matches(str(sheet), names)
    if not found and str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        found = [names[int(sheet) - 1]]
    if len(found) != 1:
        raise ValueError(
            f"{name} has no sheet {sheet!r}. Pass --sheet with one of {listed(names)}."
        )
    return book.get_sheet_by_name(found[0])


def _first_table(book: Any, notes: list[str]) -> Any:
    likeness = {}
    for name in _worksheets(book):
        sheet = book.get_sheet_by_name(name)
        if sheet.height:
            likeness[name] = _table_likeness(sheet.to_python(nrows=100))
    if not likeness:
        return book.get_sheet_by_index(0)
    best = max(likeness, key=likeness.__getitem__)
    if others := [name for name in likeness if name != best]:
        notes.append(f"Read the sheet {best!r}. To read {listed(others)} instead, pass --sheet.")
    return book.get_sheet_by_name(best)


def _table_likeness(rows: Rows) -> tuple[int, int]:
    """Ranks a table above a page of notes; any three rows with values count as a full table."""
    filled = [[as_text(cell) for cell in row[:50] if not is_blank(cell)] for row in rows]
    wide = [row for row in filled if len(row) > 1]
    if sum(any(map(is_value, row)) for row in wide) >= 3:
        return 3, 3
    return min(len(wide), 2), min(sum(any(map(is_value, row)) for row in filled), 3)


def _cells(sheet: Any) -> Rows:
    rows = [
        [cell if type(cell) in (float, int, str) else as_text(cell) for cell in row]
        for row in sheet.to_python()
    ]
    # A cell merged down a column holds for all of its rows.
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows

"""Finds the header and the first row of data among titles, comments, units and other tables."""

import re
from collections.abc import Collection
from itertools import pairwise

from bnnmix.tables.cells import is_gap
from bnnmix.tables.names import name_key
from bnnmix.tables.numbers import KNOWN_UNIT
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin, two_tables
from bnnmix.tables.rows import Body, RawRows, Row, filled, is_comment, is_rule, is_value, joined

_UNIT = re.compile(rf"{KNOWN_UNIT.pattern}|[(\[°].*|.*/.*|deg.?|yr|ppm|ppb")
_MAY_BE_UNIT = re.compile(r"[(\[<].*[)\]>]|(1/|10\^|[^\d<>~+-])\S{0,11}( \S{1,6})?|-+")
_CODED_UNITS = re.compile(r"(- ?|\d+[sdn] ?)+")  # dashes for none, or an RDB file's field formats
_ROW_OF_LIMITS = re.compile(r"LO[DQR]|MDL|[Dd]etection [Ll]imits?")
_PROSE = re.compile(
    r"[A-Z][a-z]{2,}( [a-z]{3,})+|.* [a-z]{4,}\.|\S+ ?[:=] .*"
    r"|[A-Za-z]+ in \S+|[^_]*\w{3} (the|of|and|from|by|are|is|was|were|for|with)\b[^_]*"
)


def find_header(
    rows: RawRows, body: Body, origin: Origin, options: ReadOptions, expected: Collection[str]
) -> tuple[int, Row]:
    """The table's first row, and its names if it has any. It may be known to have `expected`."""
    if options.header_row:
        return 0, [] if options.header is False else _as_names(rows.texts(0), body)
    if options.header is not False and (top := _plate(rows, origin)) is not None:
        return top, rows.texts(top)
    later = range(_table_start(rows, body, origin), len(rows))
    data = next((i for i in later if body.value_columns and body.surely_holds(rows.texts(i))), None)
    if options.header is not False:
        keys = set(map(name_key, expected))
        for top in later[: (data or 0) + 100] if keys else ():
            for names in (_as_names(rows.texts(top), body), rows.texts(top)):
                if keys <= set(map(name_key, names)):
                    return top, names
        above = later[:100] if data is None else range(later.start, data)
        if (best := _best_names(rows, body, above, bool(options.header))) is not None:
            return best, _as_names(rows.texts(best), body)
        if data is not None and (options.header or _has_numbers_for_names(rows.texts(data), body)):
            return data, rows.texts(data)
    return next((i for i in later if body.could_hold(rows.texts(i))), later.start), []


def _table_start(rows: RawRows, body: Body, origin: Origin) -> int:
    """Where the main table's titles or names begin, if a small table lies above it."""
    first = next((i for i in range(body.middle) if body.surely_holds(rows.texts(i))), body.middle)
    repeated = {joined(rows.texts(i)) for i in range(first)}
    for top in range(body.middle - 1, first, -1):
        probe = str(rows.cells[top, max(body.value_columns)]).lstrip("-")
        if probe[:1].isdigit() or not body.is_names(names := rows.texts(top)):
            continue
        if not rows.set_off(top) and body.surely_holds(rows.texts(top - 1)):
            continue
        above = [i for i in range(first, top) if body.surely_holds(rows.texts(i))]
        small = 3 * len(above) <= len(rows) - top
        if joined(names) in repeated:  # The same table goes on, unless its rows were a preview.
            upper, lower = ({*map(tuple, rows.cells[part])} for part in (above, slice(top, None)))
            return above[-1] + 1 if small and upper < lower else 0
        if not small:
            raise two_tables(origin, rows.lines[above[-1]], body.line_of_names(rows, top))
        return above[-1] + 1
    return 0


def _best_names(rows: RawRows, body: Body, above: range, promised: bool) -> int | None:
    ranked: list[tuple[int, ...]] = []
    nearest, typed = True, bool(body.value_columns)
    for top in reversed(above):
        names = _as_names(row := rows.texts(top), body)
        commented, last = is_comment(row[0]) and (names != row or body.spaced), top == above[-1]
        title = not body.is_wide(names) or names[0].endswith(":") or row[0].startswith(("`", "@"))
        title = title or (row[0].startswith("% ") and len(row) < body.length)
        worded = body.spaced or (commented and " " in names[0])
        in_place = last and len(names) == body.length and not commented and names == row
        if worded and typed and not (promised or in_place):  # There any words look like names.
            too_many = len(names) > body.length and not last
            title = title or too_many or bool(_PROSE.fullmatch(joined(names)))
        if ranked and typed and (title or rows.set_off(top + 1)):
            nearest = False
        # A lone # names a column of row numbers only if there is no other comment.
        stray = names[0] == "#" and (not last or is_comment(rows.texts(top - 1)[0]))
        if title or (commented and (stray or len(names) != body.length)):
            continue
        words_only = not any(map(is_value, names))
        if body.tally(names)[1] or not typed or (words_only and len(names) == body.length - 1):
            # The header is the fullest row of words: titles and group names leave columns out.
            # Among equals it is the first, above its units; but it is the last of the comments.
            groups = sum(cell != "" and cell == after for cell, after in pairwise(names))
            index = names[0] == "" and all(names[1:]) and body.length > 3  # as pandas writes it
            fullness = min(len(filled(names)) + index - groups * typed, len(body.used))
            units = [typed and _is_units(row) for row in (names, rows.texts(top + (not last)))]
            rank = (words_only, fullness, not units[0], nearest, units[1], not commented)
            ranked.append((*rank, commented and len(set(names)), top if commented else -top, top))
    return max(ranked)[-1] if ranked else None


def _as_names(row: Row, body: Body) -> Row:
    """NumPy and many instruments write the header as a comment, or with a space before a unit."""
    if len(filled(row)) == 1 < body.length == len(parts := re.split(r"[,;\t](?! )", row[0])):
        return parts  # All of them were saved in one cell.
    if body.spaced and len(row) > body.length:
        row = re.sub(r"\t(?=[(\[])", " ", "\t".join(row)).split("\t")
    if len(row) > 1 and re.fullmatch(r"[#%!;/]+|Data:", row[0]):
        marked = len(row) > body.length or (body.spaced and _PROSE.fullmatch(joined(row[1:])))
        return row[1:] if marked else row
    if row[0].startswith("#") and is_comment(row[0]) and not row[0].startswith("# of "):
        return [row[0].lstrip("# "), *row[1:]]
    return row


def _is_units(row: Row) -> bool:
    return sum(1 if _UNIT.fullmatch(cell) else -1 for cell in row if not is_gap(cell)) >= 0


def _plate(rows: RawRows, origin: Origin) -> int | None:
    """A plate reader numbers its columns from 1, above a row named A."""
    tops = []
    for top in (rows.cells[1:, 0] == "A").nonzero()[0].tolist():
        corner, *numbers = joined([rows.texts(top)[0] or "<>", *rows.texts(top)[1:]]).split()
        tops += [top] * (
            corner == "<>" and numbers == [*map(str, range(1, max(len(numbers), 3) + 1))]
        )
    if len(tops) > 1:
        end = max(i for i in range(*tops[:2]) if len(rows.texts(i)[0]) == 1)
        raise two_tables(origin, rows.lines[end], rows.lines[tops[1]])
    return tops[0] if tops else None


def _has_numbers_for_names(row: Row, body: Body) -> bool:
    """Numbers beside a name, evenly spaced wavelengths or years, or pandas' 0, 1, 2."""
    cells = [cell for cell in row if cell]
    whole = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 6]
    steps = {after - before for before, after in pairwise(whole)}
    if len(whole) > 2 and len(steps) == 1 and steps != {0}:
        labelled = whole[0] >= 100 and (len(whole) > 4 or not all(map(is_value, cells)))
        if labelled or whole == list(range(len(cells))):
            return True
    return bool(body.words(row))


def first_data(rows: RawRows, body: Body, top: int) -> int:
    """The first row below the names, and below any rules, units and descriptions."""
    for position in range(top + 1, len(rows)):
        row = [cell * (cell != "1") for cell in rows.texts(position)]  # 1 may be a unit.
        values, texts = body.tally(row)
        cells = [cell for cell in row[: body.used[-1] + 1] if not is_gap(cell)]
        short = all(map(_MAY_BE_UNIT.fullmatch, cells))
        wordy = 2 * len(body.words(row)) > texts == len(body.value_columns) > 1
        wordy = wordy or is_comment(row[0])
        shifted = body.spaced and len(row) < body.length and not any(map(is_value, row))
        about = (texts or shifted) and (short or wordy) and not values and not body.recurs(row)
        if _CODED_UNITS.fullmatch(joined(rows.texts(position))) and len(row) > 1:
            about = not any(_CODED_UNITS.fullmatch(cell) for other in body.sample for cell in other)
        fact = filled(row) == [0, 1] and body.usual_count > 2 and row[0] in body.words(row)
        about = about or fact or bool(_ROW_OF_LIMITS.fullmatch(row[0]))
        if not (is_rule(row) or (about and position < min(body.middle, top + 12))):
            return position
    return len(rows)


def right_edge(names: Row, data: RawRows, expected: Collection[str]) -> int | None:
    """The empty column beyond which another table stands: with few names, or on other rows."""
    used = data.padded(len(names)) != ""
    for edge in (i for i in range(2, len(names)) if not (names[i] or used[:, i].any())):
        inside, beside = used[:, :edge].any(axis=1), used[:, edge:]
        named = [names[edge + i] for i in beside.any(axis=0).nonzero()[0]]
        apart = 2 * len(filled(named)) < len(named) or beside[~inside].any(axis=1).sum() > 2
        if apart and len(filled(names[:edge])) > 1 and not set(expected) & set(named):
            return edge
    return None


def has_row_names(names: Row, data: RawRows, origin: Origin) -> bool:
    """R leaves the first column, of row names, without a cell in the header."""
    labels, longer = list(data.cells[:, 0]), data.lengths == len(names) + 1
    if 2 * longer.sum() <= len(data) or len(set(labels)) < len(labels):
        return False
    counts = [str(label).removesuffix(".0") for label in labels[:3]] in ([*"123"], [*"012"])
    words = origin.delimiter != "," and len(labels) > 2 and not any(map(is_value, labels))
    return (origin.quoted or counts or words) and any(data.cells[:, max(filled(names) or [0]) + 1])

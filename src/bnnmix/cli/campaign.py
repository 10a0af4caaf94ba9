"""A campaign's spreadsheet: its columns, how far it has got, and the next sheet of runs."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

import pandas as pd

from bnnmix.cli.decision_options import number
from bnnmix.cli.sheets import read_rows, write_rows
from bnnmix.decide.search.axes import Axis, Range
from bnnmix.fitting.inputs.booleans import all_boolean, truth
from bnnmix.fitting.inputs.expressions import looks_like_formula
from bnnmix.runtime.outputs import OutputFile
from bnnmix.tables import Field, ReadOptions, Schema
from bnnmix.tables.cells import GAPS, as_text, tidy
from bnnmix.tables.dialect import Dialect
from bnnmix.tables.formats import open_grid
from bnnmix.tables.names import find, locate, matches
from bnnmix.tables.numbers import read_numbers
from bnnmix.tables.outputs import own_columns

_MOST_STEPS = 100_000


@dataclass(frozen=True)
class Sheet:
    """A first look. `predictions` are the columns that an earlier suggestion left in it."""

    names: list[str]
    predictions: list[str]
    rows: int
    results: int
    dialect: Dialect

    @staticmethod
    def look(path: str, options: ReadOptions, targets: list[str]) -> "Sheet":
        with open_grid(path, options, [], whole=True) as grid:
            wanted = [grid.names.index(find(name, grid.names, path)) for name in targets]
            blocks = list(grid.blocks)
            filled = [
                any(tidy(as_text(cell)) not in {*GAPS, *options.missing} for cell in row)
                for block in blocks
                for row in block[wanted].itertuples(index=False)
            ]
        names = [name for name in grid.names if name not in grid.unnamed]
        predictions = [name for name in own_columns(names) if grid.names.index(name) not in wanted]
        kept = [name for name in names if name not in predictions]
        columns = (block[grid.names.index(name)] for block in blocks[:1] for name in kept)
        marks = [options.decimal] if options.decimal else [_mark(c, options) for c in columns]
        dialect = Dialect.of(grid.origin.delimiter, marks, *grid.origin.codec)
        return Sheet(kept, predictions, len(filled), sum(filled), dialect)


def named_columns(goals: list[str], path: str | None, options: ReadOptions) -> list[str]:
    """Those goals that are a column's name, and so a target, and no formula."""
    names: list[str] = []
    if path not in (None, "-") and any(map(looks_like_formula, goals)):
        with open_grid(str(path), options, [], whole=True) as grid:
            names = grid.names
    return [goal for goal in goals if matches(goal, names) or not looks_like_formula(goal)]


def _mark(column: pd.Series, options: ReadOptions) -> object:
    """The decimal mark that a column of numbers shows, if any."""
    readings = read_numbers(column, options.missing)
    return readings.vote() if (readings.readable() | readings.gaps).all() else None


def read_range(name: str, text: str, decimal: str | None = None) -> Range:
    """20:90, 20:90:5 with a step, a list with commas, or one value.

    Where the `decimal` mark is a comma, a list of numbers has semicolons.
    """
    numeric = re.fullmatch(r"[-+\d,:; ]+", text)
    if numeric and decimal == "," and (":" in text or ";" in text or text.count(",") == 1):
        text = text.replace(",", ".").replace(";", ",")
    elif numeric and ":" in text and "," in text:
        raise ValueError(
            f"--range cannot read {text!r} for {name!r}. Write its ends with a decimal point, or "
            "pass --decimal , if the command has that option."
        )
    parts = text.split(":")
    if all_boolean(parts):
        return parts
    ends = [value for value in map(number, parts) if value is not None]
    if len(parts) == len(ends) == 2:
        return tuple(ends)
    if len(parts) == len(ends) == 3:
        low, high, step = map(Decimal, parts)
        if not (step > 0 and 0 <= (high - low) / step <= _MOST_STEPS):
            raise ValueError(
                f"--range {name}={text} must be LOW:HIGH:STEP, with at most {_MOST_STEPS:,} steps."
            )
        return [float(low + step * count) for count in range(int((high - low) / step) + 1)]
    if (len(parts) > 1 and ends) or re.fullmatch(r"[\d.]+ ?(-|\.\.|to) ?[\d.]+", text):
        raise ValueError(
            f"--range cannot read {text!r} for {name!r}. Give LOW:HIGH, such as 20:90, or a list "
            "with commas."
        )
    words = [word.strip() for word in text.split(",")]
    values = [value for value in map(number, words) if value is not None]
    return values if len(values) == len(words) else words


def schema_of_ranges(ranges: dict[str, Range]) -> Schema:
    labels = {name: Axis.given(name, wanted).labels for name, wanted in ranges.items()}
    fields = (
        Field(name, "category", levels=tuple(map(str, level_names)))
        if level_names
        else Field(name, "number")
        for name, level_names in labels.items()
    )
    return Schema(tuple(fields))


def read_candidates(path: str, schema: Schema) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Typed rows, with the file's other columns for constraints to name, and its cells."""
    rows, cells = read_rows(path, replace(schema, header=True))
    for name, column in cells.items():
        if not matches(str(name), list(rows.columns)):
            values = pd.to_numeric(column, errors="coerce")
            rows[name] = values if values.notna().equals(column != "") else column
    return rows, cells


def spell(runs: pd.DataFrame, schema: Schema, dialect: Dialect) -> pd.DataFrame:
    """Settings that were searched for, as the table would have them."""
    fields = {field.name: field for field in schema.fields}
    return pd.DataFrame(
        {
            name: [_cell(value, fields.get(str(name)), dialect) for value in column]
            for name, column in runs.items()
        },
        runs.index,
    )


def _cell(value: object, field: Field | None, dialect: Dialect) -> str:
    if not isinstance(value, bool):
        return dialect.cell(value, field)
    if field and field.kind == "number":
        return dialect.cell(float(value), field)
    spellings = (level for level in (field and field.levels) or () if truth(level) == value)
    return next(spellings, str(value).upper())


def respell(
    cells: pd.DataFrame, rows: pd.DataFrame, schema: Schema, dialect: Dialect
) -> pd.DataFrame:
    """Chosen candidates, whose file may have other conventions than the table."""
    cells, names = cells.copy(), list(cells.columns)
    for field, position in zip(schema.fields, locate(schema.names, names, "The file"), strict=True):
        pairs = zip(cells[names[position]], rows.loc[cells.index, field.name], strict=True)
        cells[names[position]] = [dialect.copied(text, value, field) for text, value in pairs]
    return cells


def write_sheet(
    out: OutputFile | None,
    names: list[str],
    cells: pd.DataFrame,
    results: pd.DataFrame,
    dialect: Dialect,
) -> None:
    """The table's own columns come first, so that the sheet can be appended to it."""
    spelt_as = {name: next(iter(matches(name, list(cells.columns))), None) for name in names}
    columns = {name: cells[found] if found else "" for name, found in spelt_as.items()}
    columns |= {
        str(name): column for name, column in cells.items() if name not in spelt_as.values()
    }
    rounded = results.apply(lambda c: c.round(3) if str(c.name).startswith("p_") else c)
    write_rows(out, pd.DataFrame(columns, index=cells.index), rounded, dialect)

"""Learns a schema from a whole table, and types its columns."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnnmix.tables import useless
from bnnmix.tables.conversion import Converter
from bnnmix.tables.kinds import Guess, count_gaps, guess_categories, guess_column
from bnnmix.tables.names import find_all
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin
from bnnmix.tables.schema import Field, Schema
from bnnmix.tables.suspicions import likely_marker

AS_ASKED = "you asked for that"


@dataclass(frozen=True)
class Learnt:
    frame: pd.DataFrame
    schema: Schema
    ignored: dict[str, str]
    gaps: dict[str, int]
    notes: list[str]
    flags: dict[str, np.ndarray]
    bars: dict[str, np.ndarray]


def learn(
    cells: pd.DataFrame,
    origin: Origin,
    options: ReadOptions,
    keep: Collection[str] = (),
    unnamed: Collection[str] = (),
    keep_numbers: bool = False,
) -> Learnt:
    """Type a table whose columns have distinct names. Those in `keep` are never ignored.

    With `keep_numbers`, as for a numeric array, only the columns that the user names are.
    """
    names = list(cells.columns)
    ignore = find_all(options.ignore, names, origin.name)
    categorical = find_all(options.categorical, names, origin.name)
    if both := sorted(ignore & {*keep, *categorical}):
        raise ValueError(
            f"Column {both[0]!r} is both ignored and asked for. "
            f"Leave out {origin.option('ignore', both[0])}."
        )

    columns = {name: cells[name] for name in names}
    guesses: dict[str, Guess] = {}
    notes: list[str] = []
    ignored, gaps = {}, {}
    for name, column in columns.items():
        if name in ignore:
            ignored[name], gaps[name] = AS_ASKED, count_gaps(column, options.missing)
            continue
        if name in categorical:
            guess = _as_asked(name, column, origin, options, limited=name not in keep)
        else:
            guess = guess_column(name, column, options.missing)
        if name in unnamed and len(column) / 2 < guess.gaps < len(column):
            guess = replace(guess, reason="it has no name and is mostly empty")
        if guess.reason is None or name in keep or (keep_numbers and name not in categorical):
            guesses[name] = guess
            notes += guess.notes
        else:
            ignored[name] = guess.reason
            notes.append(f"Column {name!r} is ignored: {guess.reason}.")
        gaps[name] = guess.gaps

    fields: tuple[Field, ...] = tuple(guess.field for guess in guesses.values())
    schema = Schema(fields, delimiter=origin.delimiter, missing=options.missing)
    converter = Converter(schema, origin, options, learning=True)
    read = {name: guess.readings for name, guess in guesses.items() if guess.readings is not None}
    constants = [columns[name] for name, why in ignored.items() if why == useless.CONSTANT]
    frame = converter.convert(columns, cells.index, constants, read)
    notes += converter.notes
    for name in frame.select_dtypes(np.float64):
        if note := likely_marker(name, frame[name].to_numpy(), origin):
            notes.append(note)
    schema = replace(schema, fields=tuple(converter.fields.values()))
    return Learnt(frame, schema, ignored, gaps, notes, converter.flags, converter.bars)


def _as_asked(
    name: str, column: pd.Series, origin: Origin, options: ReadOptions, limited: bool
) -> Guess:
    guess = guess_categories(name, column, options.missing, deliberate=True)
    levels = guess.field.levels or ()
    if limited and (excess := useless.why_too_many(len(levels))):
        raise ValueError(
            f"Column {name!r} of {origin.name} cannot be categorical: {excess}. "
            f"Merge the rare ones, or pass {origin.option('ignore', name)}."
        )
    return replace(guess, reason=None) if levels else guess

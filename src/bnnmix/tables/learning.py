"""Learns a schema from a whole table, and types its columns."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnnmix.tables import suspicions
from bnnmix.tables.cells import is_gap, texts, tidy
from bnnmix.tables.conversion import Converter
from bnnmix.tables.kinds import Guess, guess_categories, guess_column
from bnnmix.tables.names import find, find_all
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin, listed
from bnnmix.tables.outputs import own_columns
from bnnmix.tables.schema import FLAGS_SUFFIX, Schema


@dataclass(frozen=True)
class Column:
    """How a column was understood. `kind` is number, category, date or ignored."""

    name: str
    kind: str
    missing: int
    mean: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Table:
    """`frame` has the columns that are not ignored; its index is each row's line in the source.

    An input with limits such as <0.05 has a further column of flags, which the estimators know.
    """

    source: str
    frame: pd.DataFrame
    columns: list[Column]
    notes: list[str]
    schema: Schema
    flags: dict[str, np.ndarray]
    bars: dict[str, np.ndarray]

    def find(self, name: str) -> str:
        """The column that a user means, whatever the letter case and spaces."""
        return find(name, [column.name for column in self.columns], self.source)

    def censoring(self, name: str) -> np.ndarray | None:
        """For each row -2 (<), -1 (≤), 0, 1 (≥) or 2 (>). None if the column has no limits."""
        return self.flags.get(self.find(name))

    def error_bars(self, name: str) -> np.ndarray | None:
        """The part after ± in each row, and 0 where there is none. None if no row has one."""
        return self.bars.get(self.find(name))


def learn(
    cells: pd.DataFrame,
    origin: Origin,
    options: ReadOptions,
    keep: Collection[str] = (),
    loose: Collection[str] = (),
    keep_numbers: bool = False,
    apart: Mapping[str, Collection[str]] | None = None,
) -> Table:
    """Type a table. Columns in `keep` are never ignored; `loose` ones are if mostly empty.

    With `keep_numbers`, as for a numeric array, only the columns that the user names are.
    `apart` holds, by column, the keys of the spellings among which letter case counts.
    """
    columns, missing = dict(cells.items()), options.missing
    ignore = find_all(options.ignore, list(columns), origin.name)
    categorical = find_all(options.categorical, list(columns), origin.name)
    for name in ignore & {*keep, *categorical}:
        option = origin.option("ignore", name)
        raise ValueError(f"Column {name!r} is both ignored and asked for. Leave out {option}.")

    guesses, described, notes = {}, {}, list[str]()
    unused = dict.fromkeys(ignore, "you asked for that")
    free = {
        name: column
        for name, column in columns.items()
        if name not in {*ignore, *keep, *categorical}
    }
    if ours := [n for n in own_columns(list(columns)) if n in free and _could_be_ours(n, free[n])]:
        unused |= dict.fromkeys(ours, "it is an output of bnnmix")
        notes.append(f"Columns {listed(ours, 10)} are ignored: they are outputs of bnnmix.")
    for name, column in columns.items():
        if name in free and suspicions.is_design_record(name, column):
            unused[name] = suspicions.DESIGN_RECORD
            notes.append(f"Column {name!r} is ignored: {unused[name]}.")
        if name in unused:
            gaps = sum(is_gap(tidy(text), missing) for text in texts(column))
            described[name] = Column(name, "ignored", gaps, reason=unused[name])
            continue
        cased = (apart or {}).get(name, ())
        if name in categorical:
            guess = _as_asked(name, column, origin, missing, cased, limited=name not in keep)
        else:
            guess = guess_column(name, column, missing, cased)
        if name in loose and len(column) / 2 < guess.gaps < len(column):
            guess = guess._replace(reason="it is mostly empty, and unnamed or beside the table")
        if guess.reason is None or name in keep or (keep_numbers and name not in categorical):
            guesses[name] = guess
            notes += guess.notes
        else:
            described[name] = Column(name, "ignored", guess.gaps, reason=guess.reason)
            notes.append(f"Column {name!r} is ignored: {guess.reason}.")

    schema = Schema(
        tuple(g.field for g in guesses.values()), True, origin.delimiter, missing, *origin.codec
    )
    converter = Converter(schema, origin, options, notes, learning=True)
    read = {name: guess.readings for name, guess in guesses.items() if guess.readings is not None}
    constants = [columns[c.name] for c in described.values() if c.reason == suspicions.CONSTANT]
    frame = converter.convert(columns, cells.index, constants, read)
    for name, field in converter.fields.items():
        values, mean = frame[name].to_numpy(), None
        values = values[~pd.isna(values)]
        if field.kind == "number" and len(values):
            # Scaling by a power of two is exact, and keeps the sum of huge values finite.
            scale = 2.0**32 if np.abs(values).max() > 1e290 else 1.0
            mean = math.fsum((values / scale).data) / len(values) * scale
            notes += suspicions.likely_markers(name, values, origin)
            if name not in keep and not origin.in_python:
                notes += suspicions.likely_labels(name, values, origin)
        described[name] = Column(name, field.kind, len(frame) - len(values), mean)
        if name in keep and name in converter.flags:
            del frame[name + FLAGS_SUFFIX]
    schema = replace(schema, fields=tuple(converter.fields.values()))
    in_order = [described[name] for name in columns]
    return Table(origin.name, frame, in_order, notes, schema, converter.flags, converter.bars)


def _could_be_ours(name: str, column: pd.Series) -> bool:
    """A pressure such as `p_inlet` may stand right before the probabilities of classes."""
    return not (name.startswith("p_") and (pd.to_numeric(column, errors="coerce").abs() > 1).any())


def _as_asked(
    name: str,
    column: pd.Series,
    origin: Origin,
    missing: Collection[str],
    apart: Collection[str],
    limited: bool,
) -> Guess:
    guess = guess_categories(name, column, missing, apart, deliberate=True)
    if limited and (excess := suspicions.why_too_many(len(guess.field.levels or ()))):
        raise ValueError(
            f"Column {name!r} of {origin.name} cannot be categorical: {excess}. "
            f"Merge the rare ones, or pass {origin.option('ignore', name)}."
        )
    return guess._replace(reason=None) if guess.field.levels else guess

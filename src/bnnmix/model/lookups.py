"""The first layer's work, done once for each value of an input and not once for each row.

An input becomes many columns, and they all depend on that input alone. So if it has few distinct
values, the first layer's sums are worked out for each of those, and a row only looks its own up.
Failing that, an input's piecewise-linear encodings are worked out at their knots, and a row
interpolates between two. Both are exact.
"""

from typing import NamedTuple

import numpy as np

from bnnmix.runtime.checks import Array

# Looking one value up costs a row as much as this many columns do.
_LOOKUP_COST = 3.0
# A table's columns are multiplied this many at a time.
_TILE = 8


class Encodings(NamedTuple):
    """For each of a network's inputs, the table's input that it comes from, and if it is a ramp."""

    sources: Array
    ramps: Array


class Lookups(NamedTuple):
    """Row i's values in the `columns` of a table are the sum of its `shares` times its `entries`.

    Attributes:
        dense: The columns that are in no table.
        tables: Each is (entries, its columns).
        entries, shares: (rows, lookups). Entries are numbered within their table.
        table_of: Each lookup's table.
    """

    dense: Array
    columns: list[Array]
    tables: list[Array]
    entries: Array
    shares: Array
    table_of: Array


def plan_lookups(X: Array, inputs: int, encodings: Encodings | None) -> Lookups:
    """The cheapest way for each source. X's first columns are the network's `inputs`."""
    rows, in_table = len(X), np.zeros(inputs, bool)
    columns, tables, entries, shares = [], [], [], []
    table_of: list[int] = []
    for source in () if encodings is None else np.unique(encodings.sources):
        assert encodings is not None
        members = np.flatnonzero(encodings.sources == source)
        if len(members) <= _LOOKUP_COST:
            continue
        ramps, values = members[encodings.ramps[members]], X[:, members]
        key = np.einsum("ij,j", values, np.cos(np.arange(len(members))))
        _, first, entry = np.unique(key, return_index=True, return_inverse=True)
        by_value = _LOOKUP_COST + len(first) / rows * -(-len(members) // _TILE) * _TILE
        by_knots = len(members) - len(ramps) + 2 * _LOOKUP_COST
        if by_value < min(by_knots, len(members)) and (values[first[entry]] == values).all():
            columns.append(members)
            tables.append(values[first])
            entries.append(entry)
            shares.append(np.ones(rows))
        elif by_knots < len(members):
            # The ramps rise one after another, so their sum says between which knots a row lies.
            place = (X[:, ramps] + 1).sum(axis=1) / 2
            below = np.minimum(place.astype(int), len(ramps) - 1)
            columns.append(ramps)
            tables.append(2 * np.tri(len(ramps) + 1, len(ramps), -1) - 1)
            entries += [below, below + 1]
            shares += [1 - (place - below), place - below]
        else:
            continue
        in_table[columns[-1]] = True
        table_of += [len(tables) - 1] * (len(entries) - len(table_of))
    return Lookups(
        np.flatnonzero(~in_table),
        columns,
        tables,
        np.array(entries, np.int32).reshape(-1, rows).T,
        np.array(shares, np.float32).reshape(-1, rows).T,
        np.array(table_of, int),
    )

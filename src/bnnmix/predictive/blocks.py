"""Passes over a mixture's components, in blocks of bounded size."""

import functools
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads, spans

T = TypeVar("T")
Add = Callable[[Array, Array], Array]

# In rows × components. A mixture up to the first size is computed once and kept.
_HELD_SIZE = 2**23
_BLOCK_SIZE, _LARGEST_BLOCK = 2**16, 2**21
# Sums over more components than this are taken part by part.
_PART_SIZE = 2**11


class Blocks:
    def __init__(self, source: Source) -> None:
        self.source = source

    def select(self, chosen: Array) -> Source:
        return self.__dict__.get("_ready", self.source).select(chosen)

    def everything(self) -> Components:
        return self._load_all(self._ready)

    def by_rows(self, function: Callable[[Gaussians, slice], T]) -> Iterator[T]:
        """Apply a function that needs all of a row's components at once."""
        source = self._ready

        def run(rows: slice) -> T:
            block = source.load(np.arange(rows.start, rows.stop), slice(0, source.members))
            return function(block.gaussians(), rows)

        return map_threads(run, self._row_blocks(min(32, _LARGEST_BLOCK // source.size)))

    def sum(self, term: Callable[[Components, slice], Array], add: Add) -> Array:
        """Add up a quantity over parts of the components, each visited once a block of rows."""
        source = self._ready
        parts = spans(source.members, _PART_SIZE // source.per_member)
        tiles = [(rows, part) for rows in self._row_blocks(128) for part in parts]

        def run(tile: tuple[slice, slice]) -> Array:
            rows, part = tile
            return term(source.load(np.arange(rows.start, rows.stop), part), rows)

        totals: list[Array] = []
        for index, value in enumerate(map_threads(run, tiles)):
            totals.append(add(totals.pop(), value) if index % len(parts) else value)
        return np.hstack(totals)

    def sum_at(self, formula: Callable[..., Array], add: Add, *arguments: Array) -> Array:
        """Add up formula(gaussians, *arguments), for arguments of shape (m, rows)."""

        def term(block: Components, rows: slice) -> Array:
            gaussians, part = block.gaussians(), [argument[:, rows] for argument in arguments]
            pieces = spans(len(part[0]), _BLOCK_SIZE // block.means.size)
            found = [formula(gaussians, *(values[piece] for values in part)) for piece in pieces]
            return np.vstack([part[0][:0], *found])

        return self.sum(term, add)

    @functools.cached_property
    def _ready(self) -> Source:
        source = self.source
        if source.rows * source.size > _HELD_SIZE:
            return source
        return source.held_as(self._load_all(source))

    def _load_all(self, source: Source) -> Components:
        def load(rows: slice) -> Components:
            return source.load(np.arange(rows.start, rows.stop), slice(0, source.members))

        def store(rows: slice, block: Components) -> None:
            for array, part in zip(whole, block, strict=True):
                array[rows] = part

        first, *others = self._row_blocks(256)
        block = load(first)
        whole = Components(*(np.empty((source.rows, a.shape[1]), a.dtype) for a in block))
        store(first, block)
        # Each thread stores its own block, since touching new memory is slow.
        list(map_threads(lambda rows: store(rows, load(rows)), others))
        return whole

    def _row_blocks(self, at_least: int) -> list[slice]:
        return spans(self.source.rows, max(at_least, _BLOCK_SIZE // self.source.size))

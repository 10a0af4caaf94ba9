"""Predictions that average over what a row leaves unknown: an unseen category, or a new gap.

Each member of the posterior, or each drawn function, sees one stand-in for the unknown value.
The stand-ins are spread evenly over the known levels, or over the training column's quantiles.
"""

import functools
import zlib
from collections.abc import Callable

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.features import InputMap
from bnnmix.fitting.inputs.variables import Input, Values
from bnnmix.posterior.base import Posterior
from bnnmix.posterior.weighted import CandidatePosterior
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime.checks import Array
from bnnmix.tables.categories import level_key

# How many stand-ins a distribution has, a multiple of a default fit's members; and how many
# a set of drawn functions has, where each costs a pass over the rows.
_FOR_MEMBERS, _FOR_DRAWS = 128, 48


class Unknowns:
    """Some rows. `inputs` are the network's, with an average in place of each unknown value."""

    def __init__(self, encoder: Encoder, input_map: InputMap, typed: pd.DataFrame) -> None:
        self.encoded = encoded = encoder.matrix(typed)
        self.inputs, self._map = input_map.with_levels(encoded), input_map
        self._columns: list[tuple[Input, Array, Values]] = []
        self._unknown, self._levels = np.zeros(len(encoded), bool), np.zeros((len(encoded), 0))
        for input_, values, _ in encoder.each(typed):
            if encoder.stand_ins and (unknown := input_.unknown(values)).any():
                self._columns.append((input_, unknown, values))
                self._unknown |= unknown

    def in_groups(self, levels: Array) -> None:
        """Give each row its level in each grouping, as `Fitted` takes them."""
        self._levels, self.inputs = levels, np.c_[self.inputs, levels]

    def moved(self, rows: Array, encoded: Array) -> "Unknowns":
        """Some of these rows, at other encoded values. What was unknown in them still is."""
        other = Unknowns.__new__(Unknowns)
        columns = [
            (input_, unknown[rows], values[rows]) for input_, unknown, values in self._columns
        ]
        vars(other).update(_map=self._map, _columns=columns, _unknown=self._unknown[rows])
        other.encoded, other.inputs = encoded, self._map.with_levels(encoded)
        other.in_groups(self._levels[rows])
        return other

    def mixtures(
        self, posterior: Posterior, noise: bool, known: Array, *batch: Array
    ) -> list[Mixture]:
        """As `Posterior.mixtures`, with `known` noise and `batch` given for each row."""

        def at(output: int, inputs: Array, rows: Array) -> Source:
            found = posterior.mixtures(inputs, noise, known[rows], *(b[rows] for b in batch))
            return found[output].source

        plain = posterior.mixtures(self.inputs, noise, known, *batch)
        if not self._columns:
            return plain
        return [
            Mixture.from_source(self._averaged(posterior, mixture.source, functools.partial(at, i)))
            for i, mixture in enumerate(plain)
        ]

    def logits(self, posterior: Posterior) -> Source:
        """As `Posterior.logits`, without noise."""
        plain = posterior.logits(self.inputs, False)
        if not self._columns:
            return plain
        return self._averaged(posterior, plain, lambda X, _: posterior.logits(X, False), True)

    def _averaged(
        self,
        posterior: Posterior,
        source: Source,
        at: Callable[[Array, Array], Source],
        grouped: bool = False,
    ) -> Source:
        """`at(inputs, rows)` is what `source` would be with other inputs for some of its rows.

        A heavy member is split into copies, so that it can see several stand-ins. They follow
        all the members, which thus keep their numbers, or if `grouped` their own member.
        """
        weights = (
            posterior.shares if isinstance(posterior, CandidatePosterior) else posterior.weights
        )
        copies = np.maximum(np.ceil(_FOR_MEMBERS * weights - 1e-6), 1).astype(int)
        members = np.repeat(np.arange(len(weights)), copies)
        shares = (weights / copies)[members]
        stand_ins = (_FOR_MEMBERS * (shares.cumsum() - shares / 2)).astype(int) % _FOR_MEMBERS
        if not grouped:
            order = np.argsort(np.diff(members, prepend=-1) == 0, kind="stable")
            members, stand_ins = members[order], stand_ins[order]

        def load(rows: Array, chosen: slice) -> Components:
            member_numbers = members[chosen]
            block, unknown = source.take(rows, member_numbers), np.flatnonzero(self._unknown[rows])
            rows = rows[unknown]
            for stand_in in np.unique(stand_ins[chosen]) if len(rows) else ():
                which, inputs = stand_ins[chosen] == stand_in, self._filled(rows, stand_in, None)
                part = at(inputs, rows).take(np.arange(len(rows)), member_numbers[which])
                for whole, values in zip(block, part, strict=True):
                    whole[np.ix_(unknown, which.repeat(source.per_member))] = values
            split = copies[member_numbers].repeat(source.per_member)[:, None]
            return block._replace(weights=(block.weights.T / split).T)

        return Source(len(self.inputs), len(members), source.per_member, load)

    def draws(
        self, functions: Callable[[Array], Array], seed: int, part: int = 0, parts: int = 1
    ) -> Array:
        """Evaluate drawn functions, which may be one `part` of a set that shares a `seed`."""
        values, rows = functions(self.inputs), np.flatnonzero(self._unknown)
        places = (part + (np.arange(len(values)) + 0.5) / len(values)) / parts
        stand_ins = (_FOR_DRAWS * places).astype(int)
        for stand_in in np.unique(stand_ins) if len(rows) else ():
            which = stand_ins == stand_in
            values[np.ix_(which, rows)] = functions(self._filled(rows, stand_in, seed))[which]
        return values

    def _filled(self, rows: Array, stand_in: int, seed: int | None) -> Array:
        """The network's inputs with one stand-in: a member's, or with a `seed` a draw's."""
        encoded, count = self.encoded[rows], _FOR_MEMBERS if seed is None else _FOR_DRAWS
        for input_, unknown, values in self._columns:
            labelled = isinstance(values, pd.Categorical)
            codes = values.codes[rows] if labelled else np.full(len(rows), -1)  # type: ignore[union-attr]
            for code in np.unique(codes[unknown[rows]]):
                # Two unseen levels have the same distribution, but differ within a drawn function.
                label = "" if seed is None or code < 0 else level_key(values.categories[code])  # type: ignore[union-attr]
                place = _places(count, seed or 0, f"{input_.name}={label}")[stand_in]
                cells = np.ix_(unknown[rows] & (codes == code), input_.columns)
                encoded[cells] = input_.stand_in(place, gap=code < 0)
        return np.c_[self._map.with_levels(encoded), self._levels[rows]]


@functools.lru_cache(1024)
def _places(count: int, seed: int, name: str) -> Array:
    """Even steps from 0 to 1, shuffled for each name, so that unknowns form a Latin hypercube."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
    return (rng.permutation(count) + 0.5) / count

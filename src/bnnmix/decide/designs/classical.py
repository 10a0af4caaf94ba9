"""The textbook designs, from pydoe, filled out to a count with replicates and centre points.

Each takes a layout and the most runs, and raises `Unsuited` with its reason if it cannot serve.
"""

import math
from typing import NamedTuple

import numpy as np
import pydoe

from bnnmix.decide.designs.fractions import best_columns, minimum_aberration
from bnnmix.decide.designs.layout import Layout
from bnnmix.runtime.checks import Array

_NUMERALS = {3: "III", 4: "IV", 5: "V or more"}
_MOST_FRACTIONED, _MOST_FRACTION_RUNS = 31, 256


class Unsuited(ValueError):
    """Its text completes "A factorial design …"."""


class Core(NamedTuple):
    """The runs that make a design what it is, and those that fill it out, in order."""

    title: str
    points: Array
    extras: Array
    least_extras: int = 0
    resolution: int = 5

    def filled(self, count: int) -> tuple[Array, int, int]:
        """`count` points, how often the core is run, and how many are extras."""
        copies = (count - self.least_extras) // len(self.points)
        left = count - copies * len(self.points)
        extras = np.resize(self.extras, (left, self.points.shape[1]))
        return np.vstack([*[self.points] * copies, extras]), copies, left


def _core(
    layout: Layout, title: str, coded: Array, most: int, centres: int = 0, resolution: int = 5
) -> Core:
    if layout.space.constraints:
        raise Unsuited("cannot keep to constraints")
    if len(coded) + centres > most:
        raise Unsuited(f"of these inputs needs at least {len(coded) + centres} runs")
    # A category has no centre, so its levels take turns there, from opposite corners.
    turns = np.stack([coded, coded[::-1]], axis=1).reshape(-1, coded.shape[1])
    extras = layout.points(np.where(layout.categories, turns, 0))
    return Core(title, layout.points(coded), extras, centres, resolution)


def _require_numbers(layout: Layout, fewest: int) -> int:
    if any(layout.categories):
        raise Unsuited("needs a middle level of every input, which a category lacks")
    if len(layout.varying) < fewest:
        raise Unsuited(f"needs at least {fewest} inputs")
    return len(layout.varying)


def _sizes(layout: Layout) -> list[int]:
    pairs = zip(layout.levels, layout.categories, strict=True)
    return [len(levels) if category else 2 for levels, category in pairs]


def factorial(layout: Layout, most: int) -> Core:
    """The whole of it, or else the regular fraction of minimum aberration that fits."""
    sizes = _sizes(layout)
    if math.prod(sizes) <= most:
        coded = pydoe.fullfact(sizes)
        coded = np.where(np.array(sizes) == 2, 2 * coded - 1, coded)
        return _core(layout, "a full factorial", coded, most)
    if max(sizes) > 2 or not 2 < len(sizes) <= _MOST_FRACTIONED:
        raise Unsuited(f"of these inputs needs at least {math.prod(sizes):,} runs")
    runs = 2 ** max(most.bit_length() - 1, len(sizes).bit_length())
    coded, resolution = minimum_aberration(len(sizes), min(runs, _MOST_FRACTION_RUNS))
    resolution = min(resolution, 5)
    title = f"a fractional factorial of resolution {_NUMERALS[resolution]}"
    return _core(layout, title, coded, most, resolution=resolution)


def screening(layout: Layout, most: int) -> Core:
    """A definitive screening design keeps main effects clear of products, if it fits."""
    inputs = len(sizes := _sizes(layout))
    if max(sizes) > 2:
        raise Unsuited("takes categories of only two levels")
    if inputs >= 4 and not any(layout.categories) and 2 * inputs < most:
        coded = pydoe.definitive_screening_design(inputs)
        if len(coded) <= most:
            return _core(layout, "a definitive screening design", coded, most, resolution=4)
    runs = max(min(most, 48) // 4, inputs // 4 + 1) * 4
    if runs <= most and (
        2**inputs <= most or (runs.bit_count() == 1 and inputs <= _MOST_FRACTIONED)
    ):
        return factorial(layout, most)  # a Plackett–Burman design of this size is a poorer fraction
    fits = runs <= max(most, 48)
    coded = best_columns(pydoe.pbdesign(runs - 1), inputs) if fits else np.ones((runs, 1))
    return _core(layout, "a Plackett–Burman design", coded, most, resolution=3)


def composite(layout: Layout, most: int) -> Core:
    """Its axial runs lie on the faces, so that none leaves the ranges."""
    if (inputs := _require_numbers(layout, 2)) > 10:
        raise Unsuited("takes at most 10 inputs")
    cube = pydoe.fracfact_by_res(inputs, 5) if inputs > 4 else pydoe.ff2n(inputs)
    coded = np.vstack([cube, pydoe.star(inputs, "faced")[0]])
    return _core(layout, "a face-centred composite design", coded, most, centres=1)


def box_behnken(layout: Layout, most: int) -> Core:
    coded = pydoe.bbdesign(_require_numbers(layout, 3), center=0)
    return _core(layout, "a Box–Behnken design", coded, most, centres=1)


def mixture(layout: Layout, most: int) -> Core:
    """A simplex lattice above the fractions' lower limits."""
    axes = layout.space.axes
    if layout.mixture is None or set(layout.varying) - set(layout.mixture[0]):
        raise Unsuited("needs a constraint that all the inputs add up, as in 'a + b + c == 1'")
    low, parts = np.array([float(axis.low) for axis in axes]), len(layout.varying)
    room = layout.mixture[1] - low[layout.mixture[0]].sum()

    def blends(shares: Array) -> Array:
        points = np.tile(low, (len(shares), 1))
        points[:, layout.varying] += room * shares
        return points.round(12)

    degree = 2 if parts * (parts + 1) // 2 <= most else 1
    lattice, inner = pydoe.simplex_lattice_design(parts, degree), pydoe.mixture_axial_design(parts)
    points = blends(np.vstack([lattice, inner]))
    if not layout.space.holds(points).all():
        raise Unsuited("needs a whole simplex, and the ranges or constraints cut this one")
    if parts > most:
        raise Unsuited(f"of these inputs needs at least {parts} runs")
    # The centroid and the axial blends test the quadratic. Replicates then measure the noise.
    size = next(n for n in (len(points), len(lattice) + 1, len(lattice)) if n <= most)
    title = f"a simplex lattice of degree {degree}" + " with inner blends" * (size > len(lattice))
    return Core(title, points[:size], points[:size])


KINDS = {
    "composite": composite,
    "box-behnken": box_behnken,
    "factorial": factorial,
    "screening": screening,
    "mixture": mixture,
}

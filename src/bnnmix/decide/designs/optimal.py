"""D-optimal runs by Fedorov's exchange, and runs divided into blocks."""

import itertools
import math

import numpy as np

from bnnmix.decide.designs.layout import Layout
from bnnmix.decide.search.space import distinct
from bnnmix.fitting.inputs.factors import Term
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_GRID, _SAMPLED, _NEARBY = 3000, 1000, 400
_MOST_STARTS, _FINALISTS, _WORK = 100, 3, 3e8
_MOST_SWEEPS, _POLISHED_AT_ONCE = 8, 24
_RIDGE = 1e-5


def candidates(layout: Layout, rng: np.random.Generator) -> Array:
    """Every combination of the levels or, if those are many, some; and points on constraints."""
    space = layout.space
    if math.prod(map(len, layout.levels)) <= _GRID:
        grid = np.array(list(itertools.product(*layout.levels)))
    else:  # the best runs are mostly at the ends
        ends = [levels[[0, -1]] if len(levels) == 3 else levels for levels in layout.levels]
        halves = (
            [rng.choice(values, _GRID // 2) for values in levels]
            for levels in (ends, layout.levels)
        )
        grid = np.hstack(list(halves)).T
    points = layout.points(np.zeros_like(grid))
    points[:, layout.varying] = grid
    if not space.constraints:
        return distinct(points)
    pool = np.vstack([points[space.holds(points)], space.sample(_SAMPLED, rng)])
    corners = space.corners(rng, 8 * len(layout.varying))
    pairs = rng.integers(max(len(corners), 1), size=(2, _SAMPLED * bool(len(corners))))
    middles = corners[pairs].mean(axis=0) if len(corners) else pool[:0]
    return distinct(
        np.vstack([pool, space.settled(np.vstack([*corners, *middles, pool[:1]]), rng)])
    )


def basis(layout: Layout, terms: list[Term], pool: Array) -> Array:
    """Makes the terms orthonormal over the pool, and drops those that constraints tie to others."""
    _, sizes, axes = np.linalg.svd(layout.matrix(terms, pool), full_matrices=False)
    kept = sizes > 1e-7 * sizes[0]
    return axes[kept].T / sizes[kept] * math.sqrt(len(pool))


def d_optimal(
    layout: Layout, terms: list[Term], pool: Array, count: int, rng: np.random.Generator
) -> Array:
    """The best of several starts. Each ends by trying small changes to its own runs."""
    rotation = basis(layout, terms, pool)

    def columns(points: Array) -> Array:
        return layout.matrix(terms, points) @ rotation

    def polished(points: Array, reach: float) -> Array:
        """A few runs at a time try their own neighbours, while the others stay."""
        points, matrix = points.copy(), columns(points)
        for few in spans(count, _POLISHED_AT_ONCE):
            options = np.vstack([points[few], _neighbours(layout, points[few])])
            if layout.space.constraints:
                options = np.vstack([options, layout.space.near(points[few], reach, _NEARBY, rng)])
            others, offered = np.delete(matrix, few, axis=0), columns(options)
            chosen = _exchange(offered, np.arange(len(points[few])), others.T @ others)
            points[few], matrix[few] = options[chosen], offered[chosen]
        return points

    def log_determinant(points: Array) -> float:
        matrix = columns(points)
        return float(np.linalg.slogdet(matrix.T @ matrix + _RIDGE * np.eye(matrix.shape[1]))[1])

    offered = columns(pool)
    starts = int(np.clip(_WORK / (offered.size * count), 1, _MOST_STARTS))
    found = [pool[_exchange(offered, rng.integers(len(pool), size=count))] for _ in range(starts)]
    finalists = sorted(found, key=log_determinant)[-_FINALISTS:]
    for reach in (0.1, 0.1, 0.03, 0.03):
        finalists = [polished(points, reach) for points in finalists]
    return max(finalists, key=log_determinant)


def _neighbours(layout: Layout, points: Array) -> Array:
    """Each run with one input at each of its levels."""
    found = [points]
    for k, levels in zip(layout.varying, layout.levels, strict=True):
        found += [np.where(np.arange(points.shape[1]) == k, level, points) for level in levels]
    every = distinct(np.vstack(found))
    return every[layout.space.holds(every)]


def _exchange(columns: Array, chosen: Array, fixed: Array | float = 0.0) -> Array:
    """Swap each chosen row for the row that raises log|XᵀX + fixed| most, until none does.

    This is Cook and Nachtsheim's (1980) form of Fedorov's exchange.
    """
    fixed = fixed + _RIDGE * np.eye(columns.shape[1])
    for _ in range(_MOST_SWEEPS):
        inverse, before = np.linalg.inv(columns[chosen].T @ columns[chosen] + fixed), chosen.copy()
        leverages = np.vecdot(columns @ inverse, columns)
        for run, old in enumerate(before):
            cross = columns @ (inverse @ columns[old])
            ratios = (1 - leverages[old]) * (1 + leverages) + cross**2
            if ratios.max() < 1 + 1e-4:
                continue
            chosen[run] = ratios.argmax()
            for sign, row in ((1, columns[chosen[run]]), (-1, columns[old])):
                solved = inverse @ row  # Sherman and Morrison's update
                scale = sign / (1 + sign * row @ solved)
                inverse -= np.outer(scale * solved, solved)
                leverages -= scale * (columns @ solved) ** 2
        if (chosen == before).all():
            break
    return chosen


def in_blocks(matrix: Array, mains: int, blocks: int, rng: np.random.Generator) -> Array:
    """Each run's block, so that the terms' means differ least between blocks.

    The first `mains` columns, which are the main effects, count for most.
    """
    centred = matrix - matrix.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    centred[:, :mains] *= 5
    gram = centred @ centred.T
    distances = np.add.outer(np.diag(gram), np.diag(gram)) - 2 * gram

    def descend(labels: Array) -> tuple[float, Array]:
        while True:
            pulls = (gram @ np.eye(blocks)[labels])[:, labels]  # run i, on the block of run j
            moves = pulls - np.diag(pulls)[:, None]
            changes = np.where(labels[:, None] == labels, 0, moves + moves.T + distances)
            pair = list(np.unravel_index(changes.argmin(), changes.shape))
            if changes.min() > -1e-9:
                return float(np.trace(pulls)), labels
            labels[pair] = labels[pair[::-1]]

    starts = int(np.clip(_WORK / len(matrix) ** 3, 1, 3 * _MOST_STARTS))
    found = (descend(rng.permutation(len(matrix)) % blocks) for _ in range(starts))
    return min(found, key=lambda pair: pair[0])[1]

"""D-optimal runs by Fedorov's exchange, and runs divided into blocks."""

import itertools
import math

import numpy as np

from bnnmix.decide.designs.layout import Layout
from bnnmix.decide.space import distinct
from bnnmix.fitting.inputs.factors import Term
from bnnmix.runtime.checks import Array

_GRID, _SAMPLED, _NEARBY = 3000, 1000, 400
_MOST_STARTS, _FEWEST_STARTS, _WORK = 60, 3, 3e9
_RIDGE = 1e-8


def candidates(layout: Layout, rng: np.random.Generator) -> Array:
    """Every combination of the levels or, if those are many, some; and points on constraints."""
    space = layout.space
    if math.prod(map(len, layout.levels)) <= _GRID:
        grid = np.array(list(itertools.product(*layout.levels)))
    else:  # the best runs are mostly at the ends
        ends = [own[[0, -1]] if len(own) == 3 else own for own in layout.levels]
        halves = (
            [rng.choice(own, _GRID // 2) for own in levels] for levels in (ends, layout.levels)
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

    def improved(points: Array, options: Array, their_columns: Array) -> tuple[float, Array]:
        both = np.vstack([columns(points), their_columns])
        score, chosen = _exchange(both, len(points))
        return score, np.vstack([points, options])[chosen]

    own = columns(pool)
    starts = int(np.clip(_WORK / (own.size * count**2), _FEWEST_STARTS, _MOST_STARTS))
    found = [improved(pool[rng.integers(len(pool), size=count)], pool, own) for _ in range(starts)]
    finalists = sorted(found, key=lambda pair: -pair[0])[:_FEWEST_STARTS]
    for k, (score, points) in enumerate(finalists):
        for reach in (0.1, 0.1, 0.03, 0.03):
            nearby = _neighbours(layout, points)
            if layout.space.constraints:
                nearby = np.vstack([nearby, layout.space.near(points, reach, _NEARBY, rng)])
            score, points = improved(points, nearby, columns(nearby))
        finalists[k] = score, points
    return max(finalists, key=lambda pair: pair[0])[1]


def _neighbours(layout: Layout, points: Array) -> Array:
    """Each run with one input at each of its levels."""
    found = [points]
    for k, levels in zip(layout.varying, layout.levels, strict=True):
        found += [np.where(np.arange(points.shape[1]) == k, level, points) for level in levels]
    every = distinct(np.vstack(found))
    return every[layout.space.holds(every)]


def _exchange(columns: Array, count: int) -> tuple[float, Array]:
    """From the first `count` rows, make the best swap until none raises log|XᵀX|."""
    chosen, identity = np.arange(count), np.eye(columns.shape[1])
    for _ in range(4 * count + 20):
        information = columns[chosen].T @ columns[chosen] + _RIDGE * identity
        solved = columns @ np.linalg.inv(information)
        leverages, cross = np.vecdot(solved, columns), solved[chosen] @ columns.T
        ratios = np.outer(1 - leverages[chosen], 1 + leverages) + cross**2
        old, new = np.unravel_index(ratios.argmax(), ratios.shape)
        if ratios[old, new] < 1 + 1e-4:
            break
        chosen[old] = new
    information = columns[chosen].T @ columns[chosen] + _RIDGE * identity
    return float(np.linalg.slogdet(information)[1]), chosen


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

    starts = int(np.clip(_WORK / 10 / len(matrix) ** 3, 1, 5 * _MOST_STARTS))
    found = (descend(rng.permutation(len(matrix)) % blocks) for _ in range(starts))
    return min(found, key=lambda pair: pair[0])[1]

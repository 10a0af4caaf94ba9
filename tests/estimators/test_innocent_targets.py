"""Each rule on targets, over hundreds of generated tables that it must leave alone."""

import numpy as np
import pytest
from scipy import special

import bnnmix as bm
from bnnmix.fitting.targets.copies import copies
from bnnmix.fitting.targets.evidence import bound_gains, is_clear
from bnnmix.fitting.targets.far import lone_value, markers
from bnnmix.fitting.targets.grids import common_step

TABLES = 300
MEASURED = {
    "normal": lambda f, rng: (50 + 10 * f + 3 * rng.normal(size=len(f))).round(2),
    "rounded": lambda f, rng: (5 * f + rng.uniform(0.1, 2) * rng.normal(size=len(f))).round(),
    "counts": lambda f, rng: 1.0 * rng.poisson(np.exp(rng.uniform(-3, 3) + 0.7 * f)),
    "ratings": lambda f, rng: np.clip(3 + 0.5 * f + 0.4 * rng.normal(size=len(f)), 1, 5).round(),
    "passes": lambda f, rng: 1.0 * (rng.random(len(f)) < special.expit(2 * f)),
    "zeros": lambda f, rng: np.maximum(20 * (f + rng.normal(size=len(f))), 0).round(2),
    "yields": lambda f, rng: np.clip(80 + 30 * f + 8 * rng.normal(size=len(f)), 0, 100).round(1),
    "lognormal": lambda f, rng: np.exp(f + rng.uniform(0.2, 1.5) * rng.normal(size=len(f))),
    "whole lives": lambda f, rng: np.ceil(np.exp(3 + 2 * f) * rng.exponential(size=len(f))),
}


def tables(kind, rng):
    for _ in range(TABLES):
        settings = rng.normal(size=(rng.integers(4, 40), rng.integers(1, 4)))
        X = np.repeat(settings, rng.choice([2, 3, 5, 20]), axis=0)
        yield X, MEASURED[kind](np.sin(X).sum(axis=1), rng)


def copied(X, y):
    return copies(X, y[:, None], np.zeros((len(y), 1)))


@pytest.mark.parametrize("kind", MEASURED)
def test_true_replicates_are_no_copies(kind, rng):
    assert sum(copied(X, y).any() for X, y in tables(kind, rng)) <= 0.01 * TABLES


@pytest.mark.parametrize("kind", ["normal", "counts", "zeros", "yields", "lognormal"])
def test_a_table_pasted_twice_is_found(kind, rng):
    found = [
        copied(np.vstack([X, X]), np.r_[y, y]).sum() == len(y)
        for X, y in tables(kind, rng)
        if len(np.unique(np.c_[X, y], axis=0)) >= len(np.unique(X, axis=0)) + 10
    ]
    assert len(found) > 50
    assert all(found)


def test_stray_copies_of_fine_measurements_are_found(rng):
    X, y = rng.normal(size=(200, 3)), rng.normal(size=200).round(3)
    again = np.r_[:200, 5, 50, 70, 120]
    assert np.flatnonzero(copied(X[again], y[again])).tolist() == [200, 201, 202, 203]


@pytest.mark.parametrize("kind", MEASURED)
def test_no_value_is_taken_for_a_slip_or_a_marker(kind, rng):
    targets = [y for _, y in tables(kind, rng)]
    assert sum(lone_value(y) is not None for y in targets) <= 0.01 * TABLES
    assert not any(markers(y).any() for y in targets)


def test_a_real_999_among_its_neighbours_is_no_marker(rng):
    for _ in range(TABLES):
        y = np.r_[rng.integers(100, 999, 20), 999.0] * rng.choice([-1, 1])
        assert not markers(y).any()


@pytest.mark.parametrize("digits", [2, 9])
def test_measurements_without_ties_have_no_grid(digits, rng):
    for _ in range(TABLES):
        assert common_step(rng.normal(size=rng.integers(4, 200)).round(digits), []) == (0, 0)


def test_equally_good_readings_are_not_told_apart(rng):
    sizes = rng.integers(8, 400, 1000)
    clear = [is_clear(rng.uniform(0.1, 2) * rng.normal(size=n), np.arange(n) % 4) for n in sizes]
    assert np.mean(clear) < 0.03
    assert not is_clear(np.r_[1e6, np.zeros(99)], np.arange(100) % 4)
    assert is_clear(0.5 + rng.normal(size=100), np.arange(100) % 4)


def test_values_that_could_be_negative_but_are_not_get_no_floor(rng):
    def floored(means, y):
        dist = bm.Mixture([1.0], means[:, None], np.ones((len(y), 1)))
        gains = bound_gains(dist, y, np.zeros(len(y)), 0.0, -1, 0.1)
        return is_clear(gains, np.arange(len(y)) % 4)

    floors, clipped = [], []
    for _ in range(1000):
        means = rng.uniform(0, 2) + rng.uniform(0, 20, rng.integers(10, 100))
        y = rng.normal(means).round(1)
        floors += [floored(means, y)] if y.min() >= 0 else []
        means = rng.uniform(-2, 2, 40)
        clipped += (
            [floored(means, np.maximum(rng.normal(means), 0).round(1))] if len(clipped) < 50 else []
        )
    assert len(floors) > TABLES
    assert np.mean(floors) <= 0.01
    assert all(clipped)

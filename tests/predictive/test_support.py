"""Clipped and rounded mixtures, against a plain simulation of how such a value is recorded."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import signal, special, stats

from bnnmix import Mixture
from bnnmix.predictive.support import Support

WEIGHTS = np.array([0.5, 0.3, 0.2])
INVERSE = {None: np.asarray, "log": np.exp, "logit": special.expit}
# Each is a support, with the means and deviations of z.
CASES = {
    "floor": (Support(low=0), [0.3, 2.0, -1.0], [1.0, 0.3, 2.0]),
    "percent": (Support(low=0, high=100), [95.0, 10.0, 60.0], [8.0, 9.0, 3.0]),
    "grid": (Support(step=0.1), [0.33, -0.2, 1.0], [0.02, 0.12, 0.6]),
    "offset grid": (Support(step=2, origin=1), [0.3, 8.0, 1.0], [1.0, 0.5, 9.0]),
    "counts": (Support(low=0, step=1), [0.8, 6.0, 15.0], [1.2, 0.4, 14.0]),
    "ratings": (Support(low=1, high=5, step=0.5), [4.4, 2.0, 3.0], [0.6, 0.1, 3.0]),
    "fine grid": (Support(low=0, step=0.001), [3.0, 9.0, 1.0], [1.0, 0.5, 2.0]),
    "log zeros": (Support("log", 0, low_reach=0.2), [0.0, 1.5, -2.0], [0.8, 0.2, 1.0]),
    "log capped": (Support("log", high=4), [0.0, 1.5, -2.0], [0.8, 0.2, 1.0]),
    "log counts": (Support("log", 0, step=1), [0.5, 3.0, 2.0], [0.8, 0.05, 0.7]),
    "logit ends": (Support("logit", 0, 1, 0, 0, 0.02, 0.05), [2.0, -3.0, 0.0], [1.0, 0.7, 3.0]),
    "logit grid": (Support("logit", step=0.02), [2.0, -3.0, 0.0], [1.0, 0.05, 3.0]),
}
each_case = pytest.mark.parametrize("case", CASES)


def mixture(case, rows=1):
    support, means, stds = CASES[case]
    return Mixture.from_source(Mixture(WEIGHTS, [means] * rows, [stds] * rows).source, support)


def record(support, z):
    y = INVERSE[support.transform](z)
    if support.step:
        y = np.round(
            support.origin + support.step * np.round((y - support.origin) / support.step), 9
        )
    y = np.where(y <= support.low + support.low_reach, support.low, y)
    return np.where(y >= support.high - support.high_reach, support.high, y)


def population(case, count=100_000):
    """Sorted values with their weights, from evenly spaced quantiles of each component."""
    support, means, stds = CASES[case]
    normal = special.ndtri((np.arange(count) + 0.5) / count)
    y = record(support, np.ravel(means + np.outer(normal, stds), order="F"))
    order = np.argsort(y)
    return y[order], np.repeat(WEIGHTS / count, count)[order]


@each_case
def test_every_summary_matches_a_simulation(case):
    dist, (y, weights) = mixture(case), population(case)
    cumulative, mean = np.cumsum(weights), weights @ y
    std = np.sqrt(weights @ (y - mean) ** 2)
    assert dist.mean() == pytest.approx(mean, abs=3e-5 * std)
    assert dist.std() == pytest.approx(std, rel=5e-4)

    levels = np.linspace(0.013, 0.987, 23)
    points = y[np.searchsorted(cumulative, levels)]
    np.testing.assert_allclose(dist.ppf(levels), points, atol=1e-3 * std)
    points = np.r_[points, points + 0.37 * (dist.support.step or 0.1), y[0] - 50, y[-1] + 1e4]
    below = np.r_[0, cumulative][np.searchsorted(y, points, side="right")]
    for found in (dist.cdf(points), 1 - dist.sf(points), np.exp(dist.logcdf(points))):
        np.testing.assert_allclose(found, below, atol=2e-5)

    half_spread = weights @ (y * (2 * cumulative - weights - 1))
    expected = [weights @ np.abs(y - point) - half_spread for point in points[::3]]
    np.testing.assert_allclose(dist.crps(points[::3]), expected, atol=2e-5 * std, rtol=1e-6)


@each_case
def test_the_density_holds_the_probability_of_each_value(case):
    dist, (y, weights) = mixture(case), population(case)
    support, values = dist.support, y[[0, 30_000, 150_000, 250_000, -1]]
    for value in values:
        mass = weights[y == value].sum()
        if support.step:
            found = dist.pdf([value, value + 0.3 * support.step]) * support.step
            np.testing.assert_allclose(found, mass, atol=2e-5)
        elif value in (support.low, support.high):
            assert dist.pdf(value) == pytest.approx(mass, abs=2e-5)
        else:
            slope = np.diff(dist.cdf(value * np.array([1 - 1e-6, 1 + 1e-6]))) / (2e-6 * value)
            assert dist.pdf(value) == pytest.approx(slope, rel=1e-3)
    assert dist.pdf([support.low - 1, support.high + 1]).tolist() == [0, 0]


@each_case
def test_a_censored_value_is_scored_by_what_is_known(case):
    dist, (y, weights) = mixture(case), population(case)
    cumulative = np.cumsum(weights)
    for value in (y[140_000], y[140_000] + 0.4 * dist.support.step):
        known = {1: y >= value, 2: y > value, -1: y <= value, -2: y < value}
        for flag, inside in known.items():
            assert np.exp(dist.logpdf(value, flag)) == pytest.approx(weights @ inside, abs=2e-5)
        run_out = cumulative[:-1] ** 2 @ np.diff(np.minimum(y, value))
        assert dist.crps(value, 1) == pytest.approx(run_out, rel=1e-4)
        assert dist.crps(value, 1) + dist.crps(value, -1) == pytest.approx(dist.crps(value))


@each_case
def test_draws_are_possible_and_their_pit_is_uniform(case):
    dist, support = mixture(case), CASES[case][0]
    draws = dist.sample(4000, seed=1)[:, 0]
    for values in (draws, dist.ppf([1e-300, 0.001, 0.5, 1 - 1e-15])):
        assert np.isfinite(dist.logpdf(values)).all()
        assert np.all((values >= support.low) & (values <= support.high))
        if support.step:
            assert values.tolist() == [float(f"{value:.3f}") for value in values]
    assert stats.kstest(dist.pit(draws, seed=2), "uniform").pvalue > 1e-4
    limits = dist.sample(4000, seed=3)[:, 0]
    pit = dist.pit(np.minimum(draws, limits), censored=draws >= limits)
    assert stats.kstest(pit, "uniform").pvalue > 1e-4


@each_case
def test_regions_and_modes(case):
    dist, (y, weights) = mixture(case), population(case)
    support, region = dist.support, dist.hdr(0.8)[0]
    held = weights @ ((y >= region[:, :1]) & (y <= region[:, 1:])).any(axis=0)
    if support.step > 0.001:
        values = np.round(np.arange(y[0], y[-1] + support.step / 2, support.step), 9)
        masses = dist.pdf(values) * support.step
        inside = ((values >= region[:, :1]) & (values <= region[:, 1:])).any(axis=0)
        assert held >= 0.8 > held - masses[inside].min()
        assert masses[inside].min() >= masses[~inside].max()
        peaks = values[signal.find_peaks(np.pad(masses, 1))[0] - 1]
        assert dist.modes()[0].tolist() == peaks.tolist()
    else:
        assert held == pytest.approx(0.8, abs=1e-3)
        grid = np.linspace(*np.clip(y[[0, -1]], *support.inner_ends), 40_001)[1:-1]
        peaks = grid[signal.find_peaks(dist.pdf(grid))[0]]
        bounds = [end for end in (support.low, support.high) if end in y]
        np.testing.assert_allclose(dist.modes()[0], np.union1d(peaks, bounds), atol=5e-3)


@given(seed=st.integers(0, 10**6), transform=st.sampled_from([None, "log", "logit"]))
def test_moments_and_crps_on_a_grid_are_the_sums_over_its_points(seed, transform):
    rng = np.random.default_rng(seed)
    step, top = (0.01, 1) if transform == "logit" else (1, 300)
    means, stds = rng.normal(0, 2, (1, 4)), np.exp(rng.uniform(-4, 0.7, (1, 4)))
    scale = 1 if transform else 20
    dist = Mixture(rng.random(4), means * scale, stds * scale, transform, (0, top), step)
    values = np.arange(0, top + step / 2, step)
    masses, y = dist.pdf(values) * step, rng.choice(values)
    mean = masses @ values
    assert masses.sum() == pytest.approx(1)
    assert dist.mean() == pytest.approx(mean, abs=2e-3 * step)
    assert dist.var() == pytest.approx(masses @ (values - mean) ** 2, rel=1e-3, abs=1e-9)
    pairs = masses @ np.abs(values[:, None] - values) @ masses
    assert dist.crps(y) == pytest.approx(
        masses @ np.abs(values - y) - pairs / 2, rel=1e-5, abs=1e-9
    )
    likely = values[masses > 1e-5]
    np.testing.assert_allclose(dist.ppf(np.minimum(dist.cdf(likely), 1 - 1e-6)), likely)


def test_all_the_mass_on_a_bound_or_a_point():
    for step in (None, 1):
        dist = Mixture([1], [[-500.0], [3.0]], [[1.0], [0.0]], bounds=(0, None), step=step)
        assert dist.mean().tolist() == dist.ppf(0.99).tolist() == [0, 3]
        assert dist.var().tolist() == [0, 0]
        assert [mode.tolist() for mode in dist.modes()] == [[0], [3]]
        assert [region.tolist() for region in dist.hdr()] == [[[0, 0]], [[3, 3]]]
        np.testing.assert_allclose(dist.crps(1.0), [1, 2])
        assert -np.inf < dist[0].logpdf(2.0) < -1e5
        dist[0].plot(Figure().subplots())


def test_the_support_survives_indexing_and_pickling_and_the_variance_adds_up():
    dist = Mixture(WEIGHTS, [[0, 1, 2], [3, 4, 9]], np.ones((2, 3)), bounds=(0, 5), step=0.5)
    copy = pickle.loads(pickle.dumps(dist[1]))
    assert repr(copy) == "Mixture(rows=1, components=3, bounds=(0.0, 5.0), step=0.5)"
    assert copy.mean() == dist.mean()[1]
    np.testing.assert_allclose(sum(dist.variance_split()), dist.var())


def test_plots_show_a_grid_as_bars_and_label_a_bound():
    dist = mixture("ratings")
    bars = dist.plot(Figure().subplots()).patches
    np.testing.assert_allclose([b.get_height() for b in bars], dist.pdf(np.arange(2, 11) / 2) / 2)
    dist = mixture("floor")
    ax = dist.plot(Figure().subplots())
    assert [text.get_text() for text in ax.texts] == [f"{dist.cdf(0)[0]:.1%} at 0"]
    assert min(min(line.get_xdata()) for line in ax.lines) == 0


def test_a_value_beyond_a_limit_names_the_right_cells():
    counts = Support(low=0, step=1)
    y, flags = np.array([0, 3, 5, 5, 5, 5, 0.5, 0]), np.array([0, 0, 1, 2, -1, -2, -2, -2])
    lower, upper = counts.intervals(y, flags)
    assert lower.tolist() == [-np.inf, 2.5, 4.5, 5.5, *[-np.inf] * 4]
    assert upper.tolist() == [0.5, 3.5, np.inf, np.inf, 5.5, 4.5, 0.5, 0.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (1, 0)}, "bounds must be a lower and a higher"),
        ({"bounds": 0}, "bounds must be a lower and a higher"),
        ({"bounds": (0, np.nan)}, "bounds must be a lower and a higher"),
        ({"step": -1}, "step must be"),
        ({"bounds": (0, 10), "step": 3}, "whole number of steps"),
        ({"bounds": (None, -1), "transform": "log"}, "no two values"),
    ],
)
def test_bad_supports_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Mixture([1], [[0.0]], [[1.0]], **options)


def test_bad_flags_are_named():
    with pytest.raises(ValueError, match="censored must be -1, 0 or 1, but row 1"):
        mixture("floor", 2).logpdf(1.0, [0, 0.5])

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import integrate, signal, special, stats

from bnnmix import Mixture


def random_mixture(seed, rows, count, transform=None):
    rng = np.random.default_rng(seed)
    shape, spread = (rows, count), 0.4 if transform else 1.0
    stds = spread * np.exp(rng.uniform(-2.5, 0.5, shape))
    return Mixture(
        rng.dirichlet(np.ones(count), rows), rng.normal(0, 2 * spread, shape), stds, transform
    )


def integral(function, dist):
    edges = dist.quantiles([1e-13, 1e-6, *np.linspace(0.001, 0.999, 60), 1 - 1e-6, 1 - 1e-13])[:, 0]
    return integrate.tanhsinh(function, edges[:-1], edges[1:], atol=1e-12).integral.sum()


def test_agrees_with_scipys_mixture():
    weights, means, stds = [0.2, 0.5, 0.3], [-2.0, 0.5, 4.0], [0.3, 1.0, 0.6]
    theirs = stats.Mixture(
        [stats.Normal(mu=m, sigma=s) for m, s in zip(means, stds, strict=True)], weights=weights
    )
    ours, y, q = (
        Mixture(weights, [means], [stds]),
        np.linspace(-5, 8, 30),
        np.linspace(0.01, 0.99, 9),
    )
    np.testing.assert_allclose([ours.mean()[0], ours.var()[0]], [theirs.mean(), theirs.variance()])
    np.testing.assert_allclose(ours.pdf(y), theirs.pdf(y))
    np.testing.assert_allclose(ours.cdf(y), theirs.cdf(y))
    np.testing.assert_allclose(ours.sf(y), theirs.ccdf(y))
    np.testing.assert_allclose(ours.ppf(q), theirs.icdf(q))
    np.testing.assert_allclose(np.ravel(ours.interval(0.8)), theirs.icdf([0.1, 0.9]))
    assert stats.kstest(ours.sample(20_000, seed=1)[:, 0], theirs.cdf).pvalue > 0.01


def test_tails_stay_accurate_where_probabilities_underflow():
    dist = Mixture([0.5, 0.5], [[0.0, 1.0]], [[1.0, 2.0]])
    wide, half = stats.norm(1, 2), np.log(0.5)
    assert dist.logpdf(500.0) == pytest.approx(half + wide.logpdf(500))
    assert dist.logcdf(-500.0) == pytest.approx(half + wide.logcdf(-500))
    assert dist.logsf(500.0) == pytest.approx(half + wide.logsf(500))
    assert dist.sf(60.0) == pytest.approx(wide.sf(60) / 2, abs=0)
    assert dist.ppf(1e-250) == pytest.approx(wide.ppf(2e-250))
    assert dist.ppf([0.0, 1.0]).tolist() == [-np.inf, np.inf]


@given(seed=st.integers(0, 10**6), count=st.integers(1, 12), q=st.floats(1e-9, 1 - 1e-9))
def test_ppf_inverts_cdf(seed, count, q):
    dist = random_mixture(seed, 20, count)
    np.testing.assert_allclose(dist.cdf(dist.ppf(q)), q, rtol=1e-8)
    np.testing.assert_allclose(dist.sf(dist.ppf(q)), 1 - q, rtol=1e-8)


@pytest.mark.parametrize("transform", [None, "log", "logit"])
@pytest.mark.parametrize("count", [3, 400])
def test_moments_and_crps_match_quadrature(count, transform):
    dist = random_mixture(count, 1, count, transform)
    mean = integral(lambda y: y * dist.pdf(y), dist)
    assert integral(dist.pdf, dist) == pytest.approx(1)
    assert dist.mean() == pytest.approx(mean)
    assert dist.var() == pytest.approx(integral(lambda y: (y - mean) ** 2 * dist.pdf(y), dist))
    for y in (0.4, 300.0):
        low, high = dist.quantiles([1e-10, 1 - 1e-10])[:, 0]
        split = min(y, high)
        below = integrate.quad(lambda t: dist.cdf(t)[0] ** 2, low, split, limit=200)[0]
        above = integrate.quad(lambda t: dist.sf(t)[0] ** 2, split, high, limit=200)[0]
        assert dist.crps(y) == pytest.approx(below + above + y - split)


def test_a_log_transform_is_the_lognormal():
    ours, theirs = Mixture([1], [[0.3]], [[0.8]], "log"), stats.lognorm(0.8, scale=np.exp(0.3))
    y = np.array([-1.0, 0.0, 0.5, 7.0])
    np.testing.assert_allclose(ours.logpdf(y), theirs.logpdf(y))
    np.testing.assert_allclose(ours.cdf(y), theirs.cdf(y))
    assert ours.modes()[0] == pytest.approx(np.exp(0.3 - 0.8**2))
    ends = ours.hdr(0.9)[0][0]
    assert np.diff(theirs.cdf(ends)) == pytest.approx(0.9)
    assert theirs.pdf(ends[0]) == pytest.approx(theirs.pdf(ends[1]))


@given(seed=st.integers(0, 10**6), count=st.integers(1, 8), level=st.floats(0.05, 0.995))
def test_modes_and_regions_match_a_fine_grid(seed, count, level):
    dist = random_mixture(seed, 1, count)
    grid = np.linspace(-15, 15, 30_001)
    density = dist.pdf(grid)
    peaks = grid[signal.find_peaks(density)[0]]
    np.testing.assert_allclose(dist.modes(min_mass=0)[0], peaks, atol=1e-3)
    region = dist.hdr(level)[0]
    assert np.diff(dist.cdf(region)).sum() == pytest.approx(level)
    inside = ((grid >= region[:, :1]) & (grid <= region[:, 1:])).any(axis=0)
    assert density[inside].min() >= density[~inside].max() * (1 - 1e-6)


def test_narrow_and_distant_modes_are_found_and_negligible_ones_are_not():
    dist = Mixture([0.5, 0.3, 0.2, 1e-9], [[0.0, 0.5, 1e6, -40.0]], [[1.0, 1e-7, 1e-3, 1.0]])
    np.testing.assert_allclose(dist.modes()[0], [0.0, 0.5, 1e6], atol=1e-8)
    assert len(dist.hdr(0.9)[0]) == 2


def test_point_masses():
    dist = Mixture([0.25, 0.25, 0.5], [[1.0, 2.0, 5.0]], [[0.0, 0.0, 0.0]])
    assert dist.cdf([0.9, 1.0, 2.0, 5.0]).tolist() == [0.0, 0.25, 0.5, 1.0]
    assert dist.ppf([0.0, 0.1, 0.25, 0.3, 0.5, 0.6, 1.0]).tolist() == [1, 1, 1, 2, 2, 5, 5]
    assert dist.pdf([1.0, 1.5]).tolist() == [np.inf, 0.0]
    assert dist.modes()[0].tolist() == [1, 2, 5]
    assert dist.hdr(0.4)[0].tolist() == [[5, 5]]
    assert dist.crps(2.0) == pytest.approx(0.25**2 + 3 * 0.5**2)
    mixed = Mixture([0.5, 0.5], [[0.0, 9.0]], [[1.0, 0.0]])
    np.testing.assert_allclose(mixed.ppf([0.25, 0.7]), [0.0, 9.0], atol=1e-12)
    edge = stats.norm.ppf(0.9)
    np.testing.assert_allclose(mixed.hdr(0.9)[0], [[-edge, edge], [9, 9]])


def test_blocks_of_rows_and_components_add_up_to_the_whole(rng):
    means, weights = rng.normal(1e6, 1, (450, 5000)), rng.dirichlet(np.ones(5000))
    dist, y = Mixture(weights, means, np.full_like(means, 0.5)), rng.normal(1e6, 1, 450)
    np.testing.assert_allclose(
        dist.var(), (means - (means @ weights)[:, None]) ** 2 @ weights + 0.25
    )
    expected = special.logsumexp(stats.norm.logpdf(y[:, None], means, 0.5), b=weights, axis=1)
    np.testing.assert_allclose(dist.logpdf(y), expected)
    np.testing.assert_allclose(dist[[449, 3]].logpdf(y[[449, 3]]), expected[[449, 3]])


def test_a_column_of_values_is_one_for_each_row_and_never_broadcasts():
    dist, y = random_mixture(0, 4, 3), np.arange(4.0)
    np.testing.assert_array_equal(dist.logpdf(y[:, None]), dist.logpdf(y), strict=True)
    assert dist.cdf(np.zeros((7, 1))).shape == dist.sample(7).shape == (7, 4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(dist[1:3])).mean(), dist.mean()[1:3])


def test_plot_draws_the_density_over_its_components():
    dist = random_mixture(1, 2, 4)
    *components, density = dist[1].plot(Figure().subplots()).lines
    assert len(components) == 4
    np.testing.assert_allclose(density.get_ydata(), dist[1].pdf(density.get_xdata()))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: Mixture([1, 1], [[0.0]], [[1.0]]), "weights must have shape"),
        (lambda d: Mixture([-1], [[0.0]], [[1.0]]), "weights must be zero or more"),
        (lambda d: Mixture([1], [0.0], [1.0]), "means must have shape"),
        (lambda d: Mixture([1], [[np.nan]], [[1.0]]), "means must be finite"),
        (lambda d: Mixture([1], [[0.0]], [[-1.0]]), "stds must be zero or more"),
        (lambda d: d.logpdf([1.0, 2.0]), "y must be one number"),
        (lambda d: d.cdf([1.0, np.nan, 0.0]), "y must be a number, but row 1"),
        (lambda d: d.ppf(95), "q must lie between"),
        (lambda d: d.interval(90), "level must lie between"),
        (lambda d: d.plot(), r"dist\[0\]"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(random_mixture(0, 3, 2))

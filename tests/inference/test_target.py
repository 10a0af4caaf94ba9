"""The log density and the Gibbs step, against formulas that share no code with them."""

import itertools

import jax
import numpy as np
import pytest
from reference import ACTIVATIONS
from scipy import special, stats

import bnnmix as bm
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.compiled import CompiledEngine
from bnnmix.inference.sampling.draws import at_position
from bnnmix.inference.sampling.engine import Integration
from bnnmix.inference.sampling.traced import TracedEngine

NET = bm.Network(2, (4, 6), "silu", 2.0, 1.0, 1.5, 0.7)
NOISE = bm.Noise(0.5, 2.0, True, 3, floor=0.05, ceiling=1.5, contrast=4.0)
# One column is the network's too, two are not, and one is in two terms.
TERMS = [bm.Linear([0, 2], 2.0, 0.8), bm.Linear(3, 0.5), bm.Linear(2, 0.3, 1.5)]
SCALES = bm.Scales([1.0, 0.5], [1.0, 0.3], [0.0, 0.8], None, 0.7, [0.4, 0.2])


class Default:
    """The default regressor's model, written out through the n × n covariance."""

    def __init__(self, X, position):
        sizes = [8, 4, 24, 6, 2, 1, 1, 2]
        W1, b1, W2, b2, layer, readout, shared, own, head = np.split(position, np.cumsum(sizes))
        inputs = [1.0, 0.5] * np.exp([1.0, 0.3] * own + [0.0, 0.8] * shared + 0.4 * layer[0])
        hidden = ACTIVATIONS["silu"]((X * inputs) @ W1.reshape(2, 4) + b1)
        hidden = ACTIVATIONS["silu"](
            hidden @ W2.reshape(4, 6) * np.exp(0.2 * layer[1]) / 2**0.5 + b2
        )
        self.kernel = 1.5 / 6 * np.exp(1.4 * readout) * hidden @ hidden.T + 0.7
        head = head.reshape(7, 7)
        maps = hidden @ head[:6] / 6**0.5 + head[6] * np.r_[2.0, np.ones(6)]
        zero, size = np.zeros(len(X)), 0.5 * np.exp(2 * head[6, 0])
        self.log_weights = special.log_softmax(np.c_[zero, maps[:, 1:3] - 2], axis=1)
        self.offsets = np.c_[zero, 3 * np.sin(np.arctan(maps[:, 3:5] * size / 3))]
        relative = np.c_[zero, np.log(4) * np.sin(np.arctan(maps[:, 5:] / np.log(4)))]
        stds = 0.5 * np.exp(maps[:, :1] + relative)
        self.variances = 1 / (1 / stds**2 + 1 / 1.5**2) + 0.05**2
        self.log_prior = stats.norm.logpdf(position).sum()

    def normal(self, labels):
        own = np.arange(len(labels)), labels
        covariance = self.kernel + np.diag(self.variances[own])
        return self.log_weights[own].sum(), stats.multivariate_normal(self.offsets[own], covariance)

    def log_density(self, y, labels):
        log_weight, normal = self.normal(labels)
        return self.log_prior + log_weight + normal.logpdf(y)


@pytest.mark.parametrize("rows", [5, 45])  # neither fills whole tiles, so rows are padded
def test_the_default_density_and_its_gradient_match_an_independent_one(rows, rng):
    X, y, labels = rng.normal(size=(rows, 2)), rng.normal(size=rows), rng.integers(3, size=rows)
    model, arrays = build_model(NET, X, y, None, NOISE, SCALES)
    position, latent = 0.6 * rng.normal(size=model.dimension), {"labels": labels[None]}

    def truth(at):
        return Default(X, at).log_density(y, labels)

    steps = 1e-5 * np.eye(model.dimension)
    slopes = np.array([truth(position + step) - truth(position - step) for step in steps]) / 2e-5
    with jax.enable_x64():
        traced = TracedEngine(model, arrays, np.float64).value_and_gradient(latent, position)
    compiled = CompiledEngine(model, arrays).value_and_gradient(latent, position)
    for (value, gradient), tolerance in ((traced, 1e-7), (compiled, 2e-5)):
        assert value == pytest.approx(truth(position), rel=tolerance)
        np.testing.assert_allclose(gradient, slopes, atol=tolerance * np.abs(slopes).max())
    log_l = at_position(model, arrays, position, latent).trace["log_l"][0]
    assert log_l + Default(X, position).log_prior == pytest.approx(truth(position), rel=1e-9)


def other_model(kind, rng, rows=70):
    X, Y = rng.normal(size=(rows, 2)), rng.normal(size=(rows, 3))
    gappy = np.where(np.arange(Y.size).reshape(Y.shape) % 7, Y, np.nan)
    bare = bm.Network(2, (37, 3, 18), "gelu", 2.0, [0.0, 1.0, 0.5])
    both, wide = bm.Network(2, (4, 6), "silu", 2, 1, 1.5, 0.7, terms=TERMS), np.c_[X, np.sin(3 * X)]
    no_bias, classes = bm.Network(2, (5,), "tanh", terms=TERMS), np.eye(3)[Y.argmax(axis=1)]
    sparse = bm.Network(2, (5,), terms=[bm.Linear(i, 0.2, 1.0) for i in range(100)])
    return {
        "terms": (both, wide, gappy, None, NOISE, SCALES),
        "terms, shared noise": (no_bias, wide, Y, None, bm.Noise(shared=True), bm.Scales()),
        "terms, many": (sparse, np.cos(X[:, :1] * np.arange(100)), Y, 0.3),
        "terms, softmax": (both, wide, classes, None, None, SCALES, 0.8, "softmax"),
        "terms, softmax, no bias": (no_bias, wide, classes, None, None, None, 1.0, "softmax"),
        "terms, batches": (
            *(both, wide, gappy, None, NOISE, SCALES, 1.0, "gaussian"),
            *(Y + (Y > 0), np.arange(rows) % 3),
        ),
        "known noise, cold": (bare, X, Y, 0.3, None, None, 0.5),
        "shared noise": (NET, X, Y, None, bm.Noise(shared=True), SCALES),
        "gaps and error bars": (NET, X, gappy, rng.random(Y.shape), NOISE, SCALES),
        "cold mixed noise": (NET, X, Y, None, bm.Noise(components=2), None, 0.7),
        "softmax": (NET, X, classes, None, None, SCALES, 0.8, "softmax"),
        "intervals and batches": (
            *(NET, X, gappy, None, NOISE, SCALES, 1.0, "gaussian"),
            *(Y + rng.choice([0, 1, np.inf], Y.shape), np.arange(rows) ** 2 % 3),
        ),
        **{
            name: (bm.Network(2, (5,), name, 2.0, 1.0), X, Y[:, 0], 0.3)
            for name in ("relu", "erf", "tanh")
        },
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("known noise, cold", "shared noise", "gaps and error bars", "cold mixed noise"),
        *("softmax", "intervals and batches", "relu", "erf", "tanh"),
        *("terms", "terms, shared noise", "terms, many", "terms, batches"),
        *("terms, softmax", "terms, softmax, no bias"),
    ],
)
def test_compiled_code_equals_jax(kind, rng):
    model, arrays = build_model(*other_model(kind, rng))
    position, engine = 0.6 * rng.normal(size=model.dimension), CompiledEngine(model, arrays)
    latent = engine.gibbs(model.likelihood.first_latent(arrays.data), position, rng)[1]
    with jax.enable_x64():
        value, slopes = TracedEngine(model, arrays, np.float64).value_and_gradient(latent, position)
    found, gradient = engine.value_and_gradient(latent, position)
    assert found == pytest.approx(value, rel=1e-5)
    np.testing.assert_allclose(gradient, slopes, atol=5e-5 * np.abs(slopes).max())


@pytest.mark.parametrize("kind", ["shares", "grades", "counted", "counted points"])
def test_the_twins_of_counted_rows_equal_jax(kind, rng):
    net, X, Y, _, noise, scales = other_model("terms", rng)
    levels, tallies = [np.arange(70) % 3, np.arange(70) % 7], rng.integers(1, 9, (70, 3))
    if kind.startswith("counted"):
        upper = Y + rng.choice([0, 1, np.inf], Y.shape) if kind == "counted" else None
        options = {"noise": noise, "upper": upper, "counts": tallies[:, 0], "groupings": 1}
    else:
        Y = np.eye(3)[tallies.argmax(axis=1)]
        options = {"likelihood": "softmax", "levels": levels, "counts": tallies}
    model, arrays = build_model(net, X, Y, None, scales=scales, ordered=kind == "grades", **options)
    position = 0.5 * rng.normal(size=model.dimension)
    with jax.enable_x64():
        value, slopes = TracedEngine(model, arrays, np.float64).value_and_gradient({}, position)
    found, gradient = CompiledEngine(model, arrays).value_and_gradient({}, position)
    assert found == pytest.approx(value, rel=1e-5)
    np.testing.assert_allclose(gradient, slopes, atol=1e-4 * np.abs(slopes).max())


def test_compiled_steps_equal_blackjaxs(rng):
    model, arrays = build_model(*other_model("tanh", rng))
    position, momentum = rng.normal(size=(2, model.dimension))
    kicks = rng.standard_normal((2, model.dimension), dtype=np.float32)
    plan = Integration(6, 0.3, rng.uniform(0.5, 1.5, model.dimension), kicks, 0.1, 1e9)
    given = (model.likelihood.first_latent(arrays.data), position, momentum, plan)
    with jax.enable_x64():
        expected = TracedEngine(model, arrays, np.float64).integrate(*given)
    for found, wanted in zip(
        CompiledEngine(model, arrays).integrate(*given), expected, strict=True
    ):
        np.testing.assert_allclose(found, wanted, rtol=2e-2, atol=1e-4)
    assert np.abs(expected.position - position).max() > 0.1


def gibbs_draws(model, arrays, position, rng, count=3000):
    view, latent = model.view(position, arrays, np), model.likelihood.first_latent(arrays.data)
    for _ in range(count):
        yield (latent := model.likelihood.gibbs(view, arrays.data, latent, rng))


def test_the_gibbs_step_matches_an_enumeration_of_the_labels(rng):
    X, y = np.array([[0.0, 1.0], [0.2, 0.8], [0.1, 1.0]]), np.array([3.5, -0.5, 0.0])
    model, arrays = build_model(NET, X, y, None, NOISE, SCALES)
    position = 0.4 * np.random.default_rng(1).normal(size=model.dimension)
    every = list(itertools.product(range(3), repeat=3))
    exact = special.softmax([Default(X, position).log_density(y, list(own)) for own in every])
    draws = gibbs_draws(model, arrays, position, rng, 4000)
    drawn = [own["labels"][0] @ [9, 3, 1] for own in draws]
    np.testing.assert_allclose(np.bincount(drawn, minlength=27) / len(drawn), exact, atol=0.04)
    prior = np.exp([Default(X, position).normal(list(own))[0] for own in every])
    assert np.abs(prior - exact).max() > 0.12


def test_the_gibbs_step_for_intervals_matches_rejection_sampling(rng):
    X = np.array([[0.0, 1.0], [0.2, 0.8], [-1.0, 0.0]])
    lower, upper = np.array([0.5, -np.inf, -0.5]), np.array([np.inf, 0.3, 1.0])
    model, arrays = build_model(NET, X, lower, None, NOISE, SCALES, upper=upper)
    position = 0.4 * np.random.default_rng(1).normal(size=model.dimension)
    normals = (
        Default(X, position).normal(list(own)) for own in itertools.product(range(3), repeat=3)
    )
    z = np.vstack([own.rvs(round(3e5 * np.exp(weight)) + 2, rng) for weight, own in normals])
    z = z[((lower < z) & (z < upper)).all(axis=1)]
    drawn = np.array([own["z"][0] for own in gibbs_draws(model, arrays, position, rng, 1500)])
    for found, wanted in zip(drawn.T, z.T, strict=True):
        assert stats.ks_2samp(found, wanted).statistic < 0.07


def test_the_gibbs_step_for_batches_matches_quadrature(rng):
    # The long batch has more rows than features, so it goes through its QR factor.
    batch, data = np.repeat([0, 1, 2], [12, 3, 1]), np.random.default_rng(2)
    X = data.normal(size=(16, 2))
    y = np.array([1.0, -1.0, 0.3])[batch] + 0.3 * data.normal(size=16)
    model, arrays = build_model(NET, X, y, 0.1, batch=batch)
    position = data.normal(size=model.dimension)
    hidden, same = model.view(position, arrays, np).hidden, batch[:, None] == batch
    kernel, grid = hidden @ hidden.T / 6, np.linspace(-4, 4, 41)
    stds = 0.22 * y.std() * np.exp(2 * grid)
    log_weights, levels = np.zeros((2, 41, 41))
    for i, j in np.ndindex(41, 41):
        total = 1.5 * kernel + 0.7 + same * (stds[i] ** 2 * kernel + stds[j] ** 2) + np.eye(16) / 10
        solved = np.linalg.solve(total, y)
        log_weights[i, j] = (
            -(y @ solved + np.linalg.slogdet(total)[1] + grid[i] ** 2 + grid[j] ** 2) / 2
        )
        levels[i, j] = stds[j] ** 2 * solved[:12].sum()
    weights = special.softmax(log_weights)
    drawn = list(gibbs_draws(model, arrays, position, rng, 1200))
    wanted = [weights.sum(axis=1) @ np.log(stds), weights.sum(axis=0) @ np.log(stds)]
    found = np.log([own["batch_stds"][0] for own in drawn]).mean(axis=0)
    np.testing.assert_allclose(found, wanted, atol=0.5)
    level = np.mean([own["effects"][0, 0, -1] * 0.7**0.5 for own in drawn])
    assert level == pytest.approx((weights * levels).sum(), abs=0.15)
    assert (weights * levels).sum() > 0.4


def test_log_density_sums_the_latent_state_out(rng):
    X, y, flags = rng.normal(size=(4, 2)), np.array([0.0, 1.0, 2.0, 1.0]), [0, 0, 0, 1]
    given = {"noise": NOISE, "scales": SCALES, "censored": flags, "bounds": (0, None), "step": 1}
    target = bm.log_density(NET, X, y, **given)
    position = 0.5 * target.initial_position(1)
    own, readout = position[:-7], position[-7:]
    model, arrays = build_model(NET, X, y, None, NOISE, SCALES)
    view, truth = model.view(own, arrays, np), Default(X, own)
    normal = stats.norm(
        (view.features * view.scales @ readout)[:, None] + truth.offsets, truth.variances**0.5
    )
    masses = normal.cdf([[0.5], [1.5], [2.5], [np.inf]]) - normal.cdf(
        [[-np.inf], [0.5], [1.5], [0.5]]
    )
    log_l = np.log((np.exp(truth.log_weights) * masses).sum(axis=1)).sum()
    value, gradient = jax.value_and_grad(target)(position)
    assert value == pytest.approx(log_l + stats.norm.logpdf(position).sum(), rel=1e-5)
    assert np.isfinite(gradient).all()
    drawn = target.posterior(position[None]).predict(X).sample(50)
    assert np.array_equal(drawn, np.maximum(np.round(drawn), 0))

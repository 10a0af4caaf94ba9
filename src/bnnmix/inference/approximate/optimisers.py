"""The gradient-based fits, in JAX: a mode of the posterior, and a factorised Gaussian."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy import optimize

from bnnmix.inference.approximate.problem import Mode, OptimisationProblem, features, output
from bnnmix.inference.on_cpu import float64_on_cpu
from bnnmix.inference.sampling.collapsed import inverse_factor
from bnnmix.model.network import Network, weight_count
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import one_blas_thread

_ADAM_STEPS, _POLISH_STEPS, _POLISH_ROUNDS = 1500, 500, 20
_VARIATIONAL_STEPS, _VARIATIONAL_PAIRS, _VARIATIONAL_ROUNDS = 5000, 4, 8
# In nats: a fit has converged when a further round gains less than this.
_MODE_TOLERANCE, _BOUND_TOLERANCE = 0.02, 1.0
_Descent = tuple[jax.Array, optax.OptState]


def _profiled(
    network: Network, inner: jax.Array, X: jax.Array, y: jax.Array, stds: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Minus the log posterior at the best readout for these inner weights, and that readout."""
    A, t = features(network, inner, X, jnp) / stds[:, None], y / stds
    fixed = jax.lax.stop_gradient(A)
    inverse, _ = inverse_factor(fixed.T @ fixed)
    readout = inverse.T @ (inverse @ (fixed.T @ t))
    return (((t - A @ readout) ** 2).sum() + readout @ readout + inner @ inner) / 2, readout


_with_gradient = jax.jit(jax.value_and_grad(_profiled, 1, has_aux=True), static_argnums=0)


def _descend(
    loss: Callable[[jax.Array, jax.Array], jax.Array],
    start: jax.Array,
    rate: jax.Array | float,
    keys: jax.Array,
) -> jax.Array:
    adam = optax.chain(optax.zero_nans(), optax.adam(optax.cosine_decay_schedule(1.0, len(keys))))

    def step(carry: _Descent, key: jax.Array) -> tuple[_Descent, None]:
        position, state = carry
        update, state = adam.update(jax.grad(loss)(position, key), state)
        return (position + rate * update, state), None

    return jax.lax.scan(step, (start, adam.init(start)), keys)[0][0]


@functools.partial(jax.jit, static_argnums=0)
def _approach(network: Network, start: jax.Array, *arrays: jax.Array) -> jax.Array:
    def loss(inner: jax.Array, _: jax.Array) -> jax.Array:
        return _profiled(network, inner, *arrays)[0]

    return _descend(loss, start, 0.05, jnp.arange(_ADAM_STEPS))


def find_mode(problem: OptimisationProblem, rng: np.random.Generator) -> Mode:
    """A local maximum of the posterior: Adam, then L-BFGS."""
    network = problem.network
    with float64_on_cpu(), one_blas_thread():
        arrays = jax.device_put(problem.arrays)

        def loss(inner: Array) -> tuple[float, Array]:
            (value, _), gradient = _with_gradient(network, inner, *arrays)
            return float(value), np.asarray(gradient)

        inner = np.asarray(_approach(network, rng.standard_normal(weight_count(network)), *arrays))
        value, options = loss(inner)[0], {"maxiter": _POLISH_STEPS, "ftol": 1e-13, "maxcor": 30}
        if not np.isfinite(value):
            raise ValueError("The loss overflows. Scale X and y to about unit size.")
        for _ in range(_POLISH_ROUNDS):
            result = optimize.minimize(loss, inner, jac=True, method="L-BFGS-B", options=options)
            gain, inner, value = value - result.fun, result.x, float(result.fun)
            if gain < _MODE_TOLERANCE:
                break
        doubts = (
            ()
            if gain < _MODE_TOLERANCE
            else (_unconverged("The search for the posterior's mode", gain),)
        )
        return Mode(value, np.r_[inner, _with_gradient(network, inner, *arrays)[0][1]], doubts)


def _negative_bound(
    network: Network,
    pairs: int,
    state: jax.Array,
    key: jax.Array,
    mask: jax.Array,
    X: jax.Array,
    y: jax.Array,
    stds: jax.Array,
) -> jax.Array:
    """Minus the evidence lower bound, less a constant. The readout's average is in closed form."""
    mean, spread, inner = state[0], mask * jnp.exp(state[1]), weight_count(network)
    normals = jax.random.normal(key, (pairs, inner), jnp.float32)
    drawn = mean[None, :inner] + spread[None, :inner] * jnp.vstack([normals, -normals])
    A = features(network, drawn, X, jnp)
    squares = (y[None] - A @ mean[inner:]) ** 2 + A**2 @ spread[inner:] ** 2
    divergence = mask @ (mean**2 + spread**2 - 2 * state[1]) / 2
    return (squares / stds[None] ** 2).sum(axis=1).mean() / 2 + divergence


@functools.partial(jax.jit, static_argnums=0)
def _raise_bound(
    network: Network,
    state: jax.Array,
    key: jax.Array,
    rate: jax.Array,
    mask: jax.Array,
    *arrays: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    def loss(state: jax.Array, key: jax.Array) -> jax.Array:
        return _negative_bound(network, _VARIATIONAL_PAIRS, state, key, mask, *arrays)

    rates = rate * mask[None] * jnp.array([[1.0], [3.0]])  # log deviations have further to go
    state = _descend(loss, state, rates, jax.random.split(key, _VARIATIONAL_STEPS))
    # The same draws judge every round, so that their noise cancels in the comparison.
    return state, jax.lax.map(
        lambda k: loss(state, k), jax.random.split(jax.random.key(0), 64)
    ).mean()


def fit_factorised(problem: OptimisationProblem, mode: Array, mask: Array) -> tuple[Array, Array]:
    """The means and deviations that maximise the evidence lower bound, starting at the mode."""
    state, loss = np.stack([mode, np.full(len(mode), -4.0)]), np.inf
    with float64_on_cpu():
        for key in jax.random.split(jax.random.key(problem.seed), _VARIATIONAL_ROUNDS):
            latest, value = _raise_bound(
                problem.network, state, key, 0.01, 1.0 * mask, *problem.arrays
            )
            gain = loss - float(value)
            if gain > 0:
                state, loss = np.asarray(latest), float(value)
            if not gain > _BOUND_TOLERANCE:
                break
        else:
            problem.doubts.append(_unconverged("The variational fit", gain))
    return state[0], mask * np.exp(state[1])


@functools.partial(jax.jit, static_argnums=0)
def _row_gradients(network: Network, vector: jax.Array, X: jax.Array) -> jax.Array:
    def one(row: jax.Array) -> jax.Array:
        return jax.grad(lambda v: output(network, v, row[None], jnp)[0])(vector)

    return jax.vmap(one)(X)


def jacobian(network: Network, vector: Array, X: Array) -> Array:
    """Shape (rows, len(vector))."""
    rows = np.pad(X, ((0, -len(X) % 64), (0, 0)))  # so that few shapes are compiled
    with float64_on_cpu():
        return np.asarray(_row_gradients(network, vector, rows))[: len(X)]


def _unconverged(what: str, gain: float) -> str:
    return (
        f"{what} was still gaining {gain:.2g} nats a round when it stopped, so this approximation "
        "is not at its best. Scale the data to about unit size, or allow more noise."
    )

"""Fisher and Marzouk's class of ReLU networks that reach the conjectured maximum of L."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from bnnmix.candidates.given import Candidates
from bnnmix.model.network import (
    Network,
    last_hidden,
    prior_stds,
    refuse_terms,
    unpack,
    weight_count,
)
from bnnmix.model.readout import Regression
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import TrustWarning, warn
from bnnmix.runtime.parallel import one_blas_thread
from bnnmix.runtime.resources import require_memory


def optimal_class(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: float,
    rotations: int = 10,
    preimages: int = 10,
    null_space: int = 10,
    seed: int = 0,
    *,
    scale: str = "optimal",
    null_draws: str = "independent",
) -> Candidates:
    """Networks that share the Gram matrix κ·relu(y yᵀ), and so log L, but predict differently.

    There is one for each combination of the three choices, with the last varying fastest. To see
    one choice alone, set the other two to 1. Earlier layers are one draw from the prior, and the
    last has no bias. The class is built from y, so its evidence is no guide to choosing a model.

    Args:
        rotations: Ways of sharing the positive and negative parts of y among the units.
        preimages: Draws of the pre-activations that ReLU sets to zero. 0 leaves them at zero.
        null_space: Draws of the weights that no training row sees. 0 leaves them at zero.
        scale: "optimal" reaches the conjectured maximum of log L. "printed" follows the paper's
            equation 11 to the letter: its Gram matrix is smaller by a factor of the width, and
            log L is far lower.
        null_draws: How the units share a null-space draw. "independent" gives each its own prior
            vector, and these average out to one predictive mode. "shared" gives all the same
            one. "aligned" scales that one by each unit's signed share of y.

    The predictive has several modes for "printed" with "shared", and for "optimal" with "aligned"
    and `preimages=0`. The paper does not say how it draws its members.

    With more rows than the last layer has inputs, y is replaced by its projection on them. Then
    only rotations differ, and the result need not be optimal; a warning says so.

    Example:
        >>> X, y = np.eye(2, 3), [1.0, -1.0]
        >>> len(optimal_class(Network(3, (4,)), X, y, 0.01, rotations=2, preimages=3, null_space=1))
        6
    """
    _check_network(network)
    inputs = network.check_inputs(X)
    target, noise_var = checks.one_target(y, len(inputs)), checks.number("noise_var", noise_var)
    checks.integer("rotations", rotations)
    checks.integer("preimages", preimages, 0)
    checks.integer("null_space", null_space, 0)
    checks.choice("scale", scale, ("optimal", "printed"))
    checks.choice("null_draws", null_draws, ("independent", "shared", "aligned"))
    count = rotations * max(preimages, 1) * max(null_space, 1)
    work = f"An optimal class of {count:,} networks"
    require_memory(24 * count * weight_count(network), work, "Ask for fewer.")
    # Each choice has its own stream, so that changing one count leaves the others' draws alone.
    rng = np.random.default_rng(checks.integer("seed", seed, 0))
    earlier, turning, hiding, unseen = rng.spawn(4)
    layers, biases = unpack(network, earlier.standard_normal(weight_count(network)))
    below = last_hidden(network, layers[:-1], biases[:-1], inputs)
    (n, d), p, weight_std = below.shape, network.hidden[-1], prior_stds(network)[-1][0]
    inverse = _pseudo_inverse(below, deep=len(layers) > 1)
    if n > d:
        warn(
            f"With {n} rows and {d} inputs to the last hidden layer, the class fits only y's "
            "projection on them. It need not be optimal, and members differ only by rotation.",
            TrustWarning,
        )
        target = below @ (inverse @ target)
    gain = p if scale == "optimal" else 1
    size = np.sqrt(gain * _shrinkage(target, noise_var) / network.readout_var)
    weights = np.empty((rotations, max(preimages, 1), max(null_space, 1), d, p))
    free = np.zeros((max(null_space, 1), d, p if null_draws == "independent" else 1))
    depths = np.zeros((max(preimages, 1), n, p))
    if n <= d and preimages:
        scales = weight_std * np.linalg.norm(below, axis=1, keepdims=True)
        depths = scales * np.abs(hiding.standard_normal(depths.shape))
    if n < d and null_space:
        free[:] = weight_std * unseen.standard_normal(free.shape)
        free -= inverse @ (below @ free)
    for turn in range(rotations):
        directions = _signed_directions(p, turning)
        wanted = size * np.outer(target, directions)
        seen = inverse @ (wanted if n > d else np.where(wanted > 0, wanted, -depths))
        # |u − v|² is 2, so aligned weights keep the prior's mean square.
        shares = np.sqrt(p / 2) * directions if null_draws == "aligned" else 1.0
        weights[turn] = seen[..., None, :, :] + free * shares
    shared = [np.broadcast_to(layer, (count, *layer.shape)) for layer in layers[:-1]]
    offsets = [np.broadcast_to(bias, (count, len(bias))) for bias in (*biases[:-1], np.zeros(p))]
    return Candidates(network, [*shared, weights.reshape(count, d, p)], offsets)


def _check_network(network: Network) -> None:
    checks.instance("network", network, Network)
    refuse_terms(network, "The optimal class")
    if network.activation != "relu" or network.mixes_rows:
        raise ValueError(
            f"The optimal class needs plain ReLU units, not {network.activation!r} or filtered "
            "ones. Use activation='relu'."
        )
    if network.hidden[-1] < 2:
        raise ValueError(
            "The optimal class needs a last hidden layer of width 2 or more: a unit for each sign."
        )
    if network.readout_bias_var:
        warn("The optimal class ignores the readout's bias, so need not be optimal.", TrustWarning)


def _pseudo_inverse(below: Array, deep: bool) -> Array:
    left, values, right = np.linalg.svd(below, full_matrices=False)
    if (rank := np.count_nonzero(values > 1e-9 * values[0])) < len(values):
        name = "The output of the earlier layers" if deep else "X"
        raise ValueError(
            f"{name} is rank-deficient: its rank is {rank}, and the optimal class needs "
            f"{len(values)}. Remove repeated rows and dependent columns{', or widen them' * deep}."
        )
    return (right.T / values) @ left.T


def _shrinkage(y: Array, noise_var: float) -> float:
    if y @ y <= noise_var:
        raise ValueError(
            f"|y|² = {y @ y:.3g} does not exceed noise_var = {noise_var:.3g}, so features of zero "
            "explain y best and there is no optimal class. Lower noise_var."
        )
    return float(1 - noise_var / (y @ y))


def _signed_directions(width: int, rng: np.random.Generator) -> Array:
    """u − v, for non-negative unit vectors on a random split of the units."""
    positive = rng.permutation(np.r_[True, False, rng.random(width - 2) < 0.5])
    sizes = np.abs(rng.standard_normal(width))
    return sizes / np.where(
        positive, np.linalg.norm(sizes[positive]), -np.linalg.norm(sizes[~positive])
    )


class Optimum(NamedTuple):
    """Three values of log L. If `found` exceeds `conjectured`, `features` is a counterexample."""

    bound: float  # over all features, negative ones included
    conjectured: float  # of the optimal class
    found: float  # the best that the search reached with non-negative features
    features: Array  # those features Φ, of shape (rows, width), for a readout_var of 1


def search_optimum(
    y: ArrayLike,
    noise_var: float,
    width: int = 8,
    restarts: int = 4,
    seed: int = 0,
    *,
    X: ArrayLike | None = None,
) -> Optimum:
    """Bound log L, and test the conjecture by climbing it from random non-negative features.

    With `X`, the search is over the weights of one ReLU layer on those rows, and `conjectured` is
    the construction from y's projection on X. That matters when there are more rows than inputs.
    """
    target = checks.one_target(y, len(np.atleast_1d(y)))
    n, noise_std = len(target), np.sqrt(checks.number("noise_var", noise_var))
    shape = n, checks.integer("width", width)
    rng = np.random.default_rng(checks.integer("seed", seed, 0))

    def loss(flat: Array) -> tuple[float, Array]:
        A, t = flat.reshape(n, -1) / noise_std, target / noise_std
        fit = Regression(A, t[:, None])
        mean = fit.readout().mean[0]
        slope = np.outer(t - A @ mean, mean) - np.linalg.solve(A.T @ A + np.eye(len(mean)), A.T).T
        return float(n * np.log(noise_std) - fit.log_likelihood()), -slope.ravel() / noise_std

    inputs = None if X is None else checks.finite("X", X)
    if inputs is not None and (inputs.ndim != 2 or len(inputs) != n):
        raise ValueError(f"X must have shape ({n}, inputs), but has shape {inputs.shape}.")

    def through_layer(flat: Array, inputs: Array) -> tuple[float, Array]:
        before = inputs @ flat.reshape(-1, width)
        value, slope = loss(np.maximum(before, 0))
        return value, (inputs.T @ (slope.reshape(shape) * (before > 0))).ravel()

    def climb() -> optimize.OptimizeResult:
        how = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": 3000, "ftol": 1e-13}}
        if inputs is None:
            start = np.abs(rng.standard_normal(shape)).ravel() * target.std() / np.sqrt(width)
            return optimize.minimize(loss, start, bounds=optimize.Bounds(0, np.inf), **how)
        start = rng.standard_normal(inputs.shape[1] * width) / np.sqrt(inputs.shape[1] * width)
        found = optimize.minimize(through_layer, start * target.std() / inputs.std(), inputs, **how)
        found.x = np.maximum(inputs @ found.x.reshape(-1, width), 0)
        return found

    with one_blas_thread():
        climbs = [climb() for _ in range(checks.integer("restarts", restarts))]
    best = min(climbs, key=lambda result: result.fun)
    reached = target if inputs is None else inputs @ np.linalg.lstsq(inputs, target)[0]
    parts = np.sqrt(_shrinkage(reached, noise_var)) * np.maximum(np.c_[reached, -reached], 0)
    bound = -(1 + np.log(target @ target) + (n - 1) * np.log(noise_var) + n * LOG_2PI) / 2
    features = best.x.reshape(shape) * np.sqrt(width)
    return Optimum(float(bound), -loss(parts.ravel())[0], -float(best.fun), features)

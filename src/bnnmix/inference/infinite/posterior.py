"""The infinite-width limit of a network: a Gaussian process, or a Student-t process."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special, stats

from bnnmix.inference.data import Data
from bnnmix.inference.infinite.kernels import WidePrior, kernel, prior_variances
from bnnmix.inference.infinite.signal_scale import SignalScalePosterior
from bnnmix.model.low_pass import restore_network
from bnnmix.model.network import (
    Network,
)
from bnnmix.posterior.gaussian import GaussianPosterior
from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.predictive.gaussians import LOG_2PI, normal_logpdf
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.parallel import spans
from bnnmix.runtime.resources import require_memory
from bnnmix.runtime.storage import State

_SCALE_NODES = 96


def infinite_width(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike,
    *,
    dof: float | None = None,
    scaled: str = "both",
) -> "InfinitePosterior | SignalScalePosterior":
    """The posterior of a network as all its hidden layers become infinitely wide.

    Args:
        network: Its depth, activation and priors count, and its widths do not. Its weights must
            have a finite variance.
        X: Shape (rows, inputs).
        y: Shape (rows,), or (rows, outputs) for several outputs with the same noise.
        noise_var: The known noise variance: one number, or one a row.
        dof: Gives the Student-t process with these degrees of freedom: the kernel and the noise
            are both multiplied by an inverse-gamma scale with shape and rate `dof / 2`.
        scaled: With "signal", that scale multiplies the kernel alone, and the noise stays as given.

    Example:
        >>> net = Network(inputs=1, hidden=(8,), bias_var=1.0)
        >>> infinite_width(net, [[-1.0], [1.0]], [0.3, 0.8], 0.01).predict([[1.0]]).mean().round(1)
        array([0.8])
    """
    checks.instance("network", network, Network)
    data = Data.check(network, X, y, noise_var)
    require_room(len(data.X), matrices=3)
    dof = None if dof is None else checks.number("dof", dof)
    if checks.choice("scaled", scaled, ("both", "signal")) == "signal":
        if dof is None:
            raise ValueError("scaled='signal' needs dof, which sets the scale's prior. Try dof=3.")
        return SignalScalePosterior(network, data, dof)
    posterior = InfinitePosterior(network, data, dof)
    announce(posterior.doubts)
    return posterior


def require_room(rows: int, matrices: int) -> None:
    require_memory(
        8.0 * matrices * rows**2,
        f"The infinite-width limit on {rows:,} rows",
        "Use the sampler, whose cost is linear in the rows: bnnmix.sample, or the method 'mclmc'.",
    )


def factor_with_noise(matrix: Array, noise: Array) -> tuple[Array, float]:
    """The lower Cholesky factor of kernel plus noise, and any jitter that it took."""
    diagonal = np.diagonal(matrix) + noise
    for jitter in (0.0, *diagonal.max() * np.logspace(-14, -6, 9)):
        np.fill_diagonal(matrix, diagonal + jitter)
        try:
            return linalg.cholesky(matrix, lower=True, check_finite=False), jitter
        except linalg.LinAlgError:
            continue
    raise ValueError("The kernel cannot be factored. Scale X to about unit size, or add noise.")


class InfinitePosterior(GaussianPosterior):
    """What `infinite_width` returns.

    Attributes:
        dof: The Student-t process's degrees of freedom, or None.
    """

    kind = "infinite"

    def __init__(self, network: Network, data: Data, dof: float | None) -> None:
        self.network, self.outputs, self.dof, self._data = network, data.Y.shape[1], dof, data
        self.noise_by_row = bool(data.row_noise.any())
        self._noise = data.row_noise + data.levels[0]
        self._lower, jitter = factor_with_noise(kernel(network, data.X, data.X), self._noise)
        if jitter:
            self.doubts = (
                f"The kernel could not be factored until {jitter:.1g} was added to noise_var, so "
                "the evidence is that of the larger noise. Raise noise_var to say so yourself.",
            )
        self._solved = self._solve(data.Y)
        self._squares, count = float((self._whiten(data.Y) ** 2).sum()), data.Y.size
        log_size = self.outputs * np.log(np.diagonal(self._lower)).sum() + count * LOG_2PI / 2
        if dof is None:
            self.log_evidence = float(-self._squares / 2 - log_size)
            return
        shape, rate = (dof + count) / 2, (dof + self._squares) / 2
        log_ratio = special.gammaln(shape) - special.gammaln(dof / 2)
        log_ratio += dof / 2 * np.log(dof / 2) - shape * np.log(rate)
        self.log_evidence = float(log_ratio - log_size)
        # The trapezoid rule over the logarithm of the scale, which converges geometrically.
        ends = stats.gamma.ppf(1e-16, shape), stats.gamma.isf(1e-12, shape)
        precisions = np.geomspace(*ends, _SCALE_NODES)
        self.weights = special.softmax(shape * np.log(precisions) - precisions)
        self._scales = rate / precisions

    def leave_one_out(self) -> LeaveOneOut:
        """Exact scores for the training rows."""
        inverse = linalg.lapack.dtrtri(self._lower, lower=True)[0]
        variance = 1 / np.einsum("ij,ij->j", inverse, inverse)[:, None]
        errors = self._solved * variance
        if self.dof is None:
            return LeaveOneOut(normal_logpdf(errors, variance).sum(axis=1))
        shape, rate = (self.dof + errors.size) / 2, (self.dof + self._squares) / 2
        fewer, rest = shape - self.outputs / 2, rate - (errors**2 / variance).sum(axis=1) / 2
        log_ratio = special.gammaln(shape) - special.gammaln(fewer)
        log_ratio += fewer * np.log(rest) - shape * np.log(rate)
        return LeaveOneOut(log_ratio - self.outputs * (np.log(variance[:, 0]) + LOG_2PI) / 2)

    def _whiten(self, columns: Array) -> Array:
        return linalg.solve_triangular(self._lower, columns, lower=True, check_finite=False)

    def _solve(self, columns: Array) -> Array:
        return linalg.cho_solve((self._lower, True), columns, check_finite=False)

    def _marginals(self, X: Array, output: int, noise: bool) -> tuple[Array, Array, float]:
        means, variances, network = np.empty(len(X)), np.empty(len(X)), self.network
        for rows in spans(len(X), 512):
            cross = kernel(network, X[rows], self._data.X)
            prior_var = prior_variances(network, X[rows])
            means[rows] = cross @ self._solved[:, output]
            variances[rows] = prior_var - (self._whiten(cross.T) ** 2).sum(axis=0)
        return means, np.maximum(variances, 0.0), noise * self._data.levels[0]

    def latent_moments(self, X: Array, output: int) -> tuple[Array, Array]:
        cross = kernel(self.network, X, self._data.X)
        white = self._whiten(cross.T)
        covariance = kernel(self.network, X, X) - white.T @ white
        np.fill_diagonal(covariance, np.maximum(np.diagonal(covariance), 0.0))
        return cross @ self._solved[:, output], covariance * (self.weights @ self._scales)

    def draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        """Matheron's rule: a draw from the prior, moved by the posterior mean of its own error."""
        train = self._data.X
        prior = WidePrior(self.network, count * self.outputs, rng)
        noise = np.sqrt(self._noise)[:, None] * rng.standard_normal((len(train), prior.count))
        correction = self._solve(prior(train) + noise)
        sizes = np.sqrt(rng.choice(self._scales, count, p=self.weights))[:, None, None]

        def evaluate(X: Array) -> Array:
            values = np.empty((count, len(X), self.outputs))
            for rows in spans(len(X), 1024):
                cross = kernel(self.network, X[rows], train)
                deviations = (prior(X[rows]) - cross @ correction).reshape(-1, count, self.outputs)
                values[:, rows] = cross @ self._solved + sizes * deviations.swapaxes(0, 1)
            return values

        return evaluate

    def to_state(self) -> State:
        return {
            "network": self.network.to_state(),
            "data": self._data.to_state(),
            "dof": self.dof,
            "doubts": self.doubts,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        network, data = restore_network(state["network"]), Data.from_state(state["data"])
        posterior = cls(network, data, state["dof"])
        posterior.doubts = posterior.doubts or tuple(state["doubts"])
        return posterior

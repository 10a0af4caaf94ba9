"""A problem's model over all its weights, for anyone's sampler: NumPy's, JAX's or PyTorch's."""

import importlib
import math
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.model.network import (
    Network,
    feature_count,
    feature_units,
    last_hidden,
    unpack,
    weight_count,
)
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_IN_TORCH = ("amax", "exp", "log", "log1p", "logaddexp", "tanh", "zeros_like")


class Model:
    """A *position* is a flat vector whose prior is N(0, I): the inner weights, then the readout."""

    def __init__(
        self,
        network: Network,
        X: Array,
        y: Array,
        noise_var: float | None,
        X_test: Array,
        likelihood: str,
    ) -> None:
        self.network, self.X, self.y, self.noise_var = network, X, y, noise_var
        self.X_test, self.likelihood = X_test, likelihood

    @property
    def outputs(self) -> int:
        return int(self.y.max()) + 1 if self.likelihood == "softmax" else 1

    @property
    def dimension(self) -> int:
        """The length of a position."""
        return weight_count(self.network) + self.outputs * feature_count(self.network)

    @property
    def arguments(self) -> dict[str, Any]:
        """The same model as keywords for `sample` or `reference`.

        A Bernoulli logit is the difference of two softmax logits, each of half its variance.
        """
        if self.likelihood == "gaussian":
            return {"network": self.network, "X": self.X, "y": self.y, "noise_var": self.noise_var}
        network_fields, share = vars(self.network), 1.0 if self.likelihood == "softmax" else 0.5
        halved = {
            name: share * network_fields[name] for name in ("readout_var", "readout_bias_var")
        }
        one_hot = np.eye(int(self.y.max()) + 1)[self.y.astype(int)]
        return {
            "network": Network(**network_fields | halved),
            "X": self.X,
            "y": one_hot,
            "likelihood": "softmax",
        }

    def layers(self, position: Any) -> list[tuple[Any, Any]]:
        """Each layer's (fan_in, width) weights and its biases, with the readout last."""
        xp, network = _namespace(position), self.network
        inner, width = weight_count(network), network.hidden[-1]
        readout = position[..., inner:].reshape(*position.shape[:-1], -1, self.outputs)
        units = feature_units(network).tolist()
        bias = readout[..., -1, :] * (units[-1] if network.readout_bias_var else 0.0)
        hidden = zip(*unpack(network, position[..., :inner], xp), strict=True)
        return [*hidden, (readout[..., :width, :] * units[0], bias)]

    def last_hidden(self, position: Any, X: Any) -> Any:
        """The (rows, width) activations that the readout takes."""
        weights, biases = zip(*self.layers(position)[:-1], strict=True)
        return last_hidden(self.network, weights, biases, _like(X, position), _namespace(position))

    def function(self, position: Any, X: Any) -> Any:
        """The network's values or logits: (rows,), or (rows, classes) for the softmax."""
        readout, bias = self.layers(position)[-1]
        values = self.last_hidden(position, X) @ readout + bias[..., None, :]
        return values if self.likelihood == "softmax" else values[..., 0]

    def predict(self, positions: ArrayLike) -> Array:
        """The functions at `X_test` of (draws, dimension) positions, as `score` takes them."""
        array = checks.finite("positions", positions)
        if array.shape[-1:] != (self.dimension,):
            raise ValueError(f"positions must be (draws, {self.dimension}), not {array.shape}.")
        rows = array.reshape(-1, self.dimension)
        return np.concatenate([self.function(rows[b], self.X_test) for b in spans(len(rows), 512)])

    def log_density(self, position: Any, rows: Any = None) -> Any:
        """log prior + log likelihood, for a NumPy or JAX array or a PyTorch tensor.

        The last two can differentiate it. With the positions `rows` of a minibatch, its likelihood
        is scaled up to the whole table's, so that the gradient is unbiased.
        """
        prior = -((position**2).sum() + self.dimension * LOG_2PI) / 2
        return prior + self.log_likelihood(position, rows)

    def log_likelihood(self, position: Any, rows: Any = None) -> Any:
        """The part of `log_density` that the data gives."""
        if tuple(position.shape) != (self.dimension,):
            raise ValueError(f"position must have shape ({self.dimension},), not {position.shape}.")
        targets = np.eye(self.outputs)[self.y.astype(int)] if self.outputs > 1 else self.y
        xp, X, y = _namespace(position), _like(self.X, position), _like(targets, position)
        if rows is not None:
            rows = np.asarray(rows) if isinstance(rows, list | range) else rows
            X, y = X[rows], y[rows]
        f = self.function(position, X)
        if self.noise_var is not None:
            terms = -((y - f) ** 2 / self.noise_var + math.log(self.noise_var) + LOG_2PI) / 2
        elif self.likelihood == "bernoulli":
            terms = y * f - xp.logaddexp(f, xp.zeros_like(f))
        else:
            shifted = f - xp.amax(f, 1)[:, None]
            terms = (y * shifted).sum(1) - xp.log(xp.exp(shifted).sum(1))
        return terms.sum() * (len(self.X) / len(X))

    def numpyro_model(self) -> None:
        """A NumPyro model, with the site "position", and the function at `X_test` as "f"."""
        try:
            import numpyro
        except ImportError:
            raise ImportError("This needs NumPyro: pip install numpyro") from None
        prior = numpyro.distributions.Normal().expand([self.dimension]).to_event(1)
        position = numpyro.sample("position", prior)
        numpyro.factor("y", self.log_likelihood(position))
        numpyro.deterministic("f", self.function(position, self.X_test))


def _is_torch(array: Any) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def _namespace(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np
    if not _is_torch(array):
        return importlib.import_module("jax.numpy")
    torch = sys.modules["torch"]
    # PyTorch's own maximum and minimum take no plain number.
    same = {name: getattr(torch, name) for name in _IN_TORCH}
    return SimpleNamespace(**same, maximum=torch.clamp_min, minimum=torch.clamp_max)


def _like(values: Any, position: Any) -> Any:
    if _is_torch(position):
        return sys.modules["torch"].as_tensor(values, dtype=position.dtype, device=position.device)
    return _namespace(position).asarray(values, position.dtype)

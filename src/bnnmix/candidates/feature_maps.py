"""Candidates from any backbone, as functions or as arrays of features."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.given import Candidates
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

# Rounding in half precision moves features by a hundredth or two. Dropout moves them far more.
_MOST_ROUNDING = 0.05


class FeatureMaps:
    """J maps from rows to features, for `exact` to give each a Bayesian last layer.

    Args:
        functions: Each takes X, just as you pass it, to (rows, p) features; p may differ between
            them. Or each is an array of the features of all your rows, and X holds row numbers.
            A row's features must depend on that row alone. A PyTorch module is run in eval mode.
        prior: J probabilities, which are scaled to sum to 1; None for equal ones.
        readout_var: Each weight of the last layer has the prior variance `readout_var` / p.
        readout_bias_var: That of its bias. The default is no bias.
        trained: Whether they were fitted to the rows that `exact` will get. Give it `held_out` too.

    Example:
        >>> maps = FeatureMaps([lambda X: np.c_[X, np.sin(X)], np.cos])
        >>> maps.features(0, np.zeros((3, 1))).shape
        (3, 2)
    """

    def __init__(
        self,
        functions: Sequence[Callable[[Any], Any] | ArrayLike] | Array,
        prior: ArrayLike | None = None,
        *,
        readout_var: float = 1.0,
        readout_bias_var: float = 0.0,
        trained: bool = False,
    ) -> None:
        if callable(functions) and not isinstance(functions, Sequence):
            functions = [functions]
        self._functions = [each if callable(each) else _lookup(each) for each in functions]
        if not self._functions:
            raise ValueError("functions is empty. Pass at least one.")
        self.prior = checks.probabilities("prior", np.ones(len(self)) if prior is None else prior)
        if self.prior.shape != (len(self),):
            raise ValueError(f"prior must have a probability for each of the {len(self)} maps.")
        self.readout_var = checks.number("readout_var", readout_var)
        self.readout_bias_var = checks.number("readout_bias_var", readout_bias_var, zero=True)
        self.trained = bool(trained)

    @staticmethod
    def of(candidates: Candidates) -> "FeatureMaps":
        network = candidates.network
        singles = (candidates[[j]] if candidates.prior[j] else None for j in range(len(candidates)))
        return FeatureMaps(
            [lambda X, one=one: one.features(X)[0] for one in singles if one],
            candidates.prior[candidates.prior > 0],
            readout_var=network.readout_var,
            readout_bias_var=network.readout_bias_var,
            trained=candidates.trained,
        )

    def __len__(self) -> int:
        return len(self._functions)

    def __repr__(self) -> str:
        return f"FeatureMaps(count={len(self)})"

    def features(self, number: int, X: Any) -> Array:
        """One map's features at X, scaled so that the last layer's prior is N(0, I)."""
        found = checks.finite(f"The features of map {number}", _run(self._functions[number], X))
        if found.ndim != 2 or len(found) != len(X) or not found.size:
            raise ValueError(
                f"Map {number} must give ({len(X)}, p) features for these rows, but gave shape "
                f"{found.shape}. Flatten each row's features."
            )
        bias = np.full((len(found), int(self.readout_bias_var > 0)), self.readout_bias_var**0.5)
        return np.hstack([found * (self.readout_var / found.shape[1]) ** 0.5, bias])

    def training_features(self, number: int, X: Any) -> Array:
        """The same, once two rows on their own have shown that the map is a fixed function."""
        features = self.features(number, X)
        gap = np.linalg.norm(self.features(number, X[:2]) - features[:2])
        if gap > _MOST_ROUNDING * max(np.linalg.norm(features[:2]), features.std()):
            raise ValueError(
                f"Map {number} gave the same rows different features on a second call, so no last "
                "layer would fit new rows. Switch off dropout and batch statistics, as with "
                "module.eval(), and scale the inputs by fixed numbers."
            )
        return features


def _run(function: Callable[[Any], Any], X: Any) -> Any:
    """A PyTorch module is usually left in training mode, where a call is random and alters it."""
    torch = sys.modules.get("torch")
    if not (torch and isinstance(function, torch.nn.Module)):
        return _plain(function(X))
    modes = {module: module.training for module in function.modules()}
    try:
        with torch.no_grad():
            return _plain(function.eval()(X))
    finally:
        for module, training in modes.items():
            module.training = training


def _plain(features: Any) -> Any:
    """A PyTorch tensor may hold a gradient, or lie on a GPU."""
    return features.detach().cpu().double().numpy() if hasattr(features, "detach") else features


def _lookup(features: ArrayLike) -> Callable[[Any], Array]:
    table = checks.finite("features", _plain(features))

    def at(X: ArrayLike) -> Array:
        rows = np.asarray(X).reshape(len(X), -1)  # type: ignore[arg-type]
        if rows.dtype.kind not in "iu" or rows.shape[1] > 1 or np.abs(rows).max() >= len(table):
            raise ValueError(
                f"With arrays of features, X must hold row numbers below {len(table):,}, such as "
                "np.arange(100)."
            )
        return table[rows[:, 0]]

    return at

"""Whether two sets of draws predict alike, at the data and away from it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.posterior.fitted import Fitted, batch_size
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_LEVELS = (0.05, 0.25, 0.45, 0.55, 0.75, 0.95)
_ON, _BETWEEN, _AROUND = 8, 15, 24


def probe_rows(X: Array) -> Array:
    """The data's centre, some of its rows, points between them, and points around them.

    Modes that fit the data equally well can be told apart only where there is none.
    """
    rng, centre = np.random.default_rng(0), X.mean(axis=0)
    on = X[rng.permutation(len(X))[:_ON]]
    first, second = X[rng.integers(len(X), size=(2, _BETWEEN))]
    between = first + rng.uniform(0.2, 0.8, (_BETWEEN, 1)) * (second - first)
    spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    reach = np.linspace(0.5, 2.5, _AROUND)[:, None]
    around = centre + reach * spread * rng.standard_normal((_AROUND, X.shape[1]))
    return np.vstack([centre, on, between, around])


class Forecasts(NamedTuple):
    """Each draw's prediction as one Gaussian. A place is a row and an output, output by output."""

    means: Array  # (draws, places)
    variances: Array

    @staticmethod
    def of(fitted: Fitted, X: Array, logits: bool) -> "Forecasts":
        """With `logits`, the predictions are of class probabilities."""
        count, outputs = fitted.readout.mean.shape[:2]
        means, variances = np.empty((2, count, outputs, len(X)))
        for batch in spans(count, batch_size(fitted.network, len(X))):
            members = fitted[batch]
            for output in range(outputs):
                shares, centres, latent_var, offsets, noise_var = (
                    array.T.reshape(len(members), -1, len(X))
                    for array in members.components(X, output, np.ones(len(members)), True, None)
                )
                means[batch, output] = centres[:, 0]
                variances[batch, output] = (shares * (latent_var + offsets**2 + noise_var)).sum(1)
        if logits:
            means = special.softmax(means, axis=1)
            variances = means * (1 - means) + 1e-3  # so that near-certain rows count as agreed
        variances = np.maximum(variances.reshape(count, -1), 1e-24)
        return Forecasts(means.reshape(count, -1), variances)

    def by_chain(self, chains: int) -> tuple[Array, Array]:
        """The means and variances, as (chains, draws, places)."""
        shape = (chains, -1, self.means.shape[1])
        return self.means.reshape(shape), self.variances.reshape(shape)

    def pooled(self) -> Gaussians:
        means = np.ascontiguousarray(self.means.T)
        weights = np.full(means.shape, 1 / len(self.means))
        return Gaussians(weights, means, np.sqrt(self.variances.T, order="C"))

    def cuts(self) -> Array:
        """(levels, places) values that span each prediction, and lie between any modes."""
        pooled = Forecasts(*(array[:: 1 + len(array) // 1000] for array in self)).pooled()
        centre = (pooled.weights * pooled.means).sum(axis=1)
        return np.array([centre, *(pooled.ppf(np.full(len(centre), q)) for q in _LEVELS)])

    def chances(self, cuts: Array) -> Array:
        """Each draw's probability of a value up to each cut: (draws, levels, places)."""
        return special.ndtr((cuts - self.means[:, None]) / np.sqrt(self.variances[:, None]))

    def error(self, chains: int) -> float:
        """The largest standard error of a predicted probability, judged from independent chains."""
        chances = self.chances(self.cuts())
        by_chain = chances.reshape(chains, -1, *chances.shape[1:]).mean(axis=1)
        return float(by_chain.std(axis=0, ddof=1).max() / np.sqrt(chains))


class Gap(NamedTuple):
    """Where two predictions differ most in the probability of a value up to `cut`."""

    place: int
    cut: float
    first: float
    second: float

    @staticmethod
    def between(first: Forecasts, second: Forecasts) -> "Gap":
        cuts = np.vstack([first.cuts(), second.cuts()[:1]])
        ours, theirs = (side.chances(cuts).mean(axis=0) for side in (first, second))
        worst = np.unravel_index(np.abs(ours - theirs).argmax(), cuts.shape)
        return Gap(int(worst[1]), float(cuts[worst]), float(ours[worst]), float(theirs[worst]))

    @property
    def size(self) -> float:
        return abs(self.first - self.second)

    def in_words(self, X: Array) -> str:
        target = f"y[{self.place // len(X)}]" if self.place >= len(X) else "y"
        return (
            f"at {row_in_words(X, self.place)}, P({target} ≤ {self.cut:.3g}) is {self.first:.2f} "
            f"by the first and {self.second:.2f} by the second"
        )


def row_in_words(X: Array, place: int) -> str:
    row = X[place % len(X)]
    return f"x = [{', '.join(f'{value:.3g}' for value in row[:8])}{', …' * (len(row) > 8)}]"

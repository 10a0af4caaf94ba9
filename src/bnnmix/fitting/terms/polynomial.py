"""The optional terms of a regression: main effects, products and squares, and a linear part.

The linear part is the inputs' principal components. It comes and goes as a whole, and so serves
tables in which many inputs each matter a little, or in which only their differences do.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.runtime.checks import Array

# A wider table offers the columns that go most with the target. The linear part still has them all.
_MOST_MAINS, _MOST_PAIRED, _MOST_COMPONENTS = 48, 15, 40
# Each chain visits every cell of the products, so a long table has fewer.
_MOST_PRODUCT_CELLS = 2_000_000
_ROWS_READ = 1000
# A component with less than this share of the first one's variance is rounding.
_LEAST_VARIANCE = 1e-10


@dataclass(frozen=True)
class Polynomial:
    """Columns that are made from an `InputMap`'s places, which are centred and of about unit size.

    Attributes:
        factors: (single terms, 2) places. A main effect's second is −1.
        centre: Each single term's mean over the training rows.
        rotation: (places, components), to components of unit variance.
        variances: The places' variance along each component.
        versions: For each component, 0 if it takes skewed inputs by their logarithms, or else 1.
    """

    factors: Array
    centre: Array
    rotation: Array
    variances: Array
    versions: Array

    @staticmethod
    def fit(
        places: Array, sources: Array, encoder: Encoder, targets: Array, in_trend: Array
    ) -> "Polynomial":
        """
        Args:
            sources: The encoded column behind each place. A skewed one has a second place, on a
                log scale, which stands for it in products.
            targets: (rows, targets), with NaN in a gap. They only rank a wide table's columns.
            in_trend: Which places the user's trend reads. The linear part leaves those to it.
        """
        rows = np.linspace(0, len(places) - 1, min(len(places), _ROWS_READ)).astype(int)
        varies = np.ptp(places, axis=0) > 0
        leading = np.argsort(-_association(places[rows], targets[rows]), kind="stable")
        leading = leading[varies[leading]]
        # Of two places with one source, the later is the logarithm.
        even = np.array([source not in sources[k + 1 :] for k, source in enumerate(sources)])
        paired = min(_MOST_PAIRED, int(np.sqrt(2 * _MOST_PRODUCT_CELLS / len(places))))
        owners = encoder.owners[sources]
        factors = [(place, -1) for place in np.sort(leading[:_MOST_MAINS])]
        for a, b in itertools.combinations_with_replacement(
            np.sort(leading[even[leading]][:paired]), 2
        ):
            # Even a number with two levels has its square, for a bend that its runs cannot show.
            if owners[a] != owners[b] or (a == b and encoder.continuous[sources[a]]):
                factors.append((a, b))
        pairs = np.array(factors, int).reshape(-1, 2)
        plain = np.array([source not in sources[:k] for k, source in enumerate(sources)])
        choices = [even, plain][: 1 + bool((even != plain).any())]
        rotations, variances = zip(
            *(_components(places[rows] * (used & varies & ~in_trend)) for used in choices),
            strict=True,
        )
        versions = np.repeat(range(len(choices)), list(map(len, variances)))
        centre = _products(places, pairs).mean(axis=0)
        return Polynomial(pairs, centre, np.hstack(rotations), np.hstack(variances), versions)

    @property
    def width(self) -> int:
        return len(self.factors) + len(self.variances)

    def apply(self, places: Array) -> Array:
        return np.hstack([_products(places, self.factors) - self.centre, places @ self.rotation])


def _products(places: Array, factors: Array) -> Array:
    with_ones = np.c_[places, np.ones(len(places))]
    return np.asarray(with_ones[:, factors[:, 0]] * with_ones[:, factors[:, 1]])


def _association(places: Array, targets: Array) -> Array:
    """Each place's largest absolute correlation with the ranks of a target."""
    found = np.zeros(places.shape[1])
    for values in targets.T:
        if (seen := ~np.isnan(values)).any():
            ordered = np.sort(values[seen])
            ranks = ordered.searchsorted(values[seen]) + ordered.searchsorted(values[seen], "right")
            ranks, centred = ranks - ranks.mean(), places[seen] - places[seen].mean(axis=0)
            sizes = np.linalg.norm(centred, axis=0) * np.linalg.norm(ranks) + 1e-300
            found = np.maximum(found, np.abs(ranks @ centred) / sizes)
    return found


def _components(places: Array) -> tuple[Array, Array]:
    used = np.ptp(places, axis=0) > 0
    if used.sum() < 2:  # a main effect is then the same thing
        return np.zeros((len(used), 0)), np.zeros(0)
    _, roots, axes = np.linalg.svd(places - places.mean(axis=0), full_matrices=False)
    variances = roots**2 / len(places)
    # With more columns than rows, all the components would pass through every row, and leave no
    # noise to stand for the directions in which a new row differs from these.
    most = min(_MOST_COMPONENTS, len(places) // 2 if used.sum() >= len(places) else len(places))
    kept = np.flatnonzero(variances > _LEAST_VARIANCE * variances[0])[:most]
    return axes[kept].T * used[:, None] / np.sqrt(variances[kept]), variances[kept]

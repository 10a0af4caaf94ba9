"""Which terms a candidate has: the prior over that, and its part of the latent state.

A network's `optional_terms` are the last columns of X. The first of them are *single* terms, each
in or out by itself. The rest form one *block*, which is in or out as a whole. The network's own
part of the readout can be out too, and so can the way in which the noise varies with the inputs.

The latent state has these arrays, each with a first axis over the outputs:

- `sizes`: for each single term, the position of its coefficient's deviation in `deviations`.
- `switches`: the three numbers that are named below.
- `chances`: each single term's chance of being in, given all else, at its latest updates.
- `source_stds`: the further noise that each source has, which is 0 for most.
- `source_var`: with any sources, the variance that this adds to each training row.
- `terms`: at each training row, what one draw of the coefficients adds to the function.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from bnnmix.runtime.checks import Array

# The columns of `switches`: 1 if the network is in, the factor on the noise's variation, and the
# block's row of `block_stds`.
NETWORK, VARIATION, BLOCK_SETTING = range(3)
# The chance that a source has further noise; and that noise's prior median and spread.
SOURCE_CHANCE, SOURCE_STD, SOURCE_SPREAD = 0.03, 0.15, 1.5
_FEW_ROWS = 30


class TermPrior(NamedTuple):
    """A hierarchical prior, as tables.

    A *setting* is one value of all the hyperparameters, such as how many terms are in and how large
    they are. The chain infers it.

    Attributes:
        deviations: Those that a single term's coefficient may have. The first is 0, for out.
        log_chances: (settings, kinds, 3, deviations), by how many of a term's parents are in.
        log_weights: The prior of each setting.
        kinds: Each single term's.
        inputs: (single terms, 2). A product's or a square's parents; or a main effect's own input,
            and then −1. An input is in if a main effect of it is. The block stands for one parent.
        block_stds: (choices, the block's columns). The first choice is all 0, for out.
        block_levels: The choices' cumulative prior.
        network_chance: The prior chance that the network is in.
        variations, variation_levels: Factors on the noise's variation, and their cumulative prior.
        sources: Levels of categories, which may be noisier than the rest; see `of_sources`.
    """

    deviations: Array
    log_chances: Array
    log_weights: Array
    kinds: Array
    inputs: Array
    block_stds: Array
    block_levels: Array
    network_chance: float
    variations: Array
    variation_levels: Array
    sources: Array = np.zeros((0, 2), int)

    def first_latent(self, outputs: int, X: Array) -> dict[str, Array]:
        """A chain starts with the network alone.

        A source of few rows starts noisy, or the network would bend to them and never let go.
        """
        members = of_sources(self.sources, X)
        stds = np.tile(
            SOURCE_STD * (members.sum(axis=1) < min(_FEW_ROWS, len(X) / 4)), (outputs, 1)
        )
        return ({"source_var": stds**2 @ members} if len(members) else {}) | {
            "source_stds": stds,
            "sizes": np.zeros((outputs, len(self.kinds)), np.int64),
            "switches": np.tile([1.0, 1.0, 0.0], (outputs, 1)),
            "chances": np.zeros((outputs, len(self.kinds))),
            "terms": np.zeros((outputs, len(X))),
        }

    def stds(self, latent: dict[str, Array]) -> Array:
        """(outputs, optional terms): each coefficient's prior deviation."""
        block = self.block_stds[latent["switches"][:, BLOCK_SETTING].astype(int)]
        return np.hstack([self.deviations[latent["sizes"]], block])


def of_sources(sources: Array, X: Array) -> Array:
    """(sources, rows): whether a row is of a source, which is a column of X and the sign it has."""
    return X[:, sources[:, 0]].T * sources[:, 1:] > 1e-6


def switched(
    scales: Array, normals: Array, switches: Array, width: int, xp: ModuleType
) -> tuple[Array, Array]:
    """A `View`'s scales and the normals of its noise, for a last hidden layer of that width."""
    hidden = np.arange(scales.shape[1])[None] < width
    weights = np.arange(len(normals))[:, None, None] < len(normals) - 1
    return (
        scales * xp.where(hidden, switches[:, NETWORK, None], 1),
        normals * xp.where(weights, switches[None, :, VARIATION, None], 1),
    )


def omitted_terms(features: Array, diffuse: Array, terms: Array, targets: Array) -> Array:
    """What each term would add to its own effect if it were let in: a mean and a deviation.

    A term that is out has an effect of exactly 0, which says nothing of how large it could be.
    All the rows are divided by their noise.

    Args:
        features: (rows, q), those that are in, under a prior of N(0, I).
        diffuse: Which of those are the network's, a trend's or the block's. As far as they already
            carry a term, letting it in changes nothing.
    """
    count, ordered = np.sum(~diffuse), features[:, np.argsort(diffuse, kind="stable")]
    lower = np.linalg.cholesky(ordered.T @ ordered + np.eye(len(diffuse)))
    explained = np.linalg.inv(lower) @ (ordered.T @ np.column_stack([terms, targets]))
    squares, total = explained[:, :-1] ** 2, np.vecdot(terms.T, terms.T)
    # Each is the precision of a coefficient whose prior deviation is 1.
    beside_terms = 1 + np.maximum(total - squares[:count].sum(axis=0), 0)
    beside_all = 1 + np.maximum(total - squares.sum(axis=0), 0)
    score = targets @ terms - explained[:, -1] @ explained[:, :-1]
    return np.array([score, np.sqrt(beside_all)]) / beside_terms

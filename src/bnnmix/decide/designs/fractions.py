"""Two-level designs that confound as little as their number of runs allows."""

import itertools

import numpy as np
from scipy import special

from bnnmix.runtime.checks import Array

_STARTS, _LONGEST_WORD, _SUBSETS = 30, 6, 200


def minimum_aberration(factors: int, runs: int) -> tuple[Array, int]:
    """The regular fraction whose defining relation has fewest short words, and its resolution.

    `runs` is a power of two. Each column is a product of the base factors, numbered by its bits.
    From several starts, each added column in turn is exchanged for the best other.

    >>> minimum_aberration(7, 32)[1]
    4
    """
    rows, rng = np.arange(runs), np.random.default_rng(0)
    odd = np.bitwise_count(rows[:, None] & rows).astype(int) % 2  # (columns, runs)
    base = 2 ** np.arange(runs.bit_length() - 1)
    krawtchouk = _krawtchouk(factors)
    others, found = np.setdiff1d(rows[1:], base), []
    for start in range(_STARTS):
        # Products of an odd number of factors make no word of three letters.
        pool = (
            others[np.bitwise_count(others) % 2 == 1]
            if start % 2 and factors <= runs / 2
            else others
        )
        added, before = rng.choice(pool, factors - len(base), replace=False), None
        while True:
            for k in range(len(added)):
                rest = np.r_[base, np.delete(added, k)]
                options = np.setdiff1d(pool, rest)
                # By MacWilliams's identities, the runs' numbers of high levels count the words.
                words = krawtchouk[odd[rest].sum(axis=0) + odd[options]].sum(axis=1) // runs
                best = np.lexsort(words.T[::-1])[0]
                added[k], counts = options[best], words[best].tolist()
            if counts == before:
                break
            before = counts
        found.append((counts, sorted(added.tolist())))
    counts, columns = min(found)
    resolution = next((length for length, count in enumerate(counts, 3) if count), _LONGEST_WORD)
    # With these signs it is the principal fraction, which has the run with every factor high.
    return 1 - 2.0 * odd[[*base, *columns]].T, resolution


def _krawtchouk(factors: int) -> Array:
    """(weights, lengths of a word from 3 on)"""
    weight, length, inner = np.ogrid[: factors + 1, 3 : _LONGEST_WORD + 1, : _LONGEST_WORD + 1]
    terms = (
        (-1) ** inner * special.comb(weight, inner) * special.comb(factors - weight, length - inner)
    )
    return np.asarray(terms.sum(axis=2).round().astype(int))


def best_columns(array: Array, count: int) -> Array:
    """Those of an orthogonal array that repeat fewest runs, and then alias products least."""
    rng = np.random.default_rng(0)
    triples = np.array(list(itertools.combinations(range(min(count, 12)), 3)), int).reshape(-1, 3)

    def faults(columns: Array) -> tuple[int, float]:
        aliasing = np.sum(columns[:, triples].prod(axis=2).sum(axis=0) ** 4)
        return -len(np.unique(columns, axis=0)), float(aliasing)

    subsets = (np.sort(rng.permutation(array.shape[1])[:count]) for _ in range(_SUBSETS))
    return min((array[:, subset] for subset in subsets), key=faults)

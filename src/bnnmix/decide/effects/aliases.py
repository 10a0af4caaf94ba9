"""Which terms some rows cannot tell apart."""

from typing import NamedTuple

import numpy as np

from bnnmix.runtime.checks import Array

# Correlations: terms that are one; that are named beside any term; and beside one that the rows
# alone could not estimate.
_SAME, _CLOSE, _PARTLY = 0.999, 0.9, 0.3
_MOST_PARTIAL = 6


class Aliases(NamedTuple):
    """For each term that is reported, its position, and its row of `sums` and entry of `texts`.

    A row of `sums` adds up the coefficients of the terms that are one with it.
    """

    kept: list[int]
    sums: Array
    texts: list[str]


def find_aliases(matrix: Array, names: list[str], blocks: Array | None = None) -> Aliases:
    """From (rows, terms) columns. An earlier term stands for the later ones that equal it."""
    centred = matrix - matrix.mean(axis=0)
    sizes = np.linalg.norm(centred, axis=0)
    varies = sizes > 1e-9 * np.sqrt(len(matrix))
    unit = centred / np.where(varies, sizes, np.inf)
    correlations = unit.T @ unit
    same = np.abs(correlations) >= _SAME
    kept = [k for k in range(len(names)) if varies[k] and not same[k, :k].any()]
    if not kept:
        return Aliases([], np.zeros((0, len(names))), [])
    spans = np.diag(np.linalg.pinv(unit[:, kept], rtol=1e-6) @ unit[:, kept])
    between = np.zeros(len(names))
    if blocks is not None:
        members = blocks[:, None] == np.unique(blocks)
        between = ((members.T @ unit) ** 2 / members.sum(axis=0)[:, None]).sum(axis=0) ** 0.5
    texts = []
    for k, spanned in zip(kept, spans, strict=True):
        row_correlations, least = correlations[k], _CLOSE if spanned > 0.999 else _PARTLY
        words = [
            f"{'-' * bool(row_correlations[j] < 0)}{names[j]}"
            for j in np.flatnonzero(same[k])
            if j != k
        ]
        words += ["blocks"] * bool(between[k] >= _SAME)
        partial = [
            (abs(row_correlations[j]), names[j])
            for j in kept
            if j != k and abs(row_correlations[j]) >= least
        ]
        partial += [(between[k], "blocks")] * bool(_CLOSE <= between[k] < _SAME)
        partial.sort(key=lambda pair: -round(pair[0], 6))
        words += [f"{name} ({size:.0%})" for size, name in partial[:_MOST_PARTIAL]]
        words += [f"{len(partial) - _MOST_PARTIAL} more in part"] * (len(partial) > _MOST_PARTIAL)
        texts.append(", ".join(words or ["several others in part"] * bool(spanned <= 0.999)))
    ratios = np.sign(correlations[kept]) * sizes / sizes[kept, None]
    return Aliases(kept, np.where(same[kept], ratios, 0.0), texts)

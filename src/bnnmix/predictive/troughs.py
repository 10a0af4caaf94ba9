"""Which troughs of a mixture of random draws are real, and which are Monte Carlo ripples."""

import numpy as np

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime.checks import Array

# A trough is real if it is this deep, in nats and in standard errors. Among many ripples some are
# three errors deep by chance.
_DEPTH, _ERRORS = 0.1, 4.5
# Few draws can show one too, if it is all but empty and each side holds this much.
_EMPTY, _FEW_ERRORS, _MASS = 3.0, 2.0, 0.05


def without_ripples(row: Gaussians, draws: Array, turns: Array, heights: Array) -> Array:
    """From the ends, peaks and troughs in turn, those that are left when ripples are merged.

    `draws` numbers the draw behind each component, and `heights` are log densities at the turns.
    """
    count, kept = draws.max() + 1, list(range(len(turns)))
    shares = [np.bincount(draws, np.exp(row.log_terms(np.array([z]))[0]), count) for z in turns]
    below = row.tail(turns)

    def sureness(place: int) -> tuple[float, int]:
        """Of the trough at a place in `kept`, where 1 is enough; and its lesser peak's place."""
        before, left, trough, right, after = kept[place - 2 : place + 3]
        peak = min(left, right, key=heights.__getitem__)
        gaps, depth = shares[peak] - shares[trough], heights[peak] - heights[trough]
        errors = gaps.sum() / (gaps.std() * np.sqrt(count) + 1e-300)
        heavy = min(below[trough] - below[before], below[after] - below[trough]) >= _MASS
        plain = min(depth / _DEPTH, errors / _ERRORS)
        empty = min(depth / _EMPTY, errors / _FEW_ERRORS) * heavy
        return max(plain, empty), place - 1 if peak == left else place + 1

    while len(kept) > 3:
        (least, peak), trough = min((sureness(k), k) for k in range(2, len(kept) - 1, 2))
        if least >= 1:
            break
        # Of the two troughs beside the peak that goes, the deeper stays.
        other = 2 * peak - trough
        if 0 < other < len(kept) - 1 and heights[kept[trough]] < heights[kept[other]]:
            trough = other
        del kept[min(peak, trough) : max(peak, trough) + 1]
    return turns[kept]

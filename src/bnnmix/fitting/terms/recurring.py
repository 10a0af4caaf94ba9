"""Settings that recur in a table of classes. Each is a level, with a shift of its own.

Where the same inputs come again and again, their earlier classes say more of the next than a smooth
function can. The shifts' size is inferred, so they vanish where that is not so.
"""

import numpy as np

from bnnmix.fitting.targets.copies import row_identities
from bnnmix.runtime.checks import Array

# Only rows that share a setting show how large the shifts are, so this many must, and this share.
# With a smaller share, shifts fitted to a few pasted copies would blur every other row.
_FEWEST_REPEATS, _LEAST_SHARE = 20, 0.15
# Each setting adds a weight for every class to every draw.
_MOST_WEIGHTS = 6000


def recurring_settings(encoded: Array, classes: int) -> Array | None:
    """Every distinct row, in the order that `find_settings` needs; or None if too few recur."""
    first = np.unique(row_identities(encoded), return_index=True)[1]
    repeats = len(encoded) - len(first)
    if repeats < max(_FEWEST_REPEATS, _LEAST_SHARE * len(encoded)):
        return None
    if len(first) * classes > _MOST_WEIGHTS:
        return None
    return encoded[first][np.argsort(_keys(encoded[first]))]


def find_settings(settings: Array, encoded: Array) -> Array:
    """Each row's position among the settings, or −1."""
    if not len(settings):
        return np.full(len(encoded), -1)
    places = np.minimum(np.searchsorted(_keys(settings), _keys(encoded)), len(settings) - 1)
    return np.where((settings[places] == encoded).all(axis=1), places, -1)


def _keys(encoded: Array) -> Array:
    """Each row's bytes as one value that can be sorted. Adding 0 turns −0 into 0."""
    rows = np.ascontiguousarray(encoded + 0.0)
    return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()

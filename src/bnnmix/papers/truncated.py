"""log L as equation 8 has it, and with only the first min(n, p) terms of equation 20.

The second is what a thin SVD gives. It drops the part of y outside the features' span, so it is
no likelihood. It is drawn only because it shows the pattern that the paper reports.
"""

import numpy as np
from scipy import special

import bnnmix as bm
from bnnmix.papers import setting
from bnnmix.posterior.base import SIGNIFICANT_WEIGHT
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State


def log_likelihoods(features: Array, y: Array, noise_var: float) -> dict[str, Array]:
    """Both variants for (J, n, p) features, each up to a constant."""
    basis, values, _ = np.linalg.svd(features / np.sqrt(features.shape[2]), full_matrices=False)
    along, variances = (y @ basis) ** 2, values**2 + noise_var
    thin = -(along / variances + np.log(variances)).sum(axis=1) / 2
    return {"equation 8": thin - (y @ y - along.sum(axis=1)) / (2 * noise_var), "truncated": thin}


def both_variants(d: int, n: int, p: int, count: int, seed: int, teacher: str) -> State:
    X, y, *_ = setting.data(teacher, seed, d, n)
    features = bm.PriorDraws(setting.network(d, p), count, seed)[:].features(X)
    rows = [
        {
            "seed": seed,
            "variant": name,
            "d": d,
            "n": n,
            "p": p,
            "count": count,
            "significant": int(np.sum(special.softmax(log_l) > SIGNIFICANT_WEIGHT)),
            "spread": log_l.std() / n,
        }
        for name, log_l in log_likelihoods(features, y, setting.NOISE_VAR).items()
    ]
    return {"rows": rows}

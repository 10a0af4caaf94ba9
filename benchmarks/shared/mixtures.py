"""Made-up references for the audit."""

import numpy as np

import bnnmix as bm


def mixture(components, rows=5, wider=1.0, **support):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(rows, components)) * (components > 1)
    stds = rng.uniform(0.2, 0.8, (rows, components))
    centre = means.mean(axis=1, keepdims=True)
    return bm.Mixture(
        np.ones(components), centre + wider * (means - centre), wider * stds, **support
    )

"""Whether a run's measured result will meet the constraints on targets, noise included."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnmix.decide.constraints import Constraint
from bnnmix.decide.goals import Objective
from bnnmix.decide.specs import noise_correlations
from bnnmix.fitting.draws import Functions
from bnnmix.fitting.model import FittedModel
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_REPEATS, _BLOCK = 64, 16
# In deviations of the results: how far past an inferred end a constraint is tried.
_BEYOND = np.geomspace(1e-6, 1e6, 49)


def passes(
    model: FittedModel,
    objective: Objective,
    functions: Functions,
    runs: pd.DataFrame,
    doubts: list[str],
    seed: int,
) -> Array:
    """(repeats, draws, runs): whether each of some simulated measurements passes."""
    if not objective.constraints:
        return np.ones((1, functions.count, len(runs)), bool)
    rng, passed = np.random.default_rng([seed, 3]), []
    outputs = list(range(len(model.target_names)))
    roots = np.linalg.cholesky(noise_correlations(model, functions, outputs, seed))
    parts = [part for constraint in objective.constraints for part in constraint.parts()]
    for block in spans(len(runs), _BLOCK):
        rows = runs.iloc[block]
        results = _measured(model, functions, rows, roots, rng)
        met = []
        for part in parts:
            columns = results | part.columns_of(rows, part.names - set(results))
            met.append(
                np.broadcast_to(part.violation(columns) == 0, results[objective.names[0]].shape)
            )
            found = _only_inferred(model, objective, part, columns, met[-1])
            doubts += [doubt for doubt in found if doubt not in doubts]
        passed.append(np.all(met, axis=0))
    return np.concatenate(passed, axis=-1)


def _measured(
    model: FittedModel,
    functions: Functions,
    rows: pd.DataFrame,
    roots: Array,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """Each target's (repeats, draws, rows) recorded values."""
    latent, results = functions.latent(rows), {}
    # Each target's own noise is put in the order of correlated normals (Iman and Conover, 1982).
    normals = rng.standard_normal((_REPEATS, len(latent), latent.shape[2]))
    ranks = np.vecdot(normals[:, :, None], roots).argsort(axis=0).argsort(axis=0)
    # The targets share these, or the chance in each one's sample would blur a close correlation.
    shape = _REPEATS, len(latent), 1, 1
    levels, standard = rng.random(shape), rng.standard_normal(shape)
    for k, noise in enumerate(functions.noise(rows)):
        component = (levels > noise.weights.cumsum(axis=-1)[..., :-1]).sum(axis=-1, keepdims=True)
        means, stds = (
            np.take_along_axis(x[None], component, -1) for x in (noise.means, noise.stds)
        )
        errors = np.sort((means + stds * standard)[..., 0], axis=0)
        z = latent[..., k] + np.take_along_axis(errors, ranks[..., k, None], axis=0)
        results[model.target_names[k]] = model.supports[k].observe(z)
    return results


def _only_inferred(
    model: FittedModel,
    objective: Objective,
    part: Constraint,
    columns: dict[str, Array],
    met: Array,
) -> Iterator[str]:
    """A doubt where the verdict is certain up to an inferred end, and changes beyond it."""
    verdict, certain = met[0, 0], (met == met[0, 0]).all(axis=(0, 1))
    one = {name: own[0, 0] if own.ndim == 3 else own for name, own in columns.items()}
    for name, support, scale in zip(objective.names, model.supports, objective.scales, strict=True):
        for side in (-1, 1) if name in part.names else ():
            if doubt := support.only_inferred(support.ends[side > 0], side):
                tried = one | {name: _past_the_end(support, side, scale)[:, None]}
                same = (part.violation(tried) == 0) == verdict
                if (certain & same[0] & ~same.all(axis=0)).any():
                    yield f"For the constraint {part.text!r}, p_feasible is not known. {doubt}"


def _past_the_end(support: Support, side: int, scale: float) -> Array:
    """The last value that can be recorded, and then some that cannot."""
    end, reached = support.ends[side > 0], np.isfinite(support.z_ends[side > 0])
    return np.asarray(end + side * scale * np.r_[0 if reached else -1e-9, _BEYOND])

"""Equally weighted posterior draws, from a scan of the prior that is long enough to give them."""

import numpy as np

from bnnmix.candidates.prior import PriorDraws
from bnnmix.inference.data import ConditionedCandidates, Data
from bnnmix.inference.exact.posterior import ExactPosterior, exact
from bnnmix.inference.sampling.agreement import Forecasts
from bnnmix.inference.sampling.draws import Draws
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.run import Provenance
from bnnmix.model.network import Network, feature_count, weight_count
from bnnmix.posterior.fitted import batch_size
from bnnmix.predictive.gaussians import log_sum_exp, resample
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import TrustWarning, muted
from bnnmix.runtime.parallel import spans

# The scan is used if it can reach the first effective size, and aims at the second.
_LEAST_EFFECTIVE, _EFFECTIVE = 2000, 6000
_WORK, _MOST_SCANNED, _PILOT_SHARE = 4e9, 8_000_000, 0.01
_RUNS, _DRAWS, _TRACED_ROWS = 16, 4096, 100


def resampled_scan(
    network: Network, data: Data, seed: int, effort: float, how: Execution
) -> SampledPosterior | None:
    """None where too few prior draws carry weight. The noise must be known."""
    noise_var = data.row_noise if data.row_noise.any() else data.levels[0]

    def weigh(count: float) -> tuple[PriorDraws, ExactPosterior]:
        prior = PriorDraws(network, _RUNS * round(count / _RUNS), seed)
        with muted(TrustWarning):
            found = exact(
                prior, data.X, data.Y, noise_var, n_jobs=how.n_jobs, progress=how.progress
            )
        return prior, found

    each = len(data.X) * (weight_count(network) + feature_count(network) ** 2)
    most = min(_WORK * effort / each, _MOST_SCANNED * min(effort, 2))
    prior, found = weigh(max(1000, _PILOT_SHARE * most))
    share = found.effective_components / len(prior)
    if share * most < _LEAST_EFFECTIVE:
        return None
    if (needed := min(_EFFECTIVE * max(effort, 1) / share, most)) > len(prior):
        prior, found = weigh(needed)
    if found.effective_components < _LEAST_EFFECTIVE:  # the first scan was lucky
        return None
    # Draws stay in the scan's order, so each stretch of them is an independent run.
    chosen = np.repeat(*resample(found.weights, _DRAWS))
    batches = spans(_DRAWS, batch_size(network, len(data.X)))
    draws = Draws.join([_conditioned(prior, chosen[batch], data) for batch in batches])
    runs = found.log_likelihoods.reshape(_RUNS, -1)
    evidences = log_sum_exp(runs) - np.log(runs.shape[1])
    run = Provenance(
        "scan", _RUNS, found.noise_by_row, False, log_evidences=evidences, data=(data.X, data.Y)
    )
    return SampledPosterior(draws, run)


def _conditioned(prior: PriorDraws, chosen: Array, data: Data) -> Draws:
    levels = np.full(len(chosen), data.levels[0])
    given = ConditionedCandidates(prior.network, *prior.weights_at(chosen), data, levels)
    fitted = given.fitted()
    forecasts = Forecasts.of(fitted, data.X[:: 1 + len(data.X) // _TRACED_ROWS], False)
    trace = {
        "log_l": given.log_likelihoods(),
        "prediction": forecasts.means,
        "prediction_var": forecasts.variances,
        "left_out": given.left_out_log_densities().astype(np.float32),
    }
    return Draws(fitted, trace)

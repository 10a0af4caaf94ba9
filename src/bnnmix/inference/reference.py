"""A posterior that is certified only if two independent methods agree on its predictions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.prior import PriorDraws
from bnnmix.inference.exact.posterior import ExactPosterior, exact
from bnnmix.inference.sampling.agreement import Forecasts, Gap, probe_rows
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.diagnostics import Check, has_mixed
from bnnmix.inference.sampling.model import Arrays, Model
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.sample import run_chains
from bnnmix.model.network import Network, feature_count, weight_count
from bnnmix.model.noise import Noise
from bnnmix.model.scales import Scales
from bnnmix.posterior.fitted import Fitted
from bnnmix.predictive.gaussians import resample
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import TrustWarning, announce, muted

# In probability: the most by which the methods may differ, and the result's own standard error.
_TOLERANCE, _PRECISION = 0.06, 0.025
_EVIDENCE_TOLERANCE = 0.3
# In rows × weights. Above the first, SMC gets fewer particles; above the second it is too slow.
_TINY, _SMC_REACH = 500, 20_000
_RUNS, _PARTICLES, _FEWEST_PARTICLES = 16, 256, 64
# The scan is a witness if it can reach the first effective size, and aims at the second.
_LEAST_EFFECTIVE, _EFFECTIVE = 1500, 4000
_SCAN_WORK, _MOST_SCANNED, _RESAMPLED = 4e9, 8_000_000, 8192


def reference(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike | None = None,
    seed: int = 0,
    *,
    at: ArrayLike | None = None,
    effort: float = 1.0,
    noise: Noise | None = None,
    scales: Scales | None = None,
    likelihood: str = "gaussian",
    n_jobs: int | None = None,
    progress: bool = True,
) -> SampledPosterior:
    """Sample the posterior by one method, and check its predictions against another's.

    The draws come from sequential Monte Carlo, which crosses between modes. The check is the exact
    scan where enough prior draws carry weight, and otherwise NUTS. Where rows × weights exceeds
    20,000, the draws come from NUTS, and the check is many chains of MCLMC.

    `diagnostics.converged` is true only if no predicted probability differs by more than 0.06.
    Otherwise there is a warning that says where the two differ.

    Args:
        at: Rows at which they must agree, beside those that are chosen in and around the data.
        effort: Multiplies the work of both methods.

    The other arguments are those of `sample`.
    """
    model, arrays = build_model(network, X, y, noise_var, noise, scales, 1.0, likelihood)
    probes = probe_rows(arrays.data.X)
    if at is not None:
        probes = np.vstack([checks.inputs(at, network.inputs, "at"), probes])
    effort, how = checks.number("effort", effort), Execution(n_jobs, progress)
    samplers = _Samplers(model, arrays, checks.integer("seed", seed, 0), effort, how)
    size, scan = len(arrays.data.X) * weight_count(network), None
    if size > _SMC_REACH or model.likelihood.explicit_size:
        draws, witness = samplers.nuts(4, 600), samplers.many_chains()
    else:
        draws = samplers.smc(size)
        if noise_var is not None and noise is None and scales is None:
            scan = _scan(network, arrays.data.X, y, noise_var, seed, effort, how)
        witness = scan or _Witness("NUTS", samplers.nuts(8, 1000).draws.fitted)
    posterior = draws.with_check(_judge(draws, witness, probes))
    announce(posterior.doubts)
    return posterior


class _Witness(NamedTuple):
    name: str
    fitted: Fitted
    weights: Array | None = None
    log_evidence: float | None = None


@dataclass(frozen=True)
class _Samplers:
    model: Model
    arrays: Arrays
    seed: int
    effort: float
    how: Execution

    def smc(self, size: int) -> SampledPosterior:
        # Few weights need many particles, to weigh their modes; many need long moves instead.
        particles = max(_PARTICLES * min(1, (_TINY / size) ** 0.5), _FEWEST_PARTICLES)
        moves = round(3 * _PARTICLES / particles * max(self.effort, 1) ** 0.5)
        particles *= min(self.effort, self.effort**0.5)
        return self._run("smc", _RUNS, moves, 16 * max(1, round(particles / 16)))

    def nuts(self, chains: int, steps: int) -> SampledPosterior:
        steps = max(40, round(steps * self.effort))
        return self._run("nuts", chains, steps, min(steps // 2, 1000))

    def many_chains(self) -> _Witness:
        chains = self._run("mclmc", _RUNS, max(600, round(12_000 * self.effort)), 120)
        return _Witness(f"{_RUNS} chains of MCLMC", chains.draws.fitted)

    def _run(self, method: str, chains: int, steps: int, draws: int) -> SampledPosterior:
        # Each method has a seed of its own, so that no two start from the same prior draws.
        seed = 3 * self.seed + ("smc", "nuts", "mclmc").index(method)
        return run_chains(self.model, self.arrays, method, seed, chains, steps, draws, self.how)


def _scan(
    network: Network,
    X: Array,
    y: ArrayLike,
    noise_var: ArrayLike,
    seed: int,
    effort: float,
    how: Execution,
) -> _Witness | None:
    """Importance sampling from the prior, or None where too few of its draws carry weight."""

    def weigh(count: float) -> ExactPosterior:
        draws = PriorDraws(network, round(count), seed)
        with muted(TrustWarning):
            return exact(
                draws, X, y, noise_var, tolerance=1e-3, n_jobs=how.n_jobs, progress=how.progress
            )

    each = len(X) * (weight_count(network) + feature_count(network) ** 2)
    most = min(_SCAN_WORK * effort / each, _MOST_SCANNED * min(effort, 2))
    scan = weigh(max(1000, most / 40))
    share = scan.effective_components / len(scan.weights)
    if share * most < _LEAST_EFFECTIVE:
        return None
    if (needed := min(_EFFECTIVE * max(effort, 1) / share, most)) > len(scan.weights):
        scan = weigh(needed)
    if scan.effective_components < _LEAST_EFFECTIVE / 2:  # the first scan was lucky
        return None
    chosen, counts = resample(scan.shares, _RESAMPLED)
    name = f"a scan of {len(scan.weights):,} prior draws"
    return _Witness(name, scan.members(chosen), counts, scan.log_evidence)


def _judge(draws: SampledPosterior, witness: _Witness, probes: Array) -> Check:
    ours, own = Forecasts.of(draws.draws.fitted, probes, draws.gives_logits), draws.diagnostics
    gap = Gap.between(
        ours, Forecasts.of(witness.fitted, probes, draws.gives_logits, witness.weights)
    )
    both, problems = f"{draws.method.upper()} and {witness.name}", []
    if gap.size > _TOLERANCE:
        problems.append(
            f"{both} disagree: {gap.in_words(probes)}. One of them has not "
            "converged, so this is no reference yet. Raise effort."
        )
    elif (error := ours.error(own.chains)) > _PRECISION:
        problems.append(
            f"{both} agree, but perhaps by chance: a predicted probability has a standard error "
            f"of {error:.3f}. Raise effort."
        )
    elif not (own.problems or has_mixed(own)):
        problems.append(f"{both} agree, but the first has not fully mixed. Raise effort.")
    if witness.log_evidence is not None and draws.log_evidence is not None:
        allowed = max(_EVIDENCE_TOLERANCE, 4 * (draws.log_evidence_error or 0.0))
        if abs(draws.log_evidence - witness.log_evidence) > allowed:
            problems.append(
                f"{both} disagree on the log evidence, {draws.log_evidence:.2f} against "
                f"{witness.log_evidence:.2f}, so one may have missed a mode. Raise effort."
            )
    return Check(witness.name, gap.size, tuple(problems))

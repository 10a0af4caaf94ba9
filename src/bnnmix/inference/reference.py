"""A posterior that is certified only if two independent methods agree on its predictions."""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.given import Candidates
from bnnmix.candidates.prior import PriorDraws
from bnnmix.inference.exact.posterior import exact
from bnnmix.inference.sampling.agreement import Forecasts, Gap, probe_rows
from bnnmix.inference.sampling.diagnostics import Check, Diagnostics
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.sample import sample
from bnnmix.model.network import Network, feature_count, weight_count
from bnnmix.model.noise import Noise
from bnnmix.model.scales import Scales
from bnnmix.posterior.base import Posterior
from bnnmix.predictive.gaussians import resample
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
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
    checks.instance("network", network, Network)
    inputs = network.check_inputs(X)
    probes = probe_rows(inputs)
    if at is not None:
        probes = np.vstack([checks.inputs(at, network.inputs, "at"), probes])
    checks.integer("seed", seed, 0)
    methods = _Methods(
        network, inputs, y, noise_var, noise, scales, likelihood, seed, n_jobs, progress
    )
    with muted(TrustWarning):
        draws, witness = methods.pair(checks.number("effort", effort))
    posterior = _Checked.from_state(draws.to_state())
    posterior.check = _judge(draws, witness, probes)
    announce(posterior.doubts)
    return posterior


class _Checked(SampledPosterior):
    check: Check

    @functools.cached_property
    def diagnostics(self) -> Diagnostics:
        own, check = super().diagnostics, self.check
        problems = own.problems + check.problems
        return replace(own, problems=problems, checked_against=check.against, gap=check.gap)


class _Witness(NamedTuple):
    name: str
    posterior: Posterior
    log_evidence: float | None = None


@dataclass(frozen=True)
class _Methods:
    """One problem, and each way to solve it."""

    network: Network
    X: Array
    y: ArrayLike
    noise_var: ArrayLike | None
    noise: Noise | None
    scales: Scales | None
    likelihood: str
    seed: int
    n_jobs: int | None
    progress: bool

    def pair(self, effort: float) -> tuple[SampledPosterior, _Witness]:
        size = len(self.X) * weight_count(self.network)
        if size > _SMC_REACH or (self.noise is not None and self.noise.components > 1):
            steps = max(40, round(600 * effort))
            draws = self._sample("nuts", 4, steps, steps // 2)
            chains = self._sample("mclmc", 16, 20 * steps, max(8, steps // 5))
            return draws, _Witness("16 chains of MCLMC", chains)
        # Few weights need many particles, to weigh their modes; many need long moves instead.
        particles = max(_PARTICLES * min(1, (_TINY / size) ** 0.5), _FEWEST_PARTICLES)
        moves = round(3 * _PARTICLES / particles * max(effort, 1) ** 0.5)
        particles *= min(effort, effort**0.5)
        draws = self._sample("smc", _RUNS, moves, 16 * max(1, round(particles / 16)))
        steps = max(40, round(1000 * effort))
        witness = self._scan(effort)
        return draws, witness or _Witness("NUTS", self._sample("nuts", 8, steps, steps // 2))

    def _sample(self, method: str, chains: int, steps: int, draws: int) -> SampledPosterior:
        # Each method has a seed of its own, so that no two start from the same prior draws.
        seed = 3 * self.seed + ("smc", "nuts", "mclmc").index(method)
        return sample(
            self.network,
            self.X,
            self.y,
            self.noise_var,
            method,
            seed,
            noise=self.noise,
            scales=self.scales,
            likelihood=self.likelihood,
            chains=chains,
            steps=steps,
            draws=draws,
            n_jobs=self.n_jobs,
            progress=self.progress,
        )

    def _scan(self, effort: float) -> _Witness | None:
        """Importance sampling from the prior, or None where it does not reach."""
        if self.noise_var is None or self.noise or self.scales:
            return None
        network = self.network
        solve = functools.partial(
            exact,
            X=self.X,
            y=self.y,
            noise_var=self.noise_var,
            n_jobs=self.n_jobs,
            progress=self.progress,
        )
        each = len(self.X) * (weight_count(network) + feature_count(network) ** 2)
        most = min(_SCAN_WORK * effort / each, _MOST_SCANNED * min(effort, 2))
        draws = PriorDraws(network, max(1000, round(most / 40)), self.seed)
        scan = solve(draws)
        share = scan.effective_components / len(draws)
        if share * most < _LEAST_EFFECTIVE:
            return None
        if (needed := round(min(_EFFECTIVE * max(effort, 1) / share, most))) > len(draws):
            draws = PriorDraws(network, needed, self.seed)
            scan = solve(draws)
        if scan.effective_components < _LEAST_EFFECTIVE / 2:  # the first scan was lucky
            return None
        chosen, counts = resample(scan.weights, _RESAMPLED)
        kept = Candidates(network, *draws.weights_at(chosen), counts, trained=True)
        return _Witness(f"a scan of {len(draws):,} prior draws", solve(kept), scan.log_evidence)


def _judge(draws: SampledPosterior, witness: _Witness, probes: Array) -> Check:
    ours = Forecasts.of(draws, probes)
    gap = Gap.between(ours, Forecasts.of(witness.posterior, probes))
    both, problems = f"{draws.method.upper()} and {witness.name}", []
    if gap.size > _TOLERANCE:
        problems.append(
            f"{both} disagree: {gap.in_words(probes, draws.outputs)}. One of them has not "
            "converged, so this is no reference yet. Raise effort."
        )
    elif (error := ours.error(draws.diagnostics.chains)) > _PRECISION:
        problems.append(
            f"{both} agree, but perhaps by chance: a predicted probability has a standard error "
            f"of {error:.3f}. Raise effort."
        )
    if witness.log_evidence is not None and draws.log_evidence is not None:
        allowed = max(_EVIDENCE_TOLERANCE, 4 * (draws.log_evidence_error or 0.0))
        if abs(draws.log_evidence - witness.log_evidence) > allowed:
            problems.append(
                f"{both} disagree on the log evidence, {draws.log_evidence:.2f} against "
                f"{witness.log_evidence:.2f}, so one may have missed a mode. Raise effort."
            )
    return Check(witness.name, gap.size, tuple(problems))

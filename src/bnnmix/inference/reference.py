"""A posterior that is certified only if two independent methods agree on its predictions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.given import Candidates
from bnnmix.inference.challenge import challenge, starts_of
from bnnmix.inference.data import Data
from bnnmix.inference.resampled import resampled_scan
from bnnmix.inference.sampling.agreement import Forecasts, Gap, probe_rows
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.diagnostics import CrossCheck, has_mixed
from bnnmix.inference.sampling.job import Job
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.sample import run_chains
from bnnmix.model.network import Network, weight_count
from bnnmix.model.noise import Noise
from bnnmix.model.scales import Scales
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import announce

NAMES = {"scan": "the exact scan", "smc": "SMC", "nuts": "NUTS", "mclmc": "MCLMC"}
# In probability: the methods may differ by four standard errors of the check, held to this range.
_TOLERANCES = 0.06, 0.1
# The most that the result's own standard error may be.
_PRECISION = 0.025
_EVIDENCE_TOLERANCE = 0.3
# In rows × weights. Above the first, SMC gets fewer particles; above the second it is too slow.
_TINY, _SMC_REACH = 500, 20_000
_GRADES = {"scan": "scan", "smc": "tempered"}
_ONLY_LOCAL = (
    "Only local chains were run, and a mode that all of them miss would not show, so this is not "
    "`converged`. To try starts of your own, such as trained networks, pass challengers."
)
_RUNS, _PARTICLES, _FEWEST_PARTICLES = 16, 256, 64


def reference(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike | None = None,
    seed: int = 0,
    *,
    at: ArrayLike | None = None,
    challengers: Candidates | None = None,
    effort: float = 1.0,
    noise: Noise | None = None,
    scales: Scales | None = None,
    likelihood: str = "gaussian",
    n_jobs: int | None = None,
    progress: bool = True,
) -> SampledPosterior:
    """Sample the posterior by one method, and check its predictions against another's.

    Where enough prior draws carry weight, the draws are resampled from the exact scan, and checked
    against MCLMC or, failing that, sequential Monte Carlo. Otherwise they come from SMC, and are
    checked against NUTS. Both the scan and SMC cross between modes. Where rows × weights exceeds
    20,000, the draws come from NUTS, and the check is many chains of MCLMC.

    If the two agree on every predicted probability, to within 0.06, or up to 0.1 if the check is
    that noisy, `diagnostics.certificate` says what was searched: "scan", "tempered" or "local".
    `diagnostics.converged` is true only for the first two. Otherwise a warning says why not.

    Args:
        at: Rows at which they must agree, beside those that are chosen in and around the data.
        challengers: Weights from which to start further chains. One that stays in a mode that was
            missed voids the certificate. If it fits far better, the draws come from there.
        effort: Multiplies the work of both methods.

    The other arguments are those of `sample`.
    """
    model, arrays = build_model(network, X, y, noise_var, noise, scales, 1.0, likelihood)
    probes = probe_rows(arrays.data.X)
    if at is not None:
        probes = np.vstack([network.check_inputs(at, "at"), probes])
    effort, how = checks.number("effort", effort), Execution(n_jobs, progress)
    seed = checks.integer("seed", seed, 0)
    samplers = _Samplers(model, arrays, seed, effort, how)
    starts = None if challengers is None else starts_of(challengers, network)
    size, scan = len(arrays.data.X) * weight_count(network), None
    plain = noise_var is not None and noise is None and scales is None and not network.terms
    if size <= _SMC_REACH and plain:
        scan = resampled_scan(network, Data.check(network, X, y, noise_var), seed, effort, how)
    if scan is not None:
        draws = scan
        # MCLMC starts at once, where SMC must be compiled, but it cannot weigh several modes.
        check = _judge(draws, samplers.many_chains(4500), probes, _TOLERANCES[0])
        if check.problems:
            check = _judge(draws, samplers.smc(size, _PARTICLES // 2), probes)
    elif size <= _SMC_REACH and not model.likelihood.explicit_size:
        draws = samplers.smc(size, _PARTICLES)
        check = _judge(draws, samplers.nuts(8, 1000), probes)
    else:
        draws, check = samplers.local(probes)
    if starts is not None:
        found = challenge(draws, starts, Job("", model, arrays, 0, 0, seed), probes, n_jobs)
        if found.winner is not None:
            draws, check = replace(samplers, initial=found.winner).local(probes)
            moved = f"{found.problems[0]} These draws start from there instead."
            check = check._replace(problems=(moved, *check.problems))
        elif found.problems:
            check = check._replace(problems=found.problems + check.problems, certificate=None)
    if check.certificate == "local":
        check = check._replace(problems=(*check.problems, _ONLY_LOCAL))
    posterior = draws.with_check(check)
    announce(posterior.doubts)
    return posterior


def confirmed_chains(
    arguments: dict[str, Any], at: Array, count: int, start: Candidates | None, effort: float = 1.0
) -> tuple[SampledPosterior, SampledPosterior]:
    """`count` draws of long NUTS chains, which are nearer to independent than SMC's particles.

    They are checked against SMC or, from a `start` or where SMC is too slow, against MCLMC. That
    witness comes second.
    """
    given: dict[str, Any] = {"noise_var": None} | arguments
    model, arrays = build_model(**given)
    initial = None if start is None else starts_of(start, model.network)[0]
    samplers = _Samplers(model, arrays, 0, effort, Execution(), initial)
    draws = samplers.run("nuts", 8, round(3 * count // 4 * max(effort, 1)), count // 8)
    local = start or len(arrays.data.X) * weight_count(model.network) > _SMC_REACH
    witness = (
        samplers.many_chains(12_000)
        if local
        else samplers.run("smc", 8, round(6 * max(effort, 1)), 96)
    )
    probes = at if local else np.vstack([at, probe_rows(arrays.data.X)])
    return draws.with_check(_judge(draws, witness, probes)), witness


@dataclass(frozen=True)
class _Samplers:
    model: Structure
    arrays: Arrays
    seed: int
    effort: float
    how: Execution
    initial: Array | None = None

    def local(self, probes: Array) -> tuple[SampledPosterior, CrossCheck]:
        draws = self.nuts(4, 600)
        return draws, _judge(draws, self.many_chains(12_000), probes)

    def smc(self, size: int, most: int) -> SampledPosterior:
        # Few weights need many particles, to weigh their modes; many need long moves instead.
        share = max(min(1, (_TINY / size) ** 0.5), _FEWEST_PARTICLES / _PARTICLES)
        moves = round(5 / share * max(self.effort, 1) ** 0.5)
        particles = most * share * min(self.effort, self.effort**0.5)
        return self.run("smc", _RUNS, moves, 16 * max(1, round(particles / 16)))

    def nuts(self, chains: int, steps: int) -> SampledPosterior:
        steps = max(40, round(steps * self.effort))
        return self.run("nuts", chains, steps, min(steps // 2, 1000))

    def many_chains(self, steps: int) -> SampledPosterior:
        if self.model.dimension < 2:  # too few for MCLMC
            return self.nuts(_RUNS, 400)
        return self.run("mclmc", _RUNS, max(600, round(steps * self.effort)), 100)

    def run(self, method: str, chains: int, steps: int, draws: int) -> SampledPosterior:
        # Each method has a seed of its own, so that no two start from the same prior draws.
        seed = 3 * self.seed + ("smc", "nuts", "mclmc").index(method)
        return run_chains(
            self.model,
            self.arrays,
            method,
            seed,
            chains,
            steps,
            draws,
            self.how,
            initial=self.initial,
        )


def _judge(
    draws: SampledPosterior, witness: SampledPosterior, probes: Array, most: float = _TOLERANCES[1]
) -> CrossCheck:
    ours, theirs = (Forecasts.of(p.draws.fitted, probes, p.gives_logits) for p in (draws, witness))
    gap, against = Gap.between(ours, theirs), NAMES[witness.method]
    both, problems = f"The two methods, {NAMES[draws.method]} and {against},", []
    if gap.size > np.clip(4 * theirs.error(witness.diagnostics.chains), _TOLERANCES[0], most):
        problems.append(
            f"{both} disagree: {gap.in_words(probes)}. One of them has not converged, so this is "
            "no reference yet. Raise effort."
        )
    elif (error := ours.error(draws.diagnostics.chains)) > _PRECISION:
        problems.append(
            f"{both} agree, but perhaps by chance: a predicted probability has a standard error "
            f"of {error:.3f}. Raise effort."
        )
    elif not (draws.diagnostics.problems or has_mixed(draws.diagnostics)):
        problems.append(f"{both} agree, but the first has not fully mixed. Raise effort.")
    if witness.log_evidence is not None and draws.log_evidence is not None:
        allowed = max(_EVIDENCE_TOLERANCE, 4 * (witness.log_evidence_error or 0.0))
        if abs(draws.log_evidence - witness.log_evidence) > allowed:
            problems.append(
                f"{both} disagree on the log evidence, {draws.log_evidence:.2f} against "
                f"{witness.log_evidence:.2f}, so one may have missed a mode. Raise effort."
            )
    grade = _GRADES.get(draws.method) or _GRADES.get(witness.method, "local")
    failed = problems or draws.diagnostics.problems
    return CrossCheck(against, gap.size, tuple(problems), None if failed else grade)

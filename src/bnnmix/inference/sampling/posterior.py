"""A posterior made of equally weighted draws, ours or anyone's."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.given import Candidates
from bnnmix.inference.sampling.agreement import Forecasts
from bnnmix.inference.sampling.arguments import Outcome, build_model
from bnnmix.inference.sampling.diagnostics import (
    CrossCheck,
    Diagnostics,
    diagnose,
    find_problems,
    mixing_by_place,
)
from bnnmix.inference.sampling.draws import Draws, condition
from bnnmix.inference.sampling.export import sampled_tree
from bnnmix.inference.sampling.job import Job
from bnnmix.inference.sampling.pareto import pareto_limit, smoothed_leave_one_out
from bnnmix.inference.sampling.restart_check import RunAll, restart_check, run_here
from bnnmix.inference.sampling.run import Provenance, SampledSource
from bnnmix.model.network import feature_blocks, last_hidden
from bnnmix.posterior.fitted import Fitted
from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.posterior.supports import restore_support, support_state
from bnnmix.posterior.weighted import CandidatePosterior
from bnnmix.predictive.gaussians import log_sum_exp
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Source
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import TrustWarning, announce, warn
from bnnmix.runtime.storage import State

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


class SampledPosterior(CandidatePosterior):
    """What `sample` and `from_draws` return. Draws are in order, chain after chain.

    Attributes:
        method: The sampler's name, or "given".
        log_evidence_error: The standard error of `log_evidence` over independent runs of smc.
    """

    kind = "sampled"

    def __init__(self, draws: Draws, run: Provenance, outcome: Outcome | None = None) -> None:
        self.draws, self._run, self._outcome = draws, run, outcome or Outcome()
        self.method, self._chains = run.method, run.chains
        self.noise_by_row, self.gives_logits = run.noise_by_row, run.gives_logits
        self.network, self.outputs = draws.fitted.network, draws.fitted.readout.mean.shape[1]
        self.weights = self.shares = np.full(len(draws.fitted), 1 / len(draws.fitted))
        self.log_evidence_error: float | None = None
        if (evidences := run.log_evidences) is not None:
            self.log_evidence = float(log_sum_exp(evidences) - np.log(run.chains))
            if run.chains > 1:
                self.log_evidence_error = float(evidences.std(ddof=1) / np.sqrt(run.chains))

    def predict(
        self,
        X: ArrayLike,
        noise: bool = True,
        *,
        noise_var: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Any:
        """As `Posterior.predict`. `groups` names each row's batch; any other is a new one."""
        inputs, batch = self.network.check_inputs(X), None
        if groups is not None:
            if self._outcome.batches is None or np.shape(groups) != (len(inputs),):
                raise ValueError("groups needs a label for each row, and a fit that had groups.")
            from bnnmix.tables.batches import batch_labels, batch_numbers

            batch = batch_numbers(batch_labels(groups, len(inputs)), self._outcome.batches)
        mixtures = self.mixtures(
            inputs, noise, self._known_noise(len(inputs), noise, noise_var), batch
        )
        if support := self._outcome.support:
            support = support if noise else support.unrounded()
            mixtures = [Mixture.from_source(mixture.source, support) for mixture in mixtures]
        return mixtures if self.outputs > 1 else mixtures[0]

    def sample_functions(self, count: int, seed: int = 0) -> Callable[[ArrayLike], Array]:
        functions, support = super().sample_functions(count, seed), self._outcome.support
        return (lambda X: np.clip(functions(X), *support.ends)) if support else functions

    @property
    def candidates(self) -> Candidates:
        """The draws of the inner weights. Any input scales are part of the first layer.

        They are marked as `trained`, so that `exact` does not count the data again.
        """
        fitted = self.draws.fitted
        return Candidates(self.network, fitted.layers, fitted.biases, trained=True)

    def coefficients(self, seed: int = 0) -> Array:
        """Each draw's coefficients of the network's terms, drawn from its readout.

        Returns:
            Shape (draws, columns), or (draws, columns, outputs), with the columns term after term.
            With batches, these are the coefficients around which the batches vary.
        """
        readout = self.draws.fitted.readout
        rng = np.random.default_rng(checks.integer("seed", seed, 0))
        normals = rng.standard_normal(readout.mean.shape)[..., None, :]
        drawn = (readout.mean + readout.deviations(normals)[..., 0, :]) * self.draws.fitted.units
        coefficients = drawn[..., np.flatnonzero(feature_blocks(self.network) > 0)].mT
        return coefficients if self.outputs > 1 else coefficients[..., 0]

    @property
    def log_likelihoods(self) -> Array:
        """log L of each draw; with several noise components, jointly with its labels."""
        return self.draws.trace["log_l"].copy()

    @functools.cached_property
    def diagnostics(self) -> Diagnostics:
        found, (against, gap, problems, grade) = self._judged(diagnose), self._run.check
        checked: State = {"checked_against": against, "gap": gap, "certificate": grade}
        return replace(found, problems=found.problems + problems, **checked)

    def diagnose(self, X: ArrayLike) -> "pd.DataFrame":
        """How well the chains have mixed in their predictions at each of these rows.

        Returns:
            A line for each row, or each output and row: `rhat`, `ess`, `disagreement` (the share
            of the predictive variance between chains), and whether the chains have `mixed` there.
            Chains that all share one mode mix well; `diagnostics.converged` allows for that.
        """
        import pandas as pd

        inputs = self.network.check_inputs(X)
        forecasts = Forecasts.of(self.draws.fitted, inputs, self.gives_logits)
        places = mixing_by_place(*forecasts.by_chain(self._chains))
        levels = {"output": range(self.outputs), "row": range(len(inputs))}
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        return pd.DataFrame(places._asdict(), index if self.outputs > 1 else index.droplevel())

    def _judged(self, judge: Callable[[dict[str, Array], str, int, int, float | None], T]) -> T:
        if "prediction" not in self.draws.trace:
            raise ValueError("Diagnosing needs the training rows, and this was saved without them.")
        run, first = self._run, self.draws.fitted.layers[0]
        trace = self._by_chain() | {"weights": first.reshape(run.chains, -1, *first.shape[1:])}
        return judge(trace, run.method, run.failed_steps, run.total_steps, self.log_evidence_error)

    def with_draws(self, draws: Draws) -> "SampledPosterior":
        return SampledPosterior(draws, self._run, self._outcome)

    def with_check(self, check: CrossCheck) -> "SampledPosterior":
        return SampledPosterior(self.draws, replace(self._run, check=check), self._outcome)

    def leave_one_out(self) -> LeaveOneOut:
        """Pareto-smoothed scores for the training rows. It warns when they are unreliable."""
        if "left_out" not in self.draws.trace:
            raise ValueError(
                "Leave-one-out needs the training rows, and this was saved without them. Refit."
            )
        scores = smoothed_leave_one_out(self.draws.trace["left_out"])
        limit = pareto_limit(len(self.weights))
        doubtful = np.mean(np.asarray(scores.pareto_k) > limit)
        if doubtful > 0.05:
            warn(
                f"Leave-one-out is unreliable for {doubtful:.0%} of the rows (Pareto k above "
                f"{limit:.2f}), and its score is probably too good. Score held-out rows.",
                TrustWarning,
            )
        return scores

    def to_arviz(self, seed: int = 0) -> Any:
        """An ArviZ `DataTree` of the weights, predictions, log L and the sampler's statistics.

        Unless it came from a file, it also has the data, and a new result at each training row
        from each draw: of the average batch, with no known noise by row, and not rounded.
        """
        run, seed = self._run, checks.integer("seed", seed, 0)
        given = self.draws.fitted, self.draws.trace, run.chains
        return sampled_tree(*given, run.data, run.gives_logits, seed)

    def _by_chain(self) -> dict[str, Array]:
        return {
            name: values.reshape(self._chains, len(values) // self._chains, *values.shape[1:])
            for name, values in self.draws.trace.items()
        }

    @functools.cached_property
    def doubts(self) -> tuple[str, ...]:  # type: ignore[override]
        found = self._judged(find_problems) if "prediction" in self.draws.trace else ()
        return found + self._run.check.problems

    def _source(
        self, X: Array, output: int, noise: bool, known_noise: Array, groups: Array | None
    ) -> Source:
        source = super()._source(X, output, noise, known_noise, groups)
        source = replace(source, sampler=(self.method, self._chains))
        return SampledSource(**vars(source), diagnostics=lambda: self.diagnostics)

    def mixtures(
        self, X: Array, noise: bool, known_noise: Array, batch: Array | None = None
    ) -> list[Mixture]:
        known = np.broadcast_to(known_noise, (len(X), self.outputs))
        sources = (self._source(X, i, noise, known[:, i], batch) for i in range(self.outputs))
        return [Mixture.from_source(source) for source in sources]

    def members(self, index: Array | slice) -> Fitted:
        return self.draws.fitted[index]

    def to_state(self) -> State:
        run, support = self._run, self._outcome.support
        return {
            "fitted": self.draws.fitted.to_state(),
            "trace": self.draws.trace,
            "run": {
                "method": run.method,
                "chains": run.chains,
                "noise_by_row": run.noise_by_row,
                "gives_logits": run.gives_logits,
                "failed_steps": run.failed_steps,
                "total_steps": run.total_steps,
                "log_evidences": run.log_evidences,
                "check": run.check._asdict(),
            },
            "supports": support and [support_state(support)],
            "batches": self._outcome.batches,
        }

    def without_data(self, state: State) -> State:
        # Predictions at the training rows would give their targets away.
        private = ("left_out", "prediction", "prediction_var", "terms")
        trace = {name: array for name, array in state["trace"].items() if name not in private}
        return state | {"trace": trace}

    @classmethod
    def from_state(cls, state: State) -> Self:
        names = "method chains noise_by_row gives_logits failed_steps total_steps log_evidences"
        stored = state["run"]["check"]
        check = CrossCheck(**stored | {"problems": tuple(stored["problems"])})
        run = replace(Provenance(*(state["run"][name] for name in names.split())), check=check)
        support = restore_support(state["supports"][0]) if state["supports"] else None
        draws = Draws(Fitted.from_state(state["fitted"]), state["trace"])
        return cls(draws, run, Outcome(support, state["batches"]))


def with_restart_check(
    posterior: SampledPosterior, job: Job, run_all: RunAll = run_here
) -> SampledPosterior:
    """The posterior, checked for missed modes if its chains have mixed."""
    check = restart_check(posterior.draws, posterior.diagnostics, job, run_all)
    return posterior.with_check(check) if check else posterior


def from_draws(
    candidates: Candidates,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike,
    *,
    chains: int = 1,
    temperature: float = 1.0,
) -> SampledPosterior:
    """Give someone else's posterior draws of the inner weights their exact readouts.

    The draws have already seen the data, so they get equal weights, whatever their `prior`.

    Args:
        chains: How many chains of equal length the draws hold, one after another.
        temperature: The temperature at which they were drawn.
    """
    checks.instance("candidates", candidates, Candidates)
    checks.floats("noise_var", noise_var)
    if any(term.spread for term in candidates.network.terms):
        raise ValueError(
            "The candidates do not hold the terms' inferred scales. Give each term spread=0, or "
            "use log_density(...).posterior(positions)."
        )
    if len(candidates) % checks.integer("chains", chains):
        raise ValueError(f"chains must divide the {len(candidates)} draws evenly, not be {chains}.")
    model, arrays = build_model(candidates.network, X, y, noise_var, temperature=temperature)
    latent, network = model.likelihood.first_latent(arrays.data), candidates.network

    def one(j: int) -> Draws:
        layers, biases = ([array[j] for array in a] for a in (candidates.layers, candidates.biases))
        with np.errstate(over="ignore", invalid="ignore"):  # the regression reports it
            hidden = last_hidden(network, layers, biases, arrays.data.X)
            view = model.view(np.zeros(model.dimension), arrays, np, hidden)
        return condition(model, arrays, (layers, biases), view, latent)

    draws = Draws.join([one(j) for j in range(len(candidates))])
    posterior = SampledPosterior(draws, Provenance.of(model, arrays, "given", chains))
    posterior = with_restart_check(
        posterior, Job("given", model, arrays, 0, len(candidates) // chains, 0)
    )
    if chains > 1:
        announce(posterior.doubts)
    return posterior

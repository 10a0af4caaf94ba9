"""A posterior made of equally weighted draws, ours or anyone's."""

import functools
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.given import Candidates
from bnnmix.inference.sampling.diagnostics import (
    PARETO_LIMIT,
    Diagnostics,
    diagnose,
    smoothed_leave_one_out,
)
from bnnmix.inference.sampling.draws import Draws, condition
from bnnmix.inference.sampling.model import Parameters, build_model
from bnnmix.posterior.fitted import Fitted
from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.posterior.weighted import CandidatePosterior
from bnnmix.predictive.gaussians import log_sum_exp
from bnnmix.predictive.source import Source
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import TrustWarning, announce, warn
from bnnmix.runtime.storage import State


class SampledPosterior(CandidatePosterior):
    """What `sample` and `from_draws` return. Draws are in order, chain after chain.

    Attributes:
        method: The sampler's name, or "given".
        log_evidence_error: The standard error of `log_evidence` over independent runs of smc.
    """

    kind = "sampled"

    def __init__(
        self,
        draws: Draws,
        method: str,
        chains: int,
        noise_by_row: bool,
        failed_steps: int = 0,
        total_steps: int = 0,
        log_evidences: Array | None = None,
        softmax: bool = False,
    ) -> None:
        self.draws, self.method, self._chains = draws, method, chains
        self.noise_by_row, self._log_evidences = noise_by_row, log_evidences
        self._failed_steps, self._total_steps, self.gives_logits = (
            failed_steps,
            total_steps,
            softmax,
        )
        self.network, self.outputs = draws.fitted.network, draws.fitted.readout.mean.shape[1]
        self.weights = self.shares = np.full(len(draws.fitted), 1 / len(draws.fitted))
        self.log_evidence_error: float | None = None
        if log_evidences is not None:
            self.log_evidence = float(log_sum_exp(log_evidences) - np.log(chains))
            if chains > 1:
                self.log_evidence_error = float(log_evidences.std(ddof=1) / np.sqrt(chains))

    @property
    def candidates(self) -> Candidates:
        """The draws of the inner weights. Any input scales are part of the first layer."""
        return Candidates(self.network, self.draws.fitted.layers, self.draws.fitted.biases)

    @property
    def log_likelihoods(self) -> Array:
        """log L of each draw; with several noise components, jointly with its labels."""
        return self.draws.trace["log_l"].copy()

    @functools.cached_property
    def diagnostics(self) -> Diagnostics:
        steps = (self._failed_steps, self._total_steps)
        return diagnose(self._by_chain(), self.method, *steps, self.log_evidence_error)

    def leave_one_out(self) -> LeaveOneOut:
        """Pareto-smoothed scores for the training rows. It warns when they are unreliable."""
        scores = smoothed_leave_one_out(self.draws.trace["left_out"])
        doubtful = np.mean(np.asarray(scores.pareto_k) > PARETO_LIMIT)
        if doubtful > 0.05:
            warn(
                f"Leave-one-out is unreliable for {doubtful:.0%} of the rows (Pareto k above "
                f"{PARETO_LIMIT}), and its score is probably too good. Score held-out rows.",
                TrustWarning,
            )
        return scores

    def to_arviz(self) -> Any:
        """An ArviZ `DataTree` of predictions, log L, input scales and each row's log density."""
        from arviz_base import from_dict

        trace = self._by_chain()
        names = [name for name in ("prediction", "log_l", "input_scale") if name in trace]
        return from_dict(
            {
                "posterior": {name: trace[name].copy() for name in names},
                "log_likelihood": {"y": trace["left_out"].astype(np.float64)},
            },
            dims={"prediction": ["probe"], "input_scale": ["input"], "y": ["row"]},
        )

    def _by_chain(self) -> dict[str, Array]:
        return {
            name: values.reshape(self._chains, -1, *values.shape[1:])
            for name, values in self.draws.trace.items()
        }

    @property
    def doubts(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.diagnostics.problems

    def source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        source = super().source(X, output, noise, known_noise)
        return replace(source, sampler=(self.method, self._chains))

    def members(self, index: Array | slice) -> Fitted:
        return self.draws.fitted[index]

    def to_state(self) -> State:
        return {
            "fitted": self.draws.fitted.to_state(),
            "trace": self.draws.trace,
            "run": {
                "method": self.method,
                "chains": self._chains,
                "noise_by_row": self.noise_by_row,
                "failed_steps": self._failed_steps,
                "total_steps": self._total_steps,
                "log_evidences": self._log_evidences,
                "softmax": self.gives_logits,
            },
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Draws(Fitted.from_state(state["fitted"]), state["trace"]), **state["run"])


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
    if len(candidates) % checks.integer("chains", chains):
        raise ValueError(f"chains must divide the {len(candidates)} draws evenly, not be {chains}.")
    model, arrays = build_model(candidates.network, X, y, noise_var, temperature=temperature)
    labels, unscaled = np.zeros((1, len(arrays.X)), int), np.ones((1, model.features))

    def one(j: int) -> Draws:
        layers, biases = ([array[j] for array in a] for a in (candidates.layers, candidates.biases))
        parameters = Parameters(layers, biases, None, unscaled, None, None)
        return condition(model, arrays, parameters, labels)

    draws = Draws.join([one(j) for j in range(len(candidates))])
    posterior = SampledPosterior(draws, "given", chains, bool(arrays.row_noise.any()))
    if chains > 1:
        announce(posterior.doubts)
    return posterior

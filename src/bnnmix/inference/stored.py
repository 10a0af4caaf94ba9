"""Rebuild any method's posterior from a file's contents."""

import pkgutil

from bnnmix.posterior.base import Posterior
from bnnmix.runtime.storage import State

# By name, so that a file loads only its own method's modules.
_KINDS = {
    "exact": "exact.posterior:ExactPosterior",
    "sampled": "sampling.posterior:SampledPosterior",
    "signal scale": "infinite.signal_scale:SignalScalePosterior",
    "infinite": "infinite.posterior:InfinitePosterior",
    "fixed": "approximate.posteriors:FixedPosterior",
    "laplace": "approximate.posteriors:LaplacePosterior",
    "matched": "approximate.posteriors:MatchedPosterior",
}


def restore_posterior(state: State) -> Posterior:
    if "reference" in state:  # a summary holds the posterior that it summarises
        state = state | {"reference": restore_posterior(state["reference"])}
    cls: type[Posterior] = pkgutil.resolve_name(f"bnnmix.inference.{_KINDS[state['kind']]}")
    return cls.from_state(state)

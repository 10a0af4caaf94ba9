"""Rebuild any method's posterior from a file's contents."""

from bnnmix.inference.approximate.posteriors import (
    FixedPosterior,
    LaplacePosterior,
    MatchedPosterior,
)
from bnnmix.inference.exact.posterior import ExactPosterior
from bnnmix.inference.infinite.posterior import InfinitePosterior
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.posterior.base import Posterior
from bnnmix.runtime.storage import State

_CLASSES: list[type[Posterior]] = [
    ExactPosterior,
    SampledPosterior,
    InfinitePosterior,
    FixedPosterior,
    LaplacePosterior,
    MatchedPosterior,
]
_KINDS = {cls.kind: cls for cls in _CLASSES}


def restore_posterior(state: State) -> Posterior:
    if "reference" in state:  # a summary holds the posterior that it summarises
        state = state | {"reference": restore_posterior(state["reference"])}
    return _KINDS[state["kind"]].from_state(state)

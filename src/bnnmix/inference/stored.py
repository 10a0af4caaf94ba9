"""Rebuild any method's posterior from a file's contents."""

from bnnmix.inference.approximations.posteriors import (
    FixedPosterior,
    LaplacePosterior,
    MatchedPosterior,
)
from bnnmix.inference.exact import ExactPosterior
from bnnmix.inference.infinite import InfinitePosterior
from bnnmix.inference.sampled import SampledPosterior
from bnnmix.posterior import Posterior
from bnnmix.storage import State

_CLASSES: list[type[Posterior]] = [
    ExactPosterior,
    SampledPosterior,
    InfinitePosterior,
    FixedPosterior,
    LaplacePosterior,
    MatchedPosterior,
]
_KINDS = {cls._kind: cls for cls in _CLASSES}


def restore_posterior(state: State) -> Posterior:
    return _KINDS[state["kind"]]._from_state(state)

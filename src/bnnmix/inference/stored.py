"""Rebuild any method's posterior from a file's contents."""

from bnnmix.inference.exact import ExactPosterior
from bnnmix.inference.sampled import SampledPosterior
from bnnmix.posterior import Posterior
from bnnmix.storage import State

_KINDS: dict[str, type[Posterior]] = {cls._kind: cls for cls in (ExactPosterior, SampledPosterior)}


def restore_posterior(state: State) -> Posterior:
    return _KINDS[state["kind"]]._from_state(state)

"""Reasons not to rely on an audit's reference."""

from bnnmix.inference.sampling.run import SampledSource
from bnnmix.predictive.source import Source


def doubts_about(source: Source | None, unmixed: str | None = None) -> tuple[str, ...]:
    doubts = []
    if source and source.sampler and source.sampler[0] == "mclmc":
        doubts.append(
            "The reference was sampled by mclmc, which is slightly biased, so a small difference "
            "may be its own. Make it with bnnmix.reference."
        )
    if isinstance(source, SampledSource) and not (found := source.diagnostics()).converged:
        unmixed = " ".join(found.problems) or unmixed or "Make it with bnnmix.reference."
    if unmixed:
        doubts.append(f"The reference has not converged, so a difference may be its own. {unmixed}")
    return tuple(doubts)

"""`sample`, for experiments that make hundreds of fits."""

import bnnmix as bm
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.sample import run_chains
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution


def unscouted(
    network: bm.Network,
    X: Array,
    y: Array,
    noise_var: float,
    seed: int,
    chains: int,
    steps: int,
    draws: int,
) -> SampledPosterior:
    """The draws that `sample` gives, without its search for missed modes, which costs far more."""
    model, arrays = build_model(network, X, y, noise_var)
    return run_chains(model, arrays, "mclmc", seed, chains, steps, draws, Execution())

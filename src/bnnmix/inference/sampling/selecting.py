"""The Gibbs step of a chain whose candidates choose their terms. It runs in compiled code."""

import numpy as np

from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.kernel.chain import gibbs, network
from bnnmix.kernel.chain.gaussian import GaussianWork, given
from bnnmix.model.likelihoods import batches
from bnnmix.model.likelihoods.base import Latent
from bnnmix.model.likelihoods.gaussian import GaussianLikelihood, RowNoise
from bnnmix.model.network import feature_units
from bnnmix.runtime.checks import Array

# A sweep updates this many of the single terms, chosen at random.
_TERMS_A_SWEEP = 64
# On few rows, the noise and the terms can trade places, and steps are cheap. So the sweeps, and
# then a sweep's Metropolis steps of each kind, are these numbers over the rows, within their
# limits.
_SWEEP_ROWS, _MOST_SWEEPS = 70, 3
_STEP_ROWS, _STRUCTURE_STEPS, _NOISE_STEPS = 250, (2, 8), (3, 12)
# A long table leaves little doubt about its terms, so only this share of its steps choose them.
_CHOOSING_ROWS, _LEAST_CHOOSING = 1000, 0.25


class TermSampler:
    """It shares the buffers of a compiled engine."""

    def __init__(
        self, model: Structure, arrays: Arrays, net: network.Net, work: GaussianWork
    ) -> None:
        assert isinstance(model.likelihood, GaussianLikelihood)
        self._model, self._likelihood, self._arrays = model, model.likelihood, arrays
        self._net, self._work = net, work
        self._sweep, rows = gibbs.pack_sweep(model.likelihood, arrays.data, work), net.rows
        self._sweeps = max(min(round(_SWEEP_ROWS / rows), _MOST_SWEEPS), model.likelihood.sweeps)
        self._choosing = max(_CHOOSING_ROWS / rows, _LEAST_CHOOSING)
        self._moves = tuple(
            int(np.clip(most * _STEP_ROWS // rows, least, most))
            for least, most in (_STRUCTURE_STEPS, _NOISE_STEPS)
        )

    def step(
        self, latent: Latent, position: Array, rng: np.random.Generator, choose: bool
    ) -> tuple[Array, Latent]:
        """Unless it may `choose`, it draws only what is latent in the rows and the batches."""
        likelihood, data, work, fit = (
            self._likelihood,
            self._arrays.data,
            self._work,
            self._sweep.fit,
        )
        choose = choose and rng.random() < self._choosing
        position, latent = np.array(position), {name: np.array(a) for name, a in latent.items()}
        network.forward(self._net, position)
        shapes = np.zeros(data.Y.shape)  # what the batches add to the rows, apart from their levels
        if likelihood.batches:
            hidden = network.last_hidden(self._net).astype(float)
            view = self._model.view(position, self._arrays, np, hidden)
            latent |= likelihood.draw_batches(view, data, latent, rng)[1]
            latent["effects"][..., -1] = 0.0
            shapes = batches.offsets(latent["effects"], view, data)
        given(work, likelihood, data, latent)
        moves, singles = self._moves if choose else (0, 0), latent["sizes"].shape[1]
        values = np.zeros((likelihood.outputs, 2, self._net.rows))
        noise = np.empty((likelihood.outputs, 3, likelihood.components, self._net.rows))
        for _ in range(self._sweeps if choose else likelihood.sweeps):
            work.labels[:], work.z[:] = latent["labels"], latent.get("z", data.Y) - shapes
            for s in range(likelihood.outputs):
                chosen = rng.permutation(singles)[: _TERMS_A_SWEEP * choose]
                uniforms = rng.random(gibbs.UNIFORMS * sum(moves) + len(chosen) + 1)
                normals = rng.standard_normal(2 * sum(moves) + len(fit.stds) + len(fit.levels))
                if likelihood.batches:
                    fit.level_precisions[-1] = latent["batch_stds"][s, 1] ** -2
                state = position, s, latent["sizes"][s], latent["chances"][s]
                drawn = chosen, moves, uniforms, normals, values[s], noise[s]
                if not gibbs.run_sweep(self._sweep, work, self._net, *state, *drawn):
                    values[s, 0] = np.nan
                    continue
                latent["terms"][s] = values[s, 1]
                if likelihood.batches:
                    latent["effects"][s, :, -1] = fit.levels / feature_units(likelihood.network)[-1]
            latent["switches"] = work.switches.copy()
            if np.isnan(values[:, 0]).any():  # rounding spoilt the regression, so the rows stay
                break
            weights, offsets, variances = noise.swapaxes(0, 1)
            rows = RowNoise(np.log(weights), offsets, variances)
            latent |= likelihood.draw_rows(values[:, 0] + shapes, rows, data, rng)
        return position, latent

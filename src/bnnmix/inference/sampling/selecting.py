"""The Gibbs step of a chain whose candidates choose their terms. It runs in compiled code."""

import numpy as np

from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.kernel.chain import gibbs, network
from bnnmix.kernel.chain.gaussian import GaussianWork, given
from bnnmix.model.likelihoods import batches
from bnnmix.model.likelihoods.base import Latent
from bnnmix.model.likelihoods.gaussian import GaussianLikelihood, RowNoise
from bnnmix.model.network import feature_units
from bnnmix.model.selection import SOURCE_CHANCE, SOURCE_SPREAD, SOURCE_STD, of_sources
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
_SOURCE_STEPS = 2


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
        assert arrays.data.term_prior is not None
        self._sources = 1.0 * of_sources(arrays.data.term_prior.sources, arrays.data.X)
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
        if len(self._sources):  # rows may have joined since
            latent["source_var"] = latent["source_stds"] ** 2 @ self._sources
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
                if choose and len(self._sources):
                    self._move_sources(position, s, latent, noise[s], rng)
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

    def _move_sources(
        self, position: Array, s: int, latent: Latent, noise: Array, rng: np.random.Generator
    ) -> None:
        """Metropolis steps on the further noise of some sources, proposed from near their prior."""
        data, stds, known = self._arrays.data, latent["source_stds"][s], self._work.known[s]
        given = data.row_noise[s % len(data.row_noise)] + data.constant_noise[s]

        def log_posterior() -> float:
            known[:] = given + stds**2 @ self._sources
            state = position, s, latent["sizes"][s], noise
            return float(gibbs.log_posterior(self._sweep, self._work, self._net, *state))

        current = log_posterior()
        for source in rng.integers(len(stds), size=_SOURCE_STEPS):
            before, normal = stds[source], rng.standard_normal()
            if before and rng.random() < 0.5:
                stds[source] *= np.exp(0.6 * normal)
                old, new = np.log(np.array([before, stds[source]]) / SOURCE_STD) / SOURCE_SPREAD
                correction = (old**2 - new**2) / 2
            else:  # on or off; only half of the steps from a source that is on try this
                stds[source] = 0.0 if before else SOURCE_STD * np.exp(SOURCE_SPREAD * normal)
                correction = np.log(SOURCE_CHANCE / (1 - SOURCE_CHANCE) / 2) * (-1 if before else 1)
            proposed = log_posterior()
            if proposed + correction - current > -rng.exponential():
                current = proposed
            else:
                stds[source] = before
        latent["source_var"][s] = stds**2 @ self._sources
        known[:] = given + latent["source_var"][s]

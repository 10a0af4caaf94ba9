"""Measured numbers, with noise that is Gaussian given each row's component.

The readout is integrated out. The latent state is each row's component, `labels`, and with
batches their `effects` and `batch_stds`. For the rest, see `model/selection.py`.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar, NamedTuple

import numpy as np

from bnnmix.model.likelihoods import batches
from bnnmix.model.likelihoods.base import (
    Collapse,
    Conditioned,
    Latent,
    Likelihood,
    Observations,
    View,
)
from bnnmix.model.network import feature_blocks, feature_count, last_term_stds
from bnnmix.model.noise import Noise, noise_components, noise_head
from bnnmix.model.readout import Readout, Regression
from bnnmix.model.selection import omitted_terms, switched
from bnnmix.predictive.gaussians import LOG_2PI, log_sum_exp
from bnnmix.runtime.checks import Array


class RowNoise(NamedTuple):
    """Arrays of shape (readouts, components, rows)."""

    log_weights: Array
    offsets: Array
    variances: Array

    def of(self, labels: Array, xp: ModuleType) -> "RowNoise":
        """Each row's own component, with shape (readouts, rows)."""
        at = np.arange(len(labels))[:, None], labels, np.arange(labels.shape[1])[None]
        return RowNoise(*(xp.asarray(part)[at] for part in self))


@dataclass(frozen=True)
class GaussianLikelihood(Likelihood):
    twin = "gaussian"
    sweeps: ClassVar[int] = 1

    noise: Noise | None = None  # its sizes are in `Observations`
    shared: bool = False  # whether the outputs have one noise, and so one factorisation
    batches: int = 0
    groupings: int = 0  # how many of the last terms are groupings, with a column for each level

    @property
    def readouts(self) -> int:
        return 1 if self.shared else self.outputs

    @property
    def components(self) -> int:
        return self.noise.components if self.noise else 1

    @property
    def shape(self) -> tuple[int, int, int]:
        """For each hidden unit and then the bias, each readout's linear maps to its noise."""
        rows = self.network.hidden[-1] + 1 if self.noise and self.noise.varies else 1
        return rows, self.readouts, 3 * self.components - 2 if self.noise else 0

    def _head(self, view: View, data: Observations, xp: ModuleType) -> Array | None:
        width, scale = self.network.hidden[-1], data.noise_limits.scale
        return noise_head(self.noise, view.normals, width, scale, xp) if self.noise else None

    def _noise(self, view: View, data: Observations, xp: ModuleType) -> RowNoise:
        known = (data.row_noise + data.constant_noise[:, None])[:, None]
        if (head := self._head(view, data, xp)) is None:
            known = xp.broadcast_to(known, (self.readouts, *known.shape[1:]))
            return RowNoise(xp.zeros_like(known), xp.zeros_like(known), known)
        log_weights, offsets, variances = noise_components(head, view.hidden, data.noise_limits, xp)
        return RowNoise(log_weights, offsets, variances + known)

    def _targets(self, view: View, data: Observations, latent: Latent) -> Array:
        """What the readout and the noise are left to explain."""
        z = latent.get("z", data.Y) - latent.get("terms", 0)
        return z - batches.offsets(latent["effects"], view, data) if self.batches else z

    def _switched(self, view: View, latent: Latent, xp: ModuleType) -> View:
        if "switches" not in latent:
            return view
        given = view.scales, view.normals, latent["switches"], self.network.hidden[-1]
        scales, normals = switched(*given, xp)
        return view._replace(scales=scales, normals=normals)

    def with_sources(self, data: Observations, latent: Latent) -> Observations:
        """With each source's further noise among what is known of its rows."""
        if "source_var" not in latent:
            return data
        return data._replace(row_noise=data.row_noise + latent["source_var"])

    def _tilt(self, view: View, data: Observations, xp: ModuleType) -> Array | float:
        if not (self.noise and self.noise.tilt):
            return 0.0
        sizes = data.noise_limits.scale * xp.exp(self.noise.spread * view.normals[-1, :, 0])
        return self.noise.tilt * xp.log(sizes / (1 + sizes)).sum()

    def log_l(
        self, view: View, data: Observations, latent: Latent, xp: ModuleType, collapse: Collapse
    ) -> Array:
        view, data = self._switched(view, latent, xp), self.with_sources(data, latent)
        row_noise = self._noise(view, data, xp).of(latent["labels"], xp)
        weights = data.seen / xp.sqrt(row_noise.variances)
        # Tempering divides Q by T and leaves log|B| alone, which is the same as dividing y by √T.
        white = (self._targets(view, data, latent) - row_noise.offsets) * weights
        white = (white / xp.sqrt(data.temperature)).reshape(self.readouts, -1, len(data.X))
        each_row = data.seen * (row_noise.log_weights - (xp.log(row_noise.variances) + LOG_2PI) / 2)
        return (
            each_row.sum(dtype=float) / data.temperature
            + self._tilt(view, data, xp)
            + sum(
                collapse(view.features, weights[i], view.scales[i], white[i])
                for i in range(self.readouts)
            )
        )

    def _regression(
        self, view: View, data: Observations, targets: Array, row_noise: RowNoise
    ) -> tuple[Regression, Readout]:
        weights = data.seen / np.sqrt(row_noise.variances)
        white = (targets - row_noise.offsets) * weights
        regression = Regression(
            view.features * weights[: self.readouts, :, None] * view.scales[:, None],
            white.reshape(self.readouts, -1, len(data.X)).mT,
            by_features=data.term_prior is not None,
        )
        mean, factor, _ = regression.readout()
        mean = (mean * view.scales[:, None]).reshape(self.outputs, -1)
        return regression, Readout(mean, factor[:, 0], view.scales * np.sqrt(data.temperature))

    def row_terms(
        self, data: Observations, means: Array, variances: Array, xp: ModuleType
    ) -> Array:
        """The log density of each row's observation under (outputs, components, rows) normals."""
        return -((data.Y[:, None] - means) ** 2 / variances + xp.log(variances) + LOG_2PI) / 2

    def draw_rows(
        self, function: Array, noise: RowNoise, data: Observations, rng: np.random.Generator
    ) -> Latent:
        """What is latent in each row, given the function's (outputs, rows) values."""
        if self.components == 1:
            return {"labels": np.zeros((self.readouts, len(data.X)), np.int8)}
        terms = self.row_terms(data, function[:, None] + noise.offsets, noise.variances, np)
        scores = (noise.log_weights + terms) / data.temperature
        chances = np.exp(scores - scores.max(axis=1, keepdims=True)).cumsum(axis=1)
        drawn = rng.random(function.shape) * chances[:, -1]
        return {"labels": (chances[:, :-1] <= drawn[:, None]).sum(axis=1, dtype=np.int8)}

    def first_latent(self, data: Observations) -> Latent:
        labels = np.zeros((self.readouts, len(data.X)), np.int8)
        for output, (output_labels, y) in enumerate(zip(labels, data.Y, strict=False)):
            limits = data.noise_limits.of(output)
            if limits.far_std:  # or the first readout would bend towards the far rows
                output_labels[2 * np.abs(y) > np.abs(limits.far_offset)] = self.components - 1
        latent = {"labels": labels}
        if self.batches:
            normals = np.zeros(self.explicit_size - self.outputs * feature_count(self.network))
            latent |= batches.from_normals(self.network, self.outputs, normals, data, np)
            if data.term_prior is not None:  # a chain starts with batches that differ in level only
                latent["batch_stds"] *= np.arange(batches.deviation_count(self.network)) == 1
        if data.term_prior is not None:
            latent |= data.term_prior.first_latent(self.outputs, data.X)
        return latent

    def draw_batches(
        self, view: View, data: Observations, latent: Latent, rng: np.random.Generator
    ) -> tuple[Array, Latent]:
        """The readout and all that the batches have, given the rest of the latent state."""
        view, data = self._switched(view, latent, np), self.with_sources(data, latent)
        row_noise = self._noise(view, data, np).of(latent["labels"], np)
        weights = data.seen / np.sqrt(row_noise.variances)
        targets = latent.get("z", data.Y) - latent.get("terms", 0) - row_noise.offsets
        return batches.gibbs(self.network, view, data, weights, targets, latent["batch_stds"], rng)

    def gibbs(
        self, view: View, data: Observations, latent: Latent, rng: np.random.Generator
    ) -> Latent:
        noise = self._noise(view, data, np)
        for _ in range(self.sweeps):
            if self.batches:
                readout, latent = self.draw_batches(view, data, latent, rng)
            else:
                row_noise = noise.of(latent["labels"], np)
                given = self._regression(view, data, self._targets(view, data, latent), row_noise)[
                    1
                ]
                normals = rng.standard_normal(given.mean.shape)
                readout = given.mean + given.deviations(normals[:, None])[:, 0]
            latent = latent | self.draw_rows(
                self._function(view, data, readout, latent), noise, data, rng
            )
        return latent

    def _function(self, view: View, data: Observations, readout: Array, latent: Latent) -> Array:
        values = readout @ view.features.T
        return values + batches.offsets(latent["effects"], view, data) if self.batches else values

    @property
    def explicit_size(self) -> int:
        return self._readout_and_batches if self.components > 1 or self.batches else 0

    @property
    def _readout_and_batches(self) -> int:
        features = feature_count(self.network)
        effects = self.batches * features + batches.deviation_count(self.network)
        return self.outputs * (features + (effects if self.batches else 0))

    def _explicit(
        self, view: View, data: Observations, extra: Array, xp: ModuleType
    ) -> tuple[Array, Latent]:
        count = self.outputs * feature_count(self.network)
        readout, latent = extra[:count].reshape(self.outputs, -1) * view.scales, {}
        if self.batches:
            latent = batches.from_normals(self.network, self.outputs, extra[count:], data, xp)
        return self._function(view, data, readout, latent), latent

    def explicit_log_l(self, view: View, data: Observations, extra: Array, xp: ModuleType) -> Array:
        noise, function = self._noise(view, data, xp), self._explicit(view, data, extra, xp)[0]
        terms = self.row_terms(data, function[:, None] + noise.offsets, noise.variances, xp)
        scores = (noise.log_weights + terms) / data.temperature
        top = scores.max(axis=1)
        each_row = top + xp.log(xp.exp(scores - top[:, None]).sum(axis=1))
        return (data.seen * each_row).sum() + self._tilt(view, data, xp)

    def latent_given(
        self, view: View, data: Observations, extra: Array, rng: np.random.Generator
    ) -> Latent:
        if not self.explicit_size:
            return self.first_latent(data)
        function, latent = self._explicit(view, data, extra, np)
        return latent | self.draw_rows(function, self._noise(view, data, np), data, rng)

    def condition(
        self, view: View, data: Observations, latent: Latent, probes: Array, surveyed: bool = False
    ) -> Conditioned:
        view, parts = self._switched(view, latent, np), {"noise_var": data.constant_noise}
        if data.term_prior is not None and len(data.term_prior.sources):
            parts |= {"sources": data.term_prior.sources, "source_stds": latent["source_stds"]}
        if self.groupings:
            parts["level_stds"] = last_term_stds(self.network, view.scales, self.groupings)
        data = self.with_sources(data, latent)
        noise, fixed, survey = self._noise(view, data, np), view.features, None
        row_noise = noise.of(latent["labels"], np)
        targets = self._targets(view, data, latent) + latent.get("terms", 0)
        if data.term_prior is not None and surveyed:
            survey = self._survey(
                view, data, latent, targets - row_noise.offsets, row_noise.variances
            )
        if data.term_prior is not None:  # the terms that are in join the readout
            stds = data.term_prior.stds(latent)
            chosen = np.flatnonzero(stds.any(axis=0))
            parts["chosen"] = data.X.shape[1] - self.network.optional_terms + chosen
            view = view._replace(
                features=np.hstack([fixed, data.X[:, parts["chosen"]]]),
                scales=np.hstack([view.scales, stds[:, chosen]]),
            )
        regression, readout = self._regression(view, data, targets, row_noise)
        each_row = data.seen * (row_noise.log_weights - np.log(row_noise.variances) / 2)
        gaps = (1 - data.seen).sum() * LOG_2PI / 2
        log_l = regression.log_likelihood().sum() + gaps + each_row.sum()

        # A row that is left out takes its latent state with it, so sum over the components.
        error, total_var = regression.leave_one_out()
        error = error.mT.reshape(data.Y.shape) * np.sqrt(row_noise.variances) + row_noise.offsets
        latent_var = data.temperature * np.maximum(total_var[..., 0] - 1, 0.0) * row_noise.variances
        means = (latent.get("z", data.Y) - error)[:, None] + noise.offsets
        terms = self.row_terms(data, means, latent_var[:, None] + noise.variances, np)
        left_out = (data.seen * log_sum_exp((noise.log_weights + terms).mT)).sum(axis=0)

        shares, offsets = np.exp(noise.log_weights[..., probes]), noise.offsets[..., probes]
        shift = (shares * offsets).sum(axis=1)
        scatter = shares * (noise.variances[..., probes] + (offsets - shift[:, None]) ** 2)
        prediction = readout.mean @ view.features[probes].T + shift
        variance = scatter.sum(axis=1) + readout.variances(view.features[probes])

        if (head := self._head(view, data, np)) is not None:
            parts["noise_head"] = head
        if self.batches:
            stds = batches.feature_stds(self.network, latent["batch_stds"], np)
            parts |= {"batch_effects": latent["effects"], "batch_stds": stds}
            variance = variance + stds**2 @ (fixed[probes] ** 2).T
        return Conditioned(readout, parts, log_l, left_out, prediction, variance, survey)

    def _survey(
        self, view: View, data: Observations, latent: Latent, targets: Array, variances: Array
    ) -> Array:
        """(outputs, 4, single terms): whether each is in, its chance, and `omitted_terms`."""
        assert data.term_prior is not None
        stds = data.term_prior.stds(latent)
        optional, singles = data.X[:, len(data.X.T) - len(stds.T) :], latent["sizes"].shape[1]
        blocks = feature_blocks(self.network)
        of_function = (blocks >= 0) & (blocks <= len(self.network.terms) - self.groupings)
        diffuse = np.r_[of_function, np.arange(len(stds.T)) >= singles]
        found = []
        for s, weights in enumerate(data.seen / np.sqrt(variances)):
            scales = np.r_[view.scales[s], stds[s]]
            features = (np.hstack([view.features, optional]) * scales)[:, scales > 0]
            rows = np.c_[features, optional[:, :singles], targets[s]]
            if data.batch is not None:  # a term that is constant in a batch competes with its level
                rows[:, -1] += latent["effects"][s, data.batch, -1] * view.features[:, -1]
                level_std = latent["batch_stds"][s, 1]
                rows = batches.without_levels(
                    rows * weights[:, None], weights, data.batch, level_std
                )
            else:
                rows *= weights[:, None]
            white, terms = np.split(rows[:, :-1], [features.shape[1]], axis=1)
            omitted = omitted_terms(white, diffuse[scales > 0], terms, rows[:, -1])
            found.append([latent["sizes"][s] > 0, latent["chances"][s], *omitted])
        return np.array(found, np.float32)

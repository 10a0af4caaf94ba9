"""The public face of a predictive distribution, computed in blocks of bounded size."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.predictive.density import Density
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.source import Components, Source
from bnnmix.predictive.warps import WARPS, Warp
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads, spans
from bnnmix.runtime.resources import require_memory

T = TypeVar("T")

# In rows × components. A mixture up to the first size is computed once and kept.
HELD_SIZE = 2**21
_BLOCK_SIZE = 2**16
# Sums over more components than this are taken part by part.
_PART_SIZE = 2**11
_CLOSED_FORM_CRPS_LIMIT = 300


class VarianceSplit(NamedTuple):
    """Three (rows,) arrays that add up to the predictive variance."""

    noise: Array
    readout: Array
    between: Array


class Mixture:
    """For each of several rows, a mixture of Gaussians.

    Args:
        weights: Shape (K,) or (rows, K). They are scaled to sum to 1.
        means: Shape (rows, K).
        stds: Shape (rows, K). A deviation of 0 is a point mass.
        transform: With "log" or "logit", the Gaussians describe that function of y, and the
            methods describe y itself.

    A method that takes values accepts one number, one a row, or an (m, rows) array. An (m, 1)
    array is a grid for every row, unless m is the number of rows. A mixture of one row takes any
    shape.

    Example:
        >>> dist = Mixture([0.5, 0.5], [[-3.0, 3.0]], [[1.0, 1.0]])
        >>> dist.modes()[0].round(3)
        array([-3.,  3.])
        >>> dist.hdr(0.9)[0].round(2)
        array([[-4.64, -1.36],
               [ 1.36,  4.64]])
    """

    def __init__(
        self, weights: ArrayLike, means: ArrayLike, stds: ArrayLike, transform: str | None = None
    ) -> None:
        shares = checks.probabilities("weights", weights)
        centres, spreads = checks.finite("means", means), checks.finite("stds", stds)
        if centres.ndim != 2 or not centres.size:
            raise ValueError(f"means must have shape (rows, K), but has shape {centres.shape}.")
        if spreads.shape != centres.shape:
            raise ValueError(f"stds must have means' shape {centres.shape}, not {spreads.shape}.")
        if shares.shape not in (centres.shape, centres.shape[1:]):
            raise ValueError(
                f"weights must have shape {centres.shape[1:]} or {centres.shape} to match means, "
                f"but has shape {shares.shape}."
            )
        checks.require("stds", spreads, spreads >= 0, "zero or more", "Correct that value.")
        held = Components(*np.broadcast_arrays(shares, centres, spreads**2, 0.0, 0.0))
        self.source = Source.holding(held)
        self.transform: str | None = checks.choice("transform", transform, WARPS)

    @classmethod
    def from_source(cls, source: Source, transform: str | None = None) -> "Mixture":
        mixture = cls.__new__(cls)
        mixture.source, mixture.transform = source, transform
        return mixture

    def __len__(self) -> int:
        return self.source.rows

    def __getitem__(self, index: Any) -> "Mixture":
        """The mixture of the chosen rows; an integer gives a mixture of one row."""
        chosen = np.atleast_1d(np.arange(len(self))[index])
        if chosen.ndim != 1 or not chosen.size:
            raise ValueError("index must choose at least one row, along one axis.")
        source = self.__dict__.get("_ready", self.source)
        return Mixture.from_source(source.select(chosen), self.transform)

    def __repr__(self) -> str:
        transform = f", transform={self.transform!r}" if self.transform else ""
        return f"Mixture(rows={len(self)}, components={self.source.size}{transform})"

    def __getstate__(self) -> tuple[Components, str | None]:
        return self.components(), self.transform

    def __setstate__(self, state: tuple[Components, str | None]) -> None:
        self.source, self.transform = Source.holding(state[0]), state[1]

    @property
    def weights(self) -> Array:
        """(rows, K). This, `means` and `stds` bring every component into memory."""
        return self.components().weights

    @property
    def means(self) -> Array:
        return self.components().gaussians().means

    @property
    def stds(self) -> Array:
        return self.components().gaussians().stds

    def mean(self) -> Array:
        return self._moments[1].copy()

    def var(self) -> Array:
        return self._moments[2:].sum(axis=0)

    def std(self) -> Array:
        return np.sqrt(self.var())

    def variance_split(self) -> VarianceSplit:
        """Noise, the readouts' mean variance, and the variance between candidates' means.

        A transformed mixture is split on its Gaussian scale. One built from arrays has no noise.
        """
        plain = Mixture.from_source(self._ready) if self.transform else self
        return VarianceSplit(*plain._moments[2:].copy())  # noqa: SLF001

    def logpdf(self, y: ArrayLike) -> Array:
        """The log density, which stays accurate far out in the tails."""
        values, shape = self._values("y", y)
        z = self._warp.to_z(values)
        stretch = self._warp.log_stretch(np.where(np.isfinite(z), z, 0.0))
        return (self._sum_at(z, Gaussians.logpdf, np.logaddexp) - stretch).reshape(shape)

    def pdf(self, y: ArrayLike) -> Array:
        return np.exp(self.logpdf(y))

    def cdf(self, y: ArrayLike) -> Array:
        """P(Y ≤ y)."""
        return np.minimum(self._tail(y, Gaussians.tail, 1, np.add), 1.0)

    def sf(self, y: ArrayLike) -> Array:
        """P(Y > y), accurate where 1 − cdf would round to zero."""
        return np.minimum(self._tail(y, Gaussians.tail, -1, np.add), 1.0)

    def logcdf(self, y: ArrayLike) -> Array:
        return np.minimum(self._tail(y, Gaussians.log_tail, 1, np.logaddexp), 0.0)

    def logsf(self, y: ArrayLike) -> Array:
        return np.minimum(self._tail(y, Gaussians.log_tail, -1, np.logaddexp), 0.0)

    def ppf(self, q: ArrayLike) -> Array:
        """The least y with cdf(y) ≥ q. For several levels at every row, see `quantiles`."""
        levels, shape = self._values("q", q)
        return self._invert(levels).reshape(shape)

    def quantiles(self, q: ArrayLike) -> Array:
        """Each of the levels at every row, with shape (len(q), rows)."""
        return self._invert(checks.finite("q", q).reshape(-1, 1).repeat(len(self), axis=1))

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper ends of the central interval with this probability."""
        outside = (1 - checks.level(level)) / 2
        low, high = self.quantiles([outside, 1 - outside])
        return low, high

    def crps(self, y: ArrayLike) -> Array:
        """The continuous ranked probability score, in y's units; lower is better."""
        values, shape = self._values("y", checks.finite("y", y))
        closed_form = self.transform is None and self.source.size <= _CLOSED_FORM_CRPS_LIMIT

        def score(block: Gaussians, rows: slice) -> Array:
            if closed_form:
                return block.crps(values[:, rows])
            densities = zip(self._densities(block), values[:, rows].T, strict=True)
            return np.array([[row.crps(value) for value in own] for row, own in densities]).T

        return np.hstack(list(self._by_rows(score))).reshape(shape)

    def sample(self, count: int, seed: int = 0) -> Array:
        """(count, rows) draws, independent between rows."""
        count, seed = checks.integer("count", count), checks.integer("seed", seed, 0)
        blocks = self._by_rows(
            lambda block, rows: block.sample(count, np.random.default_rng([seed, rows.start]))
        )
        return self._warp.to_y(np.hstack(list(blocks)))

    def modes(self, min_mass: float = 1e-4) -> list[Array]:
        """For each row, the positions of the density's peaks, in increasing order.

        A peak counts if at least `min_mass` lies between the troughs on either side of it.
        """
        min_mass = checks.number("min_mass", min_mass, zero=True)
        return self.each_row(lambda density: density.modes(min_mass))

    def hdr(self, level: float = 0.9) -> list[Array]:
        """For each row, the shortest region with this probability, as (intervals, 2) ends."""
        level = checks.level(level)
        return self.each_row(lambda density: density.highest_region(level))

    def plot(self, ax: Any = None) -> Any:
        """Draw one row's density over its components, shaded by weight. Returns the axes."""
        from bnnmix.predictive.plots import plot_density

        if len(self) != 1:
            raise ValueError(f"plot draws one row, and there are {len(self)}. Use dist[0].plot().")
        low, high = self.quantiles([0.001, 0.999])[:, 0]
        margin = 0.08 * (high - low) or 1.0
        [density] = self.each_row(lambda density: density)
        heaviest = np.argsort(-density.smooth.weights)[:200][::-1]
        shown = Gaussians(*(array[heaviest] for array in density.smooth))
        z = self._warp.to_z(np.linspace(low - margin, high + margin, 600))
        z = z[np.isfinite(z)]
        ends = self._warp.to_y(z[[0, -1]])
        # Narrow components would slip between even points, and light ones reach beyond them.
        fine = Density(*shown, warp=self._warp).grid(6) if heaviest.size else z
        z = np.union1d(
            z, fine[np.abs(self._warp.log_stretch(fine)) < 100][:: 1 + len(fine) // 4000]
        )
        return plot_density(
            ax,
            self._warp.to_y(z),
            np.exp(density.log_height(z)) if heaviest.size else np.zeros_like(z),
            np.exp(shown.log_terms(z).T - self._warp.log_stretch(z)) / shown.weights[:, None],
            shown.weights,
            self._warp.to_y(density.atoms),
            ends,
        )

    @property
    def _warp(self) -> Warp:
        return WARPS[self.transform]

    def _values(self, name: str, value: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        """Values as an (m, rows) array, and the shape that the result should have."""
        array, rows = checks.floats(name, value), len(self)
        checks.require(name, array, ~np.isnan(array), "a number", "Correct or remove that value.")
        if array.shape == (rows, 1):
            array = array[:, 0]
        if rows > 1 and array.ndim and array.shape[-1] not in (1, rows):
            raise ValueError(
                f"{name} must be one number, one for each of the {rows} rows, or (m, {rows}), but "
                f"has shape {array.shape}. To use each value at every row, pass {name}[:, None]."
            )
        shape = np.broadcast_shapes(array.shape, (rows,))
        return np.broadcast_to(array, shape).reshape(-1, rows), shape

    def _load_all(self, source: Source) -> Components:
        members = slice(0, source.members)
        blocks = map_threads(
            lambda rows: source.load(np.arange(rows.start, rows.stop), members),
            self._row_blocks(256),
        )
        return Components.join(list(blocks), axis=0)

    @functools.cached_property
    def _ready(self) -> Source:
        small = len(self) * self.source.size <= HELD_SIZE
        source = self.source
        return source.held_as(self._load_all(source)) if small else source

    def components(self) -> Components:
        work = f"Holding {self.source.size:,} components for {len(self):,} rows"
        require_memory(96 * len(self) * self.source.size, work, "Take fewer rows: dist[:100].")
        return self._load_all(self._ready)

    def _row_blocks(self, at_least: int) -> list[slice]:
        return spans(len(self), max(at_least, _BLOCK_SIZE // self.source.size))

    def _by_rows(self, function: Callable[[Gaussians, slice], T]) -> Iterator[T]:
        """Apply a function that needs all of a row's components at once."""
        source = self._ready

        def run(rows: slice) -> T:
            block = source.load(np.arange(rows.start, rows.stop), slice(0, source.members))
            return function(block.gaussians(), rows)

        return map_threads(run, self._row_blocks(min(32, HELD_SIZE // self.source.size)))

    def _densities(self, block: Gaussians) -> Iterator[Density]:
        return (Density(*row, warp=self._warp) for row in zip(*block, strict=True))

    def each_row(self, function: Callable[[Density], T]) -> list[T]:
        blocks = self._by_rows(lambda block, _: list(map(function, self._densities(block))))
        return [result for block in blocks for result in block]

    def _sum(
        self, term: Callable[[Components, slice], Array], add: Callable[[Array, Array], Array]
    ) -> Array:
        """Add up a quantity over parts of the components, each visited once a block of rows."""
        source = self._ready
        parts = spans(source.members, _PART_SIZE // source.per_member)
        tiles = [(rows, part) for rows in self._row_blocks(128) for part in parts]

        def run(tile: tuple[slice, slice]) -> Array:
            rows, part = tile
            return term(source.load(np.arange(rows.start, rows.stop), part), rows)

        totals: list[Array] = []
        for index, value in enumerate(map_threads(run, tiles)):
            totals.append(add(totals.pop(), value) if index % len(parts) else value)
        return np.hstack(totals)

    def _sum_at(self, z: Array, formula: Callable[[Gaussians, Array], Array], add: Any) -> Array:
        def term(block: Components, rows: slice) -> Array:
            gaussians, values = block.gaussians(), z[:, rows]
            pieces = spans(len(values), _BLOCK_SIZE // block.means.size)
            return np.vstack([values[:0], *(formula(gaussians, values[piece]) for piece in pieces)])

        return self._sum(term, add)

    def _tail(self, y: ArrayLike, formula: Callable[..., Array], side: int, add: Any) -> Array:
        values, shape = self._values("y", y)
        sided = functools.partial(formula, side=side)
        return self._sum_at(self._warp.to_z(values), sided, add).reshape(shape)

    def _invert(self, levels: Array) -> Array:
        if np.any((levels < 0) | (levels > 1)):
            raise ValueError("q must lie between 0 and 1. For the 95th percentile, pass 0.95.")
        blocks = self._by_rows(lambda block, rows: [block.ppf(q) for q in levels[:, rows]])
        return self._warp.to_y(np.hstack(list(blocks)))

    @functools.cached_property
    def _moments(self) -> Array:
        """Rows of total weight, mean, and the variances of noise, readout and between."""

        def term(block: Components, _: slice) -> Array:
            weights, means, latent_var, offsets, noise_var = block
            if self.transform:
                means, latent_var = self._warp.moments(means + offsets, latent_var + noise_var)
                offsets = noise_var = np.zeros_like(means)
            total = weights.sum(axis=1)
            mean = np.vecdot(weights, means) / np.where(total > 0, total, 1.0)
            variances = (noise_var + offsets**2, latent_var, (means - mean[:, None]) ** 2)
            return np.array([total, mean, *(np.vecdot(weights, part) for part in variances)])

        def add(first: Array, second: Array) -> Array:
            both, gap = first + second, second[1] - first[1]
            share = second[0] / np.where(both[0] > 0, both[0], 1.0)
            both[1] = first[1] + share * gap
            both[4] += first[0] * share * gap**2
            return both

        return self._sum(term, add)

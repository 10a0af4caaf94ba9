"""The public face of a predictive distribution, computed in blocks of bounded size."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.predictive.blocks import Add, Blocks
from bnnmix.predictive.crps import crps
from bnnmix.predictive.density import Density
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.moments import add_moments, part_moments
from bnnmix.predictive.quantiles import quick_quantiles
from bnnmix.predictive.source import Components, Source
from bnnmix.predictive.support import Support, read_flags
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import TrustWarning, warn
from bnnmix.runtime.resources import require_memory

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")

# Beyond this many values × rows × components, quantiles and the CRPS give up digits for speed.
_MANY_DRAWS = 100
_PRECISE_WORK = 2**18
_CRPS_WORK = 16  # one score, beside one quantile


class Marginals(np.ndarray):
    """An array that remembers that its rows were drawn apart. Arithmetic gives a plain one."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.view(np.ndarray).__reduce_ex__(protocol)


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
        bounds: (low, high), with None for an open end. What lies beyond a bound falls on it.
        step: y is rounded to a grid with this spacing, which passes through the bounds, or 0.

    A method that takes values accepts one number, one a row, or an (m, rows) array. An (m, 1)
    array is a grid for every row, unless m is the number of rows. A mixture of one row takes any
    shape. In a large job, such as a sampled model's thousands of rows, a quantile's level is right
    to 10⁻⁶ and a CRPS to about one part in 10⁴, which is far within the sampler's own error.

    Example:
        >>> dist = Mixture([0.5, 0.5], [[-3.0, 3.0]], [[1.0, 1.0]])
        >>> dist.modes()[0].round(3)
        array([-3.,  3.])
        >>> dist.hdr(0.9)[0].round(2)
        array([[-4.64, -1.36],
               [ 1.36,  4.64]])
        >>> counts = Mixture([1.0], [[0.4]], [[1.0]], bounds=(0, None), step=1)
        >>> counts.pdf([0, 1, 2]).round(2), counts.ppf(0.95)
        (array([0.54, 0.32, 0.12]), array([2.]))
    """

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        stds: ArrayLike,
        transform: str | None = None,
        bounds: Sequence[float | None] | None = None,
        step: float | None = None,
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
        self._blocks = Blocks(Source.holding(held))
        self.support = Support.given(transform, bounds, step)

    @classmethod
    def from_source(cls, source: Source, support: Support | None = None) -> "Mixture":
        mixture = cls.__new__(cls)
        mixture._blocks = Blocks(source)  # noqa: SLF001
        mixture.support = support or Support()
        return mixture

    def __len__(self) -> int:
        return self.source.rows

    def __getitem__(self, index: int | slice | ArrayLike) -> "Mixture":
        """The mixture of the chosen rows; an integer gives a mixture of one row."""
        chosen = np.atleast_1d(np.arange(len(self))[index])  # type: ignore[index]
        if chosen.ndim != 1 or not chosen.size:
            raise ValueError("index must choose at least one row, along one axis.")
        return Mixture.from_source(self._blocks.select(chosen), self.support)

    def __repr__(self) -> str:
        bounds = tuple(
            end if np.isfinite(end) else None for end in (self.support.low, self.support.high)
        )
        options = {"transform": self.transform, "bounds": bounds, "step": self.support.step or None}
        given = "".join(f", {k}={v!r}" for k, v in options.items() if v not in (None, (None, None)))
        return f"Mixture(rows={len(self)}, components={self.source.size}{given})"

    def __getstate__(self) -> tuple[Components, Support]:
        return self.components(), self.support

    def __setstate__(self, state: tuple[Components, Support]) -> None:
        self._blocks, self.support = Blocks(Source.holding(state[0])), state[1]

    @property
    def source(self) -> Source:
        return self._blocks.source

    @property
    def transform(self) -> str | None:
        return self.support.transform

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

        A transformed mixture is split on its Gaussian scale. A clipped or rounded one shares its
        variance out in that scale's proportions. One built from arrays has no noise.
        """
        if self.support == Support():
            return VarianceSplit(*self._moments[2:].copy())
        parts = self._blocks.sum(lambda block, _: part_moments(Support(), block), add_moments)[2:]
        if not self.transform:
            total = parts.sum(axis=0)
            parts *= self.var() / np.where(total > 0, total, 1.0)
        return VarianceSplit(*parts)

    def logpdf(self, y: ArrayLike, censored: ArrayLike | None = None) -> Array:
        """The log density, which stays accurate far out in the tails.

        On a grid, the density is the nearest point's probability over the step. Otherwise, on a
        bound that holds mass, it is that mass.

        Args:
            censored: 1 where the true value is y or more, −1 where it is y or less, and 0 where it
                was measured; ±2 excludes y itself. A flagged row gives the log of that probability.
        """
        values, flags, shape = self._records(y, censored)
        support = self.support
        lower, upper = support.intervals(values, flags)
        logs, exact = np.zeros(values.shape), (lower == upper) & (flags == 0)
        if exact.any():
            stretch = support.warp.log_stretch(np.where(np.isfinite(lower), lower, 0.0))
            logs = self._blocks.sum_at(Gaussians.logpdf, np.logaddexp, lower) - stretch
        if not exact.all():
            masses = self._blocks.sum_at(Gaussians.log_between, np.logaddexp, lower, upper)
            widths = np.where(flags == 0, support.step or 1.0, 1.0)
            logs = np.where(exact, logs, np.minimum(masses, 0.0) - np.log(widths))
        return np.where(support.excludes(values, flags), -np.inf, logs).reshape(shape)

    def pdf(self, y: ArrayLike) -> Array:
        return np.exp(self.logpdf(y))

    def cdf(self, y: ArrayLike) -> Array:
        """P(Y ≤ y). It warns if only a bound or scale that a fit inferred makes that 0."""
        self._warn_if_inferred(y, -1)
        return np.minimum(self._tail(y, Gaussians.tail, 1, np.add), 1.0)

    def sf(self, y: ArrayLike) -> Array:
        """P(Y > y), accurate where 1 − cdf would round to zero. It warns as `cdf` does."""
        self._warn_if_inferred(y, 1)
        return np.minimum(self._tail(y, Gaussians.tail, -1, np.add), 1.0)

    def logcdf(self, y: ArrayLike) -> Array:
        return np.minimum(self._tail(y, Gaussians.log_tail, 1, np.logaddexp), 0.0)

    def logsf(self, y: ArrayLike) -> Array:
        return np.minimum(self._tail(y, Gaussians.log_tail, -1, np.logaddexp), 0.0)

    def pit(self, y: ArrayLike, censored: ArrayLike | None = None, seed: int = 0) -> Array:
        """The probability integral transform, which is uniform if the prediction is calibrated.

        It is cdf(y) for an exact value. For one that is rounded, on a bound or censored (flags as
        in `logpdf`), it is drawn uniformly from the part of the CDF that the value covers.
        """
        values, flags, shape = self._records(y, censored)
        rng = np.random.default_rng(checks.integer("seed", seed, 0))
        ends = np.vstack(self.support.intervals(values, flags))
        low, high = np.split(self._blocks.sum_at(Gaussians.tail, np.add, ends), 2)
        drawn = np.minimum(low + (high - low) * rng.random(values.shape), 1.0)
        beyond = values > self.support.ends[1]
        return np.where(self.support.excludes(values, flags), beyond, drawn).reshape(shape)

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

    def crps(self, y: ArrayLike, censored: ArrayLike | None = None) -> Array:
        """The continuous ranked probability score, in y's units; lower is better.

        A censored row (flags as in `logpdf`) is scored on the side of y where the outcome is
        known, which gives a lower limit on its true value's score.
        """
        values, flags, shape = self._records(checks.finite("y", y), censored)
        quick = _CRPS_WORK * values.size * self.source.size > _PRECISE_WORK
        blocks = self._blocks.by_rows(
            lambda block, rows: crps(
                block, self.support, values[:, rows], flags[:, rows], quick=quick
            )
        )
        return np.hstack(list(blocks)).reshape(shape)

    def sample(self, count: int, seed: int = 0) -> Array:
        """(count, rows) draws, independent between rows. For joint ones, use `sample_functions`."""
        count, seed = checks.integer("count", count), checks.integer("seed", seed, 0)
        blocks = self._blocks.by_rows(
            lambda block, rows: block.sample(count, np.random.default_rng([seed, rows.start]))
        )
        return self.support.observe(np.hstack(list(blocks))).view(Marginals)

    def modes(self, min_mass: float = 1e-4, drawn: bool | None = None) -> list[Array]:
        """For each row, the positions of the density's peaks, in increasing order.

        A peak counts if at least `min_mass` lies between the troughs on either side of it. A
        bound counts if it holds that much.

        Args:
            drawn: Whether the components are random draws, so that a trough counts only if it is
                a tenth deep and beyond their Monte Carlo error. None says so of a sampler's
                predictions, and of 100 or more components of equal weight.
        """
        min_mass = checks.number("min_mass", min_mass, zero=True)
        return self.each_row(lambda density: density.modes(min_mass), drawn)

    def hdr(self, level: float = 0.9) -> list[Array]:
        """For each row, the shortest region with this probability, as (intervals, 2) ends."""
        level = checks.level(level)
        return self.each_row(lambda density: density.highest_region(level))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw one row's density over its components, or its grid's probabilities."""
        from bnnmix.predictive.plots import plot_row

        if len(self) != 1:
            raise ValueError(f"plot draws one row, and there are {len(self)}. Use dist[0].plot().")
        [density] = self.each_row(lambda density: density)
        return plot_row(ax, density, *self.quantiles([0.001, 0.999])[:, 0])

    def components(self) -> Components:
        work = f"Holding {self.source.size:,} components for {len(self):,} rows"
        require_memory(96 * len(self) * self.source.size, work, "Take fewer rows: dist[:100].")
        return self._blocks.everything()

    def each_row(self, function: Callable[[Density], T], drawn: bool | None = False) -> list[T]:
        def run(block: Gaussians, _: slice) -> list[T]:
            alike = block.weights.shape[1] >= _MANY_DRAWS and not np.ptp(block.weights)
            random = bool(self.source.sampler or alike) if drawn is None else drawn
            rest = self.support, self.source.per_member * random
            return [function(Density(*row, *rest)) for row in zip(*block, strict=True)]

        return [result for block in self._blocks.by_rows(run) for result in block]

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

    def _records(
        self, y: ArrayLike, censored: ArrayLike | None
    ) -> tuple[Array, Array, tuple[int, ...]]:
        """As `_values`, with a censoring flag for each."""
        values, shape = self._values("y", y)
        flags, given = self._values(
            "censored", read_flags(0 if censored is None else censored, true=1)
        )
        if len(flags) not in (1, len(values)):
            raise ValueError(f"censored must have y's shape {shape}, not {given}.")
        return values, np.broadcast_to(flags, values.shape), shape

    def _warn_if_inferred(self, y: ArrayLike, side: int) -> None:
        # A curve that merely starts beyond the end asks no such question.
        nearest = side * np.min(side * checks.floats("y", y), initial=np.inf)
        if np.isfinite(nearest) and (doubt := self.support.only_inferred(nearest, side, side < 0)):
            warn(doubt, TrustWarning)

    def _tail(self, y: ArrayLike, formula: Callable[..., Array], side: int, add: Add) -> Array:
        values, shape = self._values("y", y)
        sided = functools.partial(formula, side=side)
        return self._blocks.sum_at(sided, add, self.support.z_at_most(values)).reshape(shape)

    def _invert(self, levels: Array) -> Array:
        if np.any((levels < 0) | (levels > 1)):
            raise ValueError("q must lie between 0 and 1. For the 95th percentile, pass 0.95.")
        if self.support.step:  # ppf(cdf(y)) must not be rounded up to the next point
            levels = levels - 1e-6 * np.minimum(levels, 1 - levels)

        def solve(block: Gaussians, rows: slice) -> Array:
            if levels.size * self.source.size > _PRECISE_WORK:
                return quick_quantiles(block, self.support, levels[:, rows])
            return np.array([block.ppf(q) for q in levels[:, rows]])

        return self.support.observe(np.hstack(list(self._blocks.by_rows(solve))))

    @functools.cached_property
    def _moments(self) -> Array:
        return self._blocks.sum(lambda block, _: part_moments(self.support, block), add_moments)

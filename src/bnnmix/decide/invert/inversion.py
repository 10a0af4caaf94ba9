"""Which value of an input gave a reading."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.decide.invert.crossings import crossings, evened
from bnnmix.decide.invert.readings import InputPosterior, scan
from bnnmix.decide.invert.unknown_input import UnknownInput
from bnnmix.decide.search.axes import Level
from bnnmix.fitting.draws import Functions
from bnnmix.fitting.model import Estimator, FittedModel, fitted_model
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.support import Support
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWS = 512
# Values of `InputPosterior.fit`: below the first a reading is ruled out, at the second it is
# ordinary, and at the third the typical function all but meets it.
_POSSIBLE, _PLAUSIBLE, _MET = 0.005, 0.1, 0.4
_LEAST_SHARE, _TROUGH = 0.05, 0.1
# A solution has no end where the likelihood stays above this share of its peak.
_OPEN = 0.25
_COLUMNS = ["median", "low", "high", "share", "beyond"]


@dataclass(frozen=True)
class Inversion:
    """What `invert` found.

    Attributes:
        median: Of the input, in the likeliest solution. None if there is no solution.
        interval: A credible interval on the input, which spans the solutions if there are several.
            An end is infinite if the reading sets no limit on that side.
        solutions: A row for each, the likeliest first: its `median`, `low` and `high`; its `share`
            of the probability; and whether it lies `beyond` the training range.
        curve: Along the input: the function's `median`, `low` and `high`, and the input's
            posterior `density`.
        notes, doubts: What was assumed, and each reason not to rely on the result.
    """

    input: str
    target: str
    reading: float
    level: float
    median: float | None
    interval: tuple[float, float] | None
    solutions: pd.DataFrame
    training_range: tuple[float, float]
    curve: pd.DataFrame = field(repr=False)
    notes: list[str]
    doubts: list[str]

    def summary(self) -> str:
        lines = []
        for median, low, high, share, beyond in self.solutions.itertuples(index=False):
            # Enough digits to give the interval's width to two.
            size = max(abs(end) for end in (median, low, high) if np.isfinite(end))
            digits = 3 + int(np.clip(np.log10((size + 1e-300) / (high - low + 1e-300) + 1), 0, 12))
            middle, start, end = (f"{float(f'{x:.{digits}g}'):.15g}" for x in (median, low, high))
            lines.append(
                f"{self.input}: {middle} ({self.level:.0%} interval: {start} to {end})"
                + f", with {share:.0%} of the probability" * (len(self.solutions) > 1)
                + ", beyond the training range" * beyond
            )
        none = f"{self.input}: no value was found that gives {self.target} = {self.reading:.15g}"
        return "\n".join(lines) or none

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """The curve against the reading, over the input's posterior."""
        from bnnmix.decide.invert.inversion_pictures import draw_inversion

        names = self.input, self.target
        return draw_inversion(
            figure, names, self.reading, self.curve, self.solutions, self.training_range
        )


def invert(
    model: Estimator | FittedModel,
    reading: float | Sequence[float],
    solve_for: Hashable | None = None,
    *,
    at: Mapping[Hashable, Level] | None = None,
    replicates: int = 1,
    target: Hashable | None = None,
    within: tuple[float, float] | None = None,
    noise: bool = True,
    share: float | None = None,
    level: float = 0.9,
    seed: int = 0,
) -> Inversion:
    """The value of one input that gave a reading, with the noise and the model's uncertainty.

    Args:
        reading: Of the target; or several readings of one specimen. For a classifier, a chance.
        solve_for: An input that holds numbers. It may be left out if there is only one.
        at: The other inputs. One that is left out is unknown, which widens the interval.
        replicates: How many results the reading is the mean of.
        target: Which of several targets was read, or whose class's chance.
        within: The (low, high) values that the input can have. The default reaches beyond the
            training range, by twice its width on each side.
        noise: False asks where the function itself crosses the reading, as for a shelf life.
        share: Asks where this share of the results lies below the reading; or without noise,
            this share of the batches.
        level: Of the intervals. The lower end of a 90 % interval is a 95 % bound.
    """
    model = fitted_model(model)
    level, replicates = checks.level(level), checks.integer("replicates", replicates)
    readings = np.atleast_1d(checks.finite("reading", reading))
    if readings.ndim > 1 or not len(readings):
        raise ValueError("reading must be one number, or a list of readings of one specimen.")
    notes: list[str] = []
    output = model.find_output(target)
    name = model.output_label(output)
    support = Support() if model.classify else model.supports[output]
    crossing = model.classify or not noise or share is not None
    if crossing and replicates * len(readings) > 1:
        raise ValueError(
            "A crossing is of one value, which is exact. Give one, without replicates."
        )
    if model.classify and (share is not None or not 0 < readings[0] < 1):
        raise ValueError(
            "For a classifier, give a chance between 0 and 1, such as 0.5, and no share."
        )
    if share is not None and not (noise or model.group_names):
        raise ValueError("A share of the batches needs a model that was fitted with groups.")
    share = None if share is None else checks.level(share)
    unknown = UnknownInput(model, solve_for, {} if at is None else at, within, notes)
    if model.group_names and replicates * len(readings) > 1:
        notes.append(
            "Each result counts as from a new batch. If they share one, the interval is too "
            "narrow: give their mean as one reading."
        )

    median = interval = None
    solutions, curve = pd.DataFrame(columns=_COLUMNS), pd.DataFrame()
    if not (doubts := _impossible(name, support, readings)):
        functions = model.draw(_DRAWS, seed)
        if crossing:
            value = float(support.warp.to_z(readings[0]))
            curves = _curves(model, functions, output, share, noise)
            found = crossings(lambda places: curves(unknown.rows(places)), unknown.ends, value)
        else:
            search = unknown.rows, unknown.prior, unknown.ends
            found = scan(functions, output, support, *search, readings, replicates)
        cells = _solutions(found, unknown, doubts)
        curve = _curve(evened(found) if crossing else found, unknown, support)
        if cells:
            describe = _describe_crossing if crossing else _describe
            rows = [describe(found, unknown, solution, level) for solution in cells]
            solutions = pd.DataFrame(rows, columns=_COLUMNS)
            median, interval = rows[0][0], describe(found, unknown, np.any(cells, 0), level)[1:3]
            doubts = _doubts(model, unknown, solutions) + doubts
        else:
            low, high = unknown.values(np.array(unknown.ends))
            reached = curve["median"][unknown.is_seen(found.edges) | (within is not None)]
            doubts.insert(
                0,
                f"No value of {unknown.name!r} from {low:.4g} to {high:.4g} is likely to give this "
                f"reading: {name!r} runs from about {reached.min():.4g} to {reached.max():.4g}. "
                "Check the reading, its units and the other inputs.",
            )
    announce(doubts, notes)
    asked = unknown.name, name, float(readings.mean()), level
    return Inversion(*asked, median, interval, solutions, unknown.seen, curve, notes, doubts)


def _curves(
    model: FittedModel, functions: Functions, output: int, share: float | None, noise: bool
) -> Callable[[pd.DataFrame], Array]:
    """From rows to each draw's curve: a chance, or else on the scale of the transform."""

    def curves(rows: pd.DataFrame) -> Array:
        if model.classify:
            return functions(rows)[..., output]
        latent = functions.latent(rows)[..., output]
        if share is None:
            return latent
        if not noise:
            return np.asarray(
                latent + special.ndtri(share) * functions.batch_stds(rows)[..., output]
            )
        flat = Gaussians(*(part.reshape(latent.size, -1) for part in functions.noise(rows)[output]))
        return latent + flat.ppf(np.full(latent.size, share)).reshape(latent.shape)

    return curves


def _describe_crossing(
    found: InputPosterior, unknown: UnknownInput, cells: Array, level: float
) -> tuple[float, float, float, float, bool]:
    fit, middles = found.fit * cells, (found.edges[1:] + found.edges[:-1]) / 2
    held = fit >= min((1 - level) / 2, fit.max())
    # Far from the data the curves fan out again. A separate stretch there is no part of the answer.
    stretches, real = np.cumsum(~held), held & (unknown.is_seen(middles) | (fit == fit.max()))
    within = np.flatnonzero(held & np.isin(stretches, stretches[real]))
    unbounded = (within[[0, -1]] == [0, len(fit) - 1]) & unknown.open
    low, high = np.where(unbounded, [-np.inf, np.inf], found.edges[[within[0], within[-1] + 1]])
    median = middles[fit.argmax()]
    middle, start, end = unknown.values(np.array([median, low, high])).tolist()
    return middle, start, end, float(found.mass[cells].sum()), not unknown.is_seen(median)


def _impossible(name: str, support: Support, readings: Array) -> list[str]:
    low, high = support.intervals(readings)
    for reading in readings[support.excludes(readings) | (np.isinf(low) & (low == high))]:
        inferred = support.only_inferred(reading, 1 if reading >= support.ends[1] else -1, True)
        ruled_out = f"The bounds or the transform of {name!r} rule out a reading of {reading:g}."
        return [f"{ruled_out} {inferred or 'Check it, and its units.'}"]
    return []


def _solutions(found: InputPosterior, unknown: UnknownInput, doubts: list[str]) -> list[Array]:
    """Each solution's cells, the likeliest first. Between two, the reading fits far worse."""
    sides = np.maximum.accumulate(found.fit), np.maximum.accumulate(found.fit[::-1])[::-1]
    possible = found.fit >= np.maximum(_TROUGH * np.minimum(*sides), _POSSIBLE)
    starts = np.flatnonzero(possible & ~np.r_[False, possible[:-1]])
    stops = np.flatnonzero(possible & ~np.r_[possible[1:], False])
    if not len(starts):
        return []
    owner = np.searchsorted((stops[:-1] + starts[1:]) / 2, np.arange(len(possible)))
    parts = sorted(
        (owner == k for k in range(len(starts))), key=lambda solution: -found.mass[solution].sum()
    )
    seen = unknown.is_seen((found.edges[1:] + found.edges[:-1]) / 2)
    # Far from the data the functions fan out, and some meet any reading. That is no solution.
    needed = _MET if (possible & seen).any() else _PLAUSIBLE
    kept, stray = [], 0.0
    for solution in parts:
        share, inside = found.mass[solution].sum(), found.fit[solution & seen].max(initial=0)
        explains = inside >= _POSSIBLE or found.fit[solution].max() >= needed
        if inside >= _MET or (explains and share >= _LEAST_SHARE):
            kept.append(solution)
        elif inside < _POSSIBLE:
            stray += share
    if stray >= _LEAST_SHARE:
        doubts.append(
            f"The model cannot tell whether a value of {unknown.name!r} beyond the training range "
            f"gives this reading{' too' * bool(kept)}. To rule that out, give within (--within)."
        )
    return kept


def _describe(
    found: InputPosterior, unknown: UnknownInput, cells: Array, level: float
) -> tuple[float, float, float, float, bool]:
    tail = (1 - level) / 2
    median, low, high = found.quantiles(np.array([0.5, tail, 1 - tail]), cells)
    reaches = (found.likelihood * cells >= _OPEN * found.likelihood[cells].max())[[0, -1]]
    if (unbounded := reaches & unknown.open).any():
        # Quantiles would then only reflect how far the search went.
        fitting = np.flatnonzero(cells & (found.fit >= min(tail, found.fit[cells].max())))
        low, high = np.where(
            unbounded, [-np.inf, np.inf], found.edges[[fitting[0], fitting[-1] + 1]]
        )
    middle, start, end = unknown.values(np.array([median, low, high])).tolist()
    return middle, start, end, float(found.mass[cells].sum()), not unknown.is_seen(median)


def _curve(found: InputPosterior, unknown: UnknownInput, support: Support) -> pd.DataFrame:
    low, median, high = np.clip(support.warp.to_y(found.band), support.low, support.high)
    values = unknown.values(found.edges)
    density = np.interp(values, (values[1:] + values[:-1]) / 2, found.mass / np.diff(values))
    columns = {"median": median, "low": low, "high": high, "density": density}
    return pd.DataFrame(columns, pd.Index(values, name=unknown.name))


def _doubts(model: FittedModel, unknown: UnknownInput, solutions: pd.DataFrame) -> list[str]:
    doubts, name, (low, high) = [], unknown.name, unknown.seen
    if len(solutions) > 1:
        values = ", ".join(f"{value:.4g}" for value in sorted(solutions["median"]))
        doubts.append(
            f"Several values of {name!r} give this reading: {values}. To choose one, give within "
            "(--within)."
        )
    if np.isinf(solutions[["low", "high"]]).any(axis=None):
        doubts.append(
            f"The reading sets no limit on one side of {name!r}, or on either, so the median says "
            "little. If you know its limits, give within (--within)."
        )
    if solutions["low"].min() < low or solutions["high"].max() > high:
        what = "A solution lies" if solutions["beyond"].any() else "The interval reaches"
        doubts.append(
            f"{what} beyond the training range of {name!r}, {low:.6g} to {high:.6g}, so it rests "
            "on extrapolation. Add results there."
        )
    elif unknown.complete and model.unusual(unknown.at(solutions["median"].to_numpy())).any():
        doubts.append(
            "With the other inputs, a solution is unlike the training data, so it rests on "
            "extrapolation. Check their values and units."
        )
    return doubts

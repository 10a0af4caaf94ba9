"""Choose each target's reading by how well it predicts rows that a pilot has not seen.

It starts from the reading that rules out least: the numbers as they stand, on the plain scale.
A bound or a rare event must gain clearly in held-out log probability, and no one row can decide
that. The log needs less, since the model on either scale can imitate the other where they are
close.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import special

from bnnmix.fitting.plan import Plan
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets.far import far_group
from bnnmix.fitting.targets.grids import common_step
from bnnmix.fitting.targets.pilot import FOLDS, Pilot
from bnnmix.fitting.targets.readings import Reading
from bnnmix.fitting.targets.supports import Open, with_reach
from bnnmix.model.likelihoods.intervals import middles
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Source
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array

# In nats: the odds that a rival needs, and the most that one row counts for.
_ODDS, _ONE_ROW = math.log(100), 3.0
# The odds that the log needs, and the most that the evenness of the noise counts for.
_LOG_ODDS, _MOST_FOR_EVENNESS = math.log(7), 8.0
# Even noise is two Gaussians, so that an outlier does not decide: their weights and deviations.
_EVEN_WEIGHTS, _EVEN_STDS = np.array([0.9, 0.1]), np.array([0.85, 2.0])
_CEILINGS = (1.0, 100.0)
# Over a smaller ratio of values, the log is so nearly straight that no rows could tell.
_LEAST_RATIO = 1.5
# A step below this many deviations of the noise changes no answer.
_FINE_STEP = 0.1

# Yields each reading to try, is sent its held-out predictions, and returns the one chosen.
Inquiry: TypeAlias = Generator[Reading, Source, Reading]


def piloted(plan: Plan, rows: Rows, encoded: Array) -> Plan:
    """The plan with its open choices made. The targets share each run of the pilot."""
    if rows.y.count().min() < FOLDS:
        return plan
    pilot = Pilot(plan, rows, encoded)
    columns = zip(plan.target_names, rows.values.T, rows.flags.T, plan.readings, strict=True)
    inquiries = {
        number: ReadingSearch(*column, pilot).inquire() for number, column in enumerate(columns)
    }
    readings = [next(inquiry) for inquiry in inquiries.values()]
    while inquiries:
        sources = pilot.predict(readings)
        for number, inquiry in list(inquiries.items()):
            try:
                readings[number] = inquiry.send(sources[number])
            except StopIteration as end:
                readings[number] = end.value
                del inquiries[number]
    input_map, unexplained = plan.input_map, max(reading.unexplained for reading in readings)
    if unexplained:
        input_map = input_map.with_power_tails(encoded, unexplained)
    readings = [replace(reading, piloted=True) for reading in readings]
    return replace(plan, readings=readings, input_map=input_map)


def is_clear(gains: Array, folds: Array) -> bool:
    """Whether the rows' gains add up to long odds, and to two standard errors."""
    gains = np.clip(gains, -_ONE_ROW, _ONE_ROW)
    # A fold's rows share the luck of its run.
    by_fold = np.bincount(folds, gains, FOLDS)
    variance = max(len(gains) * gains.var(), FOLDS * by_fold.var(ddof=1))
    return bool(gains.sum() > max(_ODDS, 2 * math.sqrt(variance)))


def bound_gains(
    dist: Mixture, y: Array, flags: Array, bound: float, side: int, step: float
) -> Array:
    """What each row gains if nothing lies beyond the bound: below it for side -1, or above."""
    tail, other_tail = (dist.sf, dist.cdf)[::side]
    edge, on_it = bound + side * step / 2, (y == bound) & (flags == 0)
    # Where limits hide that side, rows beyond the bound would not have been seen anyway.
    beyond = tail(edge) * (on_it | (side * flags <= 0).all())
    if on_it.any():  # a model takes a pile on the bound for skew, so its other tail counts too
        middle = bound + step * np.round((dist.ppf(0.5) - bound) / step) if step else bound
        beyond_or_mirrored = np.maximum(beyond, other_tail(2 * middle - edge))
        reached = tail(edge - side * step) - beyond + beyond_or_mirrored
        beyond = np.where(on_it, beyond_or_mirrored / np.maximum(reached, 1e-300), beyond)
    return -np.log1p(-np.minimum(beyond, 1 - 1e-9))


@dataclass(frozen=True)
class ReadingSearch:
    """One target's values and flags at all the training rows, and its reading at face value."""

    name: str
    y: Array
    flags: Array
    start: Reading
    pilot: Pilot

    def inquire(self) -> Inquiry:
        reading, source = yield from self._with_or_without_far(self.start)
        tried = reading
        if self._were_set_exactly(reading, source):
            reason = "is predicted more closely than rounding would allow, so it counts as exact."
            reading = self._because(replace(reading, rounding=0.0), reason)
        else:
            reading = self._with_grid(self._with_bounds(reading, source), source)
        if self._may_be_logged():
            if not np.array_equal(self._ends(tried), self._ends(reading), equal_nan=True):
                source = yield reading
            low = reading.support.low or self.start.support.low  # the log is its own floor at 0
            support = replace(reading.support, transform="log", low=low)
            rival = replace(reading, support=with_reach(support, self.y), far=False)
            rival, its_source = yield from self._with_or_without_far(rival)
            if why := self._why_log(reading, source, rival, its_source):
                reading, source = self._because(rival, why), its_source
                support = replace(reading.support, low_inferred=self._open.bounds)
                reading = replace(reading, support=support)
        if reading.support.transform == "log":
            spread = np.nanvar(middles(*self._ends(reading))) or 1.0
            unexplained = min(
                float(np.nanmean(self._errors(source, reading)[1] ** 2) / spread), 1.0
            )
            reading = replace(
                reading, scatter=self._scatter(reading, source), unexplained=unexplained
            )
        return self._explained(reading)

    @property
    def _open(self) -> Open:
        assert self.start.open is not None
        return self.start.open

    @property
    def _seen(self) -> Array:
        """Which of the pilot's rows have this target."""
        return ~np.isnan(self.y[self.pilot.rows])

    def _held_out(self, source: Source, support: Support) -> tuple[Mixture, Array, Array]:
        y, flags = self.start.records(self.y, self.flags)
        rows = self.pilot.rows[self._seen]
        return Mixture.from_source(source, support)[self._seen], y[rows], flags[rows]

    def _scores(self, source: Source, support: Support) -> Array:
        dist, y, flags = self._held_out(source, support)
        return np.maximum(dist.logpdf(y, flags), -1e9)

    def _errors(self, source: Source, reading: Reading) -> tuple[Array, Array]:
        """The held-out medians, and how far each row's interval lies from its own."""
        medians = Mixture.from_source(source).ppf(0.5)
        return medians, np.clip(medians, *self._ends(reading)[:, self.pilot.rows]) - medians

    def _even_scores(self, source: Source, reading: Reading) -> Array:
        """Of the held-out medians, with noise of one size."""
        medians, errors = self._errors(source, reading)
        size = np.sqrt(np.nanmean(errors**2)) + 1e-300
        means, stds = np.broadcast_arrays(medians[:, None], size * _EVEN_STDS)
        return self._scores(Mixture(_EVEN_WEIGHTS, means, stds).source, reading.support)

    def _clear(self, gains: Array) -> bool:
        return is_clear(gains, self.pilot.folds[self._seen])

    def _ends(self, reading: Reading) -> Array:
        return np.array(reading.intervals(self.y, self.flags))

    def _far(self, reading: Reading) -> Array:
        return far_group(middles(*self._ends(reading)))

    def _with_or_without_far(
        self, reading: Reading
    ) -> Generator[Reading, Source, tuple[Reading, Source]]:
        """Far values are either explained by the inputs, or rare events that may strike any row."""
        source = yield reading
        if self._far(reading).any():
            rival = yield replace(reading, far=True)
            scores = [self._scores(candidate, reading.support) for candidate in (source, rival)]
            if self._clear(scores[1] - scores[0]):
                return replace(reading, far=True), rival
        return reading, source

    def _were_set_exactly(self, reading: Reading, source: Source) -> bool:
        """Within its step a rounded value is uniform, but one that was set is in the middle."""
        if reading.support.step or not 0 < reading.rounding <= np.nanstd(self.y):
            return False
        dist, y, flags = self._held_out(source, Support(reading.support.transform))
        misses = ((dist.ppf(0.5) - y) / reading.rounding)[
            (flags == 0) & self.pilot.novel[self._seen]
        ]
        squares = 12 * misses @ misses
        return bool(squares < len(misses) / 2 and special.chdtr(len(misses), squares) < 1e-3)

    def _with_bounds(self, reading: Reading, source: Source) -> Reading:
        support = reading.support
        if not self._open.bounds or support.transform == "logit":
            return reading
        dist, y, flags = self._held_out(source, Support(support.transform))
        step = support.step or reading.rounding
        ceiling = next((end for end in _CEILINGS if self._may_end_at(end, 1)), None)
        if ceiling and self._clear(bound_gains(dist, y, flags, ceiling, 1, step)):
            support = replace(support, high=ceiling, high_inferred=True)
        may_stop = not support.transform and self._may_end_at(0.0, -1)
        if may_stop and self._clear(bound_gains(dist, y, flags, 0.0, -1, step)):
            support = replace(support, low=0.0, low_inferred=True)
        # A long tail leaves a gap below 1 too, so only the rows that lie on it can show that floor.
        on_one = (y == 1) & self._none_beyond(1.0, -1)
        if on_one.any() and self._clear(on_one * bound_gains(dist, y, flags, 1.0, -1, step)):
            support = replace(support, low=1.0, low_inferred=True)
        return replace(reading, support=support)

    def _may_end_at(self, bound: float, side: int) -> bool:
        """Whether the values come near it, as they would if it held them back."""
        median, extreme = np.nanmedian(side * self.y), np.nanmax(side * self.y)
        return self._none_beyond(bound, side) and side * bound - extreme <= extreme - median

    def _none_beyond(self, bound: float, side: int) -> bool:
        past = side * (self.y - bound)
        return not np.any((past > 0) | ((past == 0) & (side * self.flags > 0)))

    def _with_grid(self, reading: Reading, source: Source) -> Reading:
        if not self._open.step:
            return reading
        support = reading.support
        ends = [end for end in (support.low, support.high) if math.isfinite(end)]
        step, origin = common_step(self.y[(self.flags == 0) & ~np.isnan(self.y)], ends)
        # By the quartiles, which no rare wide component sets.
        low, high = self._held_out(source, Support(support.transform))[0].interval(0.5)
        if step <= _FINE_STEP * np.median(high - low) / 1.349:
            return reading
        support = replace(support, step=step, origin=origin, low_reach=0.0, high_reach=0.0)
        reason = (
            f"comes in steps of {step:g}, so its predictions do too. "
            "To turn that off, pass step=None (--step none)."
        )
        return self._because(replace(reading, support=support), reason)

    def _may_be_logged(self) -> bool:
        sizes = self.y[self.y > 0]
        allowed = self._open.transform and (self._open.bounds or self.start.support.low >= 0)
        spread = len(sizes) and sizes.max() > _LEAST_RATIO * sizes.min()
        return bool(allowed and spread and self._none_beyond(0.0, -1))

    def _why_log(self, plain: Reading, source: Source, logged: Reading, its_source: Source) -> str:
        # With a floor, a 0 is scored by its probability under both.
        floored = replace(plain.support, low=max(plain.support.low, 0.0))
        gains = self._scores(its_source, logged.support) - self._scores(source, floored)
        remedy = "For the plain scale, pass transform=None (--transform none)."
        # The model can bend its noise to suit either scale, which hides much of their difference.
        # So they are also compared as Box and Cox did, under noise that is the same at every row.
        evenness = self._even_scores(its_source, logged) - self._even_scores(
            source, replace(plain, support=floored)
        )
        total, for_evenness = (
            np.clip(values, -_ONE_ROW, _ONE_ROW).sum() for values in (gains, evenness)
        )
        if (total + np.clip(for_evenness, -_MOST_FOR_EVENNESS, _MOST_FOR_EVENNESS)) / 2 > _LOG_ODDS:
            return f"is modelled by its logarithm, which predicts held-out rows better. {remedy}"
        # A floor would rule out as much as the log, and predict zeros that have never been seen.
        if (
            plain.support.low_inferred
            and plain.support.low == 0 < np.nanmin(self.y)
            and gains.sum() > 0
        ):
            return (
                "is modelled by its logarithm: the plain scale expects values below 0, and there "
                f"are none. {remedy}"
            )
        return ""

    def _scatter(self, reading: Reading, source: Source) -> float:
        """How far the logarithm's noise must be let to reach, from the held-out errors."""
        dist = Mixture.from_source(source)
        lower, upper = self._ends(reading)[:, self.pilot.rows]
        middle, high = dist.quantiles([0.5, 0.84])
        usual = self._seen & ~(self._far(reading)[self.pilot.rows] & reading.far)
        errors = (np.clip(middle, lower, upper) - middle)[usual]
        # The upper side sets the mean. Where a row hides its value, the prediction stands in.
        hidden = np.isinf(upper - lower)[usual]
        rises = np.where(hidden, np.maximum(errors, (high - middle)[usual]), errors)
        typical = np.sqrt(np.mean(rises[rises > 0] ** 2)) if (rises > 0).any() else 0.0
        return float(max(1.0, 1.1 * typical, errors.max() / 2.5))

    def _because(self, reading: Reading, reason: str) -> Reading:
        return replace(reading, reasons=(*reading.reasons, f"{self.name!r} {reason}"))

    def _explained(self, reading: Reading) -> Reading:
        support = reading.support
        ends = [f"below {support.low:g}"] * (support.low_inferred and math.isfinite(support.low))
        ends += [f"above {support.high:g}"] * support.high_inferred
        if ends:
            reason = (
                f"is taken never to go {' or '.join(ends)}: a model without that expects such "
                "rows, and there are none. If it can, pass bounds=None (--bounds none)."
            )
            reading = self._because(reading, reason)
        if reading.far:
            reason = (
                f"has {self._far(reading).sum()} values far from the rest. They are taken as rare "
                "events, and count in every mean and risk."
            )
            reading = self._because(reading, reason)
        return reading

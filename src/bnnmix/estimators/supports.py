"""Find the grid and the natural bounds of a target, and say what was found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import numpy as np

from bnnmix.predictive.support import Support
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

Bounds: TypeAlias = str | Sequence[float | None] | None
Step: TypeAlias = str | float | None
Setting = TypeVar("Setting")

_ROWS_ON_A_CEILING = 5
_FEWEST_FOR_A_GRID = 8


@dataclass(frozen=True)
class Found:
    """A target's support, and which of its parts nobody asked for."""

    support: Support
    own_step: bool
    own_bounds: bool
    may_stop_at_zero: bool = False  # no value is negative, and none shows whether 0 is a bound

    def without_step(self) -> "Found":
        return replace(self, support=replace(self.support, step=0.0), own_step=False)

    def only_as_asked(self) -> "Found":
        """For values that were set exactly, which neither pile up on a bound nor were rounded."""
        support = self.without_step().support
        if self.own_bounds:
            support = replace(support, low=-math.inf, high=math.inf)
        return Found(support, False, False)

    def with_zero(self) -> "Found":
        return replace(self, support=replace(self.support, low=0.0), own_bounds=True)

    def notes(self, name: str) -> list[str]:
        support, notes = self.support, []
        if self.own_step:
            notes.append(
                f"{name!r} comes in steps of {support.step:g}, so its predictions do too. "
                "To turn that off, pass step=None (--step none)."
            )
        ends = [f"below {support.low:g}"] * math.isfinite(support.low)
        ends += [f"above {support.high:g}"] * math.isfinite(support.high)
        if self.own_bounds:
            notes.append(
                f"{name!r} is taken never to go {' or '.join(ends)}. "
                "If it can, pass bounds=None (--bounds none)."
            )
        return notes


def is_auto(setting: Bounds | Step) -> bool:
    return isinstance(setting, str) and setting == "auto"


def find_support(
    name: str, y: Array, flags: Array, transform: str | None, bounds: Bounds, step: Step
) -> Found:
    """`y` and `flags` are one target's."""
    given, given_flags = y, flags
    y, flags = y[~np.isnan(y)], flags[~np.isnan(y)]
    measured = y[flags == 0]
    varies = len(measured) > 0 and np.ptp(y) > 0
    support = Support.given(
        transform,
        None if is_auto(bounds) else bounds,  # type: ignore[arg-type]
        None if is_auto(step) else step,  # type: ignore[arg-type]
    )
    own_bounds = may_stop = False
    if is_auto(bounds) and varies:
        piled = (c for c in (1.0, 100.0) if np.sum(measured == c) >= _ROWS_ON_A_CEILING)
        beyond = (y + (flags > 0) * 1e-9).max()
        high = next((c for c in piled if beyond <= c and transform != "logit"), math.inf)
        positive = transform is None and y.min() >= 0 and not (y[flags < 0] == 0).any()
        low = 0.0 if positive and (measured == 0).any() else -math.inf
        support, may_stop = replace(support, low=low, high=high), bool(positive and low < 0)
        own_bounds = math.isfinite(low) or math.isfinite(high)
    size = 0.0
    if is_auto(step):
        inside = measured[(measured > support.ends[0]) & (measured < support.ends[1])]
        ends = [end for end in (support.low, support.high) if math.isfinite(end)]
        size = _common_step(measured, inside, ends)
        if size:
            origin = float(f"{math.remainder(measured[0], size):.12g}")
            support = replace(support, step=size, origin=origin * (abs(origin) > 1e-6 * size))
    elif support.step and len(measured):
        support = _through_the_values(name, support, measured, is_auto(bounds) or bounds is None)
    _check_possible(name, support, given, given_flags)
    return Found(_with_reach(support, y), bool(size), own_bounds, may_stop)


def _common_step(measured: Array, inside: Array, ends: list[float]) -> float:
    """The widest grid through the values and the bounds, if ties show that there is one."""
    # A pile on a bound says nothing of a grid, unless there is little else.
    tied = 2 * len(np.unique(inside)) <= len(inside)
    few_counts = np.array_equal(measured, np.round(measured)) and np.ptp([*measured, 0]) <= 10
    values = np.unique([*measured, *ends])
    enough = len(measured) >= max(_FEWEST_FOR_A_GRID, 2 * len(values))
    if len(values) < 2 or not (enough and (tied or few_counts)):
        return 0.0
    for parts in range(1, 11):
        steps = np.round((values - values[0]) / np.diff(values).min() * parts)
        size = float(f"{np.ptp(values) / steps[-1]:.12g}")
        if np.allclose(values - values[0], steps * size, rtol=0, atol=1e-4 * size):
            # A few values far apart lie on some grid by chance.
            return size if steps[-1] <= 10 * len(values) else 0.0
    return 0.0


def _through_the_values(name: str, support: Support, measured: Array, movable: bool) -> Support:
    """A given step, with its grid moved to the values if no bound fixes it."""
    shift = math.remainder(measured[0] - support.origin, support.step)
    if movable and abs(shift) > 1e-3 * support.step:
        support = replace(support, origin=float(f"{support.origin + shift:.12g}"))
    steps = (measured - support.origin) / support.step
    if (off := np.abs(steps - np.round(steps)) > 0.01).any():
        raise ValueError(
            f"{name!r} has {measured[off][0]:g}, which is not a whole number of steps of "
            f"{support.step:g} from {support.origin:g}. Correct it, or change the step."
        )
    return support


def _check_possible(name: str, support: Support, y: Array, flags: Array) -> None:
    least, greatest = support.warp.to_y(np.array([-np.inf, np.inf]))
    if support.transform:
        what = f"from {least:g} {'up' if greatest > 1 else 'to 1'}"
        remedy = "Shift or rescale the target, or fit without the transform."
        inside = ~((y < least) | (y > greatest))
        checks.require("y", y, inside, f"{what} for the {support.transform} transform", remedy)
    within = f"within the bounds {support.low:g} and {support.high:g}"
    possible = ~support.excludes(y, flags)
    checks.require(repr(name), y, possible, within, "Correct that value, or the bounds.")


def _with_reach(support: Support, y: Array) -> Support:
    """A value on an end of the transform's range stands for all up to half way to the next."""
    least, greatest = support.warp.to_y(np.array([-np.inf, np.inf]))
    others = y[(y > least) & (y < greatest)]
    if support.step or len(others) == len(y):
        return support
    if not len(others):
        raise ValueError(
            f"Every target is at an end of the {support.transform} transform's range. Drop it."
        )
    return replace(
        support,
        low_reach=float(others.min() - least) / 2 if (y == least).any() else 0.0,
        high_reach=float(greatest - others.max()) / 2 if (y == greatest).any() else 0.0,
    )


def for_each_target(name: str, setting: Setting, count: int) -> list[Setting]:
    """One setting for all the targets, or a list with one for each."""
    each: list = [setting] * count
    if isinstance(setting, list | tuple | np.ndarray) and (
        name != "bounds" or any(isinstance(own, str | list | tuple) for own in setting)
    ):
        each = list(setting)
    if len(each) != count:
        raise ValueError(
            f"{name} has {len(each)} entries for {count} target(s). Give one for each."
        )
    return each

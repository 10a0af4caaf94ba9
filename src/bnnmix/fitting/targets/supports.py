"""What the user said of a target's scale, bounds and step, checked against its values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from bnnmix.predictive.support import Support
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

Bounds: TypeAlias = str | Sequence[float | None] | None
Step: TypeAlias = str | float | None
Setting = TypeVar("Setting")


class Open(NamedTuple):
    """Which parts of a support are left to the evidence."""

    transform: bool
    bounds: bool
    step: bool


def given_support(
    name: str, y: Array, flags: Array, transform: str | None, bounds: Bounds, step: Step
) -> tuple[Support, Open]:
    """`y` and `flags` are one target's."""
    settings = (transform, bounds, step)
    left = Open(*(isinstance(setting, str) and setting == "auto" for setting in settings))
    asked: list = [None if auto else asked for auto, asked in zip(left, settings, strict=True)]
    support = Support.given(*asked)
    measured = y[~np.isnan(y) & (flags == 0)]
    if support.step and len(measured):
        support = _through_the_values(name, support, measured, left.bounds or bounds is None)
    _check_possible(name, support, y, flags)
    return with_reach(support, y), left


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


def with_reach(support: Support, y: Array) -> Support:
    """A value on an end of the transform's range stands for all up to half way to the next."""
    least, greatest = support.warp.to_y(np.array([-np.inf, np.inf]))
    others = y[(y > least) & (y < greatest)]
    if support.step or len(others) == np.sum(~np.isnan(y)):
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
        name != "bounds" or any(isinstance(entry, str | list | tuple) for entry in setting)
    ):
        each = list(setting)
    if len(each) != count:
        raise ValueError(
            f"{name} has {len(each)} entries for {count} target(s). Give one for each."
        )
    return each

"""The picture of a setting: profiles through it, and the window in which the specs hold."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from bnnmix.decide.optimize.appraisal import Requirements, SettingScorer
from bnnmix.decide.search.axes import Axis
from bnnmix.decide.search.space import SearchSpace
from bnnmix.runtime.checks import Array
from bnnmix.tables.origin import listed

_BLUE, _ORANGE, _GREEN = "#2a6fb0", "#d9600e", "#2f8f5b"
_EDGES = ("#2a6fb0", "#8e44ad", "#b03030", "#7a5c12", "#222222")
_MOST_INPUTS, _STEPS, _WINDOW_STEPS = 6, 41, 25


def draw_setting(
    figure: Figure,
    wanted: Requirements,
    space: SearchSpace,
    setting: pd.DataFrame,
    chance: float | None,
    seed: int,
) -> None:
    """Sizes the figure to fit. `chance` is None where that of passing cannot be told."""
    slices = _Slices(wanted, space, setting, seed)
    passing = wanted.can_fail and chance is not None
    outputs = sorted({*wanted.objective.outputs, *wanted.limits}) or range(
        len(wanted.model.output_names)
    )
    axes = [axis for axis in space.axes if axis.low < axis.high] or list(space.axes)
    profiles = [slices.along({axis.name: _steps(axis, _STEPS)}, passing) for axis in axes]
    # An input matters as much as it moves the chance of passing, or else the targets.
    scaled = (band[1] / wanted.objective.scales for band, _ in profiles)
    curves = (
        [passes for _, passes in profiles] if passing else [curve[:, outputs] for curve in scaled]
    )
    moved = [np.nansum(np.fmax.reduce(curve) - np.fmin.reduce(curve)) for curve in curves]
    ranked = np.argsort(moved)[::-1]
    shown = sorted(ranked[:_MOST_INPUTS])
    pair = sorted([k for k in ranked if axes[k].labels is None][:2]) if passing else []

    widths = [1 + 1.9 * max(len(shown), 2)] + [5.0] * (len(pair) == 2)
    figure.set_size_inches(sum(widths), max(0.7 + 1.3 * (len(outputs) + passing), 4.2))
    left, *right = figure.subfigures(1, len(widths), False, width_ratios=widths)[0]
    grid = left.subplots(
        len(outputs) + passing, len(shown), sharex="col", sharey="row", squeeze=False
    )
    title = "Each input in turn, with 90 % intervals on the function"
    if left_out := [axes[k].name for k in ranked[_MOST_INPUTS:]]:
        title += (
            f"\nIt leaves out {listed(left_out)}, which matter{'s' * (len(left_out) == 1)} least"
        )
    left.suptitle(_text(title), fontsize=10)
    for column, k in zip(grid.T, shown, strict=True):
        axis, (band, passes) = axes[k], profiles[k]
        for ax, output in zip(column, outputs, strict=False):
            _profile(ax, axis, band[..., output], slices.place(axis))
        if passing:
            _profile(column[-1], axis, np.array([passes] * 3), slices.place(axis))
            column[-1].axhline(chance or 0, color=_GREEN, linewidth=1)
            column[-1].set_ylim(-0.04, 1.04)
        value = setting[axis.name].iloc[0]
        column[-1].set_xlabel(_text(f"{axis.name} = {value if axis.labels else f'{value:.6g}'}"))
    for row, output in zip(grid, outputs, strict=False):
        row[0].set_ylabel(_text(wanted.model.output_label(output)))
        if output in wanted.limits:
            _shade(row, *wanted.limits[output])
    if passing:
        grid[-1, 0].set_ylabel("chance of passing")
    for panel in right:
        _window(panel, slices, wanted, axes[pair[0]], axes[pair[1]], chance or 0)


class _Slices:
    """The model along some inputs, with the others at the setting."""

    def __init__(
        self, wanted: Requirements, space: SearchSpace, setting: pd.DataFrame, seed: int
    ) -> None:
        self._wanted, self._space, self._point = wanted, space, space.points(setting)
        self._scorer = SettingScorer.quick(wanted, seed)

    def place(self, axis: Axis) -> float:
        return float(self._point[0, [axis.name for axis in self._space.axes].index(axis.name)])

    def along(self, moved: Mapping[str, Array], passing: bool) -> tuple[Array, Array]:
        """(3, rows, outputs) quantiles, and the chance of passing; NaN where it is not allowed."""
        space, size = self._space, len(next(iter(moved.values())))
        planned = pd.DataFrame(self._point.repeat(size, 0), columns=[a.name for a in space.axes])
        points = self._wanted.model.space.moved(planned, moved)
        allowed = np.isclose(points[list(moved)], np.transpose(list(moved.values()))).all(axis=1)
        columns = {str(name): column.to_numpy() for name, column in points.items()}
        for constraint in space.constraints:
            # Few slices keep an equality, and a blank picture would say nothing.
            if not any(part.low == part.high for part in constraint.linear_parts()):
                allowed &= constraint.violation(columns) == 0
        rows = space.frame(points.to_numpy())
        rows = rows.assign(**{a.name: columns[a.name] for a in space.axes if a.labels is None})
        band = np.quantile(self._scorer.functions(rows), [0.05, 0.5, 0.95], axis=0)
        passes = 1 - self._scorer(rows).failing.mean(axis=0) if passing else np.ones(size)
        return np.where(allowed[:, None], band, np.nan), np.where(allowed, passes, np.nan)


def _steps(axis: Axis, count: int) -> Array:
    if axis.labels is not None:
        return np.arange(len(axis.labels), dtype=float)
    even = np.linspace(0, 1, count)
    return axis.from_unit(even) if axis.geometric else axis.low + even * (axis.high - axis.low)


def _scale(axis: Axis) -> dict[str, Any]:
    if axis.log_offset:
        return {"value": "symlog", "linthresh": 10 * axis.log_offset}
    return {"value": "log" if axis.geometric else "linear"}


def _profile(ax: Axes, axis: Axis, band: Array, place: float) -> None:
    x, (low, middle, high) = _steps(axis, _STEPS), band
    if axis.labels is None:
        ax.fill_between(x, low, high, color=_BLUE, alpha=0.2, linewidth=0)
        ax.plot(x, middle, color=_BLUE)
        ax.set_xscale(**_scale(axis))
    else:
        ax.errorbar(x, middle, [middle - low, high - middle], fmt="o", color=_BLUE)
        ax.set_xticks(x, [_text(str(label)) for label in axis.labels], rotation=30 * (len(x) > 3))
        ax.set_xlim(-0.5, len(x) - 0.5)
    ax.axvline(place, color=_ORANGE, linewidth=1, linestyle="--")
    ax.tick_params(labelsize=8)


def _shade(row: Array, low: float, high: float) -> None:
    """The values that pass, on axes that share their scale."""
    shown = [*row[0].get_ylim(), *filter(np.isfinite, (low, high))]
    bottom, top = min(shown) - 0.03 * np.ptp(shown), max(shown) + 0.03 * np.ptp(shown)
    for ax in row:
        ax.axhspan(max(low, bottom), min(high, top), color=_GREEN, alpha=0.13, linewidth=0)
        ax.set_ylim(bottom, top)


def _window(
    panel: SubFigure, slices: _Slices, wanted: Requirements, across: Axis, up: Axis, chance: float
) -> None:
    ax, (x, y) = panel.subplots(), np.meshgrid(*(_steps(a, _WINDOW_STEPS) for a in (across, up)))
    band, passes = slices.along({across.name: x.ravel(), up.name: y.ravel()}, True)
    passes = passes.reshape(x.shape).clip(0, 1)
    filled = ax.contourf(x, y, passes, np.linspace(0, 1, 11), cmap="Greens", vmax=1.3)
    panel.colorbar(filled, ax=ax, label="chance of passing")
    keys = ax.plot(
        slices.place(across), slices.place(up), "o", color=_ORANGE, label="setting", clip_on=False
    )
    lines = [(passes, [chance], f"passes {100 * chance:.6g} %", "black", "--")]
    for k, (output, ends) in enumerate(wanted.limits.items()):
        name, colour = wanted.model.output_label(output), _EDGES[k % len(_EDGES)]
        lines.append((band[1, :, output].reshape(x.shape), list(ends), name, colour, "-"))
    for values, levels, name, colour, style in lines:
        finite = values[np.isfinite(values)]
        crossed = sorted({end for end in levels if (finite < end).any() and (finite > end).any()})
        if crossed:
            drawn = ax.contour(x, y, values, crossed, colors=colour, linestyles=style, linewidths=1)
            ax.clabel(drawn, fmt="%g", fontsize=8)
            keys.append(ax.plot([], [], style, color=colour, label=_text(name))[0])
    ax.set(xlabel=_text(across.name), ylabel=_text(up.name))
    ax.set_xscale(**_scale(across))
    ax.set_yscale(**_scale(up))
    ax.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _text(label: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return label.replace("$", r"\$")

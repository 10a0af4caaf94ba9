"""Pictures of predictive distributions."""

import io

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bnnmix.predictive.cells import Cells
from bnnmix.predictive.density import Density
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime.checks import Array
from bnnmix.runtime.outputs import OutputFile

_MOST_BARS, _MOST_CURVES = 150, 200


def axes_or_current(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.gca()
    return ax


def save_figure(figure: Figure, output: OutputFile, dpi: int = 110) -> None:
    """In the format that the name's ending asks for."""
    drawn = io.BytesIO()  # Some formats seek, which a pipe cannot.
    figure.savefig(drawn, format=output.path.suffix[1:] or "png", dpi=dpi)
    output.write(drawn.getvalue())


def plot_overlay(ax: Axes | None, y: Array, reference: Array, other: Array) -> Axes:
    ax, top = axes_or_current(ax), np.max(reference, where=np.isfinite(reference), initial=0.0)
    ax.fill_between(y, reference, color="#c5cbd3", linewidth=0, label="reference")
    ax.plot(y, np.minimum(other, 1e300), color="#d9600e", label="other")
    # A spike of the other must not flatten the reference.
    highest = 1.05 * np.clip(other.max(), top, 4 * top)
    ax.set(xlim=(y[0], y[-1]), ylim=(0, highest or 1), xlabel="y", ylabel="density")
    ax.legend()
    return ax


def plot_row(ax: Axes | None, density: Density, low: float, high: float) -> Axes:
    """Draw one row's distribution, most of which lies between `low` and `high`."""
    ax, step = axes_or_current(ax), density.support.step
    if density.cells and high - low < _MOST_BARS * step:
        _draw_bars(ax, density.cells, step, low, high)
        return ax
    margin = 0.08 * (high - low) or 1.0
    ends = np.clip([low - margin, high + margin], *density.warp.to_y(np.array([-np.inf, np.inf])))
    if density.smooth.means.size:
        _draw_curves(ax, density, ends)
    for position, mass in zip(density.atoms, density.atom_masses, strict=True):
        value = float(density.support.observe(position))
        if position not in density.support.z_ends:
            ax.axvline(value, color="black", linewidth=2)
        elif mass >= 0.001:
            _mark_bound(ax, value, mass, lower=position == density.support.z_ends[0])
            ends = np.array([min(ends[0], value - margin / 2), max(ends[1], value + margin / 2)])
    ax.set(xlim=ends, xlabel="y", ylabel="density")
    return ax


def _draw_bars(ax: Axes, cells: Cells, step: float, low: float, high: float) -> None:
    shown = (cells.values > low - 1.5 * step) & (cells.values < high + 1.5 * step)
    ax.bar(cells.values[shown], cells.masses[shown], 0.8 * step, color=colormaps["Blues"](0.75))
    if shown.sum() <= 10:
        ax.set_xticks(cells.values[shown])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=step >= 1, steps=[1, 2, 5, 10]))
    ax.set(xlabel="y", ylabel="probability")


def _mark_bound(ax: Axes, value: float, mass: float, *, lower: bool) -> None:
    colour = "#d9600e"
    ax.axvline(value, color=colour, linewidth=2.5)
    ax.annotate(
        f"{mass:.1%} at {value:g}",
        (value, 0.97),
        (6 if lower else -6, 0),
        xycoords=ax.get_xaxis_transform(),
        textcoords="offset points",
        ha="left" if lower else "right",
        va="top",
        color=colour,
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1},
    )


def _draw_curves(ax: Axes, density: Density, ends: Array) -> None:
    """The density over its heaviest components, which are drawn last."""
    warp, heaviest = density.warp, np.argsort(-density.smooth.weights)[:_MOST_CURVES][::-1]
    shown: Gaussians = density.smooth.rows(heaviest)
    even = np.clip(warp.to_z(np.linspace(ends[0], ends[1], 600)), *density.support.z_ends)
    # Narrow components would slip between even points, and light ones reach beyond them.
    fine = Density(*shown, density.support).grid(6)
    fine = fine[np.abs(warp.log_stretch(fine)) < 100][:: 1 + len(fine) // 4000]
    even = even[np.isfinite(even)]
    z, weights = np.union1d(even, fine), shown.weights
    y, heights = warp.to_y(z), np.exp(density.log_height(z))
    curves = np.exp(shown.log_terms(z).T - warp.log_stretch(z)) / weights[:, None]
    if len(weights) > 1:
        darkness = LogNorm(weights.max() / 1e3, weights.max(), clip=True)(weights)
        # Many components of equal weight would otherwise merge into a solid block.
        opacity = np.clip(2.5 * np.sqrt(weights.max() / weights.sum()), 0.15, 0.9)
        for curve, shade in zip(curves, darkness, strict=True):
            colour = colormaps["Blues"](0.2 + 0.6 * shade)
            [line] = ax.plot(
                y, curve, color=colour, linewidth=0.9, alpha=opacity * (0.4 + 0.6 * shade)
            )
        line.set_label("components (darker is heavier)")
    ax.plot(y, heights, color="black", linewidth=2, label="predictive density")
    inside = (z >= even[0]) & (z <= even[-1])
    peak = heights[inside].max()
    ax.set(ylim=(0, 1.05 * np.clip(curves[:, inside].max(), peak, 3 * peak) or 1))

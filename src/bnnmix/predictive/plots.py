"""Pictures of predictive distributions."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm

from bnnmix.runtime import atomic
from bnnmix.runtime.checks import Array


def axes_or_current(ax: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.gca()
    return ax


def save_figure(figure: Any, path: atomic.PathLike) -> None:
    """In the format that the name's ending asks for, and atomically."""
    with atomic.replacing(path) as partial:
        figure.savefig(partial, format=Path(path).suffix[1:] or "png", dpi=110)


def plot_overlay(ax: Any, y: Array, reference: Array, other: Array) -> Any:
    ax, top = axes_or_current(ax), np.max(reference, where=np.isfinite(reference), initial=0.0)
    ax.fill_between(y, reference, color="#c5cbd3", linewidth=0, label="reference")
    ax.plot(y, np.minimum(other, 1e300), color="#d9600e", label="other")
    # A spike of the other must not flatten the reference.
    highest = 1.05 * np.clip(other.max(), top, 4 * top)
    ax.set(xlim=(y[0], y[-1]), ylim=(0, highest or 1), xlabel="y", ylabel="density")
    ax.legend()
    return ax


def plot_density(
    ax: Any, y: Array, density: Array, components: Array, weights: Array, atoms: Array, ends: Array
) -> Any:
    """Draw `density` over `components`, (K, len(y)) densities in order of increasing weight."""
    ax = axes_or_current(ax)
    if len(weights) > 1:
        darkness = LogNorm(weights.max() / 1e3, weights.max(), clip=True)(weights)
        # Many components of equal weight would otherwise merge into a solid block.
        opacity = np.clip(2.5 * np.sqrt(weights.max() / weights.sum()), 0.15, 0.9)
        for curve, shade in zip(components, darkness, strict=True):
            colour = colormaps["Blues"](0.2 + 0.6 * shade)
            [line] = ax.plot(
                y, curve, color=colour, linewidth=0.9, alpha=opacity * (0.4 + 0.6 * shade)
            )
        line.set_label("components (darker is heavier)")
    ax.plot(y, density, color="black", linewidth=2, label="predictive density")
    for position in atoms:
        ax.axvline(position, color="black", linewidth=2)
    inside = (y >= ends[0]) & (y <= ends[1])
    peak = density[inside].max()
    top = np.clip(components[:, inside].max(initial=0.0), peak, 3 * peak)
    ax.set(xlim=ends, ylim=(0, 1.05 * top or 1))
    ax.set(xlabel="y", ylabel="density")
    return ax

"""Pictures of predictive distributions."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm

from bnnmix.checks import Array


def plot_density(
    ax: Any, y: Array, density: Array, components: Array, weights: Array, atoms: Array
) -> Any:
    """Draw `density` over `components`, (K, len(y)) densities in order of increasing weight."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    if len(weights) > 1:
        darkness = LogNorm(weights.max() / 1e3, weights.max(), clip=True)(weights)
        # Many components of equal weight would otherwise merge into a solid block.
        opacity = np.clip(2.5 * np.sqrt(weights.max() / weights.sum()), 0.15, 0.9)
        for curve, shade in zip(components, darkness, strict=True):
            colour = colormaps["Blues"](0.2 + 0.6 * shade)
            [line] = ax.plot(y, curve, color=colour, linewidth=0.9, alpha=opacity)
        line.set_label("components (darker is heavier)")
    ax.plot(y, density, color="black", linewidth=2, label="predictive density")
    for position in atoms:
        ax.axvline(position, color="black", linewidth=2)
    top = min(components.max(initial=0.0), 3 * density.max())
    ax.set(xlim=(y[0], y[-1]), ylim=(0, 1.05 * max(top, density.max()) or 1))
    ax.set(xlabel="y", ylabel="density")
    return ax

"""Four rows whose continuous posterior predicts two modes, until the network is wide enough."""

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix.papers import drawing, setting
from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_X = np.array([[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]])
_Y = np.array([1.0, 1.0, -1.0, -1.0])
_CENTRE = np.zeros((1, 2))
_WIDTHS = (2, 3, 4, 6, 7, 8)
_VALUES = np.linspace(-4, 4, 161)
_COUNT = 100_000


def _network(width: int) -> bm.Network:
    return bm.Network(2, (width,), "tanh", 4.0, 2.0, 4.0, 1.0)


def _scan_at_centre(width: int, seed: int) -> State:
    draws = bm.PriorDraws(_network(width), _COUNT, seed)
    posterior = bm.exact(draws, _X, _Y, setting.NOISE_VAR, tolerance=1e-3)
    dist = posterior.predict(_CENTRE)
    density = bm.Mixture(**drawing.shown(dist, 1, 10_000)).pdf(_VALUES)
    row = {"seed": seed, "width": width, "effective": posterior.effective_components}
    # By symmetry, any trough between two modes is at zero.
    row |= {"dip": 1 - density[len(_VALUES) // 2] / density.max(), "above_zero": dist.sf(0.0)[0]}
    row["peak"] = abs(_VALUES[density.argmax()])
    return {"rows": [row], "density": density}


def _reference_at_centre(width: int) -> State:
    posterior = bm.reference(
        _network(width), _X, _Y, noise_var=setting.NOISE_VAR, seed=0, at=_CENTRE
    )
    density = posterior.predict(_CENTRE).pdf(_VALUES)
    return {"density": density, "converged": posterior.diagnostics.converged}


def _continuous_modes(run: Run) -> Result:
    seeds = run.size.sampled_seeds
    cells = run.cells(_scan_at_centre, combinations(width=_WIDTHS, seed=run.seeds(seeds)))
    [checked] = run.cells(_reference_at_centre, [{"width": _WIDTHS[0]}], "alone")
    table = records(cells).assign(converged=checked["converged"])
    curves = np.reshape([cell["density"] for cell in cells], (len(_WIDTHS), seeds, -1))
    sizes = f"tanh, γ² = {setting.NOISE_VAR}, {seeds} scans of {_COUNT:,} draws a width"
    title = f"The predictive at the centre of the exclusive-or problem ({sizes})"
    figure, axes = drawing.panels(title, 2, len(_WIDTHS) // 2, 2.3, sharex=True)
    axes[0, 0].fill_between(_VALUES, checked["density"], color="#c5cbd3", label="reference")
    for ax, width, curve in zip(axes.flat, _WIDTHS, curves, strict=True):
        ax.plot(_VALUES, curve.T, color="C0", linewidth=0.6, alpha=0.6)
        ax.plot(_VALUES, curve.mean(axis=0), color="black", label="mean of the scans")
        ax.set(title=f"width {width}", xlabel="y", ylabel="density", ylim=0)
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)
    return Result(sizes, table, {"continuous-modes": figure})


def _two_modes(rows: pd.DataFrame) -> Margins:
    return {"dip − 0.05": rows["dip"].mean() - 0.05}


EXPERIMENTS = [
    Experiment(
        "continuous-modes",
        "A continuous posterior whose predictive has two modes, and the width where they merge.",
        _continuous_modes,
        (
            Claim(
                "continuous-modes",
                "Can the continuous posterior's predictive have several modes, and at what widths?",
                "At some width, the density at zero, about which it is symmetric, is more than 5 % "
                "below its peak. The narrowest network's reference must have converged.",
                each(["width"], "width {}", _two_modes),
                some=True,
                answers=(
                    "Yes. A narrow network's continuous posterior predicts two modes.",
                    "Not here. At every width the predictive has one mode.",
                ),
            ),
        ),
    )
]

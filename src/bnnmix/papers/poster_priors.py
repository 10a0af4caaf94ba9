"""Finite and infinite priors, compared by data likelihood and by spectrum.

Their covariance is the same at every width, so the claims rest on spread and tails.
"""

import numpy as np
import pandas as pd

from bnnmix import functions
from bnnmix.papers import drawing, poster
from bnnmix.papers.claims import Claim
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_WIDTHS = (2, 8, 32, 128, np.inf)
_DRAWS, _SEEDS = 2000, range(5)
_DESCRIBED = f"{len(_SEEDS)} × {_DRAWS:,} draws a width"
_LEVELS = np.linspace(0.005, 0.995, 199)
_INDICES = (1, 5, 15)
_SIZES = np.linspace(0, 6, 61)


def _prior_draws(activation: str, width: float, seed: int) -> State:
    network, grid = poster.network(width, activation), poster.GRID
    kernel = functions.limit_kernel(network, grid)
    if np.isfinite(width):
        draws = functions.draw_prior(network, grid, _DRAWS, seed)
    else:
        draws = functions.draw_gaussian(kernel, _DRAWS, seed)
    noise = np.sqrt(poster.NOISE_VAR) * np.random.default_rng([seed, 1]).standard_normal(
        draws.shape
    )
    ldl = functions.log_data_likelihood(draws + noise, functions.rbf_kernel(grid), poster.NOISE_VAR)
    deviations = np.sqrt(np.diagonal(functions.spectrum(functions.spectrum(kernel).T))[:16])
    sizes = np.abs(functions.spectrum(draws)[:, :16]) / deviations
    row = {"seed": seed, "activation": activation, "width": width, "ldl_mean": ldl.mean()}
    row |= {"ldl_std": ldl.std(), "large_share": np.mean(sizes > 3)}
    tails = (sizes[:, _INDICES, None] > _SIZES).mean(axis=0)
    return {"rows": [row], "quantiles": np.quantile(ldl, _LEVELS), "tails": tails}


def _curves(run: Run, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The table, and a curve averaged over seeds for each activation and width."""
    cases = combinations(activation=("erf", "relu"), width=_WIDTHS, seed=_SEEDS)
    cells = run.cells(_prior_draws, cases)
    curves = np.array([cell[name] for cell in cells])
    return records(cells), curves.reshape(2, len(_WIDTHS), len(_SEEDS), *curves.shape[1:]).mean(
        axis=2
    )


def _style(width: float) -> dict[str, str]:
    return {"label": poster.label(width)} | ({} if np.isfinite(width) else {"c": "k", "ls": "--"})


def _data_likelihood(run: Run) -> Result:
    table, quantiles = _curves(run, "quantiles")
    title = f"Log data likelihood of prior data sets, under the RBF process ({_DESCRIBED})"
    figure, [axes] = drawing.panels(title, 1, 2, 3.2, sharey=True)
    for ax, activation, own in zip(axes, ("erf", "ReLU"), quantiles, strict=True):
        for width, values in zip(_WIDTHS, own, strict=True):
            ax.plot(values, _LEVELS, **_style(width))
        ax.set(title=activation, xlabel="LDL", yscale="log")
    axes[0].set_ylabel("share of data sets below")
    axes[0].legend()
    return Result(_DESCRIBED, table, {"data-likelihood": figure})


def _spectrum(run: Run) -> Result:
    table, tails = _curves(run, "tails")
    title = f"Tails of the prior's DCT coefficients ({_DESCRIBED})"
    figure, axes = drawing.panels(title, 2, len(_INDICES), sharex=True, sharey=True)
    for row, activation, own in zip(axes, ("erf", "ReLU"), tails, strict=True):
        for column, ax in enumerate(row):
            for width, shares in zip(_WIDTHS, own[:, column], strict=True):
                ax.plot(_SIZES[shares > 0], shares[shares > 0], **_style(width))
            ax.set(title=f"{activation}, index {_INDICES[column]}", yscale="log", ylim=(2e-4, 1.2))
            ax.set(xlabel="size, in prior deviations", ylabel="share that is larger")
            ax.label_outer()
    axes[0, 0].legend(fontsize=8)
    return Result(_DESCRIBED, table, {"spectrum": figure})


def _falls_with_width(rows: pd.DataFrame, column: str) -> dict[str, float]:
    margins = {}
    for activation, own in rows.groupby("activation"):
        values = own.set_index("width")[column]
        margins[f"{activation}, H = 2 − H = 8"] = values[2] - values[8]
        margins[f"{activation}, H = 8 − infinite"] = values[8] - values[np.inf]
    return margins


EXPERIMENTS = [
    Experiment(
        "data-likelihood",
        "The distribution of log data likelihood at each width (poster, figure 2).",
        _data_likelihood,
        (
            Claim(
                "finite-more-diverse",
                "Narrower networks generate more diverse data sets.",
                "The deviation of LDL falls from H = 2 to H = 8 to the limit, for erf and ReLU.",
                lambda rows: _falls_with_width(rows, "ldl_std"),
            ),
        ),
    ),
    Experiment(
        "spectrum",
        "The distribution of DCT coefficients at each width (poster, figure 3).",
        _spectrum,
        (
            Claim(
                "heavier-spectrum",
                "Finite widths put more mass on large DCT coefficients.",
                "The share of the first 16 coefficients beyond three prior deviations falls from "
                "H = 2 to H = 8 to the limit, for erf and ReLU.",
                lambda rows: _falls_with_width(rows, "large_share"),
            ),
        ),
    ),
]

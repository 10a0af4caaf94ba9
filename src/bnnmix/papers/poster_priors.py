"""Finite and infinite priors, compared by data likelihood and by spectrum.

Their covariance is the same at every width, so the claims rest on the tails.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bnnmix import functions
from bnnmix.papers import drawing, poster
from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_WIDTHS = (2, 8, 32, np.inf)
_DRAWS = 4000
# LDL is high above this quantile of the limit's.
_HIGH = 0.9
_LEVELS = np.linspace(0.0025, 0.9975, 399)
_INDICES = (1, 5, 15)
_SIZES = np.linspace(0, 6, 61)


def _prior_data_sets(activation: str, seed: int) -> State:
    grid = poster.GRID
    kernel = functions.limit_kernel(poster.network(np.inf, activation), grid)
    finite = [poster.network(width, activation) for width in _WIDTHS[:-1]]
    draws = [functions.draw_prior(network, grid, _DRAWS, seed) for network in finite]
    draws.append(functions.draw_gaussian(kernel, _DRAWS, seed))
    # Every width gets the same noise, which then largely cancels between them.
    noise = np.random.default_rng([seed, 1]).normal(0, poster.NOISE_VAR**0.5, draws[0].shape)
    truth = functions.rbf_kernel(grid)
    ldl = [functions.log_data_likelihood(draw + noise, truth, poster.NOISE_VAR) for draw in draws]
    deviations = np.sqrt(np.diagonal(functions.spectrum(functions.spectrum(kernel).T))[:16])
    sizes = np.abs(functions.spectrum(draws)[..., :16]) / deviations
    rows = [
        {
            "seed": seed,
            "activation": activation,
            "width": width,
            "ldl_mean": scores.mean(),
            "ldl_std": scores.std(),
            "high_share": np.mean(scores > np.quantile(ldl[-1], _HIGH)),
            "large_share": np.mean(coefficients > 3),
        }
        for width, scores, coefficients in zip(_WIDTHS, ldl, sizes, strict=True)
    ]
    tails = (sizes[..., _INDICES, None] > _SIZES).mean(axis=1)
    return {"rows": rows, "quantiles": np.quantile(ldl, _LEVELS, axis=1).T, "tails": tails}


def _curves(run: Run, name: str) -> tuple[str, pd.DataFrame, Array]:
    """The size, the table, and a curve averaged over seeds for each activation and width."""
    seeds = run.size.seeds
    cases = combinations(activation=poster.ACTIVATIONS, seed=run.seeds(seeds))
    cells = run.cells(_prior_data_sets, cases)
    curves = np.array([cell[name] for cell in cells])
    means = curves.reshape(-1, seeds, *curves.shape[1:]).mean(axis=1)
    return f"{seeds} × {_DRAWS:,} draws a width", records(cells), means


def _style(width: float) -> dict[str, str]:
    return {"label": poster.label(width)} | ({} if np.isfinite(width) else {"c": "k", "ls": "--"})


def _data_likelihood(run: Run) -> Result:
    sizes, table, quantiles = _curves(run, "quantiles")
    title = f"Log data likelihood of prior data sets, under the RBF process ({sizes})"
    figure, axes = drawing.panels(title, 2, 2)
    for (whole, top), name, levels_found in zip(
        axes, poster.ACTIVATIONS.values(), quantiles, strict=True
    ):
        for width, values in zip(_WIDTHS, levels_found, strict=True):
            whole.plot(values, _LEVELS, **_style(width))
            top.plot(values[_LEVELS > 0.7], _LEVELS[_LEVELS > 0.7], **_style(width))
        top.axvline(
            np.interp(_HIGH, _LEVELS, levels_found[-1]),
            color="grey",
            linestyle=":",
            label="the limit's 90th percentile",
        )
        whole.set(title=name, xlabel="LDL", ylabel="CDF")
        top.set(title=f"{name}, upper tail", xlabel="LDL")
    handles = axes[0, 1].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=5, frameon=False)
    return Result(sizes, table, {"data-likelihood": figure})


def _spectrum(run: Run) -> Result:
    sizes, table, tails = _curves(run, "tails")
    title = f"Tails of the prior's DCT coefficients ({sizes})"
    figure, axes = drawing.panels(title, 2, len(_INDICES), sharex=True, sharey=True)
    for row, activation, tail in zip(axes, poster.ACTIVATIONS.values(), tails, strict=True):
        for column, ax in enumerate(row):
            for width, shares in zip(_WIDTHS, tail[:, column], strict=True):
                ax.plot(_SIZES[shares > 0], shares[shares > 0], **_style(width))
            ax.set(title=f"{activation}, index {_INDICES[column]}", yscale="log", ylim=(2e-4, 1.2))
            ax.set(xlabel="size, in prior deviations", ylabel="share that is larger")
            ax.label_outer()
    axes[0, 0].legend(fontsize=8)
    return Result(sizes, table, {"spectrum": figure})


def _falls_with_width(column: str) -> Callable[[pd.DataFrame], Margins]:
    def margins(rows: pd.DataFrame) -> Margins:
        values = rows.set_index("width")[column]
        return {
            "H = 2 − H = 8": values[2] - values[8],
            "H = 8 − infinite": values[8] - values[np.inf],
        }

    return each(["activation"], "{}", margins)


EXPERIMENTS = [
    Experiment(
        "data-likelihood",
        "The distribution of log data likelihood at each width (poster, figure 2).",
        _data_likelihood,
        (
            Claim(
                "finite-more-diverse",
                "Narrower networks generate more diverse data sets, by the CDF of LDL.",
                "At the limit's 90th percentile of LDL the CDF rises, so that the share of data "
                "sets above it falls, from H = 2 to H = 8 to the limit, for erf and ReLU.",
                _falls_with_width("high_share"),
                revised=True,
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
                _falls_with_width("large_share"),
            ),
        ),
    ),
]

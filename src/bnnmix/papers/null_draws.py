"""Which modes of the optimal class are only its few null-space draws, and which outlast them.

The units share each null-space draw v, so a test row x feels it only through x · v. Members with
one v therefore give the prediction of any other, at a row whose part along that v is changed.
"""

import numpy as np
import pandas as pd
from scipy import special

import bnnmix as bm
from bnnmix.papers import drawing, optimal, setting
from bnnmix.papers.claims import Claim, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_COUNTS = (3, 10, 30, 100, 1000)
_QUANTILES, _POINTS = 1000, 30
# Rotations and preimages add no modes, so a few of each are enough.
_MEMBERS = (2, 2, 1)


def with_null_scores(members: bm.Candidates, X: Array, y: Array, x: Array, z: Array) -> bm.Mixture:
    """The predictive at x under null-space draws whose x · v are z prior deviations."""
    network, unseen = members.network, np.eye(X.shape[1]) - np.linalg.pinv(X) @ X
    left, values, _ = np.linalg.svd(unseen @ members.layers[0][0], full_matrices=False)
    v = left[:, 0] * values[0] / np.sqrt(network.hidden[0])  # or −v, which is as likely
    spread = np.linalg.norm(unseen @ x) * np.sqrt(network.weight_var[0] / network.inputs)
    rows = x - unseen @ x + np.outer(spread * z, v / (v @ v))
    dist = bm.exact(members, X, y, setting.NOISE_VAR, progress=False).predict(rows)
    return bm.Mixture(np.ones(dist.means.size), dist.means.reshape(1, -1), dist.stds.reshape(1, -1))


def _modes_by_count(reading: str, p: int, seed: int, teacher: str) -> State:
    X, y, X_test, _ = setting.data(teacher, seed, 100, 70)
    members = optimal.members_for(reading, X, y, p, optimal.counts_for(reading, _MEMBERS), seed)
    rng, rows, shown = np.random.default_rng([seed, 2]), [], {}
    evenly = special.ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    for count in (*_COUNTS, np.inf):
        scores = [evenly] * _POINTS if np.isinf(count) else rng.normal(size=(_POINTS, int(count)))
        dists = [
            with_null_scores(members, X, y, *pair) for pair in zip(X_test, scores, strict=False)
        ]
        modes = np.concatenate([setting.mode_counts(dist) for dist in dists])
        row = {"seed": seed, "reading": reading, "p": p, "draws": count, "modes": modes.mean()}
        rows.append(row | {"multimodal_share": np.mean(modes > 1)})
        shown[str(count)] = [drawing.shown(dist, most=5000) for dist in dists[:3]]
    return {"rows": rows, "mixtures": {name: shown[name] for name in ("10", "inf")}}


def _null_draws(run: Run) -> Result:
    seeds = run.seeds(run.size.seeds)
    cases = combinations(reading=optimal.BOTH, p=[170], seed=seeds, teacher=[run.size.teacher])
    cells = run.cells(_modes_by_count, cases)
    table, sizes = records(cells), f"{optimal.PAPER_SHAPE}; {len(seeds)} seeds"
    figure, [axes] = drawing.panels(f"Modes against null-space draws ({sizes})", 1, 2, 3.0)
    labels = {"multimodal_share": "share of test points with several modes", "modes": "modes"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        for number, (reading, rows) in enumerate(table.groupby("reading", sort=False)):
            limit = np.isinf(rows["draws"])
            drawing.mean_curve(ax, rows[~limit], "draws", column, reading)
            ax.axhline(rows.loc[limit, column].mean(), color=f"C{number}", linestyle=":")
        drawing.log_x(ax, _COUNTS, "null-space draws (dotted: their limit)")
        ax.set(ylabel=label, ylim=0)
    axes[1].legend(frameon=False, loc="upper right")
    panels = [
        [
            (f"{reading}, {name}; test point {i + 1}", mixture, 0)
            for i, mixture in enumerate(mixtures)
        ]
        for reading, cell in zip(optimal.BOTH, cells[:: len(seeds)], strict=True)
        for name, mixtures in zip(("10 draws", "limit"), cell["mixtures"].values(), strict=True)
    ]
    title = f"Ten null-space draws, and their limit ({optimal.PAPER_SHAPE})"
    figures = {"null-draws": figure, "null-draws-densities": drawing.densities(title, panels)}
    return Result(sizes, table, figures)


def _several(rows: pd.DataFrame) -> dict[str, float]:
    return {"share − 0.1": rows["multimodal_share"].mean() - 0.1}


EXPERIMENTS = [
    Experiment(
        "null-draws",
        "The optimal class's modes against the count of null-space draws, and in their limit.",
        _null_draws,
        (
            Claim(
                "modes-outlast-draws",
                "Does the optimal class keep several modes with endless null-space draws?",
                "In that limit more than a tenth of 30 test points have two modes that each hold "
                "5 % of the mass, both as printed and at the optimum.",
                each(["reading"], "{}", _several),
                answers=("Yes, at some test points.", "No. Under some reading they merge."),
                about="draws > 1000",
            ),
        ),
    )
]

"""How far an extrapolated scan is from a full one, at the sizes where both can be run."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.papers import drawing, extrapolated, grid, grid_claims
from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.experiment import Experiment, Result, Run, records

_MEASURES = {
    "significant": "significant components",
    "variance": "predictive variance",
    "best_log_l": "|log L| of the best draw",
}


def _extrapolation(run: Run) -> Result:
    # Where nothing else is extrapolated, the check takes a tenth of the shorter scan.
    known = run.size.large_count if grid.extrapolates(run.size) else run.size.grid_counts[1] // 10
    full = grid.scan(replace(run, size=replace(run.size, large_count=0)))
    short = replace(run, size=replace(run.size, large_count=max(min(known, 2000), 20)))
    guessed = [records(grid.extrapolated_cells(short, d)) for d in (10, 100)]
    table = extrapolated.beside_full_scans(grid_claims.largest(pd.concat([full, *guessed])))
    scanned = (f"J = {j:,} at d = {d}" for d, j in table.groupby("d")["count"].max().items())
    sizes = f"from {short.size.large_count:,} draws to {' and '.join(scanned)}"
    title = f"Each cell of the grid, extrapolated and scanned\n({sizes})"
    figure, [axes] = drawing.panels(title, 1, len(_MEASURES), 3.2)
    for ax, (column, label) in zip(axes, _MEASURES.items(), strict=True):
        for d, rows in table.groupby("d"):
            ax.loglog(*rows[[f"{column}_full", column]].abs().T.values, ".", label=f"d = {d}")
        ax.axline((1, 1), (10, 10), color="black", linewidth=0.8)
        ax.set_title(label, fontsize=10)
        ax.set(xlabel="scanned", ylabel="extrapolated")
    axes[0].legend(frameon=False)
    return Result(sizes, table, {"extrapolation": figure})


def _near(rows: pd.DataFrame) -> Margins:
    factors = np.abs(np.log(rows["significant"] / rows["significant_full"]))
    return {"share within a factor of 3 − 0.8": np.mean(factors <= np.log(3)) - 0.8}


EXPERIMENTS = [
    Experiment(
        "extrapolation",
        "The count at J from the upper tail of log L in a short scan, against full scans.",
        _extrapolation,
        (
            Claim(
                "tail-extrapolates",
                "Does the tail of log L in a short scan give a long scan's count?",
                "At d = 10 and 100, the count of significant components is within a factor of 3 "
                "of the full scan's in more than 80 % of the cells.",
                each(["d"], "d = {}", _near),
                answers=("Yes, in most cells.", "No. At some d it is often far off."),
            ),
        ),
    )
]

"""A Student-t process multiplies signal and noise by one uncertain scale. Which of them helps?"""

from typing import cast

import numpy as np
import pandas as pd
from scipy import special

import bnnmix as bm
from bnnmix.papers import drawing, poster
from bnnmix.papers.claims import Claim, Margins
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

DOF = 3.0
SCALED = ("neither", "noise", "both", "signal")
_NOISE_SCALES = np.exp(np.linspace(-6, 22, 281))


def scaled_limit(X: Array, y: Array, scaled: str) -> tuple[bm.Mixture, float]:
    """The erf limit's predictive on the grid and its log evidence, with the scale summed out."""
    network = poster.network(np.inf)
    if scaled != "noise":
        prior: State = {} if scaled == "neither" else {"dof": DOF, "scaled": scaled}
        limit = bm.infinite_width(network, X, y, poster.NOISE_VAR, **prior)
        return limit.predict(poster.GRID), cast(float, limit.log_evidence)
    limits = [bm.infinite_width(network, X, y, size * poster.NOISE_VAR) for size in _NOISE_SCALES]
    log_prior = special.log_softmax(-DOF / 2 * (np.log(_NOISE_SCALES) + 1 / _NOISE_SCALES))
    joint = log_prior + [limit.log_evidence for limit in limits]
    dists = [limit.predict(poster.GRID) for limit in limits]
    means, stds = np.transpose([(dist.mean(), dist.std()) for dist in dists], (1, 2, 0))
    return bm.Mixture(special.softmax(joint), means, stds), float(special.logsumexp(joint))


def _scaled_scores(seed: int) -> State:
    X, y, y_test = poster.data_set(seed)
    rows = []
    for scaled in SCALED:
        dist, log_evidence = scaled_limit(X, y, scaled)
        row = {"seed": seed, "scaled": scaled, "log_evidence": log_evidence}
        rows.append(row | poster.scores(dist, y_test))
    return {"rows": rows}


def _student_t(run: Run) -> Result:
    table = records(run.cells(_scaled_scores, combinations(seed=run.seeds(run.size.data_sets))))
    sizes = (
        f"erf, {run.size.data_sets} data sets of {poster.ROWS} points, {DOF:g} degrees of freedom"
    )
    figure, [axes] = drawing.panels(f"The limit with an uncertain scale ({sizes})", 1, 3, 3.0)
    labels = {"nll": "test NLL", "mse": "test MSE", "log_evidence": "log evidence"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        groups = table.groupby("scaled", sort=False)[column]
        ax.errorbar(list(SCALED), groups.mean(), groups.sem(), fmt="o", capsize=3)
        ax.set(xlabel="what the scale multiplies", ylabel=label, xlim=(-0.5, len(SCALED) - 0.5))
    return Result(sizes, table, {"student-t": figure})


def _signal_alone(rows: pd.DataFrame) -> Margins:
    nll = rows.set_index("scaled")["nll"]
    gains = nll.drop("signal") - nll["signal"]
    return {f"NLL with {name} scaled − signal's": gain for name, gain in gains.items()}


EXPERIMENTS = [
    Experiment(
        "student-t",
        "The Student-t process's two effects: a scale on the signal, and on the noise.",
        _student_t,
        (
            Claim(
                "signal-scale-suffices",
                "Is scaling the signal enough for the Student-t process's gain over the limit?",
                "With only the signal scaled, test NLL is lower than with neither, with only the "
                "noise, and with both.",
                _signal_alone,
                answers=(
                    "Yes. Scaling the signal alone predicts best.",
                    "No. Scaling the signal alone does not predict best.",
                ),
            ),
        ),
    )
]

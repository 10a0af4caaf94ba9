"""Audit every approximation on a user's table."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bnnmix.assess.audit.compare import against
from bnnmix.assess.audit.result import Audit
from bnnmix.assess.audit.sides import Side
from bnnmix.files.loading import read_state
from bnnmix.inference.approximate import METHODS, approximate
from bnnmix.inference.reference import reference as checked_reference
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.sample import sample
from bnnmix.model.network import Network
from bnnmix.model.noise import Noise
from bnnmix.posterior.base import Posterior
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime import storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import TrustWarning, muted
from bnnmix.runtime.progress import progress_bar

LABELS = {
    "map": "MAP",
    "best_candidate": "best single candidate",
    "moment_matched": "moment-matched Gaussian",
    "laplace": "linearised Laplace",
    "last_layer": "last layer only",
    "mean_field": "mean-field variational",
    "ensemble": "deep ensemble",
    "partial": "first layer stochastic",
    "cold": "cold posterior (T = 0.1)",
}
_AUDITED_ROWS = 30
# Far rows lie this many times as far from the data's centre as held-out ones.
FAR = 3.0
# Of the target's deviation. With less noise than this, the reference takes too long.
LEAST_NOISE = 0.05


@dataclass(frozen=True)
class Comparison:
    """`audits` has each method's near and far `Audit`. `scores` begins with the reference."""

    scores: pd.DataFrame
    audits: dict[str, tuple[Audit, Audit]]
    posteriors: dict[str, Posterior]
    reference: SampledPosterior
    noise_var: float
    doubts: list[str]


def reference_for(
    network: Network, X: Array, y: Array, effort: float, seed: int, file: PathLike | None
) -> tuple[SampledPosterior, float]:
    """The posterior and its noise variance; read from `file` if that exists, or saved there."""
    layers = repr(network).replace(", terms=()", "")  # an audit has none
    identity = storage.fingerprint({"network": layers, "X": X, "y": y})
    if file and Path(file).exists():
        state = read_state(file)
        if state.get("reference_for") != identity:
            raise ValueError(
                f"{file} is not a reference for this table, target and network. Use the options "
                "that made it, or name a new file."
            )
        posterior = SampledPosterior.from_state(state)
    else:
        with muted(TrustWarning):
            pilot = sample(
                network, X, y, seed=seed, noise=Noise(floor=LEAST_NOISE), steps=3000, draws=25
            )
            noise_var = float(pilot.predict(X[:1]).variance_split().noise[0])
            posterior = checked_reference(network, X, y, noise_var, seed, effort=effort)
        if file:
            storage.write(file, posterior.tagged_state() | {"reference_for": identity})
    return posterior, float(posterior.members(slice(0, 1)).noise_var[0, 0])


def compare_approximations(
    reference: SampledPosterior,
    noise_var: float,
    train: tuple[Array, Array],
    test: tuple[Array, Array],
    seed: int,
    reference_seconds: float,
) -> Comparison:
    network, near = reference.network, test[0][:_AUDITED_ROWS]
    places = near, FAR * near
    truths = [Side(reference.predict(rows)) for rows in places]
    halves = [
        against(
            *(Side(Mixture.from_source(half)) for half in reference.predict(rows).source.halves())
        )
        for rows in places
    ]

    def record(posterior: Posterior, pair: Sequence[Audit], seconds: float) -> dict[str, float]:
        scores = {"log_likelihood": posterior.predict(test[0]).logpdf(test[1]).mean()}
        for place, found in zip(("near", "far"), pair, strict=True):
            scores[f"kl_{place}"] = found.kl.mean()
            scores[f"variance_ratio_{place}"] = np.median(found.variance_ratio)
            scores[f"coverage_{place}"] = found.coverage.mean()
            scores[f"resolved_{place}"] = found.summary().at["kl", "verdict"] == "resolved"
        return scores | {"seconds": seconds}

    records, audits, posteriors, doubts = {}, {}, {}, list(reference.diagnostics.problems)
    if not (doubts or reference.diagnostics.converged):
        doubts.append("The reference has not fully converged. Raise --effort.")
    with progress_bar("Fitting approximations", len(METHODS)) as advance:
        for method, (_, accepted) in METHODS.items():
            if method == "partial" and len(network.hidden) == 1:
                continue  # with one hidden layer it would be the whole posterior
            start = time.perf_counter()
            given = reference if "reference" in accepted else None
            with muted(TrustWarning):
                posterior = approximate(network, *train, noise_var, method, seed, reference=given)
            seconds = time.perf_counter() - start
            doubts += [f"{LABELS[method]}: {doubt}" for doubt in posterior.doubts]
            near_gap, far_gap = (
                against(truth, Side(posterior.predict(rows)))
                for truth, rows in zip(truths, places, strict=True)
            )
            audits[method], posteriors[method] = (near_gap, far_gap), posterior
            records[method] = record(posterior, audits[method], seconds)
            advance(len(records))
    ranked = dict(sorted(records.items(), key=lambda item: item[1]["kl_near"]))
    first = {"reference": record(reference, halves, reference_seconds)}
    scores = pd.DataFrame.from_dict(first | ranked, orient="index")
    return Comparison(scores, audits, posteriors, reference, noise_var, doubts)


def readable(scores: pd.DataFrame) -> pd.DataFrame:
    """The ranked table, as text."""

    def distance(method: str, row: pd.Series, place: str) -> str:
        unresolved = method != "reference" and not row[f"resolved_{place}"]
        return f"{row[f'kl_{place}']:.3g}" + " (not resolved)" * unresolved

    rows = [
        {
            "method": LABELS.get(method, "reference, half against half"),
            "KL near": distance(method, row, "near"),
            "KL far": distance(method, row, "far"),
            "variance near": f"{row['variance_ratio_near']:.2g} ×",
            "variance far": f"{row['variance_ratio_far']:.2g} ×",
            "held-out log-lik.": f"{row['log_likelihood']:.2f}",
            "seconds": f"{row['seconds']:.1f}",
        }
        for method, row in scores.iterrows()
    ]
    return pd.DataFrame(rows)

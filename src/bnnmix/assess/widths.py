"""How wide? Compare widths of one network, up to infinity, under one prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from bnnmix.assess.evaluation import folds, units_of
from bnnmix.fitting.targets.copies import row_identities
from bnnmix.inference.infinite.kernels import widened
from bnnmix.inference.infinite.posterior import (
    InfinitePosterior,
    infinite_width,
    kernel,
    require_room,
)
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.pareto import pareto_limit
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.sample import run_chains
from bnnmix.model.network import Network, weight_count
from bnnmix.model.noise import Noise
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import TrustWarning, muted, warn
from bnnmix.runtime.progress import progress_bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTHS = (2, 4, 8, 16, 32, 64)
_FOLDS = 5
_CHAINS, _STEPS, _DRAWS = 4, 3000, 100
# Leave-one-out gives way to folds when more than this share of the rows is unreliable.
_UNRELIABLE_SHARE = 0.1
# In rows × weights: above this, sequential Monte Carlo is too slow to give a good evidence.
_EVIDENCE_WORK = 4000
_EVIDENCE_ERROR = 1.0
# Of the target's deviation.
_LEAST_NOISE = 0.01


@dataclass(frozen=True, repr=False)
class WidthComparison:
    """What `compare_widths` returns.

    Attributes:
        table: A row for each width, `inf` last. `score` is the mean log density of rows left out,
            with its `error`; `behind` is its gap to the best, with `behind_error` from the paired
            rows; `tied` says whether that is within two errors. `log_evidence` and its error are
            NaN where they could not be estimated well.
        scored_by: "leave-one-out", or the folds that took its place.
        recommended: The width to use, or None if the data cannot tell them apart.
    """

    table: pd.DataFrame
    scored_by: str
    recommended: float | None

    @property
    def advice(self) -> str:
        tied = ", ".join(map(_label, self.table.index[self.table["tied"]]))
        if self.recommended is None:
            return "The data cannot tell these widths apart. The infinite limit needs no sampling."
        choice = "the infinite limit" if np.isinf(self.recommended) else f"{self.recommended:.0f}"
        others = f" Within two errors of the best: {tied}." * ("," in tied)
        return f"Recommended width: {choice}.{others}"

    def __repr__(self) -> str:
        def cells(name: str, error: str, digits: int) -> list[str]:
            pairs = zip(self.table[name], self.table[error], strict=True)
            return ["-" if np.isnan(v) else f"{v:.{digits}f} ± {e:.{digits}f}" for v, e in pairs]

        columns = {
            "width": map(_label, self.table.index),
            f"{self.scored_by} score": cells("score", "error", 3),
            "behind the best": cells("behind", "behind_error", 3),
            "log evidence": cells("log_evidence", "log_evidence_error", 1),
        }
        text = pd.DataFrame(columns).to_string(index=False, col_space=dict.fromkeys(columns, 6))
        return f"{text}\n\n{self.advice}"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each width's score, with two errors of its gap to the best. Returns the axes."""
        from bnnmix.predictive.plots import axes_or_current

        ax, table = axes_or_current(ax), self.table
        places = np.arange(len(table)) + 0.5 * np.isinf(table.index)
        ax.plot(places[:-1], table["score"].iloc[:-1], color="C0")
        ax.errorbar(places, table["score"], 2 * table["behind_error"], fmt="o", capsize=3)
        ax.axhline(table["score"].max(), color="grey", linestyle=":", linewidth=1)
        ax.set_xticks(places, map(_label, table.index))
        ax.set(xlabel="width", ylabel=f"{self.scored_by} log-likelihood")
        ax.set_title("Bars: two standard errors of the gap to the best", fontsize=10)
        return ax


def _label(width: float) -> str:
    return "infinite" if np.isinf(width) else f"{width:.0f}"


def compare_widths(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: float | None = None,
    *,
    widths: Sequence[int] = WIDTHS,
    groups: ArrayLike | None = None,
    effort: float = 1.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> WidthComparison:
    """Score each width, and the infinite limit, on rows left out and by evidence.

    Args:
        network: Its depth, activation and variances serve every width. X and y should be on the
            scale that they imply.
        noise_var: The known noise variance. Without it each width infers its own.
        groups: A label for each row. Rows with the same one are left out together, and
            without it those with the same inputs are.
        effort: Multiplies the length of each run.

    Leave-one-out is Pareto-smoothed for the finite widths. Where that is unreliable for any of
    them, all are scored by five folds instead.
    """
    checks.instance("network", network, Network)
    inputs = network.check_inputs(X)
    target = checks.one_target(y, len(inputs))
    require_room(len(inputs), matrices=5)
    chosen = [*checks.integers("widths", widths, 1), np.inf]
    if groups is not None and np.shape(groups) != target.shape:
        raise ValueError(f"groups must have a label for each of the {len(target)} rows.")
    units = units_of(row_identities(inputs), None if groups is None else np.asarray(groups))
    splits = list(folds(len(target), _FOLDS, units))
    given = None if noise_var is None else checks.number("noise_var", noise_var)
    steps = int(np.ceil(_STEPS * checks.number("effort", effort)))
    fits = _Fits(network, inputs, target, given, steps, seed, n_jobs)

    with muted(TrustWarning):
        scores = fits.leave_one_out(chosen, progress) if units.max() + 1 == len(units) else None
        scored_by = f"{len(splits)}-fold" if scores is None else "leave-one-out"
        if scores is None:
            scores = fits.cross_validate(chosen, splits, progress)
        with progress_bar("Estimating evidence", len(chosen), progress) as advance:
            evidence = []
            for width in chosen:
                evidence.append(fits.evidence(width))
                advance(len(evidence))
    if fits.doubted:
        listed = ", ".join(map(_label, sorted(fits.doubted)))
        message = f"Chains disagree at width {listed}, so another seed may score it differently."
        warn(f"{message} Raise effort.", TrustWarning)

    rows = pd.DataFrame(np.transpose(scores), columns=chosen)
    gaps = rows.rsub(rows[rows.mean().idxmax()], axis="index")
    table = pd.DataFrame(
        {
            "score": rows.mean(),
            "error": rows.sem(),
            "behind": gaps.mean(),
            "behind_error": gaps.sem(),
            "tied": gaps.mean() <= 2 * gaps.sem(),
        }
    ).rename_axis("width")
    table[["log_evidence", "log_evidence_error"]] = evidence
    # Among equals the limit is preferred, since it is exact.
    best = np.inf if table.at[np.inf, "tied"] else float(table["score"].idxmax())
    return WidthComparison(table, scored_by, None if table["tied"].all() else best)


class _Fits:
    """The posterior at any width, on any of the rows."""

    def __init__(
        self,
        network: Network,
        X: Array,
        y: Array,
        noise_var: float | None,
        steps: int,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        self._network, self._X, self._y, self._noise_var = network, X, y, noise_var
        self._steps, size = steps, float(y.std() or 1.0)
        self._noise = Noise(Noise.scale * size, floor=_LEAST_NOISE * size)
        self._seed, self._how = seed, Execution(n_jobs, progress=False)
        self.doubted: set[float] = set()

    def _fit(self, width: float, rows: Array | slice) -> InfinitePosterior | SampledPosterior:
        X, y = self._X[rows], self._y[rows]
        if np.isinf(width):
            noise_var = self._noise_var or self._infer_noise(X, y)[0]
            return cast(InfinitePosterior, infinite_width(self._network, X, y, noise_var))
        posterior = self._sample(width, rows, "mclmc", self._steps, _DRAWS)
        if posterior.doubts:
            self.doubted.add(width)
        return posterior

    def _sample(
        self, width: float, rows: Array | slice, method: str, steps: int | None, draws: int
    ) -> SampledPosterior:
        network, noise = (
            widened(self._network, int(width)),
            None if self._noise_var else self._noise,
        )
        built = build_model(network, self._X[rows], self._y[rows], self._noise_var, noise)
        return run_chains(*built, method, self._seed, _CHAINS, steps, draws, self._how)

    def _infer_noise(self, X: Array, y: Array) -> tuple[float, float]:
        """The limit's most probable noise variance, and its evidence over the noise's prior."""
        values, vectors = np.linalg.eigh(kernel(self._network, X, X))
        noise, squares = self._noise, (y @ vectors) ** 2

        def variance(z: float) -> float:
            return float(np.square(noise.floor) + (noise.scale * np.exp(noise.spread * z)) ** 2)

        def loss(z: float) -> float:
            total = np.maximum(values, 0.0) + variance(z)
            return float((squares / total + np.log(2 * np.pi * total)).sum() + z**2) / 2

        grid = np.linspace(-6, 6, 4001)
        losses = np.array([loss(z) for z in grid])
        log_evidence = special.logsumexp(-losses) + np.log((grid[1] - grid[0]) / np.sqrt(2 * np.pi))
        return variance(grid[losses.argmin()]), float(log_evidence)

    def leave_one_out(self, widths: list[float], progress: bool) -> list[Array] | None:
        scores = []
        with progress_bar("Leaving rows out", len(widths), progress) as advance:
            for width in widths:
                found = self._fit(width, slice(None)).leave_one_out()
                shapes, limit = found.pareto_k, pareto_limit(_CHAINS * _DRAWS)
                if shapes is not None and np.mean(shapes > limit) > _UNRELIABLE_SHARE:
                    self.doubted.clear()
                    return None
                scores.append(found.log_densities)
                advance(len(scores))
        return scores

    def cross_validate(
        self, widths: list[float], splits: list[tuple[Array, Array]], progress: bool
    ) -> list[Array]:
        scores = np.empty((len(widths), len(self._y)))
        cases = [(i, train, test) for i in range(len(widths)) for train, test in splits]
        with progress_bar("Scoring folds", len(cases), progress) as advance:
            for done, (i, train, test) in enumerate(cases, 1):
                dist = self._fit(widths[i], train).predict(self._X[test])
                scores[i, test] = dist.logpdf(self._y[test])
                advance(done)
        return list(scores)

    def evidence(self, width: float) -> tuple[float, float]:
        """The log evidence and its error, or NaN where it cannot be estimated well."""
        if np.isinf(width):
            if self._noise_var is None:
                return self._infer_noise(self._X, self._y)[1], 0.0
            exact = self._fit(width, slice(None)).log_evidence
            assert exact is not None
            return exact, 0.0
        network = widened(self._network, int(width))
        if len(self._X) * weight_count(network) > _EVIDENCE_WORK:
            return np.nan, np.nan
        found = self._sample(width, slice(None), "smc", None, 128)
        evidence, error = found.log_evidence, found.log_evidence_error
        assert evidence is not None
        assert error is not None
        return (evidence, error) if error < _EVIDENCE_ERROR else (np.nan, np.nan)

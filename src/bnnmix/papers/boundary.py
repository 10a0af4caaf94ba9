"""How fast n must outgrow d and p for the sampled posterior to contract, and its error to fall.

Along each path d ∝ n^β and p ∝ n^α. The boundary is the β at which the fall stops.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bnnmix.papers import continuous, drawing, growth, setting
from bnnmix.papers.claims import Claim, Margins, each, slope
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_FIRST_WIDTH, _TEST_ROWS, _RESAMPLES = 16, 400, 2000
_MEASURES = {"variance": "variance of f", "test_error": "squared error in f"}


def _taught_posterior(d: int, n: int, p: int, seed: int) -> State:
    rng = np.random.default_rng([seed, d, 3])
    teacher, X_test = setting.Teacher.draw(rng, d), rng.standard_normal((_TEST_ROWS, d))
    # The last column makes the noise, so that more rows extend the same data.
    drawn = rng.standard_normal((n, d + 1))
    X, y = drawn[:, :d], teacher(drawn[:, :d]) + np.sqrt(setting.NOISE_VAR) * drawn[:, d]
    _, dist, health = continuous.sampled(setting.network(d, p), X, y, X_test, seed)
    row = {"seed": seed, "d": d, "n": n, "p": p} | setting.scores(dist, teacher(X_test), rng)
    # The error is a mean over the rows, so the variance beside it must be one too.
    row["variance"] = float(np.mean(dist.var())) - setting.NOISE_VAR
    return {"rows": [row | health]}


def crossing(slopes: pd.Series) -> float:
    """The first β at which the slope rises to FLAT. It is infinite if that is outside the range."""
    rising = np.maximum.accumulate(slopes.to_numpy())
    return float(np.interp(growth.FLAT, rising, slopes.index, left=-np.inf, right=np.inf))


def _boundaries(slopes: pd.DataFrame) -> pd.DataFrame:
    """With a 90 % interval, from resampling the seeds."""
    rng, rows = np.random.default_rng(0), []
    for (start, measure, alpha), group in slopes.groupby(["start", "measure", "alpha"], sort=False):
        by_seed = group.pivot(index="seed", columns="beta", values="slope")
        again = (by_seed.sample(frac=1, replace=True, random_state=rng) for _ in range(_RESAMPLES))
        found = [crossing(resampled.mean()) for resampled in again]
        low, high = np.quantile(found, [0.05, 0.95], method="nearest")
        row = {"start": start, "measure": measure, "alpha": alpha, "beta": crossing(by_seed.mean())}
        rows.append(row | {"low": low, "high": high})
    return pd.DataFrame(rows)


def _draw(slopes: pd.DataFrame, edges: pd.DataFrame, title: str) -> Figure:
    figure, rows = drawing.panels(title, slopes["start"].nunique(), 3, 3.4)
    for axes, (start, group) in zip(rows, slopes.groupby("start"), strict=True):
        _draw_start(axes, group, edges[edges["start"] == start])
        axes[1].set_title(f"from d = {start}")
    return figure


def _draw_start(row: Array, slopes: pd.DataFrame, edges: pd.DataFrame) -> None:
    *axes, border = row
    ends = slopes["beta"].min(), slopes["beta"].max()
    for ax, (measure, label), shift in zip(axes, _MEASURES.items(), (-0.02, 0.02), strict=True):
        for alpha, rows in slopes[slopes["measure"] == measure].groupby("alpha"):
            drawing.mean_curve(ax, rows, "beta", "slope", f"α = {alpha:g}", size=5)
        ax.axhline(growth.FLAT, color="grey", linestyle=":")
        ax.set(xlabel="β, where d ∝ n^β", ylabel=f"slope of log {label} on log n")
        edge = edges[edges["measure"] == measure]
        low, beta, high = (edge[column].clip(*ends) for column in ("low", "beta", "high"))
        style = "ko-" if measure == "variance" else "ks:"
        bars = np.maximum([beta - low, high - beta], 0)
        border.errorbar(edge["alpha"] + shift, beta, bars, fmt=style, capsize=3, label=label)
    axes[0].legend(frameon=False)
    axes[1].sharey(axes[0])
    axes[1].autoscale()
    border.set(xlabel="α, where p ∝ n^α", ylabel="β below which it falls (90 % bars)", ylim=ends)
    border.set_xticks(growth.EXPONENTS)
    border.legend(frameon=False, loc="lower left")


def _contraction_boundary(run: Run) -> Result:
    size, first = run.size, run.size.many_rows[0]
    seeds = run.fresh_seeds(size.sampled_seeds)
    paths = pd.DataFrame(
        combinations(
            start=size.first_inputs, alpha=growth.EXPONENTS, beta=size.rates, n=size.many_rows
        )
    )
    paths["d"] = (paths["start"] * (paths["n"] / first) ** paths["beta"]).round().astype(int)
    paths["p"] = (_FIRST_WIDTH * (paths["n"] / first) ** paths["alpha"]).round().astype(int)
    shapes = paths[["d", "n", "p"]].drop_duplicates().to_dict("records")
    cases = [shape | {"seed": seed} for seed in seeds for shape in shapes]
    table = paths.merge(records(run.cells(_taught_posterior, cases)))
    groups = table.groupby(["start", "alpha", "beta", "seed"])
    slopes = pd.concat(
        groups["converged"].mean().to_frame().assign(measure=m, slope=groups.apply(slope, "n", m))
        for m in _MEASURES
    ).reset_index()
    sizes = (
        f"a ReLU teacher; n from {first} to {size.many_rows[-1]}, "
        f"d from {' and '.join(map(str, size.first_inputs))}, p from {_FIRST_WIDTH}; {len(seeds)} "
        "seeds"
    )
    edges = _boundaries(slopes)
    figure = _draw(slopes, edges, f"Where contraction stops\n({sizes}; {drawing.HOLLOW})")
    more = {"contraction-boundary-slopes": slopes, "contraction-boundary-edges": edges}
    return Result(sizes, table, {"contraction-boundary": figure}, more)


def _stops(rows: pd.DataFrame) -> Margins:
    slopes = rows.groupby("beta").apply(slope, "n", "variance")
    return {
        "−0.25 − slope at the least β": growth.FLAT - slopes.iloc[0],
        "slope at the largest β + 0.25": slopes.iloc[-1] - growth.FLAT,
    }


def _differs(rows: pd.DataFrame) -> Margins:
    slopes = rows.groupby("start").apply(slope, "n", "variance")
    gap = slopes.iloc[-1] - slopes.iloc[0]  # Its size alone would count the seeds' noise too.
    return {"higher: gap − 0.1": gap - 0.1, "lower: −0.1 − gap": -0.1 - gap}


def _follows(rows: pd.DataFrame) -> Margins:
    paths = rows.groupby("beta")
    gap = (paths.apply(slope, "n", "test_error") - paths.apply(slope, "n", "variance")).mean()
    return {"0.25 − gap": 0.25 - gap, "gap + 0.25": gap + 0.25}


EXPERIMENTS = [
    Experiment(
        "contraction-boundary",
        "The rates of growth in d and p at which the variance and the test error stop falling.",
        _contraction_boundary,
        (
            Claim(
                "contraction-many-rows",
                "At a fixed d, does the variance shrink however fast the width grows?",
                "The slope of f's log variance against log n is below −0.25 for a teacher, with "
                "p ∝ n^α at each α of 0, ½ and 1.",
                each(["start", "alpha"], "from d = {}, α = {:g}", growth.shrinks),
                answers=(
                    "Yes. At a fixed d the variance shrinks, even for p ∝ n.",
                    "No. At some rate of widening, a fixed d is not enough.",
                ),
                about="beta == 0",
                mixed=drawing.MIXED,
                local=True,
                revised=True,
            ),
            Claim(
                "contraction-boundary",
                "Is there a rate of growth in d at which contraction stops?",
                "From each d and at each α, that slope is below −0.25 at a fixed d, and above it "
                "at the largest β.",
                each(["start", "alpha"], "from d = {}, α = {:g}", _stops),
                answers=(
                    "Yes. The figure gives the rate.",
                    "Not among these rates, at some rate of widening.",
                ),
                mixed=drawing.MIXED,
                local=True,
                revised=True,
            ),
            Claim(
                "boundary-depends-on-start",
                "Does that rate depend on the d from which the path starts?",
                "At some α, the slope at β = ½ from the largest d differs by more than 0.1 from "
                "that from the least.",
                each(["alpha"], "α = {:g}", _differs),
                some=True,
                answers=("Yes. It is no law of the exponents alone.", "No, not at these sizes."),
                about="beta == 0.5",
                mixed=drawing.MIXED,
                local=True,
                revised=True,
            ),
            Claim(
                "error-follows-variance",
                "Does the test error fall as the variance does?",
                "From each d and at each α, the slopes of the two logs against log n differ by "
                "less than 0.25, on average over β.",
                each(["start", "alpha"], "from d = {}, α = {:g}", _follows),
                answers=(
                    "Yes. Where the variance stops falling, so does the error.",
                    "No. At some rate of widening, one falls faster than the other.",
                ),
                mixed=drawing.MIXED,
                local=True,
                revised=True,
            ),
        ),
    )
]

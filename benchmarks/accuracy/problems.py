"""Rank inference methods on `bnnmix.problems`, by error and by cost.

    python -m benchmarks.accuracy.problems RESULTS.jsonl [METHOD ...] [--plot FILE]
    PYTHONPATH=src .venv-peers/bin/python -m benchmarks.accuracy.problems RESULTS.jsonl bde

Each result is appended to the file, and a rerun skips what is there. To add a method, put a
function in METHODS, as `problems.score` takes it. Only the public interface is used.
"""

import functools
import itertools
import json
import warnings
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers import samplers

SEEDS = 5
# For the curve of error against gradients: multiples of each method's usual steps, and where.
EFFORTS, CURVE_PROBLEMS = (0.02, 0.15, 1), ("gap", "deep", "wave")
STEPS = {"mclmc": 3000, "SGLD": 20_000, "SGHMC": 20_000, "SWAG": 20_000, "VBLL": 1000}
# These have no usual step size, so each gets the best of several on each problem.
TUNED, PACES = ("SGLD", "SGHMC", "SWAG", "VBLL"), (0.1, 1, 3, 10, 30, 100)


class DoesNotApplyError(Exception):
    pass


def gaussian(problem):
    if problem.likelihood != "gaussian":
        raise DoesNotApplyError
    return problem.network, problem.X, problem.y, problem.noise_var


def exact(problem, rng):
    network, *data = gaussian(problem)
    return bm.exact(bm.PriorDraws(network, 200_000, rng.integers(2**31)), *data, progress=False), 0


def infinite_width(problem, _):
    if problem.name == "heavy-tails":  # its prior has no variance, and so no such limit
        raise DoesNotApplyError
    return bm.infinite_width(*gaussian(problem)), 0


def sampled(method, gradients=np.nan, **options):
    def run(problem, rng):
        same = {"method": method, "seed": rng.integers(2**31), "progress": False}
        return bm.sample(**problem.arguments, **same, **options), gradients

    return run


def mclmc(problem, rng, steps=3000):
    return sampled("mclmc", 4 * steps * 2, chains=4, steps=steps, draws=min(125, steps // 4))(
        problem, rng
    )


def vbll(problem, rng, **options):
    gaussian(problem)
    return samplers.vbll(problem, rng, **options)


def prior(problem, rng):
    return problem.predict(rng.normal(size=(500, problem.dimension)))


def white_noise(problem, rng):
    return rng.normal(size=(500, *problem.functions.shape[1:]))


def one_point(problem, _):
    """The posterior's own mean, with no doubt about it."""
    return np.repeat(problem.functions.mean(axis=0)[None], 500, axis=0)


def approximated(method):
    return lambda problem, rng: bm.approximate(*gaussian(problem), method, rng.integers(2**31))


METHODS = {
    "exact": exact,
    "infinite_width": infinite_width,
    "mclmc": mclmc,
    "nuts": sampled("nuts"),
    "smc": sampled("smc"),
    **{name: approximated(name) for name in ("laplace", "last_layer", "ensemble", "cold")},
    "NumPyro NUTS": samplers.numpyro_nuts,
    "NumPyro mean field": samplers.numpyro_mean_field,
    "SGLD": samplers.sgld,
    "SGHMC": samplers.sghmc,
    "SWAG": samplers.swag,
    "VBLL": vbll,
    "laplace-torch": samplers.laplace_torch,
    "bde": samplers.bde,
    "The prior": prior,
    "White noise": white_noise,
    "One point": one_point,
}


def scored(method, name, seeds, **options):
    """Nothing, if its steps are so long that it diverges."""

    def run(problem, rng):
        # A pilot's random numbers are not those of the runs that count.
        return METHODS[method](problem, rng if seeds == SEEDS else rng.spawn(1)[0], **options)

    diverged = (ValueError,) if method in TUNED else ()
    try:
        scores = bm.problems.score(run, name, seeds)
    except (DoesNotApplyError, *diverged):
        return {}
    return json.loads(scores.iloc[0].dropna().to_json()) | options


@functools.cache
def best_paces(method, name):
    pilots = (scored(method, name, 1, pace=pace) for pace in PACES)
    return [pilot["pace"] for pilot in sorted(filter(None, pilots), key=lambda p: p["joint_kl"])]


def measure(method, name, effort):
    options = {} if effort == 1 else {"steps": round(effort * STEPS[method])}
    if method not in TUNED:
        return scored(method, name, SEEDS, **options)
    runs = (scored(method, name, SEEDS, pace=pace, **options) for pace in best_paces(method, name))
    return next(filter(None, runs), {})


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def summarise(table):
    """Over the problems that every method could try, so that the means can be compared."""
    tried = table.dropna(subset="kl").query("effort == 1")
    common = tried[tried.groupby("problem")["method"].transform("size") == tried.method.nunique()]
    groups = common.groupby("method")
    lines = {
        name: groups[name].agg(geometric_mean) for name in ("kl", "joint_kl", "joint_kl_worst")
    }
    lines |= {name: groups[name].median() for name in ("seconds", "gradients")}
    lines["passes"] = tried.groupby("method").passes.agg(lambda ok: f"{ok.sum():.0f} of {len(ok)}")
    floors = np.exp(np.log(common[["kl_floor", "joint_kl_floor"]]).mean())
    return pd.DataFrame(lines).sort_values("joint_kl"), floors, common.problem.unique()


def digits(value):
    return (
        "-" if np.isnan(value) else np.format_float_positional(value, 2, fractional=False, trim="-")
    )


def tabulate(table):
    ranking, floors, common = summarise(table)
    print("Means over:", ", ".join(common), end="\n\n")
    heading("Method", "KL", "Joint KL", "Worst seed", "Passes", "Seconds", "Gradients")
    row("Perfect draws", *map(digits, floors), "", "", "", "")
    for method, line in ranking.iterrows():
        scores = (digits(line[name]) for name in ("kl", "joint_kl", "joint_kl_worst"))
        row(method, *scores, line.passes, f"{line.seconds:.1f}", digits(line.gradients))
    print()
    joint = table.query("effort == 1").pivot(index="method", columns="problem", values="joint_kl")
    joint = joint.loc[ranking.index]
    names = [name for name in bm.problems.names() if name in joint]
    heading("Joint KL", *names)
    row(
        "Perfect draws",
        *map(digits, table.query("draws == 500").groupby("problem").joint_kl_floor.mean()[names]),
    )
    for method, own in joint[names].iterrows():
        row(method, *map(digits, own))


def draw(table, path):
    ranking, floors, common = summarise(table)
    figure = Figure(figsize=(11, 5), layout="constrained")
    bars, curves = figure.subplots(1, 2)
    bars.barh(ranking.index, ranking.joint_kl, color="#2b62b0")
    bars.plot(ranking.joint_kl_worst, ranking.index, "k|", label="the worst of five seeds")
    bars.axvline(floors["joint_kl_floor"], color="grey", linestyle=":", label="perfect draws")
    bars.set(xscale="log", xlabel="joint KL, nats", title=f"Mean over {len(common)} problems")
    bars.invert_yaxis()
    bars.legend(frameon=False)
    varied = table[table.problem.isin(CURVE_PROBLEMS) & table.method.isin(STEPS)]
    for method, rows in varied.groupby("method"):
        means = rows.groupby("effort")[["gradients", "joint_kl"]].agg(geometric_mean)
        curves.loglog(means.gradients, means.joint_kl, "o-", label=method)
    curves.axhline(
        geometric_mean(varied.query("draws == 500").joint_kl_floor), color="grey", linestyle=":"
    )
    curves.set(xlabel="gradients of the whole table", ylabel="joint KL, nats")
    curves.set_title(f"Error against work, on {', '.join(CURVE_PROBLEMS)}")
    curves.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main(path, methods, problems, plot):
    warnings.simplefilter("ignore")
    results = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    done = {(result["method"], result["problem"], result["effort"]) for result in results}
    for name, method in itertools.product(problems, methods):
        for effort in EFFORTS if method in STEPS and name in CURVE_PROBLEMS else [1]:
            if (method, name, effort) not in done:
                case = {"method": method, "problem": name, "effort": effort}
                results.append(case | measure(method, name, effort))
                with path.open("a") as file:
                    print(json.dumps(results[-1]), file=file)
                # The peers compile afresh for each run, and would use up the process's memory maps.
                jax.clear_caches()
    tabulate(pd.DataFrame(results))
    if plot:
        draw(pd.DataFrame(results), plot)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("methods", nargs="*", help=", ".join(METHODS))
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--problems", nargs="+", default=bm.problems.names())
    options = parser.parse_args()
    if unknown := set(options.methods) - set(METHODS):
        parser.error(f"unknown methods: {sorted(unknown)}")
    main(
        options.results,
        options.methods or [m for m in METHODS if m != "bde"],
        options.problems,
        options.plot,
    )

"""Rank inference methods on `bnnmix.problems`, by error and by cost.

    python -m benchmarks.accuracy.problems RESULTS.jsonl [METHOD ...] [--plot FILE]
    PYTHONPATH=src .venv-peers/bin/python -m benchmarks.accuracy.problems RESULTS.jsonl bde

Each result is appended to the file, and a rerun skips what is there. To add a method, put a
function in METHODS, as `problems.score` takes it. Only the public interface is used.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers import samplers

SEEDS = 2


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


def approximated(method):
    return lambda problem, rng: bm.approximate(*gaussian(problem), method, rng.integers(2**31))


METHODS = {
    "exact": exact,
    "infinite_width": infinite_width,
    "mclmc": sampled("mclmc", 4 * 3000 * 2, chains=4, steps=3000, draws=125),
    "nuts": sampled("nuts"),
    "smc": sampled("smc"),
    **{name: approximated(name) for name in ("laplace", "last_layer", "ensemble", "cold")},
    "NumPyro NUTS": samplers.numpyro_nuts,
    "NumPyro mean field": samplers.numpyro_mean_field,
    "SGLD": samplers.sgld,
    "laplace-torch": samplers.laplace_torch,
    "bde": samplers.bde,
}


def measure(method, name):
    try:
        return bm.problems.score(METHODS[method], name, SEEDS).iloc[0].dropna().to_dict()
    except DoesNotApplyError:
        return {}


def summarise(table):
    """Over the problems that every method could try, so that the means can be compared."""
    tried = table.dropna(subset="kl")
    common = tried[tried.groupby("problem")["method"].transform("size") == table.method.nunique()]
    groups, lines = common.groupby("method"), {}
    for name in ("kl", "joint_kl"):  # geometric means, with the delta method's errors
        lines[name] = np.exp(groups[name].agg(lambda own: np.log(own).mean()))
        shares = (common[f"{name}_error"] / common[name]) ** 2
        lines[f"{name}_error"] = lines[name] * shares.groupby(common.method).sum() ** 0.5
        lines[f"{name}_error"] /= groups.size()
    lines |= {name: groups[name].median() for name in ("seconds", "gradients")}
    near = tried.joint_kl < 1.25 * tried.joint_kl_floor
    lines["at_floor"] = near.groupby(tried.method).agg(lambda own: f"{own.sum()} of {len(own)}")
    floors = np.exp(np.log(common[["kl_floor", "joint_kl_floor"]]).mean())
    return pd.DataFrame(lines).sort_values("joint_kl"), floors, common.problem.unique()


def digits(value):
    return (
        "-" if np.isnan(value) else np.format_float_positional(value, 2, fractional=False, trim="-")
    )


def tabulate(table):
    ranking, floors, common = summarise(table)
    print("Means over:", ", ".join(common), end="\n\n")
    heading("Method", "KL", "Joint KL", "Near the floor", "Seconds", "Gradients")
    row("Perfect draws", *map(digits, floors), "", "", "")
    for method, own in ranking.iterrows():
        scores = (f"{digits(own[n])} ± {digits(own[f'{n}_error'])}" for n in ("kl", "joint_kl"))
        row(method, *scores, own.at_floor, f"{own.seconds:.1f}", digits(own.gradients))
    print()
    joint = table.pivot(index="method", columns="problem", values="joint_kl").loc[ranking.index]
    names = [name for name in bm.problems.names() if name in joint]
    heading("Joint KL", *names)
    row("Perfect draws", *map(digits, table.groupby("problem").joint_kl_floor.mean()[names]))
    for method, own in joint[names].iterrows():
        row(method, *map(digits, own))


def draw(table, path):
    ranking, floors, common = summarise(table)
    figure = Figure(figsize=(9, 5), layout="constrained")
    ax = figure.subplots()
    for method, own in ranking.iterrows():
        ours = METHODS[method].__module__ == __name__
        style = {"fmt": "o" if ours else "s", "color": "#2b62b0" if ours else "#d9600e"}
        ax.errorbar(own.seconds, own.joint_kl, own.joint_kl_error, capsize=3, **style)
        place = (own.seconds, own.joint_kl + (-1 if ours else 1) * own.joint_kl_error)
        offset, side = ((0, -14), "center") if ours else ((8, 6), "right")
        ax.annotate(method, place, offset, textcoords="offset points", ha=side)
    ax.axhline(floors["joint_kl_floor"], color="grey", linestyle=":", label="perfect draws")
    ax.set(xscale="log", yscale="log", xlabel="seconds on one core, with any compilation")
    ax.set(ylabel="joint KL, nats", yticks=[0.2, 0.5, 1, 2, 4])
    ax.margins(0.1)
    ax.yaxis.set(major_formatter=lambda y, _: f"{y:g}", minor_formatter="")
    ax.xaxis.set_major_formatter(lambda x, _: f"{x:g}")
    ax.set_title(f"Error against cost on {len(common)} problems (circles are bnnmix's own methods)")
    ax.legend(frameon=False, loc="center left")
    figure.savefig(path, dpi=110)


def main(path, methods, plot):
    warnings.simplefilter("ignore")
    results = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    done = {(result["method"], result["problem"]) for result in results}
    for method in methods:
        for name in (name for name in bm.problems.names() if (method, name) not in done):
            results.append({"method": method, "problem": name} | measure(method, name))
            with path.open("a") as file:
                print(json.dumps(results[-1]), file=file)
    tabulate(pd.DataFrame(results))
    if plot:
        draw(pd.DataFrame(results), plot)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("methods", nargs="*", help=", ".join(METHODS))
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    if unknown := set(options.methods) - set(METHODS):
        parser.error(f"unknown methods: {sorted(unknown)}")
    main(options.results, options.methods or [m for m in METHODS if m != "bde"], options.plot)

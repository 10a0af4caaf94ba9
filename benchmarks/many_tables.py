"""The default estimators on many tables, beside the cached scores of untuned peers.

    python benchmarks/many_tables.py DATA [--seeds 0 1 2] [--only NAME ...] [--jobs N]

A score is averaged over the seeds, and divided by the best on that table among the listed peers:
the linear model, the Gaussian process, the forest and CatBoost. RealMLP joins them in the ranks.
Our scores are cached too, so give `--fresh` after changing the model.
`many_protocol.py` describes the splits, and `many_peers.py` scores the peers.
"""

import argparse
import ast
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from many_protocol import (
    PEERS,
    QUANTILES,
    RESULTS,
    SCORES,
    class_scores,
    load_cases,
    read_results,
    record,
    recorded,
    regression_scores,
)
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.stats import gmean
from tables import heading, row

import bnnmix as bm
from bnnmix.runtime.notices import muted

OURS = "bnnmix"
LISTED = ["linear", "process", "forest", "catboost"]
LABELS = {
    OURS: "bnnmix",
    "linear": "Linear model",
    "process": "Gaussian process",
    "forest": "Random forest",
    "catboost": "CatBoost",
    "realmlp": "RealMLP",
}
# The title of each group of tables, and the score that ranks its models.
GROUPS = {
    "regression": ("Regression", "crps"),
    "classes": ("Classes", "log_loss"),
    "small": ("Small cases", "crps"),
}
METRICS = {"crps": "CRPS", "log_loss": "Log loss"}


def fit_and_score(case, seed, settings):
    estimator = bm.BNNClassifier if case.classes else bm.BNNRegressor
    start = time.perf_counter()
    with muted():
        model = estimator(random_state=seed, progress=False, **settings).fit(case.X, case.y)
        seconds = time.perf_counter() - start
        if case.classes:
            scores = class_scores(case.y_test, model.classes_, model.predict_proba(case.X_test))
        else:
            dist = model.predict_dist(case.X_test)
            scores = regression_scores(case.y_test, dist.mean(), dist.quantiles(QUANTILES).T)
    shown = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
    print(f"{case.name}, seed {seed}: {shown} ({seconds:.0f} s)", file=sys.stderr)
    for doubt in model.doubts_:
        print(f"  {doubt}", file=sys.stderr)
    return case, seed, scores


def score_tables(results, cases):
    """For each group and score, a frame with a row for each table and a column for each model."""
    means = results.groupby(["table", "model"])[SCORES].mean().astype(float).unstack()
    groups = pd.Series({case.name: case.group for case in cases})
    return {
        group: {score: means[score].loc[names.index].dropna(axis=1, how="all") for score in SCORES}
        for group, names in groups.groupby(groups, sort=False)
    }


def relative(scores):
    return scores.div(scores.filter(LISTED).min(axis=1), axis=0)


def print_tables(group, scores):
    metric = GROUPS[group][1]
    main, ratios = scores[metric], relative(scores[metric])
    best = main.filter(LISTED).idxmin(axis=1).map(LABELS)
    # Each column holds its values, their format and their average.
    columns = {"Ratio": (ratios[OURS], ".3f", gmean)}
    if "realmlp" in ratios:
        columns["RealMLP's ratio"] = (ratios["realmlp"], ".3f", gmean)
    if metric == "crps":
        columns["RMSE ratio"] = (relative(scores["rmse"])[OURS], ".3f", gmean)
        columns["Coverage"] = (scores["coverage"][OURS], ".1%", np.mean)
    heading("Table", f"Our {METRICS[metric]}", "Best listed peer", "Its score", *columns)
    for name, least in main.filter(LISTED).min(axis=1).items():
        cells = [format(values[name], style) for values, style, _ in columns.values()]
        row(name, f"{main.at[name, OURS]:.4g}", best[name], f"{least:.4g}", *cells)
    if group != "small":
        row("Mean", "", "", "", *(format(mean(x), style) for x, style, mean in columns.values()))
    print()


def print_models(scores):
    ratios, ranks = relative(scores), scores.rank(axis=1)
    heading("Model", "Geometric mean ratio", "Worst ratio", "Mean rank", "Tables won")
    for model, rank in ranks.mean().sort_values().items():
        mean, worst, won = gmean(ratios[model]), ratios[model].max(), (ranks[model] == 1).sum()
        row(LABELS[model], f"{mean:.3f}", f"{worst:.2f}", f"{rank:.2f}", won)
    print()


def draw_panel(ax, ratios, low, high):
    means = ratios.apply(gmean).sort_values()
    spread = np.linspace(-0.2, 0.2, len(ratios))  # a table keeps its height within every row
    for place, (model, mean) in enumerate(means.items()):
        colour, weight = ("#0b62c4", "bold") if model == OURS else ("#555555", "normal")
        values, heights = ratios[model].to_numpy(), place + spread
        for shown, marker in [(values <= high, "o"), (values > high, ">")]:
            x = values[shown].clip(max=high)
            ax.scatter(x, heights[shown], 26, colour, marker=marker, alpha=0.45, linewidths=0)
        ax.vlines(min(mean, high), place - 0.36, place + 0.36, colour, linewidth=3)
        style = {"color": colour, "weight": weight, "va": "center"}
        beside = ax.get_yaxis_transform()
        ax.text(-0.02, place, LABELS[model], ha="right", transform=beside, **style)
        ax.text(1.02, place, f"{mean:.2f}", transform=beside, **style)
    ax.axvline(1, color="black", linewidth=0.8, zorder=0)
    ax.set_xscale("log")
    ticks = [tick for tick in (0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2) if tick >= low]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set(xlim=(low / 1.04, high * 1.03), ylim=(len(means) - 0.5, -0.5), yticks=[])
    ax.spines[["left", "top", "right"]].set_visible(False)


def draw(tables, path, high=2.0):
    ratios = {
        group: relative(scores[GROUPS[group][1]])
        for group, scores in tables.items()
        if group != "small"
    }
    rows = [frame.shape[1] for frame in ratios.values()]
    low = min(0.8, *(frame.min(axis=None) for frame in ratios.values()))
    figure = Figure(figsize=(8, 1.5 + 0.31 * sum(rows)), layout="constrained")
    axes = figure.subplots(len(rows), squeeze=False, height_ratios=rows)[:, 0]
    for ax, (group, frame) in zip(axes, ratios.items(), strict=True):
        title, metric = GROUPS[group]
        draw_panel(ax, frame, low, high)
        ax.set_title(f"{title}, {len(frame)} tables: {METRICS[metric]}", loc="left", weight="bold")
        ax.text(1.02, 1.03, "Mean", transform=ax.transAxes)
    ax.set_xlabel(
        "Score ÷ that of the table's best linear model, process, forest or CatBoost. "
        "Lower is better.\n"
        f"A dot is a table, a bar the geometric mean, and an arrow a ratio above {high:g}."
    )
    figure.savefig(path, dpi=200)


def setting(text):
    name, value = text.split("=", 1)
    return name, ast.literal_eval(value)


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", help="a folder with wide/ and wide-classes/")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", help="tables, or regression, classes or small")
    parser.add_argument("--jobs", type=int, help="fits at once, each on one core")
    parser.add_argument("--fresh", action="store_true", help="refit what is cached, too")
    parser.add_argument("--picture", type=Path, metavar="FILE")
    parser.add_argument("--results", type=Path, metavar="FILE.csv", help="a cache for a trial")
    parser.add_argument(
        "--set", type=setting, nargs="+", default=[], metavar="NAME=VALUE", help="as effort=0.5"
    )
    options = parser.parse_args()
    if options.set and not options.results:
        parser.error("--set needs --results, since the usual cache is for the defaults")
    return options


def main():
    options = parse_options()
    cases = load_cases(options.data, options.only)
    if options.picture and all(case.group == "small" for case in cases):
        raise SystemExit("The small cases are not drawn, so --picture needs another table.")
    cache = options.results or RESULTS / "many_tables.csv"
    peers = read_results(PEERS)
    if missing := {case.name for case in cases} - set(peers.table):
        raise SystemExit(f"Run many_peers.py first: no peer has a score on {sorted(missing)}.")
    done = set() if options.fresh else recorded(cache)
    settings = ({"n_jobs": 1} if options.jobs else {}) | dict(options.set)
    for case, seed, scores in Parallel(options.jobs, return_as="generator_unordered")(
        delayed(fit_and_score)(case, seed, settings)
        for seed in options.seeds
        for case in cases
        if (case.name, OURS, seed) not in done
    ):
        record(cache, case, OURS, seed, scores)
    ours = read_results(cache)
    tables = score_tables(pd.concat([peers, ours[ours.seed.isin(options.seeds)]]), cases)
    for group, scores in tables.items():
        title, metric = GROUPS[group]
        print(f"## {title}\n")
        print_tables(group, scores)
        if group != "small":
            print_models(scores[metric])
    if options.picture:
        draw(tables, options.picture)


if __name__ == "__main__":
    main()

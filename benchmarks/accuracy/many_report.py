"""Scores on many tables as ratios to the best listed peer: in Markdown, and as one picture."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.stats import gmean

from benchmarks.accuracy.many_protocol import SCORES
from benchmarks.shared.markdown import heading, row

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


def print_report(tables):
    for group, scores in tables.items():
        title, metric = GROUPS[group]
        print(f"## {title}\n")
        gaps = scores[metric].isna().any()
        if lacking := [LABELS[model] for model in gaps.index[gaps]]:
            print(f"Not ranked or drawn, for lack of some tables' scores: {', '.join(lacking)}.\n")
        print_tables(group, scores)
        if group != "small":
            print_models(scores[metric].dropna(axis=1))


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
    ticks = [tick for tick in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2) if tick >= low]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set(xlim=(low, high * 1.03), ylim=(len(means) - 0.5, -0.5), yticks=[])
    ax.spines[["left", "top", "right"]].set_visible(False)


def draw(tables, path, high=2.0):
    ratios = {
        group: relative(scores[GROUPS[group][1]].dropna(axis=1))
        for group, scores in tables.items()
        if group != "small"
    }
    rows = [frame.shape[1] for frame in ratios.values()]
    low = min(0.8, *(frame.min(axis=None) for frame in ratios.values())) / 1.04
    figure = Figure(figsize=(8, 1.5 + 0.31 * sum(rows)), layout="constrained")
    axes = figure.subplots(len(rows), squeeze=False, height_ratios=rows)[:, 0]
    for ax, (group, frame) in zip(axes, ratios.items(), strict=True):
        title, metric = GROUPS[group]
        draw_panel(ax, frame, low, high)
        ax.set_title(f"{title}, {len(frame)} tables: {METRICS[metric]}", loc="left", weight="bold")
        ax.text(1.02, 1.03, "Mean", transform=ax.transAxes)
    ax.set_xlabel(
        "Ratio to the table's best of linear model, process, forest and CatBoost. "
        "Lower is better.\n"
        f"A dot is a table, a bar the geometric mean, and an arrow a ratio above {high:g}."
    )
    figure.savefig(path, dpi=200)

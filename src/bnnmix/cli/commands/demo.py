"""`bnnmix demo`: one real fit, and one picture from the paper's setting."""

import time
from pathlib import Path
from typing import Annotated

import typer

from bnnmix.cli import output_options as files
from bnnmix.runtime.notices import muted
from bnnmix.runtime.outputs import OutputFile


def demo(
    out: Annotated[
        Path, typer.Option(metavar="FILE.png", help="Where to save the picture.")
    ] = Path("bnnmix-demo.png"),
    force: files.Force = False,
) -> None:
    """Fit the diabetes data, and draw a predictive with several modes."""
    output = files.picture_file(out, force)
    with files.printing_beside(out):
        _score_diabetes()
        _draw_modes(output)


def _score_diabetes() -> None:
    import numpy as np
    import pandas as pd
    from sklearn.datasets import load_diabetes
    from sklearn.linear_model import BayesianRidge

    from bnnmix import BNNRegressor, Mixture
    from bnnmix.assess.evaluation import folds
    from bnnmix.fitting.scores import number_scores, summary

    X, y = load_diabetes(return_X_y=True)
    train, test = next(folds(len(y), 4))
    print(f"Fitting {len(train)} patients of scikit-learn's diabetes data ...", flush=True)
    start = time.perf_counter()
    model = BNNRegressor().fit(X[train], y[train])
    print(f"That took {time.perf_counter() - start:.0f} s. Scores on the other {len(test)}:\n")
    mean, std = BayesianRidge().fit(X[train], y[train]).predict(X[test], return_std=True)
    ones = np.ones((len(test), 1))
    print(f"{'':18}{'log-likelihood':>16}{'RMSE':>8}{'CRPS':>8}{'in 90 % interval':>18}")
    for name, dist in {
        "bnnmix": model.predict_dist(X[test]),
        "linear regression": Mixture([1.0], mean[:, None], std[:, None]),
        "no inputs": Mixture([1.0], y[train].mean() * ones, y[train].std() * ones),
    }.items():
        lines = number_scores(dist, pd.Series(y[test]), np.zeros(len(test), int), 0)
        score, rmse, crps, coverage = summary(lines).values()
        print(f"{name:18}{score:16.3f}{rmse:8.1f}{crps:8.1f}{coverage:18.0%}")


def _draw_modes(output: OutputFile) -> None:
    import numpy as np
    from matplotlib.figure import Figure

    from bnnmix import Network, PriorDraws, TrustWarning, exact
    from bnnmix.predictive.plots import save_figure

    d, n, p, count = 100, 70, 100, 20_000
    print(f"\nScoring {count:,} networks exactly, in Fisher and Marzouk's setting ...", flush=True)
    # Chosen for the picture: for about half of the seeds one network takes all the weight.
    rng = np.random.default_rng(4)
    X, y, X_new = rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=(100, d))
    draws = PriorDraws(Network(d, (p,), weight_var=2 * np.pi / (np.pi - 1)), count)
    # The discrete prior is the point here, so the warning about it is replaced by a sentence.
    with muted(TrustWarning):
        posterior = exact(draws, X, (y - y.mean()) / y.std(), noise_var=0.01, precision="float64")
    dist = posterior.predict(X_new)
    modes = np.array([len(peaks) for peaks in dist.modes(min_mass=0.05)])
    print(
        f"The weight falls on about {posterior.effective_components:.0f} of them, and the "
        f"predictive has several modes at {np.sum(modes > 1)} of {len(modes)} new inputs."
    )
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for ax, row in zip(figure.subplots(1, 3), np.argsort(-modes, kind="stable"), strict=False):
        dist[row].plot(ax).set_title(f"new input {row}", fontsize=10)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    figure.suptitle(f"The exact predictive over {count:,} prior draws (d = {d}, n = {n}, p = {p})")
    save_figure(figure, output)
    print(f"Saved the three with the most to {output.path}.")

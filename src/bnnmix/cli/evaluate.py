"""`bnnmix evaluate`: scores on held-out rows."""

import json
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bnnmix.cli import model_options as model
from bnnmix.cli import table_options as opt

if TYPE_CHECKING:
    from bnnmix.analysis.task import Task
    from bnnmix.estimators.tables import ReadOptions

_LABELS = {
    "log_likelihood": "log-likelihood",
    "rmse": "RMSE",
    "crps": "CRPS",
    "coverage_90": "coverage of 90 %",
    "accuracy": "accuracy",
    "brier": "Brier score",
}


@opt.with_reading_options()
def evaluate(
    path: opt.TablePath,
    target: model.Target,
    reading: "ReadOptions",
    splits: Annotated[int, typer.Option(min=1, help="How many 90:10 splits to fit.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    task: model.Kind = None,
    method: model.Method = "mclmc",
    effort: model.Effort = 1.0,
    transform: model.Transform = None,
    error: model.Error = None,
    group: model.Group = None,
    seed: model.Seed = 0,
    jobs: model.Jobs = None,
) -> None:
    """Score the model on rows that it was not fitted to."""
    import pandas as pd

    from bnnmix.analysis import evaluation
    from bnnmix.notices import TrustWarning, warn
    from bnnmix.progress import progress_bar

    _, job = model.read_task(path, reading, target, task, error, group, transform)
    estimator = model.make_estimator(job, method, effort, seed, jobs, transform)
    chosen = list(evaluation.standard_splits(len(job), splits, job.groups))
    if (share := evaluation.repeated_share(job.encoded(), chosen)) > evaluation.REPEATS_LIMIT:
        warn(evaluation.repeats_notice(share), TrustWarning)
    records, seconds, doubted = [], 0.0, []
    with progress_bar("Fitting splits", splits) as advance:
        for done, (train, test) in enumerate(chosen, 1):
            start = time.perf_counter()
            fitted, doubts = job.fit_part(estimator, train)
            seconds += (time.perf_counter() - start) / splits
            records += _scores(job, test, fitted)
            doubted += doubts[:1]
            advance(done)
    if doubted:
        warn(f"In {len(doubted)} of {splits} splits: {doubted[0]}", TrustWarning)

    by_target = pd.DataFrame(records).groupby("target", sort=False)
    means, errors = by_target.mean(), by_target.sem()
    if as_json:
        summary: dict[str, Any] = {**means.mean().to_dict(), "seconds": seconds}
        if job.y.shape[1] > 1:
            summary["targets"] = means.to_dict("index")
        print(json.dumps(summary))
        return
    for name, scores in means.iterrows():
        print(f"{name}: mean of {splits} split(s)" + " ± its standard error" * (splits > 1))
        for score, value in scores.items():
            spread = errors.loc[name, score]
            print(f"  {_LABELS[score]:17}{value:10.4g}" + f" ± {spread:.2g}" * pd.notna(spread))
    print(f"{seconds:.1f} s a fit")


def _scores(job: "Task", test: Any, fitted: Any) -> list[dict[str, Any]]:
    import numpy as np

    from bnnmix.analysis.evaluation import class_scores, regression_scores

    held_out = job.rows(test)
    if job.classify:
        classes, labels = np.unique(job.labels, return_inverse=True)
        scores = class_scores(held_out.probabilities(fitted, classes), labels[test])
        return [{"target": job.y.columns[0], **scores}]
    records = []
    for (name, column), dist in zip(held_out.y.items(), held_out.mixtures(fitted), strict=True):
        if (measured := column.notna().to_numpy()).any():
            scores = regression_scores(dist[measured], column.to_numpy()[measured])
            records.append({"target": name, **scores})
    return records

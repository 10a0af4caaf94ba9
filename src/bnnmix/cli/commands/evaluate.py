"""`bnnmix evaluate`: scores on held-out rows."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bnnmix.cli import model_options as model
from bnnmix.cli import table_options as opt

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions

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
    device: model.Device = "cpu",
    scheduler: model.Scheduler = None,
) -> None:
    """Score the model on rows that it was not fitted to."""
    import pandas as pd

    from bnnmix.assess import evaluation
    from bnnmix.assess.task import score_split
    from bnnmix.runtime.notices import TrustWarning, warn
    from bnnmix.runtime.parallel import map_cluster
    from bnnmix.runtime.progress import progress_bar

    _, job = model.read_task(path, reading, target, task, error, group, transform)
    estimator = model.make_estimator(job, method, effort, seed, jobs, transform, device)
    chosen = list(evaluation.standard_splits(len(job), splits, job.groups))
    if (share := evaluation.repeated_share(job.encoded(), chosen)) > evaluation.REPEATS_LIMIT:
        warn(evaluation.repeats_notice(share), TrustWarning)
    records, seconds, doubted = [], 0.0, []
    with progress_bar("Fitting splits", splits) as advance:
        results = map_cluster(score_split, (job, estimator), chosen, scheduler)
        for done, (own, doubts, taken) in enumerate(results, 1):
            records += own
            seconds += taken / splits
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

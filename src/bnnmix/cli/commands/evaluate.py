"""`bnnmix evaluate`: scores on held-out rows."""

import json
import math
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import model_options as model
from bnnmix.cli import table_options as opt
from bnnmix.cli.modelling import Modelling, with_model_options

if TYPE_CHECKING:
    import pandas as pd

    from bnnmix.tables import ReadOptions

_MOST_UNITS = 20_000
_LABELS = {
    "log_likelihood": "log-likelihood",
    "rmse": "RMSE",
    "crps": "CRPS",
    "coverage_90": "coverage of 90 %",
    "accuracy": "accuracy",
    "brier": "Brier score",
}


@opt.with_reading_options()
@with_model_options()
def evaluate(
    path: opt.TablePath,
    target: model.Target,
    reading: "ReadOptions",
    modelling: Modelling,
    splits: Annotated[int, typer.Option(min=1, help="How many 90:10 splits to fit.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    scheduler: model.Scheduler = None,
) -> None:
    """Score the model on rows that it was not fitted to."""
    import pandas as pd

    from bnnmix.assess import evaluation
    from bnnmix.fitting import scores as each_row
    from bnnmix.runtime.notices import TrustWarning, announce, warn
    from bnnmix.runtime.parallel import map_cluster
    from bnnmix.runtime.progress import progress_bar

    job = modelling.read(path, reading, target)[1].units(_MOST_UNITS)
    settings = modelling.settings(job)
    chosen = list(evaluation.standard_splits(len(job), splits, evaluation.units(job)))
    announce(evaluation.doubts_about(job))
    records, seconds, doubted = [], 0.0, []
    with progress_bar("Fitting splits", splits) as advance:
        results = map_cluster(evaluation.score_split, (job, settings), chosen, scheduler)
        for done, (scored, doubts, taken) in enumerate(results, 1):
            records += [
                {"target": name, **each_row.summary(lines)} for name, lines in scored.items()
            ]
            seconds += taken / splits
            doubted += doubts[:1]
            advance(done)
    if doubted:
        warn(f"In {len(doubted)} of {splits} splits: {doubted[0]}", TrustWarning)

    by_target = pd.DataFrame(records).groupby("target", sort=False)
    means, errors = by_target.mean(), by_target.sem()
    if job.censored is not None:
        model.note(evaluation.CENSORED_NOTICE)
    if impossible := sum(record["log_likelihood"] == -math.inf for record in records):
        warn(
            f"In {impossible} of {splits} splits a held-out value was impossible for the model of "
            "the other rows, so the log-likelihood is -inf. Check the target's extreme values, "
            "and state its range with --bounds.",
            TrustWarning,
        )
    if as_json:
        targets = {"targets": {name: _for_json(row) for name, row in means.iterrows()}}
        summary = _for_json(means.mean()) | {"seconds": seconds}
        print(json.dumps(summary | targets if job.y.shape[1] > 1 else summary))
        return
    for name, scores in means.iterrows():
        print(f"{name}: mean of {splits} split(s)" + " ± its standard error" * (splits > 1))
        for score, value in scores.items():
            spread = errors.loc[name, score]
            print(f"  {_LABELS[score]:17}{value:10.4g}" + f" ± {spread:.2g}" * pd.notna(spread))
    print(f"{seconds:.1f} s a fit")


def _for_json(scores: "pd.Series") -> dict[str, float | None]:
    """JSON has no infinity."""
    return {str(name): value if math.isfinite(value) else None for name, value in scores.items()}

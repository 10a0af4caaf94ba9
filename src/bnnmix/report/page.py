"""Assemble the report."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

import bnnmix
from bnnmix.assess import evaluation
from bnnmix.assess.task import Task
from bnnmix.report import figures
from bnnmix.report.held_out import MODEL, HeldOut, hold_out, plan_splits
from bnnmix.report.influence import Effect, effect
from bnnmix.report.pages import Section, picture, write_page
from bnnmix.report.verdict import Verdict, judge
from bnnmix.runtime import atomic
from bnnmix.runtime.notices import DataWarning, muted

_EFFECTS = 9
_LISTED_ROWS = 10
_LISTED_INPUTS = 3


def report_on_fit(
    path: atomic.PathLike,
    task: Task,
    estimator: Any,
    *,
    source: str | None,
    notes: Sequence[str] = (),
    options: Mapping[str, object] | None = None,
    profiler: bool = True,
) -> list[Verdict]:
    """Write the page for an estimator that was fitted to `task`.

    `notes` are the reader's and the task's. `options` maps each flag that was typed, such as
    "--effort", to its value: True for a switch, and a list for a repeated flag.
    """
    typed = [f"Option {flag}: {value}." for flag, value in (options or {}).items()]
    notes = [*notes, *estimator.notes_, *typed]
    splits = plan_splits(task)
    return write_report(
        path, source or "a table", task, estimator, splits, estimator.doubts_, notes
    )


def write_report(
    path: atomic.PathLike,
    source: str,
    task: Task,
    model: Any,
    splits: list[evaluation.Split],
    doubts: list[str],
    notes: list[str],
) -> list[Verdict]:
    """`doubts` are the fit's reasons for distrust, and `notes` say how the data was read."""
    share = evaluation.repeated_share(task.encoded(), splits)
    doubts = doubts + [evaluation.repeats_notice(share)] * (share > evaluation.REPEATS_LIMIT)
    results = hold_out(task, model, splits)
    verdicts = [judge(result, doubts) for result in results]
    effect_of = functools.cache(lambda name: effect(task, model, name))
    chapters = {}
    for output, result in enumerate(results):
        ranked = list(result.importance.sort_values(ascending=False).index)
        with muted(DataWarning):
            effects = [effect_of(name) for name in ranked[:_EFFECTS] if task.X[name].notna().any()]
        inputs = task.X[ranked[:_LISTED_INPUTS]]
        scores, *rows = (_class_sections if task.classify else _number_sections)(result, inputs)
        chapters[result.target] = [scores, *_input_sections(result, effects, output), *rows]
    write_page(
        path,
        "report.html",
        source=source,
        task=task,
        splits=len(splits),
        verdicts=verdicts,
        chapters=chapters,
        health=_health(model),
        notes=list(dict.fromkeys(notes)),
        settings=model.get_params(),
        version=bnnmix.__version__,
    )
    return verdicts


def _percent(share: float) -> str:
    return "under 0.001 %" if share < 1e-5 else f"{100 * share:.3g} %"


def _listing(rows: pd.DataFrame, columns: dict[str, Any], inputs: pd.DataFrame) -> pd.DataFrame:
    own = pd.DataFrame({str(inputs.index.name): rows.index, **columns}, index=rows.index)
    return pd.concat([own, inputs.loc[rows.index]], axis="columns")


def _number_sections(result: HeldOut, inputs: pd.DataFrame) -> list[Section]:
    ours, target = result.scores[MODEL], result.target
    scores = [
        {
            "": name,
            "RMSE": f"{np.sqrt(((rows['mean'] - rows['actual']) ** 2).mean()):.3g}",
            "CRPS": f"{rows['crps'].mean():.3g}",
            "log-likelihood": f"{rows['log_density'].mean():.2f}",
            "in 90 % interval": _percent(rows["actual"].between(rows["low"], rows["high"]).mean()),
        }
        for name, rows in result.scores.items()
    ]
    odd = ours.nsmallest(_LISTED_ROWS, "tail")
    # Enough digits to tell the ends of an interval apart.
    size, width = ours["mean"].abs().max(), (ours["high"] - ours["low"]).median()
    shown = f"{{:.{int(np.clip(np.log10(size / width + 1) + 2, 3, 12))}g}}".format
    columns = {
        "actual": odd["actual"],
        "predicted": odd["mean"].map(shown),
        "90 % interval": odd["low"].map(shown) + " to " + odd["high"].map(shown),
        "chance": odd["tail"].map(_percent),
    }
    return [
        Section(
            "Scores on held-out rows",
            "RMSE is the typical error, and CRPS also judges the spread: lower is better. Higher "
            "log-likelihood is better. The last column should be near 90 %.",
            (
                picture(
                    "Predictions with their 90 % intervals. Those that missed are orange.",
                    figures.predicted_against_actual,
                    ours,
                    target,
                ),
                picture(
                    "Calibration. A curve below the grey band means intervals that are too narrow.",
                    figures.calibration,
                    result.scores,
                ),
            ),
            pd.DataFrame(scores),
        ),
        Section(
            "The most surprising rows",
            "The chance is that of a value so far out, given the other rows. Among "
            f"{len(ours):,} rows, one near {_percent(1 / len(ours))} is to be expected. Check any "
            "that are much rarer for mistakes.",
            table=_listing(odd, columns, inputs),
        ),
        Section(
            "Some predictions in full",
            "A low, a middle and a high prediction. Black is the predicted density, blue are its "
            "components, and orange is the actual value.",
            tuple(
                picture(
                    f"{str(inputs.index.name).capitalize()} {line}",
                    figures.density,
                    dist,
                    ours.at[line, "actual"],
                    target,
                )
                for line, dist in result.examples
            ),
        ),
    ]


def _class_sections(result: HeldOut, inputs: pd.DataFrame) -> list[Section]:
    ours, classes = result.scores[MODEL], np.asarray(result.classes)
    scores = [
        {
            "": name,
            "accuracy": _percent((rows["actual"] == rows["predicted"]).mean()),
            "log loss": f"{-rows['log_density'].mean():.3f}",
            "Brier score": f"{rows['brier'].mean():.3f}",
        }
        for name, rows in result.scores.items()
    ]

    def listing(rows: pd.DataFrame, last: dict[str, Any]) -> pd.DataFrame:
        columns = {name: classes[rows[name]] for name in ("actual", "predicted")}
        sure = {"its probability": rows["confidence"].map(_percent)}
        return _listing(rows, columns | sure | last, inputs)

    unsure, odd = (ours.nsmallest(_LISTED_ROWS, key) for key in ("confidence", "log_density"))
    reducible = unsure["reducible"] / (unsure["reducible"] + unsure["irreducible"] + 1e-300)
    return [
        Section(
            "Scores on held-out rows",
            "Log loss and the Brier score judge the probabilities: lower is better.",
            (
                picture(
                    "Reliability. Each bar, a 90 % interval, should touch the diagonal.",
                    figures.reliability,
                    ours,
                ),
                picture("The confusion matrix, in rows.", figures.confusion, ours, classes),
            ),
            pd.DataFrame(scores),
        ),
        Section(
            "The least certain rows",
            "Reducible is the share of the uncertainty that more data could remove. The rest is "
            "overlap between the classes.",
            table=listing(unsure, {"reducible": reducible.map(lambda v: f"{100 * v:.0f} %")}),
        ),
        Section(
            "The most surprising rows",
            "Their own class got the lowest probability. Check their labels.",
            table=listing(odd, {"chance of actual": np.exp(odd["log_density"]).map(_percent)}),
        ),
    ]


def _input_sections(result: HeldOut, effects: list[Effect], output: int) -> list[Section]:
    if result.classes is None:
        curves, label, measure = {output: result.target}, result.target, "RMSE"
        bands = np.concatenate(
            [found.band[..., output].ravel() for found in effects] or [np.arange(2)]
        )
        margin = 0.08 * np.ptp(bands) or 1.0
        limits = (bands.min() - margin, bands.max() + margin)
    else:
        curves, label, measure = dict(enumerate(result.classes)), "probability", "Brier score"
        limits = (-0.06, 1.03)
        if len(curves) == 2:
            curves, label = {1: curves[1]}, f"probability of {curves[1]}"
    return [
        Section(
            "Which inputs matter",
            "How much worse the held-out predictions get when one input is shuffled. Inputs that "
            "carry the same information share the credit.",
            (picture("The most important first.", figures.importance, result.importance, measure),),
        ),
        Section(
            "What each input does",
            "The prediction as one input changes, averaged over the rows, with its 90 % band. "
            "Ticks mark the data. This is association, which need not be cause.",
            tuple(
                picture(found.name, figures.effect, found, curves, label, limits)
                for found in effects
            ),
        ),
    ]


def _health(model: Any) -> Section:
    posterior = model.posterior_
    if model.method == "infinite":
        text = "The infinite-width limit has a closed form, so nothing was sampled."
        rows = {"Log evidence": f"{posterior.log_evidence:.1f}"}
    elif model.method == "exact":
        text = "The weight should be spread over many candidates."
        rows = {
            "Candidates": f"{len(posterior.weights):,}",
            "Effective number": f"{posterior.effective_components:.1f}",
        }
    else:
        found = posterior.diagnostics
        text = (
            "Several chains explore the networks that fit the data, and the prediction pools them. "
            "They seldom mix fully (R-hat near 1); what matters is that they predict alike."
        )
        rows = {
            "Chains × draws": f"{found.chains} × {found.draws}",
            "Variance between chains (fine below 25 %)": _percent(found.disagreement),
            "Steps diverged or undone": f"{found.failed_steps:,} of {found.total_steps:,}",
            "Stuck chains": str(len(found.stuck_chains)),
            "R-hat of predictions": f"{found.rhat:.2f}" if found.rhat else "unknown",
            "Effective sample size": f"{found.ess:.0f}" if found.ess else "unknown",
        }
    return Section(
        "The sampler's health", text, table=pd.DataFrame(rows.items(), columns=["", "value"])
    )

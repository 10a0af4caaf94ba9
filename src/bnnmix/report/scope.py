"""The report's words on where a model applies, and where it came from."""

import datetime
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

import bnnmix
from bnnmix.assess import evaluation
from bnnmix.assess.evaluation import Trial
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import CLOSED_FORM, HIDDEN_FOR_CLASSES, Settings
from bnnmix.report.domain import Domain, is_category, usual_range
from bnnmix.report.held_out import is_small
from bnnmix.report.parts import Part
from bnnmix.report.writing import cell, number, percent, series
from bnnmix.runtime.terminal import argument
from bnnmix.tables.origin import counted

# These change how a fit is run, and not its result.
_UNSEEN_SETTINGS = ("n_jobs", "progress", "categorical")


def limits(
    task: Rows, domain: Domain, model: FittedModel, ranked: list[str], trained: bool
) -> Part:
    """`trained` says that the task's rows are those that the model was fitted to."""
    points = [
        "Outside the values below, or at a combination of them that is unlike any row. "
        "Nothing on this page was checked there.",
        *(
            f"Unless {' + '.join(names)} add up to {number(total, total / 1e4)}, as in every row."
            for names, total, *_ in domain.space.mixtures
        ),
        *_target_limits(task, model, domain.private),
        "After a change in anything that the table does not record, such as a supplier, a "
        "machine or the way of measuring.",
        "As proof of cause. An input may only go along with the real cause, unless it was set "
        "freely in an experiment.",
    ]
    units = {field.name: field.unit for field in model.schema.fields}
    rows = [(name, *_covered(domain.shown(name), units.get(name))) for name in ranked]
    heading = "in the data" if trained else "in the new results"
    heading += ", rounded" * domain.private
    table = pd.DataFrame(rows, columns=["input", heading, "most rows", "missing"])
    table = table.loc[:, (table != "").any()]
    return Part(points=points, table=table, wordy=True)


def _target_limits(task: Rows, model: FittedModel, private: bool) -> Iterator[str]:
    if model.classify:
        yield f"For a class other than {series(model.output_names)}. It always picks one of them."
        return
    for output, (name, values) in enumerate(task.y.items()):
        flags = task.flags[:, output]
        measured = values[flags == 0]
        for side, word, end in ((1, "above", measured.max()), (-1, "below", measured.min())):
            if (count := int((side * flags > 0).sum())) and pd.notna(end):
                edge = "those that were measured" if private else cell(end)
                yield (
                    f"For exact values of {name} {word} {edge}. None was measured there, and "
                    f"for {counted(count, 'row')} only a limit is known."
                )
    if task.groups is not None:
        yield (
            f"For a batch made differently from these {len(set(task.groups)):,}. Every figure "
            "here is for a new batch of the same kind."
        )


def _covered(column: pd.Series, unit: str | None) -> tuple[str, str, str]:
    known, gaps = column.dropna(), percent(column.isna().mean()) if column.hasnans else ""
    if known.empty:
        return "nothing", "", gaps
    if is_category(column):
        counts = known.value_counts()
        return series(counts[counts > 0].index, most=8), "", gaps
    unit = f" {unit}" if unit else ""
    if known.nunique() <= 5:
        return f"only {series(map(cell, known.drop_duplicates().sort_values()))}{unit}", "", gaps
    ends = [known.min(), known.max(), *known.quantile([0.1, 0.9], interpolation="nearest")]
    words = list(map(cell, ends))
    if known.dtype.kind == "f":
        width = np.ptp(usual_range(known.to_numpy()))
        words = [number(end, min(width / 300, abs(end) / 10 or 1)) for end in ends]
    whole, most = (" to ".join(dict.fromkeys(pair)) + unit for pair in (words[:2], words[2:]))
    return whole, most, gaps


def written_date(date: datetime.date) -> str:
    return f"{date.day} {date:%B %Y}"


def typed(options: Mapping[str, object]) -> str:
    """As on a command line.

    >>> typed({"--target": ["yield %", "cost"], "--smooth": True, "effort": 2.0})
    '--target "yield %" --target cost --smooth --effort 2'
    """
    words = []
    for name, given in options.items():
        flag = name if name.startswith("-") else f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list | tuple) else [given]:
            text = f"{value:g}" if isinstance(value, float) else str(value)
            words += [flag] if value is True else [flag, argument(text)]
    return " ".join(words)


def changed_settings(model: FittedModel) -> str:
    defaults = Settings(hidden=HIDDEN_FOR_CLASSES) if model.classify else Settings()
    return ", ".join(
        f"{name}={value!r}"
        for name, value in vars(model.settings).items()
        if name not in _UNSEEN_SETTINGS and repr(value) != repr(getattr(defaults, name))
    )


def rows_used(task: Rows) -> str:
    rows, units = len(task), len(set(evaluation.units(task)))
    if task.groups is not None:
        return f"{rows:,}, in {units:,} batches"
    return f"{rows:,}" + f", at {units:,} different settings" * (units < rows)


def provenance(facts: Mapping[str, str | None], notes: list[str]) -> list[Part]:
    today = written_date(datetime.date.today())
    lines = {**facts, "This page": f"{today}, by bnnmix {bnnmix.__version__}"}
    table = pd.DataFrame([pair for pair in lines.items() if pair[1]], columns=["", ""])
    parts = [Part(table=table, wordy=True)]
    return parts + [Part("How the table was read", points=list(dict.fromkeys(notes)))] * bool(notes)


def method_of_checking(task: Rows, trials: list[Trial], model: FittedModel) -> str:
    tested = sum(len(trial.test) for trial in trials)
    if is_small(task):
        kept = " Runs were hidden one at a time, so any repeats of one stayed in."
    elif task.groups is not None:
        kept = " Each batch was hidden whole."
    else:
        kept = " Rows with the same inputs were hidden together." * (
            len(set(evaluation.units(task))) < len(task)
        )
    which = "every row was" if tested == len(task) else f"{tested:,} rows were"
    fits = counted(len(trials), "further fit")
    text = f"To test it, {which} hidden, and predicted by a model fitted to the others ({fits})."
    shorter = " and ran for less time" * (trials[0].model.settings.effort < model.settings.effort)
    return f"{text}{kept} Such a model saw fewer rows{shorter}, so the saved one may do better."


def health(model: FittedModel) -> Part:
    asked = model.settings
    rows = {"Method": f"{asked.method}, effort {asked.effort:g}, seed {asked.random_state}"}
    if (found := model.diagnostics) is None and asked.method not in CLOSED_FORM:
        text = "The chains' records were not saved. Any doubt about them is in the verdict."
    elif found is not None:
        text = (
            "Several chains explore the networks that fit the data, and the prediction pools them. "
            "They seldom mix fully (R-hat near 1); what matters is that they predict alike."
        )
        rows |= {
            "Chains × draws": f"{found.chains} × {found.draws}",
            "Variance between chains (fine below 25 %)": percent(found.disagreement),
            "Steps diverged or undone": f"{found.failed_steps:,} of {found.total_steps:,}",
            "Stuck chains": str(len(found.stuck_chains)),
            "R-hat of predictions": f"{found.rhat:.2f}" if found.rhat else "unknown",
            "Effective sample size": f"{found.ess:.0f}" if found.ess else "unknown",
        }
    elif model.settings.method == "exact":
        text = "The weight should be spread over many candidates."
        count, effective = model.candidate_counts
        rows |= {"Candidates": f"{count:,}", "Effective number": f"{effective:.1f}"}
    else:
        text = "The infinite-width limit has a closed form, so nothing was sampled."
        rows["Log evidence"] = number(model.log_evidence or 0.0, 0.1)
    table = pd.DataFrame(rows.items(), columns=["", ""])
    return Part("The fit's health", text=text, table=table, wordy=True)

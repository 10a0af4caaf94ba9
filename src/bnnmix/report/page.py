"""Assemble the report on a model."""

import datetime
import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.assess import evaluation
from bnnmix.decide.effects.table import effect_tables
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.report import causes, experiment, held_out, scope
from bnnmix.report.accuracy import accuracy, details, surprises
from bnnmix.report.domain import Domain
from bnnmix.report.importance import DRAWS, importance
from bnnmix.report.influence import Influence, ranking
from bnnmix.report.knowledge import knowledge
from bnnmix.report.new_results import NewResults
from bnnmix.report.pages import render, write_page
from bnnmix.report.parts import Chapter, Part
from bnnmix.report.profiler import can_profile, make_profiler
from bnnmix.report.scores import Check
from bnnmix.report.variation import sources, variation
from bnnmix.report.verdict import Verdict, judge, merged
from bnnmix.report.writing import series
from bnnmix.runtime.notices import DataWarning, muted
from bnnmix.runtime.outputs import OutputFile
from bnnmix.tables.origin import counted, named_rows

_LARGEST_PAGE = 9_900_000
_LISTED_INPUTS = 3
_SHOWN_ROWS = 15
_WITHHELD = (
    "This page was made to be shared without the data. It lists and draws no single row, its "
    "ranges are rounded, and it has no live model."
)


@dataclass(frozen=True)
class Subject:
    """A model with its training rows, with new results, or with both.

    A `private` page has scores and curves, but nothing of any single row.
    """

    model: FittedModel
    new: NewResults | None
    options: str
    private: bool = False

    @functools.cached_property
    def training(self) -> Rows | None:
        if self.new and self.model.rows is None:
            return None
        return self.model.training_rows("A report without a table of new results").units(
            held_out.MOST_SCORED
        )


def write_report(output: OutputFile, subject: Subject, profiler: bool = True) -> list[Verdict]:
    with muted(DataWarning):
        report = _Report(subject)
        verdicts, chapters = report.verdicts(), report.chapters()
        values = {
            "verdicts": merged(verdicts),
            "several": len(verdicts) > 1,
            "shown_rows": _SHOWN_ROWS,
            **report.heading(),
        }
        script = None
        if profiler and report.can_profile and not subject.private:
            rest = render("report.html", chapters=chapters, profiler=None, **values)
            room = _LARGEST_PAGE - len(rest.encode())
            script = make_profiler(subject.model, report.domain, report.task.y, report.ranked, room)
            place = [chapter.anchor for chapter in chapters].index("limits")
            chapters.insert(place, report.what_if(script is not None))
    write_page(output, "report.html", chapters=chapters, profiler=script, **values)
    return verdicts


class _Report:
    """Without training rows, the new results stand in for them."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.model = subject, subject.model
        self.later: dict[str, Check] = {}
        if subject.new:
            self.task, self.trials = (
                subject.new.task,
                [subject.new.trial(self.model, subject.training)],
            )
            self.checks = held_out.check(self.task, self.trials, self.model)
        if subject.training:
            self.later = {found.target: found for found in self.checks} if subject.new else {}
            self.task = subject.training
            self.trials, self.checks = held_out.hold_out(self.task, self.model)
        self.domain = Domain(self.task.X, self.model.space, subject.private)
        self.functions, classify = self.model.draw(DRAWS), self.task.classify
        spreads = np.full(1, 0.5) if classify else self.task.deviations()
        tables = importance(self.functions, self.domain, spreads, classify)
        self.importance = dict(zip(self.task.y, tables, strict=True))
        self.effects: dict[str, pd.DataFrame] = {}
        if self.model.is_design and not (classify or subject.private):  # its levels are its rows
            self.effects = dict(zip(self.task.y, effect_tables(self.model), strict=True))
        for target, table in self.effects.items():
            self.importance[target] = experiment.with_effects(self.importance[target], table)
        shares = [table["size"] / table["size"].max() for table in self.importance.values()]
        best = pd.concat(shares, axis=1).max(axis=1)
        self.ranked = list(best.sort_values(ascending=False, kind="stable").index)
        self.can_profile = can_profile(self.model)

    def heading(self) -> dict[str, str]:
        source = self.model.source
        facts = [counted(len(self.task), "row"), counted(len(self.domain.names), "input")]
        return {
            "title": f"Predicting {series(self.task.y)}" + f" from {source}" * bool(source),
            "byline": " · ".join([*facts, scope.written_date(datetime.date.today())]),
        }

    def verdicts(self) -> list[Verdict]:
        doubts = [*(self.subject.new.doubts if self.subject.new else ()), *self._doubts()]
        if self.subject.training:
            doubts += evaluation.doubts_about(self.task)
        return [
            judge(
                found,
                [*self._hidden_faults(found), *doubts],
                self.later.get(found.target),
                self._next_runs(found.target),
                self._law(found.target),
            )
            for found in self.checks
        ]

    def _hidden_faults(self, found: Check) -> list[str]:
        return [
            *causes.leaks(self.task, found.target),
            *causes.drift(self.task, found),
            *sources(self.task, found),
        ]

    def _next_runs(self, target: str) -> list[str] | None:
        if target in self.effects:
            return list(experiment.next_runs(self.task, self.effects[target]))
        return [] if self.model.is_design else None

    def _law(self, target: str) -> list[str]:
        """A departure from it is among the doubts."""
        if (law := self.model.law) is None or self.task.classify:
            return []
        output = self.model.target_names.index(target)
        found = [law.sentences[output]] * (law.findings[output] != "departs")
        return [f"It follows the trend that it was given: {law.equations[output]}.", *found]

    def _doubts(self) -> list[str]:
        """The sampler's never quote a cell. The estimator's may."""
        doubts = self.model.doubts
        if not self.subject.private:
            return doubts
        shown = [doubt for doubt in doubts if doubt in self.model.sampler_doubts]
        if hidden := len(doubts) - len(shown):
            shown.append(
                f"The fit gave {counted(hidden, 'warning')} that this page leaves out, since "
                "warnings can quote rows. Ask whoever fitted the model."
            )
        return shown

    def chapters(self) -> list[Chapter]:
        subject, task, model = self.subject, self.task, self.model
        how = subject.new.introduction if subject.new else ""
        if subject.training:
            how = scope.method_of_checking(task, self.trials, model)
        batches = None if task.groups is None else pd.Series(task.groups, task.y.index).astype(str)
        influence = Influence(task, self.domain, model, self.functions)
        far_off, matters, odd = [], [], []
        special: list[Part] = []
        repeats: list[Part] = []
        for found in self.checks:
            name, table = self._name(found), self.importance[found.target]
            prefix, inputs = f"{name}: " * bool(name), task.X[table.index[:_LISTED_INPUTS]]
            far_off.append(accuracy(found, name, batches, subject.private))
            output, products = list(task.y).index(found.target), None
            small = held_out.is_small(task) or model.is_design
            if subject.training and small and not task.classify:
                repeats += experiment.replicates_part(task, model, output, prefix)
            if len(table):
                matters.append(ranking(table, name, None if task.classify else found.target))
            if (effects := self.effects.get(found.target)) is not None:
                matters.append(experiment.effects_part(effects, found.target, prefix))
                products = [term for term in experiment.real_terms(effects) if len(set(term)) == 2]
            matters += influence.parts(output, table, prefix, products)
            odd.append(surprises(found, inputs, name))
            special += details(found, inputs, f"{prefix}Scores on unseen rows", subject.private)
        given = model.rows.units(held_out.MOST_SCORED).y if model.rows else task.y
        if (doubted := (given.ne(task.y) & task.y.notna()).any(axis=1)).any():
            where = named_rows(task.y.index[doubted])
            text = (
                f"So far from the rest that it may be a slip, and taken only as a limit: {where}."
            )
            odd.insert(0, Part(text=text))
        if subject.private:
            odd = [Part(text=_WITHHELD)]
        limits = scope.limits(task, self.domain, model, self.ranked, bool(subject.training))
        title = "How often it is right" if task.classify else "How far off it is"
        return [
            *self._new_results(),
            Chapter("accuracy", title, [*far_off, Part(text=how)]),
            *knowledge(model),
            *variation(model),
            *[Chapter("inputs", "What matters", matters)] * bool(matters),
            Chapter("limits", "Where not to use it", [limits]),
            Chapter("rows", "Rows worth checking", odd),
            Chapter("origin", "Where this came from", self._origin()),
            Chapter("details", "For the specialist", [*repeats, *special, scope.health(model)]),
        ]

    def what_if(self, included: bool) -> Chapter:
        text = "This model is too large for a page of 10 MB. Use bnnmix predict to try settings."
        if included:
            band = (
                "the model's doubt" if self.task.classify else "where 9 in 10 results should fall"
            )
            text = (
                "Change an input, and the prediction follows. Each curve shows what would happen "
                f"if you changed only that one from here, and its band is {band}."
            )
            text += " Fractions keep adding up." * bool(self.domain.space.mixtures)
        return Chapter("what-if", "What if", [Part(text=text)])

    def _name(self, found: Check) -> str:
        return found.target if self.task.y.shape[1] > 1 else ""

    def _new_results(self) -> list[Chapter]:
        new = self.subject.new
        if not (new and self.later):
            return []
        parts = [Part(text=new.introduction)]
        for found in self.later.values():
            inputs = new.task.X[self.importance[found.target].index[:_LISTED_INPUTS]]
            parts.append(accuracy(found, self._name(found), private=self.subject.private))
            parts += [] if self.subject.private else [surprises(found, inputs, "Surprises")]
        return [Chapter("new", "Checked against new results", parts)]

    def _origin(self) -> list[Part]:
        subject, new, fitted = self.subject, self.subject.new, self.model.fitted_at
        facts = {
            "Table": self.model.source or "not recorded",
            "Rows": scope.rows_used(self.task)
            if subject.training
            else "not kept in the model's file",
            "Options": subject.options or "the defaults",
            "Fitted": fitted and scope.written_date(datetime.date.fromisoformat(fitted[:10])),
            "New results": f"{new.source}, {counted(len(new.task), 'row')}" if new else None,
        }
        notes = [*(new.task.notes if new else ()), *self.model.notes]
        return scope.provenance(facts, [] if subject.private else notes)  # they quote cells

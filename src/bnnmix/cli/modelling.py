"""From the options as typed to rows, settings and a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from bnnmix.cli import model_options as option
from bnnmix.cli.bundles import Command, bundle
from bnnmix.cli.model_options import note

if TYPE_CHECKING:
    from bnnmix.fitting.model import FittedModel
    from bnnmix.fitting.rows import Rows
    from bnnmix.fitting.settings import Settings
    from bnnmix.tables import ReadOptions, Table

_WORDS = {"auto": "auto", "none": None}


@dataclass(frozen=True)
class Modelling:
    """The options of every command that fits the default estimators."""

    task: option.Kind = None
    method: option.Method = "mclmc"
    effort: option.Effort = 1.0
    transform: option.Transform = "auto"
    error: option.Error = None
    group: option.Groups = None
    nested: option.Nested = None
    count_column: option.CountColumn = None
    out_of: option.OutOf = None
    order: option.Order = None
    censored_above: option.CensoredAbove = None
    censored_below: option.CensoredBelow = None
    bounds: option.Bounds = "auto"
    step: option.Step = "auto"
    smooth: option.Smooth = False
    keep: option.Keep = None
    trend: option.Trend = None
    increasing: option.Increasing = None
    decreasing: option.Decreasing = None
    seed: option.Seed = 0
    jobs: option.Jobs = None
    device: option.Device = "cpu"

    def read(self, path: str, reading: "ReadOptions", targets: list[str]) -> tuple["Table", "Rows"]:
        """Read a table, and print what was decided."""
        import numpy as np

        from bnnmix.fitting.groupings.labels import WHOLE_PLOT
        from bnnmix.fitting.roles import table_rows
        from bnnmix.fitting.settings import GIBBS
        from bnnmix.fitting.targets.counts import in_order
        from bnnmix.fitting.targets.marks import Status
        from bnnmix.tables import read_table
        from bnnmix.tables.names import matches

        statuses = [Status.parse(text, 1, targets) for text in self.censored_above or ()]
        statuses += [Status.parse(text, -1, targets) for text in self.censored_below or ()]
        groups, task = (
            list(self.group or ()),
            self.task or ("classification" if self.order else None),
        )
        labels = [*(status.column for status in statuses), *groups]
        # As categories, labels such as 007 keep their spelling.
        as_typed = [
            *labels,
            *(targets if task in ("classification", "shares") and not self.out_of else ()),
        ]
        vouched, reading = (
            reading.categorical,
            replace(reading, categorical=(*reading.categorical, *as_typed)),
        )
        errors, each_one = self.error or (), self.count_column == "none"
        numbers = [None if each_one else self.count_column, self.out_of]
        table = read_table(path, reading, keep=[*targets, *errors, *labels, *filter(None, numbers)])
        if WHOLE_PLOT in table.frame and not matches(WHOLE_PLOT, [*groups, *vouched, *targets]):
            groups.append(WHOLE_PLOT)
        asked = None if self.transform in _WORDS else self.transform
        rows = table_rows(table, targets, task, errors, groups, asked, statuses, *numbers)
        rows = replace(
            rows, nested=self.nested, counts=np.ones(len(rows), int) if each_one else rows.counts
        )
        if self.order:
            rows = in_order(rows, [grade.strip() for grade in self.order.split(",")])
        if groups and self.method not in GIBBS:
            lacking = f"--method {self.method}"
            remark = (
                f"{lacking} has no model of batches, so --group only keeps each batch on one side "
                "of a held-out split. The model takes the rows as independent, and may be too sure."
            )
            rows = replace(rows, notes=[*rows.notes, remark])
        for message in rows.notes:
            note(message)
        return table, rows

    def require_unused(self, path: str) -> None:
        """A saved model has been fitted already, so such options would be ignored."""
        for option_ in fields(self):
            if (
                option_.name not in ("seed", "jobs")
                and getattr(self, option_.name) != option_.default
            ):
                raise ValueError(
                    f"--{option_.name.replace('_', '-')} changes how a model is fitted, and {path} "
                    "has been fitted already. Give the table instead, or pass it to bnnmix fit."
                )

    def settings(self, rows: "Rows") -> "Settings":
        from bnnmix.fitting.settings import HIDDEN_FOR_CLASSES, Settings
        from bnnmix.tables.names import find_all

        names, both = rows.columns.source_names, (self.increasing, self.decreasing)
        up, down = (find_all(given or (), names, "The list of inputs") for given in both)
        if up & down:
            raise ValueError(f"{min(up & down)!r} cannot be both --increasing and --decreasing.")
        shared = Settings(
            self.method,
            effort=self.effort,
            random_state=self.seed,
            n_jobs=self.jobs,
            device=self.device,
            trend=self.trend or None,
            monotonic_cst={name: 1 if name in up else -1 for name in sorted(up | down)} or None,
        )
        if not rows.classify:
            transform = _WORDS.get(self.transform, self.transform)
            bounds, step, keep = _bounds(self.bounds), _step(self.step), self.keep or None
            return replace(
                shared, transform=transform, bounds=bounds, step=step, smooth=self.smooth, keep=keep
            )
        for name in ("bounds", "step", "smooth", "keep"):
            if getattr(self, name) != getattr(Modelling, name):
                raise ValueError(
                    f"--{name} applies to regression, but the task is classes. Leave it out, or "
                    "pass --task regression."
                )
        order = rows.classes.tolist() if self.order and rows.classes is not None else None
        return replace(shared, hidden=HIDDEN_FOR_CLASSES, order=order)

    def fit(
        self, rows: "Rows", client: str | None = None, checkpoint: Path | None = None
    ) -> "FittedModel":
        """Fit, and print what the evidence chose."""
        from bnnmix.fitting.fit import fit

        model = fit(rows, self.settings(rows), client, checkpoint)
        for choice in model.choices:
            note(choice)
        return model


def with_model_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command these options. It receives them as one `Modelling`, named `modelling`."""
    options = {f.name: (f.type, f.default) for f in fields(Modelling) if f.name not in without}
    return bundle("modelling", options, Modelling)


def read_plain_numbers(path: str, reading: "ReadOptions", target: str, group: str | None) -> "Rows":
    """For the commands that take a target as plain numbers."""
    rows = Modelling(task="regression", group=[group] if group else None).read(
        path, reading, [target]
    )[1]
    if rows.censored is not None or rows.y_std is not None:
        raise ValueError(
            f"This command takes plain numbers, and {target!r} has limits or error bars in its "
            "cells. Use bnnmix fit or bnnmix evaluate for it."
        )
    return rows


def _bounds(text: str) -> tuple[float | None, ...] | str | None:
    if (word := text.strip().lower()) in _WORDS:
        return _WORDS[word]
    parts = [part.strip() for part in text.split(",")]
    if len(parts) == 2 and any(parts):
        ends = _number(parts[0] or "-inf"), _number(parts[1] or "inf")
        if ends[0] < ends[1]:
            return tuple(end if math.isfinite(end) else None for end in ends)
    raise ValueError(
        f"--bounds takes LOW,HIGH, such as 0,100, not {text!r}. Leave an open end empty, as in "
        "'0,', or pass none."
    )


def _step(text: str) -> float | str | None:
    if (word := text.strip().lower()) in _WORDS:
        return _WORDS[word]
    if not 0 < _number(text) < math.inf:
        raise ValueError(
            f"--step takes a positive number, such as 1 or 0.5, or none, not {text!r}."
        )
    return _number(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan

"""A table of results that came after a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bnnmix.assess.evaluation import Trial
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets.copies import row_identities
from bnnmix.fitting.targets.marks import Status, batch_labels
from bnnmix.report.held_out import MOST_SCORED
from bnnmix.runtime.checks import Array
from bnnmix.tables import Field, ReadOptions, stream_table
from bnnmix.tables.categories import level_key
from bnnmix.tables.names import matches
from bnnmix.tables.origin import counted
from bnnmix.tables.schema import FLAGS_SUFFIX

_REPEATS_LIMIT = 0.1


@dataclass(frozen=True)
class NewResults:
    source: str
    task: Rows
    unusual: int  # rows that are unlike the training data
    repeated: int  # rows that the model was fitted to, result and all

    @staticmethod
    def of(source: str, task: Rows, model: FittedModel, training: Rows | None) -> "NewResults":
        repeated = _repeated(task, training, model) if training else 0
        return NewResults(Path(source).name, task, int(model.unusual(task.X).sum()), repeated)

    def trial(self, model: FittedModel, training: Rows | None) -> Trial:
        chosen = np.random.default_rng(0).permutation(len(self.task))[:MOST_SCORED]
        return Trial(model, np.sort(chosen), training)

    @property
    def introduction(self) -> str:
        rows = len(self.task)
        which = f"{MOST_SCORED:,} of the " * (rows > MOST_SCORED) or "the "
        text = f"The saved model predicted {which}{counted(rows, 'row')} of {self.source}."
        if self.unusual:
            text += f" For {self.unusual:,} of those, it had to reach beyond its data."
        return text

    @property
    def doubts(self) -> list[str]:
        if self.repeated <= _REPEATS_LIMIT * len(self.task):
            return []
        return [
            f"Of the {counted(len(self.task), 'row')} in {self.source}, {self.repeated:,} also "
            "occur, with the same result, among those that the model was fitted to. Unless they "
            "were measured afresh, they flatter it: remove them."
        ]


def _repeated(new: Rows, training: Rows, model: FittedModel) -> int:
    both = pd.concat([new.y, training.y])
    results = [pd.factorize(column)[0] for _, column in both.items()]
    inputs = np.vstack([model.coordinates(task.X) for task in (new, training)])
    ours, theirs = np.split(row_identities(np.column_stack([inputs, *results])), [len(new)])
    return int(np.isin(ours, theirs).sum())


def read_results(
    path: str,
    model: FittedModel,
    reading: ReadOptions,
    statuses: Sequence[Status] = (),
    errors: Sequence[str] = (),
    group: str | None = None,
) -> Rows:
    """Read a table as the model's own was read. It must also hold the targets."""
    names, classify = model.target_names, model.classify
    if classify and (statuses or errors):
        raise ValueError("This model predicts classes, so censoring and --error do not apply.")
    if errors and (len(errors) != len(names) or model.error_var is None):
        raise ValueError("Give --error once for each target, and only if the fit had error bars.")
    levels = tuple(model.output_names) if classify else None
    labels = dict.fromkeys([*(status.column for status in statuses), *filter(None, [group])])
    fields = [Field(name, "category" if classify else "number", levels=levels) for name in names]
    fields += [Field(name, "number") for name in dict.fromkeys(errors)]
    fields += [Field(name, "category", levels=()) for name in labels]
    if clash := [field.name for field in fields if field.name in model.schema.names]:
        raise ValueError(f"Column {clash[0]!r} is an input of the model. Name another.")
    schema = replace(model.schema, fields=(*model.schema.fields, *fields))
    (chunk,) = stream_table(path, schema, reading, chunk_rows=2**31 - 1)
    frame = chunk.frame.dropna(subset=names, how="all")
    if frame.empty:
        raise ValueError(f"{path} has no value of {names[0]!r} to check against. Fill it in.")
    notes = []
    if gaps := len(chunk.frame) - len(frame):
        notes.append(f"Left out {counted(gaps, 'row')} of the new results, with no target.")
    batches = {group: batch_labels(frame[group])} if group else {}
    for known in () if group else model.group_names:
        for named in matches(known, chunk.header)[:1]:
            batches[known] = chunk.cells.loc[frame.index, named].to_numpy(str)
    bars = frame[list(errors)].where(frame[names].notna().to_numpy(), 0) if errors else None
    input_columns = [field.name + ending for field in fields for ending in ("", FLAGS_SUFFIX)]
    y, classes = frame[names], None
    if classify:
        y, classes = y.apply(lambda labels: labels.cat.codes), y[names[0]].cat.categories.to_numpy()
    return Rows(
        model.columns,
        frame.drop(columns=input_columns, errors="ignore"),
        y,
        classes,
        None if bars is None else bars.to_numpy(),
        _flags(frame, names, statuses, notes),
        pd.DataFrame(batches) if batches else None,
        notes=notes,
    )


def _flags(
    frame: pd.DataFrame, names: list[str], statuses: Sequence[Status], notes: list[str]
) -> Array | None:
    typed = frame.reindex(columns=[name + FLAGS_SUFFIX for name in names], fill_value=0)
    flags = typed.to_numpy(np.int8, copy=True)
    for status in statuses:
        column, sides = frame[status.column], flags[:, names.index(status.target)]
        meant = [
            text for text in column.cat.categories if level_key(text) == level_key(status.value)
        ]
        sides[column.isin(meant).to_numpy() & (sides == 0)] = status.flag
        if not meant:
            notes.append(f"No new result has {status.value!r} in column {status.column!r}.")
    return flags if flags.any() else None

"""Labels of batches, which match as categories do."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.runtime.checks import Array
from bnnmix.tables.categories import level_key
from bnnmix.tables.cells import as_text


def batch_labels(groups: ArrayLike, rows: int) -> Array:
    """Each row's batch as text, which is empty where it is missing."""
    labels = np.asarray(groups, dtype=object)
    if labels.shape not in ((), (rows,), (rows, 1)):
        raise ValueError(
            f"groups must have a label for each of the {rows} rows, but has shape {labels.shape}."
        )
    labels = np.broadcast_to(labels.ravel(), rows)
    return np.array(["" if pd.isna(label) else as_text(label).strip() for label in labels])


def read_groups(groups: ArrayLike, rows: int) -> Array:
    """The batches of training rows, which must all have one."""
    if not np.ndim(groups):
        raise ValueError(f"groups must have a label for each row, not just {groups!r}.")
    if (missing := (labels := batch_labels(groups, rows)) == "").any():
        row = np.argmax(missing)
        raise ValueError(f"groups is missing at row {row}. Name its batch, or remove that row.")
    return labels


def batch_numbers(labels: Array, known: list[str]) -> Array:
    """Each label's position among the known ones, or −1. They match as categories do."""
    positions = {level_key(label): number for number, label in enumerate(known)}
    exact = {label: number for number, label in enumerate(known)}
    return np.array(
        [exact.get(label, positions.get(level_key(label), -1)) for label in labels.tolist()]
    )


def distinct_batches(labels: Array) -> list[str]:
    return list({level_key(label): label for label in labels.tolist()}.values())

"""The pieces of which the report on a model is made."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from bnnmix.report.pages import Picture


@dataclass(frozen=True)
class Bar:
    """`length`, `low` and `high` are percentages of the room."""

    name: str
    figure: str
    doubt: str
    length: int
    low: int
    high: int
    clear: bool


@dataclass(frozen=True)
class Part:
    """Shown in the order of these fields. A tile is a figure and what it means."""

    title: str = ""
    tiles: Sequence[tuple[str, str]] = ()
    text: str = ""
    points: Sequence[str] = ()
    bars: Sequence[Bar] = ()
    table: pd.DataFrame | None = None
    wordy: bool = False  # the table holds phrases, which may wrap
    pictures: Sequence[Picture] = ()


@dataclass(frozen=True)
class Chapter:
    anchor: str
    title: str
    parts: Sequence[Part]

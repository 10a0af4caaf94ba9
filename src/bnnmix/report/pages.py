"""Self-contained HTML pages, made of sections with pictures and tables."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from bnnmix.runtime import atomic

_STYLE: Any = {
    "text.parse_math": False,  # a column called "$ cost $" is text
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser's fonts cover every script
    "svg.hashsalt": "bnnmix",
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


@dataclass(frozen=True)
class Picture:
    source: str
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    pictures: tuple[Picture, ...] = ()
    table: pd.DataFrame | None = None


def picture(caption: str, draw: Callable[..., None], *arguments: Any) -> Picture:
    """`draw(axes, *arguments)`, small enough to stay legible on a phone."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = Figure(figsize=(4.2, 3.3), layout="constrained"), io.BytesIO()
        draw(figure.subplots(), *arguments)
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(
        f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}", caption
    )


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def write_page(path: atomic.PathLike, template: str, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["cell"] = _cell
    page = environment.get_template(template).render(**values)
    with atomic.replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")

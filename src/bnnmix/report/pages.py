"""Self-contained HTML pages, made of sections with pictures and tables."""

import base64
import functools
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import jinja2
import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from bnnmix.report.writing import cell
from bnnmix.runtime.outputs import OutputFile

_STYLE = {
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


def picture(
    caption: str, draw: Callable[..., None], *arguments: object, constrained: bool = True
) -> Picture:
    """`draw(axes, *arguments)`, small enough to stay legible on a phone."""
    with matplotlib.style.context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = (
            Figure(figsize=(4.2, 3.3), layout="constrained" if constrained else None),
            io.BytesIO(),
        )
        draw(figure.subplots(), *arguments)
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(
        f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}", caption
    )


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def write_page(output: OutputFile, template: str, **values: object) -> None:
    output.write(render(template, **values).encode())


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["cell"] = cell
    return environment

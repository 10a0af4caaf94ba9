"""What the commands suggest, propagate and explain share: typed values, models, and their files."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bnnmix.decide.beliefs import Model

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from bnnmix fit.")]
Output = Annotated[
    str | None,
    typer.Option("--target", metavar="NAME", help="Which of several targets, or which class."),
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="FILE.csv", help="Write here, not to standard output."),
]
Plot = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE.png", help="Also draw a picture.")
]

_PICTURES = (".png", ".pdf", ".svg", ".jpg")


def load_model(path: Path) -> "Model":
    from bnnmix.estimators.classifier import BNNClassifier
    from bnnmix.estimators.regressor import BNNRegressor
    from bnnmix.files.loading import load

    model = load(path)
    if not isinstance(model, BNNRegressor | BNNClassifier):
        raise ValueError(
            f"{path} holds a bare posterior, which knows no columns. Use a model from bnnmix fit."
        )
    return model


def assignments(flag: str, texts: list[str] | None, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise ValueError(f"{flag} takes a column and a value, as in {example}, not {text!r}.")
        if name in pairs:
            raise ValueError(f"{flag} names {name!r} twice. Give it once.")
        pairs[name] = value
    return pairs


def number(text: str) -> float | None:
    """An int if it is typed as one, and None if it is no finite number."""
    try:
        value = float(text)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return int(text) if text.strip().lstrip("+-").isdecimal() else value


def check_outputs(out: Path | None, plot: Path | None, *inputs: str | Path | None) -> None:
    from bnnmix.runtime.atomic import check_writable

    if out:
        check_writable(out, *inputs)
        if out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".gz"):
            raise ValueError(f"The output is CSV, so {out} would not open. Name it .csv.")
    if plot:
        check_writable(plot, out, *inputs)
        if plot.suffix.lower() not in _PICTURES:
            raise ValueError(
                f"--plot takes a name that ends in {', '.join(_PICTURES)}, not {plot}."
            )


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    from bnnmix.runtime.atomic import replacing

    if path is None:
        yield sys.stdout
        return
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        yield stream


@contextmanager
def picture(path: Path, width: float = 6.4, height: float = 4) -> Iterator["Figure"]:
    from matplotlib.figure import Figure

    from bnnmix.predictive.plots import save_figure

    figure = Figure(figsize=(width, height), layout="constrained")
    yield figure
    save_figure(figure, path)

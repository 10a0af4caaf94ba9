"""What the commands that write files share."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.runtime.atomic import descriptor
from bnnmix.runtime.outputs import OutputFile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Force = Annotated[
    bool,
    typer.Option("--force", help="Replace an output that is not this command's own, or is edited."),
]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="FILE.csv", help="Write to this CSV or .xlsx file, and not to the screen."
    ),
]
Plot = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE.png", help="Also draw a picture.")
]
Input = str | Path | None

_PICTURES = (".png", ".pdf", ".svg", ".jpg")


def table_file(out: Path | None, kind: str, force: bool, *inputs: Input) -> OutputFile | None:
    if out is None:
        return None
    if out.suffix.lower() in (".xls", ".ods", ".parquet", ".gz"):
        raise ValueError(
            f"The output is CSV or a workbook, so {out} would not open. Name it .csv or .xlsx."
        )
    return OutputFile(out, kind, force).checked(*inputs)


def picture_file(path: Path, force: bool, *inputs: Input) -> OutputFile:
    return OutputFile(path, "a picture", force).checked(*inputs)


def plot_file(plot: Path | None, force: bool, *inputs: Input) -> OutputFile | None:
    if plot is None:
        return None
    if plot.suffix.lower() not in _PICTURES:
        raise ValueError(f"--plot takes a name that ends in {', '.join(_PICTURES)}, not {plot}.")
    return picture_file(plot, force, *inputs)


def report_file(path: Path, force: bool, *inputs: Input) -> OutputFile:
    return OutputFile(path, "a report", force).checked(*inputs)


def printing_beside(*paths: Path | None) -> AbstractContextManager[object]:
    """If one of these files is standard output, what is printed must not land inside it."""
    taken = any(descriptor(path) == 1 for path in paths if path)
    return redirect_stdout(sys.stderr) if taken else nullcontext()


@contextmanager
def picture(output: OutputFile, width: float = 6.4, height: float = 4) -> Iterator["Figure"]:
    from matplotlib.figure import Figure

    from bnnmix.predictive.plots import save_figure

    figure = Figure(figsize=(width, height), layout="constrained")
    yield figure
    save_figure(figure, output)

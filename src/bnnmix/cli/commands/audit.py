"""`bnnmix audit`: how far the usual approximations are from the posterior, on a table."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import model_options as model
from bnnmix.cli import output_options as files
from bnnmix.cli import table_options as opt
from bnnmix.cli.modelling import read_plain_numbers

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions


@opt.with_reading_options()
def audit(
    path: opt.TablePath,
    target: model.OneTarget,
    reading: "ReadOptions",
    report: Annotated[Path, typer.Option(metavar="FILE.html", help="The page to write.")] = Path(
        "audit.html"
    ),
    reference: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Reuse the reference in this file, or save it there."),
    ] = None,
    hidden: Annotated[
        str, typer.Option(metavar="LIST", help="Each hidden layer's width, with commas between.")
    ] = "12,12",
    activation: model.Activation = "tanh",
    group: model.Group = None,
    effort: model.Effort = 1.0,
    seed: model.Seed = 0,
    force: files.Force = False,
) -> None:
    """Rank the usual approximations by their distance from the full posterior."""
    from bnnmix import Network
    from bnnmix.assess.audit.table import compare_approximations, readable, reference_for
    from bnnmix.assess.evaluation import standard_splits, standardised, units
    from bnnmix.report.audit import write_audit
    from bnnmix.runtime import atomic, checks
    from bnnmix.runtime.notices import TrustWarning, warn
    from bnnmix.runtime.outputs import OutputFile

    page = OutputFile(report, "an audit", force).checked(path, reference)
    if reference and not reference.exists():
        atomic.check_writable(reference, path)
    widths = model.whole_numbers("--hidden", hidden)
    task = read_plain_numbers(path, reading, target, group)
    train, test = next(standard_splits(len(task), 1, units(task)))
    X, y = standardised(task, train)
    network = Network(X.shape[1], widths, activation, 2.0, 1.0, 1.0, 1.0)
    start, effort = time.perf_counter(), checks.number("effort", effort)
    truth = reference_for(network, X[train], y[train], effort, seed, reference)
    seconds = time.perf_counter() - start
    found = compare_approximations(*truth, (X[train], y[train]), (X[test], y[test]), seed, seconds)
    with files.printing_beside(report):
        print(readable(found.scores).to_string(index=False))
        for doubt in found.doubts:
            warn(doubt, TrustWarning)
        write_audit(page, f"Approximate posteriors for {task.y.columns[0]}", found)
        print(f"Wrote {report}.")

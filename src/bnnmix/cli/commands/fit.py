"""`bnnmix fit`: from a table to a model file, and on request a report."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import model_options as model
from bnnmix.cli import table_options as opt

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions


@opt.with_reading_options()
def fit(
    path: opt.TablePath,
    target: model.Target,
    reading: "ReadOptions",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL",
            help="The model file. The default is the table's name with .bnn, in this folder.",
        ),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Also score held-out rows, and write this page."),
    ] = None,
    task: model.Kind = None,
    method: model.Method = "mclmc",
    effort: model.Effort = 1.0,
    transform: model.Transform = None,
    error: model.Error = None,
    group: model.Group = None,
    seed: model.Seed = 0,
    jobs: model.Jobs = None,
    device: model.Device = "cpu",
    scheduler: model.Scheduler = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep progress here; the same command continues it."),
    ] = None,
) -> None:
    """Fit a model to a table."""

    from bnnmix.runtime import atomic

    out = out or Path("model" if path == "-" else Path(path).name).with_suffix(".bnn")
    atomic.check_writable(out, path)
    if report:
        atomic.check_writable(report, path, out)
    table, job = model.read_task(path, reading, target, task, error, group, transform)
    estimator = model.make_estimator(job, method, effort, seed, jobs, transform, device)
    if report:
        from bnnmix.report.held_out import plan_splits

        splits = plan_splits(job)  # before the fit, since it refuses tables that are too short

    start = time.perf_counter()
    job.fit(estimator, client=scheduler, checkpoint=checkpoint)
    estimator.schema_ = table.schema.select(estimator.schema_.names)
    estimator.save(out)
    print(f"Fitted {len(job):,} rows in {time.perf_counter() - start:.1f} s, and saved {out}.")

    if report:
        from bnnmix.report.page import write_report

        doubts, notes = estimator.doubts_, table.notes + job.notes + estimator.notes_
        verdicts = write_report(
            report, Path(table.source).name, job, estimator, splits, doubts, notes
        )
        for verdict in verdicts:
            print(f"{verdict.target}: {verdict.headline}", *verdict.concerns, sep="\n  ")
        print(f"Wrote {report}.")

"""`bnnmix fit`: from a table to a model file, and on request a report."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import model_options as model
from bnnmix.cli import output_options as files
from bnnmix.cli import table_options as opt
from bnnmix.cli.modelling import Modelling, with_model_options
from bnnmix.runtime.terminal import printable

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions

# These say where the work was done, which does not change it and is no business of a reader's.
_PLACES = ("path", "out", "report", "jobs", "scheduler", "checkpoint", "force")


@opt.with_reading_options()
@with_model_options()
def fit(
    context: typer.Context,
    path: opt.TablePath,
    target: model.Target,
    reading: "ReadOptions",
    modelling: Modelling,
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
    no_profiler: Annotated[
        bool, typer.Option("--no-profiler", help="Leave the live model out of the report.")
    ] = False,
    no_data: Annotated[
        bool, typer.Option("--no-data", help="Leave the training rows out of the model and report.")
    ] = False,
    scheduler: model.Scheduler = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep progress here; the same command continues it."),
    ] = None,
    force: files.Force = False,
) -> None:
    """Fit a model to a table."""
    from bnnmix.cli.model_file import ModelFile
    from bnnmix.runtime import atomic
    from bnnmix.tables.dialect import Dialect
    from bnnmix.tables.numbers import CLOCK

    out = out or Path("model" if path == "-" else Path(path).name).with_suffix(".bnn")
    atomic.check_writable(out, path)
    page = files.report_file(report, force, path, out) if report else None
    table, job = modelling.read(path, reading, target)
    file = ModelFile(out, "a model", force, tuple(job.y.columns)).checked()
    if report:
        from bnnmix.report.held_out import MOST_SCORED, plan_splits

        plan_splits(
            job.units(MOST_SCORED)
        )  # before the fit, since it refuses tables that are too short

    start = time.perf_counter()
    fitted = modelling.fit(job, scheduler, checkpoint)
    schema = Dialect.of_schema(table.schema).recorded_in(table.schema.select(fitted.schema.names))
    targets = (field for field in table.schema.fields if field.name in fitted.target_names)
    units = {
        field.name: "s" if field.unit == CLOCK else field.unit for field in targets if field.unit
    }
    fitted = replace(fitted, schema=schema, source=Path(table.source).name, units=units)
    fitted.save(file.checked().path, data=not no_data)
    with files.printing_beside(out, report):
        print(
            f"Fitted {job.total:,} {'rows' if job.counts is None else 'units'} in "
            f"{time.perf_counter() - start:.1f} s, and saved {out}."
        )
        for line in fitted.law.lines() if fitted.law else ():
            print(printable(line))
        if (components := fitted.variance_components) is not None:
            print("Standard deviations, with 90 % intervals, and shares of the variance:")
            sources = components.to_string(float_format="{:.3g}".format)
            print(*map(printable, sources.splitlines()), sep="\n")

        if page:
            from bnnmix.report.page import Subject, write_report
            from bnnmix.report.scope import typed

            subject = Subject(fitted, None, typed(model.typed_options(context, _PLACES)), no_data)
            verdicts = write_report(page, subject, not no_profiler)
            for verdict in verdicts:
                print(f"{verdict.target}: {verdict.headline}", *verdict.concerns, sep="\n  ")
            print(f"Wrote {report}.")

"""`bnnmix report`: the page for a saved model, and its check against new results."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import model_options as options
from bnnmix.cli import output_options as files
from bnnmix.cli import table_options as opt

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions


@opt.with_reading_options(without=("ignore", "categorical"))
def report(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from bnnmix fit.")],
    reading: "ReadOptions",
    path: Annotated[
        str | None,
        typer.Argument(metavar="[TABLE]", help="New results, with the inputs and the targets."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="The default is the model's name, in this folder."),
    ] = None,
    no_profiler: Annotated[
        bool, typer.Option("--no-profiler", help="Leave the live model out of the page.")
    ] = False,
    error: options.Error = None,
    group: options.Group = None,
    censored_above: options.CensoredAbove = None,
    censored_below: options.CensoredBelow = None,
    jobs: options.Jobs = None,
    force: files.Force = False,
) -> None:
    """Write the report for a saved model, and check it against any new results."""
    from bnnmix.files.loading import load_model
    from bnnmix.fitting.targets.marks import Status
    from bnnmix.report.new_results import NewResults, read_results
    from bnnmix.report.page import Subject, write_report
    from bnnmix.report.scope import changed_settings
    from bnnmix.runtime import storage

    out = out or Path(model_path.name).with_suffix(".html")
    page = files.report_file(out, force, model_path, path)
    if not path and (error or group or censored_above or censored_below):
        raise ValueError("Those options describe a table of new results. Name it after the model.")
    model, new = load_model(model_path).with_settings(n_jobs=jobs, device="cpu"), None
    if path:
        sides = [(text, 1) for text in censored_above or ()]
        sides += [(text, -1) for text in censored_below or ()]
        statuses = [Status.parse(text, side, model.target_names) for text, side in sides]
        task = read_results(path, model, reading, statuses, error or (), group)
        training, notes = model.rows and model.training_rows("A report"), list(task.notes)
        if model.rows and model.rows.censored is not None and task.censored is None and not sides:
            notes.append(
                "Some training rows were only limits, but every new result is taken as measured. "
                "If that is wrong, pass --censored-above or --censored-below."
            )
        new = NewResults.of(path, replace(task, notes=notes), model, training)
        for message in notes:
            options.note(message)

    # Such a model cannot tell whether the table holds the rows that it was to keep back. Format 1
    # never had rows, so there their absence asks for nothing.
    private = model.rows is None and storage.read_versioned(model_path)[1] > 1
    subject = Subject(model, new, changed_settings(model), private)
    verdicts = write_report(page, subject, not no_profiler)
    with files.printing_beside(out):
        for verdict in verdicts:
            print(f"{verdict.target}: {verdict.headline}", *verdict.concerns, sep="\n  ")
            if new:
                print(f"  {verdict.findings[0]}")
        print(f"Wrote {out}.")

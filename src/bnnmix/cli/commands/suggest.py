"""`bnnmix suggest`: from a spreadsheet of results to a sheet of runs."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli import goal_options as goals
from bnnmix.cli import output_options as files
from bnnmix.cli import table_options as opt
from bnnmix.cli.goal_options import Texts, repeated
from bnnmix.cli.model_options import note
from bnnmix.cli.modelling import Modelling, with_model_options

if TYPE_CHECKING:
    from bnnmix.decide.search.axes import Range
    from bnnmix.decide.search.goals import Aim
    from bnnmix.tables import ReadOptions, Schema

_FEWEST_RESULTS = 3


@opt.with_reading_options()
@with_model_options(without=("device",))
def suggest(
    reading: "ReadOptions",
    modelling: Modelling,
    path: Annotated[
        str | None,
        typer.Argument(
            metavar="[TABLE]",
            help="The results so far, or a .bnn model. Rows with an empty target are pending.",
        ),
    ] = None,
    maximize: goals.Maximize = None,
    minimize: goals.Minimize = None,
    hit: goals.Hit = None,
    explore: Annotated[Texts, repeated("--explore", "COLUMN", "A target to learn about.")] = None,
    target: Annotated[
        Texts, repeated("--target", "COLUMN", "A further target, for --where.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="How many experiments.")] = 5,
    candidates: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Choose among these rows.")
    ] = None,
    pending: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Further experiments that are under way.")
    ] = None,
    ranges: goals.Ranges = None,
    where: goals.Where = None,
    relations: goals.Relations = True,
    out: files.Out = None,
    plot: files.Plot = None,
    force: files.Force = False,
) -> None:
    """Choose the next experiments."""
    import pandas as pd

    from bnnmix.cli import campaign, readable
    from bnnmix.cli.sheets import read_rows
    from bnnmix.decide.search.axes import items_of
    from bnnmix.decide.suggest import suggestion
    from bnnmix.files.loading import load_model
    from bnnmix.fitting.inputs.booleans import all_boolean
    from bnnmix.tables.dialect import Dialect
    from bnnmix.tables.names import matches
    from bnnmix.tables.origin import counted, listed

    output = files.table_file(out, "a sheet of runs", force, path, candidates, pending)
    drawing = files.plot_file(plot, force, out, path, candidates, pending)
    aims = _aims(maximize, minimize, hit, explore)
    typed_ranges = decide.assignments("--range", ranges, "celsius=20:90")
    wanted = {
        name: campaign.read_range(name, text, reading.decimal)
        for name, text in typed_ranges.items()
    }
    saved = path is not None and path.lower().endswith(".bnn")
    targets = campaign.named_columns(list(aims), None if saved else path, reading)
    targets += [name for name in target or () if not matches(name, targets)]
    if not (targets or saved):
        raise ValueError("The goals are formulas, so name each column of results with --target.")
    sheet = (
        None if path in (None, "-") or saved else campaign.Sheet.look(str(path), reading, targets)
    )
    if sheet and sheet.predictions:
        reading = replace(reading, ignore=(*reading.ignore, *sheet.predictions))
    items = {name: items_of(values) for name, values in wanted.items()}
    labelled = [
        n for n, values in items.items() if isinstance(values[0], str) and not all_boolean(values)
    ]

    fitted, schema, waiting = None, None, []
    if saved:
        modelling.require_unused(str(path))
        fitted = load_model(Path(str(path)))
        schema, names = fitted.schema, [*fitted.schema.names, *fitted.target_names]
        dialect = Dialect.of_schema(schema)
    elif path is None or (sheet and sheet.results < _FEWEST_RESULTS):
        note(
            f"With fewer than {_FEWEST_RESULTS} results, these runs spread evenly over the inputs."
        )
        names = sheet.names if sheet else [*(() if candidates else wanted), *targets]
        schema = _start_schema(candidates, wanted, targets)
        dialect = Dialect.of(
            reading.delimiter or schema.delimiter, [reading.decimal], schema.encoding
        )
        if sheet:
            dialect = sheet.dialect
        elif candidates and not (reading.delimiter or reading.decimal):
            dialect = Dialect.of_schema(schema)
        if sheet and sheet.rows:
            waiting.append(read_rows(str(path), schema, reading)[0])
    else:
        reading = replace(reading, categorical=(*reading.categorical, *labelled))
        table, job = modelling.read(path, reading, targets)
        note(f"Inputs: {listed(job.X.columns, 30)}. If one is an outcome, name it with --target.")
        # A column that has been constant so far is not modelled, but may be given a range.
        unused = [table.find(name) for name in wanted if table.find(name) not in table.frame]
        columns = replace(job.columns, source_names=[*job.columns.source_names, *unused])
        fitted = modelling.fit(replace(job, columns=columns))
        schema, dialect = table.schema.select(fitted.schema.names), Dialect.of_schema(table.schema)
        names = sheet.names if sheet else [column.name for column in table.columns]
        if len(rest := table.frame.drop(job.X.index.unique())):
            note(f"Taking {counted(len(rest), 'row')} with no target as pending.")
            waiting.append(rest)
    if pending:
        waiting.append(read_rows(pending, schema)[0])
    rows, cells = campaign.read_candidates(candidates, schema) if candidates else (None, None)

    with files.picture(drawing) if drawing and fitted else nullcontext() as figure:
        runs = suggestion.suggest(
            fitted,
            count,
            aims,  # type: ignore[arg-type]
            candidates=rows if fitted or rows is None else rows[schema.names],
            ranges=wanted,  # type: ignore[arg-type]
            constraints=where,
            relations=relations,
            pending=pd.concat(part[schema.names] for part in waiting) if waiting else None,
            seed=modelling.seed,
            ax=figure.subplots() if figure else None,
        )
    if plot and not fitted:
        note("There are no predictions to draw yet, so --plot is left out.")
    if readable.on_terminal():
        advice = "Run these, add their results to the table, and ask again."
        advice += " For a sheet to fill in, pass --out runs.csv." * (not out)
        readable.print_settings(runs, fitted.target_names if fitted else [], advice)
        if not out:
            return
    results = runs[runs.attrs["predictions"]]
    if sheet and not fitted:  # The schema is then not the table's, and nor are its marks.
        schema = replace(schema, fields=tuple(replace(f, decimal=None) for f in schema.fields))
    if rows is None or cells is None:
        settings = campaign.spell(runs.drop(columns=results.columns), schema, dialect)
    else:
        settings = campaign.respell(cells.loc[runs.index], rows, schema, dialect)
    campaign.write_sheet(output, names, settings, results, dialect)


def _aims(maximize: Texts, minimize: Texts, hit: Texts, explore: Texts) -> dict[str, "Aim"]:
    pairs = goals.named_aims(maximize, minimize, hit, explore)
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ValueError(
            "Give each target one goal: --maximize, --minimize or --explore COLUMN, or --hit "
            "COLUMN=VALUE."
        )
    return dict(pairs)


def _start_schema(
    candidates: str | None, ranges: dict[str, "Range"], targets: list[str]
) -> "Schema":
    """The inputs, where there are no results to show them."""
    from bnnmix.cli.campaign import schema_of_ranges
    from bnnmix.tables import read_table
    from bnnmix.tables.names import matches

    if candidates:
        schema = read_table(candidates).schema
        return schema.select(name for name in schema.names if not matches(name, targets))
    if not ranges:
        raise ValueError("With no results yet, give a --range for each input, or --candidates.")
    return schema_of_ranges(ranges)

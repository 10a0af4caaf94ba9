"""`bnnmix design`: the first sheet of runs."""

from typing import Annotated, Literal

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli import goal_options as goals
from bnnmix.cli import output_options as files
from bnnmix.cli.goal_options import Texts, repeated
from bnnmix.cli.model_options import Seed, note

Kind = Literal[
    "auto",
    "factorial",
    "screening",
    "composite",
    "box-behnken",
    "mixture",
    "optimal",
    "space-filling",
]


def design(
    ranges: goals.Ranges = None,
    count: Annotated[int, typer.Option(min=2, help="How many runs in all.")] = 16,
    kind: Annotated[
        Kind, typer.Option(help="auto chooses from the inputs and the count.")
    ] = "auto",
    where: goals.Where = None,
    blocks: Annotated[int, typer.Option(min=1, help="How many days or lots they span.")] = 1,
    replicates: Annotated[int, typer.Option(min=1, help="How often each setting is run.")] = 1,
    terms: Annotated[
        Literal["linear", "interactions", "quadratic"] | None,
        typer.Option(help="What an optimal design is for. The default is the fullest that fits."),
    ] = None,
    hard_to_change: Annotated[
        Texts, repeated("--hard-to-change", "COLUMN", "An input that is set once for several runs.")
    ] = None,
    whole_plots: Annotated[int | None, typer.Option(help="How many times those are set.")] = None,
    target: Annotated[Texts, repeated("--target", "NAME", "An empty column for results.")] = None,
    delimiter: Annotated[str, typer.Option(help="Between the cells.")] = ",",
    decimal: Annotated[Literal[".", ","], typer.Option(help="The decimal mark.")] = ".",
    out: files.Out = None,
    seed: Seed = 0,
    force: files.Force = False,
) -> None:
    """Plan the first runs of an experiment."""
    from bnnmix.cli import campaign, readable
    from bnnmix.decide.designs import sheet
    from bnnmix.tables import ReadOptions
    from bnnmix.tables.dialect import Dialect
    from bnnmix.tables.names import matches

    output = files.table_file(out, "a sheet of runs", force)
    typed = decide.assignments("--range", ranges, "celsius=20:90")
    if not typed:
        raise ValueError("Give a --range for each input, such as --range celsius=20:90.")
    wanted = {name: campaign.read_range(name, text, decimal) for name, text in typed.items()}
    for name in target or ():
        if matches(name, [*wanted, *["block"] * (blocks > 1)]):
            raise ValueError(f"{name!r} cannot be both a target and another column. Rename one.")
    dialect = Dialect.of(ReadOptions(delimiter=delimiter).delimiter, [decimal])
    runs = sheet.design(
        wanted,  # type: ignore[arg-type]
        count,
        kind,
        constraints=where,
        blocks=blocks,
        replicates=replicates,
        terms=terms,
        hard_to_change=hard_to_change,
        whole_plots=whole_plots,
        seed=seed,
    )
    for message in runs.attrs["notes"]:
        note(message)
    if readable.on_terminal():
        advice = "Run them in this order, and then give the results to bnnmix effects."
        readable.print_settings(
            runs, [], advice + " For a sheet to fill in, pass --out runs.csv." * (not out)
        )
        if not out:
            return
    cells = campaign.spell(runs, campaign.schema_of_ranges(wanted), dialect)
    campaign.write_sheet(output, [*runs, *(target or ())], cells, runs[[]], dialect)

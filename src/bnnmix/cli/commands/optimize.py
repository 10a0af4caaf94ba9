"""`bnnmix optimize`: the setting to use now, as CSV."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli import goal_options as goals
from bnnmix.cli import output_options as files
from bnnmix.cli.goal_options import Texts, repeated
from bnnmix.cli.model_options import Seed

if TYPE_CHECKING:
    from bnnmix.decide.search.goals import Aim


def optimize(
    model_path: decide.ModelPath,
    maximize: goals.Maximize = None,
    minimize: goals.Minimize = None,
    hit: goals.Hit = None,
    spec: decide.Spec = None,
    chance: Annotated[float, typer.Option(help="With a goal, how often it must pass.")] = 0.95,
    tolerance: Annotated[
        Texts, repeated("--tolerance", "COLUMN=STD", "A standard deviation, as 0.1 or 2%.")
    ] = None,
    ranges: goals.Ranges = None,
    where: goals.Where = None,
    relations: goals.Relations = True,
    count: Annotated[int, typer.Option(min=1, help="How many different settings.")] = 1,
    noise: Annotated[
        bool, typer.Option(help="Include the scatter between runs of one setting, or not.")
    ] = True,
    out: files.Out = None,
    plot: files.Plot = None,
    seed: Seed = 0,
    force: files.Force = False,
) -> None:
    """Find the setting to use now, under specs and tolerances."""
    from bnnmix.cli import campaign, readable
    from bnnmix.cli.sheets import write_rows
    from bnnmix.decide.optimize import optimization
    from bnnmix.files.loading import load_model
    from bnnmix.tables.dialect import Dialect

    output = files.table_file(out, "a sheet of settings", force, model_path)
    drawing = files.plot_file(plot, force, out, model_path)
    aims, specs = _aims(maximize, minimize, hit), decide.read_spec_flags(spec)
    if not (aims or specs or where):
        raise ValueError("Say what is wanted: --maximize, --minimize, --hit or --spec.")
    typed_ranges = decide.assignments("--range", ranges, "celsius=20:90")
    sizes = decide.assignments("--tolerance", tolerance, "silica=0.1")
    model = load_model(model_path)
    with files.picture(drawing) if drawing else nullcontext() as figure:
        best = optimization.optimize(
            model,
            aims or None,  # type: ignore[arg-type]
            specs=specs,  # type: ignore[arg-type]
            chance=chance,
            tolerances={name: goals.number_or_text(text) for name, text in sizes.items()},
            ranges={name: campaign.read_range(name, text) for name, text in typed_ranges.items()},
            constraints=where,
            relations=relations,
            count=count,
            noise=noise,
            seed=seed,
            figure=figure,
        )
    if readable.on_terminal():
        advice = "Confirm the setting that you choose with a run before you rely on it."
        readable.print_settings(
            best, model.target_names, advice + " For every column, pass --out FILE.csv." * (not out)
        )
        if not out:
            return
    results, dialect = best[best.attrs["predictions"]], Dialect.of_schema(model.schema)
    cells = campaign.spell(best.drop(columns=results.columns), model.schema, dialect)
    # The empty targets are for the run that confirms it.
    write_rows(output, cells.assign(**dict.fromkeys(model.target_names, "")), results, dialect)


def _aims(maximize: Texts, minimize: Texts, hit: Texts) -> dict[str, "Aim"]:
    pairs = goals.named_aims(maximize, minimize, hit)
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A target has two goals. Give it one --maximize, --minimize or --hit.")
    return dict(pairs)

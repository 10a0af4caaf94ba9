"""`bnnmix effects`: what each input does, alone and with another."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import output_options as files
from bnnmix.cli import table_options as opt
from bnnmix.cli.goal_options import Texts, repeated
from bnnmix.cli.modelling import Modelling, with_model_options
from bnnmix.runtime.terminal import printable

if TYPE_CHECKING:
    import pandas as pd

    from bnnmix.tables import ReadOptions


@opt.with_reading_options()
@with_model_options(without=("device",))
def effects(
    path: Annotated[str, typer.Argument(metavar="TABLE", help="The results, or a .bnn model.")],
    reading: "ReadOptions",
    modelling: Modelling,
    target: Annotated[Texts, repeated("--target", "COLUMN", "A column of results.")] = None,
    level: Annotated[float, typer.Option(help="Of the intervals.")] = 0.9,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also write the table here.")
    ] = None,
    plot: files.Plot = None,
    force: files.Force = False,
) -> None:
    """Give the main effects, products and curvature, with intervals."""
    import pandas as pd

    from bnnmix.cli.model_options import note
    from bnnmix.cli.readable import on_terminal
    from bnnmix.cli.sheets import write_rows
    from bnnmix.decide.effects.table import effect_tables
    from bnnmix.files.loading import load_model
    from bnnmix.runtime import checks

    output = files.table_file(out, "a table of effects", force, path)
    drawing, level = files.plot_file(plot, force, out, path), checks.level(level)
    if path.lower().endswith(".bnn"):
        modelling.require_unused(path)
        model = load_model(Path(path))
        outputs = list(map(model.find_output, target or ()))
    elif target:
        model, outputs = modelling.fit(modelling.read(path, reading, target)[1]), []
    else:
        raise ValueError("Name the column of results with --target.")
    every = range(model.classify and len(model.output_names) == 2, len(model.output_names))
    notes: list[str] = []
    found = effect_tables(model, level, modelling.seed, notes)
    tables = {model.output_label(k): found[k] for k in outputs or every}
    for message in notes:
        note(message)
    with files.printing_beside(out):
        for name, table in tables.items():
            print(printable(f"Effects on {name}, with {level:.0%} intervals:"))
            print(*map(printable, _lines(table)), sep="\n", end="\n\n")
            if on_terminal():
                print(printable(_advice(table)), end="\n\n")
    if output:
        whole = pd.concat(tables, names=["target"]).reset_index()
        write_rows(output, whole[["target", "term"]], whole.iloc[:, 2:])
    if drawing:
        from bnnmix.decide.effects.picture import draw_effects

        with files.picture(drawing, 5.2 * len(tables)) as figure:
            axes = figure.subplots(1, len(tables), squeeze=False)[0]
            for ax, (name, table) in zip(axes, tables.items(), strict=True):
                draw_effects(ax, table, name, level)


def _lines(table: "pd.DataFrame") -> list[str]:
    from bnnmix.cli.readable import aligned
    from bnnmix.report.writing import number

    step = (table["high"] - table["low"]).median() / 20 or None
    ends = ["effect", "low", "high"]
    figures = table[ends].map(lambda value: number(value, step).replace("−", "-"))
    figures["chance"] = table["chance"].map("{:.0%}".format)
    words = table[["finding", "coding", "aliases"]]
    cells = figures.join(words.loc[:, (words != "").any()]).reset_index()
    return aligned(cells, figures.columns)


def _advice(table: "pd.DataFrame") -> str:
    from bnnmix.tables.origin import listed

    real = table[table["finding"] == "real"]["effect"].abs().sort_values(ascending=False)
    if real.empty:
        return "No effect stands out from the noise. Widen the ranges, or repeat some runs."
    names = listed(real.index)
    return f"The real effects, largest first, are {names}. To choose a setting, use optimize."

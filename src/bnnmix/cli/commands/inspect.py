"""`bnnmix inspect`: shows how a table is understood."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import table_options as opt
from bnnmix.cli.modelling import Modelling, with_model_options
from bnnmix.runtime.terminal import printable

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions, Table
    from bnnmix.tables.learning import Column


@opt.with_reading_options()
@with_model_options(without=("seed", "jobs", "device", "effort"))
def inspect(
    path: opt.TablePath,
    reading: "ReadOptions",
    modelling: Modelling,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Also show the plan for fitting this. Repeatable."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a table is understood: its rows, and each column's kind."""
    from bnnmix.tables import read_table

    plan = {}
    if target:
        from bnnmix.fitting.plan import draft

        table, rows = modelling.read(path, reading, target)
        drafted = draft(rows, modelling.settings(rows))[0]
        plan, notes = {"plan": str(drafted)}, [*drafted.notes, *drafted.doubts]
    else:
        notes = (table := read_table(path, reading)).notes
    if as_json:
        columns = list(map(_summary, table.columns))
        print(json.dumps({"rows": len(table.frame), "columns": columns, **plan}))
    else:
        _show(table)
        for text in plan.values():
            print(
                "\nThe plan, as far as it is known before a fit:",
                *map(printable, text.splitlines()),
                sep="\n",
            )
    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)


def _summary(column: "Column") -> dict[str, object]:
    summary = {"name": column.name, "kind": column.kind, "missing": column.missing}
    return summary | {"mean": column.mean} if column.kind == "number" else summary


def _show(table: "Table") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    from bnnmix.tables.origin import counted

    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    grid.add_column("column", overflow="fold")
    grid.add_column("kind", no_wrap=True)
    grid.add_column("missing", justify="right", no_wrap=True)
    grid.add_column("values", overflow="fold")
    console = Console(highlight=False)
    for column in table.columns:
        cells = (column.name, column.kind, f"{column.missing:,}", _values(table, column))
        grid.add_row(*(Text(printable(cell)) for cell in cells))
    console.print(f"{counted(len(table.frame), 'row')}, {counted(len(table.columns), 'column')}")
    console.print(grid)


def _values(table: "Table", column: "Column") -> str:
    if column.reason is not None:
        return column.reason
    values = table.frame[column.name]
    if column.kind == "number":
        return f"{values.min():.6g} to {values.max():.6g}, mean {column.mean:.6g}"
    if column.kind == "date":
        return " to ".join(
            str(end).removesuffix(" 00:00:00") for end in (values.min(), values.max())
        )
    levels = list(values.cat.categories)
    return ", ".join(levels[:6]) + (f" and {len(levels) - 6} more" if len(levels) > 6 else "")

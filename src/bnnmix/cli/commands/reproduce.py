"""`bnnmix reproduce`: rerun the experiments of both papers, with verdicts."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from bnnmix.cli import model_options as model
from bnnmix.cli import output_options as files


def reproduce(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="Experiments, or the groups fisher-marzouk and yao. The default is all.",
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Finished cells are kept here, and reused.")
    ] = Path("reproduction"),
    size: Annotated[
        Literal["quick", "manual", "full"],
        typer.Option(help="Minutes; hours, as in the manual; or with nothing extrapolated."),
    ] = "quick",
    count: Annotated[
        int | None, typer.Option(min=20, help="Candidates a scan (J), below d = 1000.")
    ] = None,
    large_count: Annotated[
        int | None,
        typer.Option(
            min=0, help="Candidates at d = 1000, extrapolated to --count. 0 leaves that size out."
        ),
    ] = None,
    data_sets: Annotated[
        int | None, typer.Option(min=2, help="Data sets for the poster's experiments.")
    ] = None,
    teacher: Annotated[
        Literal["noise", "linear", "relu"], typer.Option(help="What makes y in the scans.")
    ] = "noise",
    scheduler: model.Scheduler = None,
    device: model.Device = "cpu",
    listing: Annotated[bool, typer.Option("--list", help="Only list the experiments.")] = False,
    seeds: Annotated[
        int | None, typer.Option(min=2, help="Repeats of each experiment that has no --data-sets.")
    ] = None,
    force: files.Force = False,
) -> None:
    """Rerun both papers: figures, numbers, and a verdict on each claim."""
    from dataclasses import replace

    from bnnmix.papers import runner, sizes

    chosen = runner.select(names or [])
    if listing:
        for experiment in chosen:
            print(f"{experiment.name:24}{experiment.about}")
        return
    scale = sizes.SIZES[size].changed(count, large_count, seeds, data_sets)
    scale = replace(scale, teacher=teacher, device=device)
    model.note(runner.cost(chosen, scale, out))
    for claim in runner.run(chosen, scale, out, scheduler, force):
        # An open question is nobody's claim, so it gets an answer in place of a verdict.
        word = "answer" if "answer" in claim else claim["verdict"]
        line = f"{word:9}{claim['id']:27} {claim['statement']} {claim.get('answer', '')}".rstrip()
        if claim["verdict"] == "unclear":
            line += f" Cause: {' and '.join(sorted(set(claim['causes'].values())))}."
        print(line)
    print(f"Wrote {out / 'index.html'}.")

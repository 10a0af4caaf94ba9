"""Run experiments, and gather all that their folder holds into one page."""

import difflib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

import jinja2

from bnnmix.papers import (
    approximations,
    basins,
    boundary,
    continuous,
    continuous_modes,
    densities,
    grid,
    growth,
    many_rows,
    mass,
    most,
    null_draws,
    optimal,
    other_priors,
    poster_evidence,
    poster_fits,
    poster_priors,
    poster_scales,
    tail_check,
    trained_prior,
    truncated,
)
from bnnmix.papers.experiment import Experiment, Run
from bnnmix.papers.sizes import Size
from bnnmix.predictive.plots import save_figure
from bnnmix.runtime import atomic
from bnnmix.runtime.notices import TrustWarning, muted
from bnnmix.runtime.outputs import OutputFile
from bnnmix.runtime.parallel import connected, worker_count
from bnnmix.runtime.storage import State


def _from(*modules: ModuleType) -> list[Experiment]:
    return [experiment for module in modules for experiment in module.EXPERIMENTS]


GROUPS = {
    "fisher-marzouk": _from(
        *(densities, grid, truncated, tail_check, most, optimal, null_draws, continuous),
        *(continuous_modes, mass, many_rows, growth, boundary, other_priors, trained_prior, basins),
    ),
    "approximations": _from(approximations),
    "yao": _from(poster_priors, poster_fits, poster_evidence, poster_scales),
}
EXPERIMENTS = [experiment for group in GROUPS.values() for experiment in group]


def select(names: list[str]) -> list[Experiment]:
    known = {experiment.name: [experiment] for experiment in EXPERIMENTS} | GROUPS
    for name in names:
        if name not in known:
            near = "".join(
                f" Did you mean {n!r}?" for n in difflib.get_close_matches(name, known, 1)
            )
            raise ValueError(f"There is no experiment {name!r}.{near} See bnnmix reproduce --list.")
    return [e for e in EXPERIMENTS if not names or any(e in known[name] for name in names)]


def cost(chosen: list[Experiment], size: Size, folder: Path) -> str:
    """What the run will cost, said before it starts."""
    kept = f"Finished cells are kept in {folder}, and the same command continues from them."
    hours = grid.core_seconds(size) / 3600
    if hours < 0.25 or not any(experiment in grid.EXPERIMENTS for experiment in chosen):
        return kept
    return (
        f"The grid of scans needs about {hours:,.1f} core-hours: {hours / worker_count(None):,.1f} "
        "hours on this machine. To shorten it, lower --large-count and --count, or use "
        f"--scheduler or --device gpu. {kept}"
    )


def run(
    chosen: list[Experiment], size: Size, folder: Path, client: str | None, force: bool = False
) -> list[State]:
    """Returns the chosen experiments' claims. The folder keeps those of earlier runs too."""
    folder.mkdir(parents=True, exist_ok=True)

    def output(name: str) -> OutputFile:
        kind = "a picture" if name.endswith(".png") else "a result of reproduce"
        return OutputFile(folder / name, kind, force)

    for name in ["index.html", "claims.json", *_expected_files(chosen, folder)]:
        output(name).checked()
    (folder / "cells").mkdir(exist_ok=True)
    claims = []
    # Collapsed weights are the subject here, and convergence is a column of the results.
    with connected(client) as cluster, muted(TrustWarning):
        for experiment in chosen:
            claims += _run_one(experiment, Run(size, folder, cluster), output)
            _write_index(folder, output)
    return claims


def _summary_path(folder: Path, experiment: Experiment) -> Path:
    return folder / "cells" / f"{experiment.name}.json"


def _summaries(experiments: list[Experiment], folder: Path) -> list[State]:
    paths = (_summary_path(folder, experiment) for experiment in experiments)
    return [json.loads(path.read_text("utf-8")) for path in paths if path.exists()]


def _expected_files(chosen: list[Experiment], folder: Path) -> Iterator[str]:
    """Further names are known only once an experiment has run, and are checked then."""
    for experiment in chosen:
        yield from (f"{experiment.name}.png", f"{experiment.name}.csv")
    for summary in _summaries(chosen, folder):
        yield from (f"{name}.png" for name in summary["figures"])
        yield from (f"{name}.csv" for name in summary["tables"])


def _run_one(
    experiment: Experiment, context: Run, output: Callable[[str], OutputFile]
) -> list[State]:
    result, folder = experiment.make(context), context.folder
    for name, figure in result.figures.items():
        save_figure(figure, output(f"{name}.png"), dpi=150)
    tables = {experiment.name: result.table, **result.more_tables}
    for name, table in tables.items():
        output(f"{name}.csv").write(table.to_csv(index=False, lineterminator="\n").encode())
    claims = [claim.judge(result.table) for claim in experiment.claims]
    summary = {
        "name": experiment.name,
        "about": experiment.about,
        "size": result.sizes,
        "claims": claims,
        "figures": list(result.figures),
        "tables": list(tables),
    }
    with atomic.replacing(_summary_path(folder, experiment)) as file:
        file.write(json.dumps(summary).encode())
    return claims


def _write_index(folder: Path, output: Callable[[str], OutputFile]) -> None:
    results = _summaries(EXPERIMENTS, folder)
    claims = [claim for result in results for claim in result["claims"]]
    output("claims.json").write(json.dumps(claims, indent=1).encode())
    loader = jinja2.ChoiceLoader(
        [jinja2.PackageLoader(f"bnnmix.{p}") for p in ("papers", "report")]
    )
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    output("index.html").write(pages.get_template("verdicts.html").render(results=results).encode())

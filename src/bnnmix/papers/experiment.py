"""What an experiment is, and how its cells are computed once and kept."""

import functools
import itertools
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import pandas as pd
from matplotlib.figure import Figure

import bnnmix
from bnnmix.papers.claims import Claim
from bnnmix.papers.sizes import Size
from bnnmix.runtime import storage
from bnnmix.runtime.checkpoints import Checkpoint
from bnnmix.runtime.parallel import Cluster, map_cluster, map_threads
from bnnmix.runtime.progress import progress_bar
from bnnmix.runtime.storage import State


class Where(TypedDict, total=False):
    """What a cell in the mode "scan" receives, and passes on to `exact` or `sweep`."""

    client: Cluster
    device: str
    checkpoint: Path


@dataclass(frozen=True)
class Result:
    """`table` has a `seed` column, and is what the claims are judged on."""

    sizes: str
    table: pd.DataFrame
    figures: dict[str, Figure]
    more_tables: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Experiment:
    name: str
    about: str
    make: Callable[["Run"], Result]
    claims: tuple[Claim, ...] = ()


def combinations(**values: Iterable[object]) -> list[State]:
    """Every combination of the values, with the last varying fastest."""
    return [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]


def records(cells: list[State], key: str = "rows") -> pd.DataFrame:
    return pd.DataFrame([row for cell in cells for row in cell[key]])


def _compute(function: Callable[..., State], case: State) -> State:
    return function(**case)


@dataclass(frozen=True)
class Run:
    size: Size
    folder: Path
    client: Cluster = None

    def seeds(self, count: int) -> range:
        return range(self.size.first_seed, self.size.first_seed + count)

    def fresh_seeds(self, count: int) -> range:
        """For a rule that was revised after the results of the usual seeds had been seen."""
        return range(self.size.first_seed + 5000, self.size.first_seed + 5000 + count)

    def cells(
        self, function: Callable[..., State], cases: list[State], mode: str = "together"
    ) -> list[State]:
        """`function(**case)` for each case, unless an earlier run has left it in the folder.

        Args:
            mode: "together" shares the cases among threads or a cluster's workers. "alone" runs
                one at a time on this machine. "scan" runs here, and passes on `client`, `device`
                and `checkpoint`, so that the function spreads its own work.
        """
        kept = Checkpoint(self.folder / "cells")
        (self.folder / "cells").mkdir(exist_ok=True)
        identities = (storage.fingerprint({**case, "by": bnnmix.__version__}) for case in cases)
        names = [f"{function.__name__.strip('_')}-{identity[:16]}" for identity in identities]
        found = {name: kept.load(name) for name in names}
        missing = {name: case for name, case in zip(names, cases, strict=True) if not found[name]}
        todo = list(missing.values())
        if mode == "scan":
            where = {"client": self.client, "device": self.size.device}
            folders = (self.folder / "cells" / name for name in missing)
            todo = [case | where | {"checkpoint": f} for case, f in zip(todo, folders, strict=True)]
        if mode == "together" and self.client is None:
            results = map_threads(functools.partial(_compute, function), todo)
        else:
            results = map_cluster(_compute, function, todo, None if mode == "scan" else self.client)
        with progress_bar(function.__name__.strip("_").replace("_", " "), len(todo)) as advance:
            for done, (name, state) in enumerate(zip(missing, results, strict=True), 1):
                kept.save(name, state)
                shutil.rmtree(self.folder / "cells" / name, ignore_errors=True)
                advance(done)
        return [found[name] or kept.load(name) or {} for name in names]

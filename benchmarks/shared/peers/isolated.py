"""Run a peer in a fresh process, to time it or to give it the environment that it needs."""

import os
import pkgutil
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.shared.paths import PEERS_PYTHON, ROOT

PINNED = ("trees.catboost", "trees.ngboost", "networks.bde")


def run_peer(name, *arrays):
    """The arrays that a function such as "trees.ngboost" gives, its seconds, and its gigabytes."""
    from benchmarks.shared.measure import measure  # the peers' environment may lack psutil

    python = PEERS_PYTHON if name.startswith(PINNED) else Path(sys.executable)
    if not python.exists():
        raise SystemExit(f"Run `make peers` first: {name} needs its environment.")
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder) / "in.npz", Path(folder) / "out.npz"
        np.savez(source, *arrays)
        command = [python, "-m", __name__, name, source, result]
        cost = measure(command, cwd=ROOT, env=os.environ | {"TQDM_DISABLE": "1"})
        with np.load(result) as found:
            return list(found.values()), *cost


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, source, result = sys.argv[1:]
    found = pkgutil.resolve_name(f"{__package__}.{name}")(*np.load(source).values())
    np.savez(result, *(found if isinstance(found, tuple) else [found]))

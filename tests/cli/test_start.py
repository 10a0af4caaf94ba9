import subprocess
import sys

import numpy as np
import pandas as pd

SCRIPT = """
import atexit, sys
from bnnmix.cli.app import main
atexit.register(lambda: print(*sys.modules))
main()
"""
PARTS = ("stats", "optimize", "spatial", "linalg", "sparse", "integrate", "interpolate", "fft")
HEAVY = {"jax", "sklearn", "matplotlib", "distributed", *(f"scipy.{part}" for part in PARTS)}


def test_fit_and_predict_load_no_heavy_module(tmp_path):
    def loaded(command):
        words = [sys.executable, "-c", SCRIPT, *command.split()]
        return set(subprocess.check_output(words, cwd=tmp_path, text=True).split())

    a, b, noise = np.random.default_rng(0).normal(size=(3, 60))
    pd.DataFrame({"a": a, "b": b, "y": a * b + noise}).to_csv(tmp_path / "t.csv", index=False)
    fit = "fit t.csv --target y --effort 0.02 --force"
    loaded(fit)  # compiling needs scipy.linalg
    # From SciPy 1.18, scipy.special loads scipy.linalg itself.
    special = [sys.executable, "-c", "import sys, scipy.special; print(*sys.modules)"]
    heavy = HEAVY - set(subprocess.check_output(special, text=True).split())
    assert not loaded(fit) & heavy
    assert not loaded("predict t.bnn t.csv --out p.csv") & {*heavy, "numba"}

"""The public regression sets, their standard splits, and results as Markdown tables."""

from pathlib import Path

import numpy as np
import pandas as pd


def regression_set(folder, name):
    """The target is the file's last column."""
    table = pd.read_csv(Path(folder) / f"{name}.csv").to_numpy(float)
    return table[:, :-1], table[:, -1]


def mean_and_error(values, digits=2):
    error = (
        f" ± {np.std(values, ddof=1) / len(values) ** 0.5:.{digits}f}" if len(values) > 1 else ""
    )
    return f"{np.mean(values):.{digits}f}{error}"


def heading(*names):
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)

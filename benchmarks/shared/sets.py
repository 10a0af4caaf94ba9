"""The public regression sets."""

import pandas as pd


def regression_set(folder, name):
    """The target is the file's last column."""
    table = pd.read_csv(folder / f"{name}.csv").to_numpy(float)
    return table[:, :-1], table[:, -1]

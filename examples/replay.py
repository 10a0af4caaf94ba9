"""Replay a real laboratory: `python replay.py measured.csv runs.csv results.csv`.

Each run is looked up in a table of measurements, whose last column is the result, and appended to
the results. A setting that is run again gets its next replicate.
"""

import sys
from pathlib import Path

import pandas as pd

table, sheet, log = map(Path, sys.argv[1:])
measured = pd.read_csv(table)
inputs = list(measured.columns[:-1])
earlier = [pd.read_csv(log)] if log.exists() else []
runs = pd.concat([*earlier, pd.read_csv(sheet)])[inputs]
runs, measured = (part.assign(repeat=part.groupby(inputs).cumcount()) for part in (runs, measured))
results = runs.merge(measured, how="left").drop(columns="repeat")
if results.isna().any(axis=None):
    sys.exit(f"{table} has no more measurements of:\n{results[results.isna().any(axis=1)]}")
results.to_csv(log, index=False)

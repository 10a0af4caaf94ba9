"""A simulated laboratory: `python reactor.py runs.csv results.csv` does the runs, and appends them.

A reagent turns into the product, which decays when it is kept hot for too long. A third
argument does each run that many times.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sheet, log = map(Path, sys.argv[1:3])
runs = pd.read_csv(sheet).reindex(columns=["celsius", "minutes", "catalyst", "solvent"])
runs["solvent"] = runs["solvent"].astype(object).fillna("DMF")
runs = runs.loc[runs.index.repeat(int(sys.argv[3]) if sys.argv[3:] else 1)]
earlier = pd.read_csv(log) if log.exists() else None
rng = np.random.default_rng(0 if earlier is None else len(earlier))

warmth = 1 / 333.15 - 1 / (runs["celsius"] + 273.15)
pace = runs["solvent"].map({"DMF": 1.0, "THF": 0.55, "water": 0.3})
forming = 0.07 * pace * runs["catalyst"] / (1 + runs["catalyst"]) * np.exp(5500 * warmth)
decaying = 0.003 * (1 + 0.3 * runs["catalyst"]) * np.exp(9000 * warmth)
left = np.exp(-decaying * runs["minutes"]) - np.exp(-forming * runs["minutes"])
percent = 100 * forming / (forming - decaying) * left
runs["yield"] = np.clip(percent + rng.normal(0, 0.8, len(runs)), 0, 100).round(1)
pd.concat([earlier, runs]).to_csv(log, index=False)

"""How often the 90 % intervals of imported networks hold, with and without held-out rows.

    python -m benchmarks.accuracy.imported DATA

Three of scikit-learn's MLPRegressors are trained on 200 rows of each table. 100 more are held out,
and up to 1,000 test.
"""

import warnings
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPRegressor

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.sets import regression_set

TABLES, SEEDS = ("concrete", "energy", "kin8nm"), 3


def coverages(table, seed):
    table = np.random.default_rng(seed).permutation(table)[:1300]
    table = (table - table[:200].mean(axis=0)) / table[:200].std(axis=0)
    train, held, test = ((part[:, :-1], part[:, -1]) for part in np.split(table, [200, 300]))
    options = {"hidden_layer_sizes": (32,), "solver": "lbfgs", "max_iter": 500}
    nets = bm.import_networks(
        [MLPRegressor(random_state=k, **options).fit(*train) for k in range(3)]
    )
    for how in ({"noise_grid": np.geomspace(1e-5, 1, 24)}, {"held_out": held}):
        low, high = bm.exact(nets, *train, **how).predict(test[0]).interval(0.9)
        yield np.mean((low < test[1]) & (test[1] < high))


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    heading("Table", "Noise from the training rows", "From held-out rows")
    for name in TABLES:
        table = np.column_stack(regression_set(folder, name))
        found = np.mean([list(coverages(table, seed)) for seed in range(SEEDS)], axis=0)
        row(name, *(f"{share:.0%}" for share in found))

"""Effects on planted factorials, beside Lenth's test at 10 %.

    python -m benchmarks.decisions.factorials [--tables 120]

Each table is a 2⁴ factorial, run once, with unit noise. Two or three main effects and one or two
products of those are active, at 1.2 to 4 in size and of either sign. As many again are pure noise.
"""

import itertools
import warnings

import numpy as np
import pandas as pd

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for

X = pd.DataFrame(itertools.product([-1.0, 1.0], repeat=4), columns=list("abcd"))
CONTRASTS = pd.DataFrame(
    {
        ":".join(names): X[list(names)].prod(axis=1)
        for size in range(1, 5)
        for names in itertools.combinations(X, size)
    }
)
TERMS = CONTRASTS.columns[:10]
# Of Lenth's statistic for 15 contrasts, simulated so that 10 % of pure noise exceeds it.
_NOISE = np.abs(np.random.default_rng(0).standard_normal((4000, 15)))


def lenth_ratios(sizes):
    first = 1.5 * np.median(sizes)
    return sizes / (1.5 * np.median(sizes[sizes < 2.5 * first]))


CRITICAL = np.quantile([lenth_ratios(own) for own in _NOISE], 0.9)


def planted(rng):
    mains = sorted(rng.choice(X.columns, rng.integers(2, 4), replace=False))
    pairs = rng.permutation([":".join(pair) for pair in itertools.combinations(mains, 2)])
    active = [*mains, *pairs[: rng.integers(1, 3)]]
    sizes = rng.uniform(1.2, 4, len(active)) * rng.choice([-1, 1], len(active))
    return pd.Series(sizes, active).reindex(TERMS, fill_value=0.0)


def one_table(seed, active):
    rng = np.random.default_rng([seed, active, 1])
    truth = planted(rng) * active
    y = 50 + CONTRASTS[TERMS] @ truth / 2 + rng.standard_normal(len(X))
    table = bm.effects(bm.BNNRegressor(random_state=seed, progress=False).fit(X, y)).loc[TERMS]
    lenth = lenth_ratios((y @ CONTRASTS).abs()) > CRITICAL
    found = {"truth": truth, "ours": table["finding"] == "real", "lenth": lenth[TERMS]}
    found["held"] = truth.between(table["low"], table["high"])
    return pd.DataFrame(found | {"planted": active, "product": TERMS.str.contains(":")})


def main(tables):
    runs = pd.concat(one_table(seed, active) for active in (True, False) for seed in range(tables))
    active = runs["truth"] != 0
    parts = {
        "Main effects found": runs[active & ~runs["product"]],
        "Products found": runs[active & runs["product"]],
        "Idle terms called real": runs[~active & runs["planted"]],
        "Pure noise called real": runs[~runs["planted"]],
    }
    heading("", *parts, "Intervals that hold an active effect")
    held = f"{runs.loc[active, 'held'].mean():.0%}"
    row("bnnmix", *(f"{part['ours'].mean():.0%}" for part in parts.values()), held)
    row("Lenth", *(f"{part['lenth'].mean():.0%}" for part in parts.values()), "")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--tables", type=int, default=120)
    warnings.simplefilter("ignore", UserWarning)
    main(parser.parse_args().tables)

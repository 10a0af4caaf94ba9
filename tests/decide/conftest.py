"""Models of planted functions. Each is fitted once, and none of the tests changes it."""

import numpy as np
import pandas as pd
import pytest

import bnnmix as bm
from bnnmix.runtime.notices import muted


def fit(X, y, estimator=bm.BNNRegressor, **settings):
    with muted():
        return estimator(**{"effort": 0.15, "hidden": (16, 16)} | settings).fit(X, y)


@pytest.fixture(scope="session", name="fit")
def fit_fixture():
    return fit


@pytest.fixture(scope="session")
def reactions():
    """The yield peaks at 62 °C and rises with time; so does the cost. THF adds 6."""
    rng, rows = np.random.default_rng(0), 80
    table = pd.DataFrame(
        {
            "celsius": rng.uniform(20, 90, rows).round(1),
            "hours": rng.integers(1, 9, rows),
            "solvent": rng.choice(["DMF", "THF", "water"], rows),
        }
    )
    table["yield"] = 50 - ((table["celsius"] - 62) / 8) ** 2 + 2 * table["hours"]
    table["yield"] += 6 * (table["solvent"] == "THF") + rng.normal(0, 0.5, rows)
    table["cost"] = 10 + 3 * table["hours"] + rng.normal(0, 0.3, rows)
    return table


@pytest.fixture(scope="session")
def reactor(reactions):
    return fit(reactions.iloc[:, :3], reactions["yield"])


@pytest.fixture(scope="session")
def costed(reactions):
    return fit(reactions.iloc[:, :3], reactions[["yield", "cost"]])


@pytest.fixture(scope="session")
def grader(reactions):
    labels = pd.Series(np.where(reactions["celsius"] > 55, "pass", "fail"), name="grade")
    return fit(reactions.iloc[:, :3], labels, bm.BNNClassifier)


@pytest.fixture(scope="session")
def blender():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.dirichlet(np.ones(4), 30), columns=list("abcd")).round(3)
    return fit(X, X @ [1, 3, 2, 0] + rng.normal(0, 0.05, 30))

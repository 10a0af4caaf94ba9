"""Files that a release saved must open in every later one. Never rewrite data/format-1.

For a new format version, run this file: it saves one model of each kind in a new folder.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnnmix as bm
from bnnmix.inference.stored import _KINDS
from bnnmix.runtime import storage

DATA = Path(__file__).parent / "data"
FILES = sorted(DATA.glob("format-*/*.bnn"))
BEAMS = pd.read_csv(DATA / "tables" / "clean.csv")
X, Y = np.linspace(-1, 1, 5)[:, None], [0.9, -0.4, -0.8, 0.1, 1.2]


def predictions(model):
    if isinstance(model, bm.BNNClassifier):
        return model.predict_proba(BEAMS[model.feature_names_in_])
    if isinstance(model, bm.BNNRegressor):
        found = model.predict_dist(BEAMS[model.feature_names_in_])
    else:
        found = model.predict(X)
    return np.array(
        [[d.mean(), d.std(), d.ppf(0.05)] for d in (found if isinstance(found, list) else [found])]
    )


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_predicts_what_it_did(path, tmp_path):
    expected = json.loads((path.parent / "predictions.json").read_text())[path.stem]
    model = bm.load(path)
    np.testing.assert_allclose(predictions(model), expected, rtol=1e-6, atol=1e-9)
    model.save(tmp_path / "again.bnn")
    np.testing.assert_allclose(predictions(bm.load(tmp_path / "again.bnn")), expected, 1e-6, 1e-9)


def test_every_kind_has_a_file_in_the_current_format():
    current = DATA.glob(f"format-{storage.FORMAT_VERSION}/*.bnn")
    assert {storage.read(path)["kind"] for path in current} == {*_KINDS, "regressor", "classifier"}


def one_of_each():
    net, small = bm.Network(1, (3,), "tanh", 2.0, 1.0, 1.0, 0.5), {"hidden": (2,), "effort": 0.001}
    scan = bm.exact(bm.PriorDraws(net, 10), X, Y, noise_grid=[0.1, 0.3])
    yield "exact", scan
    yield "sampled", bm.sample(net, X, Y, 0.1, "smc", chains=2, draws=8)
    yield "student-t", bm.infinite_width(net, X, Y, 0.1, dof=4)
    yield "low-pass", bm.infinite_width(bm.functions.LowPassNetwork(net, X, 0.5), X, Y, 0.1)
    yield "matched", bm.approximate(net, X, Y, 0.1, "moment_matched", reference=scan)
    for method in ("map", "laplace"):
        yield method, bm.approximate(net, X, Y, 0.1, method)
    inputs, targets = BEAMS[["span_m", "timber", "tested"]], BEAMS[["deflection_mm", "load_kg"]]
    yield (
        "regressor-mclmc",
        bm.BNNRegressor(transform="log", **small).fit(inputs, targets, y_std=0.5),
    )
    for method in ("exact", "infinite"):
        yield (
            f"regressor-{method}",
            bm.BNNRegressor(method, **small).fit(inputs, targets["load_kg"]),
        )
    for kind in ("softmax", "coded"):
        yield (
            f"classifier-{kind}",
            bm.BNNClassifier(likelihood=kind, **small).fit(targets, BEAMS["timber"]),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, expected = DATA / f"format-{storage.FORMAT_VERSION}", {}
    folder.mkdir()
    for name, model in one_of_each():
        model.save(folder / f"{name}.bnn")
        expected[name] = predictions(model).tolist()
    (folder / "predictions.json").write_text(json.dumps(expected) + "\n")

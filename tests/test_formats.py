"""Files that a release saved must open in every later one. Never rewrite a released format's.

For a new format version, run this file: it saves one model of each kind in a new folder.
"""

import io
import json
import pickle
import pickletools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run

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


@pytest.mark.parametrize("name", ["two-targets", "log-target", "classes"])
def test_a_file_from_the_released_command_reads_and_predicts_as_it_did(name):
    # Its table had semicolons, decimal commas, categories and day-first dates.
    folder = DATA / "format-1" / "command"
    printed = run("predict", folder / f"{name}.bnn", folder / "new.csv").out
    found, expected = (
        pd.read_csv(text, sep=None, engine="python", decimal=",")
        for text in (io.StringIO(printed), folder / f"{name}.csv")
    )
    assert expected.shape[1] > 9
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_pickle_names_nothing_of_ours_that_could_be_renamed(path):
    model = bm.load(path)
    pickled = pickle.dumps(model)
    words = {word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)}
    assert {word for word in words if word.startswith("bnnmix")} == {"bnnmix:load"}
    np.testing.assert_allclose(predictions(pickle.loads(pickled)), predictions(model), rtol=1e-9)


def test_a_file_keeps_its_rows_unless_it_is_to_be_shared(tmp_path):
    model = bm.load(DATA / "format-2" / "regressor-mclmc.bnn")
    np.testing.assert_array_equal(model.model_.rows.y, BEAMS[model.target_names_])
    np.testing.assert_array_equal(model.model_.rows.X["span_m"], BEAMS["span_m"])
    model.save(tmp_path / "shared.bnn", data=False)
    shared = bm.load(tmp_path / "shared.bnn")
    np.testing.assert_array_equal(predictions(shared), predictions(model))
    state = storage.read(tmp_path / "shared.bnn")
    assert (state["training"], state["domain"]["landmarks"].size) == (None, 0)
    assert not any(len(BEAMS) in array.shape[1:] for array in state["posterior"]["trace"].values())
    for needs_rows in (lambda: bm.suggest(shared, goal="explore"), shared.posterior_.leave_one_out):
        with pytest.raises(ValueError, match="needs the training rows"):
            needs_rows()
    with pytest.raises(ValueError, match="cannot be saved without them"):
        bm.load(DATA / "format-2" / "regressor-infinite.bnn").save(tmp_path / "no.bnn", data=False)
    assert not (tmp_path / "no.bnn").exists()


def test_an_exact_posterior_pickles_whole_and_saves_without_its_rows(tmp_path):
    post = bm.exact(bm.PriorDraws(bm.Network(1, (3,), "tanh", 2, 1), 3000), X, Y, 1.0)
    assert pickle.loads(pickle.dumps(post)).leave_one_out().mean == post.leave_one_out().mean
    post.save(tmp_path / "shared.bnn", data=False)
    assert storage.read(tmp_path / "shared.bnn")["data"]["Y"].size == 0
    np.testing.assert_allclose(
        predictions(bm.load(tmp_path / "shared.bnn")), predictions(post), 1e-6
    )


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_a_pickled_exact_estimator_can_still_leave_rows_out():
    model = bm.BNNRegressor(method="exact", effort=0.01).fit(X, Y)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.posterior_.leave_one_out().mean == model.posterior_.leave_one_out().mean


def test_every_kind_has_a_file_in_the_current_format():
    current = DATA.glob(f"format-{storage.FORMAT_VERSION}/*.bnn")
    assert {storage.read(path)["kind"] for path in current} == {*_KINDS, "regressor", "classifier"}


def one_of_each():
    net, small = bm.Network(1, (3,), "tanh", 2.0, 1.0, 1.0, 0.5), {"hidden": (2,), "effort": 0.001}
    scan = bm.exact(bm.PriorDraws(net, 10), X, Y, noise_grid=[0.1, 0.3])
    yield "exact", scan
    yield "sampled", bm.sample(net, X, Y, 0.1, "smc", chains=2, draws=8)
    yield "student-t", bm.infinite_width(net, X, Y, 0.1, dof=4)
    yield "signal-scale", bm.infinite_width(net, X, Y, 0.1, dof=4, scaled="signal")
    yield "low-pass", bm.infinite_width(bm.functions.LowPassNetwork(net, X, 0.5), X, Y, 0.1)
    yield "matched", bm.approximate(net, X, Y, 0.1, "moment_matched", reference=scan)
    for method in ("map", "laplace"):
        yield method, bm.approximate(net, X, Y, 0.1, method)
    inputs, targets = BEAMS[["span_m", "timber", "tested"]], BEAMS[["deflection_mm", "load_kg"]]
    yield (
        "regressor-mclmc",
        bm.BNNRegressor(transform="log", **small).fit(inputs, targets, y_std=0.5),
    )
    yield (
        "heavy-tailed",
        bm.exact(
            bm.PriorDraws(bm.Network(1, (3,), weight_prior=bm.priors.StudentT(3)), 10), X, Y, 0.1
        ),
    )
    recorded = {
        "censored": [0, 0, 0, 0, 1],
        "bounds": (-1, None),
        "step": 0.1,
        "groups": list("aabbc"),
    }
    yield "intervals", bm.sample(net, X, Y, chains=2, steps=100, draws=4, **recorded)
    counts = bm.BNNRegressor(bounds=(0, None), step=1, **small)
    yield (
        "regressor-measured",
        counts.fit(BEAMS[["span_m"]], [0, 0, 1, 3, 2, ">4", 1, 5], groups=BEAMS["timber"]),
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
    told = {"trend": ["log(span_m)", "timber"], "monotonic_cst": {"span_m": 1}}
    yield "regressor-told", bm.BNNRegressor(**told, **small).fit(inputs, targets["deflection_mm"])
    spans = pd.DataFrame({"span_m": np.linspace(1, 6, 60)})
    yield "classifier-pieces", bm.BNNClassifier(**small).fit(spans, spans["span_m"] % 2 < 1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, expected = DATA / f"format-{storage.FORMAT_VERSION}", {}
    folder.mkdir()
    for name, model in one_of_each():
        model.save(folder / f"{name}.bnn")
        expected[name] = predictions(model).tolist()
    (folder / "predictions.json").write_text(json.dumps(expected) + "\n")

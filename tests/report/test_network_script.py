"""The script's forward pass, with terms, against Python's."""

import re
from importlib.resources import files

import numpy as np
import pytest

import bnnmix as bm
from bnnmix.report.packing import pack

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")

TERMS = [bm.Linear([3, 0], 2.0, 1.0), bm.Linear(2, 0.5)]
SHORT = {"chains": 1, "steps": 200, "draws": 4}


def in_script(browser, packed, rows, answer):
    folder = files("bnnmix.report") / "script"
    parts = (folder / f"{name}.js" for name in ("maths", "prediction", "network"))
    source = "\n".join(part.read_text("utf-8") for part in parts)
    source = re.sub(r"^import [^;]+;\n|^export ", "", source, flags=re.MULTILINE)
    with browser.new_page(offline=True) as page:
        return page.evaluate(
            f"""([packed, rows]) => {{ {source}
            const networks = new Networks(packed);
            return rows.map((row) => networks.hidden(row)).map((hidden) => {answer}); }}""",
            [packed, rows.tolist()],
        )


def test_a_regression_with_varying_noise_and_batches(browser, rng):
    X, new = rng.normal(size=(30, 4)), rng.normal(size=(6, 4))
    Y = np.c_[X[:, 2], X @ [1, 0, -1, 2]] + 0.3 * rng.normal(size=(30, 2))
    network, noise = (
        bm.Network(2, (3, 5), "silu", 2, 1, 1, 1, terms=TERMS),
        bm.Noise(0.3, 1, True, 2),
    )
    post = bm.sample(network, X, Y, noise=noise, groups=np.arange(30) % 3, **SHORT)
    packed = pack(post.draws.fitted, new, np.zeros(2), 10**6)
    found = in_script(browser, packed, new, "networks.components(hidden, 1)")
    theirs = bm.Mixture(*([row[part] for row in found] for part in ("weights", "means", "stds")))
    wanted, given = (dist.quantiles([0.05, 0.5, 0.95]) for dist in (post.predict(new)[1], theirs))
    assert (np.abs(given - wanted) / np.ptp(wanted, axis=0)).max() < 0.005


def test_classes_with_no_bias(browser, rng):
    X, new = rng.normal(size=(30, 4)), rng.normal(size=(6, 4))
    network, y = bm.Network(2, (5,), "tanh", terms=TERMS), np.eye(3)[X[:, 1:].argmax(axis=1)]
    fitted = bm.sample(network, X, y, likelihood="softmax", **SHORT).draws.fitted
    answer = "networks.logits(hidden).map((logits) => [...logits])"
    found = in_script(browser, pack(fitted, new, None, 10**6), new, answer)
    wanted = [fitted.evaluate(new, k)[1] for k in range(3)]
    np.testing.assert_allclose(np.transpose(found), wanted, atol=0.1)

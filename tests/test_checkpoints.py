import os
import subprocess
import sys
import time

import numpy as np
import pytest

import bnnmix as bm
from bnnmix.runtime import storage

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")


def call(kind, folder):
    X, net = np.random.default_rng(0).normal(size=(5, 1)), bm.Network(1, (3,), "tanh", 2, 1, 1, 0.5)
    if kind == "scan":
        draws = bm.PriorDraws(net, 3_000_000)
        return bm.exact(draws, X, X, 0.1, precision="float64", checkpoint=folder)
    steps = {"mclmc": 20_000, "nuts": 600}[kind]
    return bm.sample(net, X, X, 0.1, kind, steps=steps, draws=20, chains=1, checkpoint=folder)


@pytest.mark.parametrize("kind", ["scan", "mclmc", "nuts"])
def test_a_killed_run_continues_to_the_same_result(kind, tmp_path, unmoved_chains):
    environment = os.environ | {"BNNMIX_CHECKPOINT_SECONDS": "0"}
    process = subprocess.Popen(
        [sys.executable, __file__, kind, tmp_path], env=environment, start_new_session=True
    )
    while len(list(tmp_path.glob("*.checkpoint"))) < 2 and process.poll() is None:
        time.sleep(0.005)
    time.sleep(0.05)
    os.killpg(process.pid, 9)
    assert process.wait() == -9
    pieces = [storage.read(path) for path in tmp_path.glob("[cf]*.checkpoint")]
    done = sum(
        len(p["scores"]) / 3e6 if kind == "scan" else p["chain"]["share_done"] for p in pieces
    )
    assert 0 < done < 1
    np.testing.assert_array_equal(
        call(kind, tmp_path).log_likelihoods, call(kind, None).log_likelihoods
    )


def test_saved_work_is_used_and_other_data_is_refused(tmp_path):
    def scan(y=1.0, seed=0):
        draws = bm.PriorDraws(bm.Network(1, (2,)), 50, seed)
        return bm.exact(draws, [[1.0]], [y], 0.1, checkpoint=tmp_path).log_likelihoods

    first = scan()
    [piece] = tmp_path.glob("float64*")
    storage.write(piece, {"scores": first[:, None] + 1})
    np.testing.assert_allclose(scan(), first + 1)
    for change in ({"y": 2.0}, {"seed": 1}):
        with pytest.raises(ValueError, match="other data, settings"):
            scan(**change)


if __name__ == "__main__":
    call(*sys.argv[1:])

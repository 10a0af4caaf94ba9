"""The audit's false alarms and power with 2,000 draws, and its speed beside another version's.

python benchmarks/audit.py verdicts [TRIALS]
python benchmarks/audit.py speed OTHER_SRC
"""

import json
import os
import subprocess
import sys
import time

import numpy as np
from scipy import signal, special
from tables import heading, row

import bnnmix as bm

DRAWS, ROWS = 2000, 5


def mixture(components, rows=ROWS, wider=1.0, **support):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(rows, components)) * (components > 1)
    stds = rng.uniform(0.2, 0.8, (rows, components))
    centre = means.mean(axis=1, keepdims=True)
    return bm.Mixture(
        np.ones(components), centre + wider * (means - centre), wider * stds, **support
    )


def chain(dist, seed):
    """Draws that are correlated along the chain (0.8) and between rows (0.9)."""
    normals = np.random.default_rng(seed).normal(size=(DRAWS + 100, len(dist) + 1))
    normals = 0.9**0.5 * normals[:, :1] + 0.1**0.5 * normals[:, 1:]
    return dist.ppf(special.ndtr(signal.lfilter([0.6], [1, -0.8], normals, axis=0)[100:]))


def independent(dist, seed):
    return dist.sample(DRAWS, seed)


def verdicts(trials):
    cases = {
        "One Gaussian, one row": ({"components": 1, "rows": 1}, independent, False),
        "Three components": ({"components": 3}, independent, False),
        "Three components; the reference is samples": ({"components": 3}, independent, True),
        "A correlated chain": ({"components": 1}, chain, False),
        "Log-normal components": ({"components": 3, "transform": "log"}, independent, False),
        "Counts": ({"components": 3, "bounds": (0, None), "step": 1}, independent, False),
    }
    heading("Reference", "False alarms", "Deviation × 0.8 found", "Deviation × 1.2 found")
    for name, (shape, draw, as_samples) in cases.items():
        truth, rates = mixture(**shape), []
        for wider, count in ((1.0, trials), (0.8, trials // 4), (1.2, trials // 4)):
            other, alarms = mixture(**shape, wider=wider), []
            for seed in range(1, count + 1):
                reference = draw(truth, seed + trials) if as_samples else truth
                resolved = bm.audit(reference, draw(other, seed)).summary()["verdict"] == "resolved"
                alarms.append(resolved.any() if wider == 1 else resolved["kl"])
            rates.append(f"{100 * np.mean(alarms):.0f} %")
        row(name, *rates)


def seconds():
    found = {}
    for components, rows in ((1, 1), (1, 10), (50, 5), (1000, 1)):  # the first also warms up
        truth = mixture(components, rows)
        samples, start = truth.sample(DRAWS, 1), time.process_time()
        bm.audit(truth, samples).summary()
        found[components] = (time.process_time() - start) / rows
    print(json.dumps(found))


def speed(other_source):
    theirs, ours = (
        json.loads(subprocess.check_output([sys.executable, __file__, "seconds"], env=environment))
        for environment in (os.environ | {"PYTHONPATH": other_source}, os.environ)
    )
    heading("Components", "CPU seconds a row", "The other version's", "Ratio")
    for components, own in ours.items():
        row(
            components, f"{own:.4f}", f"{theirs[components]:.3f}", f"{theirs[components] / own:.0f}"
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["verdicts", *trials]:
            verdicts(int(trials[0]) if trials else 200)
        case ["speed", other_source]:
            speed(other_source)
        case ["seconds"]:
            seconds()
        case _:
            sys.exit(__doc__)

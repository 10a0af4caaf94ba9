"""The audit's false alarms and power with 2,000 draws.

python -m benchmarks.accuracy.audit [--trials 200]
"""

import numpy as np
from scipy import signal, special

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.mixtures import mixture
from benchmarks.shared.options import parser_for

DRAWS = 2000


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


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--trials", type=int, default=200)
    verdicts(parser.parse_args().trials)

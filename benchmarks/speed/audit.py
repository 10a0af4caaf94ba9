"""The time to audit 2,000 draws.

python -m benchmarks.speed.audit
"""

import time

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.mixtures import mixture
from benchmarks.shared.options import parser_for


def seconds_a_row(components, rows):
    truth = mixture(components, rows)
    samples, start = truth.sample(2000, 1), time.process_time()
    bm.audit(truth, samples).summary()
    return (time.process_time() - start) / rows


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    seconds_a_row(1, 1)  # warms up
    heading("Components", "CPU seconds a row")
    for components, rows in ((1, 10), (50, 5), (1000, 1)):
        row(components, f"{seconds_a_row(components, rows):.4f}")

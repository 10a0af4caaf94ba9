"""`fit --report` on steel, beside another version's. Each side has first fitted another table.

python benchmarks/report_time.py DATA OTHER_SRC
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tables import heading, row

data, other = map(Path, sys.argv[1:3])
PROGRAM = "import sys; from bnnmix.cli.app import main; main(sys.argv[1:])"


def seconds(source, folder, table, target, *options):
    command = [sys.executable, "-c", PROGRAM, "fit", (data / table).resolve(), "--target", target]
    settings = {"PYTHONPATH": str(source.resolve()), "BNNMIX_CACHE": folder}
    start = time.perf_counter()
    subprocess.run(
        [*command, *options], cwd=folder, env=os.environ | settings, check=True, capture_output=True
    )
    return time.perf_counter() - start


times = []
for source in (Path(__file__).parents[1] / "src", other):
    with tempfile.TemporaryDirectory() as folder:
        seconds(source, folder, "campaigns/perovskite.csv", "Instability_index")
        times.append(
            seconds(source, folder, "lab/steel.csv", "yield_strength", "--report", "r.html")
        )
heading("Command", "Seconds", "The other's", "Ratio")
row("Steel with `--report`", *(f"{taken:.1f}" for taken in times), f"{times[0] / times[1]:.2f}")

"""The command line's start-up and its streaming, beside importing pandas and scikit-learn.

python -m benchmarks.speed.command_line DATA
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.shared.markdown import heading, row
from benchmarks.shared.measure import measure
from benchmarks.shared.options import parser_for

BNNMIX = Path(sys.executable).with_name("bnnmix")


def quickest(*command):
    return min(measure(command) for _ in range(5))


def time_commands(source, folder):
    model, table = folder / "m.bnn", folder / "rows.csv"
    measure([BNNMIX, "fit", source, "--target", "strength", "--out", model])

    def predict(rows):
        pd.read_csv(source).sample(rows, replace=True, random_state=0).to_csv(table, index=False)
        command = [BNNMIX, "predict", model, table]
        return quickest(*command) if rows <= 100 else measure(command)

    heading("Command", "Seconds", "Peak GB", "Beside", "Ratio of times")
    pandas, sklearn = (quickest(sys.executable, "-c", f"import {m}") for m in ("pandas", "sklearn"))
    tenth = predict(20_000)
    for name, (seconds, memory), peer, (theirs, _) in [
        ("`--help`", quickest(BNNMIX, "--help"), "`import pandas`", pandas),
        ("`predict`, 100 rows", predict(100), "`import sklearn`", sklearn),
        ("`predict`, 20,000 rows", tenth, "itself", tenth),
        ("`predict`, 200,000 rows", predict(200_000), "20,000 rows", tenth),
    ]:
        row(name, f"{seconds:.2f}", f"{memory:.2f}", peer, f"{seconds / theirs:.2f}")


if __name__ == "__main__":
    data = parser_for(__doc__, "concrete.csv").parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        time_commands(data / "concrete.csv", Path(folder))

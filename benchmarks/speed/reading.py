"""The time to read tables, whole and as a stream, beside pandas.

python -m benchmarks.speed.reading DATA [--repeats 3]
"""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from bnnmix.tables import read_table, stream_table


def write_tables(data, folder):
    rng = np.random.default_rng(0)
    penguins = pd.read_csv(data / "penguins.csv").sample(20_000, replace=True, random_state=0)
    penguins["seen"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 10**8, 20_000), "s")
    penguins.to_csv(folder / "mixed.csv", index=False)
    european = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}
    penguins.to_csv(folder / "european.csv", index=False, **european)
    pd.DataFrame(rng.normal(size=(200, 500))).add_prefix("x").to_csv(folder / "wide.csv")
    published = ["concrete.csv", "protein.csv", "as-published/ENB2012_data.xlsx"]
    return [*(data / name for name in published), *sorted(folder.iterdir())]


def seconds(work, repeats):
    """The least processor time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def read_with_pandas(path):
    if path.suffix == ".xlsx":
        return pd.read_excel(path, engine="calamine")
    return pd.read_csv(path, sep=";" if path.stem == "european" else ",")


def time_file(path, repeats):
    schema = read_table(path).schema
    whole = seconds(lambda: read_table(path), repeats)
    stream = seconds(lambda: list(stream_table(path, schema, chunk_rows=3000)), repeats)
    pandas = seconds(lambda: read_with_pandas(path), repeats)
    row(path.name, f"{whole:.3f}", f"{whole / pandas:.1f}", f"{stream:.3f}")


def main():
    parser = parser_for(__doc__, "penguins.csv, concrete.csv, protein.csv and as-published/")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    heading("File", "Seconds to read", "÷ pandas", "Seconds to stream")
    with tempfile.TemporaryDirectory() as folder:
        for path in write_tables(options.data, Path(folder)):
            time_file(path, options.repeats)


if __name__ == "__main__":
    main()

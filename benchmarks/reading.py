"""The time to read tables, beside pandas and, if its source is given, beside another version.

python benchmarks/reading.py DATA [OTHER_SRC]
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tables import heading, row

REPEATS = int(os.environ.get("REPEATS", 3))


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


def seconds(work):
    """The least processor time of several runs."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def time_reader(paths):
    """For each file, the seconds to read it whole and to stream it."""
    moved = importlib.util.find_spec("bnnmix.tables")
    reader = importlib.import_module("bnnmix.tables" if moved else "bnnmix.estimators.tables")

    def both(path):
        schema = reader.read_table(path).schema
        whole = seconds(lambda: reader.read_table(path))
        return whole, seconds(lambda: list(reader.stream_table(path, schema, chunk_rows=3000)))

    return list(map(both, paths))


def time_version(source, paths):
    command = [sys.executable, "-W", "ignore", __file__, "--time", *paths]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": source}))


def time_pandas(path):
    if path.suffix == ".xlsx":
        return seconds(lambda: pd.read_excel(path, engine="calamine"))
    return seconds(lambda: pd.read_csv(path, sep=";" if path.stem == "european" else ","))


if sys.argv[1] == "--time":
    print(json.dumps(time_reader(sys.argv[2:])))
else:
    with tempfile.TemporaryDirectory() as folder:
        paths = write_tables(Path(sys.argv[1]), Path(folder))
        sources = [str(Path(__file__).parents[1] / "src"), *sys.argv[2:]]
        ours, *others = (np.array(time_version(source, paths)) for source in sources)
        compared = ["Reading ÷ other version", "Streaming ÷ other version"] * len(others)
        heading("File", "Seconds to read", "÷ pandas", *compared)
        for i, path in enumerate(paths):
            ratios = [f"{ratio:.2f}" for other in others for ratio in ours[i] / other[i]]
            row(path.name, f"{ours[i, 0]:.3f}", f"{ours[i, 0] / time_pandas(path):.1f}", *ratios)

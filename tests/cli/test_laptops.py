"""What Windows, Macs and Excel ask of the command line. `make windows-check` runs these too."""

import codecs
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from commands import run

from bnnmix.runtime import atomic
from bnnmix.runtime.execution import jax_device
from bnnmix.runtime.outputs import OutputFile
from bnnmix.runtime.resources import memory_bytes

WINDOWS = sys.platform == "win32"
MAIN = "from bnnmix.cli.app import main; main()"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptop")
    lines = [f"{i},5;{['Güte', '=mäßig'][i % 2]};{i + i % 3},25\r\n" for i in range(12)]
    (folder / "t.csv").write_bytes(("dose;Sorte;y\r\n" + "".join(lines)).encode("cp1252"))
    run("fit", folder / "t.csv", "--target", "y", "--effort", 0.05, "--out", folder / "m.bnn")
    return folder / "t.csv", folder / "m.bnn"


@contextmanager
def open_in_excel(path, monkeypatch):
    """Only Windows has such locks, so elsewhere its two refusals are imitated."""
    if WINDOWS:
        import _winapi

        handle = _winapi.CreateFile(
            str(path), _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        yield
        _winapi.CloseHandle(handle)
        return

    def refuse(*_):
        raise PermissionError

    opened = Path.open
    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(
        Path,
        "open",
        lambda own, mode="r", *a, **k: (
            refuse() if own == path and "+" in mode else opened(own, mode, *a, **k)
        ),
    )
    yield


def test_an_open_output_is_refused_before_the_work_and_work_is_never_lost(tmp_path, monkeypatch):
    output = OutputFile(tmp_path / "runs.csv", "a sheet")
    output.write(b"old")
    with open_in_excel(output.path, monkeypatch):
        with pytest.raises(ValueError, match="Close it"):
            output.checked()
        with pytest.raises(ValueError, match=r"saved as .*runs-2\.csv"):
            output.write(b"new")
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {
        "runs.csv": b"old",
        "runs-2.csv": b"new",
    }


def test_a_drive_without_inodes_tells_files_apart_by_name(tmp_path, monkeypatch):
    one, other, real = tmp_path / "a", tmp_path / "b", Path.stat
    for path in (one, other):
        path.touch()
    monkeypatch.setattr(
        Path,
        "stat",
        lambda path, **k: os.stat_result((real(path, **k)[0], 0, *real(path, **k)[2:])),
    )
    atomic.check_writable(one, other)
    with pytest.raises(ValueError, match="would overwrite"):
        atomic.check_writable(one, one)


def test_memory_is_known_on_every_system():
    assert 1e8 < memory_bytes() < 1e14


def test_a_star_is_not_expanded(tmp_path):
    (tmp_path / "wood=oak,ash").touch()
    command = [sys.executable, "-c", MAIN, "design", "--range", "wood=oak,*", "--count", "4"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert sorted(set(done.stdout.split())) == ["*", "oak", "wood"]


def test_ctrl_c_stops_waiting_chains():
    code = """
import _thread, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
from bnnmix.runtime.parallel import map_reporting
def chain(item, tell):
    while True:
        time.sleep(0.01), tell(0.5)
threading.Timer(1, _thread.interrupt_main).start()  # As on Windows, it wakes no wait.
try:
    map_reporting(chain, [0, 1], 2, lambda done: None)
except KeyboardInterrupt:
    print("stopped")
"""
    assert b"stopped" in subprocess.check_output([sys.executable, "-c", code], timeout=60)


@pytest.mark.skipif(WINDOWS, reason="Windows has no SIGTERM")
def test_a_terminated_command_leaves_no_partial_file(fitted, tmp_path):
    slow = f"import os, time; os.fsync = lambda file: time.sleep(60); {MAIN}"
    command = [
        sys.executable,
        "-c",
        slow,
        "predict",
        fitted[1],
        fitted[0],
        "--out",
        tmp_path / "p.csv",
    ]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not any(
            os.path.exists(p) and p.stat().st_size for p in tmp_path.iterdir()
        ):
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_a_sheet_follows_its_tables_encoding_and_a_new_one_opens_in_excel(fitted, tmp_path):
    table, model = fitted
    for source in (table, model):
        held = ("--range", "Sorte=Güte", "--out", tmp_path / "runs.csv")
        run("suggest", source, "--maximize", "y", *held, *("--effort", 0.05) * (source == table))
        assert ";Güte;" in (tmp_path / "runs.csv").read_text("cp1252")
    for level, marked in (("Güte", True), ("oak", False)):
        factors = ("--range", "a=0:1", "--range", f"wood={level},ash")
        run("design", *factors, "--count", 4, "--out", tmp_path / f"{level}.csv")
        assert (tmp_path / f"{level}.csv").read_bytes().startswith(codecs.BOM_UTF8) == marked


def test_a_workbook_has_numbers_as_numbers_and_text_as_text(fitted, tmp_path):
    table, model = fitted
    run("predict", model, table, "--out", tmp_path / "p.xlsx")
    names, *rows = openpyxl.load_workbook(tmp_path / "p.xlsx").active.iter_rows()
    assert [(cell.value, cell.data_type) for cell in rows[1][:2]] == [(1.5, "n"), ("=mäßig", "s")]
    means = [row[[cell.value for cell in names].index("mean")].value for row in rows]
    np.testing.assert_allclose(means, np.arange(12) + 1.25, atol=2)
    run(
        "suggest",
        model,
        "--maximize",
        "y",
        "--range",
        "dose=1.234",
        "--count",
        1,
        "--out",
        tmp_path / "s.xlsx",
    )
    assert openpyxl.load_workbook(tmp_path / "s.xlsx").active["A2"].value == 1.234
    run("predict", model, tmp_path / "s.xlsx")


def test_without_jax_the_default_works_and_the_rest_says_why(fitted, tmp_path):
    code = f"""
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "jax" else find(name, *rest)
import bnnmix as bm
from bnnmix.cli.app import main
given = bm.Network(1, (2,)), [[0.0], [1.0]], [0.0, 1.0], 0.1
for call in (
    lambda: bm.sample(*given, method="nuts"),
    lambda: bm.approximate(*given, "laplace"),
    lambda: bm.exact(bm.PriorDraws(given[0], 9), *given[1:], device="gpu"),
    lambda: bm.BNNRegressor(method="infinite").fit([[0.0], [1.0], [2.0]], [0.0, 1.0, 3.0]),
):
    try:
        call()
    except ValueError as error:
        print(error)
main(["fit", {str(fitted[0])!r}, "--target", "y", "--effort", "0.05", "--report", "r.html"])
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert printed.count(b"This needs JAX") == 4
    assert (tmp_path / "r.html").exists()


@pytest.mark.skipif(WINDOWS, reason="JAX does not run under Wine")
def test_a_missing_gpu_comes_with_jaxs_reason_and_fitting_advice(monkeypatch):
    if any(device.platform == "gpu" for device in pytest.importorskip("jax").devices()):
        pytest.skip("there is a GPU")
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ValueError, match=r"(?s)It says: .*backend.*WSL"):
        jax_device("gpu")
    assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"

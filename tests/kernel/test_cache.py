import os
import shutil
import subprocess
import sys
from pathlib import Path

import bnnmix
from bnnmix.kernel.simd import compiled

SCRIPT = """
from bnnmix.kernel.probe import answer
print(answer(), len(answer.stats.cache_hits))
"""
PROBE = """
from bnnmix.kernel.deep.value import VALUE
from bnnmix.kernel.simd import compiled

@compiled()
def answer():
    return VALUE
"""


def double(x):
    return 2 * x


def was_loaded():
    """Call a fresh dispatcher, as a new process would."""
    function = compiled()(double)
    assert function(21) == 42
    return bool(function.stats.cache_hits)


def test_entries_go_to_our_folder_and_a_damaged_one_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("BNNMIX_CACHE", str(tmp_path))
    assert [was_loaded(), was_loaded()] == [False, True]
    (entry,) = tmp_path.rglob("double-*")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [was_loaded(), was_loaded()] == [False, True]


def test_with_no_writable_folder_every_run_compiles(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # not even root can make a folder inside it
    monkeypatch.setenv("BNNMIX_CACHE", str(tmp_path / "file" / "cache"))
    assert [was_loaded(), was_loaded()] == [False, False]


def test_closures_and_signatures_have_entries_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setenv("BNNMIX_CACHE", str(tmp_path))

    def times(factor):
        return compiled()(lambda x: factor * x)

    assert [times(2)(3), times(5)(3), times(5)(0.5), times(2)(3)] == [6, 15, 2.5, 6]


def test_a_change_in_a_helper_is_seen_and_evicts_nothing(tmp_path):
    package = tmp_path / "site" / "bnnmix"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(bnnmix.__file__).parent, package, ignore=skipped)
    (package / "kernel" / "probe.py").write_text(PROBE)
    (package / "kernel" / "deep").mkdir()
    environment = os.environ | {"PYTHONPATH": str(package.parent), "BNNMIX_CACHE": str(tmp_path)}

    def run(value):
        (package / "kernel" / "deep" / "value.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert [run(1), run(2), run(1)] == [["1", "0"], ["2", "0"], ["1", "1"]]
    assert not list(package.rglob("__pycache__"))


def test_the_shared_modules_import_cheaply():
    script = "import sys, bnnmix.kernel.activations; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy.special", "scipy.linalg", "jax", "pandas"} & set(loaded)

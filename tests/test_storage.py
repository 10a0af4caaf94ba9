import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import bnnmix as bm
from bnnmix.runtime import atomic, storage

STATE = {"kind": "x", "parts": [{"a": np.arange(600.0).reshape(20, 30).T}, None], "n": 3}


@pytest.fixture
def saved(tmp_path):
    storage.write(tmp_path / "m.bnn", STATE)
    return tmp_path / "m.bnn"


def test_round_trip(saved):
    np.testing.assert_equal(storage.read(saved), STATE)


@pytest.mark.parametrize("length", [0, 5, 60, -1])
def test_a_cut_off_file(saved, length):
    saved.write_bytes(saved.read_bytes()[:length])
    with pytest.raises(ValueError, match="cut off"):
        bm.load(saved)


def test_a_changed_byte(saved):
    saved.write_bytes(saved.read_bytes()[:-1] + b"\x01")
    with pytest.raises(ValueError, match="damaged"):
        bm.load(saved)


def test_foreign_files(tmp_path):
    save_file({"a": np.ones(2)}, tmp_path / "other")
    np.save(tmp_path / "array.npy", np.ones(50))
    for name in ("other", "array.npy"):
        with pytest.raises(ValueError, match="not a bnnmix model"):
            bm.load(tmp_path / name)
    with pytest.raises(ValueError, match="no model file"):
        bm.load(tmp_path / "absent")


def test_a_newer_version_or_an_unknown_kind(saved):
    with pytest.raises(ValueError, match="does not know"):
        bm.load(saved)
    with safe_open(saved, "numpy") as file:
        metadata = file.metadata() | {"version": str(storage.FORMAT_VERSION + 1)}
    save_file({name: array.copy() for name, array in load_file(saved).items()}, saved, metadata)
    with pytest.raises(ValueError, match=r"newer.*Upgrade"):
        bm.load(saved)


@pytest.mark.skipif(os.name != "posix", reason="uses a limit on file size")
def test_a_kill_during_saving_leaves_the_earlier_file_whole(saved):
    # The system kills the writer as its file passes 100 kB.
    script = f"""
import resource, signal, numpy, bnnmix.runtime.storage
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
bnnmix.runtime.storage.write({str(saved)!r}, {{"big": numpy.ones(10**6)}})
"""
    assert subprocess.run([sys.executable, "-B", "-c", script]).returncode < 0
    assert [path.stat().st_size for path in saved.parent.glob(".*.partial")] == [100_000]
    np.testing.assert_equal(storage.read(saved), STATE)


def test_an_output_that_cannot_or_must_not_be_written(saved):
    with pytest.raises(ValueError, match="Create its folder"):
        atomic.check_writable(saved.parent / "absent" / "m.bnn")
    with pytest.raises(ValueError, match="is a folder"):
        atomic.check_writable(saved.parent)
    (saved.parent / "link").symlink_to(saved)
    with pytest.raises(ValueError, match="would overwrite"):
        atomic.check_writable(saved.parent / "link", saved)


def test_two_million_long_labels_are_saved(tmp_path):
    labels = [f"furnace 3, line B, lot é{number:>040}" for number in range(2_000_000)]
    storage.write(tmp_path / "m.bnn", {"rows": {"groups": labels}})
    assert storage.read(tmp_path / "m.bnn") == {"rows": {"groups": labels}}


def test_a_file_that_may_not_be_read_says_so(tmp_path):
    storage.write(path := tmp_path / "m.bnn", {})
    path.chmod(0)
    # The superuser may read anything, so that one gives up the right first.
    code = f"""
import os
from bnnmix.runtime import storage
import safetensors
os.chdir({str(tmp_path)!r})
os.chmod(".", 0o755)
if os.geteuid() == 0:
    os.seteuid(65534)
storage.read("m.bnn")
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "no permission to read m.bnn" in ended.stderr

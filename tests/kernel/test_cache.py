import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bnnmix
from bnnmix.kernel.cache import COMPILED_IN
from bnnmix.kernel.simd import callee, compiled
from bnnmix.runtime.progress import telling_of_compilation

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
CALLS = """
import sys
from bnnmix.kernel.simd import callee, compiled

inner = callee()(lambda x: x + 1)

@callee()
def middle(x):
    return inner(x) * inner(2)

@compiled()
def entry(x):
    return middle(x)

@compiled()
def outer(x):
    return entry(x) + 1

function = globals()[sys.argv[1]]
print(function(2), len(function.stats.cache_hits))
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


def test_a_command_says_once_that_it_compiles(tmp_path, monkeypatch, capsys):
    def told(folder):
        monkeypatch.setenv("BNNMIX_CACHE", str(tmp_path / folder))
        with telling_of_compilation(True):
            assert [compiled()(double)(x) for x in (1, 0.5)] == [2, 1]
        return capsys.readouterr().err

    assert told("cache").count("only once on a machine") == 1
    assert told("cache") == ""
    (tmp_path / "file").touch()
    assert told("file/cache").count("set BNNMIX_CACHE") == 1


def test_an_entry_brings_its_callees_also_through_a_loaded_one(tmp_path):
    (tmp_path / "calls.py").write_text(CALLS)
    environment = os.environ | {"BNNMIX_CACHE": str(tmp_path)}

    def run(name):
        command = [sys.executable, str(tmp_path / "calls.py"), name]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert [run("entry"), run("outer"), run("outer")] == [["9", "0"], ["10", "0"], ["10", "1"]]


def test_python_cannot_call_a_callee():
    with pytest.raises(TypeError, match="Only compiled code"):
        callee()(double)(1)


def test_closures_and_signatures_have_entries_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setenv("BNNMIX_CACHE", str(tmp_path))

    def times(factor):
        return compiled()(lambda x: factor * x)

    assert [times(2)(3), times(5)(3), times(5)(0.5), times(2)(3)] == [6, 15, 2.5, 6]


@pytest.mark.parametrize("part", ["kernel", "model"])
def test_a_change_in_a_helper_is_seen_and_evicts_nothing(tmp_path, part):
    package = tmp_path / "site" / "bnnmix"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(bnnmix.__file__).parent, package, ignore=skipped)
    (package / "kernel" / "probe.py").write_text(PROBE.replace("kernel.deep", f"{part}.deep"))
    (package / part / "deep").mkdir()
    environment = os.environ | {"PYTHONPATH": str(package.parent), "BNNMIX_CACHE": str(tmp_path)}

    def run(value):
        (package / part / "deep" / "value.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert [run(1), run(2), run(1)] == [["1", "0"], ["2", "0"], ["1", "1"]]
    assert not list(package.rglob("__pycache__"))


def test_the_key_covers_every_part_that_a_kernel_takes_a_constant_from():
    trees = map(ast.parse, map(Path.read_bytes, Path(bnnmix.__path__[0], "kernel").rglob("*.py")))
    imports = [
        node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)
    ]
    sources = {node.module for node in imports if any(n.name.isupper() for n in node.names)}
    assert {name.split(".")[1] for name in sources if name.startswith("bnnmix.")} == {*COMPILED_IN}


def test_another_llvmlite_gets_other_entries():
    def key(change):
        script = (
            f"import llvmlite, numba; {change}; import bnnmix.kernel.cache as c; print(c._BUILD)"
        )
        return subprocess.check_output([sys.executable, "-c", script])

    assert key("pass") == key("pass") != key("llvmlite.__version__ += '.1'")


def test_the_shared_modules_import_cheaply():
    script = "import sys, bnnmix.kernel.activations; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy.special", "scipy.linalg", "jax", "pandas"} & set(loaded)

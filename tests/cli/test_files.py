"""No command destroys a file, and each replaces its own."""

import os
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from matplotlib.figure import Figure

import bnnmix as bm
from bnnmix.cli import columns
from bnnmix.cli.modelling import Modelling

QUICK = ("--method", "infinite", "--effort", 0.1)
FIT = ("fit", "t.csv", "--target", "y", *QUICK)
PREDICT = ("predict", "m.bnn", "new.csv", "--out")
SUGGEST = ("suggest", "m.bnn", "--maximize", "y", "--count", 1, "--candidates", "new.csv")
EXPLAIN = ("explain", "m.bnn", "new.csv", "--row", 1)
PROPAGATE = ("propagate", "m.bnn", "--at", "a=1", "--vary", "b=1:2", "--below", 1, "--plot")
REPRODUCE = ("reproduce", "student-t", "--seeds", 2, "--data-sets", 2, "--out", ".")
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    a, b, noise = np.random.default_rng(0).uniform(0, 3, (3, 20)).round(2)
    table = pd.DataFrame({"a": a, "b": b, "y": a + b + noise / 10})
    table.to_csv(folder / "t.csv", index=False)
    table[:3].assign(y=None).to_csv(folder / "new.csv", index=False)
    run("fit", folder / "t.csv", *FIT[2:], "--out", folder / "m.bnn")
    return folder


@pytest.fixture(autouse=True)
def here(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(fitted, tmp_path / "work"))
    monkeypatch.setenv("BNNMIX_CACHE", str(tmp_path / "cache"))


def refused(path, *arguments):
    before = {own: own.read_bytes() for own in Path().iterdir() if own.is_file()}
    result = run(*arguments, status=2)
    assert {own: own.read_bytes() for own in Path().iterdir() if own.is_file()} == before
    assert result.out == ""
    assert str(path) in result.err
    return result.err


def program(*arguments, **streams):
    command = [sys.executable, "-c", "from bnnmix.cli.app import main; main()"]
    return subprocess.run([*command, *map(str, arguments)], stderr=subprocess.PIPE, **streams)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("t.bnn", FIT),
        ("x.html", (*FIT, "--report", "x.html")),
        ("x.csv", (*PREDICT, "x.csv")),
        ("x.csv", (*SUGGEST, "--out", "x.csv")),
        ("x.png", (*SUGGEST, "--plot", "x.png")),
        ("x.csv", (*EXPLAIN, "--out", "x.csv")),
        ("x.png", (*EXPLAIN, "--plot", "x.png")),
        ("x.png", (*PROPAGATE, "x.png")),
        ("m.html", ("report", "m.bnn")),
        ("widths.png", ("widths", "t.csv", "--target", "y")),
        ("audit.html", ("audit", "t.csv", "--target", "y")),
        ("bnnmix-demo.png", ("demo",)),
        ("index.html", REPRODUCE),
        ("student-t.csv", REPRODUCE),
    ],
)
def test_a_users_file_is_refused_before_the_work(name, arguments, monkeypatch):
    monkeypatch.setattr(Modelling, "settings", None)
    if name.endswith(".png"):
        Figure().savefig(name)
    else:
        Path(name).write_text("<!doctype html>mine" if "html" in name else "a,b,y\n1,2,\n")
    assert "--force" in refused(name, *arguments)
    assert not Path("cells").exists()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("t.bnn", FIT),
        ("m.html", ("report", "m.bnn")),
        ("x.csv", (*PREDICT, "x.csv")),
        ("x.csv", (*SUGGEST, "--out", "x.csv")),
        ("x.csv", (*EXPLAIN, "--out", "x.csv")),
        ("x.pdf", (*EXPLAIN, "--plot", "x.pdf")),
        ("index.html", REPRODUCE),
    ],
)
def test_force_replaces_anything_and_a_repeat_needs_none(name, arguments):
    Path(name).write_text("mine")
    run(*arguments, "--force")
    assert b"mine" not in Path(name).read_bytes()[:4]
    os.utime(name, (0, 0))
    run(*arguments)
    assert Path(name).stat().st_mtime > 0


@pytest.mark.parametrize("command", [PREDICT, (*SUGGEST, "--out")])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace(",,", ",4.2,", 1),
        lambda text: text.replace("\n", ",seen\n"),
        lambda text: text + "ask Kim about the oven\n",
        lambda text: text.replace("\n", "\n1", 1),
    ],
    ids=["result", "column", "note", "setting"],
)
def test_whatever_was_typed_into_our_table_stays(command, edit):
    run(*command, "x.csv")
    Path("x.csv").write_text(edit(Path("x.csv").read_text()))
    assert "edited" in refused("x.csv", *command, "x.csv")


def test_what_is_typed_during_the_work_stays(monkeypatch):
    run(*PREDICT, "x.csv")
    monkeypatch.setattr(columns, "count_seen", lambda *_: Path("x.csv").write_text("typed"))
    assert "--force" in run(*PREDICT, "x.csv", status=2).err
    assert Path("x.csv").read_text() == "typed"


def test_another_commands_output_stays():
    run(*SUGGEST, "--out", "runs.csv")
    assert "--force" in refused("runs.csv", *PREDICT, "runs.csv")
    assert "--force" in refused("m.bnn", *FIT, "--report", "m.bnn")


def test_an_empty_file_and_copies_of_our_own_are_replaced():
    Path("x.csv").touch()
    run(*PREDICT, "x.csv")
    Path("copy.csv").write_bytes(Path("x.csv").read_bytes().replace(b"\n", b"\r\n"))
    run("predict", "m.bnn", "t.csv", "--out", "copy.csv")
    assert len(pd.read_csv("copy.csv")) == 20


def test_our_own_file_is_known_without_a_cache(monkeypatch):
    try:
        os.setxattr("t.csv", "user.probe", b"1")
    except (AttributeError, OSError):
        pytest.skip("needs extended attributes")
    monkeypatch.setenv("BNNMIX_CACHE", "t.csv/cache")
    run(*PREDICT, "x.csv")
    run(*PREDICT, "x.csv")


def test_a_model_is_replaced_only_by_one_of_the_same_targets():
    other = ("fit", "t.csv", "--out", "m.bnn", *QUICK, "--target")
    assert "a model of 'y', not of 'a'" in refused("m.bnn", *other, "a")
    assert "--force" in refused("m.bnn", *other, "y", "--target", "a")
    run(*other, "Y", "--ignore", "a")
    assert bm.load("m.bnn").model_.schema.names == ["b"]


@posix
def test_force_never_overwrites_an_input():
    Path("soft.csv").symlink_to("new.csv")
    Path("hard.csv").hardlink_to("new.csv")
    for name in ("new.csv", "soft.csv", "hard.csv", "m.bnn"):
        assert "would overwrite" in refused(name, *PREDICT, name, "--force")
    assert "would overwrite" in refused("x", *FIT, "--out", "x", "--report", "x", "--force")
    with Path("new.csv").open() as table:
        ended = program("predict", "m.bnn", "-", "--out", "new.csv", "--force", stdin=table)
    assert b"would overwrite the file on standard input" in ended.stderr


@posix
def test_modes_are_kept_and_links_are_followed():
    Path("link.csv").symlink_to("x.csv")
    run(*PREDICT, "link.csv")
    model = bm.load("m.bnn")
    for name in ("x.csv", "t.csv"):
        Path(name).chmod(0o640)
    run(*PREDICT, "link.csv", "--above", 1)
    model.save("t.csv")
    assert Path("link.csv").is_symlink()
    assert "p_above_1" in Path("x.csv").read_text()
    assert bm.load("t.csv").target_names_ == ["y"]
    for name in ("x.csv", "t.csv"):
        assert stat.S_IMODE(Path(name).stat().st_mode) == 0o640
        Path(name).chmod(0o444)
    assert "read-only" in refused("link.csv", *PREDICT, "link.csv", "--force")
    with pytest.raises(ValueError, match="read-only"):
        model.save("t.csv")


@posix
def test_a_pipe_is_written_to():
    os.mkfifo("pipe")
    read = []
    reader = threading.Thread(target=lambda: read.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    run(*PREDICT, "pipe")
    reader.join()
    assert read == [run(*PREDICT[:-1]).out]
    assert Path("pipe").is_fifo()


@posix
def test_redirected_standard_output_is_added_to_and_gets_only_the_file():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        assert program(*FIT, "--out", "/dev/stdout", stdout=log).returncode == 0
    first, model = Path("log").read_bytes().split(b"\n", 1)
    Path("x.bnn").write_bytes(model)
    assert first == b"earlier"
    assert bm.load("x.bnn").target_names_ == ["y"]


def test_a_locked_file_is_opened_only_once():
    partials, folder = [], str(Path.cwd())

    def listen(
        event,
        about,
    ):
        if event == "open" and str(about[0]).startswith(folder) and ".partial" in str(about[0]):
            partials.append(str(about[0]))

    sys.addaudithook(listen)
    run(*EXPLAIN, "--out", "x.csv", "--plot", "x.png")
    run(*FIT, "--report", "x.html")
    assert len(partials) == len(set(partials)) == 4

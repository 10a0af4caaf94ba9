"""What reaches the terminal and the disk."""

import errno
import io
import os
import sys

import pytest
from commands import run

from bnnmix.cli.app import main
from bnnmix.runtime import atomic
from bnnmix.tables import CsvWriter, Field, Schema, stream_table

needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x,wood\n1,Дуб\n2,\x1b]0;title\x07a\x9b2J\n4,Дуб\n" + "5,Дуб\n" * 9, "utf-8")
    return path


def test_results_are_utf8_whatever_the_locale(table, monkeypatch):
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    with pytest.raises(SystemExit, match="0"):
        main(["inspect", str(table)])
    assert "Дуб" in out.buffer.getvalue().decode()
    assert out.encoding == "ascii"


def test_escape_codes_reach_a_file_but_not_a_terminal(table):
    assert not set(run("inspect", table).out) & set("\x1b\x07\x9b")
    assert "\x1b" not in run("inspect", "absent\x1b[2J.csv", status=2).err
    (chunk,) = stream_table(table, Schema((Field("x", "number"),)))
    file, terminal = io.StringIO(), io.StringIO()
    terminal.isatty = lambda: True
    for stream in (file, terminal):
        CsvWriter(stream).write(chunk, {})
    assert file.getvalue() == table.read_text("utf-8")
    assert r"2,\x1b]0;title\x07a\x9b2J" in terminal.getvalue()


@needs_full_device
def test_a_full_disk_is_named_with_the_file(table, monkeypatch, capsys):
    with pytest.raises(OSError, match="/dev/full") as error, atomic.replacing("/dev/full") as file:
        file.write(b"x")
    assert error.value.errno == errno.ENOSPC
    with open("/dev/full", "w") as full:
        monkeypatch.setattr(sys, "stdout", full)
        with pytest.raises(SystemExit, match="2"):
            main(["inspect", str(table), "--json"])
    assert "Cannot write standard output" in capsys.readouterr().err


def test_a_killed_runs_partial_file_goes_and_a_live_ones_stays(tmp_path):
    final, other = tmp_path / "m[1].bnn", tmp_path / ".n.bnn.0123abcd.partial"
    for left in (tmp_path / ".m[1].bnn.0123abcd.partial", other):
        left.write_text("half")
    with atomic.replacing(final) as slow:
        slow.write(b"slow")
        with atomic.replacing(final) as quick:
            quick.write(b"quick")
        assert set(tmp_path.iterdir()) == {final, tmp_path / slow.name, other}
    assert final.read_text() == "slow"

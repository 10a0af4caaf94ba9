import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from bnnmix.cli.commands.inspect import inspect

CASES = Path(__file__).parents[1] / "data" / "tables"


def run(*arguments, stdin=None):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)


def test_json_goes_to_standard_output_and_notes_to_standard_error():
    result = run(CASES / "titled.csv", "--json")
    assert json.loads(result.stdout) == {
        "rows": 8,
        "columns": [
            {"name": "span_m", "kind": "number", "missing": 0, "mean": pytest.approx(3.15)},
            {"name": "load_kg", "kind": "number", "missing": 0, "mean": 1301.875},
            {"name": "timber", "kind": "category", "missing": 0},
            {"name": "tested", "kind": "date", "missing": 0},
            {"name": "deflection_mm", "kind": "number", "missing": 0, "mean": 16.275},
        ],
    }
    assert result.stderr.startswith("note: Skipped 2 lines above the table")


def test_the_table_shows_kinds_and_values():
    shown = run(CASES / "clean.csv").stdout
    for text in ("8 rows, 5 columns", "mean 3.15", "Oak, Pine, Épicéa", "2025-01-14 to 2025-04-23"):
        assert text in shown


def test_cells_are_never_markup():
    shown = run("-", stdin="[red]x[/red],y\n[/b],1\n:smile:,2\n\x1b[2Ja,3\n").stdout
    for text in ("[red]x[/red]", "[/b]", ":smile:"):
        assert text in shown
    assert "\x1b" not in shown


def test_options_reach_the_reader():
    text = "a:b:c:d\n1,200:03/04/2025:1:5\n-200:05/06/2025:2:6\n3,400:07/08/2025:1:7\n"
    options = "--delimiter : --decimal , --month-first --missing -200 --categorical c --ignore d"
    result = run("-", *options.split(), "--header", "--encoding", "ascii", stdin=text)
    for shown in ("1.2 to 3.4", "2025-03-04 to 2025-07-08", "1, 2", "you asked for that"):
        assert shown in result.stdout

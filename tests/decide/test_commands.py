import io

import pandas as pd
import pytest
from commands import run

RANGES = ("--range", "celsius=20:90", "--range", "hours=1:8:1", "--range", "solvent=DMF,THF")
QUICK = ("--effort", 0.1, "--jobs", 1)


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str})


@pytest.fixture
def saved(reactor, tmp_path):
    reactor.save(tmp_path / "reactor.bnn")
    return tmp_path / "reactor.bnn"


def test_a_campaign_feeds_on_its_own_sheets(tmp_path):
    sheet, picture = tmp_path / "runs.csv", tmp_path / "runs.png"
    sheet.write_text("celsius,solvent,hours,yield\n")
    runs = table(run("suggest", sheet, "--maximize", "yield", *RANGES, "--count", 12).out)
    assert list(runs) == ["celsius", "solvent", "hours", "yield"]
    assert runs["yield"].isna().all()

    runs.to_csv(sheet, index=False)
    more = table(run("suggest", sheet, "--maximize", "yield", *RANGES, "--count", 2).out)
    for _ in range(2):
        runs["yield"] = runs["celsius"] / 3 + runs["hours"]
        pd.concat([runs, more]).to_csv(sheet, index=False)
        options = ("--where", "celsius <= 80", "--plot", picture, *QUICK)
        result = run("suggest", sheet, "--maximize", "Yield", *RANGES, *options)
        new = table(result.out)
        assert "2 rows with no target as pending" in result.err
        assert "Inputs: 'celsius', 'solvent', 'hours'." in result.err
        assert list(new)[3:] == ["yield", "mean", "std", "q05", "q95", "p_better", "unusual"]
        assert 65 < new["celsius"].max() <= 80
        runs = pd.concat([runs, new], ignore_index=True)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_candidates_come_out_as_typed(saved, tmp_path):
    candidates, pending = tmp_path / "stock.csv", tmp_path / "pending.csv"
    candidates.write_text(
        "id,Celsius,hours,solvent,price\n007,62.0,8,thf,5\n008,62,8,DMF,5\n009,63,8,THF,50\n"
        "010,25,1,DMF,1\n"
    )
    pending.write_text("celsius,hours,solvent\n62,8,DMF\n")
    options = ("--maximize", "yield", "--candidates", candidates, "--count", 2)
    out = run("suggest", saved, *options, "--where", "price < 10", "--pending", pending).out
    assert list(table(out)["id"]) == ["007", "010"]
    assert out.splitlines()[1].startswith("62.0,8,thf,,007,5,")
    assert len(table(run("suggest", *options).out)) == 2


@pytest.mark.parametrize("words", [("FALSE", "TRUE"), ("false", "true"), ("0", "1")])
def test_a_sheet_spells_booleans_as_the_table_does(tmp_path, words):
    rows = [f"{x / 10},{words[x % 2]},{x / 10 + x % 2 + x % 3 / 50}" for x in range(12)]
    (sheet := tmp_path / "runs.csv").write_text("\n".join(["x,stirred,y", *rows]))
    for option, word in ("--where=stirred == false", words[0]), ("--range=stirred=True", words[1]):
        out = run("suggest", sheet, "--maximize", "y", option, *QUICK).out
        assert {line.split(",")[1] for line in out.splitlines()[1:]} == {word}


def test_a_first_sheet_with_booleans():
    options = ("--range", "x=0:1", "--range", "hot=true,false", "--where", "not hot or x < 0.5")
    out = run("suggest", "--maximize", "y", *options, "--count", 8).out
    assert {line.split(",")[1] for line in out.splitlines()[1:]} == {"true", "false"}
    assert table(out).query("hot")["x"].max() < 0.5


def test_predict_takes_a_limit_for_each_target(costed, reactions, tmp_path):
    costed.save(model := tmp_path / "costed.bnn")
    reactions[:4].to_csv(rows := tmp_path / "rows.csv", index=False)
    found = table(
        run("predict", model, rows, "--below", "Cost=25", "--above", "yield=50", "--below", 30).out
    )
    assert [name for name in found if "_p_" in name] == [
        "yield_p_above_50",
        "yield_p_below_30",
        "cost_p_below_25",
        "cost_p_below_30",
    ]
    chances = costed.model_.predict(reactions[:4])[1].cdf(25)
    assert found["cost_p_below_25"].tolist() == pytest.approx(chances, abs=1e-4)
    for limit, message in ("cots=2", "Did you mean 'cost'"), ("cost=", "finite"), ("=2", "finite"):
        assert message in run("predict", model, rows, "--below", limit, status=2).err


def test_propagate_repeats_what_it_read(saved, tmp_path):
    spreads = ("--vary", "celsius=60+-2", "--vary", "hours=3:5", "--at", "solvent=DMF")
    result = run("propagate", saved, *spreads, "--below", 56.5, "--plot", tmp_path / "risk.svg")
    assert "celsius: normal, with mean 60 and standard deviation 2" in result.err
    assert "hours: uniform from 3 to 5" in result.err
    assert "Chance of a value below 56.5: " in result.out
    assert result.out.splitlines()[-2].startswith("hours")
    assert (tmp_path / "risk.svg").exists()


def test_explain_adds_up(saved, reactor, reactions, tmp_path):
    reactions[:3].to_csv(tmp_path / "rows.csv", index=False)
    out = run(
        "explain", saved, tmp_path / "rows.csv", "--row", 2, "--plot", tmp_path / "why.png"
    ).out
    found = table(out)
    total = found[["baseline", "from_celsius", "from_hours", "from_solvent"]].sum(axis=1)
    assert total.tolist() == pytest.approx(reactor.predict(reactions[1:2]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("suggest",), "Give each target one goal"),
        (("suggest", "--maximize", "yield", "--range", "celsius=20-90"), "Give LOW:HIGH"),
        (("suggest", "--maximize", "yield", "--where", "hours > 99"), "impossible"),
        (("suggest", "--maximize", "yield", "--plot", "x.doc"), "ends in .png"),
        (("propagate", "--vary", "celsius=60"), "fix it with --at"),
        (("propagate", "--at", "celsius=hot"), "is not a number"),
        (("propagate", "--at", "hours=2", "--vary", "Hours=1:2"), "named twice"),
    ],
)
def test_bad_options_are_explained(saved, arguments, message):
    assert message in run(arguments[0], saved, *arguments[1:], status=2).err

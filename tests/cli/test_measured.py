"""Run-outs, limits, error bars, steps, bounds and batches, from the table to the predictions."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import stats

import bnnmix as bm
from bnnmix.assess import evaluation
from bnnmix.cli.modelling import Modelling
from bnnmix.fitting.scores import number_scores, summary
from bnnmix.tables import ReadOptions

SHORT = ("--effort", 0.25)
TABLE = """load,lot,status,life,lead
1.5,03,Running,900,<5
2.5,3.0,failed,410,7 ± 0.5
3.5,7,,,>20
4.5,7,suspended,95,≤6
5.5,3,failed,60,9
"""


def task_of(tmp_path, targets, above=None, below=None, group=None, **more):
    (tmp_path / "t.csv").write_text(TABLE, "utf-8")
    modelling = Modelling(
        group=group and [group], censored_above=above, censored_below=below, **more
    )
    return modelling.read(str(tmp_path / "t.csv"), ReadOptions(), targets)[1]


def predicted(model, table, *options):
    result = run("predict", model, table, *options)
    return pd.read_csv(io.StringIO(result.out)), result.err


def test_status_columns_and_cells_become_flags_and_no_inputs(tmp_path):
    task = task_of(tmp_path, ["life"], ["STATUS=running", "status=suspended"], group="lot")
    assert task.y.index.tolist() == [2, 3, 5, 6]
    assert task.censored.tolist() == [[2], [0], [2], [0]]
    assert not {"status", "lot"} & set(task.X)
    assert evaluation.units(task).tolist() == [0, 0, 1, 0]
    assert task.take(np.array([2])).censored.tolist() == [[2]]

    task = task_of(tmp_path, ["life", "lead"], below=["life:status=failed"])
    assert task.censored.T.tolist() == [[0, -1, 0, 0, -1], [-2, 0, 2, -1, 0]]
    assert task.y_std.T.tolist() == [[0] * 5, [0, 0.5, 0, 0, 0]]


@pytest.mark.parametrize(
    ("bounds", "step", "expected"),
    [
        ("0,", "1", ((0, None), 1)),
        (" ,1e2", "auto", ((None, 100), "auto")),
        ("-5,5", "None", ((-5, 5), None)),
        ("none", "0.5", (None, 0.5)),
    ],
)
def test_bounds_and_steps_as_typed(bounds, step, expected, tmp_path):
    task = task_of(tmp_path, ["life"])
    model = Modelling(bounds=bounds, step=step, smooth=True).settings(task)
    assert (model.bounds, model.step, model.smooth) == (*expected, True)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit --target life --censored-above status", "takes COLUMN=VALUE"),
        ("fit --target life --censored-above status=runing", "holds 'Running', 'failed'"),
        ("fit --target life --censored-above state=running", "Did you mean 'status'"),
        ("fit --target life --target lead --censored-above status=running", "life:status=running"),
        ("fit --target lead --censored-above status=running", "line 2, 'lead' is marked as both"),
        ("fit --target life --censored-above lot=3 --group lot", "named twice"),
        ("fit --target lead --error load", "after ± already"),
        ("fit --target lead --method infinite", "cannot model censored"),
        ("fit --target status --censored-above lot=3", "the task is classes"),
        ("fit --target status --step 1", "--step applies to regression"),
        ("fit --target life --bounds 5", "LOW,HIGH"),
        ("fit --target life --bounds 9,1", "LOW,HIGH"),
        ("fit --target life --bounds 0,500", "within the bounds"),
        ("fit --target life --step 0", "--step takes a positive"),
        ("fit --target life --transform logit", "line 2 has 900"),
        ("widths --target lead", "plain numbers"),
    ],
)
def test_what_cannot_be_meant_is_refused(command, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(TABLE, "utf-8")
    name, *options = command.split()
    assert words in run(name, "t.csv", *options, status=2).err.split("error: ")[1]


def test_counts_below_a_limit_need_no_option(tmp_path, rng):
    x = rng.uniform(0, 1, 160).round(3)
    counts = np.maximum(np.round(2 + 5 * x + 1.5 * rng.normal(size=160)), 0).astype(int)
    cells = np.where(counts < 5, "<5", counts.astype(str))
    table, model = tmp_path / "t.csv", tmp_path / "m.bnn"
    pd.DataFrame({"x": x, "flaws": cells}).to_csv(table, index=False)
    said = run("fit", table, "--target", "flaws", "--out", model, "--no-data", *SHORT).err
    assert "steps of 1" in said
    found, _ = predicted(model, table, "--below", 4)
    assert found["p_below_4"].mean() == pytest.approx(np.mean(counts < 5), abs=0.08)
    assert (found[["q05", "q50", "q95"]].dtypes == np.int64).all()
    with pytest.raises(ValueError, match="training rows"):
        bm.load(model).model_.training_rows("this")


def test_predict_uses_a_column_of_batches_if_it_is_there(tmp_path, rng):
    lot, x = np.arange(96) % 12, rng.uniform(0, 1, 96).round(3)
    levels = np.linspace(-3, 3, 12)
    y = (x + levels[lot] + 0.2 * rng.normal(size=96)).round(3)
    table, model, new = tmp_path / "t.csv", tmp_path / "m.bnn", tmp_path / "new.csv"
    pd.DataFrame({"lot": lot, "x": x, "y": y}).to_csv(table, index=False)
    run("fit", table, "--target", "y", "--group", "lot", "--out", model, *SHORT)

    new.write_text("x,Lot\n0.5,1\n0.5,1.0\n0.5,01\n0.5,99\n0.5,\n")
    found, said = predicted(model, new)
    np.testing.assert_allclose(found["mean"][:3], 0.5 + levels[1], atol=0.35)
    assert found["std"][:3].max() < 0.5 < 1.3 < found["std"][3:].min()
    assert "In 3 of 5 rows" in said
    new.write_text("x\n0.5\n")
    alone, said = predicted(model, new)
    assert alone["std"][0] == pytest.approx(found["std"][4], rel=1e-3)
    assert "for a new batch" in said


@pytest.mark.parametrize(("target", "method"), [("life", "smc"), ("status", "exact")])
def test_a_note_says_when_batches_only_govern_the_split(target, method, tmp_path, capsys):
    task = task_of(tmp_path, [target], group="lot", method=method)
    assert "no model of batches" in capsys.readouterr().err
    assert "no model of batches" in task.notes[-1]


def test_evaluate_scores_a_run_out_by_its_probability(tmp_path, rng):
    x = rng.uniform(0, 1, 100).round(3)
    life = np.exp(2 * x + 0.3 * rng.normal(size=100)).round(3)
    frame = pd.DataFrame({"x": x, "out": (life > 3).astype(int), "life": np.minimum(life, 3)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    options = ("--censored-above", "out=1", "--transform", "log", "--splits", 1, "--json", *SHORT)
    result = run("evaluate", tmp_path / "t.csv", "--target", "life", *options)
    train, test = (frame.iloc[rows] for rows in next(evaluation.standard_splits(100, 1, x)))
    model = bm.BNNRegressor(transform="log", effort=SHORT[1])
    dist = model.fit(train[["x"]], train["life"], censored=train["out"]).predict_dist(test[["x"]])
    assert test["out"].any()
    expected = np.where(test["out"], dist.logsf(3), dist.logpdf(test["life"])).mean()
    assert json.loads(result.out)["log_likelihood"] == pytest.approx(expected, abs=1e-4)
    assert "lower limits" in result.err


def test_scores_of_censored_rows_never_exceed_those_of_the_true_values(rng):
    means = rng.normal(size=4000)
    dist, y = bm.Mixture([1], means[:, None], np.ones((4000, 1))), rng.normal(means)
    whole = summary(number_scores(dist, pd.Series(y), np.zeros(4000), 0))
    cut = summary(number_scores(dist, pd.Series(np.minimum(y, 0.3)), 1 * (y > 0.3), 0))
    expected = np.where(y > 0.3, stats.norm.logsf(0.3, means), stats.norm.logpdf(y, means))
    assert cut["log_likelihood"] == pytest.approx(expected.mean())
    assert cut["coverage_90"] == pytest.approx(0.9, abs=0.02)
    assert 0.5 * whole["rmse"] < cut["rmse"] < whole["rmse"]
    assert 0.5 * whole["crps"] < cut["crps"] < whole["crps"]


def test_replicates_share_a_unit():
    inputs = np.array([1, 2, 1, 3, 2])
    assert evaluation.units_of(inputs).tolist() == [0, 1, 0, 2, 1]
    assert evaluation.units_of(inputs[:3]).tolist() == [0, 1, 2]

"""The page's script, driven as a reader would, against Python's predictions."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from commands import run
from pages import FRACTIONS, HOSTILE, LEVELS, check_numbers, reported, set_to, shown_setting, value

from bnnmix.report.packing import pack


def test_the_page_predicts_as_python_does(visit, recipes):
    model, path = recipes
    page = visit(path)
    assert "within the data" in page.inner_text(".status")
    check_numbers(page, model)
    for setting in (
        {"sand": 70, HOSTILE: "pine"},
        {"day": "2025-07-19", "dose": None, HOSTILE: "__proto__"},
        {"clay": 2, "dose": 12.5},
        {"day": "2031-02-01", "dose": 9000},
    ):
        set_to(page, setting)
        check_numbers(page, model)
    assert "was only tried from" in page.inner_text(".status")


def test_fractions_keep_adding_up_by_keyboard(visit, recipes):
    model, path = recipes
    page = visit(path)
    before = shown_setting(page, model)[FRACTIONS].astype(float).iloc[0]
    for key in ("PageUp", "ArrowRight"):
        page.get_by_label("sand, slider").press(key)
    after = shown_setting(page, model)[FRACTIONS].astype(float).iloc[0]
    assert after["sand"] > before["sand"] + 3
    assert after.sum() == pytest.approx(100, abs=0.02)
    assert after["clay"] / after["lime"] == pytest.approx(before["clay"] / before["lime"], rel=0.01)

    page.get_by_label("Hold sand").press("Space")
    page.get_by_label("clay, slider").press("End")
    held = shown_setting(page, model)[FRACTIONS].astype(float).iloc[0]
    assert list(held) == pytest.approx([after["sand"], 100 - after["sand"], 0], abs=0.02)
    page.get_by_label("Hold sand").press("Space")
    page.get_by_role("button", name="Back to the start").press("Enter")
    assert shown_setting(page, model)[FRACTIONS].astype(float).iloc[0].equals(before)


def test_curves_follow_the_other_inputs_and_names_stay_text(visit, recipes):
    page, heights = visit(recipes[1]), []
    for level in LEVELS[::2]:
        set_to(page, {HOSTILE: level})
        page.wait_for_selector("#profiler[aria-busy=false]")
        line = page.get_by_role("group", name="sand", exact=True).locator(".line")
        heights.append(np.array(re.findall(r",([\d.]+)", line.get_attribute("d")), float))
    oak, pine = heights
    assert oak[0] > oak[-1] + 20  # up the page is down in SVG
    assert pine.mean() < oak.mean() - 2
    assert page.locator(".input:has(.band)").count() == 6
    assert page.locator("b, img[src=x]").count() == 0
    assert HOSTILE in page.inner_text("#profiler")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_run_outs_batches_and_error_bars_on_a_log_scale(visit, tmp_path, rng):
    lot, stress = np.arange(90) % 10, rng.uniform(1, 3, 90)
    heat = stress + rng.normal(0, 0.1, 90)
    life = np.exp(9 - 2 * stress + rng.normal(0, 0.6, 10)[lot] + rng.normal(0, 0.2, 90))
    table = pd.DataFrame({"stress": stress, "heat": heat, "lot": lot, "bar": 0.1 * life})
    table["life"] = [">600" if hours > 600 else hours for hours in life]
    options = ("--target", "life", "--transform", "log", "--group", "lot", "--error", "bar")
    model, path = reported(tmp_path, table, *options)
    page = visit(path)
    assert "is a run-out" in page.inner_text("#accuracy")
    assert "each batch" in page.inner_text("#accuracy")
    for setting in ({"stress": 2.5, "heat": 2.5}, {"stress": 1.1, "heat": 2.9}):
        set_to(page, setting)
        check_numbers(page, model)
    assert "Outside the data" in page.inner_text(".status")


def test_class_probabilities_match_and_can_be_left_out(visit, tmp_path, rng):
    table = pd.DataFrame(rng.normal(size=(90, 2)), columns=["u", "v"])
    table["wood"] = np.array(LEVELS)[np.digitize(table["u"] + rng.normal(0, 0.5, 90), [-0.5, 0.5])]
    model, path = reported(tmp_path, table, "--target", "wood")
    page = visit(path)
    for u in (-0.6, 0.2, 1.5):
        set_to(page, {"u": u})
        assert page.locator(".class .name").all_inner_texts() == list(model.classes_)
        shown = [value(text) / 100 for text in page.locator(".class strong").all_inner_texts()]
        assert shown == pytest.approx(model.predict_proba(shown_setting(page, model))[0], abs=0.02)
    run("report", tmp_path / "m.bnn", "--no-profiler", "--out", path)
    assert "<script" not in path.read_text("utf-8")


def test_a_model_is_rounded_no_further_than_its_noise_allows(recipes):
    model = recipes[0]
    fitted, probes = (
        model.posterior_.members(slice(None)),
        model.network_inputs(model.model_.rows.X),
    )
    noisy = pack(fitted, probes[:9], np.full(2, 100.0), 10**7)
    certain = fitted.readout._replace(scale=1e-4 * fitted.readout.scale)
    quiet = replace(fitted, readout=certain, noise_head=None, noise_var=0 * fitted.noise_var)[:1]
    assert noisy["layers"][0]["bits"] == 8
    assert pack(quiet, probes[:9], np.zeros(2), 10**7)["layers"][0]["bits"] == 32
    assert pack(fitted, probes[:9], np.zeros(2), 10**4) is None


def test_a_trend_and_directions_hold_on_the_page(visit, tmp_path, rng):
    table = pd.DataFrame({"volts": 10 ** rng.uniform(0, 2, 40), "heat": rng.uniform(20, 80, 40)})
    table["wood"] = LEVELS[:2] * 20
    # The data denies the direction of heat, so the projection has work to do.
    signal = 9 - np.log(table["volts"]) + np.sin(table["heat"] / 8)
    table["life"] = np.exp(signal + rng.normal(0, 0.3, 40))
    terms = ("--trend", "log(volts)", "--trend", "(wood == '__proto__') * sqrt(heat)")
    options = ("--target", "life", "--transform", "log", "--decreasing", "volts,heat", *terms)
    model, path = reported(tmp_path, table, *options)
    page = visit(path)
    assert "log(life) = " in page.inner_text("#told")
    assert "only falls with volts and heat" in page.inner_text("#told")
    for setting in ({"heat": 62}, {"volts": 0.3, "wood": LEVELS[1]}, {"heat": 95, "volts": 150}):
        set_to(page, setting)
        check_numbers(page, model)


def test_a_direction_of_two_classes_holds_on_the_page(visit, tmp_path, rng):
    table = pd.DataFrame({"u": rng.normal(size=90)})
    table["kind"] = np.where(abs(table["u"]) + rng.normal(0, 0.3, 90) > 0.7, "out", "in")
    model, path = reported(tmp_path, table, "--target", "kind", "--increasing", "u")
    page = visit(path)
    for u in (-1.5, 0.7):
        set_to(page, {"u": u})
        shown = [value(text) / 100 for text in page.locator(".class strong").all_inner_texts()]
        assert shown == pytest.approx(model.predict_proba(shown_setting(page, model))[0], abs=0.02)


def test_a_class_s_chance_lies_within_its_range(visit, tmp_path, rng):
    table = pd.DataFrame({"u": rng.normal(size=60), "v": rng.normal(size=60)})
    table["kind"] = np.where(table["u"] > 0, "out", "in")
    page = visit(reported(tmp_path, table, "--target", "kind")[1])
    for u in (-3, -1, 0.3, 1, 2):
        set_to(page, {"u": u})
        for row in page.locator(".class").all_inner_texts():
            chance, *ends = map(float, re.findall(r"([\d.]+) %", row))
            assert not ends or ends[0] <= chance <= ends[1]
    set_to(page, {"u": 0, "v": 400})
    assert "cannot tell" in page.inner_text(".summary")

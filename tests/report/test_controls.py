"""What the page shows is what it predicts, however it is typed in, printed or reloaded."""

import numpy as np
import pandas as pd
import pytest
from pages import (
    FRACTIONS,
    HOSTILE,
    check_numbers,
    control,
    reported,
    set_to,
    shown_setting,
    value,
)

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")


@pytest.fixture
def mixed(visit, recipes):
    return visit(recipes[1]), recipes[0]


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """Eighteen inputs and batches, with two targets whose noises move together."""
    rng, rows = np.random.default_rng(1), 160
    table = pd.DataFrame(rng.uniform(0, 1, (rows, 18)).round(3)).add_prefix("x")
    shared = rng.normal(0, 0.15, rows)
    table["lot"] = np.arange(rows) % 16
    table["rise"] = 2 * table["x0"] + shared + rng.normal(0, 0.04, rows)
    table["cost"] = table["x0"] + 2 * table["x1"] + shared + rng.normal(0, 0.04, rows)
    options = ("--target", "rise", "--target", "cost", "--group", "lot", "--transform", "none")
    return reported(tmp_path_factory.mktemp("linked"), table, *options, "--effort", 0.15)


def fractions(page, model):
    return list(shown_setting(page, model)[FRACTIONS].astype(float).iloc[0])


def card(page, name):
    return page.get_by_role("group", name=name, exact=True)


def settled(page):
    page.wait_for_selector(".search[aria-busy=false]")
    page.wait_for_selector("#profiler[aria-busy=false]")


def test_a_fraction_that_cannot_be_reached_shows_what_is_predicted_and_why(mixed):
    page, model = mixed
    set_to(page, {"sand": 20})
    page.get_by_label("Hold sand").check()
    set_to(page, {"clay": 90})
    control(page, "clay").blur()
    assert fractions(page, model) == [20, 80, 0]
    assert "sand is held" in card(page, "clay").locator(".note").inner_text()
    check_numbers(page, model)


def test_a_slider_goes_to_its_end_and_back_to_the_start(mixed):
    page, model = mixed
    before, slider = fractions(page, model), page.get_by_label("sand, slider")
    home = slider.input_value()
    set_to(page, {"sand": 100})
    assert fractions(page, model) == [100, 0, 0]
    slider.fill(home)
    assert fractions(page, model) == pytest.approx(before, abs=0.01)


def test_a_box_steps_on_its_own_scale_ignores_the_wheel_and_takes_a_comma(visit, linked):
    page = visit(linked[1])
    box = control(page, "x0")
    box.fill("0,5")
    assert card(page, "x0").locator(".note").inner_text() == "Read as 0.5."
    with_comma = page.locator(".middle").first.inner_text()
    box.hover()
    page.mouse.wheel(0, 100)
    box.press("ArrowUp")
    assert box.input_value() == "0.51"
    box.fill("0.5")
    assert page.locator(".middle").first.inner_text() == with_comma
    box.fill("0.5x")
    assert "still for 0.5" in card(page, "x0").locator(".note").inner_text()
    box.blur()
    assert box.input_value() == "0.5"


def test_what_lies_beyond_an_axis_is_not_drawn_at_its_edge(mixed):
    page, _ = mixed
    page.get_by_label("strength at most").fill("12,000")
    set_to(page, {"day": "2031-02-01"})
    settled(page)
    assert page.locator(".limit").count() == 0
    assert page.locator(".detail .away").text_content() == "limit 12000 →"
    assert "2031-02-01" in card(page, "day").locator("svg").first.text_content()
    page.get_by_role("button", name="Back to the start").click()
    settled(page)
    cut = page.eval_on_selector_all(
        ".input:has(path.band)",
        """cards => cards.filter(card => card.querySelector("path.band").getBBox().y < 5.9
            && !card.textContent.includes("goes higher")).length""",
    )
    assert cut == 0


def test_a_reload_keeps_the_setting_the_limits_and_the_holds(mixed):
    page, model = mixed
    set_to(page, {"sand": 61.5, HOSTILE: "pine", "day": "2025-07-19", "dose": None})
    page.get_by_label("Hold clay").check()
    page.get_by_label("cracks at most").fill("3")
    page.get_by_role("link", name="What matters").click()
    page.wait_for_function("() => location.hash.includes('=')")
    before = shown_setting(page, model), page.inner_text(".summary")
    page.reload()
    pd.testing.assert_frame_equal(shown_setting(page, model), before[0])
    assert page.inner_text(".summary") == before[1]
    assert page.get_by_label("Hold clay").is_checked()


def test_a_phone_keeps_the_chance_in_sight_and_a_printer_gets_every_digit(mixed, browser):
    page, _ = mixed
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_label("strength at least").fill("1234.56789")
    page.locator(".input").last.scroll_into_view_if_needed()
    assert 0 <= page.locator(".passing").bounding_box()["y"] < 300
    if browser.browser_type.name == "chromium":  # Firefox cannot be told to print
        page.emulate_media(media="print")
        assert "1234.56789" in page.inner_text("#profiler")


def test_the_chance_of_passing_every_limit_is_that_of_propagate(visit, linked):
    model, page = linked[0], visit(linked[1])
    row = shown_setting(page, model).astype(float)
    rise, cost = (float(dist.ppf(0.5)[0]) for dist in model.predict_dist(row))
    page.get_by_label("rise at least").fill(repr(rise))
    page.get_by_label("cost at most").fill(repr(cost))
    specs = {"rise": (rise, None), "cost": (None, cost)}
    expected = 1 - bm.propagate(model, row.iloc[0].to_dict(), specs=specs).probability
    assert expected < 0.22  # independent targets would pass a quarter of the time
    assert value(page.inner_text(".passing strong")) / 100 == pytest.approx(expected, abs=0.035)
    page.get_by_text("3 more inputs").click()
    page.locator(".input").last.scroll_into_view_if_needed()
    page.locator(".input").last.locator(".line").wait_for(state="attached")


def test_the_search_finds_a_planted_window_and_respects_a_hold(visit, linked):
    model, page = linked[0], visit(linked[1])
    page.get_by_label("rise at least").fill("1.2")
    page.get_by_label("cost at most").fill("2")
    page.get_by_text("3 more inputs").click()  # x5 does nothing, so it may rank anywhere
    set_to(page, {"x5": 0.42})
    page.get_by_label("Hold x5").check()
    page.get_by_role("button", name="Find the best setting").click()
    settled(page)
    best = shown_setting(page, model).astype(float).iloc[0]
    assert (2 * best["x0"] > 1.45, best["x0"] + 2 * best["x1"] < 1.7, best["x5"]) == (1, 1, 0.42)
    assert value(page.inner_text(".passing strong")) > 90
    assert "within the data" in page.inner_text(".status")
    check_numbers(page, model)


def test_a_prediction_that_rests_on_run_outs_says_so(visit, tmp_path, rng):
    heat = np.repeat([150, 170, 190, 220], 10)
    life = np.exp(16 - heat / 22 + rng.normal(0, 0.2, 40)).round()
    table = pd.DataFrame({"heat": heat, "life": np.where(life > 5000, ">5000", life.astype(str))})
    page = visit(reported(tmp_path, table, "--target", "life", "--transform", "log")[1])
    for setting, said in ((150, True), (190, False)):
        set_to(page, {"heat": setting})
        assert ("stopped before the end" in page.inner_text(".summary")) == said

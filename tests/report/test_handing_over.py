"""What a colleague with only a browser does with the page."""

import itertools

import numpy as np
import pandas as pd
import pytest
from commands import run
from pages import FRACTIONS, HOSTILE, control, reported, set_to, shown_setting

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
TARGETS = ["wear", "grip", "stretch", "hardness"]


@pytest.fixture(scope="module")
def composite(tmp_path_factory):
    rng, axial = np.random.default_rng(0), 1.633 * np.r_[np.eye(3), -np.eye(3)]
    X = np.r_[list(itertools.product([-1, 1], repeat=3)), axial, np.zeros((6, 3))]
    table = pd.DataFrame(X, columns=[*"abc"])
    for name, signs in zip(TARGETS, itertools.product([1, -1], repeat=2), strict=True):
        table[name] = (50 + 5 * X @ [1, *signs] + rng.normal(0, 1, 20)).round(2)
    targets = itertools.chain(*(("--target", name) for name in TARGETS))
    return reported(tmp_path_factory.mktemp("composite"), table, *targets, "--effort", 0.2)


def predicted(page, tmp_path, **reading):
    page.wait_for_selector(".batch[aria-busy=false] button:enabled")
    with page.expect_download() as saving:
        page.get_by_text("Save them as CSV").click()
    saving.value.save_as(tmp_path / "saved.csv")
    return pd.read_csv(tmp_path / "saved.csv", encoding="utf-8-sig", **reading)


def paste(page, text):
    page.get_by_text("Predict your own rows").click()
    page.get_by_label("Rows to predict").fill(text)


def search(page, aim):
    page.get_by_label("Aim", exact=True).select_option(label=aim)
    page.get_by_text("Find the best setting").click()
    page.wait_for_selector(".search[aria-busy=false]")
    return page.inner_text(".search p")


def test_pasted_rows_agree_with_predict_and_text_stays_text(visit, recipes, tmp_path):
    page, folder = visit(recipes[1]), recipes[1].parent
    rows = pd.read_csv(folder / "t.csv", dtype=str).iloc[2:14, :-2]
    rows["remark"] = ["=1+1", 'a "b"\tc\nd', "007"] * 4
    rows.loc[5, "day"] = "2035-01-01"
    rows.to_csv(tmp_path / "new.csv", index=False)
    asked = ("--quantiles", "0.05,0.5,0.95", "--above", "strength=1200")
    run("predict", folder / "m.bnn", tmp_path / "new.csv", *asked, "--out", tmp_path / "p.csv")
    expected = pd.read_csv(tmp_path / "p.csv")
    paste(page, rows.to_csv(sep="\t", index=False))
    page.get_by_label("strength at least").fill("1200")
    found = predicted(page, tmp_path)
    width = expected["strength_q95"] - expected["strength_q05"]
    for name in ("strength_q05", "strength_q50", "strength_q95"):
        np.testing.assert_array_less((found[name] - expected[name]).abs(), 0.05 * width)
    np.testing.assert_allclose(found["p_pass"], expected["strength_p_above_1200"], atol=0.02)
    assert found["unusual"].tolist() == expected["unusual"].tolist()
    assert found["unusual"][3] == 1
    assert found["remark"].tolist()[:3] == ["'=1+1", 'a "b"\tc\nd', "007"]
    assert HOSTILE in page.inner_text(".batch th >> nth=3")


def test_a_file_from_excel_opens_and_a_bad_row_costs_only_itself(visit, composite, tmp_path):
    page = visit(composite[1])
    paste(page, "a,b\n1,1")
    page.wait_for_selector("text=lacks c.")
    text = "Güte;C;B;A\r\nweiß;0,5;0;0\r\nx;high;0;0\r\ny;1,633;1,633;1,633\r\n"
    (tmp_path / "new.csv").write_bytes(text.encode("cp1252"))
    page.get_by_label("Or open a CSV file").set_input_files(tmp_path / "new.csv")
    found = predicted(page, tmp_path, sep=";", decimal=",")
    assert found["Güte"][0] == "weiß"
    assert found["wear_q50"][0] == pytest.approx(52.5, abs=1.5)
    assert found["note"][1] == "c must be a plain number"
    np.testing.assert_array_equal(found["unusual"], [0, np.nan, 1])
    page.get_by_text("Copy the predictions").click()
    page.get_by_label("Rows to predict").press("Control+a")
    page.get_by_label("Rows to predict").press("Control+v")
    assert page.get_by_label("Rows to predict").input_value().startswith("Güte\tC\tB\tA\twear_q05")


def test_a_designs_far_corners_are_outside_and_its_cube_is_not(composite, rng):
    corners = 1.633 * np.array(list(itertools.product([-1, 1], repeat=3)))
    assert composite[0].unusual(pd.DataFrame(corners, columns=[*"abc"])).all()
    assert (
        not composite[0].unusual(pd.DataFrame(rng.uniform(-1, 1, (200, 3)), columns=[*"abc"])).any()
    )


def test_the_search_says_when_it_cannot_pass_or_stay_within_the_data(visit, composite):
    page = visit(composite[1])
    set_to(page, {"a": 1.6})
    page.get_by_label("Hold a").check()
    assert "best setting found" in search(page, "the highest wear")
    assert not composite[0].unusual(shown_setting(page, composite[0]))[0]
    page.get_by_label("wear at least").fill("500")
    assert "No setting was found that is likely" in search(page, "the best chance of passing")
    set_to(page, {"a": 5})
    assert "cannot stay within the data" in search(page, "the highest wear")


def test_the_joint_chance_stays_in_sight_and_equal_verdicts_are_one(visit, composite):
    page = visit(composite[1])
    for name in TARGETS:
        page.get_by_label(f"{name} at least").fill("48")
    for selector in (".passing", ".status"):
        assert page.locator(selector).evaluate(
            "node => { const box = node.getBoundingClientRect();"
            " return node.contains(document.elementFromPoint(box.x + 5, box.y + 5)); }"
        )
    assert "hardness alone" in page.inner_text(".chance >> nth=3")
    assert page.locator(".verdict.care").count() == 1
    assert page.inner_text(".verdict.care").count("only a rough check") == 1
    assert "F =" in page.inner_text("#details")
    assert "F =" not in page.inner_text("#accuracy")


def test_controls_keep_what_the_reader_chose(visit, composite):
    page = visit(composite[1])
    set_to(page, {"a": 4, "b": 1})
    slider = page.get_by_label("a, slider")
    assert slider.input_value() == slider.get_attribute("max")
    assert int(slider.get_attribute("max")) > 2 * int(
        page.get_by_label("b, slider").get_attribute("max")
    )
    page.get_by_label("Hold a").check()
    page.get_by_text("Back to the start").click()
    assert [control(page, name).input_value() for name in "ab"] == ["4", "0"]
    page.get_by_label("Curves show").select_option("grip")
    page.get_by_label("Aim", exact=True).select_option("the lowest wear")
    page.reload()
    assert page.get_by_label("Curves show").input_value() == "grip"
    assert page.get_by_label("Aim", exact=True).input_value() == "the lowest wear"


def test_a_fractions_box_is_not_rewritten_while_it_is_typed_in(visit, recipes):
    page = visit(recipes[1])
    set_to(page, {FRACTIONS[0]: 30})
    page.get_by_label(f"Hold {FRACTIONS[0]}").check()
    (box := control(page, FRACTIONS[1])).clear()
    box.press_sequentially("90.5")
    assert box.input_value() == "90.5"
    box.blur()
    assert box.input_value() == "70"


def test_findings_fit_a_phone_and_limits_print_with_their_labels(visit, composite):
    page = visit(composite[1])
    page.set_viewport_size({"width": 360, "height": 700})
    box = (
        page.locator(".words td", has_text="cannot tell")
        .or_(page.locator(".words td", has_text="real"))
        .first.bounding_box()
    )
    assert box["x"] + box["width"] < 360
    page.get_by_label("wear at least").fill("48")
    page.emulate_media(media="print")
    assert page.inner_text(".limits >> nth=0").split() == ["Lower", "limit", "48", "Upper", "limit"]

"""Making a report, and reading its live model as a reader would."""

import re

import numpy as np
import pandas as pd
import pytest
from commands import run

import bnnmix

HOSTILE = "</script><img src=x onerror=alert(1)>"
LEVELS = ["<b>oak</b>", "__proto__", "pine"]
FRACTIONS = ["sand", "clay", "lime"]


def reported(folder, table, *options):
    table.to_csv(folder / "t.csv", index=False)
    files = ("--out", folder / "m.bnn", "--report", folder / "r.html")
    run("fit", folder / "t.csv", "--effort", 0.05, *files, *options)
    return bnnmix.load(folder / "m.bnn"), folder / "r.html"


def value(text):
    return float(re.sub(r"[^\d.-]", "", text.replace("−", "-")))


def control(page, name):
    return page.get_by_role("group", name=name, exact=True).locator(".head :is(input, select)")


def set_to(page, setting):
    for name, chosen in setting.items():
        if isinstance(chosen, str) and name != "day":
            control(page, name).select_option(label=chosen)
        else:
            control(page, name).fill("" if chosen is None else str(chosen))


def shown_setting(page, model):
    """What the controls say, as a row for Python."""
    texts = page.eval_on_selector_all(
        ".head :is(input, select)",
        "all => all.map(box => [box.ariaLabel, box.selectedOptions?.[0].text ?? box.value])",
    )
    return pd.DataFrame([{name: text or None for name, text in texts}])[model.model_.schema.names]


def check_numbers(page, model):
    row = shown_setting(page, model)
    dists = model.predict_dist(row)
    dists = dists if isinstance(dists, list) else [dists]
    for k, (name, dist) in enumerate(zip(model.target_names_, dists, strict=True)):
        answer = page.locator(".answer").nth(k)
        shown = [value(answer.locator(f".{end}").inner_text()) for end in ("low", "middle", "high")]
        levels = np.array([0.05, 0.5, 0.95])
        # On a grid, a quantile jumps a whole step for the least change in its level.
        least, most = (dist.quantiles(levels + slack)[:, 0] for slack in (-0.003, 0.003))
        if not dist.support.step:
            least = most = dist.quantiles(levels)[:, 0]
        margin = 0.03 * (most[2] - least[0])
        assert np.all((least - margin <= shown) & (shown <= most + margin)), (shown, least, most)

        low, high = dist.quantiles([0.3, 0.8])[:, 0]
        page.get_by_label(f"{name} at least").fill(repr(float(low)))
        page.get_by_label(f"{name} at most").fill(repr(float(high)))
        passing = dist.cdf(high) - dist.cdf(low - 1e-4 * (dist.support.step or 1e-6))
        chance = value(page.locator(".chance strong").nth(k).inner_text()) / 100
        assert chance == pytest.approx(passing[0], abs=0.02)
    assert ("Outside the data" in page.inner_text(".status")) >= model.unusual(row)[0]

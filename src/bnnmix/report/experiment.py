"""The report's words on a designed experiment: its effects, replicates and next runs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from bnnmix.decide.effects.picture import draw_effects
from bnnmix.decide.effects.table import REAL, UNSURE
from bnnmix.fitting.inputs.factors import factors_of
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.report.baselines import quadratic_columns
from bnnmix.report.pages import picture
from bnnmix.report.parts import Part
from bnnmix.report.writing import number, percent, series

_MISFIT = 0.05
_SCALES = {None: "", "log": "the natural logarithm of ", "logit": "the natural log-odds of "}


def effects_part(table: pd.DataFrame, target: str, prefix: str) -> Part:
    step = (table["high"] - table["low"]).median() / 20 or None
    ordered = table.iloc[np.argsort(-table["effect"].abs().to_numpy(), kind="stable")]
    effect, low, high = (ordered[key].map(lambda x: number(x, step)) for key in list(table)[:3])
    columns = {
        "finding": ordered["finding"],
        "effect": effect,
        "90 % interval": low + " to " + high,
    }
    columns["chance that it is in"] = ordered["chance"].map(percent)
    shown = pd.DataFrame(columns).join(ordered[["coding", "aliases"]]).reset_index()
    text = (
        f"An input's effect is the change in {target} from its low level to its high one. a:b is "
        "half the change in a's effect as b does the same, and a^2 is twice the height of the "
        "ends above the middle. Each interval is for the term's size if it is in the model at all."
    )
    if table["coding"].str.contains("Cox").any():
        text += (
            " As a fraction rises, the others keep their ratios. For two fractions, a:b is how far "
            "their even blend lies above the mean of their extremes."
        )
    text += " An effect includes those of its aliases." * bool((table["aliases"] != "").any())
    drawn = picture("The largest effects. Grey may be chance.", draw_effects, table, target)
    used = shown.loc[:, (shown != "").any()]
    return Part(f"{prefix}Effects", text=text, table=used, wordy=True, pictures=[drawn])


def with_effects(ranking: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """An input is real just if one of its terms is, so that the two agree."""
    real = ranking.index.isin([name for term in real_terms(table) for name in term])
    return ranking.assign(finding=np.where(real, REAL, ranking["finding"].replace(REAL, UNSURE)))


def real_terms(table: pd.DataFrame) -> list[list[str]]:
    """The inputs of each, the largest effect first."""
    sizes = table.loc[table["finding"] == REAL, "effect"].abs().sort_values(ascending=False)
    return [table.attrs["inputs"][term] for term in sizes.index]


def replicates_part(rows: Rows, model: FittedModel, output: int, prefix: str) -> Iterator[Part]:
    """The classical split of a quadratic's residuals, if any setting was measured twice."""
    support = model.supports[output]
    lower, upper = support.unrounded().intervals(rows.values[:, output], rows.flags[:, output])
    if len(rows := rows.take(lower == upper)) < 3:
        return
    z, blocks = lower[lower == upper], np.zeros(len(rows)) if rows.groups is None else rows.groups
    cells = pd.Series(z).groupby([rows.settings(), blocks])
    pure, freedom = np.sum((z - cells.transform("mean")) ** 2), len(z) - cells.ngroups
    if not (freedom and pure):
        return
    name = model.target_names[output]
    text = (
        f"Runs at one setting scatter by {number(np.sqrt(pure / freedom))} in "
        f"{_SCALES[support.transform]}{name}. That is the pure error, "
        f"with {freedom} degree{'s' * (freedom > 1)} of freedom."
    )
    design = np.c_[pd.get_dummies(blocks).to_numpy(float), quadratic_columns(rows.X, rows.X)]
    coefficients, _, rank, _ = np.linalg.lstsq(design, z, rcond=1e-8)
    if (spare := cells.ngroups - rank) > 0:
        ratio = max(np.sum((z - design @ coefficients) ** 2) - pure, 0) / spare / (pure / freedom)
        chance = stats.f.sf(ratio, spare, freedom)
        shown = "< 0.001" if chance < 0.001 else f"= {number(chance, chance / 10)}"
        text += (
            f" A plain quadratic {'misses by more than' if chance < _MISFIT else 'fits to within'} "
            f"that: its lack of fit has F = {number(ratio, 0.01)} on {spare} and {freedom} degrees "
            f"of freedom, and p {shown}."
        )
    else:
        text += " A quadratic passes through every setting, so its lack of fit cannot be tested."
    yield Part(f"{prefix}Replicates", text=text)


def next_runs(rows: Rows, table: pd.DataFrame) -> Iterator[str]:
    """What a few more runs would settle."""
    real = table[table["finding"] == REAL]
    if len(tangled := real.loc[real["aliases"] != "", "aliases"]):
        term, aliases = tangled.index[0], tangled.iloc[0].split(", ")
        yield (
            f"The runs cannot tell {term} from {series(aliases, 3)}. A few at which those differ "
            "would; bnnmix suggest --explore chooses them."
        )
    numeric = [factor for factor in factors_of(rows.X) if factor.level is None]
    if numeric and not any(factor.curved for factor in numeric):
        yield "Each input has two levels, so a bend between them would not show. Add centre points."
    elif rows.settings().max() + 1 == len(rows):
        yield "No setting was run twice. Three or four repeats would measure the noise directly."
    # A second run of the design would shrink an interval by about √2.
    half = (table["high"] - table["low"]) / 2
    near = table.index[(table["finding"] == UNSURE) & (table["effect"].abs() > half / np.sqrt(2))]
    if len(near):
        yield f"Repeating the design would probably settle {series(near, 3)}."

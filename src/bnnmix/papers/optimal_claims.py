"""The claims about the optimal class.

Its conclusions must hold for both readings of the construction. A description of the authors' own
members need only fit one, since they drew them in one way.
"""

import numpy as np
import pandas as pd

from bnnmix.papers.claims import Claim, Margins, each, slope


def _several_modes(rows: pd.DataFrame) -> Margins:
    return {"share − 0.4": rows["multimodal_share"].mean() - 0.4}


def _flat(rows: pd.DataFrame) -> Margins:
    slopes = [slope(group, "d", "median_variance") for _, group in rows.groupby("p_over_n")]
    return {"slope + 0.25": float(np.mean(slopes)) + 0.25}


def _more_modes(rows: pd.DataFrame) -> Margins:
    modes = rows.set_index("choice")["modes"]
    others = modes.drop("preimages").sort_index() - modes["preimages"]
    return {f"{name} − preimages − 0.1": gain - 0.1 for name, gain in others.items()}


def _like_the_prior(rows: pd.DataFrame) -> Margins:
    margins = {}
    for part in ("inner", "readout"):
        width = rows[f"{part}_std"].mean()
        margins[f"{part} width − 1"] = width - 1
        margins[f"2 − {part} width"] = 2 - width
        margins[f"0.05 − {part} distance"] = 0.05 - rows[f"{part}_distance"].mean()
    return margins


MULTIMODAL = Claim(
    "optimal-multimodal",
    "The optimal class's predictive has several modes, also at n = p.",
    "At d = 100 and n = 70, more than 40 % of 30 test points have two modes that each hold 5 % of "
    "the mass: at p = 170 and at p = 70, both as printed and at the optimum.",
    each(["reading", "p"], "{}, p = {}", _several_modes),
    about="d == 100 and reading != 'independent draws'",
)
NO_CONTRACTION = Claim(
    "no-contraction",
    "Under the optimal class the variance does not shrink as n, p and d grow together.",
    "The slope of log variance against log d, averaged over p/n, is above −0.25, both as printed "
    "and at the optimum. Ordinary contraction would give −1.",
    each(["reading"], "{}", _flat),
)
PREIMAGE = Claim(
    "preimage-matters-least",
    "Rotations and null-space draws give more distinct modes than preimages.",
    "Over 30 test points, ten of either give at least 0.1 modes more than ten preimages do, as "
    "printed or at the optimum.",
    each(["reading"], "{}", _more_modes),
    some=True,
)
RESEMBLE = Claim(
    "constructed-resemble-prior",
    "Constructed weights, and their readouts, are distributed like the prior's, a little wider.",
    "The inner weights and the readout's posterior mean are each 1 to 2 times as wide as the "
    "prior, and once scaled are within 0.05 of a normal in Kolmogorov distance, as printed or at "
    "the optimum.",
    each(["reading"], "{}", _like_the_prior),
    some=True,
)

"""The report's words on what the model was told: a trend, and directions."""

import numpy as np
import pandas as pd

from bnnmix.fitting.law import written
from bnnmix.fitting.model import FittedModel
from bnnmix.report.parts import Chapter, Part
from bnnmix.report.writing import series


def knowledge(model: FittedModel) -> list[Chapter]:
    """None if it was told nothing."""
    parts, law = [], model.law
    for k, equation in enumerate(law.equations if law else ()):
        assert law is not None
        rows = []
        for term, coefficient in zip(law.terms, law.coefficients[k], strict=False):
            estimate, low, high = (text.replace("-", "−") for text in written(coefficient))
            known = (estimate, f"{low} to {high}")
            rows.append((term, *(known if np.isfinite(coefficient[0]) else ("adds nothing", ""))))
        table = pd.DataFrame(rows, columns=["term", "coefficient", "90 % interval"])
        text = law.sentences[k] + " These are the average batch's." * bool(model.group_names)
        parts.append(Part(equation.replace("*", "×"), text=text, table=table, wordy=True))
    points = [
        f"Every prediction only {verb} with {series(names)}."
        for sign, verb in ((1, "rises"), (-1, "falls"))
        if (names := [name for name, given in model.directions.items() if given == sign])
    ]
    parts += [Part("Directions", points=points)] * bool(points)
    return [Chapter("told", "What it was told", parts)] * bool(parts)

"""What a fit says of the user's trend: its coefficients, and whether the data departs from it.

The network can imitate a term, so the readout's own coefficients mean little. Each drawn function
is projected onto the terms instead, which leaves the network only what they cannot explain.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.terms.trend import Trend
from bnnmix.runtime.checks import Array

DRAWS = 400
_ROWS, _BACKGROUNDS = 120, 6
# A departure is evident if all but this share of the draws show this much of its mean size.
_DISSENT, _OF_ITS_SIZE = 0.01, 0.25
_ERRORS = 3.0  # standard errors, from which one would be seen
_FINDINGS = {
    "holds": "No departure from the trend shows in {0}, but one of ±{2:.2g} could go unseen.",
    "incomplete": "For {0} the trend is not the whole story: other inputs add about ±{1:.2g}.",
    "departs": (
        "The data departs from the trend for {0}, by about ±{1:.2g}. The network makes that up "
        "within the data, but beyond it the trend may mislead. Check its terms, and the transform."
    ),
}


@dataclass(frozen=True)
class Law:
    """Its *responses* are targets on their transform's scale, or classes' log odds.

    Attributes:
        coefficients: (responses, terms and then the constant, 3): estimate, low and high.
        sizes: (responses, 2): the root mean square of the discrepancy, and its upper limit.
        findings: For each response, "holds", "incomplete" or "departs".
    """

    terms: list[str]
    responses: list[str]
    coefficients: Array
    sizes: Array
    findings: list[str]

    @staticmethod
    def of(
        trend: Trend,
        encoder: Encoder,
        X: pd.DataFrame,
        functions: Callable[[pd.DataFrame], Array],
        responses: list[str],
        noise: Array,
    ) -> "Law":
        """`functions` gives (draws, rows, responses) values, and `noise` each one's deviation."""
        # The prior shrinks a discrepancy that is too small for the rows to show.
        unseen = _ERRORS * noise / np.sqrt(len(X))
        order = np.argsort(trend.apply(encoder.matrix(X))[:, 0], kind="stable")
        X = X.iloc[order[np.linspace(0, len(X) - 1, min(len(X), _ROWS)).round().astype(int)]]
        design = np.c_[trend.scaled(encoder.matrix(X))[:, ~trend.redundant], np.ones(len(X))]
        solver, values = np.linalg.pinv(design), functions(X)
        overall = remainder = values - design @ (solver @ values)
        # Other inputs are held at a few rows' values, so that what they do is no term's doing.
        used = [i.name for i in encoder.inputs if set(i.columns) & set(trend.columns)]
        if len(used) < len(encoder.inputs):
            held = np.resize(np.random.default_rng(0).permutation(len(X)), _BACKGROUNDS)
            moved = {name: X[name].array for name in used}
            crossed = np.array([functions(X.iloc[[i] * len(X)].assign(**moved)) for i in held])
            level = values.mean(axis=1, keepdims=True)
            crossed -= crossed.mean(axis=2, keepdims=True)
            values = crossed.mean(axis=0) + level
            remainder = np.concatenate(crossed + level - design @ (solver @ values), axis=1)

        # The median curve comes last. Its coefficients make one equation, as medians would not.
        values = np.r_[values, np.median(values, axis=0, keepdims=True)]
        fitted, unit = solver @ values, trend.unit[~trend.redundant, None]
        drawn = np.full((len(fitted), len(trend.names) + 1, len(responses)), np.nan)
        drawn[:, :-1][:, ~trend.redundant] = slopes = fitted[:, :-1] / unit
        drawn[:, -1] = fitted[:, -1] - trend.centre[~trend.redundant] @ slopes
        summary = np.array([drawn[-1], *np.quantile(drawn[:-1], [0.05, 0.95], axis=0)]).T
        findings = np.select(
            [_evident(remainder), _evident(overall)], ["departs", "incomplete"], "holds"
        )
        shown = zip(findings, _sizes(remainder), _sizes(overall), strict=True)
        sizes = np.array([every if found == "incomplete" else its for found, its, every in shown])
        sizes[:, 1] = np.maximum(sizes[:, 1], unseen)
        return Law(trend.names, responses, summary, sizes, findings.tolist())

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        """`names` label several responses."""
        index = pd.MultiIndex.from_product([names, self.terms], names=["target", "term"])
        values = self.coefficients[:, :-1].reshape(-1, 3)
        frame = pd.DataFrame(values, index, ["estimate", "low", "high"])
        frame = frame.droplevel(0) if len(names) == 1 else frame
        departs = "departs" in self.findings
        frame.attrs = {"equations": self.equations, "findings": self.sentences, "departs": departs}
        return frame

    @property
    def equations(self) -> list[str]:
        return list(map(self._equation, self.responses, self.coefficients))

    @property
    def sentences(self) -> list[str]:
        each = zip(self.findings, self.responses, self.sizes, strict=True)
        return [_FINDINGS[found].format(response, *sizes) for found, response, sizes in each]

    @property
    def doubts(self) -> list[str]:
        each = zip(self.findings, self.sentences, strict=True)
        return [sentence for found, sentence in each if found == "departs"]

    def lines(self) -> Iterator[str]:
        for equation, coefficients, sentence in zip(
            self.equations, self.coefficients, self.sentences, strict=True
        ):
            yield equation
            for term, row in zip(self.terms, coefficients, strict=False):
                estimate, low, high = written(row)
                figures = f"{estimate} (90% interval: {low} to {high})"
                yield f"  {term}: {figures if np.isfinite(row[0]) else 'adds nothing'}"
            yield f"  {sentence}"

    def _equation(self, response: str, coefficients: Array) -> str:
        # Two more digits than one coefficient merits, since their errors cancel in the sum.
        text = f"{response} = {written(coefficients[-1], 2)[0]}"
        for term, row in zip(self.terms, coefficients, strict=False):
            if np.isfinite(row[0]):
                factor = f"({term})" if set(term) & set("+-−<>=! ") else term
                size = written(row, 2)[0].lstrip("-")
                text += f" {'-' if row[0] < 0 else '+'} {size} * {factor}"
        return text


def written(summary: Array, more: int = 0) -> list[str]:
    """An estimate and its ends, with enough digits to give the interval's width to two."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.nan_to_num(np.abs(summary).max() / (summary[2] - summary[1]), nan=1.0)
    digits = 2 + more + int(np.clip(np.ceil(np.log10(ratio + 1e-9)), 0, 10))
    return [f"{float(f'{value:.{digits}g}'):.15g}" for value in summary]


def _evident(discrepancy: Array) -> Array:
    """For each response, whether (draws, rows, responses) values agree on a shape."""
    along = np.einsum("drk,rk->dk", discrepancy, discrepancy.mean(axis=0))
    return np.asarray(np.quantile(along, _DISSENT, axis=0) > _OF_ITS_SIZE * along.mean(axis=0))


def _sizes(discrepancy: Array) -> Array:
    typical = np.sqrt(np.mean(discrepancy.mean(axis=0) ** 2, axis=0))
    return np.c_[typical, np.quantile(np.sqrt(np.mean(discrepancy**2, axis=1)), 0.95, axis=0)]

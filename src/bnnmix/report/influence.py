"""The report's words on what matters."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.decide.effects.table import NONE, REAL, UNSURE
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.report import effect_figures
from bnnmix.report.charts import COLOURS, by_ratio, chart
from bnnmix.report.domain import Domain, usual_range
from bnnmix.report.effect_figures import ResponseCurve
from bnnmix.report.effects import Curve, Effects, Functions
from bnnmix.report.pages import Picture
from bnnmix.report.parts import Bar, Part
from bnnmix.report.writing import cell, number, series
from bnnmix.runtime.checks import Array

_MOST_BARS = 15
_MOST_CURVES, _FEWEST_CURVES = 6, 3
_PAIRED_INPUTS, _MOST_PAIRS = 5, 3
# With more inputs than this, the results scatter too much around one input's curve to draw them.
_FEW_INPUTS = 2


def ranking(table: pd.DataFrame, title: str, target: str | None) -> Part:
    """`table` is one target's, from `importance`. For classes, `target` is None."""
    real, idle, unsure = (list(table.index[table["finding"] == f]) for f in (REAL, NONE, UNSURE))
    text = f"{series(real[:3])} {'matters' if len(real) == 1 else 'matter'} most. " * bool(real)
    text += f"The data cannot tell whether there is an effect of {series(unsure)}. " * bool(unsure)
    text += f"There is no effect to speak of from {series(idle)}. " * bool(idle)
    moves = f"moves {target}" if target else "moves the chances, in percentage points"
    text += (
        f"Each bar is how far that input {moves}, alone and with others, as a standard deviation. "
        "The black line, and the figures in brackets, show how uncertain that is; a grey bar may "
        "be chance. Inputs that carry the same information share the credit."
    )
    shown = table[:_MOST_BARS]
    if len(table) > len(shown):
        text += f" The top {len(shown)} of {len(table):,} inputs are shown."
    sizes = shown[["size", "low", "high"]] * (1 if target else 100)
    top, bars = max(min(sizes["high"].max(), 5 * sizes["size"].max()), 1e-300), []
    for name, size in sizes.iterrows():
        figures = [number(value, top / 30) for value in size]
        length, left, right = (round(100 * min(value / top, 1)) for value in size)
        doubt = f"({figures[1]} to {figures[2]})"
        bars.append(Bar(str(name), figures[0], doubt, length, left, right, name in real))
    return Part(title, text=text, bars=bars)


class Influence:
    """Pictures of what the inputs do, which several targets compute once."""

    def __init__(
        self, task: Rows, domain: Domain, model: FittedModel, functions: Functions
    ) -> None:
        self.task, self.domain, self.model = task, domain, model
        self.effects = Effects(
            domain, _in_percent(functions) if task.classify else functions, task.classify
        )
        self.curve = functools.cache(self.effects.curve)

    def parts(
        self, output: int, table: pd.DataFrame, prefix: str, products: list[list[str]] | None
    ) -> Iterator[Part]:
        """`table` ranks the inputs for this target, and `prefix` starts each title.

        For a design, `products` are the pairs of inputs whose product is real.
        """
        table = table[self.domain.X[table.index].nunique() > 1]
        table = table.assign(clear=table["finding"] == REAL)
        if table.empty:
            return
        many = table["clear"].sum() > _FEWEST_CURVES or len(table) <= _MOST_CURVES
        count = _MOST_CURVES if many and self.task.y.shape[1] <= 2 else _FEWEST_CURVES
        curves = [self.curve(name) for name in table.index[:count]]
        response = self._response(output, curves)
        pictures = []
        for curve in curves:
            caption = self._caption(curve, response, table.at[curve.name, "clear"])
            rows = self._rows(curve.name, output)
            pictures.append(chart(caption, effect_figures.effect, curve, response, rows))
        yield Part(f"{prefix}What each input does", text=self._key(), pictures=pictures)
        if len(table) > 1:
            title = f"{prefix}Inputs that work together"
            yield self._together(output, table, response, title, products)

    @property
    def _draws_results(self) -> bool:
        return (
            not (self.task.classify or self.domain.private)
            and len(self.domain.names) <= _FEW_INPUTS
            and not self.domain.space.mixtures
        )

    def _key(self) -> str:
        text = (
            "The average prediction as one input changes and the others stay as they are in the "
            "table. The band is the model's doubt about that average; single results scatter more."
        )
        if self.domain.space.mixtures:
            text += " As one fraction rises, the others fall in proportion."
        if self.domain.private:
            return text
        if not self._draws_results:
            return f"{text} Ticks mark the values that were tried."
        text += " Grey dots are the results."
        if self.task.censored is not None and self.task.censored.any():
            text += " A triangle is a limit, and points to where the true value lies."
        return text + " Thin lines join each batch." * (self.task.groups is not None)

    def _caption(self, curve: Curve, response: ResponseCurve, clear: bool) -> str:
        output = max(response.outputs, key=lambda k: np.ptp(curve.band[1, :, k]))
        middle, values = curve.band[1, :, output], curve.values
        if np.ptp(middle) < 0.01 * np.ptp(response.limits):
            return f"The average shows no change with {curve.name}."
        ends = values[[middle.argmin(), middle.argmax()]]
        low, high = map(cell, ends.dt.floor("D") if values.dtype.kind == "M" else ends)
        if values.dtype.kind == "f":
            low, high = (number(end, np.ptp(values) / 20) for end in ends)
        change = number(np.ptp(middle), np.ptp(middle) / 10)
        what = f"the chance of {response.outputs[output]}" if self.task.classify else "the average"
        points = " points" if self.task.classify else ""
        text = f"With {curve.name} at {high}, {what} is {change}{points} higher than at {low}."
        return text if clear else f"{text} That may be chance."

    def _rows(self, name: str, output: int) -> pd.DataFrame:
        task = self.task
        rows = pd.DataFrame({"x": task.X[name]})
        if self._draws_results:
            rows["y"] = task.y.iloc[:, output]
            rows["flag"] = task.flags[:, output]
            if task.groups is not None:
                rows["batch"] = task.groups
        return rows[:0] if self.domain.private else rows

    def _response(self, output: int, curves: list[Curve]) -> ResponseCurve:
        if self.model.classify:
            classes = self.model.output_names
            if len(classes) == 2:
                return ResponseCurve(f"chance of {classes[1]}, %", {1: classes[1]}, (0, 100))
            moves = np.sum([np.ptp(curve.band[1], axis=0) for curve in curves], axis=0)
            moving = sorted(np.argsort(-moves)[: len(COLOURS)])
            return ResponseCurve("chance, %", {k: classes[k] for k in moving}, (0, 100))
        name = self.task.y.columns[output]
        values = [curve.band[..., output] for curve in curves]
        results = [self.task.y[name].dropna().to_numpy()] * self._draws_results
        return ResponseCurve(
            name, {output: name}, _limits(values, results), self.model.supports[output]
        )

    def _together(
        self,
        output: int,
        table: pd.DataFrame,
        response: ResponseCurve,
        title: str,
        products: list[list[str]] | None,
    ) -> Part:
        names = list(table.index[table["clear"]][:_PAIRED_INPUTS])
        effects = replace(
            self.effects, by_ratio=by_ratio(response.support.transform, *response.limits)
        )
        pictures: list[Picture] = []
        # A triangle's outline and dots are recipes that were tried.
        for members, *_ in () if self.domain.private else self.domain.space.mixtures:
            leading = [name for name in table.index if name in members][:3]
            if (
                len(leading) == 3
                and set(leading) & set(names)
                and (blend := effects.blend(leading))
            ):
                drawn = max(response.outputs, key=lambda k: np.ptp(blend.predictions[:, k]))
                caption = f"Every blend of {series(leading)}. Dots are the recipes that were tried."
                label = self._label(response, drawn)
                pictures.append(chart(caption, effect_figures.blend, blend, drawn, label))
        if products is None:
            pairs = effects.interactions(names, list(response.outputs), _MOST_PAIRS)
        else:
            free = [(a, b) for a, b in products if b not in self.domain.partners(a)]
            pairs = [effects.interaction(a, b, output, True) for a, b in free[:_MOST_PAIRS]]
        for pair in pairs:
            panel = replace(response, label=self._label(response, pair.output))
            if not self.task.classify:
                panel = replace(
                    panel, limits=_limits([c.band[..., output] for c in pair.curves], [])
                )
            verb = "depends" if pair.sure else "may depend"
            caption = f"What {pair.curves[0].name} does {verb} on {pair.other}."
            caption += "" if pair.sure else " The data does not settle it."
            pictures.append(chart(caption, effect_figures.interaction, pair, panel))
        text = "Where curves are not parallel, those two inputs must be chosen together." * bool(
            pairs
        )
        if not pictures:
            text = "The data shows no two of the leading inputs changing each other's effect. "
            text += "That does not rule it out."
        return Part(title, text=text, pictures=pictures)

    def _label(self, response: ResponseCurve, output: int) -> str:
        return f"chance of {response.outputs[output]}, %" if self.task.classify else response.label


def _in_percent(functions: Functions) -> Functions:
    return lambda X: 100 * functions(X)


def _limits(bands: list[Array], results: list[Array]) -> tuple[float, float]:
    """Room for every curve and result, and for bands unless they would flatten the curves."""
    seen = [value for band in bands for value in band[1]]
    seen += [end for values in results for end in usual_range(values)]
    low, high = min(seen), max(seen)
    reach = max(high - low, *(np.median(band[2] - band[0]) for band in bands))
    widest = np.concatenate([band.ravel() for band in bands])
    return min(low, max(widest.min(), low - reach)), max(high, min(widest.max(), high + reach))

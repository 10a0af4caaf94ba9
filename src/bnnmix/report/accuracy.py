"""The report's words on how far off a model is."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnmix.fitting.scores import held, rmse
from bnnmix.report import figures, scores
from bnnmix.report.charts import chart
from bnnmix.report.domain import usual_range
from bnnmix.report.pages import Picture
from bnnmix.report.parts import Part
from bnnmix.report.scores import NO_INPUTS, Check
from bnnmix.report.writing import cell, number, odds, percent
from bnnmix.tables.origin import counted

_LISTED_ROWS = 5
# A row is listed if a whole table of sound rows would seldom have one as far out.
_SURPRISE = 0.5


def accuracy(
    check: Check, title: str, batches: pd.Series | None = None, private: bool = False
) -> Part:
    if check.classes is not None:
        return _classes(check, check.classes, title)
    ours = check.ours
    half, most = scores.misses(ours)
    tiles = [
        (f"±{number(half, half / 10)}", "or closer, half of the time."),
        (f"±{number(most, most / 10)}", "or closer, nine times in ten."),
        (percent(held(ours).mean()), "of results fell within its 90 % range."),
    ]
    if check.has_enough_units and np.isfinite(explained := scores.explained(ours)):
        figure = number(explained, min((1 - explained) / 3, 0.01)) if explained >= 0 else "below 0"
        tiles.append((f"R² {figure}", "where 1 is perfect, and 0 is no better than the average."))
    if private:
        return Part(title, tiles, " ".join(_in_words(check, private)))
    pictures = [chart(_key(check), figures.predicted_against_actual, check)]
    if batches is not None:
        caption = "How far each batch lay from what was predicted without it. Bars are medians."
        if batches.nunique() > figures.MOST_BATCHES:
            caption += f" {figures.MOST_BATCHES} batches are shown, from lowest to highest."
        pictures.append(chart(caption, figures.errors_by_batch, check, batches))
    return Part(title, tiles, " ".join(_in_words(check, private)), pictures=pictures)


def _in_words(check: Check, private: bool) -> Iterator[str]:
    ours = check.ours
    low, high = (_rounded(end, ours) for end in (ours["actual"].min(), ours["actual"].max()))
    yield f"Misses are in the units of {check.target}" + (
        "." if private else f", which ran from {low} to {high}."
    )
    if not check.has_enough_units:
        yield "Each hidden setting or batch was much of the data, so these figures are rough."
    if NO_INPUTS in check.scores:
        blind = scores.misses(check.scores[NO_INPUTS])[0]
        yield f"A guess that ignores the inputs is typically off by {number(blind, blind / 10)}."
    if len(ours) >= 10 and np.isfinite(share := scores.ranked_rightly(ours)):
        yield f"Given two rows, it picks the higher one {percent(share)} of the time."
    if limits := int((ours["censored"] != 0).sum()):
        yield (
            f"Only a limit is known for {counted(limits, 'result')}. Those are left out of the "
            "misses, and of R²."
        )
    if check.has_intervals:
        yield "A result on the very edge of its range, or known only as a limit, counts in part."


def _key(check: Check) -> str:
    ours, support = check.ours, check.support
    values = ours[["actual", "median"]].to_numpy().ravel()
    sentences = {
        "Each dot is a row, and its bar the 90 % range. On the line is perfect.": True,
        "Orange fell outside its range.": True,
        "▷ is a run-out: the true value lies further right.": (ours["censored"] > 0).any(),
        "◁ is under a detection limit: it lies further left.": (ours["censored"] < 0).any(),
        "Dashes mark a bound.": bool(np.isin([support.low, support.high], values).any()),
        "Equal values are spread a little.": np.ptp(usual_range(values)) < 40 * support.step,
        "Extreme values are drawn at the edge.": (
            support.transform != "log" and np.ptp(usual_range(values)) < np.ptp(values)
        ),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _rounded(value: float, ours: pd.DataFrame) -> str:
    """With enough digits to tell the ends of a range apart."""
    resolution = (ours["high"] - ours["low"]).median() / 30
    return number(value, min(resolution or np.inf, abs(value) / 10 or 1))


def _classes(check: Check, classes: np.ndarray, title: str) -> Part:
    ours = check.ours
    right, sure = ours["actual"] == ours["predicted"], ours["confidence"] >= 0.9
    commonest = ours["actual"].value_counts(normalize=True)
    tiles = [
        (percent(right.mean()), "of its choices were right."),
        (percent(commonest.iloc[0]), f"would be, by always saying {classes[commonest.index[0]]}."),
        (percent(sure.mean()), "of the time it was at least 90 % sure."),
    ]
    if sure.any():
        tiles.append((percent(right[sure].mean()), "of those sure choices were right."))
    caption = "How many rows of each class went where. Those on the diagonal were right."
    return Part(title, tiles, pictures=[chart(caption, figures.confusion, ours, classes)])


def surprises(check: Check, inputs: pd.DataFrame, title: str) -> Part:
    """The rows that the model found hardest to believe."""
    ours = check.ours
    chances = ours["tail"] if check.classes is None else np.exp(ours["log_density"])
    limit = min(_SURPRISE / len(ours), 0.05) if check.classes is None else 0.1
    odd = chances[chances < limit].sort_values()
    if odd.empty:
        return Part(
            title, text="None: no result is further from its prediction than chance allows."
        )
    rows = ours.loc[odd.index[: 2 * _LISTED_ROWS]]
    if check.classes is None:
        low, median, high = (
            rows[key].map(lambda value: _rounded(value, ours)) for key in ("low", "median", "high")
        )
        sign = rows["censored"].map({-1: "at most ", 0: "", 1: "at least "})
        columns = {"measured": sign + rows["actual"].map(cell), "predicted": median}
        columns["90 % range"] = low + " to " + high
    else:
        columns = {key: check.classes[rows[key]] for key in ("actual", "predicted")}
    text = (
        f"The model gave {counted(len(odd), 'result')} very little chance"
        f"{f', and these are the {len(rows)} least likely' * (len(rows) < len(odd))}. Look for a "
        "typing mistake, or for a cause that the table does not record."
    )
    columns["chance"] = odd[: len(rows)].map(odds)
    return Part(title, text=text, table=_listing(rows.index, columns, inputs))


def _listing(lines: pd.Index, columns: dict[str, object], inputs: pd.DataFrame) -> pd.DataFrame:
    described = pd.DataFrame({str(inputs.index.name): lines, **columns}, index=lines)
    return pd.concat([described, inputs.loc[lines]], axis="columns")


def details(check: Check, inputs: pd.DataFrame, title: str, private: bool) -> Iterator[Part]:
    """Proper scores and calibration, for the specialist."""
    if check.classes is not None:
        yield from _class_details(check, check.classes, inputs, title, private)
        return
    table = [
        {
            "": name,
            "RMSE": number(rmse(rows)),
            "CRPS": number(rows["crps"].mean()),
            "log-likelihood": number(rows["log_density"].mean(), 0.01).replace(
                "beyond any scale", "−∞"
            ),
            "in 90 % interval": percent(held(rows).mean()),
        }
        for name, rows in check.scores.items()
    ]
    text = (
        "RMSE judges the mean, and CRPS the whole distribution: lower is better. Higher "
        "log-likelihood is better. Elsewhere on this page, the prediction is the median."
    )
    if check.has_intervals:
        text += (
            " A limit, a bound or a value on a grid is scored by its interval's probability, and "
            "calibration is by randomised PIT. With limits, RMSE and CRPS count only the error "
            "that is certain."
        )
    pictures: list[Picture] = [
        chart("Below the grey band, intervals are too narrow.", figures.calibration, check)
    ]
    if not private:
        caption = "A low, a middle and a high prediction in full. Orange is the result."
        pictures.append(chart(caption, figures.examples, check, str(inputs.index.name)))
    yield Part(title, text=text, table=pd.DataFrame(table), pictures=pictures)


def _class_details(
    check: Check, classes: np.ndarray, inputs: pd.DataFrame, title: str, private: bool
) -> Iterator[Part]:
    table = [
        {
            "": name,
            "accuracy": percent((rows["actual"] == rows["predicted"]).mean()),
            "log loss": number(-rows["log_density"].mean()),
            "Brier score": number(rows["brier"].mean()),
        }
        for name, rows in check.scores.items()
    ]
    caption = "Reliability. Each bar, a 90 % interval, should touch the diagonal."
    yield Part(
        title,
        text="Log loss and the Brier score judge the probabilities: lower is better.",
        table=pd.DataFrame(table),
        pictures=[chart(caption, figures.reliability, check.ours)],
    )
    if private:
        return
    unsure = check.ours.nsmallest(_LISTED_ROWS, "confidence")
    columns: dict[str, object] = {key: classes[unsure[key]] for key in ("actual", "predicted")}
    columns["its probability"] = unsure["confidence"].map(percent)
    columns["reducible"] = unsure["reducible"].map(percent)
    yield Part(
        "The least certain rows",
        text="Reducible is the share of the uncertainty that more data could remove. The rest is "
        "overlap between the classes.",
        table=_listing(unsure.index, columns, inputs),
    )

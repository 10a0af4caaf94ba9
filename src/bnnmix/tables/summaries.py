"""Finds rows of totals and means, by their labels or by their arithmetic."""

import re

import numpy as np
import pandas as pd

from bnnmix.tables.cells import as_text, tidy

_SUMMARY = r"(grand |sub-?)?totals?|sum|summe|gesamt|mean|average|avg|median|mittelwert|moyenne"
_SUMMARY += r"|(std?|standard)\.? ?dev\w*"
_FURTHER = r"s\.?[de]\.?m?|std|co?v|rsd|n|count|(min|max)(imum)?|range|variance|\d\d ?%( ?ci)?"
STATISTIC = re.compile(rf"(?:(?P<sure>{_SUMMARY})|{_FURTHER})\.?(?: ?\(.*\))?:?", re.I)
_MOST_ROWS = 8


def labelled(cells: pd.DataFrame) -> list[int]:
    """The lines of last rows that start with a word such as Total, which no other row has."""
    found: list[re.Match[str]] = []
    while len(cells) - len(found) > 3 and cells.shape[1] > 1:
        texts = [tidy(as_text(cell)) for cell in cells.iloc[-1 - len(found)]]
        position = next((i for i, text in enumerate(texts) if text), 0)
        column, label = cells.iloc[:, position], STATISTIC.fullmatch(texts[position])
        if label is None or (column == column.iloc[-1 - len(found)]).sum() > 1:
            break
        found.append(label)
    # Alone, the other words may be data: SD is South Dakota, and Max is a name.
    return list(cells.index[-len(found) :]) if any(label["sure"] for label in found) else []


@np.errstate(all="ignore")
def unlabelled(frame: pd.DataFrame, notes: list[str]) -> list[int]:
    """The lines of subtotals, and of last rows that sum up or describe the rows above them."""
    numbers = frame.select_dtypes(np.float64)
    if numbers.empty or len(frame) < 4:
        return []
    marked = frame.iloc[:, 0].isna().to_numpy()
    for _, column in frame.select_dtypes("category").items():
        labels = [level for level in column.cat.categories if "total" in level.lower()]
        marked = marked | column.isin(labels).to_numpy()
    ends = np.flatnonzero(marked)[:1000]
    subtotals = [
        frame.index[end]
        for start, end in zip([0, *ends + 1], ends, strict=False)
        if end > start + 1 and _are_sums(numbers.iloc[end], numbers.iloc[start:end], 1)
    ]
    if marked[0] and _are_sums(numbers.iloc[0], numbers.iloc[1:], 1):
        subtotals.append(frame.index[0])
    if subtotals:
        frame, numbers = frame.drop(subtotals), numbers.drop(subtotals)
    gaps, breaks = frame.isna().to_numpy(), np.diff(frame.index, prepend=frame.index[0]) > 1
    values, first = np.nan_to_num(numbers.to_numpy()), max(len(frame) - _MOST_ROWS, 3)
    sums = values[:first].sum(axis=0) + values[first:].cumsum(axis=0) - values[first:]
    for start, maybe in enumerate(np.isclose(values[first:], sums, 2e-3).any(axis=1), first):
        set_off = breaks[start] and breaks.sum() <= len(frame) / 4
        new_gaps = gaps[start].any() and (gaps[start] & ~gaps[:start].any(axis=0)).any()
        if (apart := set_off or new_gaps) or maybe:
            row, *rest = (row for _, row in numbers.iloc[start:].iterrows())
            above = numbers.iloc[:start]
            leads = _are_sums(row, above, 2 - apart) or (apart and _are_statistics(row, above, 2))
            if leads and (set_off or all(_are_statistics(other, above) for other in rest)):
                return subtotals + list(frame.index[start:])
            if set_off and new_gaps and len(rest) < 3:
                notes.append(
                    f"From {frame.index.name} {frame.index[start]} the rows stand apart, and are "
                    f"read as data. If they are not, pass --last-row {frame.index[start - 1]}."
                )
    return subtotals


def _are_sums(row: pd.Series, above: pd.DataFrame, least: int) -> bool:
    # A centred column adds up to 0, which is also a value: a sum must lie outside the range.
    sums = np.isclose(row, above.sum(), rtol=2e-3) & ((row > above.max()) | (row < above.min()))
    return bool(sums.sum() >= max(least, row.count() / 2))


def _are_statistics(row: pd.Series, above: pd.DataFrame, means: int = 0) -> bool:
    """Whether each number is a statistic of its column, rounded, and enough of them are means."""
    spread, typed = above.std().to_numpy(), row.to_numpy()
    known = [above.mean(), above.sum(), spread, above.std(ddof=0), above.sem(), above.count()]
    misses = np.abs(np.array([*known, above.min(), above.max(), above.median()]) - typed)
    digits = np.argmax([np.isclose(typed.round(d), typed, 1e-9, 0) for d in range(20)], axis=0)
    match = misses <= np.minimum(0.501 * 0.1**digits, 0.05 * spread)
    return match[0].sum() >= min(means, len(row)) and (match.any(axis=0) | np.isnan(typed)).all()

"""Categories: one level for all the spellings of a value."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from bnnmix.tables.cells import GAPS, as_text, distinct, plain, tidy

_NUMERIC = re.compile(r"([+-]?)0*(\d+)(?:[.,]0+|([.,]\d+))?")


def level_key(text: str) -> str:
    """What the spellings of one level share: Oak, `OAK ` and `oak.`, or 7, 7.0 and 007."""
    key = plain(text).casefold()
    if number := _NUMERIC.fullmatch(key):
        return "".join(number.groups("")).replace(",", ".")
    return key.rstrip(".") or key


def _spellings(column: pd.Series, missing: Collection[str]) -> tuple[np.ndarray, list[str | None]]:
    codes, cells = distinct(column)
    # The levels of a categorical column are deliberate: there NA may be North America.
    gaps = {""} if isinstance(column.dtype, pd.CategoricalDtype) else GAPS
    declared = {level_key(marker) for marker in missing}
    texts = [tidy(as_text(cell)) for cell in cells]
    return codes, [
        None if text in gaps or (declared and level_key(text) in declared) else text
        for text in texts
    ]


def learn_levels(column: pd.Series, missing: Collection[str]) -> dict[str, Counter[str]]:
    """Each level, in order, with the count of each of its spellings."""
    codes, texts = _spellings(column, missing)
    groups: dict[str, Counter[str]] = {}
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        if text is not None:
            groups.setdefault(level_key(text), Counter())[text] += count
    return {_best(groups[key]): groups[key] for key in sorted(groups, key=_natural_order)}


def _natural_order(key: str) -> tuple[bool, float, str]:
    return (False, float(key), key) if _NUMERIC.fullmatch(key) else (True, 0.0, key)


def _best(spellings: Counter[str]) -> str:
    """The spelling typed with most care: mixed case, then the commonest, then the shortest."""
    return min(
        spellings,
        key=lambda text: (text.isupper() or text.islower(), -spellings[text], len(text), text),
    )


def read_categories(
    column: pd.Series, levels: Sequence[str], missing: Collection[str]
) -> pd.Categorical:
    """The column in the known spellings. Unseen values become further levels, after the known."""
    codes, texts = _spellings(column, missing)
    names = list(levels)
    positions = {level_key(level): position for position, level in enumerate(levels)}
    recoded = np.full(len(texts), -1)
    for code, text in enumerate(texts):
        if text is not None:
            recoded[code] = positions.setdefault(level_key(text), len(names))
            if recoded[code] == len(names):
                names.append(text)
    return pd.Categorical.from_codes(recoded[codes], categories=pd.Index(names, dtype=str))

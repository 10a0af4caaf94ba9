"""Categories: one level for all the spellings of a value."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from bnnmix.tables.cells import GAPS, as_text, distinct, plain, tidy

_NUMERIC = re.compile(r"([+-]?)0*(\d+)(?:[.,]0+|([.,]\d+))?")
# Words that rank a factor's levels, from the lowest step to the highest.
_STEPS = (
    "none|off|no|without|absent|false",
    "very low|--",
    "low|lo|lower|l|-|−|–|minus|min|small|short|slow|cold",
    "medium|med|mid|middle|m|centre|center|normal|nominal",
    "high|hi|higher|upper|h|+|plus|max|large|long|fast|hot|on|yes|with|present|true",
    "very high|++",
)
_RANKS = {word: rank for rank, words in enumerate(_STEPS) for word in words.split("|")}


def _exact_key(text: str) -> str:
    """What `Oak ` and `Oak.` share, or 7, 7.0 and 007."""
    key = plain(text)
    if number := _NUMERIC.fullmatch(key):
        return "".join(number.groups("")).replace(",", ".")
    return key.rstrip(".") or key


def level_key(text: str) -> str:
    """What spellings share that may also differ in letter case, as Oak and `OAK ` do."""
    return _exact_key(text).casefold()


def level_finder(levels: Sequence[str]) -> Callable[[str], int | None]:
    """Gives the position of the level so spelt, or else of the only one in another letter case."""
    exact: dict[str, int] = {}
    for position, level in enumerate(levels):
        exact.setdefault(_exact_key(level), position)
    loose: dict[str, int | None] = {}
    for key, position in exact.items():
        loose[key.casefold()] = None if key.casefold() in loose else position
    return lambda text: exact.get(key := _exact_key(text), loose.get(key.casefold()))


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


def learn_levels(
    column: pd.Series, missing: Collection[str], apart: Collection[str] = ()
) -> dict[str, Counter[str]]:
    """Each level, in order, with the count of each of its spellings.

    Letter case counts only among the spellings whose `level_key` is in `apart`.
    """
    codes, texts = _spellings(column, missing)
    groups: dict[str, Counter[str]] = {}
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        if text is not None:
            key = _exact_key(text) if (loose := level_key(text)) in apart else loose
            groups.setdefault(key, Counter())[text] += count
    keys = sorted(groups, key=_natural_order)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        given = [level_key(as_text(level)) for level in column.dtype.categories]
        keys.sort(key=lambda key: given.index(key.casefold()) if key.casefold() in given else 0)
    elif all(key.casefold() in _RANKS for key in keys):
        keys.sort(key=lambda key: _RANKS[key.casefold()])
    return {_best(groups[key]): groups[key] for key in keys}


def exact_levels(column: pd.Series, missing: Collection[str]) -> pd.Categorical:
    """The column with a level for each letter case."""
    codes, texts = _spellings(column, missing)
    return pd.Categorical([text and _exact_key(text) for text in texts])[codes]


def _natural_order(key: str) -> tuple[bool, float, str, str]:
    number = _NUMERIC.fullmatch(key)
    return not number, float(key) if number else 0.0, key.casefold(), key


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
    names, find, unseen = list(levels), level_finder(levels), dict[str, int]()
    recoded = np.full(len(texts), -1)
    for code, text in enumerate(texts):
        if text is not None:
            known = find(text)
            recoded[code] = (
                unseen.setdefault(level_key(text), len(names)) if known is None else known
            )
            if recoded[code] == len(names):
                names.append(text)
    return pd.Categorical.from_codes(recoded[codes], categories=pd.Index(names, dtype=str))

"""Formulas of columns as users type them, for constraints and trends. They are never run."""

import ast
import re
from collections.abc import Sequence

import numpy as np

from bnnmix.fitting.inputs.booleans import truth
from bnnmix.tables.names import find, matches

LONGEST = 2000
# What `parse` raises, and its callers, for text that is no formula.
UNREADABLE = (SyntaxError, RecursionError, MemoryError, OverflowError)
FUNCTIONS = {"log": np.log, "log10": np.log10, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}
ARITHMETIC = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_WORDS = ("and", "or", "not", "in")
_SPELLINGS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!=", "^": "**", "−": "-", "×": "*"}


def looks_like_formula(text: str) -> bool:
    """Otherwise it can only be a name, and one that no column has is a misspelling."""
    return bool(re.search(r"[-+*/^−×`<>=]|\w\(", text))


def parse(text: str, names: Sequence[str]) -> ast.expr:
    """Every `Name` in the tree is a column. A call's `func` is a constant, its name."""
    tree = ast.parse(_with_numbered_names(text, names).strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names[int(node.id[1:])]
    return tree


def _with_numbered_names(text: str, names: Sequence[str]) -> str:
    """Columns become _0, _1 and so on, so that `yield` and `Temp (°C)` can be named."""
    odd = [name for name in names if not name.isidentifier() and re.search(r"[^\W\d]", name)]
    known = "|".join(map(re.escape, sorted(odd, key=len, reverse=True))) or "(?!)"
    pattern = (
        rf"`(?P<quoted>[^`]*)`|(?P<known>{known})(?!\w)"
        rf"|(?P<function>(?i:ln|{'|'.join(FUNCTIONS)}))(?=\s*\()"
        r"|'[^']*'|\"[^\"]*\"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?P<word>\w+)|[<>=!]=|[^\w\s]"
    )

    def rewritten(token: re.Match[str]) -> str:
        name = token["quoted"] or token["known"] or token["word"]
        if token[0] == "#":
            raise SyntaxError  # it would start a comment, and hide the rest
        if token["function"]:
            return f" {token[0].lower().replace('ln', 'log')!r}"
        if name is None or token[0] in _WORDS:
            return _SPELLINGS.get(token[0], token[0])
        if token["word"] and truth(name) is not None and not matches(name, names):
            return f" {truth(name)} "
        return f" _{names.index(find(name, names, f'The table behind {text!r}'))} "

    return re.sub(pattern, rewritten, text)

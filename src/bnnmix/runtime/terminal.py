"""Text for the terminal: safe to print, and right to type back."""

import re
import shlex

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    r"""The text with its control characters spelt out, other than tabs and line feeds.

    >>> print(printable("\x1b[2J"))
    \x1b[2J
    """
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def argument(text: str) -> str:
    """The text as one argument of a command, alike in bash, PowerShell and cmd where that can be.

    >>> print(argument("load"), argument("yield %"), argument("cost $"))
    load "yield %" 'cost $'
    """
    if re.fullmatch(r"[\w.+=/:-]+", text):
        return text
    return shlex.quote(text) if re.search(r'[$`"!]|\\[\\\n]|\\$', text) else f'"{text}"'

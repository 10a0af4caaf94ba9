"""What a user may say about a file that does not explain itself."""

from dataclasses import dataclass

_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "semicolon": ";"}
_NAMED |= {"comma": ",", "point": ".", "dot": "."}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for reading a table. Whatever is None is worked out from the file."""

    sheet: str | int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    header_row: int | None = None
    last_row: int | None = None

    def __post_init__(self) -> None:
        for name in ("missing", "ignore", "categorical"):
            given = getattr(self, name)
            several = [given] if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(map(str, several)))
        for name in ("decimal", "delimiter"):
            object.__setattr__(self, name, _NAMED.get(getattr(self, name), getattr(self, name)))
        first = 1 if self.header_row is None else self.header_row
        if first < 1 or (self.last_row is not None and self.last_row < first):
            raise ValueError("--header-row and --last-row count from 1, and come in that order.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if (mark := self.delimiter) is not None and (len(mark) != 1 or mark in '"\r\n'):
            raise ValueError(f"--delimiter must be one character, 'tab' or 'space', not {mark!r}.")
        try:
            "a".encode(encoding := self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"--encoding {encoding!r} is not known. Try cp1252.") from None

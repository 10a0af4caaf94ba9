"""What a user may say about a file that does not explain itself."""

import codecs
from dataclasses import dataclass

_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_NAMED_MARKS = {"point": ".", "dot": ".", "comma": ","}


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

    def __post_init__(self) -> None:
        for name in ("missing", "ignore", "categorical"):
            given = getattr(self, name)
            self._set(name, (given,) if isinstance(given, str) else tuple(map(str, given)))
        if self.decimal is not None:
            self._set("decimal", _NAMED_MARKS.get(self.decimal, self.decimal))
            if self.decimal not in (".", ","):
                raise ValueError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.delimiter is not None:
            self._set("delimiter", _NAMED_DELIMITERS.get(self.delimiter, self.delimiter))
            if len(self.delimiter) != 1 or self.delimiter in '"\r\n':
                raise ValueError(
                    f"--delimiter must be one character, 'tab' or 'space', not {self.delimiter!r}."
                )
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise ValueError(
                    f"--encoding {self.encoding!r} is not known. Try utf-8, cp1252 or shift_jis."
                ) from None

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

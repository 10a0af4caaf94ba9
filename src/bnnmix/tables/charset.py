"""Decodes bytes into lines of text, in bounded memory."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from bnnmix.tables import limits

_BLOCK_BYTES = 1 << 20
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_LEGACY = ["cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "big5"]


def read_lines(
    stream: IO[bytes], name: str, encoding: str | None, notes: list[str]
) -> Iterator[str]:
    return chain.from_iterable(_blocks_of_lines(stream, name, encoding, notes))


def _blocks_of_lines(
    stream: IO[bytes], name: str, encoding: str | None, notes: list[str]
) -> Iterator[list[str]]:
    decoder, unfinished, lines_done, first = None, "", 0, True
    while True:
        block = stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES)
        if first:
            encoding = encoding or _wide_encoding(block, name)
        # Plain ASCII fits every encoding, so the choice waits for the first other byte.
        if encoding is None and not block.isascii():
            encoding = _narrow_encoding(block, name, notes)
        if decoder is None and encoding is not None:
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(block, final=not block) if decoder else block.decode("ascii")
        except UnicodeError as error:
            line = lines_done + 1 + block[: getattr(error, "start", 0)].count(b"\n")
            raise ValueError(
                f"{name}, line {line}: the text is not valid {encoding}. "
                "Save the file as UTF-8, or name its encoding with --encoding."
            ) from None
        if first:
            text, first = text.lstrip("\ufeff"), False
        text = unfinished + text.replace("\0", "").replace("\x1a", "")
        lines = io.StringIO(text, newline="").readlines()
        unfinished = lines.pop() if block and lines and lines[-1][-1] != "\n" else ""
        lines_done += len(lines)
        if len(unfinished) > limits.MAX_LINE_CHARACTERS:
            raise ValueError(
                f"{name}, line {lines_done + 1} is longer than {limits.MAX_LINE_CHARACTERS:,} "
                "characters, which is the limit. A table has one line for each row."
            )
        yield lines
        if not block:
            return


def _wide_encoding(start: bytes, name: str) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    start = start[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) / 4, 10 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", start)) > len(start) / 50:
        raise ValueError(f"{name} is not text, xlsx or Parquet. Save the data as one of those.")
    return None


def _narrow_encoding(block: bytes, name: str, notes: list[str]) -> str:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(block, final=len(block) < _BLOCK_BYTES)
    except UnicodeDecodeError:
        encoding = _legacy_encoding(block, name)
        example = re.search(r"[\w ]{0,12}[^\0-\x7f]+\w{0,12}", block.decode(encoding, "replace"))
        notes.append(
            f"The text is not UTF-8 and is read as {encoding}. "
            f"If {example[0].strip()[:30] if example else ''!r} looks wrong, pass --encoding."
        )
        return encoding
    return "utf-8"


def _legacy_encoding(block: bytes, name: str) -> str:
    # Detectors are unreliable on a few accents among digits, and that is Western text anyway.
    runs = re.findall(rb"[\x80-\xff]+", block)
    western = sum(len(run) for run in runs if len(run) < 3) > sum(map(len, runs)) / 2
    if western and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", block):
        return "cp1252"
    from charset_normalizer import from_bytes

    telling = b"\n".join([line for line in block.splitlines() if not line.isascii()][:500])
    if (best := from_bytes(telling, cp_isolation=_LEGACY).best()) is None:
        raise ValueError(
            f"The encoding of {name} cannot be told. Save it as UTF-8, or pass --encoding."
        )
    return best.encoding

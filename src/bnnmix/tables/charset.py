"""Decodes bytes into text, in bounded memory."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from bnnmix.tables import limits
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.source import unread

Blocks = Iterator[tuple[int, str]]  # Whole lines, with the number of the first.

_BLOCK_BYTES = 1 << 20
_BYTE_ORDER_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
_BYTE_ORDER_MARKS |= {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16", codecs.BOM_UTF8: "utf-8"}
_LEGACY = ["cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "big5"]


def read_text(
    stream: IO[bytes], name: str, options: ReadOptions, notes: list[str], whole: bool
) -> Blocks:
    line, size = 1, 0
    for part in _decoded(stream, name, options.encoding, notes):
        try:
            while text := part.read(_BLOCK_BYTES // 4):
                text += (rest := part.readline(limits.MAX_LINE_CHARACTERS))
                if len(rest) >= limits.MAX_LINE_CHARACTERS:
                    raise ValueError(
                        f"{name}, line {line + count_lines(text[: -len(rest)])} is longer than "
                        f"{len(rest):,} characters, which is the limit. A table has one line a row."
                    )
                size += len(text.encode())  # which fails on a byte that had to be escaped
                limits.check_bytes(name, size * whole)
                text = text.lstrip("\ufeff") if line == 1 else text
                yield line, text.replace("\0", "").replace("\x1a", "")
                line += count_lines(text)
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):
                line += count_lines(text[: error.start])
            raise ValueError(
                f"{name}, line {line}: the text is not valid {part.encoding}. "
                "Save the file as UTF-8, or name its encoding with --encoding."
            ) from None


def count_lines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _decoded(
    stream: IO[bytes], name: str, encoding: str | None, notes: list[str]
) -> Iterator[io.TextIOWrapper]:
    block = stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES)
    encoding = encoding or _wide_encoding(block, name)
    # Plain ASCII fits every encoding, so the choice waits for the first other byte.
    while encoding is None and block.isascii():
        if not (end := max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1):
            break
        yield io.TextIOWrapper(io.BytesIO(block[:end]), "ascii", newline="")
        block = block[end:] + stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES)
    encoding = encoding or _narrow_encoding(block, name, notes)
    yield io.TextIOWrapper(unread(block, stream), encoding, "surrogateescape", newline="")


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
        raise ValueError(f"{name} has an unknown encoding. Save it as UTF-8, or pass --encoding.")
    return best.encoding

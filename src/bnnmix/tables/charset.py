"""Decodes bytes into blocks of whole lines, in bounded memory."""

import codecs
import functools
import re
import sys
from collections.abc import Iterator
from itertools import chain
from typing import IO

import webencodings

from bnnmix.tables import limits
from bnnmix.tables.options import ReadOptions

# One detector, in two bindings: the first has no wheels for 3.14, and the second takes no hint.
if sys.version_info < (3, 14):
    import chardetng_py

    # Without a Western domain as its hint, it takes a lone µ, ± or £ for a letter.
    _detect = functools.partial(chardetng_py.detect, allow_utf8=True, tld=b"uk")
else:
    from rs_chardet import detect_rs_enc_name as _detect

Blocks = Iterator[tuple[int, str]]  # Whole lines, with the number of the first.

_BLOCK_BYTES = 1 << 20


def read_text(
    stream: IO[bytes],
    name: str,
    options: ReadOptions,
    notes: list[str],
    whole: bool,
    codec: list[str],
) -> Blocks:
    """`codec` gets the name of the encoding, once some text is more than ASCII."""
    line, size, rest = 1, 0, ""
    try:
        for more in chain(filter(None, _decoded(stream, options.encoding, notes, codec)), [""]):
            text = rest + more.replace("\0", "").replace("\x1a", "")
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1 if more else len(text)
            text, rest = text[:end], text[end:]
            size += len(text.encode())  # which fails on a byte that had to be escaped
            limits.check_bytes(name, size * whole)
            if text:
                yield line, text.lstrip("\ufeff") if line == 1 else text
            line += count_lines(text)
            if len(rest) >= (most := limits.MAX_LINE_CHARACTERS):
                raise ValueError(
                    f"{name}, line {line} is longer than {most:,} characters, which is the limit. "
                    "A table has one line a row."
                )
    except UnicodeError as error:
        line += count_lines(text[: error.start]) if isinstance(error, UnicodeEncodeError) else 0
        raise ValueError(
            f"{name}, line {line} is not text in {options.encoding or 'the encoding it began in'}. "
            "Save the file as UTF-8, or name its encoding with --encoding."
        ) from None


def count_lines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _decoded(
    stream: IO[bytes], given: str | None, notes: list[str], codec: list[str]
) -> Iterator[str]:
    blocks = iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES), b"")
    while (block := next(blocks, b"")) and block.isascii() and not given:
        yield block.decode()  # It says nothing of the encoding.
    label = given or _detect(block)
    known = webencodings.Encoding(label, codecs.lookup(label)) if given else label
    texts, used = webencodings.iter_decode(chain([block], blocks), known, "surrogateescape")
    codec.append("utf-8-sig" if block.startswith(codecs.BOM_UTF8) else used.codec_info.name)
    if not (given or used.name.startswith("utf")):
        sample = re.findall(r"\w{0,12}[^\0-\x7f]+\w{0,12}", webencodings.decode(block, used)[0])[:3]
        notes.append(f"The text is read as {used.name}. If {sample} looks wrong, pass --encoding.")
    yield from texts

"""Text files in the encodings that people save them in."""

import codecs
import logging
import os
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from ..errors import InputError
from .limits import CHARACTERS, FILE_SIZE

logger = logging.getLogger(__name__)

_CHUNK = 1 << 16

_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}
_BINARY_SIGNATURES = {
    b"%PDF-": "a PDF file",
    b"PK\x03\x04": "a zip archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"PAR1\x15": "a Parquet file",
    b"\x1f\x8b": "a gzip archive",
    **{bytes([0x80, version]): "a pickle" for version in range(2, 6)},
}
_MOST_BYTES_PER_CHARACTER = 4
# charset-normalizer's own threshold refuses "20°C". Text in another script scores about 1.
_MOST_MESS = 0.8
# No encoding can hold a lone surrogate, so one marks a place that could not be decoded.
_UNDECODED = "\udcff"
codecs.register_error(__name__, lambda error: (_UNDECODED, error.end))  # type: ignore[attr-defined]


def open_text(stream: IO[bytes], place: str, warn: bool = True) -> IO[str]:
    """Read a seekable stream as UTF-8, UTF-16, UTF-32 or Windows-1252. Line ends are left as they are.

    Pass what is read to `check_decoded`. Reading does not stop at damage, so that it can cost a single line.
    """
    encoding = _encoding(stream, place)
    if warn and encoding == "cp1252":
        logger.warning("%s is not UTF-8, so it is read as Windows-1252.", place)
    stream.seek(0)
    return TextIOWrapper(stream, encoding, errors=__name__, newline="")


def check_decoded(text: str, place: object, first_line: int = 1) -> str:
    if _UNDECODED in text:
        line = first_line + text.count("\n", 0, text.index(_UNDECODED))
        raise InputError(f"{place}, line {line}: the text is damaged, or mixes encodings. Save it as UTF-8.")
    return text


def read_text(path: str | os.PathLike, bulk: bool = False) -> str:
    """A whole file. It may be as large as one document, or with `bulk`, as a table or another file of many records."""
    if bulk:
        check_file_size(path)
    else:
        check_text_size(Path(path).stat().st_size, path)
    with Path(path).open("rb") as stream, open_text(stream, str(path)) as text:
        return check_decoded(text.read(), path)


def check_file_size(path: str | os.PathLike) -> None:
    FILE_SIZE.check(Path(path).stat().st_size, path)


def check_text_size(num_bytes: int, place: object) -> None:
    """Refuse, unread, what is too long for one document in any encoding. One character may be a byte order mark."""
    CHARACTERS.check(num_bytes // _MOST_BYTES_PER_CHARACTER - 1, place, at_least=True)


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    # Not lines, because a file may be a single line of any length.
    stream.seek(0)
    return iter(partial(stream.read, _CHUNK), b"")


def _encoding(stream: IO[bytes], place: str) -> str:
    head = stream.read(4096)
    for signature, kind in _BINARY_SIGNATURES.items():
        if head.startswith(signature):
            raise InputError(f"{place} is {kind}, not text. Give it its own suffix, or save it as text.")
    for encoding, marks in _BYTE_ORDER_MARKS.items():
        if head.startswith(marks):
            return encoding
    if b"\0" in head:
        even, odd = head[::2].count(0), head[1::2].count(0)
        if max(even, odd) < max(4 * min(even, odd), len(head) // 20, 2):
            raise InputError(f"{place} holds binary data, not text.")
        return "utf-16-le" if odd > even else "utf-16-be"
    sample = next((chunk for chunk in _chunks(stream) if not chunk.isascii()), b"")
    if not sample or any(not piece.isascii() for piece in codecs.iterdecode(_chunks(stream), "utf-8", "ignore")):
        return "utf-8"
    # Given a free choice, the library reads a short Western text as Chinese or Urdu.
    if not from_bytes(sample, threshold=_MOST_MESS, cp_isolation=["cp1252"]):
        raise InputError(f"{place}: the text is neither UTF-8, UTF-16 nor Windows-1252. Save it as UTF-8.")
    return "cp1252"

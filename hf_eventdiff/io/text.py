"""Text files in the encodings that people save them in."""

import codecs
import logging
import os
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import IO

from ..errors import InputError
from .limits import CHARACTERS, FILE_SIZE

logger = logging.getLogger(__name__)

_CHUNK = 1 << 16

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY_SIGNATURES = {
    b"%PDF-": "a PDF file",
    b"PK\x03\x04": "a zip archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"PAR1\x15": "a Parquet file",
    b"\x1f\x8b": "a gzip archive",
    **{bytes([0x80, version]): "a pickle" for version in range(2, 6)},
}
_MOST_BYTES_PER_CHARACTER = 4


def open_text(stream: IO[bytes], place: str) -> IO[str]:
    """Read a seekable stream as UTF-8, UTF-16, UTF-32 or Windows-1252. Line ends are left as they are."""
    encoding = _detect_encoding(stream, place)
    stream.seek(0)
    return TextIOWrapper(stream, encoding=encoding, newline="")


def read_text(path: str | os.PathLike, bulk: bool = False) -> str:
    """A whole file. It may be as large as one document, or with `bulk`, as a table or another file of many records."""
    if bulk:
        check_file_size(path)
    else:
        check_text_size(Path(path).stat().st_size, path)
    with Path(path).open("rb") as stream, open_text(stream, str(path)) as text:
        return text.read()


def check_file_size(path: str | os.PathLike) -> None:
    FILE_SIZE.check(Path(path).stat().st_size, path)


def check_text_size(num_bytes: int, place: object) -> None:
    """Refuse, unread, what is too long for one document in any encoding. One character may be a byte order mark."""
    CHARACTERS.check(num_bytes // _MOST_BYTES_PER_CHARACTER - 1, place, at_least=True)


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    # Not lines, because a file may be a single line of any length.
    stream.seek(0)
    return iter(partial(stream.read, _CHUNK), b"")


def _detect_encoding(stream: IO[bytes], place: str) -> str:
    head = stream.read(4096)
    for signature, kind in _BINARY_SIGNATURES.items():
        if head.startswith(signature):
            raise InputError(f"{place} is {kind}, not text. Save its content as a text file.")
    candidates = [encoding for mark, encoding in _BYTE_ORDER_MARKS if head.startswith(mark)][:1]
    if not candidates and b"\0" in head:
        even, odd = head[::2].count(0), head[1::2].count(0)
        if max(even, odd) < max(4 * min(even, odd), len(head) // 20, 2):
            raise InputError(f"{place} holds binary data, not text.")
        candidates = ["utf-16-le" if odd > even else "utf-16-be"]
    if candidates:
        if (line := _first_bad_line(stream, candidates[0])) is None:
            return candidates[0]
        raise InputError(f"{place}, line {line}: the file starts as {candidates[0]}, but is damaged here.")
    if (line := _first_bad_line(stream, "utf-8")) is None:
        return "utf-8"
    # Some valid non-ASCII UTF-8 means a damaged file, which Windows-1252 would silently garble.
    partly_utf8 = any(not piece.isascii() for piece in codecs.iterdecode(_chunks(stream), "utf-8", "ignore"))
    if partly_utf8 or _first_bad_line(stream, "cp1252") is not None:
        raise InputError(
            f"{place}, line {line}: the text is neither UTF-8, UTF-16 nor Windows-1252. Save it as UTF-8."
        )
    logger.warning("%s is not UTF-8 (line %d), so it is read as Windows-1252.", place, line)
    return "cp1252"


def _first_bad_line(stream: IO[bytes], encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for raw in chain(_chunks(stream), [b""]):
        state = decoder.getstate()
        try:
            line += decoder.decode(raw, final=not raw).count("\n")
        except UnicodeDecodeError as error:
            # Only this decoder knows the byte order, so it reads the part before the fault again.
            decoder.setstate(state)
            return line + decoder.decode(raw[: error.start - len(error.object)]).count("\n")
    return None

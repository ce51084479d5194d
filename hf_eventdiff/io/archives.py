"""Checks on packed files and their XML, before a library unpacks them."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from ..errors import InputError
from .limits import EXPANSION, FILE_SIZE, NESTING
from .text import check_file_size

_CHUNK = 1 << 20
# Small parts may pack as tightly as they like.
_FREE_BYTES = 16 << 20
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)


def office_xml(path: Path) -> Iterator[tuple[str, bytes]]:
    """The XML of an Office file, in pieces that end between tags, each with its part's name. Raises past a limit."""
    check_file_size(path)
    with path.open("rb") as file:
        if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            raise InputError(
                f"{path} is password-protected, or in the format of Office 2003. Save it as {path.suffix} without a "
                "password."
            )
        try:
            with zipfile.ZipFile(file) as archive:
                parts = archive.infolist()
                # zipfile refuses a part that is longer than it says, so these sizes can be trusted.
                _check_expansion(sum(part.file_size for part in parts), path.stat().st_size, path)
                for part in parts:
                    _check_expansion(part.file_size, part.compress_size, path)
                    if part.flag_bits & 1:
                        raise InputError(f"{path} is password-protected. Save it without a password.")
                    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise zipfile.BadZipFile(f"{part.filename} is packed in a way that Office does not use")
                for part in parts:
                    with archive.open(part) as stream:
                        yield from ((part.filename, piece) for piece in _checked_xml(stream, path))
        except InputError:
            raise
        # A wrong offset in the archive's directory makes a seek fail.
        except (*_DAMAGE, OSError, ValueError) as error:
            raise InputError(f"{path} is damaged, or is no {path.suffix} file: {error}.") from None


def open_unpacked(path: Path) -> IO[bytes] | gzip.GzipFile:
    """A file's bytes, unpacked if it is a gzip archive, which is first read through and measured."""
    check_file_size(path)
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            return path.open("rb")
    try:
        with gzip.open(path) as stream:
            while stream.read(_CHUNK):
                _check_expansion(stream.tell(), path.stat().st_size, path)
    except _DAMAGE as error:
        raise InputError(f"{path} is a damaged gzip archive: {error}.") from None
    return gzip.open(path)


def _check_expansion(size: int, packed_size: int, path: Path) -> None:
    FILE_SIZE.check(size, path, "bytes once unpacked", at_least=True)
    if size > _FREE_BYTES:
        EXPANSION.check(-(-size // max(1, packed_size)), path, at_least=True)


def _checked_xml(stream: IO[bytes], path: Path) -> Iterator[bytes]:
    is_xml = None
    depth, rest = 0, b""
    for chunk in iter(partial(stream.read, _CHUNK), b""):
        if is_xml is None:
            is_xml = chunk.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"<", b"")
        if not is_xml:
            continue  # Read to its end all the same, which checks its size.
        text = rest + chunk
        cut = text.rfind(b"<")
        is_open = cut >= 0 and text.find(b">", cut) < 0
        piece, rest = (text[:cut], text[cut:]) if is_open else (text, b"")
        if len(rest) > _FREE_BYTES:
            raise zipfile.BadZipFile("a tag has no end")
        if b"<!ENTITY" in piece:
            raise InputError(f"{path}: XML that declares entities is refused.")
        depth = _check_nesting(piece, depth, path)
        yield piece


def _check_nesting(piece: bytes, depth: int, path: Path) -> int:
    """The depth after a piece of XML. A parser's callbacks would cost more than reading the whole workbook."""
    import numpy as np

    codes = np.frombuffer(piece, np.uint8)
    starts, ends = np.flatnonzero(codes == ord("<")), np.flatnonzero(codes == ord(">"))
    starts = starts[starts < ends[-1]] if len(ends) else ends
    if not len(starts):
        return depth
    # Unless a text holds a bracket of its own, the two kinds take turns.
    if len(ends) != len(starts) or (ends < starts).any() or (starts[1:] < ends[:-1]).any():
        ends = ends[np.searchsorted(ends, starts)]
    first, last = codes[starts + 1], codes[ends - 1]
    is_level = (first == ord("?")) | (first == ord("!")) | (last == ord("/"))
    depths = depth + np.where(is_level, 0, np.where(first == ord("/"), -1, 1)).cumsum()
    NESTING.check(int(depths.max()), path, at_least=True)
    return int(depths[-1])

"""Text files in the encodings that people save them in, JSON records, and writes that are all or nothing."""

import codecs
import json
import logging
import os
import re
import shutil
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from ..errors import InputError
from .limits import CHARACTERS, FILE_SIZE, NESTING, RECORD_SIZE, Limit

logger = logging.getLogger(__name__)

Paths = Iterable[str | os.PathLike] | str | os.PathLike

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
_JSON_BLANKS = re.compile(r"[ \t\r\n\ufeff]*")
_ARRAY_START = re.compile(r"[ \t\ufeff]*\[")
_CHUNK = 1 << 16
_MOST_BYTES_PER_CHARACTER = 4


def each_path(paths: Paths) -> list[str | os.PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def find_files(paths: Iterable[str | os.PathLike], suffixes: Collection[str], warn: bool = True) -> Iterator[Path]:
    """Each named file, and the files with one of `suffixes` below each named folder, in name order."""
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if not path.is_dir():
            yield path
            continue
        visible = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        readable = [file for file in visible if file.suffix.lower() in suffixes]
        if not readable:
            raise InputError(f"{path} holds no files that end in {', '.join(sorted(suffixes))}.")
        # A brat collection keeps its settings in .conf files.
        if warn and (others := [file for file in visible if file.suffix.lower() not in (*suffixes, ".conf")]):
            logger.warning("%s: passed over %d files of other kinds, such as %s.", path, len(others), others[0].name)
        yield from readable


def is_readme(file: Path) -> bool:
    return file.stem.lower() == "readme"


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


def parse_json_records(lines: Iterable[str], place: str) -> Iterator[tuple[str, Any]]:
    """The records of JSON Lines, of a JSON array or of indented JSON, each with its place for error messages."""
    items, size = 0, 0
    if isinstance(lines, TextIOWrapper) and lines.seekable():
        size = _size(lines.buffer)
        lines = _bounded_lines(lines, place)
    for number, value in _json_values(iter(lines), place, size):
        if not isinstance(value, list):
            yield f"{place}, line {number}", value
            continue
        for item in value:
            items += 1
            yield f"{place}, item {items}", item


def _size(stream: IO[bytes]) -> int:
    position, size = stream.tell(), stream.seek(0, os.SEEK_END)
    stream.seek(position)
    return size


def measured_lines(text: IO[str]) -> Iterator[tuple[str, int]]:
    """Each line of a JSON file with its length. Of one that `check_line` refuses, only the start is kept."""
    for line in iter(partial(text.readline, _CHUNK), ""):
        length = len(line)
        if _goes_on(line):
            position, piece = text.tell(), line
            while _goes_on(piece):
                length += len(piece := text.readline(_CHUNK))
            if length <= _line_limit(line).value:
                text.seek(position)
                line += text.read(length - len(line))
        yield line, length


def check_line(line: str, length: int, place: str) -> None:
    _line_limit(line).check(length, place, "characters in one line")


def _goes_on(piece: str) -> bool:
    return len(piece) == _CHUNK and not piece.endswith("\n")


def _line_limit(line: str) -> Limit:
    # An array holds many records, and is often written on one line.
    return FILE_SIZE if _ARRAY_START.match(line) else RECORD_SIZE


def _bounded_lines(text: IO[str], place: str) -> Iterator[str]:
    for number, (line, length) in enumerate(measured_lines(text), 1):
        check_line(line, length, f"{place}, line {number}")
        yield line


def _json_values(lines: Iterator[str], place: str, size: int = 0) -> Iterator[tuple[int, Any]]:
    """Each value with the line on which it starts. JSON Lines are read one at a time, whatever the file's `size`."""
    for number, line in enumerate(lines, 1):
        # Joined files bring their byte order marks along.
        if not (line := line.lstrip("\ufeff").rstrip()):
            continue
        try:
            values = list(_decode(line, number, place))
        except json.JSONDecodeError as error:
            # A line that is valid up to its end may start a value that goes on.
            if error.pos < len(line):
                raise _invalid_json(place, number, error) from None
            held, rest = [line], map(str.rstrip, lines)
            if not _ends_early(held, rest, number, place):
                FILE_SIZE.check(size, place)
                held += rest
            yield from _values_of_many_lines(held, number, place)
        else:
            yield from values


def _ends_early(held: list[str], rest: Iterator[str], first: int, place: str) -> bool:
    """Move lines from `rest` to `held`, and tell whether they show a cut record. Two whole records always do."""
    if not held[0].startswith("{"):
        return False
    for _ in range(2):
        for line in rest:
            held.append(line)
            if line:
                break
    text = "\n".join(held)
    try:
        list(_decode(text, first, place))
    except json.JSONDecodeError as error:
        return error.pos < len(text)
    return False


def _values_of_many_lines(lines: list[str], first: int, place: str) -> Iterator[tuple[int, Any]]:
    try:
        yield from _decode("\n".join(lines), first, place)
    except json.JSONDecodeError as error:
        # In JSON Lines the decoder stumbles on the next record, which is not where the fault is.
        following = next(filter(None, lines[1:]), "{")
        if lines[0].startswith("{") and following.startswith("{"):
            raise InputError(f"{place}, line {first}: not valid JSON: the line ends early.") from None
        raise _invalid_json(place, first + error.lineno - 1, error) from None


def _decode(text: str, line: int, place: str) -> Iterator[tuple[int, Any]]:
    """The values that follow each other in `text`, as `jq` prints them."""
    decoder, start, end = json.JSONDecoder(), 0, 0
    while (blanks := _JSON_BLANKS.match(text, end)) and blanks.end() < len(text):
        line, start = line + text.count("\n", start, blanks.end()), blanks.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise InputError(
                f"{place}, line {line}: the JSON is nested too deeply. Keep it within {NESTING.default} levels."
            ) from None
        except json.JSONDecodeError:
            raise
        except ValueError:
            raise InputError(f"{place}, line {line}: a number has too many digits.") from None
        # Counting brackets is quick, and spares most records the walk.
        if text.count("[", start, end) + text.count("{", start, end) > NESTING.value:
            NESTING.check(_depth(value), f"{place}, line {line}")
        yield line, value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def _invalid_json(place: str, line: int, error: json.JSONDecodeError) -> InputError:
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return InputError(f"{place}, line {line}: not valid JSON: {cause} (column {error.colno}).")


def read_json_records(path: str | os.PathLike) -> Generator[tuple[str, Any], None, None]:
    with Path(path).open("rb") as stream, open_text(stream, str(path)) as lines:
        yield from parse_json_records(lines, str(path))


def json_line(record: Any) -> str:
    """One line of JSON, readable where it can be. Lone surrogates and Unicode line breaks are escaped."""
    line = json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
    return line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}) + "\n"


def refuse_to_overwrite(path: str | os.PathLike, overwrite: bool) -> None:
    if Path(path).is_dir() and Path(path).suffix.lower() != ".brat":  # The one output that is a folder.
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if Path(path).exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite.")


@contextmanager
def atomic_path(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has ended without an error."""
    path = Path(path).resolve()  # A symbolic link is written through, not replaced.
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | os.PathLike) -> Iterator[Path]:
    """Yield an empty folder that replaces `path` once the block has ended without an error."""
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{path.name}.", suffix=".tmp", dir=path.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        if path.is_dir():
            shutil.copymode(path, new)
        # No portable call swaps two folders, so the old one steps aside, and comes back if the new one fails to.
        try:
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


def write_text(path: str | os.PathLike, pieces: str | Iterable[str]) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.writelines([pieces] if isinstance(pieces, str) else pieces)


def write_json(path: str | os.PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")

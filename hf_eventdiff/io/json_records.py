"""Records from JSON Lines, JSON arrays and indented JSON."""

import json
import os
import re
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from .limits import FILE_SIZE, NESTING, RECORD_SIZE, Limit
from .text import open_text

_JSON_BLANKS = re.compile(r"[ \t\r\n\ufeff]*")
_ARRAY_START = re.compile(r"[ \t\ufeff]*\[")
_CHUNK = 1 << 16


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

"""Records from JSON Lines, JSON arrays and indented JSON."""

import json
import os
import re
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from io import TextIOWrapper
from itertools import islice, tee
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from .limits import FILE_SIZE, NESTING, RECORD_SIZE, Limit
from .text import check_decoded, open_text

_JSON_BLANKS = re.compile(r"[ \t\r\n\ufeff]*")
_ARRAY_START = re.compile(r"[ \t\ufeff]*\[")
_CHUNK = 1 << 16
_DECODER = json.JSONDecoder()


def parse_json_records(lines: Iterable[str], place: str, go_on: bool = False) -> Iterator[tuple[str, Any]]:
    """The records of JSON Lines, of a JSON array or of indented JSON, each with its place for error messages.

    With `go_on`, a bad line of JSON Lines gives an `InputError` as its record. An array or indented JSON has no safe
    place to go on from, so a fault in those is still raised.
    """
    items = 0
    for number, value in _values(lines, place):
        if isinstance(value, InputError) and not go_on:
            raise value
        if not isinstance(value, list):
            yield f"{place}, line {number}", value
            continue
        for item in value:
            items += 1
            yield f"{place}, item {items}", item


def _values(source: Iterable[str], place: str) -> Iterator[tuple[int, Any]]:
    """Each value, or a line's error, with the line on which it starts. JSON Lines are read one at a time."""
    if isinstance(source, TextIOWrapper):
        size, lines = source.buffer.seek(0, os.SEEK_END), _measured_lines(source)
    else:
        size, lines = 0, ((line, len(line)) for line in source)
    number, longest, deepest = 0, RECORD_SIZE.value, NESTING.value
    while measured := next(lines, None):
        # Joined files bring their byte order marks along.
        number, line, length = number + 1, measured[0].lstrip("\ufeff").rstrip(), measured[1]
        # Most lines are one small record, which needs none of the checks below.
        if length <= longest and line[:1] == "{" and line.count("{") + line.count("[") <= deepest:
            try:
                record, end = _DECODER.raw_decode(check_decoded(line, place))
            except (ValueError, RecursionError):
                end = 0
            if end == len(line):
                yield number, record
                continue
        values: list[tuple[int, Any]] = []
        try:
            _line_limit(line).check(length, f"{place}, line {number}", "characters in one line")
            values.extend(_decode(line, number, place))
        except InputError as error:
            values.append((number, error))
        except json.JSONDecodeError as error:
            values.append((number, _invalid_json(place, number, error)))
            if error.pos >= len(line):  # Valid up to its end, it starts a longer value, or is a record that was cut.
                lines, ahead = tee(lines)
                is_cut = line.startswith("{") and _records_follow(ahead)
                del ahead  # Or it would keep every later line.
                if not is_cut:
                    FILE_SIZE.check(size, place)
                    yield from _longer_values(line, lines, number, place)
                    return
        yield from values


def _records_follow(lines: Iterator[tuple[str, int]]) -> bool:
    following = islice((line.rstrip() for line, _ in lines if line.strip()), 2)
    return all(line.startswith("{") and not line.endswith(",") for line in following)


def _longer_values(start: str, rest: Iterator[tuple[str, int]], first: int, place: str) -> Iterator[tuple[int, Any]]:
    held = [start]
    for line, length in rest:
        _line_limit(line).check(length, f"{place}, line {first + len(held)}", "characters in one line")
        held.append(line.rstrip())
    try:
        yield from _decode("\n".join(held), first, place)
    except json.JSONDecodeError as error:
        raise _invalid_json(place, first, error) from None


def _measured_lines(text: IO[str]) -> Iterator[tuple[str, int]]:
    """Each line with its length. Of one that is over its limit, only the start is kept."""
    text.seek(0)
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


def _goes_on(piece: str) -> bool:
    return len(piece) == _CHUNK and not piece.endswith("\n")


def _line_limit(line: str) -> Limit:
    # An array holds many records, and is often written on one line.
    return FILE_SIZE if _ARRAY_START.match(line) else RECORD_SIZE


def _decode(text: str, line: int, place: str) -> Iterator[tuple[int, Any]]:
    """The values that follow each other in `text`, as `jq` prints them."""
    check_decoded(text, place, line)
    start, end = 0, 0
    while (blanks := _JSON_BLANKS.match(text, end)) and blanks.end() < len(text):
        line, start = line + text.count("\n", start, blanks.end()), blanks.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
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


def _invalid_json(place: str, first: int, error: json.JSONDecodeError) -> InputError:
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return InputError(f"{place}, line {first + error.lineno - 1}: not valid JSON: {cause} (column {error.colno}).")


def read_json_records(path: str | os.PathLike) -> Generator[tuple[str, Any], None, None]:
    with Path(path).open("rb") as stream, open_text(stream, str(path)) as lines:
        yield from parse_json_records(lines, str(path))


def json_line(record: Any) -> str:
    """One line of JSON, readable where it can be. Lone surrogates and Unicode line breaks are escaped."""
    line = json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
    return line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}) + "\n"

"""Reading on past the bad lines of a JSON Lines file."""

import codecs
import re
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import islice
from typing import IO, Any

from ..errors import InputError
from .json_records import check_line, measured_lines, parse_json_records
from .text import open_text

_KEEP_BAD_BYTES = "surrogateescape"
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_HEAD_LINES = 20


def open_damaged_text(stream: IO[bytes], place: str) -> IO[str]:
    """Like `open_text`, but JSON Lines with broken UTF-8 open too, so that only the broken lines are lost."""
    try:
        return open_text(stream, place)
    except InputError:
        stream.seek(0)
        if not stream.readline(64).removeprefix(codecs.BOM_UTF8).startswith(b'{"'):
            raise
    stream.seek(0)
    return TextIOWrapper(stream, "utf-8-sig", _KEEP_BAD_BYTES, newline="")


def salvage_json_records(text: IO[str], place: str) -> Iterator[tuple[str, Any]]:
    """Like `parse_json_records`, but a bad line of JSON Lines gives an `InputError` as its record.

    An array or indented JSON has no safe place to go on from, so a fault in those is still raised.
    """
    last = f"{place}, line 0"
    if getattr(text, "errors", None) != _KEEP_BAD_BYTES:
        try:
            for last, record in parse_json_records(text, place):
                yield last, record
            return
        except InputError:
            if not last.startswith(f"{place}, line ") or not _has_a_record_on_each_line(text):
                raise
    done = int(last.rpartition(" ")[2])
    for number, (line, length) in islice(enumerate(_lines(text), 1), max(0, done - 1), None):
        for where, record in _records_of_line(line, length, f"{place}, line {number}"):
            # The line of the last record may go on with one that is cut.
            if number > done or isinstance(record, InputError):
                yield where, record


def _has_a_record_on_each_line(text: IO[str]) -> bool:
    head = [line.lstrip("\ufeff").rstrip() for line, _ in islice(_lines(text), _HEAD_LINES)]
    is_array = re.match(r"\s*\[\s*\{", "".join(head))
    return not is_array and any(line.startswith("{") and line.endswith("}") for line in head)


def _lines(text: IO[str]) -> Iterator[tuple[str, int]]:
    text.seek(0)
    return measured_lines(text)


def _records_of_line(line: str, length: int, place: str) -> list[tuple[str, Any]]:
    try:
        check_line(line, length, place)
        if _BAD_BYTE.search(line):
            raise InputError(f"{place}: the line is not valid UTF-8.")
        return [(place, record) for _, record in parse_json_records([line], place)]
    except InputError as error:
        # The parser was given one line, and numbers it itself.
        return [(place, InputError(str(error).replace(f"{place}, line 1", place, 1)))]

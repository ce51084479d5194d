"""Documents from files, folders and standard input."""

import logging
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO, Any

from ..errors import InputError
from .documents import Document, validate_document
from .files import find_files, open_text, parse_json_records, read_json_records, read_text

logger = logging.getLogger(__name__)

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def read_documents(paths: Iterable[str | os.PathLike], labelled: bool = False) -> Iterator[Document]:
    """Read documents lazily. A text file is one document, and `"-"` stands for standard input.

    Args:
        paths: Files and folders.
        labelled: Refuse documents without `events` and `relations`.
    """
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        records = _text_or_json(sys.stdin.buffer, "stdin") if path == "-" else _records(path)
        for place, record in records:
            document = validate_document(record, place, labelled)
            yield {"id": place, **document}


def _records(path: str | os.PathLike) -> Iterator[tuple[str, Any]]:
    for file in find_files([path], TEXT_SUFFIXES + JSON_SUFFIXES):
        if file.is_file() and not file.stat().st_size:
            logger.warning("%s is empty.", file)
        if file.suffix.lower() in JSON_SUFFIXES:
            yield from read_json_records(file)
        elif file.suffix.lower() in TEXT_SUFFIXES:
            yield str(file), {"text": read_text(file)}
        elif not file.suffix:
            with file.open("rb") as stream:
                yield from _text_or_json(stream, str(file))
        else:
            known = ", ".join(TEXT_SUFFIXES + JSON_SUFFIXES)
            raise InputError(f"{file}: cannot read {file.suffix} files. The known kinds are {known}.")


def _text_or_json(stream: IO[bytes], place: str) -> Iterator[tuple[str, Any]]:
    """Records from a stream that has no suffix to go by."""
    # Finding the encoding takes a pass of its own, and a pipe cannot be rewound.
    with TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        with open_text(copy, place) as lines:
            start = "".join(lines.read(4096).split())
            lines.seek(0)
            if start.startswith(('{"', '[{"')) or start == "[]":
                yield from parse_json_records(lines, place)
            else:
                yield place, {"text": lines.read()}

"""Documents from files, folders and standard input."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ..errors import InputError
from .documents import Document, validate_document
from .files import find_files, open_text, parse_json_records, read_json_records, read_text

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def read_documents(paths: Iterable[str | os.PathLike], labelled: bool = False) -> Iterator[Document]:
    """Read documents lazily. A text file is one document, and `"-"` stands for standard input.

    Args:
        paths: Files and folders.
        labelled: Refuse documents without `events` and `relations`.
    """
    for path in paths:
        records = _standard_input() if path == "-" else _records(path)
        for place, record in records:
            document = validate_document(record, place, labelled)
            yield {"id": place, **document}


def _records(path: str | os.PathLike) -> Iterator[tuple[str, Any]]:
    for file in find_files([path], TEXT_SUFFIXES + JSON_SUFFIXES):
        if file.suffix.lower() in JSON_SUFFIXES:
            yield from read_json_records(file)
        elif file.suffix.lower() in ("", *TEXT_SUFFIXES):
            yield str(file), {"text": read_text(file)}
        else:
            known = ", ".join(TEXT_SUFFIXES + JSON_SUFFIXES)
            raise InputError(f"{file}: cannot read {Path(file).suffix} files. The known kinds are {known}.")


def _standard_input() -> Iterator[tuple[str, Any]]:
    with TemporaryFile() as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.seek(0)
        with open_text(copy, "stdin") as lines:
            start = "".join(lines.read(4096).split())
            lines.seek(0)
            if start.startswith(('{"', '[{"')):
                yield from parse_json_records(lines, "stdin")
            else:
                yield "stdin", {"text": lines.read()}

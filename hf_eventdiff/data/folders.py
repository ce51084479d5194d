"""Which of a folder's files are input: not its README, and not what this package made of the others."""

import json
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from enum import IntEnum
from functools import cache
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

from ..io.paths import find_files, is_readme

logger = logging.getLogger(__name__)

_START_BYTES, _LONGEST_LINE, _RECORDS_TO_TRY = 1 << 16, 1 << 24, 50
_EXPORTED_SPLIT = re.compile(r"\w+-[0-9a-f]{16}\.parquet")


class Stage(IntEnum):
    """How far a file is from the user's own data. A folder stands for the files of its earliest stage."""

    SOURCE = 0
    RESULTS = 1
    EXPORT = 2
    SUMMARY = 3


# How this package's files start.
_STARTS = [
    (
        re.compile(rb'\xef\xbb\xbfdocument,cause,effect,score,directed,|<\?xml.*<node id="g\d+n\d+">', re.S),
        Stage.EXPORT,
    ),
    (re.compile(rb'\[\n\{"data": \{"id": "'), Stage.EXPORT),
    (re.compile(rb"\xef\xbb\xbfsource,source_index,source_support,"), Stage.SUMMARY),
    (re.compile(rb'\{[^\[]*"num_graphs": \d|\{\s+"(given_events|raw_text)": \{'), Stage.SUMMARY),
    (re.compile(rb"\xef\xbb\xbf(cause,reports,share|id,rank,cause,phrase,chain),"), Stage.SUMMARY),
    (re.compile(rb'\{"of": .*?, "num_reports": \d'), Stage.SUMMARY),
    (
        re.compile(
            rb'<!DOCTYPE html>\n.{0,80}<meta http-equiv="Content-Security-Policy" content="default-src \'none', re.S
        ),
        Stage.SUMMARY,
    ),
]
_WRITTEN_SUFFIXES = (".json", ".jsonl", ".csv", ".graphml", ".html")


def input_files(path: Path, suffixes: Collection[str], labelled: bool = False, warn: bool = True) -> list[Path]:
    """The file itself, or the files that a folder stands for. With `labelled`, corrected results are input too."""
    files = list(find_files([path], suffixes, warn))
    if not path.is_dir():
        return files
    # In a folder of its own, a README may be the report.
    explained = {folder for file in files if not is_readme(file) for folder in file.parents}
    readmes = {file for file in files if is_readme(file) and (labelled or file.parent in explained)}
    readmes = {file for file in readmes if not file.with_suffix(".ann").exists()}

    @cache
    def folder_stage(folder: Path) -> Stage:
        if folder == path:
            return Stage.SOURCE
        if (folder / "modeling_eventdiff.py").exists() or (folder / "checkpoint.safetensors").exists():
            return Stage.SUMMARY
        return Stage.EXPORT if folder.suffix == ".brat" else folder_stage(folder.parent)

    stages = {file: max(folder_stage(file.parent), _stage(file)) for file in files if file not in readmes}
    latest = max(min(stages.values(), default=Stage.SOURCE), Stage.EXPORT if labelled else Stage.SOURCE)
    outputs = [file for file, stage in stages.items() if stage > latest]
    if warn and readmes:
        logger.warning("%s: README files left out: %d.", path, len(readmes))
    if warn and outputs:
        message = "%s: left out %d earlier outputs of eventdiff, such as %s. Name a file to read it."
        logger.warning(message, path, len(outputs), outputs[0].name)
    return [file for file, stage in stages.items() if stage <= latest]


def _sheet_names(file: Path) -> list[bytes]:
    # The reader will say what is wrong with a file, whichever of zipfile's many errors it raises.
    with suppress(Exception), ZipFile(file) as archive, archive.open("xl/workbook.xml") as part:
        return re.findall(rb'<sheet name="([^"]*)"', part.read(_START_BYTES))
    return []


def _stage(file: Path) -> Stage:
    if _EXPORTED_SPLIT.fullmatch(file.name):
        return Stage.EXPORT
    if file.suffix.lower() == ".xlsx":
        return Stage.SUMMARY if _sheet_names(file) == [b"Causes", b"Reports", b"Evidence"] else Stage.SOURCE
    if file.suffix.lower() not in _WRITTEN_SUFFIXES:
        return Stage.SOURCE
    # The reader will say what is wrong with a file.
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError), file.open("rb") as stream:
        start = stream.read(_START_BYTES)
        for pattern, stage in _STARTS:
            if pattern.match(start):
                return stage
        if start.startswith((b'{"id": ', b'[\n{"id": ')):
            stream.seek(start.index(b"{"))
            for line in islice(iter(lambda: stream.readline(_LONGEST_LINE), b""), _RECORDS_TO_TRY):
                events = json.loads(line.rstrip(b",\n"))["events"] if line != b"]\n" else []
                # People's labels have no scores.
                if events:
                    return Stage.RESULTS if {"start", "score"} <= set(events[0]) else Stage.SOURCE
            return Stage.RESULTS
    return Stage.SOURCE

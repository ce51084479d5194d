"""Finding a passage's text in the public file that it was taken from."""

import csv
import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import getitem
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

import datasets
from python_calamine import CalamineError, CalamineWorkbook

from ....errors import InputError
from ..base import download, download_repository, github_url
from ..meci import MECI, read_document

_CSV_NAMED_TXT = "Jamesb380/Train-Accidents--"


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class UpstreamFile:
    repository: str
    commit: str
    path: str

    @property
    def in_meci(self) -> bool:
        return self.repository == MECI.repository

    @property
    def copy(self) -> str:
        """Where the file stands in a data folder. MECI's copy is shared with that corpus."""
        owner, name = self.repository.split("/")
        return f"{name}/{self.path}" if self.in_meci else f"{owner}+{name}/{self.path}"

    @property
    def url(self) -> str:
        return f"{github_url()}/{self.repository}/raw/{self.commit}/{quote(self.path)}"

    def find(self, data_dir: Path) -> Path:
        if not (data_dir / self.copy).is_file():
            raise InputError(
                f"{data_dir / self.copy} is missing, and holds text of the incident corpus. Put a copy of {self.url} "
                "there, or give neither data_dir nor EVENTDIFF_DATA_DIR to download it."
            )
        return data_dir / self.copy

    def download(self, dl_manager: datasets.DownloadManager) -> Path:
        # Some of the repositories are large, so only MECI, with a file for each passage, is fetched whole.
        if self.in_meci:
            return _meci_folder(dl_manager) / self.path
        return download(dl_manager, self.url, self.copy)

    def cut(self, file: Path, passages: Sequence[Mapping[str, Any]]) -> list[str]:
        """The text of each passage: its `cells`, each a list of keys into the file, joined and cut to its `span`."""
        advice = f"The labels need {self.path} as it is in commit {self.commit} of {self.repository}, line ends too."
        try:
            content = self._parse(file)
            cells = ["".join(reduce(getitem, keys, content) for keys in passage["cells"]) for passage in passages]
        except (OSError, ValueError, LookupError, TypeError, csv.Error, CalamineError) as error:
            raise InputError(f"{file} is not the file that was labelled ({error!r:.100}). {advice}") from error
        texts = [text[slice(*passage["span"])] for text, passage in zip(cells, passages, strict=True)]
        for text, passage in zip(texts, passages, strict=True):
            if checksum(text) != passage["checksum"]:
                raise InputError(f"{file}: the text of passage {passage['id']} has changed. {advice}")
        return texts

    def _parse(self, file: Path) -> Any:
        suffix = PurePosixPath(self.path).suffix
        if self.in_meci:
            return read_document(file, listed=False)["text"]
        if suffix == ".xlsx":
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.read_bytes()))
            return {
                name: _records(workbook.get_sheet_by_name(name, load_merged_cells=False).to_python())
                for name in workbook.sheet_names
            }
        # Some files have stray bytes outside the passages. The checksums vouch for what is used.
        text = file.read_bytes().decode("utf-8-sig", errors="replace")
        if suffix == ".csv" or self.repository == _CSV_NAMED_TXT:
            return list(csv.DictReader(io.StringIO(text, newline="")))
        if suffix == ".jsonl":
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        return json.loads(text) if suffix == ".json" else text


@lru_cache(maxsize=1)
def _meci_folder(dl_manager: datasets.DownloadManager) -> Path:
    return download_repository(dl_manager, MECI.repository, MECI.commit)


def _records(rows: list[list[Any]]) -> list[dict[Any, Any]]:
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]

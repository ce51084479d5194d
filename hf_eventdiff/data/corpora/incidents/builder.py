"""Joins the labels in this folder with the text that they point to.

A line of a label file, such as `train.jsonl`, has `id`, `domain`, `same` and `root` as a document does,
`events` as `[start, end, phrase start, phrase end, type]`, and `relations` as `[cause, effect, stated]`. It has either
its `text`, or the `file`, `cells`, `span` and `checksum` that `upstream.py` finds the text by.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import datasets

from ....errors import InputError
from ...documents import Document
from ..base import DOCUMENT_FEATURES, CorpusBuilder, forget_download
from .upstream import UpstreamFile

LABELS = Path(__file__).parent
SPLITS = ("train", "validation", "test")
FURTHER_REPORTS = "further-reports"
UNSEEN_DOMAINS = ("marine", "mining", "spaceflight")

_INDEX = datasets.Value("int32")
_SPAN = {"start": _INDEX, "end": _INDEX}
_SOURCE = {**dict.fromkeys(("repository", "commit", "path", "cells", "checksum"), datasets.Value("string")), **_SPAN}


class Incidents(CorpusBuilder):
    """`all-domains` has every passage. `unseen-domains` tests on three domains, and trains on the others.

    `further-reports` has other texts of the same files, longer or shorter than the passages, and no test split.
    """

    credit = "Model-labelled for hf_eventdiff; its card credits the writers of the reports"
    terms = "Apache 2.0 for the labels and the written passages; each source's own for the other text"
    protocols = {"all-domains": 1, "unseen-domains": 1, FURTHER_REPORTS: 1}
    features = datasets.Features(
        {
            **DOCUMENT_FEATURES,
            "domain": datasets.Value("string"),
            "events": datasets.List({**_SPAN, "phrase": _SPAN, "type": datasets.Value("string")}),
            "relations": datasets.List(
                {
                    "cause": _INDEX,
                    "effect": _INDEX,
                    "directed": datasets.Value("bool"),
                    "stated": datasets.Value("bool"),
                }
            ),
            "same": datasets.List(datasets.List(_INDEX)),
            "root": _INDEX,
        }
    )

    @classmethod
    def without_fetched_text(cls, protocol: str | None = None, fold: int = 0) -> datasets.DatasetDict:
        """What this project may pass on. A passage by others has a `source` in place of its text."""
        protocol, files = cls.checked_protocol(protocol, fold), upstream_files()
        features = datasets.Features({**cls.features, "source": _SOURCE})
        splits = datasets.DatasetDict()
        for split in splits_of(protocol):
            passages = read_labels(split, protocol)
            records = [{**_document(passage), "source": _source(passage, files)} for passage in passages]
            splits[split] = datasets.Dataset.from_list(records, features)
        return splits

    def _content(self, folder: Path | None, subset: str | None) -> Iterator[bytes]:
        for labels in sorted(LABELS.glob("*.json*")):
            yield labels.read_bytes()
        if folder:
            for file in upstream_files():
                yield file.find(folder).read_bytes()

    def _load_splits(self, dl_manager: datasets.DownloadManager) -> dict[str, list[Document]]:
        splits = {split: read_labels(split, self.config.protocol) for split in splits_of(self.config.protocol)}
        by_file = defaultdict(list)
        for passages in splits.values():
            for passage in passages:
                if "text" not in passage:
                    by_file[passage["file"]].append(passage)

        files = upstream_files()
        folder = Path(self.config.folder) if self.config.folder else None
        for name, passages in by_file.items():
            path = files[name].find(folder) if folder else files[name].download(dl_manager)
            try:
                texts = files[name].cut(path, passages)
            except InputError:
                if not folder and not files[name].in_meci:
                    forget_download(dl_manager, path)
                raise
            for passage, text in zip(passages, texts, strict=True):
                passage["text"] = text
        return {split: [_document(passage) for passage in passages] for split, passages in splits.items()}


def splits_of(protocol: str) -> tuple[str, ...]:
    return SPLITS[:2] if protocol == FURTHER_REPORTS else SPLITS


def read_labels(split: str, protocol: str) -> list[dict[str, Any]]:
    """The lines of a split's label file that belong to a protocol."""
    name = f"further-{split}" if protocol == FURTHER_REPORTS else split
    with (LABELS / f"{name}.jsonl").open(encoding="utf-8") as lines:
        passages = [json.loads(line) for line in lines]
    if protocol != "unseen-domains":
        return passages
    if split == "train":
        return [passage for passage in passages if passage["domain"] not in UNSEEN_DOMAINS]
    return [passage for passage in passages if passage["domain"] in UNSEEN_DOMAINS]


def upstream_files() -> list[UpstreamFile]:
    """The files that hold the texts, in the order in which the labels number them."""
    sources = json.loads((LABELS / "sources.json").read_text(encoding="utf-8"))
    return [
        UpstreamFile(source["repository"], source["commit"], path) for source in sources for path in source["paths"]
    ]


def _source(passage: dict[str, Any], files: list[UpstreamFile]) -> dict[str, Any] | None:
    if "file" not in passage:
        return None
    start, end = passage["span"]
    # The keys mix numbers and names, which one Arrow list cannot hold.
    place = {"cells": json.dumps(passage["cells"]), "start": start, "end": end, "checksum": passage["checksum"]}
    return asdict(files[passage["file"]]) | place


def _document(passage: dict[str, Any]) -> Document:
    return {
        **{field: passage.get(field) for field in ("id", "domain", "text", "same", "root")},
        "events": [
            {"start": start, "end": end, "phrase": {"start": phrase_start, "end": phrase_end}, "type": name}
            for start, end, phrase_start, phrase_end, name in passage["events"]
        ],
        "relations": [
            {"cause": cause, "effect": effect, "directed": True, "stated": bool(stated)}
            for cause, effect, stated in passage["relations"]
        ],
        "sentences": None,
        "pairs": None,
    }

"""MECI: event causality in five languages."""

import re
from pathlib import Path

from ...errors import InputError
from ...io.text import read_text
from ..documents import Document, validate_document
from .base import SPLIT_FOLDERS, RepositoryCorpus

ROW_TYPES = ("CauseEffect", "EffectCause", "NoRel")
_OFFSET = re.compile(r"\d{1,12}")


class MECI(RepositoryCorpus):
    """`all-pairs` scores every pair. `listed` scores the files' rows: all links, and a sample of unlinked pairs."""

    repository = "nlp-uoregon/meci-dataset"
    commit = "2fdddd3ed296e60d8122b042183554b1110d055e"
    credit = "Lai et al. 2022"
    terms = "None stated; Wikipedia text"
    protocols = {"all-pairs": 1, "listed": 1}
    subsets = ("en", "da", "es", "tr", "ur")

    def _source_files(self, folder: Path, subset: str | None) -> list[Path]:
        return sorted(folder.glob(f"meci-v0.1-public/causal-{subset}/*/*.tsvx"))

    def _read_splits(self, folder: Path) -> dict[str, list[Document]]:
        files = self._source_files(folder, self.config.subset)
        listed = self.config.protocol == "listed"
        return {
            split: [read_document(file, listed) for file in files if file.parent.name == name]
            for split, name in SPLIT_FOLDERS.items()
        }


def read_document(file: Path, listed: bool) -> Document:
    text = ""
    spans: dict[str, tuple[int, int]] = {}
    rows = []
    for number, line in enumerate(re.split("\r?\n", read_text(file)), 1):
        match line.split("\t"):
            case ["Text", *sentences]:
                text = "\t".join(sentences)
            case ["Event", name, trigger, _, start] if _OFFSET.fullmatch(start) and text.startswith(
                trigger, int(start)
            ):
                spans[name] = (int(start), int(start) + len(trigger))
            case ["Relation", first, second, kind, *_] if kind in ROW_TYPES and {first, second} <= spans.keys():
                rows.append((first, second, kind))
            case _ if line.strip():
                raise InputError(
                    f"{file}, line {number}: expected the text, an event found at its offset, or a relation between "
                    f"known events, got {line[:80]!r}."
                )
    index = {name: position for position, name in enumerate(sorted(spans, key=spans.__getitem__))}
    document = {
        "id": file.name.removesuffix(".ann.tsvx"),
        "text": text.replace("\t", " "),
        "sentences": [{"start": m.start(), "end": m.end(), "labelled": True} for m in re.finditer("[^\t]+", text)],
        "events": [{"start": spans[name][0], "end": spans[name][1]} for name in index],
        "relations": [
            {"cause": index[first], "effect": index[second], "directed": True}
            for first, second, kind in rows
            if kind == "CauseEffect"
        ],
    }
    # One entry a row, so a link counts twice, as it does in published scores.
    pairs = sorted(sorted((index[first], index[second])) for first, second, _ in rows)
    return {**validate_document(document, str(file)), "pairs": pairs if listed else None}

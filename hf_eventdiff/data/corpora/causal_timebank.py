"""Causal-TimeBank."""

import zlib
from itertools import combinations
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from ...errors import InputError
from ..documents import Document, spans_of
from ..formats.cat_xml import element_id, parse_cat
from ..sentences import sentence_indices
from .base import RepositoryCorpus, refuse_outside_members, shuffled_folds

ARCHIVE = "Causal-TimeBank-CAT.zip"
NUM_FOLDS = 10


class CausalTimeBank(RepositoryCorpus):
    """Pairs within a sentence, in ten folds by document. The fold after the test fold is the validation split."""

    repository = "paramitamirza/Causal-TimeBank"
    commit = "43b593a6bb0dde2dc2e4da7a07bb174f2f7c06ad"
    credit = "Mirza et al. 2014"
    terms = "None stated; TimeBank news text"
    protocols = {"intra": NUM_FOLDS}

    def _source_files(self, folder: Path, subset: str | None) -> list[Path]:
        return list(folder.glob(ARCHIVE))

    def _read_splits(self, folder: Path) -> dict[str, list[Document]]:
        try:
            with ZipFile(folder / ARCHIVE) as archive:
                refuse_outside_members(archive.namelist(), str(folder / ARCHIVE))
                names = sorted(name for name in archive.namelist() if name.endswith(".xml"))
                documents = [_read_document(archive.read(name), folder / ARCHIVE / name) for name in names]
        except (BadZipFile, zlib.error, FileNotFoundError) as error:
            raise InputError(f"{folder / ARCHIVE}: {error}.") from error
        folds = shuffled_folds([document["id"] for document in documents], NUM_FOLDS)
        held_out = {self.config.fold: "test", (self.config.fold + 1) % NUM_FOLDS: "validation"}
        splits: dict[str, list[Document]] = {"train": [], "validation": [], "test": []}
        for document in documents:
            splits[held_out.get(folds[document["id"]], "train")].append(document)
        return splits


def _read_document(content: bytes, path: Path) -> Document:
    parsed = parse_cat(content, str(path))
    events = [markable for markable in parsed.markables if markable.tag == "EVENT"]
    index = {event.id: position for position, event in enumerate(events)}
    relations = []
    for link in parsed.relations:
        if link.tag == "CLINK":
            ends = [index.get(element_id(end)) for role in ("source", "target") for end in link.iter(role)]
            if len(ends) != 2 or None in ends:
                raise InputError(f"{path}: CLINK {element_id(link)} does not join two events.")
            relations.append({"cause": ends[0], "effect": ends[1], "directed": True})
    sentence = sentence_indices(spans_of(parsed.sentences), [(event.start, event.end) for event in events])
    return {
        "id": path.stem,
        "text": parsed.text,
        "sentences": [{**span, "labelled": True} for span in parsed.sentences],
        "events": [{"start": event.start, "end": event.end} for event in events],
        "relations": relations,
        "pairs": [[a, b] for a, b in combinations(range(len(events)), 2) if sentence[a] == sentence[b]],
    }

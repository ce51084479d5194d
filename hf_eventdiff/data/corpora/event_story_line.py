"""EventStoryLine v0.9."""

from pathlib import Path

import datasets

from ...errors import InputError
from ...io.text import read_text
from ..documents import Document
from ..formats.cat_xml import parse_cat
from .base import DOCUMENT_FEATURES, RepositoryCorpus, shuffled_folds

DEVELOPMENT_TOPICS = (37, 41)
OUTSIDE_BENCHMARK = ("ASPECTUAL", "CAUSATIVE", "PERCEPTION", "REPORTING")
LINK_TYPES = ("PRECONDITION", "FALLING_ACTION", "null")
TEXT_FOLDER = "annotated_data/v0.9"
LINK_FOLDER = "evaluation_format/full_corpus/v0.9/event_mentions_extended"
CHAIN_FOLDER = "evaluation_format/full_corpus/v0.9/coref_chain"


class EventStoryLine(RepositoryCorpus):
    """`topic` and `shuffled` are the benchmark's five folds. `full` keeps every event and has no test split."""

    repository = "tommasoc80/EventStoryLine"
    commit = "46edefee5e82e0917b823abe0a18bf8c7770f15c"
    credit = "Caselli and Vossen 2017"
    terms = "CC BY 3.0"
    protocols = {"topic": 5, "shuffled": 5, "full": 1}
    features = datasets.Features({**DOCUMENT_FEATURES, "same": datasets.List(datasets.List(datasets.Value("int32")))})

    def _source_files(self, folder: Path, subset: str | None) -> list[Path]:
        patterns = f"{TEXT_FOLDER}/*/*.xml.xml", f"{LINK_FOLDER}/*/*.tab", f"{CHAIN_FOLDER}/*/*.tab"
        return [file for pattern in patterns for file in folder.glob(pattern)]

    def _read_splits(self, folder: Path) -> dict[str, list[Document]]:
        protocol = self.config.protocol
        # A few documents have no link file, so only a lack of all of them shows a partial copy.
        if not any(folder.glob(f"{LINK_FOLDER}/*/*.tab")):
            raise InputError(f"{folder} is incomplete: it holds no links under {LINK_FOLDER}.")
        documents = [
            _read_document(file, folder, every_event=protocol == "full")
            for file in sorted(folder.glob(f"{TEXT_FOLDER}/*/*.xml.xml"))
        ]
        validation = [document for document in documents if _topic(document) in DEVELOPMENT_TOPICS]
        rest = [document for document in documents if _topic(document) not in DEVELOPMENT_TOPICS]
        if protocol == "full":
            return {"train": rest, "validation": validation}
        if protocol == "shuffled":
            folds = shuffled_folds([document["id"] for document in rest], 5)
        else:
            topics = sorted({_topic(document) for document in rest})
            folds = {document["id"]: topics.index(_topic(document)) * 5 // len(topics) for document in rest}
        return {
            "train": [document for document in rest if folds[document["id"]] != self.config.fold],
            "validation": validation,
            "test": [document for document in rest if folds[document["id"]] == self.config.fold],
        }


def read_chains(file: Path) -> set[frozenset[str]]:
    """The mentions of each linked event, named by their tokens. In this file, each end of a link is a whole chain."""
    return {frozenset(end.split()) for line in read_text(file).splitlines() for end in line.split("\t")[:2]}


def _topic(document: Document) -> int:
    return int(document["id"].split("_")[0])


def _read_document(file: Path, folder: Path, every_event: bool) -> Document:
    name = file.name.removesuffix(".xml.xml")
    if not name.split("_")[0].isdecimal():
        raise InputError(f"{file}: expected a name that starts with the topic's number, such as 1_1ecbplus.xml.xml.")
    parsed = parse_cat(file.read_bytes(), str(file))
    actions = [markable for markable in parsed.markables if markable.tag.startswith(("ACTION_", "NEG_ACTION_"))]
    events = [action for action in actions if every_event or not action.tag.endswith(OUTSIDE_BENCHMARK)]
    known = {"_".join(action.token_ids) for action in actions}
    index = {"_".join(event.token_ids): position for position, event in enumerate(events)}

    relations = []
    link_file, chain_file = (folder / part / file.parent.name / f"{name}.tab" for part in (LINK_FOLDER, CHAIN_FOLDER))
    lines = read_text(link_file).splitlines() if link_file.exists() else []
    for number, line in enumerate(lines, 1):
        if not (fields := line.split()):
            continue
        if len(fields) != 3 or not known.issuperset(fields[:2]) or fields[2] not in LINK_TYPES:
            raise InputError(f"{link_file}, line {number}: expected two events of {file.name} and a link type.")
        cause, effect, kind = fields
        if kind == "FALLING_ACTION":
            cause, effect = effect, cause
        if cause in index and effect in index:
            relations.append({"cause": index[cause], "effect": index[effect], "directed": kind != "null"})
    same = None
    if chain_file.exists():
        chains = (sorted(index[event] for event in chain if event in index) for chain in read_chains(chain_file))
        same = sorted(chain for chain in chains if len(chain) > 1)

    for sentence in parsed.sentences:
        # The annotators skipped whole sentences, so one without events says nothing about triggers.
        sentence["labelled"] = any(sentence["start"] <= action.start < sentence["end"] for action in actions)
    return {
        "id": name,
        "text": parsed.text,
        "sentences": parsed.sentences,
        "events": [{"start": event.start, "end": event.end} for event in events],
        "relations": relations,
        "pairs": None,
        "same": same,
    }

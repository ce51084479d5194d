"""Training labels from a document's `phrase`, `type`, `stated`, `same` and `root`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import torch

from ...data.documents import Span, has_root, has_same, phrase_of, root_of, same_of, stated_of, type_of
from ...data.words import covering_words
from .labels import IGNORED
from .tokenization import TokenizedDocument

# A name that the model lacks still teaches it a more general one: "hydraulic pump failure" is a "pump failure".
GENERAL_TYPE_WEIGHT = 0.3


@dataclass
class ReportLabels:
    """One value an event in `phrase`, `type`, `type_weight` and `root`, and one a pair in the others.

    Attributes:
        phrase: The first and last word of each phrase, or `None`.
        undecided: Whether a pair has no link label: the document does not list it, or links other mentions instead.
    """

    phrase: list[Span | None] = field(default_factory=list)
    type: list[int] = field(default_factory=list)
    type_weight: list[float] = field(default_factory=list)
    root: list[int] = field(default_factory=list)
    same: list[int] = field(default_factory=list)
    stated: list[int] = field(default_factory=list)
    undecided: list[bool] = field(default_factory=list)


def report_labels(tokens: TokenizedDocument, pairs: Sequence[Span], event_types: Sequence[str]) -> ReportLabels:
    document, labels = tokens.document, ReportLabels()
    events = document["events"]
    occurrence = list(range(len(events)))
    for group in same_of(document):
        for mention in group:
            occurrence[mention] = min(group)

    phrases = [phrase_of(event) for event in events]
    covered = iter(covering_words(tokens.words, list(filter(None, phrases))))
    labels.phrase = [phrase and next(covered) for phrase in phrases]
    names = tuple(event_types)
    for event in events:
        index, weight = _type_label(type_of(event) or "", names)
        labels.type.append(index)
        labels.type_weight.append(weight)
    # A document that was joined from several has the root of each.
    given = document.get("joined_roots", [root_of(document)])
    roots = {occurrence[root] for root in given if root is not None}
    knows_root, knows_same = has_root(document), has_same(document)
    labels.root = [int(first in roots) if knows_root else IGNORED for first in occurrence]

    links = {frozenset((link["cause"], link["effect"])): link for link in document["relations"]}
    linked = {frozenset(occurrence[event] for event in pair) for pair in links}
    listed = set(map(frozenset, document.get("pairs", pairs)))
    for pair in map(frozenset, pairs):
        occurrences = frozenset(occurrence[event] for event in pair)
        labels.same.append(int(len(occurrences) == 1) if knows_same else IGNORED)
        stated = stated_of(links.get(pair, {}))
        labels.stated.append(IGNORED if stated is None else int(stated))
        labels.undecided.append(pair not in listed or (pair not in links and occurrences in linked))
    return labels


def batch_report_labels(examples: Sequence[tuple[TokenizedDocument, ReportLabels]]) -> dict[str, torch.Tensor]:
    phrases, offset = [], 0
    for tokens, labels in examples:
        for phrase in labels.phrase:
            phrases.append([offset + tokens.word_starts[word] for word in phrase] if phrase else [IGNORED] * 2)
        offset += len(tokens.input_ids)
    batch = {"phrase": torch.tensor(phrases, dtype=torch.long).reshape(-1, 2)}
    for name in ("type", "type_weight", "root", "same", "stated"):
        values = [value for _, labels in examples for value in getattr(labels, name)]
        batch[name] = torch.tensor(values, dtype=torch.float if name == "type_weight" else torch.long)
    return batch


def _type_label(name: str, names: tuple[str, ...]) -> tuple[int, float]:
    """The index of the name, or else of the longest one that stands in it, the nearest to its end first."""
    indices, words = _indices(names), name.split()
    if name in indices:
        return indices[name], 1.0
    for length in range(len(words) - 1, 0, -1):
        for start in range(len(words) - length, -1, -1):
            part = " ".join(words[start : start + length])
            if part in indices:
                return indices[part], GENERAL_TYPE_WEIGHT
    return IGNORED, 0.0


@lru_cache(1)
def _indices(names: tuple[str, ...]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}

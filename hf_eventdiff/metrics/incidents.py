"""Scores for reading incident reports from raw text: links, phrases, repeated mentions, the root and types."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import networkx as nx

from ..data.documents import Span, check_event_index, has_same, is_span, phrase_of, root_of, stated_of, type_of
from ..errors import InputError

Record = Mapping[str, Any]
Counts = defaultdict[str, float]

MIN_TYPE_COUNT = 3
_LINK_KINDS = ("stated", "implied", "within", "across")
_WORD = re.compile(r"\w+")
# Part of the score's definition, so that a better sentence splitter does not move the figures.
_SENTENCE_BREAK = re.compile(r"[.!?]\s+[A-Z]")


def score_incidents(
    predictions: Sequence[Record], references: Sequence[Record], type_names: Collection[str] | None = None
) -> dict[str, float]:
    """Score documents that were read from raw text against labelled ones, with counts pooled over the documents.

    A predicted event stands for the first labelled event whose head it overlaps, or else for the one with the shortest
    phrase that holds its start. All mentions of a labelled occurrence count as one event.

    Args:
        predictions: Valid documents, in the order of `references`.
        references: Valid documents with the same texts.
        type_names: Also give `type`, over the matched events whose labelled type is one of these.

    Returns:
        Fractions: `f1`, `precision` and `recall` of directed links; `recall_stated`, `recall_implied`, `recall_within`
        and `recall_across` (sentences); `shortcuts`, the predicted links that skip a step of a labelled chain;
        `phrase`, the mean word F1 of matched events' phrases; `same_f1`, over pairs of mentions; and `root`, over the
        references that have one. `links` is the number of labelled links.
    """
    if len(predictions) != len(references):
        raise InputError(f"Got {len(predictions)} predictions for {len(references)} references.")
    names = frozenset(() if type_names is None else type_names)
    counts: Counts = defaultdict(float)
    for position, (prediction, reference) in enumerate(zip(predictions, references, strict=True), 1):
        _check_labels(prediction, f"prediction {position}")
        _check_labels(reference, f"reference {position}")
        if prediction.get("text", reference["text"]) != reference["text"]:
            raise InputError(f"Prediction {position} and reference {position} have different texts.")
        _count_document(prediction, reference, names, counts)

    def share(part: str, *wholes: str) -> float:
        total = sum(counts[whole] for whole in wholes)
        return counts[part] / total if total else 0.0

    scores = {
        "f1": 2 * share("right links", "labelled links", "predicted links"),
        "precision": share("right links", "predicted links"),
        "recall": share("right links", "labelled links"),
        **{f"recall_{kind}": share(f"right {kind}", kind) for kind in _LINK_KINDS},
        "shortcuts": share("shortcuts", "predicted links"),
        "phrase": share("phrase f1", "matched events"),
        "same_f1": 2 * share("right pairs", "labelled pairs", "predicted pairs"),
        "root": share("right roots", "roots"),
        "links": int(counts["labelled links"]),
    }
    if type_names is not None:
        scores["type"] = share("right types", "types")
    return scores


def common_types(documents: Iterable[Record], min_count: int = MIN_TYPE_COUNT) -> list[str]:
    """The type names that at least `min_count` events have, the commonest first.

    Without a phrase, a type is some other scheme's label, such as "Event" or "Cause", and does not count.
    """
    counts = Counter(type_of(event) for document in documents for event in document["events"] if phrase_of(event))
    return [name for name, count in counts.most_common() if name and count >= min_count]


def _check_labels(document: Record, place: str) -> None:
    """Not `validate_document`, which would merge a link with its reverse, and so forgive the wrong one."""
    if not isinstance(document, Mapping) or document.get("events") is None or document.get("relations") is None:
        raise InputError(f'{place}: expected a document with "events" and "relations". Use [] for none.')
    for link in document["relations"]:
        for role in ("cause", "effect"):
            check_event_index(link.get(role), len(document["events"]), f"{place}: a link's {role}")
    for group in _groups(document):
        for index in group:
            check_event_index(index, len(document["events"]), f'{place}: "same"')


def _count_document(prediction: Record, reference: Record, type_names: frozenset[str], counts: Counts) -> None:
    labelled = reference["events"]
    matches = [_matching_event(event, labelled) for event in prediction["events"]]
    # A negative number stands for a predicted event that matches nothing.
    mentions = [-1 - index if match is None else match for index, match in enumerate(matches)]
    occurrence = {index: index for index in [*range(len(labelled)), *mentions]}
    for group in _groups(reference):
        occurrence.update(dict.fromkeys(group, min(group, default=0)))
    found = [occurrence[mention] for mention in mentions]

    links = {(found[relation["cause"]], found[relation["effect"]]) for relation in prediction["relations"]}
    _count_links(links, reference, occurrence, counts)

    for event, match in zip(prediction["events"], matches, strict=True):
        if match is None:
            continue
        counts["matched events"] += 1
        counts["phrase f1"] += _word_f1(reference["text"], _written_phrase(event), _phrase(labelled[match]))
        if type_of(labelled[match]) in type_names:
            counts["types"] += 1
            counts["right types"] += type_of(event) == type_of(labelled[match])

    labelled_pairs = _pairs(_groups(reference))
    predicted_pairs = _pairs([mentions[index] for index in group] for group in _groups(prediction))
    counts["labelled pairs"] += len(labelled_pairs)
    counts["predicted pairs"] += len(predicted_pairs)
    counts["right pairs"] += len(labelled_pairs & predicted_pairs)

    labelled_root, predicted_root = root_of(reference), root_of(prediction)
    if labelled_root is not None:
        counts["roots"] += 1
        counts["right roots"] += predicted_root is not None and found[predicted_root] == occurrence[labelled_root]


def _count_links(
    links: set[tuple[int, int]], reference: Record, occurrence: Mapping[int, int], counts: Counts
) -> None:
    labelled = {(occurrence[link["cause"]], occurrence[link["effect"]]): link for link in reference["relations"]}
    counts["labelled links"] += len(labelled)
    counts["predicted links"] += len(links)
    for link, relation in labelled.items():
        counts["right links"] += link in links
        for kind in _kinds(relation, reference):
            counts[kind] += 1
            counts[f"right {kind}"] += link in links

    graph = nx.DiGraph()
    graph.add_edges_from(labelled)
    for cause, effect in links - labelled.keys():
        if cause in graph and effect in graph:
            counts["shortcuts"] += any(nx.has_path(graph, step, effect) for step in graph[cause])


def _kinds(relation: Record, document: Record) -> list[str]:
    starts = [document["events"][relation[role]]["start"] for role in ("cause", "effect")]
    kinds = ["across" if _SENTENCE_BREAK.search(document["text"], min(starts), max(starts) + 1) else "within"]
    if stated_of(relation) is not None:
        kinds.append("stated" if stated_of(relation) else "implied")
    return kinds


def _matching_event(event: Record, labelled: Sequence[Record]) -> int | None:
    for index, other in enumerate(labelled):
        if max(event["start"], other["start"]) < min(event["end"], other["end"]):
            return index
    phrases = enumerate(map(_phrase, labelled))
    lengths = {index: end - start for index, (start, end) in phrases if start <= event["start"] < end}
    return min(lengths, key=lengths.__getitem__, default=None)


def _phrase(event: Record) -> Span:
    return phrase_of(event) or (event["start"], event["end"])


def _written_phrase(event: Record) -> Span:
    """A predicted phrase is scored as it stands, even if it misses its own head."""
    span = event["phrase"] if is_span(event.get("phrase")) else event
    return span["start"], span["end"]


def _word_f1(text: str, first: Span, second: Span) -> float:
    first_words, second_words = ({word.start() for word in _WORD.finditer(text, *span)} for span in (first, second))
    shared = len(first_words & second_words)
    return 2 * shared / (len(first_words) + len(second_words)) if shared else 0.0


def _groups(document: Record) -> Sequence[Sequence[int]]:
    return document["same"] if has_same(document) else []


def _pairs(groups: Iterable[Iterable[int]]) -> set[tuple[int, int]]:
    return {pair for group in groups for pair in combinations(sorted(set(group)), 2)}

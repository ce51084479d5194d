"""Training documents derived from labelled ones."""

import random
from collections.abc import Sequence
from functools import reduce
from itertools import cycle
from typing import Any

from ..data.documents import Document, Span, has_root, has_same, phrase_of, root_of, same_of, spans_of
from ..data.sentences import sentence_indices, sentences_of

JOINED_PASSAGES = (2, 3, 2, 4)
# Neither a paragraph break nor its absence may tell the model whether a story goes on.
BROKEN_UP_SHARE, BREAK_SHARE, RUN_ON_SHARE = 0.25, 0.4, 0.25
INTERRUPTED_SHARE = 0.3


def labelled_sentences_only(document: Document) -> Document:
    """The document without the sentences that nobody labelled."""
    unlabelled = spans_of([span for span in document.get("sentences", ()) if not span.get("labelled", True)])
    if not unlabelled:
        return document
    sentences = sentences_of(document)
    return _excerpt(document, [span for span in sentences if not any(a <= span[0] < b for a, b in unlabelled)])


def in_pieces(document: Document, max_characters: int) -> list[Document]:
    """The document, or if it is longer, runs of its sentences. A link between two pieces is in neither."""
    if len(document["text"]) <= max_characters:
        return [document]
    runs: list[list[Span]] = []
    for span in sentences_of(document):
        if not runs or span[1] - runs[-1][0][0] > max_characters:
            runs.append([])
        runs[-1].append(span)
    unlabelled = spans_of([span for span in document.get("sentences", ()) if not span.get("labelled", True)])
    return [_excerpt(document, [span for span in run if span not in unlabelled]) for run in runs]


def as_reports(passages: Sequence[Document], joined_share: float, rng: random.Random) -> list[Document]:
    """The passages laid out as whole reports are: some in paragraphs, and a share of them joined to others.

    A passage tells one story in one paragraph. A model that saw nothing else would link whatever stands near.
    """
    passages = [_in_paragraphs(one, rng) if rng.random() < BROKEN_UP_SHARE else one for one in passages]
    rng.shuffle(passages)
    num_alone = round((1 - joined_share) * len(passages))
    reports, rest = passages[:num_alone], passages[num_alone:]
    sizes = cycle(JOINED_PASSAGES)
    while rest:
        size = next(sizes)
        report, *others = rest[:size]
        del rest[:size]
        for other in others:
            # A passage in the midst of another leaves links that are long, and that cross windows.
            places = [start for start, _ in sentences_of(report)[1:] if not _cuts_an_event(report, start)]
            place = rng.choice(places) if places and rng.random() < INTERRUPTED_SHARE else len(report["text"])
            run_on = place == len(report["text"]) and rng.random() < RUN_ON_SHARE
            report = _inserted(report, other, place, " " if run_on else "\n\n")
        reports.append(report)
    return reports


def joined(documents: Sequence[Document]) -> Document:
    """One document with a paragraph for each."""
    return reduce(lambda host, guest: _inserted(host, guest, len(host["text"]), "\n\n"), documents)


def _in_paragraphs(document: Document, rng: random.Random) -> Document:
    characters = list(document["text"])
    for start, _ in sentences_of(document)[1:]:
        if characters[start - 1] == " " and rng.random() < BREAK_SHARE and not _cuts_an_event(document, start):
            characters[start - 1] = "\u2029"  # One character, so every offset holds.
    return {**document, "text": "".join(characters)}


def _cuts_an_event(document: Document, place: int) -> bool:
    spans = [phrase_of(event) or (event["start"], event["end"]) for event in document["events"]]
    return any(start < place < end for start, end in spans)


def _inserted(host: Document, guest: Document, place: int, blank: str) -> Document:
    """One document with another's text at `place`. It has `joined_roots`, one from each."""
    insert, known = blank + guest["text"] + blank, len(host["events"])
    events = [_shifted(event, len(insert) if event["start"] >= place else 0) for event in host["events"]]
    added = _moved(guest, dict.fromkeys(range(len(guest["events"])), place + len(blank)), first_index=known)
    joined = {
        "text": host["text"][:place] + insert + host["text"][place:],
        "events": events + added["events"],
        "relations": host["relations"] + added["relations"],
    }
    if has_same(host) and "same" in added:
        joined["same"] = host["same"] + added["same"]
    if has_root(host) and "root" in added:
        joined |= {"root": None, "joined_roots": [*host.get("joined_roots", [root_of(host)]), added["root"]]}
    return joined


def _excerpt(document: Document, sentences: Sequence[Span]) -> Document:
    text, new_sentences = "", []
    for start, end in sentences:
        text += "\n\n" if text else ""
        new_sentences.append({"start": len(text), "end": len(text) + end - start})
        text += document["text"][start:end]
    events = spans_of(document["events"])
    shifts = {
        index: new_sentences[home]["start"] - sentences[home][0]
        for index, home in enumerate(sentence_indices(sentences, events))
        if home >= 0 and sentences[home][0] <= events[index][0] and events[index][1] <= sentences[home][1]
    }
    return {"text": text, "sentences": new_sentences, **_moved(document, shifts)}


def _moved(document: Document, shifts: dict[int, int], first_index: int = 0) -> Document:
    """The events that have a shift, moved by it, and all that the document says of them."""
    new = {old: index for index, old in enumerate(shifts, first_index)}
    moved: Document = {
        "events": [_shifted(document["events"][old], shift) for old, shift in shifts.items()],
        "relations": [
            {**link, "cause": new[link["cause"]], "effect": new[link["effect"]]}
            for link in document["relations"]
            if link["cause"] in new and link["effect"] in new
        ],
    }
    if "pairs" in document:
        moved["pairs"] = [[new[a], new[b]] for a, b in document["pairs"] if a in new and b in new]
    if has_same(document):
        groups = ([new[mention] for mention in group if mention in new] for group in same_of(document))
        moved["same"] = [group for group in groups if len(group) > 1]
    # A part that lacks the root says nothing about roots.
    if has_root(document) and (document["root"] is None or document["root"] in new):
        moved["root"] = new.get(document["root"])
    return moved


def _shifted(event: dict[str, Any], shift: int) -> dict[str, Any]:
    moved = {"start": event["start"] + shift, "end": event["end"] + shift}
    if phrase := phrase_of(event):
        moved["phrase"] = {"start": phrase[0] + shift, "end": phrase[1] + shift}
    if "type" in event:
        moved["type"] = event["type"]
    return moved

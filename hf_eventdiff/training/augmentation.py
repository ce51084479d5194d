"""Training documents derived from labelled ones."""

import random
import re
from collections.abc import Iterator, Sequence

from ..data.documents import Document, Span, spans_of
from ..data.sentences import sentence_indices, sentences_of

SHORT_SENTENCE_CHARACTERS = 90
_BE = r"(?:was|were|is|are)"
# A plain statement of cause, and ways to deny it.
_DENIALS = {
    rf"({_BE}) (caused|triggered|prompted|sparked|started) by": (r"\1 not \2 by", r"\1 not caused by"),
    rf"({_BE}) (?:the|a) result of": (r"\1 not the result of", r"\1 unrelated to"),
    r"(?:due to|because of|as a result of|owing to)": (
        "but not because of",
        "but this was not due to",
        "which had nothing to do with",
        "which was not caused by",
        "which was unrelated to",
    ),
    r"because(?! of)": ("but not because",),
    r"(?:led to|resulted in|leading to|resulting in)": ("did not lead to", "did not result in", "had no effect on"),
    r"(?:caused|causing|triggered|prompted|sparked)(?! by)": ("did not cause", "did not trigger", "played no part in"),
}
# A connective that joins two clauses, and ways to start a new sentence in its place.
_BREAKS = {
    r"(?<!not )(?<!was )(?<!is )(?:, )?(?:due to|because of|as a result of|owing to|(?<!were )caused by)": (
        ". This was due to",
        ". The cause was",
        ". It was caused by",
        ". This happened because of",
        ". The reason was",
    ),
    r"(?:, )?because(?! of)": (". This was because", ". The reason was that"),
    r"(?:, )?(?:leading to|resulting in|causing|(?:which|and) (?:led to|caused|resulted in))": (
        ". This led to",
        ". That caused",
        ". The result was",
        ". This resulted in",
    ),
    r", (?:and )?(?:so|thus|therefore)": (". As a result,", ". Consequently,"),
}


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


def denied_links(document: Document, turn: int = 0) -> Iterator[Document]:
    """Each English sentence that states a link with a connective, as it is and with that link denied.

    The corpora hold almost no denials, so a model trained on them reads "did not cause" as "caused".

    Args:
        turn: Picks among the wordings of a denial.
    """
    for sentence, denied, crossing in _rewordings(document, _DENIALS, turn):
        yield sentence
        yield {**denied, "relations": [link for link in denied["relations"] if link not in crossing]}


def split_links(document: Document, turn: int = 0) -> Iterator[Document]:
    """Each English sentence that states a link with a connective, cut there into two sentences that still state it.

    MECI has few links across sentences, so a model trained on it overlooks "This led to".
    """
    return (split for _, split, crossing in _rewordings(document, _BREAKS, turn) if crossing)


def unrelated_pairs(documents: Sequence[Document], count: int, seed: int = 0) -> Iterator[Document]:
    """Texts made of two short sentences from different documents, with no link between them.

    In a corpus, neighbouring sentences are always about one story. In a log or a digest they are not.
    """
    short = [
        (number, sentence)
        for number, document in enumerate(documents)
        for span in sentences_of(document)
        if span[1] - span[0] <= SHORT_SENTENCE_CHARACTERS and (sentence := _excerpt(document, [span]))["events"]
    ]
    rng = random.Random(seed)
    for _ in range(count if short else 0):
        (first_source, first), (second_source, second) = rng.choices(short, k=2)
        if first_source == second_source:
            continue
        shift, known = len(first["text"]) + 1, len(first["events"])
        yield {
            "text": f"{first['text']} {second['text']}",
            "events": first["events"]
            + [{"start": a + shift, "end": b + shift} for a, b in spans_of(second["events"])],
            "relations": first["relations"]
            + [
                {**link, "cause": link["cause"] + known, "effect": link["effect"] + known}
                for link in second["relations"]
            ],
        }


def _rewordings(
    document: Document, table: dict[str, tuple[str, ...]], turn: int
) -> Iterator[tuple[Document, Document, list[dict]]]:
    """Sentences with a link at a connective: each as it is, reworded, and the reworded one's links across it."""
    for span in sentences_of(document):
        sentence = _excerpt(document, [span])
        text, events = sentence["text"], spans_of(sentence["events"])
        for pattern, wordings in table.items():
            if not (match := re.search(rf"(?<![a-z])(?:{pattern})\b|(?=, )(?:{pattern})\b", text)):
                continue
            sides = [-1 if end <= match.start() else 1 if start >= match.end() else 0 for start, end in events]
            if all(sides[link["cause"]] == sides[link["effect"]] != 0 for link in sentence["relations"]):
                continue
            wording = match.expand(wordings[turn % len(wordings)])
            shifts = {index: (len(wording) - len(match[0])) * (side > 0) for index, side in enumerate(sides) if side}
            reworded = {"text": text[: match.start()] + wording + text[match.end() :], **_moved(sentence, shifts)}
            left = [side < 0 for side in sides if side]
            yield (
                sentence,
                reworded,
                [link for link in reworded["relations"] if left[link["cause"]] != left[link["effect"]]],
            )
            turn += 1
            break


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


def _moved(document: Document, shifts: dict[int, int]) -> Document:
    """The events that have a shift, moved by it, and the links and listed pairs between them."""
    events = spans_of(document["events"])
    new = {old: position for position, old in enumerate(shifts)}
    moved: Document = {
        "events": [{"start": events[old][0] + shift, "end": events[old][1] + shift} for old, shift in shifts.items()],
        "relations": [
            {**link, "cause": new[link["cause"]], "effect": new[link["effect"]]}
            for link in document["relations"]
            if link["cause"] in new and link["effect"] in new
        ],
    }
    if "pairs" in document:
        moved["pairs"] = [[new[a], new[b]] for a, b in document["pairs"] if a in new and b in new]
    return moved

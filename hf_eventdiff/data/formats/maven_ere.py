"""MAVEN-ERE: tokenised sentences, clusters of mentions, and causal relations between the clusters."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from ...errors import InputError
from ..documents import Document, Span, same_of
from ..limits import LINKS, check_event_text
from .annotations import Links, Notes
from .labels import plain_name


def is_maven(record: Mapping[str, Any]) -> bool:
    return "text" not in record and "tokens" in record and ("events" in record or "event_mentions" in record)


def read_maven(record: Mapping[str, Any], place: str, notes: Notes) -> Document:
    try:
        return _read(record, place, notes)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{place}: not a MAVEN-ERE record: {cause}.") from None


def _read(record: Mapping[str, Any], place: str, notes: Notes) -> Document:
    if not all(isinstance(sentence, list) for sentence in record["tokens"]):
        raise InputError(f'{place}: "tokens" must hold a list of words for each sentence.')
    text = ""
    tokens: dict[tuple[int, int], Span] = {}
    sentences = []
    for number, words in enumerate(record["tokens"]):
        text += "\n\n" if text else ""
        start = len(text)
        for position, word in enumerate(words):
            text += " " if position else ""
            tokens[number, position] = (len(text), len(text) + len(word))
            text += word
        if text[start:].strip():
            sentences.append({"start": start, "end": len(text)})

    # The test split has mentions, but neither clusters nor relations.
    clusters = {event["id"]: event["mention"] for event in record.get("events") or []}
    spans: dict[str, Span] = {}
    length = 0
    for mention in [*(item for items in clusters.values() for item in items), *(record.get("event_mentions") or [])]:
        first, last = (mention["sent_id"], mention["offset"][0]), (mention["sent_id"], mention["offset"][-1] - 1)
        if first not in tokens or last not in tokens:
            raise InputError(f"{place}: mention {mention['id']} lies outside its sentence.")
        start, end = spans[mention["id"]] = (tokens[first][0], tokens[last][1])
        check_event_text(length := length + max(0, end - start), place)
        if plain_name(mention.get("trigger_word") or text[start:end]) != plain_name(text[start:end]):
            raise InputError(
                f"{place}: mention {mention['id']} is {mention['trigger_word']!r}, but its tokens are "
                f"{text[start:end]!r}."
            )

    links = Links(dict(sorted(spans.items(), key=lambda item: item[1])), notes)
    related = []
    for label, pairs in (record.get("causal_relations") or {}).items():
        for cause, effect in pairs:
            if unknown := [end for end in (cause, effect) if end not in clusters]:
                raise InputError(f"{place}: a {label} relation refers to the unknown event {unknown[0]!r}.")
            related.append((label, clusters[cause], clusters[effect]))
    LINKS.check(sum(len(causes) * len(effects) for _, causes, effects in related), place)
    for label, causes, effects in related:
        for source, target in product(causes, effects):
            links.add(label, source["id"], target["id"], place)
    document = {"id": record.get("id"), **links.document(text), "sentences": sentences}
    index = {name: position for position, name in enumerate(links.spans)}
    if clusters:
        groups = [[index[mention["id"]] for mention in mentions] for mentions in clusters.values()]
        document["same"] = same_of({**document, "same": groups})
    if record.get("causal_relations") is None:
        del document["relations"]
    return document

"""The Document record: a text, its events and the causal links between them.

A document is a plain dictionary, so that it passes through JSON and `datasets` unchanged. `docs/data.md` lists
the fields.

Users' own fields pass through, and may be named `phrase`, `type`, `stated`, `same`, `root` or `known`. So read those
with `phrase_of` and its like, which give a value only when it has this package's form.
"""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import networkx as nx
import regex

from ..errors import InputError
from .limits import DOCUMENT_FIELDS, check_event_text

logger = logging.getLogger(__name__)

Document = dict[str, Any]
Span = tuple[int, int]

# Scripts that put no blank between words, or between a word and its particles, can be cut anywhere.
_SPACED_LETTER = r"[\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Lm}]]"
_INSIDE_WORD = regex.compile(rf"(?<={_SPACED_LETTER})(?!n['’]t\b){_SPACED_LETTER}", regex.V1 | regex.IGNORECASE)


def spans_of(items: Sequence[Mapping[str, Any]]) -> list[Span]:
    """The `(start, end)` offsets of events or sentences."""
    return [(item["start"], item["end"]) for item in items]


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def phrase_of(event: Mapping[str, Any]) -> Span | None:
    """The offsets of the phrase around an event's head word."""
    phrase: Any = event.get("phrase")
    if is_span(phrase) and phrase["start"] < event["end"] and event["start"] < phrase["end"]:
        return int(phrase["start"]), int(phrase["end"])
    return None


def type_of(event: Mapping[str, Any]) -> str | None:
    """The name of an event's type."""
    name = event.get("type")
    return name if isinstance(name, str) and name else None


def stated_of(relation: Mapping[str, Any]) -> bool | None:
    """True if wording states the link, false if it is implied, and `None` if the relation does not say."""
    stated = relation.get("stated")
    return bool(stated) if stated in (True, False) else None


def has_same(document: Mapping[str, Any]) -> bool:
    """Whether the document says which mentions are one occurrence, if only that none are."""
    groups = document.get("same")
    return (
        document.get("events") is not None
        and isinstance(groups, list | tuple)
        and all(isinstance(group, list | tuple) and all(map(is_whole, group)) for group in groups)
    )


def same_of(document: Mapping[str, Any]) -> list[list[int]]:
    """The sorted groups of two or more mentions of one occurrence. Groups that share a mention are joined."""
    graph = nx.Graph()
    for group in document["same"] if has_same(document) else ():
        nx.add_path(graph, map(int, group))
    return sorted(sorted(group) for group in nx.connected_components(graph) if len(group) > 1)


def has_root(document: Mapping[str, Any]) -> bool:
    """Whether the document names its root cause, or says that the text gives none."""
    says_none = "root" in document and document["root"] is None and has_same(document)
    return says_none or root_of(document) is not None


def root_of(document: Mapping[str, Any]) -> int | None:
    """The index of the event that is the root cause."""
    root: Any = document.get("root")
    return int(root) if is_whole(root) and 0 <= root < len(document.get("events") or ()) else None


def root_score_of(document: Mapping[str, Any]) -> float | None:
    """How sure the model is of the root, from 0 to 1."""
    score: Any = document.get("root_score")
    return float(score) if root_of(document) is not None and is_finite(score) else None


def has_known(document: Mapping[str, Any]) -> bool:
    """Whether the document has a list of pairs that are known to be linked or not, if only an empty one."""
    pairs = document.get("known")
    if not isinstance(pairs, list | tuple):
        return False
    return not pairs or any(isinstance(pair, Mapping) and {"cause", "effect"} <= pair.keys() for pair in pairs)


def known_of(document: Mapping[str, Any]) -> dict[tuple[int, int], bool]:
    """Whether the first event causes the second, for the pairs of a validated document that are `known`."""
    return (
        {(pair["cause"], pair["effect"]): pair["linked"] for pair in document["known"]} if has_known(document) else {}
    )


def validate_document(record: Any, place: str = "document", labelled: bool = False) -> Document:
    """Check a record and return a copy without null fields, self-links and repeated links.

    A null `root` beside `same` stays, since it says that the text gives no cause.

    Args:
        record: The record to check. It is not changed.
        place: How errors name the record, such as `"notes.jsonl, line 3"`.
        labelled: Refuse a record that has no `events` or no `relations` field.
    """
    if not isinstance(record, Mapping):
        raise InputError(f'{place}: expected an object with a "text" field, got {type(record).__name__}.')
    document = _without_nulls(record)
    if "id" in document:
        place = f"{place} (id {document['id']!r})"
    if "text" not in document:
        raise InputError(f'{place}: "text" is missing or null. The fields are {list(record)}.')
    text = document["text"]
    if not isinstance(text, str):
        raise InputError(f'{place}: "text" must be a string, got {type(text).__name__}.')
    for field in ("events", "relations"):
        if labelled and field not in document:
            raise InputError(f'{place}: the document is unlabelled: it has no "{field}" field. Use [] for none.')
    for field in ("events", "relations", "sentences", "pairs"):
        if field in document and not isinstance(document[field], list | tuple):
            raise InputError(f'{place}: "{field}" must be a list, got {type(document[field]).__name__}.')
    for field, limit in DOCUMENT_FIELDS.items():
        limit.check(len(document.get(field, ())), place)

    if "events" in document:
        document["events"] = _events(document["events"], text, place)
    if "sentences" in document:
        document["sentences"] = _sentences(document["sentences"], text, place)
    num_events = len(document.get("events", ()))
    if "relations" in document:
        document["relations"] = _relations(document["relations"], num_events, place)
    for number, pair in enumerate(document.get("pairs", ())):
        if not isinstance(pair, list | tuple) or len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(f"{place}: pair {number} must be the indices of two different events, got {pair!r}.")
        for index in pair:
            check_event_index(index, num_events, f"{place}: pair {number}")
    if "pairs" in document:
        document["pairs"] = [[int(first), int(second)] for first, second in document["pairs"]]
    if has_known(document):
        document["known"] = _known(document["known"], num_events, place)
    if has_same(document):
        document["same"] = _same(document["same"], num_events, place)
        for number, relation in enumerate(record.get("relations") or ()):
            _check_flag(relation, "stated", f"{place}: relation {number}")
        if "root" in record:
            document["root"] = record["root"]
    if document.get("root") is not None and "events" in document:
        document["root"] = _root(document, place)
    return document


def validate_documents(records: Iterable[Mapping[str, Any]] | Mapping[str, Any]) -> Iterator[Document]:
    """Check one document or many. One without an id is named by its position, which counts from 1."""
    for position, record in enumerate([records] if isinstance(records, Mapping) else records, 1):
        yield {"id": f"document {position}", **validate_document(record, f"document {position}")}


def cuts_words(document: Mapping[str, Any]) -> bool:
    """Whether over a tenth of the events start or end between two letters, as when offsets count words or bytes.

    Fewer are slips of the mouse, which published corpora have too.
    """
    spans = spans_of(document.get("events") or [])
    cut = sum(any(_INSIDE_WORD.match(document["text"], offset) for offset in span) for span in spans)
    return cut > len(spans) / 10


def to_networkx(document: Mapping[str, Any]) -> nx.DiGraph:
    """The causal graph of a document: node `i` is event `i`, and edges run from cause to effect.

    Attributes are flat, so that networkx can write them. A node has `phrase` as text, with `phrase_start` and
    `phrase_end`; `same`, the first mention of its occurrence; and `root`, true or false, if the document has those.
    """
    document = validate_document(document, labelled=True)
    graph = nx.DiGraph()
    text, root = document["text"], root_of(document)
    says_same, says_root = has_same(document), has_root(document)
    first_mention = {index: group[0] for group in same_of(document) for index in group}
    for index, event in enumerate(document["events"]):
        node = {**event, "text": text[event["start"] : event["end"]]}
        if phrase := phrase_of(event):
            node.update(phrase=text[phrase[0] : phrase[1]], phrase_start=phrase[0], phrase_end=phrase[1])
        if says_same:
            node.setdefault("same", first_mention.get(index, index))
        if says_root:
            node.setdefault("root", index == root)
        graph.add_nodes_from([(index, node)])
    for relation in document["relations"]:
        attributes = {key: value for key, value in relation.items() if key not in ("cause", "effect")}
        graph.add_edges_from([(relation["cause"], relation["effect"], attributes)])
    return graph


def is_whole(value: object) -> bool:
    # pandas writes 4 as 4.0 once a column has held a gap.
    return is_integer(value) or (isinstance(value, float) and value.is_integer())


def is_finite(value: object) -> bool:
    """Whether `value` is a number that a float can hold. JSON allows larger integers."""
    try:
        return isinstance(value, Real) and math.isfinite(value)
    except OverflowError:
        return False


def _without_nulls(record: Mapping[str, Any]) -> dict[str, Any]:
    # Arrow tables fill absent fields with null.
    return {key: value for key, value in record.items() if value is not None}


def is_span(item: Any) -> bool:
    return isinstance(item, Mapping) and is_whole(item.get("start")) and is_whole(item.get("end"))


def _span(item: Any, text: str, place: str) -> dict[str, Any]:
    if not is_span(item):
        raise InputError(f'{place} must be an object with integer "start" and "end", got {item!r:.200}.')
    start, end = int(item["start"]), int(item["end"])
    if start >= end:
        raise InputError(f"{place} is empty or reversed: start {start} is not before end {end}.")
    if start < 0 or end > len(text):
        raise InputError(f"{place} is out of range: it spans {start} to {end} in a text of {len(text)} characters.")
    if item.get("text") is not None and item["text"] != text[start:end]:
        raise InputError(
            f"{place} has the text {item['text']!r:.200}, but characters {start} to {end} are "
            f"{text[start:end]!r:.200}. Offsets count Python characters, not bytes or UTF-16 units."
        )
    if text[start:end].isspace():
        raise InputError(f"{place} holds only blanks: characters {start} to {end}.")
    return {**_without_nulls(item), "start": start, "end": end}


def _events(items: Sequence[Any], text: str, place: str) -> list[dict[str, Any]]:
    events, length = [], 0
    for number, item in enumerate(items):
        event = _span(item, text, f"{place}: event {number}")
        if is_span(event.get("phrase")):
            event["phrase"] = _span(event["phrase"], text, f"{place}: the phrase of event {number}")
        start, end = phrase_of(event) or (event["start"], event["end"])
        length += max(end - start, event["end"] - event["start"])
        if length > len(text):
            check_event_text(length, place)
        events.append(event)
    return events


def _same(groups: Sequence[Sequence[Any]], num_events: int, place: str) -> list[list[int]]:
    for number, group in enumerate(groups):
        for index in group:
            check_event_index(index, num_events, f'{place}: group {number} of "same"')
    return [[int(index) for index in group] for group in groups]


def _known(items: Sequence[Any], num_events: int, place: str) -> list[dict[str, Any]]:
    if items and not num_events:
        raise InputError(f'{place}: "known" refers to events by their index, so the document needs "events" too.')
    pairs = []
    seen: dict[tuple[int, int], bool] = {}
    for number, item in enumerate(items):
        where = f"{place}: known pair {number}"
        if not isinstance(item, Mapping) or item.get("linked") not in (True, False):
            raise InputError(f'{where} needs "cause", "effect", and "linked" as true or false, got {item!r:.200}.')
        for role in ("cause", "effect"):
            check_event_index(item.get(role), num_events, f"{where}: its {role}")
        cause, effect, linked = int(item["cause"]), int(item["effect"]), bool(item["linked"])
        if cause == effect:
            raise InputError(f"{where} has event {cause} as both its cause and its effect.")
        if seen.setdefault((cause, effect), linked) != linked or (linked and seen.get((effect, cause))):
            raise InputError(f"{where} contradicts an earlier one about events {cause} and {effect}.")
        pairs.append({**item, "cause": cause, "effect": effect, "linked": linked})
    return pairs


def _root(document: Mapping[str, Any], place: str) -> Any:
    root = document["root"]
    # A root that is no event's index is a mistake beside our other fields. Alone, it is a field of the user's.
    if has_same(document) or (is_whole(root) and any(map(phrase_of, document["events"]))):
        check_event_index(root, len(document["events"]), f'{place}: "root"')
    return root if root_of(document) is None else int(root)


def _sentences(items: Sequence[Any], text: str, place: str) -> list[dict[str, Any]]:
    sentences: list[dict[str, Any]] = []
    for number, item in enumerate(items):
        sentence = _span(item, text, f"{place}: sentence {number}")
        if sentences and sentence["start"] < sentences[-1]["end"]:
            raise InputError(f"{place}: sentence {number} starts before sentence {number - 1} ends.")
        _check_flag(sentence, "labelled", f"{place}: sentence {number}")
        sentences.append(sentence)
    return sentences


def _check_flag(item: Mapping[str, Any], field: str, place: str) -> None:
    # The string "false" would count as true.
    if item.get(field) not in (None, True, False):
        raise InputError(f'{place}: "{field}" must be true or false, got {item[field]!r}.')


def check_event_index(index: Any, num_events: int, place: str) -> None:
    if not is_whole(index) or not 0 <= index < num_events:
        raise InputError(f"{place} refers to event {index!r}, but the document has {num_events} events, from index 0.")


def _relations(items: Sequence[Any], num_events: int, place: str) -> list[dict[str, Any]]:
    kept: dict[tuple[int, int], dict[str, Any]] = {}
    for number, item in enumerate(items):
        if not isinstance(item, Mapping) or "cause" not in item or "effect" not in item:
            raise InputError(f'{place}: relation {number} must be an object with "cause" and "effect", got {item!r}.')
        for role in ("cause", "effect"):
            check_event_index(item[role], num_events, f"{place}: the {role} of relation {number}")
        _check_flag(item, "directed", f"{place}: relation {number}")
        score = item.get("score")
        if score is not None and not is_finite(score):
            raise InputError(f'{place}: relation {number}: "score" must be a finite number, got {score!r}.')
        cause, effect = int(item["cause"]), int(item["effect"])
        if (effect, cause) in kept:
            kept[effect, cause]["directed"] = False
        elif cause != effect:
            kept.setdefault((cause, effect), {**_without_nulls(item), "cause": cause, "effect": effect})
    if len(kept) < len(items):
        logger.warning(
            "%s: %d of %d relations were self-links or repeats (dropped), or reversed another (merged into one link "
            "without direction).",
            place,
            len(items) - len(kept),
            len(items),
        )
    return list(kept.values())

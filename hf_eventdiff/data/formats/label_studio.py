"""Label Studio's JSON tasks: exports to read, and pre-annotations to write."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from ...errors import InputError
from ...io.json_records import json_line
from ...io.writing import write_text
from ..documents import (
    Document,
    Span,
    is_finite,
    is_whole,
    phrase_of,
    root_of,
    same_of,
    stated_of,
    type_of,
    validate_documents,
)
from ..fields import field_text, free_names, users_fields
from ..sentences import encodable
from . import labels
from .annotations import DENIED, Links, Notes
from .columns import document_fields
from .details import Details
from .labels import plain_name
from .offsets import StoredSpan, locate

# What a project with valueType="url" stores in place of the text.
_ADDRESS = re.compile(r"[a-z][a-z0-9-]{0,20}://\S+|(?:s3|gs|azure-blob)://.+|/(?:data|storage-data|tasks)/.+")
_STATED_LABELS = {None: [], True: ["stated"], False: ["implied"]}


def is_task(record: Mapping[str, Any]) -> bool:
    return "text" not in record and isinstance(record.get("data"), Mapping)


def read_task(
    task: Mapping[str, Any], place: str, notes: Notes, labelled: bool, text_column: str | None, id_column: str | None
) -> Document | None:
    """The task's annotation, or else its prediction. With `labelled`, a task that was skipped gives `None`."""
    data = task["data"]
    strings = [name for name, value in data.items() if isinstance(value, str) and name != "id"]
    document = document_fields(data, place, text_column or (strings[0] if len(strings) == 1 else None), id_column)
    if not isinstance(document["text"], str):
        raise InputError(f"{place}: the task's text must be a string, got {type(document['text']).__name__}.")
    if _ADDRESS.fullmatch(document["text"].strip()):
        raise InputError(
            f"{place}: the export holds the text's address, {document['text']!r:.200}, and not the text. Put that "
            "file's text in the task's \"data\", or name the field that has it with --text-column."
        )
    if document.get("id") is None and task.get("id") is not None:
        document["id"] = str(task["id"])

    attempts = _objects(task.get("annotations") or task.get("completions"), place)
    finished = [item for item in attempts if not item.get("was_cancelled") and not item.get("skipped")]
    if labelled and not finished:
        if not attempts:
            raise InputError(
                f"{place}: the task is unlabelled: it has no annotation, and predictions do not count as labels. "
                "Submit it in Label Studio, or export only the annotated tasks."
            )
        notes["skipped tasks left out"] += 1
        return None
    # An export may list predictions by their numbers alone.
    predictions = task.get("predictions") if isinstance(task.get("predictions"), list) else []
    if not (choices := finished or [item for item in predictions or [] if isinstance(item, Mapping)]):
        return document
    notes["tasks with several annotations, of which the ground truth or else the latest was read"] += len(finished) > 1
    chosen = max(reversed(choices), key=lambda item: (bool(item.get("ground_truth")), str(item.get("updated_at", ""))))
    return document | _read_result(document["text"], _objects(chosen.get("result"), place), place, notes, not finished)


def _objects(items: Any, place: str) -> list[Mapping[str, Any]]:
    if not isinstance(items or [], list) or not all(isinstance(item, Mapping) for item in items or []):
        raise InputError(f"{place}: a task's annotations and their results must be lists of objects.")
    return items or []


def _strings(item: Any, field: str) -> list[str]:
    values = (item.get(field) if isinstance(item, Mapping) else None) or []
    return [str(value) for value in values] if isinstance(values, list) else [str(values)]


def _read_result(text: str, result: list[Mapping[str, Any]], place: str, notes: Notes, predicted: bool) -> Document:
    stored: dict[str, StoredSpan] = {}
    span_labels: dict[str, list[str]] = defaultdict(list)
    occurrences: dict[str, list[str]] = defaultdict(list)
    details = Details()
    for number, item in enumerate(result):
        # A region has one result for each control that says something about it.
        name, value = str(item.get("id", f"number {number}")), item.get("value")
        control = (item.get("type"), item.get("from_name"))
        if item.get("type") == "labels":
            if not isinstance(value, Mapping) or not all(is_whole(value.get(end)) for end in ("start", "end")):
                raise InputError(f'{place}: region {name} needs integer "start" and "end", as a <Text> tag gives.')
            content = value["text"] if isinstance(value.get("text"), str) else None
            stored[name] = StoredSpan([(int(value["start"]), int(value["end"]))], content, f"{place}, region {name}")
            span_labels[name] += _strings(value, "labels")
            if item.get("parentID") is not None:
                details.owners[name] = str(item["parentID"])
        elif control == ("textarea", "type"):
            details.types[name] = " ".join(_strings(value, "text")[-1:])
        elif control == ("textarea", "same"):
            for occurrence in filter(str.strip, _strings(value, "text")):
                occurrences[occurrence.strip().casefold()].append(name)
        elif control == ("choices", "root"):
            details.roots.update([name] if "Root" in _strings(value, "choices") else [])
        elif item.get("type") != "relation":
            notes[f"results of the type {item.get('type')!r} left out"] += 1

    links = Links(locate(text, stored), notes, {name: own or ["event"] for name, own in span_labels.items()})
    links.same += [pair for names in occurrences.values() for pair in pairwise(names)]
    for item in result:
        if item.get("type") == "relation":
            _add_relation(links, item, place, item.get("score") if predicted else None)
    return details.document(text, links, place)


def _add_relation(links: Links, item: Mapping[str, Any], place: str, score: Any) -> None:
    first, second, direction = str(item.get("from_id")), str(item.get("to_id")), item.get("direction")
    if direction == "left":
        first, second = second, first
    own = _strings(item, "labels")
    kinds = {plain_name(label) for label in own} & {"stated", "implied"}
    if len(kinds) == 2:
        raise InputError(f"{place}: the link from region {first} to {second} is both stated and implied. Keep one.")
    fields = {"directed": direction != "bi", "stated": "stated" in kinds if kinds else None, "score": score}
    own = [label for label in own if plain_name(label) not in kinds]
    if any(plain_name(label) in labels.NEGATIONS | labels.DENIALS for label in own):
        links.notes[DENIED] += 1
    elif not own:
        links.add_arrow(first, second, place, **fields)
    else:
        for label in own:
            links.add(label, first, second, place, **fields)


def write_label_studio(documents: Iterable[Mapping[str, Any]] | Mapping[str, Any], path: str | os.PathLike) -> None:
    """Write tasks to import, with each document's events and links as a prediction."""

    def pieces() -> Iterator[str]:
        yield "["
        for position, document in enumerate(validate_documents(documents)):
            yield (",\n" if position else "\n") + json_line(_task(document)).rstrip("\n")
        yield "\n]\n"

    write_text(path, pieces())


def _task(document: Document) -> dict[str, Any]:
    text = encodable(document["text"])
    fields = {name: field_text(value) for name, value in users_fields(document).items()}
    names = free_names(fields, [name for name in fields if plain_name(name) in ("id", "text")])
    own = dict(zip(names, fields.values(), strict=True))
    task: dict[str, Any] = {"data": {"id": str(document["id"]), "text": text, **own}}
    if "events" not in document:
        return task
    result = [*_regions(document, text), *map(_relation, document.get("relations", []))]
    return task | {"predictions": [{"model_version": "eventdiff", "result": result}]}


def _regions(document: Document, text: str) -> Iterator[dict[str, Any]]:
    """Only causal links are arrows: a project that lacks an arrow's label drops the label, and keeps the arrow."""

    def region(name: str, span: Span, control: str, kind: str, **content: list[str]) -> dict[str, Any]:
        # Label Studio counts code points, as Python does. Only its early versions counted UTF-16 units.
        value = {"start": span[0], "end": span[1], "text": text[span[0] : span[1]], **content}
        return {"id": name, "from_name": control, "to_name": "text", "type": kind, "value": value}

    occurrences = {index: str(number) for number, group in enumerate(same_of(document), 1) for index in group}
    for index, event in enumerate(document["events"]):
        name, span = f"e{index}", (event["start"], event["end"])
        yield region(name, span, "label", "labels", labels=["Event"]) | _score(event)
        if kind := type_of(event):
            yield region(name, span, "type", "textarea", text=[encodable(kind)])
        if index in occurrences:
            yield region(name, span, "same", "textarea", text=[occurrences[index]])
        if index == root_of(document):
            yield region(name, span, "root", "choices", choices=["Root"])
        if phrase := phrase_of(event):
            yield region(f"p{index}", phrase, "phrase", "labels", labels=["Phrase"]) | {"parentID": name}


def _relation(link: Mapping[str, Any]) -> dict[str, Any]:
    ends = {"from_id": f"e{link['cause']}", "to_id": f"e{link['effect']}"}
    direction = "right" if link.get("directed", True) else "bi"
    own = ["causes", *_STATED_LABELS[stated_of(link)]]
    return {**ends, "type": "relation", "direction": direction, "labels": own, **_score(link)}


def _score(item: Mapping[str, Any]) -> dict[str, float]:
    return {"score": float(item["score"])} if is_finite(item.get("score")) else {}

"""Label Studio's JSON tasks: exports to read, and pre-annotations to write."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...errors import InputError
from ...io.json_records import json_line
from ...io.writing import write_text
from ..documents import Document, is_finite, is_whole, validate_documents
from ..sentences import encodable
from .annotations import Links, Notes
from .columns import document_fields
from .offsets import StoredSpan, locate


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


def _labels(item: Mapping[str, Any]) -> list[str]:
    labels = item.get("labels") or []
    return [str(label) for label in labels] if isinstance(labels, list) else [str(labels)]


def _read_result(text: str, result: list[Mapping[str, Any]], place: str, notes: Notes, predicted: bool) -> Document:
    stored: dict[str, StoredSpan] = {}
    labels: dict[str, str] = {}
    for number, item in enumerate(result):
        if item.get("type") == "labels":
            name, value = str(item.get("id", f"number {number}")), item.get("value")
            if not isinstance(value, Mapping) or not all(is_whole(value.get(end)) for end in ("start", "end")):
                raise InputError(f'{place}: region {name} needs integer "start" and "end", as a <Text> tag gives.')
            content = value["text"] if isinstance(value.get("text"), str) else None
            stored[name] = StoredSpan([(int(value["start"]), int(value["end"]))], content, f"{place}, region {name}")
            labels[name] = (_labels(value) or ["event"])[0]
        elif item.get("type") != "relation":
            notes[f"results of the type {item.get('type')!r} left out"] += 1
    links = Links(locate(text, stored), notes)
    scores: list[Any] = []
    for item in result:
        if item.get("type") == "relation":
            first, second, direction = str(item.get("from_id")), str(item.get("to_id")), item.get("direction")
            if direction == "left":
                first, second = second, first
            # An arrow has no label until someone picks one, and many projects define none.
            for label in _labels(item) or ["causes"]:
                links.add(label, first, second, place, directed=direction != "bi")
            scores += [item.get("score")] * (len(links.links) - len(scores))
    document = links.document(text, links.events_among(labels))
    for relation, score in zip(document["relations"], scores, strict=True):
        if predicted and score is not None:
            relation["score"] = score
    return document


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
    result: list[dict[str, Any]] = []
    for index, event in enumerate(document.get("events", [])):
        # Label Studio counts code points, as Python does. Only its early versions counted UTF-16 units.
        start, end = event["start"], event["end"]
        value = {"start": start, "end": end, "text": text[start:end], "labels": ["Event"]}
        region = {"id": f"e{index}", "from_name": "label", "to_name": "text", "type": "labels", "value": value}
        result.append(region | _score(event))
    for link in document.get("relations", []):
        ends = {"from_id": f"e{link['cause']}", "to_id": f"e{link['effect']}"}
        direction = "right" if link.get("directed", True) else "bi"
        result.append({**ends, "type": "relation", "direction": direction, "labels": ["causes"], **_score(link)})
    task: dict[str, Any] = {"data": {"id": str(document["id"]), "text": text}}
    return task | {"predictions": [{"model_version": "eventdiff", "result": result}]} if "events" in document else task


def _score(item: Mapping[str, Any]) -> dict[str, float]:
    return {"score": float(item["score"])} if is_finite(item.get("score")) else {}

"""TimeML, with the CLINK of Causal-TimeBank."""

from xml.etree.ElementTree import Element

from ...errors import InputError
from ..documents import Document, Span
from .annotations import Links, Notes
from .safe_xml import local_name


def read_timeml(root: Element, place: str, notes: Notes) -> Document:
    for element in root.iter():
        element.tag = local_name(element)
    body = next(root.iter("TEXT"), root)
    try:
        text, spans = _flatten(body, place)
    except RecursionError:
        raise InputError(f"{place}: the XML is nested too deeply.") from None

    events = {item.get("eiid"): item.get("eventID") or item.get("eid") for item in root.iter() if item.get("eiid")}
    outside = {event.get("eid") for event in root.iter("EVENT")} - set(spans)
    notes["events outside <TEXT> left out, with their links"] += len(outside)
    links = Links(spans, notes)
    for link in root.iter("CLINK"):
        names = (link.get("eventInstanceID", ""), link.get("relatedToEventInstance", ""))
        cause, effect = (events.get(name) or name for name in names)
        if not outside & {cause, effect}:
            links.add("clink", cause, effect, f"{place}, CLINK {link.get('lid', '')}".strip())
    return {"id": (root.findtext("DOCID") or "").strip() or None, **links.document(text)}


def _flatten(body: Element, place: str) -> tuple[str, dict[str, Span]]:
    """The text without its tags, and the events' spans in it."""
    pieces: list[str] = []
    spans: dict[str, Span] = {}

    def walk(element: Element, start: int) -> int:
        pieces.append(element.text or "")
        end = start + len(pieces[-1])
        for child in element:
            end = walk(child, end)
            pieces.append(child.tail or "")
            end += len(pieces[-1])
        if element.tag == "EVENT":
            if (name := element.get("eid", f"at {start}")) in spans:
                raise InputError(f"{place}: two events have the id {name!r}.")
            spans[name] = (start, end)
        return end

    walk(body, 0)
    return "".join(pieces), spans

"""CAT XML, with the CLINK of Causal-TimeBank or the PLOT_LINK of EventStoryLine."""

from bisect import bisect_left
from itertools import product
from xml.etree.ElementTree import Element

from ..documents import Document
from ..limits import LINKS, check_event_text
from .annotations import Links, Notes
from .cat_xml import cat_file, element_id

_ACTIONS = ("ACTION_", "NEG_ACTION_")


def read_cat(root: Element, place: str, notes: Notes) -> Document:
    parsed = cat_file(root, place)
    events = [item for item in parsed.markables if item.tag.startswith(("EVENT", *_ACTIONS))]
    links = Links({event.id: (event.start, event.end) for event in events}, notes)
    others = {element_id(element) for element in root.iterfind("Markables/*")} - set(links.spans)
    check_event_text(sum(event.end - event.start for event in events), place)
    causal = [
        (link, list(map(element_id, link.iter("source"))), list(map(element_id, link.iter("target"))))
        for link in parsed.relations
        if link.tag in ("CLINK", "PLOT_LINK")
    ]
    LINKS.check(sum(len(sources) * len(targets) for _, sources, targets in causal), place)
    for link, sources, targets in causal:
        label = "clink" if link.tag == "CLINK" else link.get("relType", "")
        pairs = list(product(sources, targets))
        usable = [pair for pair in pairs if others.isdisjoint(pair)]
        notes["links left out because they do not join two events"] += max(len(pairs), 1) - len(usable)
        for source, target in usable:
            where = f"{place}, {link.tag} {link.get('r_id') or element_id(link)}"
            links.add("causally_related" if label in ("", "null") else label, source, target, where)
    if any(event.tag.startswith(_ACTIONS) for event in events):
        starts = [event.start for event in events]
        for sentence in parsed.sentences:
            # Under these guidelines whole sentences are skipped, so one without events says nothing about triggers.
            sentence["labelled"] = bisect_left(starts, sentence["start"]) < bisect_left(starts, sentence["end"])
    return {"id": root.get("doc_name"), **links.document(parsed.text), "sentences": parsed.sentences}

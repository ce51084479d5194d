"""CAT XML, the format of EventStoryLine and Causal-TimeBank."""

from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ...errors import InputError
from ..documents import Span


@dataclass
class Markable:
    id: str
    tag: str
    token_ids: list[str]
    start: int
    end: int


@dataclass
class CatFile:
    """Tokens joined by spaces and sentences by blank lines, with the annotations placed in that text."""

    text: str
    sentences: list[dict[str, Any]]
    markables: list[Markable]
    relations: list[Element]


def parse_cat(content: bytes, place: str) -> CatFile:
    """Parse one file. Markables come in text order; a discontinuous one runs from its first token to its last."""
    try:
        root = ElementTree.fromstring(content)
    # The last two come from an encoding that is unknown or that the parser lacks.
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise InputError(f"{place}: cannot be read as XML: {error}") from error
    return cat_file(root, place)


def cat_file(root: Element, place: str) -> CatFile:
    text = ""
    tokens: dict[str, Span] = {}
    sentences: list[dict[str, Any]] = []
    current_sentence = None
    for token in root.iter("token"):
        if not sentences or token.get("sentence") != current_sentence:
            current_sentence = token.get("sentence")
            text += "\n\n" if sentences else ""
            sentences.append({"start": len(text)})
        else:
            text += " "
        word = (token.text or "").strip()
        tokens[element_id(token)] = (len(text), len(text) + len(word))
        text += word
        sentences[-1]["end"] = len(text)

    markables = []
    for element in root.iterfind("Markables/*"):
        token_ids = [element_id(anchor) for anchor in element.iter("token_anchor")]
        if unknown := [token_id for token_id in token_ids if token_id not in tokens]:
            raise InputError(f"{place}: markable {element_id(element)} refers to the unknown token {unknown[0]}.")
        if token_ids:
            offsets = [offset for token_id in token_ids for offset in tokens[token_id]]
            markables.append(Markable(element_id(element), element.tag, token_ids, min(offsets), max(offsets)))
    markables.sort(key=lambda markable: (markable.start, markable.end))
    return CatFile(text, sentences, markables, root.findall("Relations/*"))


def element_id(element: Element) -> str:
    """Newer CAT files prefix the attribute's name with the kind of element."""
    return element.get("t_id") or element.get("m_id") or element.get("id") or ""

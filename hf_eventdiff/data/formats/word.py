"""The text of a Word document."""

from pathlib import Path

from ...errors import InputError
from ...io.archives import office_xml

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_PARAGRAPH, _TEXT, _TEXT_BOX = (f"{_WORD}{name}" for name in ("p", "t", "txbxContent"))
_CHARACTERS = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n", f"{_WORD}cr": "\n", f"{_WORD}noBreakHyphen": "-"}
# Tracked deletions, a paragraph's tab stops, and the second copy of a text box that is kept for older programs.
_UNSEEN = (f"{_WORD}del", f"{_WORD}moveFrom", f"{_WORD}tabs", "{*}Fallback")


def read_word(path: Path) -> str:
    """The paragraphs of the body, its tables and its text boxes, with tracked changes accepted."""
    # Imported here, because most runs read no Word file.
    import docx
    from docx.opc.exceptions import OpcError
    from lxml import etree

    for _ in office_xml(path):
        pass
    try:
        body = docx.Document(str(path)).element.body
        etree.strip_elements(body, *_UNSEEN)
    except (etree.LxmlError, OpcError, KeyError, ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is no Word document: {error}") from None
    for box in reversed(list(body.iter(_TEXT_BOX))):
        # Or it would cut in two the sentence that it is anchored in.
        anchor = next(box.iterancestors(_PARAGRAPH), None)
        if anchor is not None:
            anchor.addnext(box)

    paragraphs: list[list[str]] = [[]]
    for element in body.iter(_PARAGRAPH, _TEXT, *_CHARACTERS):
        if element.tag == _PARAGRAPH:
            paragraphs.append([])
        else:
            paragraphs[-1].append(_CHARACTERS.get(element.tag) or element.text or "")
    return "\n\n".join(filter(None, ("".join(pieces).strip() for pieces in paragraphs)))

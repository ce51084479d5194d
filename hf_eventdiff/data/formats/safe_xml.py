"""XML without entity expansion or outside references."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ...errors import InputError
from ...io.text import check_file_size, read_text


def read_xml(path: Path) -> Element:
    check_file_size(path)
    try:
        try:
            return ElementTree.fromstring(path.read_bytes())
        except (ParseError, LookupError):
            # An editor changes the encoding without the declaration, or puts a blank line above it.
            text = read_text(path, bulk=True)
            blanks, body = text[: len(text) - len(text.lstrip())], text.lstrip()
            # Moved behind the declaration, the blank lines still count in messages.
            return ElementTree.fromstring(body.replace("?>", f"?>{blanks}", 1) if body[:5] == "<?xml" else text)
    except DefusedXmlException:
        raise InputError(f"{path}: XML that declares entities is refused.") from None
    except InputError:
        raise
    except (ParseError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as XML: {error}.") from None


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]

"""The lines of a PDF file, with where they stand on their pages."""

import ctypes
import re
from contextlib import closing
from pathlib import Path
from threading import Lock
from typing import Any

from ...errors import InputError
from ...io.limits import CHARACTERS
from ...io.text import check_file_size
from ..documents import Document
from .annotations import Notes
from .page_layout import Line, running_text

# PDFium writes one of these marks, and no line end, for a hyphen that ends a line.
_LINE = re.compile("[^\\s\x02\ufffe][^\r\n\x02\ufffe]*[\x02\ufffe]?")
_SPELLED_OUT = str.maketrans(
    {"\x02": "-", "\ufffe": "-", "\ufb00": "ff", "\ufb01": "fi", "\ufb02": "fl", "\ufb03": "ffi", "\ufb04": "ffl"}
)
_ONE_THREAD_AT_A_TIME = Lock()


def read_pdf(path: Path, notes: Notes) -> Document:
    """The text, and in `pages` each page's number and offsets."""
    # Imported here, because most runs read no PDF.
    import pypdfium2

    check_file_size(path)
    pages, length = [], 0
    try:
        with _ONE_THREAD_AT_A_TIME, path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as pdf:
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as text:
                    length += text.count_chars()
                    CHARACTERS.check(length, path, at_least=True)
                    pages.append(_lines(page, text))
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise InputError(f"{path} is password-protected. Save it without a password.") from None
        raise InputError(f"{path} is damaged, or is no PDF file: {error}") from None
    document = running_text(pages)
    if not document["text"]:
        raise InputError(f"{path} holds no text. If it is a scan, run text recognition (OCR) on it first.")
    notes["PDF pages without text, which may be scans"] += len(pages) - len(document["pages"])
    return document


def _lines(page: Any, text: Any) -> list[Line]:
    from pypdfium2 import raw

    left, bottom, right, top = page.get_bbox()
    rotation = page.get_rotation()
    height = max(1.0, right - left if rotation in (90, 270) else top - bottom)
    x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
    content, lines = text.get_text_range(errors="replace"), []
    position = units = 0
    for match in _LINE.finditer(content):
        # PDFium counts UTF-16 units.
        units += len(content[position : match.start()].encode("utf-16-le")) // 2
        position = match.start()
        index = raw.FPDFText_GetCharIndexFromTextIndex(text.raw, units)
        raw.FPDFText_GetCharOrigin(text.raw, index, x, y)
        raw.FPDFText_GetLooseCharBox(text.raw, index, box)
        down = {0: top - y.value, 90: x.value - left, 180: y.value - bottom, 270: right - x.value}[rotation]
        size = box.right - box.left if rotation in (90, 270) else box.top - box.bottom
        words = match[0].rstrip()
        lines.append(
            Line(
                words if words.isascii() and "\x02" not in words else words.translate(_SPELLED_OUT),
                down / height,
                abs(size) / height,
            )
        )
    return lines

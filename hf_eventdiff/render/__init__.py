"""Documents as files, as a web page and as text for a terminal. `docs/outputs.md` describes the formats."""

from .document_page import document_html, document_notebook_html
from .formats import DOCUMENT_FORMATS, check_document_format, write_documents
from .terminal import terminal_view

__all__ = [
    "DOCUMENT_FORMATS",
    "check_document_format",
    "document_html",
    "document_notebook_html",
    "terminal_view",
    "write_documents",
]

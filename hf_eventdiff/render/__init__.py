"""Causes, documents and schemas as files, as a web page and as text for a terminal. See `docs/outputs.md`."""

from .causes_formats import CAUSES_FORMATS, check_causes_format, write_causes
from .causes_page import causes_html
from .causes_terminal import causes_terminal_view
from .document_page import document_html, document_notebook_html
from .formats import DOCUMENT_FORMATS, check_document_format, write_documents
from .notebook import DrawnDocument, DrawnSchema
from .schema_formats import SCHEMA_FORMATS, check_schema_format, write_schema
from .schema_page import schema_html, schema_notebook_html
from .terminal import schema_terminal_view, terminal_view

__all__ = [
    "CAUSES_FORMATS",
    "DOCUMENT_FORMATS",
    "SCHEMA_FORMATS",
    "DrawnDocument",
    "DrawnSchema",
    "causes_html",
    "causes_terminal_view",
    "check_causes_format",
    "check_document_format",
    "check_schema_format",
    "document_html",
    "document_notebook_html",
    "schema_html",
    "schema_notebook_html",
    "schema_terminal_view",
    "terminal_view",
    "write_causes",
    "write_documents",
    "write_schema",
]

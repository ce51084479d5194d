"""Results that draw themselves in a notebook, and are otherwise a plain dict and a plain graph."""

from collections.abc import Callable
from typing import Any

import networkx as nx

from ..errors import InputError
from .document_page import document_notebook_html
from .layout import load_graphviz
from .schema_page import schema_notebook_html


class DrawnDocument(dict):
    """A document that a notebook shows as its web page."""

    def _repr_html_(self) -> str | None:
        return _if_drawable(document_notebook_html, self)


class DrawnSchema(nx.DiGraph):
    """A schema that a notebook shows as its web page."""

    def _repr_html_(self) -> str | None:
        return _if_drawable(schema_notebook_html, self)


def _if_drawable(render: Callable[[Any], str], result: object) -> str | None:
    """`None` makes a notebook fall back to text: without pygraphviz, or after an edit that left the result invalid."""
    try:
        load_graphviz()
        return render(result)
    except InputError:
        return None

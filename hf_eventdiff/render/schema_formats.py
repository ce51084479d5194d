"""The table of formats for a schema, and the function that writes a file in one of them."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from ..data.graphs import GraphLike, as_graph, to_record
from ..errors import InputError
from ..io.json_records import json_line
from .dot import to_dot
from .formats import Format, find_format, text_file
from .graph import Graph
from .graphml import to_graphml
from .layout import load_graphviz
from .link_table import schema_csv
from .mermaid import to_mermaid
from .schema_page import schema_html
from .schema_view import SchemaView
from .svg import to_svg


def _record_file(dump: Callable[[object], str]) -> Callable[[GraphLike, Path], None]:
    def render(schema: GraphLike) -> str:
        try:
            return dump(to_record(as_graph(schema, "schema")))
        except TypeError as error:
            raise InputError(f"the schema cannot be written as JSON: {error}.") from None

    return text_file(render)


def _graph_file(render: Callable[[Sequence[Graph]], str]) -> Callable[[GraphLike, Path], None]:
    return text_file(lambda schema: render([SchemaView(schema).graph]))


SCHEMA_FORMATS: dict[str, Format[GraphLike]] = {
    ".jsonl": Format(_record_file(json_line)),
    ".json": Format(_record_file(lambda record: json.dumps(record, indent=2) + "\n")),
    ".csv": Format(text_file(schema_csv)),
    ".graphml": Format(_graph_file(to_graphml)),
    ".dot": Format(_graph_file(to_dot)),
    ".gv": Format(_graph_file(to_dot)),
    ".mmd": Format(_graph_file(to_mermaid)),
    ".svg": Format(_graph_file(to_svg), check=load_graphviz),
    ".html": Format(text_file(schema_html), check=load_graphviz),
}


def check_schema_format(path: str | os.PathLike) -> Format[GraphLike]:
    """Raise `InputError` now if `write_schema` could not write this kind of file."""
    return find_format(path, SCHEMA_FORMATS)


def write_schema(schema: GraphLike, path: str | os.PathLike) -> None:
    """Write a schema in the format that the suffix of `path` names. After an error, `path` is as it was before.

    Example:
        >>> write_schema(induce_schema(graphs), "schema.html")
    """
    check_schema_format(path).write(schema, Path(path))

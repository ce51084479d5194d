"""The table of output formats, and the function that writes a file in one of them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from ..data.fields import field_text, free_names, page_at, users_fields
from ..data.formats.brat_writer import write_brat
from ..data.formats.label_studio import write_label_studio
from ..data.formats.labels import plain_name
from ..data.formats.node_link import TYPE_ATTRIBUTES
from ..errors import InputError
from ..io.json_records import json_line
from ..io.writing import write_text
from .document_page import document_html
from .document_view import Documents, DocumentView, each_document, views_of
from .dot import to_dot
from .graph import Graph
from .graphml import to_graphml
from .layout import load_graphviz
from .link_table import links_csv
from .mermaid import to_mermaid
from .svg import to_svg

Content = TypeVar("Content")
_NODE_ATTRIBUTES = ("document", "start", "end", "score", "head", "phrase", "phrase_start", "phrase_end", "page")


@dataclass(frozen=True)
class Format(Generic[Content]):
    """One kind of output.

    Attributes:
        write: Writes documents, or a schema, to a path, all or nothing.
        check: Raises `InputError` if a library that the format needs is missing.
    """

    write: Callable[[Content, Path], None]
    check: Callable[[], object] = lambda: None


def text_file(render: Callable[[Content], str | Iterable[str]]) -> Callable[[Content, Path], None]:
    """The `write` of a format that is one text file. Pieces are written as they come."""
    return lambda content, path: write_text(path, render(content))


def _json_lines(documents: Documents) -> Iterator[str]:
    for position, document in enumerate(each_document(documents), 1):
        try:
            yield json_line(document)
        except TypeError as error:
            raise InputError(f"document {position} cannot be written as JSON: {error}.") from None


def _json_array(documents: Documents) -> Iterator[str]:
    yield "["
    for position, line in enumerate(_json_lines(documents)):
        yield (",\n" if position else "\n") + line.rstrip("\n")
    yield "\n]\n"


def _graphml(documents: Documents) -> str:
    return to_graphml([_with_fields(view) for view in views_of(documents)], name_attribute="document")


def _with_fields(view: DocumentView) -> Graph:
    """The graph, with the document's own fields and the event's page on each node."""
    fields = {name: field_text(value) for name, value in users_fields(view.document).items()}
    # Read back, a column such as EVENT_TYPE must not pass for the event's type.
    taken = {*_NODE_ATTRIBUTES, *(name for name in fields if plain_name(name) in map(plain_name, TYPE_ATTRIBUTES))}
    values = dict(zip(free_names(fields, taken), fields.values(), strict=True))
    nodes = {
        key: replace(
            node, attributes={**node.attributes, "page": page_at(view.document, view.heads[key][0]), **values}
        )
        for key, node in view.graph.nodes.items()
    }
    return replace(view.graph, nodes=nodes)


def _linked(documents: Documents) -> list[Graph]:
    # Most events have no link, and would crowd a picture.
    return [view.graph.without_lone_nodes() for view in views_of(documents)]


_DOT: Format[Documents] = Format(text_file(lambda documents: to_dot(_linked(documents))))
DOCUMENT_FORMATS: dict[str, Format[Documents]] = {
    ".jsonl": Format(text_file(_json_lines)),
    ".json": Format(text_file(_json_array)),
    ".csv": Format(lambda documents, path: write_text(path, links_csv(documents, path.parent))),
    ".graphml": Format(text_file(_graphml)),
    ".dot": _DOT,
    ".gv": _DOT,
    ".mmd": Format(text_file(lambda documents: to_mermaid(_linked(documents)))),
    ".svg": Format(text_file(lambda documents: to_svg(_linked(documents))), check=load_graphviz),
    ".html": Format(text_file(document_html), check=load_graphviz),
    ".brat": Format(write_brat),
    ".labelstudio.json": Format(write_label_studio),
}


def find_format(path: str | os.PathLike, formats: Mapping[str, Format[Content]]) -> Format[Content]:
    """The format that `path` names. Raises `InputError` for an unknown suffix or a missing library."""
    name = Path(path).name.lower()
    # The longest match, so that a suffix of two parts can stand beside its last part.
    suffix = max((suffix for suffix in formats if name.endswith(suffix)), key=len, default=None)
    if suffix is None:
        cause = f"cannot write {Path(path).suffix} files" if Path(path).suffix else "the name has no suffix"
        raise InputError(f"{path}: {cause}. The suffix picks the format: {', '.join(formats)}.")
    formats[suffix].check()
    return formats[suffix]


def check_document_format(path: str | os.PathLike) -> Format[Documents]:
    """Raise `InputError` now if `write_documents` could not write this kind of file."""
    return find_format(path, DOCUMENT_FORMATS)


def write_documents(documents: Documents, path: str | os.PathLike) -> None:
    """Write documents in the format that the suffix of `path` names. After an error, `path` is as it was before.

    Example:
        >>> write_documents(pipe(texts), "links.csv")
    """
    check_document_format(path).write(documents, Path(path))

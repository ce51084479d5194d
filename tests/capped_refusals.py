"""Gives the package input past each default limit, with little memory to spare, and prints what it says as JSON."""

import json
import resource
import sys
from pathlib import Path

import networkx as nx

from hf_eventdiff import InputError, induce_schema
from hf_eventdiff.analysis.event_types import read_types
from hf_eventdiff.data import limits
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.documents import validate_document
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.graphs import as_graph
from hf_eventdiff.io import limits as io_limits

SPARE_BYTES = 256 * 2**20
# Each of these on both sides of one entry asks for a hundred million links.
MANY = 10_001
LONG_TEXT = "a" * 1_000_000


def saved(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def sparse(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size)
    return name


def documents(name):
    return list(read_documents(name))


def brat(text, annotations):
    saved("brat.txt", text)
    return documents(saved("brat.ann", annotations))


def yaml_aliases():
    lines = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]" for level in range(1, 12)]
    return read_types(saved("types.yaml", "\n".join(["a0: &a0 storm", *lines])))


def brat_links():
    spans = "".join(f"T{n} Event 0 1 a\n" for n in range(MANY + 1))
    return brat("a", f"{spans}E1 Event:T{MANY}" + "".join(f" Cause:T{n} Effect:T{n}" for n in range(MANY)))


def kairos_links():
    schema = {"steps": [{"@id": "a", "@type": "A"}], "order": [{"before": ["a"] * MANY, "after": ["a"] * MANY}]}
    return list(read_graphs(saved("kairos.json", {"schemas": [schema]})))


def cat_links():
    ends = '<source m_id="1"/><target m_id="1"/>' * MANY
    return documents(saved("cat.xml", f"<D><token>a</token><Relations><CLINK>{ends}</CLINK></Relations></D>"))


def maven_links():
    events = [{"id": "A", "mention": [{"id": "m", "sent_id": 0, "offset": [0, 1]}] * MANY}]
    record = {"tokens": [["a"]], "events": events, "causal_relations": {"CAUSE": [["A", "A"]]}}
    return documents(saved("maven.jsonl", record))


def type_paths():
    edges = [[0, node] if node % 2 else [node, 0] for node in range(1, 2 * MANY + 1)]
    return induce_schema([{"events": [{"type": str(node)} for node in range(2 * MANY + 1)], "edges": edges}])


CASES = {
    "text file": lambda: documents(sparse("long.txt", 10**9)),
    "text": lambda: validate_document({"text": "a" * (io_limits.CHARACTERS.default + 1)}),
    "table": lambda: documents(sparse("large.csv", 5 * 10**9)),
    "xml": lambda: documents(sparse("large.xml", 5 * 10**9)),
    "events": lambda: validate_document({"text": "a", "events": [{"start": 0, "end": 1}] * 1_000_001}),
    "overlapping events": lambda: validate_document(
        {"text": LONG_TEXT, "events": [{"start": 0, "end": 10**6}] * MANY}
    ),
    "brat gaps": lambda: brat(LONG_TEXT, "".join(f"T{n} Event 0 1;999999 1000000 a a\n" for n in range(MANY))),
    "pairs": lambda: limits.check_candidate_pairs([(word, word) for word in range(30_000)], None, "document"),
    "graph events": lambda: as_graph({"events": [{"type": "a"}] * 1_000_001, "edges": []}),
    "graph links": lambda: as_graph({"events": [{"type": "a"}] * 2, "edges": [[0, 1]] * 10_000_001}),
    "brat links": brat_links,
    "kairos links": kairos_links,
    "cat links": cat_links,
    "maven links": maven_links,
    "cycle": lambda: as_graph(
        {"events": [{"type": "a"}] * 50_001, "edges": list(nx.cycle_graph(50_001, nx.DiGraph).edges)}
    ),
    "type paths": type_paths,
    "json nesting": lambda: documents(saved("deep.jsonl", '{"text": "a", "x": ' + "[" * 500 + "]" * 500 + "}")),
    "json without end": lambda: documents(saved("deeper.jsonl", "[" * 10**7)),
    "yaml nesting": lambda: read_types(saved("deep.yaml", "- " * 10**5)),
    "yaml aliases": yaml_aliases,
}


def outcome(case):
    try:
        case()
    except (InputError, MemoryError) as error:
        return f"{type(error).__name__}: {error}"
    return "accepted"


def main():
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_BYTES,) * 2)
    cases = {"the cap itself": lambda: bytearray(4 * SPARE_BYTES), **CASES}
    json.dump({name: outcome(case) for name, case in cases.items()}, sys.stdout, indent=1)


if __name__ == "__main__":
    main()

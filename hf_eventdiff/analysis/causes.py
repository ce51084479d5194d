"""Why each report's incident happened, and which causes recur."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import networkx as nx

from ..data.documents import Document, has_root, root_of, root_score_of
from ..data.fields import users_fields
from ..data.graphs import break_cycles
from ..errors import InputError
from ..render.causes_page import DrawnCauses
from .chains import leading_to, root_chains
from .event_types import DEFAULT_TYPE_DISTANCE, TypeList, check_typing
from .linked_events import linked_events
from .outcomes import match_outcome
from .own_types import name_groups
from .reading import Pipe, Reading, checked_documents
from .splits import split_reports
from .taxonomy import Taxonomy
from .trigger_vectors import Embedder, TextVectors
from .wordings import phrase_span, words_of

logger = logging.getLogger(__name__)

EMPTY, NO_OUTCOME, NO_CAUSE = "The report is empty.", "No such outcome was found.", "The report gives no cause."


@dataclass
class _Report:
    """`causes` are the nodes of `graph` that are counted, starting with the first node of each chain."""

    document: Document
    graph: nx.DiGraph
    group: str | None
    has_outcome: bool = True
    chains: list[list[int]] = field(default_factory=list)
    causes: list[int] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not self.document["text"].strip()


def find_causes(
    documents: Iterable[str | Mapping[str, Any]],
    of: str | None = None,
    types: TypeList | None = None,
    by: str | None = None,
    *,
    pipe: Pipe = None,
    threshold: float | None = None,
    type_distance: float = DEFAULT_TYPE_DISTANCE,
    embedder: Embedder | str | None = None,
    language: str | None = None,
    day_first: bool | None = None,
) -> dict[str, Any]:
    """Find each report's root causes, and rank causes by the number of reports that have them.

    Args:
        documents: Strings or documents. One that has `relations`, such as saved pipeline output, is not read again.
        of: An outcome, such as `"the pump failed"`. All that leads to it is counted. With none, root causes are.
        types: Type names, or a mapping from each name to a description or to examples. A cause that fits none has the
            type `None`. With no types, causes that mean the same are grouped and named.
        by: A field of the documents that splits the counts. For dates it may end in `:year` or `:month`.
        pipe: The causality pipeline, or a function that loads it if it is needed. Defaults to a bundled one.
        threshold: The lowest score of a link, saved ones too. Defaults to the pipeline's.
        type_distance: How unlike the causes of one group may be, from 0.
        embedder: The name of a sentence encoder, or a function from texts to vectors.
        language: The documents' language code, or `"mul"` for several. It picks the default pipeline and embedder.
            Defaults to the language of the model that reads or read each document.
        day_first: Whether 01/02 is the 1st of February, if the dates in `by` do not show it.

    Returns:
        `reports`, one for each document, and `causes`, the commonest first. `docs/causes.md` lists their fields.

    Example:
        >>> result = find_causes(read_documents(["examples/incidents.csv"]), by="site")
        >>> result["causes"][0]["type"], result["causes"][0]["reports"]
        ('oil leak', 4)
    """
    # Reading the documents may take hours, so everything that can fail at once does so first.
    check_typing(types, type_distance)
    if of is not None and not (isinstance(of, str) and of.strip()):
        raise InputError(f'Expected an outcome in words, such as "the pump failed", got {of!r}.')
    checked = checked_documents(documents)
    if not any(document["text"].strip() for document in checked):
        raise InputError("There are no reports with any text.")
    groups = [None] * len(checked) if by is None else split_reports(checked, by, day_first)
    reading = Reading(checked, pipe, threshold, language)
    vectors = TextVectors(embedder, reading.english)
    reading.add_links()

    graphs = map(_dag, checked, reading.languages)
    reports = [_Report(*parts) for parts in zip(checked, graphs, groups, strict=True)]
    outcomes = [] if of is None else _narrow(reports, of, vectors)
    for report in reports:
        _trace(report, every_step=of is not None)
    _type_causes(reports, types, type_distance, vectors)
    sizes = Counter(report.group for report in reports if not report.is_empty)
    return DrawnCauses(
        of=of,
        by=by,
        num_reports=sizes.total(),
        outcomes=outcomes,
        groups={} if by is None else {group: sizes[group] for group in sorted(sizes, key=_natural_order)},
        notes=_notes(reports),
        causes=_ranked(reports, sizes.total()),
        reports=[_report_record(report) for report in reports],
    )


def _dag(document: Document, language: str) -> nx.DiGraph:
    graph = linked_events(document, language)
    break_cycles(graph, f"document {document['id']!r}")
    return graph


def _narrow(reports: Sequence[_Report], outcome: str, vectors: TextVectors) -> list[dict[str, Any]]:
    """Keep of each graph what leads to the outcome. Returns the wordings that were taken for it, commonest first."""
    wordings = [wording for report in reports for _, wording in report.graph.nodes(data="wording")]
    matches, found = iter(match_outcome(outcome, wordings, vectors)), Counter[str]()
    for report in reports:
        nodes = [node for node in report.graph if next(matches)]
        found.update(list(dict.fromkeys(report.graph.nodes[node]["wording"].gist for node in nodes)))
        report.has_outcome, report.graph = bool(nodes), leading_to(report.graph, set(nodes))
    return [{"phrase": phrase, "reports": count} for phrase, count in found.most_common()]


def _trace(report: _Report, every_step: bool) -> None:
    graph, document = report.graph, report.document
    gives_no_cause = has_root(document) and root_of(document) is None
    chains = {chain[0]: chain for chain in root_chains(graph)} if every_step or not gives_no_cause else {}
    steps = sorted(node for node in graph if graph.succ[node] and node not in chains) if every_step else []
    spans: list[tuple[int, int]] = []
    for node in [*chains, *steps]:
        # The model may find two events in one phrase, as in "lack of training", and the phrase is one cause.
        start, end = phrase_span(graph.nodes[node]["place"])
        if not any(first <= start and end <= last for first, last in spans):
            spans.append((start, end))
            report.causes.append(node)
    report.chains = [chains[node] for node in report.causes if node in chains]


def _type_causes(reports: Sequence[_Report], types: TypeList | None, distance: float, vectors: TextVectors) -> None:
    nodes: list[dict[str, Any]] = []
    first_roots = {}
    for report in reports:
        if report.chains:
            causes = [node for node in report.graph if report.graph.succ[node] or node in report.causes]
            first_roots[len(nodes)] = [report.graph.nodes[node]["wording"] for node in causes]
        nodes += [report.graph.nodes[node] for node in report.causes]
    wordings = [node["wording"] for node in nodes]
    if types is None:
        names: Sequence[str | None] = name_groups(wordings, vectors, distance)
    else:
        names = Taxonomy(types, vectors).match(wordings, first_roots)
    for node, name in zip(nodes, names, strict=True):
        node["type"] = name


def _ranked(reports: Sequence[_Report], total: int) -> list[dict[str, Any]]:
    evidence: dict[str | None, dict[int, dict[str, Any]]] = {}
    for position, report in enumerate(reports):
        for rank, node in enumerate(report.causes):
            fields = report.graph.nodes[node]
            quote = {"id": report.document["id"], "report": position, "is_root": rank < len(report.chains)}
            evidence.setdefault(fields["type"], {}).setdefault(position, quote | _quote(fields["place"]))
    causes = [
        {
            "type": name,
            "reports": len(quotes),
            "share": len(quotes) / total,
            "by": dict(Counter(reports[index].group for index in quotes if reports[index].group is not None)),
            "evidence": list(quotes.values()),
        }
        for name, quotes in evidence.items()
    ]
    return sorted(causes, key=lambda cause: (-len(evidence[cause["type"]]), cause["type"] is None, cause["type"]))


def _report_record(report: _Report) -> dict[str, Any]:
    root_causes = []
    for chain in report.chains:
        root = report.graph.nodes[chain[0]]
        steps = [_quote(root["place"])]
        for link in (report.graph.edges[ends] for ends in zip(chain, chain[1:], strict=False)):
            steps.append(_quote(link["effect"]) | {"score": link["score"], "stated": link["stated"]})
        confidence = root_score_of(report.document) if root["is_root"] else None
        root_causes.append(
            {"type": root["type"], "phrase": steps[0]["phrase"], "confidence": confidence, "chain": steps}
        )
    reason = EMPTY if report.is_empty else NO_CAUSE if report.has_outcome else NO_OUTCOME
    return {
        "id": report.document["id"],
        "root_causes": root_causes,
        "note": None if root_causes else reason,
        "group": report.group,
        "text": report.document["text"],
        "columns": users_fields(report.document),
    }


def _quote(place: Mapping[str, Any]) -> dict[str, Any]:
    (start, end), offset = phrase_span(place), place["sentence_start"]
    phrase = place["sentence"][start - offset : end - offset]
    quote = {"phrase": phrase, "start": start, "end": end, "sentence": place["sentence"], "sentence_start": offset}
    return quote | {"page": place["page"]} if "page" in place else quote


def _notes(reports: Sequence[_Report]) -> list[str]:
    notes = []
    empty = [report.document["id"] for report in reports if report.is_empty]
    if empty:
        notes.append(f"Empty reports are not counted: {len(empty)}, such as {empty[0]!r}.")
    rootless = sum(bool(report.document["relations"]) and not has_root(report.document) for report in reports)
    if rootless:
        notes.append(
            f"The links of {rootless} of the {len(reports)} reports come from a model without roots, so their graphs' "
            "sources stand in as root causes. For better ones, read the original texts with a current bundled model."
        )
    for note in notes:
        logger.warning("%s", note)
    return notes


def _natural_order(group: str | None) -> tuple[bool, int, str]:
    name = words_of(group or "")
    return not name.isdecimal(), len(name) if name.isdecimal() else 0, name

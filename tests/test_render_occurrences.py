"""Phrases, types, repeated mentions, the root and implied links, in every format."""

import html
import json
import re

import networkx as nx
import numpy as np
import pygraphviz
import pytest
from test_render import AWKWARD, SVG, csv_rows, drawn_by_graphviz, storm, svg_groups

from hf_eventdiff.analysis.document_graphs import attach_evidence, event_graphs
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.render import schema_html, terminal_view, write_documents


@pytest.fixture
def write(tmp_path):
    def run(suffix, *documents):
        write_documents(documents, tmp_path / f"out{suffix}")
        return tmp_path / f"out{suffix}"

    return run


def phrased(text, events, links, **fields):
    """Each event is a phrase, its head word and perhaps a type."""
    records = []
    for phrase, head, *kind in events:
        start = text.index(phrase)
        head_start = start + phrase.index(head)
        record = {"start": head_start, "end": head_start + len(head), "type": kind[0] if kind else None}
        records.append(record | {"phrase": {"start": start, "end": start + len(phrase)}})
    relations = [dict(zip(("cause", "effect", "score", "stated", "directed"), link, strict=False)) for link in links]
    return {"id": "r1", "text": text, "events": records, "relations": relations, "same": [], **fields}


def seizure():
    text = "Nobody had lubri-\ncated the bearing. The shaft seized. The jam stopped the line."
    events = [
        ("Nobody had lubri-\ncated the bearing", "lubri-\ncated", "missed lubrication"),
        ("The shaft seized", "seized", "seizure"),
        ("The jam", "jam", "seizure"),
        ("stopped the line", "stopped"),
    ]
    links = [(0, 1, 0.7, False), (1, 2, 0.5, False), (1, 3, 0.6, False), (2, 3, 0.9, True)]
    return phrased(text, events, links, same=[[1, 2]], root=0)


ROOT, SEIZED, STOPPED = LABELS = ["Nobody had lubricated the bearing", "The shaft seized", "stopped the line"]


def test_terminal():
    assert terminal_view(seizure()).splitlines() == [
        "r1",
        f"  root cause: {ROOT}  (missed lubrication)",
        f"  {ROOT} -> {SEIZED}  0.70  implied",
        "    Nobody had lubri- cated the bearing. The shaft seized.",
        f"  {SEIZED} -> {STOPPED}  0.90  stated",
        "    The jam stopped the line.",
    ]
    assert "\x1b[1;33mThe jam\x1b[0m \x1b[1;36mstopped the line\x1b[0m." in terminal_view(seizure(), color=True)


def test_a_phrase_inside_another_is_marked():
    document = phrased("Heat from the fire", [("Heat from the fire", "Heat"), ("the fire", "fire")], [(0, 1)])
    assert terminal_view(document, color=True).endswith("\x1b[1;33mHeat from \x1b[0m\x1b[1;36mthe fire\x1b[0m")


@pytest.mark.parametrize(
    ("phrase", "label"),
    [
        ("un-\r\n  bolt-\ned\nguard", "unbolted guard"),
        ("UN\xad\nBOLTED", "UNBOLTED"),
        ("Shut-\noff valve", "Shut-off valve"),
        ("non-\nEnglish 12-\nfoot sign", "non-English 12-foot sign"),
        ("pre- and post-test -\nnone", "pre- and post-test - none"),
    ],
)
def test_words_split_at_a_line_end(phrase, label):
    document = phrased(f"{phrase}, then a shut-off", [(phrase, phrase[:2])], [], root=0)
    assert terminal_view(document).splitlines()[1] == f"  root cause: {label}"


def test_csv(write):
    path = write(".csv", seizure(), storm())
    first, second, plain, _ = csv_rows(path)
    columns = ["cause_phrase", "effect_phrase", "stated", "cause_type", "cause_is_root", "cause_occurrence"]
    assert [[row[column] for column in columns] for row in (first, second, plain)] == [
        [ROOT, SEIZED, "false", "missed lubrication", "true", "0"],
        [SEIZED, STOPPED, "true", "seizure", "false", first["effect_occurrence"]],
        ["storm", "flood", "", "storm", "", "0"],
    ]
    text = seizure()["text"]
    assert text[int(second["cause_start"]) : int(second["cause_end"])] == second["cause"] == "jam"
    assert text[int(second["cause_phrase_start"]) : int(second["cause_phrase_end"])] == SEIZED
    graph, _ = read_graphs([path])
    assert {kind for _, kind in graph.nodes(data="type")} == {"missed lubrication", "seizure", "stopped"}


def test_graphml(write):
    graph = nx.read_graphml(write(".graphml", seizure()))
    assert [(node["label"], node["root"]) for node in graph.nodes.values()] == [(n, n == ROOT) for n in LABELS]
    assert list(graph.edges(data="stated")) == [("g0n0", "g0n1", False), ("g0n1", "g0n3", True)]
    text, node = seizure()["text"], graph.nodes["g0n1"]
    assert (text[node["start"] : node["end"]], node["head"], node["type"]) == ("seized", "seized", "seizure")
    assert text[node["phrase_start"] : node["phrase_end"]] == node["phrase"] == SEIZED
    assert json.loads(node["same"]) == [{"label": "The jam", "start": 59, "end": 62}]


def test_dot(write):
    dot = write(".dot", seizure()).read_text()
    assert sorted(drawn_by_graphviz(dot)) == sorted([*LABELS, "root cause", "0.70", "0.90", "r1"])
    graph = pygraphviz.AGraph(string=dot)
    assert [edge.attr["style"] for edge in graph.edges()] == ["dashed", ""]
    assert graph.get_node("g0n1").attr["tooltip"] == "type: seizure; also: The jam"


def test_mermaid(write):
    document = seizure()
    assert write(".mmd", document).read_text().splitlines()[1:] == [
        f'  g0n0("{ROOT}<br>#40;root cause#41;")',
        "  style g0n0 stroke-width:3px",
        f'  g0n1("{SEIZED}")',
        f'  g0n3("{STOPPED}")',
        '  g0n0 -.->|"0.70"| g0n1',
        '  g0n1 -->|"0.90"| g0n3',
    ]
    document["relations"][0]["directed"] = False
    assert '  g0n0 -.-|"0.70"| g0n1' in write(".mmd", document).read_text()


def test_svg(write):
    path = write(".svg", seizure())
    boxes = [[text.text for text in node.iter(f"{SVG}text")] for node in svg_groups(path, "node")]
    assert boxes == [["Nobody had lubricated", "the bearing", "root cause"], [SEIZED], [STOPPED]]
    dashes = [edge.findall(f"{SVG}path")[-1].get("stroke-dasharray") for edge in svg_groups(path, "edge")]
    assert dashes == ["6 4", None] and "A dashed link is implied" in path.read_text("utf-8")


def test_a_root_without_a_link_is_drawn(write):
    document = seizure()
    del document["relations"][0]
    assert ROOT in drawn_by_graphviz(write(".dot", document).read_text())


def test_an_unlinked_root_is_explained_with_its_confidence(write):
    document = seizure() | {"root_score": 0.4}
    assert "No effect" not in terminal_view(document) + write(".html", document).read_text()
    del document["relations"][0]
    assert terminal_view(document).splitlines()[1:3] == [
        f"  root cause: {ROOT}  (missed lubrication, confidence 0.40)",
        "    No effect of the root cause was found.",
    ]
    page = write(".html", document | {"relations": []}).read_text()
    assert f"Root cause: <bdi>{ROOT}</bdi> (confidence 0.40). No effect" in page


@pytest.mark.parametrize("suffix", [".csv", ".graphml", ".html", ".labelstudio.json"])
def test_the_roots_score_and_known_pairs_are_not_the_users_columns(write, suffix):
    document = seizure() | {"root_score": 0.4, "known": [{"cause": 0, "effect": 3, "linked": False}], "shift": "B"}
    content = write(suffix, document).read_text()
    assert "shift" in content and "root_score" not in content and "known" not in content


@pytest.mark.parametrize(("text", "shown"), AWKWARD.items(), ids=map(ascii, AWKWARD))
def test_phrases_and_types_stay_text(write, text, shown):
    events = [(text, text[0], text), (f"+{text}", "+"), ("harm", "harm", "=1")]
    document = phrased(f"{text} +{text} harm", events, [(1, 2)], same=[[0, 1]], root=0)
    (row,) = csv_rows(write(".csv", document))
    assert (row["cause_phrase"], row["cause_type"], row["effect_type"]) == (shown, shown, "'=1")
    node = nx.read_graphml(write(".graphml", document)).nodes["g0n0"]
    assert node["label"] == node["phrase"] == node["type"] == shown
    assert json.loads(node["same"])[0]["label"][0] == "+"
    assert sorted(drawn_by_graphviz(write(".dot", document).read_text("utf-8"))) == sorted(
        [shown, "root cause", "harm", "r1"]
    )
    title = svg_groups(write(".svg", document), "node")[0].find(f"{SVG}title").text
    assert title.split("\n") == [shown, f"type: {shown}", f"also: +{shown}"]
    label = re.search(r'g0n0\("((?:[^\W_]| |#\d+;)+)<br>', write(".mmd", document).read_text("utf-8"))[1]
    assert html.unescape(label.replace("#", "&#")) == shown
    assert f"root cause: {shown}  ({shown})" in terminal_view(document)


@pytest.mark.parametrize("suffix", [".csv", ".graphml", ".dot", ".mmd", ".svg", ".html"])
def test_a_users_own_fields_of_these_names_change_nothing(write, suffix):
    plain = write(suffix, storm()).read_bytes()
    document = storm() | {"root": "worn seal", "same": "yes"}
    document["events"][0].update(phrase="a storm", type=7)
    document["relations"][0]["stated"] = "in part"
    assert write(suffix, document).read_bytes() == plain


def test_a_schemas_evidence_marks_phrases():
    graphs = event_graphs([seizure()], embedder=lambda words: np.eye(64)[[len(word) for word in words]])
    schema = nx.convert_node_labels_to_integers(graphs[0])
    attach_evidence(schema, graphs)
    page = schema_html(schema)
    assert '<mark class="related">The shaft seized</mark>' in page
    assert '<mark class="cause">The jam</mark> <mark class="effect">stopped the line</mark>' in page

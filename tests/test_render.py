import csv
import html
import json
import random
import re
import sys
from datetime import date
from xml.etree import ElementTree

import networkx as nx
import pygraphviz
import pytest

from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.errors import InputError
from hf_eventdiff.render import DOCUMENT_FORMATS, check_document_format, terminal_view, write_documents
from hf_eventdiff.render.dot import to_dot
from hf_eventdiff.render.formats import Format, text_file
from hf_eventdiff.render.graph import Edge, Graph, Node
from hf_eventdiff.render.graphml import to_graphml
from hf_eventdiff.render.svg import MAX_DRAWN_EDGES

SVG = "{http://www.w3.org/2000/svg}"
# Each text, and what a reader should see of it.
AWKWARD = {
    text: text
    for text in [
        "<script>x=1</script>",
        "</script><b>bold</b>",
        "<<b>bold</b>>",
        "say \"no\" 'twice'",
        "\\N \\G \\l \\n ends\\",
        '\\"]; a -> b; //',
        "&lt; &#65; #35; & ]]>",
        'x") --> y("z',
        "`**a**` $$x$$ %% end",
        "wind direction TB",
        "🔥 é زلزلہ 地震",
    ]
} | {"a\x00b\x1b[31m\x9b\uffff": "a\ufffdb\ufffd[31m\ufffd\ufffd", "lone \ud83d": "lone \ufffd"}


def make_document(text, words, links, **fields):
    events = [{"start": text.index(word), "end": text.index(word) + len(word)} for word in words]
    relations = [dict(zip(("cause", "effect", "score", "directed"), link, strict=False)) for link in links]
    return {**fields, "text": text, "events": events, "relations": relations}


def storm():
    text = "🌧️ The storm caused a flood. People waited. The flood’s mud led to a closure."
    links = [(0, 1, 0.91), (1, 3, 0.157, False)]
    return make_document(text, ["storm", "flood", "waited", "closure"], links, id="report-1")


def labelled():
    return make_document("A power cut stopped it.", ["stopped", "power cut", "cut"], [(1, 0), (2, 0)])


def awkward(text):
    return make_document(f"{text} caused harm", [text, "harm"], [(0, 1, 0.5)], id=text)


def crowded(num_links):
    text = " ".join(f"e{index:03}" for index in range(400))
    pairs = random.Random(0).sample([(a, b) for a in range(400) for b in range(a)], num_links)
    return make_document(text, text.split(), [(*pair, (n + 1) / num_links) for n, pair in enumerate(pairs)])


@pytest.fixture
def write(tmp_path):
    def run(suffix, *documents):
        write_documents(iter(documents), tmp_path / f"out{suffix}")
        return tmp_path / f"out{suffix}"

    return run


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def drawn_by_graphviz(dot):
    """The texts that Graphviz itself draws for a DOT file, after it has expanded its escapes."""
    root = ElementTree.fromstring(pygraphviz.AGraph(string=dot).draw(format="svg", prog="dot"))
    return [text.text for text in root.iter(f"{SVG}text")]


def svg_groups(path, kind):
    return ElementTree.parse(path).findall(f".//{SVG}g[@class='{kind}']")


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".JSONL"])
def test_json_reads_back_unchanged(write, suffix):
    documents = [storm() | {"source": {"page": 3}}, *map(awkward, [*AWKWARD, "a\u2028b\r\n\x85c"])]
    path = write(suffix, *documents)
    assert list(read_documents([path])) == documents
    if suffix == ".json":
        assert json.loads(path.read_bytes()) == documents


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv"])
def test_rows_reach_the_disk_before_the_input_ends(tmp_path, suffix):
    def documents():
        yield from [storm()] * 200
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) > 0

    write_documents(documents(), tmp_path / f"out{suffix}")


@pytest.mark.parametrize("suffix", DOCUMENT_FORMATS)
def test_a_failure_leaves_the_old_file(tmp_path, suffix):
    def documents():
        yield storm()
        raise KeyboardInterrupt

    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_documents(documents(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("documents", [[], [{"text": ""}], [{"text": " "}, labelled() | {"relations": []}]])
def test_files_without_links_are_valid(write, documents):
    assert json.loads(write(".json", *documents).read_text()) == documents
    assert csv_rows(write(".csv", *documents)) == []
    assert not nx.read_graphml(write(".graphml", *documents)).edges
    assert not pygraphviz.AGraph(string=write(".gv", *documents).read_text()).nodes()
    assert svg_groups(write(".svg", *documents), "node") == []
    assert write(".html", *documents).read_text("utf-8").count("No causal links.") == len(documents)


def test_one_document_needs_no_list(tmp_path):
    write_documents(storm(), tmp_path / "out.jsonl")
    assert list(read_documents([tmp_path / "out.jsonl"])) == [storm()]


@pytest.mark.parametrize(("name", "cause"), [("out.xlsx", "cannot write .xlsx files"), ("out", "has no suffix")])
def test_unknown_suffix_is_refused_before_any_work(tmp_path, name, cause):
    documents = iter([storm()])
    with pytest.raises(InputError, match=f"{cause}.*jsonl.*html"):
        write_documents(documents, tmp_path / name)
    assert list(documents) == [storm()]


def test_only_pictures_need_graphviz(monkeypatch, write):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    for suffix in DOCUMENT_FORMATS:
        if suffix in (".svg", ".html"):
            with pytest.raises(InputError, match="pip install.*pygraphviz"):
                check_document_format(f"out{suffix}")
        else:
            written = write(suffix, storm())
            assert "storm" in (next(written.glob("*.ann")) if written.is_dir() else written).read_text("utf-8")


def test_a_new_format_is_one_entry(monkeypatch, write):
    monkeypatch.setitem(DOCUMENT_FORMATS, ".ids.json", Format(text_file(lambda items: (d["id"] for d in items))))
    assert write(".ids.json", storm()).read_text() == "report-1"


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".csv", {"relations": [{"cause": 0, "effect": 9}]}, "refers to event 9"),
        (".svg", {"relations": [{"cause": 0, "effect": 1, "score": '"><b>'}]}, "relation 0.*finite number"),
        (".dot", {"relations": [{"cause": 0, "effect": 1, "score": float("nan")}]}, "finite number"),
        (".jsonl", {"day": date(2020, 1, 1)}, "cannot be written as JSON.*date"),
    ],
)
def test_errors_name_the_document(write, suffix, change, message):
    with pytest.raises(InputError, match=f"document 2.*{message}"):
        write(suffix, storm(), storm() | change)


def test_csv_has_a_row_for_each_link(write):
    rows = csv_rows(write(".csv", storm(), labelled()))
    assert [(row["document"], row["cause"], row["effect"], row["score"], row["directed"]) for row in rows] == [
        ("report-1", "storm", "flood", "0.91", "true"),
        ("report-1", "flood", "closure", "0.157", "false"),
        ("document 2", "power cut", "stopped", "", "true"),
        ("document 2", "cut", "stopped", "", "true"),
    ]
    for role in ("cause", "effect"):
        assert storm()["text"][int(rows[1][f"{role}_start"]) : int(rows[1][f"{role}_end"])] == rows[1][role]
    assert rows[1]["sentence"] == "🌧️ The storm caused a flood. ... The flood’s mud led to a closure."


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n =1", "\u202a=1"])
def test_csv_cells_are_never_formulas(write, text):
    (row,) = csv_rows(write(".csv", awkward(text)))
    assert row["document"] == row["cause"] == "'" + text.lstrip("\t\r\n \u202a")
    assert row["sentence"] == row["cause"] + " caused harm"


@pytest.mark.parametrize(
    ("text", "words", "fields", "expected"),
    [
        ("Rain fell.\r\nRoads\nshut. Fine.", ["shut", "fell"], {}, "Rain fell. Roads shut."),
        ("Go. Rain fell. Roads shut. Fine.", ["Rain", "fell. Roads"], {}, "Rain fell. Roads shut."),
        ("one fell shut two", ["fell", "shut"], {"sentences": [{"start": 4, "end": 13}]}, "fell shut"),
        ("x" * 999 + "fell shut" + "x" * 999, ["fell", "shut"], {}, f"... {'x' * 300}fell shut{'x' * 300} ..."),
    ],
    ids=["neighbours", "event over two sentences", "given sentences", "endless sentence"],
)
def test_evidence(write, text, words, fields, expected):
    (row,) = csv_rows(write(".csv", make_document(text, words, [(0, 1)], **fields)))
    assert row["sentence"] == expected


def test_graphml_keeps_every_event_and_tells_documents_apart(write):
    first = storm()
    first["events"][2]["score"] = 0.75
    graph = nx.read_graphml(write(".graphml", first, storm(), awkward("two\r\nlines\u2028here")))
    assert len(graph) == 10
    assert graph.nodes["g0n2"] == {"label": "waited", "document": "report-1", "start": 36, "end": 42, "score": 0.75}
    assert graph.edges["g1n1", "g1n3"] == {"score": 0.157, "directed": False}
    assert graph.nodes["g2n0"]["label"] == "two\r\nlines\u2028here"


def test_dot_has_a_cluster_for_each_document(write):
    graph = pygraphviz.AGraph(string=write(".dot", storm(), labelled()).read_text("utf-8"))
    clusters = {part.graph_attr["label"]: sorted(n.attr["label"] for n in part) for part in graph.subgraphs()}
    assert clusters == {"report-1": ["closure", "flood", "storm"], "document 2": ["cut", "power cut", "stopped"]}
    edges = {(e[0].attr["label"], e[1].attr["label"], e.attr["label"], e.attr["dir"]) for e in graph.edges()}
    assert edges >= {("storm", "flood", "0.91", ""), ("flood", "closure", "0.16", "none"), ("cut", "stopped", "", "")}


def test_mermaid(write):
    assert write(".mmd", storm()).read_text().splitlines() == [
        "flowchart LR",
        '  g0n0("storm")',
        '  g0n1("flood")',
        '  g0n3("closure")',
        '  g0n0 -->|"0.91"| g0n1',
        '  g0n1 ---|"0.16"| g0n3',
    ]


def test_svg_arrows_run_from_cause_to_effect(write):
    path = write(".svg", storm())
    boxes = {node.get("data-nodes"): node.find(f"{SVG}rect") for node in svg_groups(path, "node")}
    assert set(boxes) == {"0", "1", "3"}
    directed, undirected = svg_groups(path, "edge")
    tip = max(float(point.split(",")[0]) for point in directed.find(f"{SVG}polygon").get("points").split())
    assert tip == pytest.approx(float(boxes["1"].get("x")), abs=3)
    assert undirected.find(f"{SVG}polygon") is None
    widths = [float(edge.findall(f"{SVG}path")[-1].get("stroke-width")) for edge in (directed, undirected)]
    assert widths[0] > widths[1]


@pytest.mark.parametrize(("text", "shown"), AWKWARD.items(), ids=map(ascii, AWKWARD))
def test_text_stays_text(write, text, shown):
    documents = [awkward(text), labelled()]
    row = csv_rows(write(".csv", *documents))[0]
    assert (row["document"], row["cause"], row["sentence"]) == (shown, shown, f"{shown} caused harm")

    node = nx.read_graphml(write(".graphml", *documents)).nodes["g0n0"]
    assert node["label"] == node["document"] == shown

    others = ["harm", "0.50", "document 2", "power cut", "cut", "stopped"]
    assert sorted(drawn_by_graphviz(write(".dot", *documents).read_text("utf-8"))) == sorted([shown, shown, *others])

    texts = [element.text for element in ElementTree.parse(write(".svg", *documents)).iter(f"{SVG}text")]
    assert texts[:3] == [shown, shown, "harm"]

    lines = write(".mmd", *documents).read_text("utf-8").splitlines()
    for line, pattern in ((lines[1], r'subgraph g0 \["(.*)"\]'), (lines[3], r'g0n0\("(.*)"\)')):
        label = re.fullmatch(pattern, line.strip())[1]
        assert re.fullmatch(r"([^\W_]| |#\d+;)+", label) and "direction " not in label
        assert html.unescape(label.replace("#", "&#")) == shown

    assert terminal_view(documents[0], color=False) == f"{shown}\n  {shown} -> harm  0.50\n    {shown} caused harm"


def test_a_crowded_picture_keeps_the_strongest_links_and_says_so(write, caplog):
    path = write(".svg", crowded(20_000))
    weights = [float(edge.get("data-weight")) for edge in svg_groups(path, "edge")]
    assert weights == [(n + 1) / 20_000 for n in range(20_000 - MAX_DRAWN_EDGES, 20_000)]
    note = "300 strongest of 20,000 links"
    assert note in path.read_text("utf-8") and note in caplog.text


def test_graph_writers_take_other_weights():
    nodes = {0: Node("Attack", 9, {"type": "Attack"}), 1: Node("Die", 7), 2: Node("Arrest", 2)}
    schema = Graph("schema", nodes, {0: Edge(0, 1, 40), 1: Edge(0, 2, 20)}, weight_name="support")
    graph = nx.parse_graphml(to_graphml([schema]))
    assert graph.nodes["g0n0"] == {"label": "Attack", "type": "Attack", "support": 9, "graph": "schema"}
    dot = pygraphviz.AGraph(string=to_dot([schema]))
    assert [(edge.attr["label"], edge.attr["penwidth"]) for edge in dot.edges()] == [("40", "3.0"), ("20", "1.9")]


def test_terminal_view():
    assert terminal_view(storm(), color=False).splitlines() == [
        "report-1",
        "  storm -> flood  0.91",
        "    🌧️ The storm caused a flood.",
        "  flood -- closure  0.16",
        "    🌧️ The storm caused a flood. ... The flood’s mud led to a closure.",
    ]
    assert terminal_view(labelled(), color=False).startswith("  power cut -> stopped\n    A power cut stopped it.")
    assert terminal_view(storm() | {"relations": []}, color=False) == "report-1\n  No causal links (4 events)."


def test_terminal_color_marks_the_events_and_nothing_else_gets_through():
    assert "The \x1b[1;33mstorm\x1b[0m caused a \x1b[1;36mflood\x1b[0m." in terminal_view(storm(), color=True)
    document = awkward("\x1b]0;title\x07\x1b[2J\x9b2J\x08\r\u202eword")
    plain = re.sub(r"\x1b\[[\d;]+m", "", terminal_view(document, color=True))
    assert plain == terminal_view(document, color=False)
    assert [line.isprintable() for line in plain.split("\n")] == [True] * 3

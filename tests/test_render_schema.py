"""Schemas in every format, and results in a notebook."""

import copy
import html
import json
import pickle
import re
import sys
from xml.etree import ElementTree

import networkx as nx
import pytest
from test_render import AWKWARD, SVG, csv_rows, drawn_by_graphviz, storm, svg_groups

from hf_eventdiff.data.graphs import as_graph, to_record
from hf_eventdiff.errors import InputError
from hf_eventdiff.render import (
    SCHEMA_FORMATS,
    DrawnDocument,
    DrawnSchema,
    check_schema_format,
    schema_html,
    schema_terminal_view,
    write_schema,
)


def trigger(word, text, offset):
    return {"start": offset + text.index(word), "end": offset + text.index(word) + len(word), "text": word}


def mention(document, word, text, offset=100):
    return {"document": document, **trigger(word, text, offset), "sentence": text, "sentence_start": offset}


def link(document, cause, effect, *sentences):
    """Each sentence is an offset and a text. The cause is in the first, and the effect in the last."""
    return {
        "document": document,
        "score": 0.8,
        "cause": trigger(cause, *sentences[0][::-1]),
        "effect": trigger(effect, *sentences[-1][::-1]),
        "sentences": [{"start": start, "text": text} for start, text in sentences],
    }


def weather():
    first, gale = "🌧️ The storm caused a flood.", "A gale blew."
    schema = nx.DiGraph(id="weather", num_graphs=4)
    mentions = [mention("a.txt", "storm", first), mention("b.txt", "gale", gale)]
    schema.add_node("s", type="storm", support=0.75, count=3, words=["storm", "gale"], evidence=mentions)
    schema.add_node("f", type="flood", support=1.0, count=4)
    schema.add_node("c", type="closure", support=0.5, count=2)
    schema.add_node("r", type="rescue", support=0.75, count=3, evidence=[mention("c.txt", "saved", "All were saved.")])
    links = [link("a.txt", "storm", "flood", (100, first)), link("b.txt", "gale", "rose", (0, gale), (50, "It rose."))]
    schema.add_edge("s", "f", support=0.5, count=2, evidence=links)
    schema.add_edge("f", "c", support=0.25, count=1)
    return schema


def pair(text, evidence=None):
    """Two events, with `text` for a type, a word, both kinds of id and a trigger."""
    sentence = f"{text} caused harm"
    schema = nx.DiGraph(id=text)
    schema.add_node(0, type=text, words=[text], evidence=[mention(text, text, sentence)])
    schema.add_node(1, type="harm")
    schema.add_edge(0, 1, evidence=evidence or [link(text, text, "harm", (7, sentence))])
    return schema


@pytest.fixture
def write(tmp_path):
    def run(suffix, schema):
        write_schema(schema, tmp_path / f"schema{suffix}")
        return tmp_path / f"schema{suffix}"

    return run


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
def test_json_keeps_everything_and_can_be_drawn_again(write, suffix):
    for schema in (weather(), pair("lone \ud83d\u2028")):
        record = json.loads(write(suffix, schema).read_bytes())
        assert record == to_record(schema)
        assert schema_html(record) == schema_html(schema)


def test_csv_has_the_links_and_the_events_without_any(write):
    rows = [list(row.values()) for row in csv_rows(write(".csv", weather()))]
    assert rows == [
        ["storm", "0", "0.75", "flood", "1", "1.0", "0.5", "2", "a.txt", "🌧️ The storm caused a flood."],
        ["flood", "1", "1.0", "closure", "2", "0.5", "0.25", "1", "", ""],
        ["rescue", "3", "0.75", "", "", "", "", "", "c.txt", "All were saved."],
    ]
    (row,) = csv_rows(write(".csv", pair("=1+1")))
    assert (row["source"], row["document"], row["sentence"]) == ("'=1+1", "'=1+1", "'=1+1 caused harm")


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        ([(0, "It fell."), (9, "It shut.")], "It fell. It shut."),
        ([(90, "It fell."), (0, "It shut.")], "It shut. ... It fell."),
        ([(0, ("x" * 999).join(["", "fell", "shut", ""]))], " ... {0}fell{0} ... {0}shut{0} ... ".format("x" * 300)),
    ],
    ids=["neighbours", "effect first", "endless sentence"],
)
def test_source_sentences(write, sentences, expected):
    (row,) = csv_rows(write(".csv", pair("a", [link("d", "fell", "shut", *sentences)])))
    assert row["sentence"] == expected.strip()


def test_graph_formats_keep_support_and_lone_events(write):
    graph = nx.read_graphml(write(".graphml", weather()))
    assert (
        graph.nodes["g0n0"].items() >= {"type": "storm", "support": 0.75, "count": 3, "words": "storm, gale"}.items()
    )
    assert graph.edges["g0n0", "g0n1"] == {"support": 0.5, "count": 2, "directed": True}
    assert as_graph(graph).nodes["g0n3"]["type"] == "rescue"
    assert {"rescue", "0.25"} <= set(drawn_by_graphviz(write(".gv", weather()).read_text()))
    assert {'  g0n3("rescue")', '  g0n0 -->|"0.50"| g0n1'} <= set(write(".mmd", weather()).read_text().splitlines())
    assert [text.text for text in svg_groups(write(".svg", weather()), "node")[3].iter(f"{SVG}text")] == [
        "rescue",
        "75%",
    ]


def test_long_types_break_at_their_joints_and_a_deep_schema_runs_downward(write):
    lines = [
        ["Conflict.Attack.", "DetonateExplode"],
        ["ArtifactExistence.", "DamageDestroyDisable", "Dismantle.Damage"],
        ["x" * 24, "x"],
        ["Life.Die"],
        ["evacuation of the whole", "town"],
    ]
    types = [*map("".join, lines[:-1]), " ".join(lines[-1])]
    record = {"events": [{"type": kind} for kind in types], "edges": [[n, n + 1] for n in range(4)]}
    boxes = svg_groups(write(".svg", record), "node")
    assert [[text.text for text in box.iter(f"{SVG}text")] for box in boxes] == lines
    assert len({box.find(f"{SVG}text").get("x") for box in boxes}) == 1


@pytest.mark.parametrize(("text", "shown"), AWKWARD.items(), ids=map(ascii, AWKWARD))
def test_text_stays_text(write, text, shown):
    schema = pair(text)
    (row,) = csv_rows(write(".csv", schema))
    assert (row["source"], row["document"], row["sentence"]) == (shown, shown, f"{shown} caused harm")
    node = nx.read_graphml(write(".graphml", schema)).nodes["g0n0"]
    assert node["type"] == node["words"] == node["graph"] == shown
    assert sorted(drawn_by_graphviz(write(".dot", schema).read_text("utf-8"))) == sorted([shown, shown, "harm"])
    assert [item.text for item in ElementTree.parse(write(".svg", schema)).iter(f"{SVG}text")] == [
        shown,
        shown,
        "harm",
    ]
    label = re.fullmatch(r'  g0n0\("((?:[^\W_]| |#\d+;)+)"\)', write(".mmd", schema).read_text("utf-8").split("\n")[1])
    assert html.unescape(label[1].replace("#", "&#")) == shown
    assert schema_terminal_view(schema).count(shown) == 5


def test_terminal_view():
    assert schema_terminal_view(weather()).splitlines() == [
        "weather: 4 events, 2 links, from 4 graphs",
        "  1. storm  0.75  (storm, gale)",
        "    -> 2. flood  0.50",
        "       a.txt: 🌧️ The storm caused a flood.",
        "  2. flood  1.00",
        "    -> 3. closure  0.25",
        "  3. closure  0.50",
        "  4. rescue  0.75",
    ]
    assert "The \x1b[1;33mstorm\x1b[0m caused a \x1b[1;36mflood\x1b[0m." in schema_terminal_view(weather(), True)


def test_an_empty_schema_is_a_valid_file(write):
    assert all(write(suffix, nx.DiGraph()).stat().st_size for suffix in SCHEMA_FORMATS)
    assert "0 events, 0 links" in schema_html(nx.DiGraph())


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".xlsx", {}, "cannot write .xlsx files.*html"),
        (".html", {"support": '"><b>'}, 'event 0: "support" must be a finite number'),
        (".html", {"evidence": [{"document": "a"}]}, "event 0.*lacks 'sentence_start'"),
        (".html", {"evidence": ["a"]}, "event 0.*wrong shape"),
        (".csv", {"words": "storm"}, '"words" must be a list'),
        (".json", {"words": {"storm"}}, "cannot be written as JSON"),
    ],
)
def test_faults_are_named_and_leave_no_file(write, tmp_path, suffix, change, message):
    schema = weather()
    schema.nodes["s"].update(change)
    with pytest.raises(InputError, match=message):
        write(suffix, schema)
    assert not list(tmp_path.iterdir())


def test_without_graphviz_pictures_are_refused_and_notebooks_show_text(monkeypatch):
    results = [DrawnDocument(storm()), DrawnSchema(weather())]
    assert all(re.match(r"<iframe sandbox.*storm", result._repr_html_(), re.DOTALL) for result in results)
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert [result._repr_html_() for result in results] == [None, None]
    check_schema_format("schema.dot")
    for suffix in (".svg", ".html"):
        with pytest.raises(InputError, match="pip install.*pygraphviz"):
            check_schema_format(f"schema{suffix}")


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_drawn_results_behave_like_their_bases(clone):
    document, schema = clone(DrawnDocument(storm())), clone(DrawnSchema(weather()))
    assert (type(document), type(schema.copy())) == (DrawnDocument, DrawnSchema)
    assert document == storm() and json.dumps(document) == json.dumps(storm())
    assert nx.utils.graphs_equal(schema, weather())

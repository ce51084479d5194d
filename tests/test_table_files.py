"""Documents, edge lists and event logs in tables; graph files; and telling the kinds apart."""

import csv
import json
import pickle
import re
from pathlib import Path

import networkx as nx
import pyarrow
import pyarrow.parquet
import pytest
from test_files import save

from hf_eventdiff import InputError
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.input_kind import input_kind
from hf_eventdiff.render import write_documents

REPORTS = 'id,text\nr1,"The café, a ruin; it ""fell""."\nr2,It rained.\n'
DOCUMENTS = [{"id": "r1", "text": 'The café, a ruin; it "fell".'}, {"id": "r2", "text": "It rained."}]
EDGES = "graph,source,target\na,storm,flood\nb,fire,café\na,flood,closure\n"
LOG = "case,activity,time\na,closure,2024-03-14\nb,fire,2024-01-05\na,storm,2024-02-01\n"
LOG += "a,flood,2024-03-02\nb,café,2024-01-06\n"
GRAPHS = {"a": [("flood", "closure"), ("storm", "flood")], "b": [("fire", "café")]}
LABELLED = {
    "id": "r",
    "text": "A fire caused a fire and panic.",
    "events": [{"start": 2, "end": 6}, {"start": 16, "end": 20}, {"start": 25, "end": 30}],
    "relations": [{"cause": 0, "effect": 1, "score": 0.5}, {"cause": 1, "effect": 2, "score": 0.25}],
}


pytestmark = pytest.mark.usefixtures("in_temporary_folder")


def typed(path, **options):
    return {
        graph.graph["id"]: sorted((graph.nodes[u]["type"], graph.nodes[v]["type"]) for u, v in graph.edges)
        for graph in read_graphs([path], **options)
    }


def order(*times, **options):
    rows = "".join(f"a;{number};{time}\n" for number, time in enumerate(times))
    (graph,) = read_graphs([save("log.csv", f"case;activity;time\n{rows}")], **options)
    return [int(graph.nodes[node]["type"]) for node in nx.topological_sort(graph)]


def delimited(content, delimiter):
    rows = csv.reader(content.splitlines())
    return "".join(delimiter.join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)


SAVED_AS = {
    "clean": lambda content: content,
    "byte order mark": lambda content: content.encode("utf-8-sig"),
    "unicode text": lambda content: delimited(content, "\t").encode("utf-16"),
    "windows": lambda content: content.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda content: content.replace("\n", "\r"),
    "semicolons": lambda content: "sep=;\n" + delimited(content, ";"),
    "header case": lambda content: content.split("\n")[0].upper().replace(",", " , ") + content[content.index("\n") :],
    "title": lambda content: f"Report\nExported today, by request\n\n{content}",
    "padded title": lambda content: f"Report,\n,\n{content}",
    "empty rows": lambda content: content.replace("\n", "\n,\n\n"),
    "empty columns": lambda content: content.replace("\n", ",,\n"),
    "repeated header": lambda content: content + "\ufeff" + content.split("\n")[0],
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_tables_as_people_save_them(way):
    files = [save(f"{number}.csv", SAVED_AS[way](content)) for number, content in enumerate([REPORTS, EDGES, LOG])]
    assert [input_kind([file]) for file in files] == ["documents", "graphs", "graphs"]
    assert list(read_documents(files[:1])) == DOCUMENTS
    assert typed(files[1]) == typed(files[2]) == GRAPHS


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\nRain, then hail.\n"Two\r\nlines."\n', ["Rain, then hail.", "Two\r\nlines."]),
        ('id\ttext\n1\t"Run" was the call.\n', ['"Run" was the call.']),
        ("id,text\n1,\n2,b\n", ["", "b"]),
        (f"id,narrative\n1,{'long ' * 40_000}\n", ["long " * 40_000]),
        ("id,text\n", []),
    ],
    ids=["one column", "no quoting", "empty cell", "long cell", "no rows"],
)
def test_text_cells(content, texts):
    assert [document["text"] for document in read_documents([save("a.csv", content)])] == texts


def test_columns_can_be_named():
    rows = [{"Nr": "7", "What": "It rained."}]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    for file in (save("a.tsv", "Nr\tWhat\n7\tIt rained.\n"), save("a.json", json.dumps(rows)), "a.parquet"):
        assert list(read_documents([file], text_column="what", id_column="nr")) == [{"id": "7", "text": "It rained."}]
        with pytest.raises(InputError, match=r"no text column.*story among \['Nr', 'What'\].*--text-column"):
            list(read_documents([file], text_column="story"))
    options = {"case_column": "Ticket", "activity_column": "Step", "time_column": "When"}
    file = save("a.csv", LOG.replace("case,activity,time", "Ticket,Step,When"))
    assert (input_kind([file], **options), typed(file, **options)) == ("graphs", GRAPHS)


def test_parquet_holds_whole_documents():
    documents = [LABELLED, {"id": "s", "text": "Calm.", "events": [], "relations": []}]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(documents), "a.parquet")
    assert list(read_documents(["a.parquet"], labelled=True)) == documents


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'id,text\n1,"two\nlines"\n2,Rain, then hail.\n', ", line 4: the row has 3 cells"),
        ("a.csv", 'id,text\n1,a\n2,"open\n3,b\n', ", line 3: a quoted cell is not closed"),
        ("a.csv", "text,text\na,b\n", ": two columns are named 'text'"),
        ("a.csv", REPORTS, ", line 2 (id 'r1'): the document is unlabelled"),
        ("a.csv", pickle.dumps([]), " is a pickle"),
        ("a.parquet", pickle.dumps([]), ": cannot be read as Parquet"),
    ],
)
def test_bad_document_tables(name, content, message):
    with pytest.raises(InputError, match=re.escape(name + message)):
        list(read_documents([save(name, content)], labelled="unlabelled" in message))


@pytest.mark.parametrize(
    "times",
    [
        ("14/03/2024", "01/02/2024", "02/03/2024"),
        ("3/14/24 9:00 AM", "2/1/24 1:00 PM", "3/2/24 9:00 AM"),
        ("14.03.2024 09.30", "01.02.2024 09.30", "02.03.2024 09.30"),
        ("March 14, 2024", "1 Feb 2024", "02-Mar-24"),
        ("2024/03/14", "2024/2/1", "2024-03-02T09:00"),
        ("2024-01-01T09:00-05:00", "2024-01-01T12:00+02:00", "2024-01-01 11:00 UTC"),
        ("2024-01-01 11:00 CST", "2024-01-01 9:00 CST", "2024-01-01 10:00 CST"),
        ("1:00 pm", "9:00", "10:15:30"),
        ("10", "2", "2,5"),
    ],
    ids=lambda times: times[0],
)
def test_time_spellings(times):
    assert order(*times) == [1, 2, 0]


def test_ambiguous_dates_need_an_option():
    with pytest.raises(
        InputError, match="line 2: day and month are ambiguous in '01/02/2024'.*--day-first or --month"
    ):
        order("01/02/2024", "02/01/2024")
    assert order("01/02/2024", "02/01/2024", day_first=True) == [1, 0]
    assert order("01/02/2024", "02/01/2024", day_first=False) == [0, 1]
    with pytest.raises(InputError, match="'13/01/2024' as a time with the month first"):
        order("13/01/2024", day_first=False)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (("13/01/2024", "01/13/2024"), "line 2: .* has the day first, but .*line 3.* the month first"),
        (("24-02-01",), "line 2: .*year could be first or last"),
        (("2024-01-01", "soon"), "line 3: cannot read 'soon'"),
        (("March 3",), "line 2: cannot read"),
        (("2024-01-01", "2024-01-02T09:00Z"), "line 3: the time is a date with a time zone, but"),
    ],
)
def test_times_that_cannot_be_ordered(times, message):
    with pytest.raises(InputError, match=f"log.csv, {message}"):
        order(*times)


def test_steps_at_one_time_have_no_order():
    file = save("a.csv", "case,activity,time\na,d,5\na,b,1\na,c,5\na,a,1\na,e,6\n")
    assert typed(file) == {"a": [("a", "c"), ("a", "d"), ("b", "c"), ("b", "d"), ("c", "e"), ("d", "e")]}


def test_logs_from_process_mining_tools_and_spreadsheets(caplog):
    xes = "case:concept:name,concept:name,time:timestamp,lifecycle:transition\n"
    xes += "a,storm,1,start\na,storm,2,complete\na,flood,0,schedule\na,flood,3,COMPLETE\n"
    sheet = "Case ID,Activity,Date,Time\na,flood,2024-01-02,08:00\na,storm,2024-01-01,09:00\n"
    stamps = sheet.replace(",08", ",2024-01-02 08").replace(",09", ",2024-01-01 09")
    for content in (xes, sheet, stamps):
        assert typed(save("a.csv", content)) == {"a": [("storm", "flood")]}
    assert "neither start nor complete a step: 1" in caplog.text


def test_activities_that_look_alike(caplog):
    file = save("a.csv", "case,activity,time\na,café,1\na,cafe\u0301 ,2\na,CAFÉ,3\n")
    assert typed(file) == {"a": [("café", "CAFÉ"), ("café", "café")]}
    assert "only in case or punctuation, kept apart: 1" in caplog.text


def test_an_edge_list_loses_its_loops_and_weakest_cycle_edges(caplog):
    file = save("a.csv", "from;to;weight\nc;a;0,1\na;b;0,9\nb;c;80%\nb;b;NA\nb;a;0,2\n")
    assert typed(file) == {"a.csv": [("a", "b"), ("b", "c")]}
    assert "dropped 1 self-loops, and 2 edges" in caplog.text


def test_a_graph_of_a_thousand_events_with_a_long_cycle():
    rows = "".join(f"{u},{v}\n" for u in range(1000) for v in range(u + 1, min(u + 11, 1000)))
    (graph,) = read_graphs([save("a.csv", f"source,target\n{rows}999,0\n")])
    assert (len(graph), graph.size(), graph.has_edge(999, 0)) == (1000, rows.count("\n"), False)


def test_an_edge_list_may_type_its_events():
    content = "source,target,source_type,target_type\n1,2,blast,blast\n"
    assert typed(save("a.csv", content)) == {"a.csv": [("blast", "blast")]}
    with pytest.raises(InputError, match="line 3: '2' has the type 'fire' here, but 'blast' above"):
        typed(save("a.csv", content + "2,3,fire,fire\n"))


@pytest.mark.parametrize("name", ["a.csv", "a.graphml"])
def test_our_own_output_gives_a_graph_for_each_document(name, caplog):
    other = LABELLED | {
        "id": "=s",
        "relations": [{"cause": 2, "effect": 0}, {"cause": 0, "effect": 1, "directed": False}],
    }
    write_documents([LABELLED, other], name)
    assert input_kind([name]) == "graphs"
    assert typed(name) == {"r": [("fire", "fire"), ("fire", "panic")], "=s": [("panic", "fire")]}
    assert "edges without direction left out: 1" in caplog.text


def test_what_networkx_writes():
    graph = nx.MultiDiGraph([("x", "y", {"score": 0.5}), ("x", "y", {"score": 0.5})], id="a")
    nx.set_node_attributes(graph, {"x": "storm", "y": "café"}, "type")
    nx.write_graphml_xml(graph, "a.graphml")
    xml = Path("a.graphml").read_text("utf-8")
    files = [save(f"{key}.json", json.dumps(nx.node_link_data(graph, edges=key))) for key in ("links", "edges")]
    files += [
        save("bare.xml", re.sub("<graphml[^>]*>", "<graphml>", xml)),
        save("b.graphml", f"\n{xml}".encode("cp1252")),
    ]
    for file in ["a.graphml", *files]:
        (read,) = read_graphs([file])
        assert input_kind([file]) == "graphs"
        assert list(read.nodes(data="type")) == [(0, "storm"), (1, "café")]
        assert list(read.edges(data="score")) == [(0, 1, 0.5)]


@pytest.mark.parametrize(
    "record",
    [
        {"nodes": [{"name": "b"}, {"name": "a"}], "links": [{"source": 1, "target": 0}]},
        {"nodes": [{"id": "b"}, {"id": "a"}], "links": [{"source": {"id": "a"}, "target": "b"}]},
        {"nodes": [{"id": 1, "Label": "a"}, {"id": 0, "Label": "b"}], "edges": [{"source": 1, "target": 0}]},
        {"events": [{"type": "a"}, {"type": "b"}], "edges": [[0.0, 1.0]]},
    ],
)
def test_ways_to_name_nodes(record):
    assert list(typed(save("a.json", json.dumps(record))).values()) == [[("a", "b")]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"nodes": [{"id": "a"}], "links": [{"source": "a", "target": "b"}]}', "unknown event 'b'"),
        ("a.json", '{"nodes": [], "links": [], "directed": false}', "is undirected"),
        ("a.graphml", '<graphml><graph><node id="a"/><edge source="a" target="b"/></graph></graphml>', "event 'b'"),
        ("a.graphml", '<!DOCTYPE g [<!ENTITY a "b">]><graphml>&a;</graphml>', "declares entities is refused"),
        ("a.graphml", "<graphml>\n<graph>\n</graphml>", "mismatched tag: line 3"),
        ("a.csv", "case,activity,when\na,b,1\n", "no time column.*--time-column"),
        ("a.csv", "x,y\na,b\n", "neither an edge list"),
        ("a.csv", "source,target,score\na,b,high\n", "line 2: the score 'high'"),
    ],
)
def test_bad_graph_files(name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        typed(save(name, content))


def test_the_kind_of_a_folder():
    save("graphs/README.md", "About these.")
    save("graphs/empty.jsonl", "")
    save("graphs/a.jsonl", '{"events": [], "edges": []}')
    save("texts/a.jsonl", json.dumps(LABELLED))
    assert [input_kind(path) for path in ("graphs", "texts", "-")] == ["graphs", "documents", "documents"]
    with pytest.raises(InputError, match="mixed: graphs.a.jsonl holds event graphs, but texts.a.jsonl holds"):
        input_kind(["texts", "graphs"])


def test_the_kind_of_a_table_that_is_both_or_neither(caplog):
    file = save("a.csv", "case,activity,time,description\na,b,1,It rained.\n")
    assert (input_kind([file], text_column="description"), caplog.text) == ("documents", "")
    assert input_kind([file]) == "graphs" and "pass --text-column" in caplog.text
    with pytest.raises(InputError, match=r"cannot tell .* \['x', 'y'\]"):
        input_kind([save("a.csv", "Title\nx;y\n1;2\n")])

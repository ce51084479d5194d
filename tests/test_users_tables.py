"""Tables, logs and graphs as other programs export them, and the columns that travel with a document."""

import csv
import gc
import io
import json
import random
import re
from datetime import date, datetime, timedelta
from itertools import permutations, product
from pathlib import Path

import networkx as nx
import pyarrow
import pyarrow.parquet
import pytest
from test_files import save
from test_table_files import LABELLED, typed

from hf_eventdiff import InputError
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.formats.step_order import case_graph
from hf_eventdiff.data.formats.stray_quotes import rows_with_stray_quotes
from hf_eventdiff.data.formats.times import read_time_column, read_times
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.input_kind import input_kind
from hf_eventdiff.render import write_documents

pytestmark = pytest.mark.usefixtures("in_temporary_folder")

ONE, TWO = "Ice blocked the pipe.", "A belt snapped."


def texts(name, content, **options):
    return [document["text"] for document in read_documents(save(name, content), **options)]


def edges(content, name="a.csv", **options):
    (found,) = typed(save(name, content), **options).values()
    return found


def test_other_columns_become_fields_and_never_ours():
    content = f"Nr,id,Site,events,root,,Site,text\n7,x, Oslo ,3,wear,,north,{ONE}\n"
    fields = {"id_column": "x", "Site": "Oslo", "events_column": "3", "root_column": "wear", "Site_column": "north"}
    assert list(read_documents(save("a.csv", content), id_column="Nr")) == [{"id": "7", "text": ONE, **fields}]
    row = {"body": ONE, "day": date(2024, 2, 1), "cost": float("nan"), "events": 2, "photo": b"\xff"}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), "a.parquet")
    expected = {"id": "a.parquet, row 1", "text": ONE, "day": "2024-02-01", "events_column": 2}
    assert list(read_documents("a.parquet")) == [expected]


def test_fields_reach_the_outputs_and_do_not_change_the_graph_that_is_read_back():
    fields = {"cause": "=wear", "SOURCE": "crew", "EVENT_TYPE": "Flood", "case": "1", "time": "2", "lon": "-8.5"}
    documents = [LABELLED | {"id": "first"}, LABELLED | fields]
    for name in ("a.csv", "a.graphml", "a.labelstudio.json", "a.html"):
        write_documents(documents, name)
    first, _, row, _ = csv.DictReader(io.StringIO(Path("a.csv").read_text("utf-8-sig")))
    assert (first["lon"], row["lon"], row["cause"], row["cause_column"]) == ("", "-8.5", "fire", "'=wear")
    assert nx.read_graphml("a.graphml").nodes["g1n0"]["SOURCE"] == "crew"
    assert json.loads(Path("a.labelstudio.json").read_text())[1]["data"]["SOURCE"] == "crew"
    assert "SOURCE: crew" in Path("a.html").read_text("utf-8")
    links = [("fire", "fire"), ("fire", "panic")]
    assert typed("a.csv") == typed("a.graphml") == {"first": links, "r": links}


def test_a_link_table_that_is_read_back_keeps_an_occurrence_whole():
    events = [{"start": start, "end": start + 1} for start in (0, 2, 4, 6)]
    links = [{"cause": 0, "effect": 1}, {"cause": 2, "effect": 3}]
    write_documents({"text": "a b c d", "events": events, "relations": links, "same": [[1, 2]]}, "a.csv")
    (graph,) = read_graphs("a.csv")
    assert (list(graph.nodes(data="type")), list(graph.edges)) == (list(enumerate("abd")), [(0, 1), (1, 2)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"Report No.,Report,Summary\n1,R-17,{ONE}\n2,R-18,{TWO}\n"),
        ("a.csv", f"Description:,Plant faults,\nBy:,Ops,\n\nday,narrative\n1,{ONE}\n2,{TWO}\n"),
        ("a.csv", f"Report,Plant faults\n\nDay,Narrative\n1,{ONE}\n2,{TWO}\n"),
        ("a.csv", f"Report,Plant faults\nDay,Site,Narrative\n1,a,{ONE}\n2,b,{TWO}\n"),
        ("a.txt", f"day\ttext\n1\t{ONE}\n2\t{TWO}\n"),
        ("a.jsonl", f'{{"Narrative": "{ONE}"}}\n{{"report": 7, "summary": "{TWO}"}}\n'),
        ("a.json", json.dumps({"count": 2, "results": [{"body": ONE}, {"body": TWO}]}, indent=1)),
    ],
)
def test_the_text_is_found(name, content):
    assert texts(name, content) == [ONE, TWO]


@pytest.mark.parametrize("content", ["Report #,What\n17,It froze.\n", "Report:,Faults\nday,what\n1,It froze.\n"])
def test_numbers_and_titles_are_never_the_text(content):
    with pytest.raises(InputError, match="a.csv: .*--text-column"):
        texts("a.csv", content)


def test_prose_with_commas_is_no_table():
    content = "Summary, in short\nIt froze, then burst\nWe left, at once\n"
    assert texts("a.txt", content) == [content]


@pytest.mark.parametrize("mark", ["\t", ","])
def test_two_stray_quotes_do_not_swallow_rows(mark):
    cells = ['"Stop he said.', TWO, 'It was 2"']
    content = f"id{mark}text\n" + "".join(f"{number}{mark}{cell}\n" for number, cell in enumerate(cells))
    assert texts("a.csv", content) == cells
    assert texts("a.csv", 'id,text\n1,"Rain\nthen, hail"\n') == ["Rain\nthen, hail"]


def test_quotes_that_were_not_doubled():
    rng = random.Random(0)
    words = ["ice", 'a "burst" pipe', '6" deep', "then, hail", '"no"\r\n\r\nthen', "\nand"]
    for _ in range(30):
        rows = [[str(n), "x", "So " + " ".join(rng.choices(words, k=3)), "", "9"] for n in range(3)]
        content = "a,b,c,d,e\n" + "".join(f'{a},{b},"{c}","{d}",{e}\n' for a, b, c, d, e in rows)
        assert rows_with_stray_quotes(content, ",", 0, 5)[1][1:] == rows
    assert texts("a.csv", 'text,n\n"A "big" leak.",1\n') == ['A "big" leak.']
    with pytest.raises(InputError, match="line 2: a quoted cell is not closed"):
        texts("a.csv", 'id,text\na,"open\nb,"It froze."\n')


def test_a_short_cell_without_its_quotes_is_joined_only_where_that_is_certain(caplog):
    content = f"n,source,day,text\n1,radar,5,{ONE}\n2,radar,crew,6,{TWO}\n"
    assert [document["source"] for document in read_documents(save("a.csv", content))] == ["radar", "radar,crew"]
    assert "no quotes in 1 rows" in caplog.text
    with pytest.raises(InputError, match="line 3: the row has 4 cells"):
        texts("a.csv", f"n,source,text\n1,radar,{ONE}\n2,radar,crew,{TWO}\n")


def test_a_text_in_several_columns():
    content = f"What,Site,Why\n{ONE},Oslo,{TWO}\n,Oslo,{TWO}\n"
    assert texts("a.csv", content, text_column=["Why", "What"]) == [f"{TWO}\n\n{ONE}", TWO]
    stories = ["The wagon left the rails at the old junction.", "A broken rail was then found near the bridge."]
    cut = "".join(",".join(story[at : at + 22].strip() for at in (0, 22, 44)) + "\n" for story in stories)
    for names in ("part", ["PART1", "PART2", "PART3"]):
        assert texts("a.csv", f"PART1,PART2,PART3\n{cut}", text_column=names)[0] == stories[0]


@pytest.mark.parametrize("name", ["notes.message", "message", "notes"])
def test_a_text_within_a_record(name):
    record = json.dumps({"id": 1, "notes": [{"at": "9:00", "message": ONE}, {"message": TWO}]})
    assert texts("a.jsonl", record, text_column=name) == [f"{ONE}\n\n{TWO}"]


@pytest.mark.parametrize(
    ("columns", "earlier", "later"),
    [
        ("Begin Date;Begin Time", "2024-05-01;23:00", "2024-05-02;07:00"),
        ("Shift date;Time", "2024-05-01;23:00", "2024-05-02;07:00"),
        ("Date;Start Time;End Time", "13.05.2024;23:00;23:30", "14.05.2024;07:00;08:00"),
        ("date;time", "2024-05-01 00:00:00;1900-01-01T23:00", "2024-05-02 00:00:00;1900-01-01T07:00"),
        ("date;time", "5/13/2024;945", "5/13/2024;1105"),
        ("date;time;AMPM", "2024-05-01;11:00;am", "2024-05-01;2:00;pm"),
        ("date;time;timezone", "2024-05-01;11:00;Europe/Oslo", "2024-05-01;10:00;UTC"),
        ("time", "Wed May 01 2024 09:00:00 GMT+0200 (CEST)", "2024-05-01 08:00 UTC-3"),
        ("time", "2024-11-03 01:30 CDT", "2024-11-03 01:10 CST"),
        ("time", "999,5", "1.000,5"),
        ("time", "9:00:00", "31:00:00"),
        ("date", "28/01/24", "02/02/24"),
        ("started_at;finished_at", ";2024-05-01 08:00", "2024-05-01 09:00;"),
    ],
)
def test_times_as_logs_have_them(columns, earlier, later):
    assert edges(f"case;activity;{columns}\na;fix;{later}\na;alarm;{earlier}\n") == [("alarm", "fix")]


@pytest.mark.parametrize(("first", "second"), [("23/03/29", "23/04/03"), ("800", "1,100"), ("800", "1.100")])
def test_times_with_two_readings_are_refused(first, second):
    with pytest.raises(InputError, match="a.csv, line .* is ambiguous"):
        edges(f"case;activity;time\na;alarm;{first}\na;fix;{second}\n")


def test_a_row_without_a_time_is_counted(caplog):
    assert edges("case,activity,time\na,x,1\na,y,\na,z,2\n") == [("x", "z")]
    assert "have no time: 1" in caplog.text


def test_a_start_and_its_end_are_one_step():
    rows = ["x,1,Started", "y,2,Started", "x,3,Done", "y,4,Failed", "z,5,Done"]
    assert edges("case,activity,time,phase\n" + "".join(f"a,{row}\n" for row in rows)) == [("x", "z"), ("y", "z")]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("time,Datum", "22:00,13.05.2024", "09:00,14.05.2024"),
        ("time,day", "22:00,9", "09:00,10"),
        ("time,period", "2024-05-01 9:00,a.m.", "2024-05-01 1:00,p.m."),
        ("time,offset", "2024-05-01 09:00,+02:00", "2024-05-01 08:00,-04:00"),
        ("time,offset", "2024-05-01 09:00Z,-04:00", "2024-05-01 10:00Z,+02:00"),
        ("time,birthday", "2024-05-01 09:00,1990-01-01", "2024-05-02 08:00,1980-01-01"),
        ("time,site", "30-APR-24 11.00.00.000 PM,x", "01-MAY-24 09.00.00.000 AM,x"),
    ],
)
def test_the_parts_of_a_time_are_found_by_their_values(header, first, second):
    assert edges(f"case,activity,{header}\na,y,{second}\na,x,{first}\n") == [("x", "y")]


@pytest.mark.parametrize(
    ("header", "first", "second", "message"),
    [
        ("time,month,day", "22:00,1,31", "09:00,2,1", "one column named 'date'"),
        ("time,due,seen", "22:00,2024-05-09,2024-05-01", "09:00,2024-05-08,2024-05-02", "'due', 'seen'"),
        ("time", "59:30", "1:02:00", "hours or minutes"),
    ],
)
def test_a_time_that_may_be_misread_is_refused(header, first, second, message):
    with pytest.raises(InputError, match=message):
        edges(f"case,activity,{header}\na,x,{first}\na,y,{second}\n")


def test_a_step_may_end_after_midnight():
    rows = ["x,2024-05-01,22:00,01:00", "y,2024-05-02,00:30,02:00", "z,2024-05-02,03:00,04:00"]
    text = "case,activity,date,start_time,end_time\n" + "".join(f"a,{row}\n" for row in rows)
    assert edges(text) == [("x", "z"), ("y", "z")]


def test_a_column_of_times_reads_as_each_of_them_does():
    rng = random.Random(0)
    days = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%d %b %Y"]
    clocks = ["", " %H:%M", "\t%H:%M:%S", " %I:%M %p", " %I:%M:%S.%f%p", " %H:%M CET", " %H:%M IST", " %H:%M -05:00"]
    for day, clock in product(days, clocks):
        moments = [datetime(2024, 1, 1) + timedelta(seconds=rng.uniform(0, 3e7)) for _ in range(30)]
        moments += [datetime(2024, 5, 20, hour, 30) for hour in (0, 12)]
        texts = [moment.strftime(day + clock) for moment in moments]
        texts = [re.sub(r"(?<=[ /])0(?=\d)", "", text) if rng.random() < 0.5 else text for text in texts]
        times = read_times(texts, str, None)
        kinds, values = read_time_column([*texts, ""], str, None, False)
        assert list(zip(kinds, values, strict=True))[:-1] == [times[text] for text in texts] and values[-1] is None


def test_a_case_has_exactly_the_order_that_its_times_show():
    rng = random.Random(0)
    for _ in range(200):
        starts = rng.choices(range(6), k=6)
        steps = {str(n): (start, start + rng.choice([0, 0, 1, 3]), str(n)) for n, start in enumerate(starts)}
        shown = nx.DiGraph((a[2], b[2]) for a, b in permutations(steps.values(), 2) if a[1] <= b[0] and a[:2] != b[:2])
        graph = case_graph("a", list(steps.values()), "log")
        found = {(graph.nodes[a]["type"], graph.nodes[b]["type"]) for a, b in graph.edges}
        assert found == set(nx.transitive_reduction(shown).edges)
        # The graph's tables are filled by hand, and must be as networkx would have them.
        assert (graph.succ, graph.pred) == (graph.copy().succ, graph.copy().pred)
        assert all(graph.pred[b][a] is graph.succ[a][b] for a, b in graph.edges)


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_reading_a_log_leaves_garbage_collection_as_it_was(switch):
    switch()
    try:
        assert edges("case,activity,time\na,x,1\na,y,2\n") == [("x", "y")]
        with pytest.raises(InputError):
            edges("case,activity,time\na,x,soon\n")
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()


def test_empty_rows_of_parquet_are_left_out():
    pyarrow.parquet.write_table(pyarrow.table({"site": ["a", None, "c"], "text": ["Rain.", None, None]}), "a.parquet")
    assert [document["site"] for document in read_documents("a.parquet")] == ["a", "c"]


def test_a_log_in_parquet_or_a_text_file():
    rows = [{"case": 1, "activity": name, "date": date(2024, 5, day)} for name, day in (("fix", 2), ("alarm", 1))]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    save("a.txt", "case\tactivity\ttime\n1\tfix\t2\n1\talarm\t1\n".encode("utf-16"))
    for name in ("a.parquet", "a.txt"):
        assert (input_kind(name), typed(name)) == ("graphs", {"1": [("alarm", "fix")]})


def test_what_an_edge_list_says_of_its_edges(caplog):
    rows = "r,b,due to,a,\nr,c,inhibits,b,\nr,c,part of,d,\nr,d,causes,e,Undirected\n"
    assert typed(save("a.csv", f"Report ID,from,Relation,to,Type\n{rows}")) == {"r": [("a", "b")]}
    assert all(note in caplog.text for note in ("prevented: 1", "'partof' is not a causal", "direction left out: 1"))


def test_the_strongest_of_repeated_edges_decides_a_cycle():
    links = [("a", "b", 0.2), ("a", "b", 0.8), ("b", "a", 0.5), ("a", "b", 0.1)]
    graph = nx.MultiDiGraph([(source, target, {"weight": weight}) for source, target, weight in links])
    nx.write_graphml_xml(graph, "a.graphml")
    assert typed("a.graphml") == {"a.graphml": [("a", "b")]}
    assert edges(json.dumps(nx.node_link_data(graph)), "a.json") == [("a", "b")]
    assert edges("from,to,weight\n" + "".join(f"{a},{b},{weight}\n" for a, b, weight in links)) == [("a", "b")]


def test_graphml_with_nested_graphs_and_edges_of_both_kinds():
    inner = '<graph><node id="b"/><node id="c"/><edge source="b" target="c"/></graph>'
    content = f"""<graphml><graph edgedefault="directed"><node id="a"/><node id="frame">{inner}</node>
    <edge source="a" target="b"/><edge source="c" target="a" directed="false"/></graph></graphml>"""
    (graph,) = read_graphs(save("a.graphml", content))
    assert (list(graph.nodes(data="type")), list(graph.edges)) == (list(enumerate("abc")), [(0, 1), (1, 2)])


def test_nodes_that_have_only_numbers():
    assert edges(json.dumps(nx.node_link_data(nx.DiGraph([(5, 7)]))), "a.json") == [("5", "7")]

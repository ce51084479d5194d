import io
import json
import random
import tarfile
from pathlib import Path

import networkx as nx
import pytest
from toy_causality import write_jsonl
from toy_graphs import random_dag, typed, typed_edges

from hf_eventdiff import InputError
from hf_eventdiff.data.corpora import WikiIED, load_corpus
from hf_eventdiff.data.corpora.event_graphs import paper_skeleton
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.graphs import as_graph, as_graphs, break_cycles, to_record
from hf_eventdiff.data.sources import load_graphs
from hf_eventdiff.metrics.schema import f1_table, type_paths
from hf_eventdiff.schemas.baselines import frequent_paths

AB = [{"type": "a"}, {"type": "b"}]


def kairos(order, name="one"):
    role = [{"values": [{"entity": "x"}]}]
    steps = [{"@id": kind, "@type": f"kairos:Primitives/Events/{kind}", "participants": role} for kind in "ABC"]
    return {"schemas": [{"name": name, "steps": steps, "order": order}]}


def test_a_record_survives_the_round_trip():
    record = {"id": "g", "events": [{"type": "a", "support": 1}, {"type": "b"}], "edges": [[0, 1]]}
    assert to_record(as_graph(record)) == record
    record["edge_attributes"] = [{"support": 0.5}]
    assert to_record(as_graph(record)) == record


def test_edges_may_name_events_by_id():
    events = [{"id": "x", "type": "a"}, {"id": "y", "type": "b"}]
    assert list(as_graph({"events": events, "edges": [["y", "x"]]}).edges) == [(1, 0)]


def test_self_loops_and_the_weakest_edge_of_a_cycle_are_dropped_and_counted(caplog):
    graph = typed(
        ("a", "b", {"score": 0.9}), ("b", "c", {"score": 0.2}), ("c", "a", {"score": 0.5}), ("a", "a"), id="g7"
    )
    assert typed_edges(as_graph(graph)) == [("a", "b"), ("c", "a")]
    assert "'g7'" in caplog.text and "1 self-loops, and 1 edges" in caplog.text
    assert graph.number_of_edges() == 4


@pytest.mark.parametrize("seed", range(20))
def test_breaking_cycles_drops_no_more_than_it_must(seed):
    graph = nx.gnp_random_graph(9, 0.3, seed, directed=True)
    kept = graph.copy()
    break_cycles(kept)
    assert nx.is_directed_acyclic_graph(kept)
    assert all(nx.has_path(kept, target, source) for source, target in graph.edges - kept.edges)


def test_empty_graphs_are_left_out_by_name(caplog):
    assert len(as_graphs([typed(("a", "b")), {"id": "hollow", "events": [], "edges": []}])) == 1
    assert "graph 1 (id 'hollow')" in caplog.text


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"events": AB, "edges": [[0, 2]]}, "edge 0 refers to the unknown event 2"),
        ({"events": AB, "edges": [[0, -1]]}, "unknown event -1"),
        ({"events": AB, "edges": [[0, "x"]]}, "unknown event 'x'"),
        ({"events": AB, "edges": [[0]]}, "must be a pair"),
        ({"events": [{"kind": "a"}], "edges": []}, 'event 0 needs a "type"'),
        ({"events": ["a"], "edges": []}, "must be an object"),
        ({"events": AB}, 'needs the lists "events" and "edges"'),
    ],
)
def test_a_bad_graph_is_named_with_its_file_and_line(tmp_path, fields, message):
    file = write_jsonl(tmp_path / "graphs.jsonl", [{"events": AB, "edges": []}, {"id": "g2", **fields}])
    with pytest.raises(InputError, match=f"graphs.jsonl, line 2 .id 'g2'.*{message}"):
        list(read_graphs([file]))


def test_other_objects_are_refused():
    with pytest.raises(InputError, match="undirected"):
        as_graph(nx.path_graph(2))
    with pytest.raises(InputError, match="list or a dataset split"):
        as_graphs(random_dag(random.Random(0), 3))


def test_kairos_order_may_hold_lists(tmp_path):
    file = write_jsonl(tmp_path / "k.json", [kairos([{"before": ["A", "B"], "after": "C"}, {"overlaps": ["A", "B"]}])])
    assert [typed_edges(graph) for graph in read_graphs([file])] == [[("A", "C"), ("B", "C")]]
    with pytest.raises(InputError, match="schema 'one'.*unknown step 'D'"):
        list(read_graphs([write_jsonl(tmp_path / "k.json", [kairos([{"before": "A", "after": "D"}])])]))


def test_paper_skeleton_on_a_worked_example():
    events = [("a", "x"), ("a", "x"), ("b", "x"), ("c", "y")]
    graph = {"id": "g", "events": [{"type": kind, "entities": [entity]} for kind, entity in events]}
    # The second a is bridged, and the edge to c shares no entity.
    skeleton = paper_skeleton({**graph, "edges": [[1, 2], [0, 1], [2, 3]]})
    assert typed_edges(as_graph(skeleton)) == [("START", "a"), ("a", "b"), ("b", "END")]
    assert paper_skeleton({**graph, "edges": [[2, 3]]}) is None


def test_ied_download(tmp_path, serve, monkeypatch):
    def pack(archive, name, content):
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))

    inner, line = io.BytesIO(), json.dumps(kairos([{"before": "A", "after": "B"}])).encode()
    with tarfile.open(fileobj=inner, mode="w:gz") as archive:
        for split in ("train", "dev", "test"):
            pack(archive, f"any-top/{split}/suicide_ied_{split}.json", line)
    (folder := tmp_path / WikiIED.repository / "archive").mkdir(parents=True)
    with tarfile.open(folder / f"{WikiIED.commit}.tar.gz", "w:gz") as archive:
        pack(archive, f"temporal-graph-schema-{WikiIED.commit}/data/Wiki_IED_split.tgz", inner.getvalue())
    monkeypatch.delenv("EVENTDIFF_DATA_DIR", raising=False)
    monkeypatch.setenv("EVENTDIFF_CORPUS_MIRROR", serve(tmp_path))
    assert typed_edges(load_graphs("ied-suicide", "test")[0]) == [("A", "B"), ("B", "END"), ("START", "A")]


@pytest.mark.parametrize(
    "name, full, paper, frequency_scores",
    [
        ("ied-general", [88, 10, 12], [59, 9, 9], [0.605, 0.416, 0.246]),
        ("ied-car", [75, 7, 10], [38, 4, 5], [0.684, 0.487, 0.322]),
        ("ied-suicide", [176, 20, 22], [101, 14, 8], [0.697, 0.515, 0.340]),
    ],
)
def test_ied_counts(corpora_dir, name, full, paper, frequency_scores):
    assert [len(split) for split in load_corpus(name, "full").values()] == full
    assert [len(split) for split in load_corpus(name, "paper").values()] == paper
    training, test = ([type_paths(graph) for graph in load_graphs(name, split, "full")] for split in ("train", "test"))
    assert f1_table([frequent_paths(training)], test).mean((0, 1)) == pytest.approx(frequency_scores, abs=0.01)


def test_the_largest_ied_graph_is_whole(corpora_dir):
    splits = [split for name in WikiIED.subsets for split in load_corpus(f"ied-{name}", "full").values()]
    assert max(len(events) for split in splits for events in split["events"]) == 1217


def test_ldc_scenarios_and_resin_schemas(corpora_dir):
    rows = [
        row for name in ("012", "062", "067", "092") for split in load_corpus(f"ldc-{name}").values() for row in split
    ]
    assert (len(rows), len(as_graphs(rows))) == (39, 36)
    resin = list(read_graphs([Path(corpora_dir, "temporal-graph-schema/data/RESIN_schema")]))
    assert len(resin) == 10 and all(graph.edges for graph in resin)

"""From documents to a schema: typing, merging and evidence."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from toy_causality import marked, write_jsonl
from toy_graphs import SMALL_MODEL, typed_edges
from transformers import pipeline

from hf_eventdiff import InputError, read_graphs, schema_from_documents
from hf_eventdiff.analysis import event_types
from hf_eventdiff.analysis.document_graphs import event_graphs
from hf_eventdiff.analysis.event_types import read_types, type_events
from hf_eventdiff.analysis.trigger_vectors import SentenceEmbedder

EXAMPLES = Path(__file__).parents[1] / "examples"
QUICK = {"model": SMALL_MODEL, "max_steps": 120, "num_candidates": 50, "use_cpu": True}


def by_initial(texts):
    """An embedder for which words are synonyms if they start with the same letter."""
    return np.eye(128)[[ord(text[0]) for text in texts]]


def scored(text, *links, name="doc"):
    document = marked(text)
    return {**document, "id": name, "relations": [{"cause": a, "effect": b, "score": score} for a, b, score in links]}


@pytest.fixture(scope="module")
def embedder():
    return SentenceEmbedder()


def test_synonyms_meet_under_their_commonest_word(embedder):
    mentions = ["Earthquake", "earthquake", "quakes", "died", "killed", "killed", "evacuated"]
    expected = [*["earthquake"] * 3, *["killed"] * 3, "evacuated"]
    assert type_events(mentions, embedder=embedder) == expected


def test_a_users_types_match_by_example_or_description(embedder, caplog):
    mentions = ["earthquake", "dead", "landslides", "evacuated", "voted"]
    types = read_types(EXAMPLES / "types.yaml")
    assert type_events(mentions, types, embedder) == ["Earthquake", "Casualty", "Landslide", "Evacuation", None]
    assert "1 triggers match no type" in caplog.text and "vote" in caplog.text


def test_triggers_beyond_the_clustering_limit_still_get_types(monkeypatch):
    monkeypatch.setattr(event_types, "MOST_CLUSTERED", 2)
    types = type_events(["fire", "fire", "leak", "leak", "flame", "storm", "rain"], embedder=by_initial)
    assert types == ["fire", "fire", "leak", "leak", "fire", "storm", "rain"]


@pytest.mark.parametrize(
    "content, message", [("a: [b", "not valid YAML"), ("just words", "expected a list"), ("a: {b: c}", "'a' has")]
)
def test_a_bad_type_list_is_named(tmp_path, content, message):
    (tmp_path / "types.yaml").write_text(content)
    with pytest.raises(InputError, match=f"types.yaml: .*{message}"):
        read_types(tmp_path / "types.yaml")


def test_mentions_merge_and_a_cycle_loses_its_weakest_link():
    text = "A [storm] brought a [flood]. The [Floods] made a [leak], and a [squall] [passed]."
    (graph,) = event_graphs(
        [scored(text, (0, 1, 0.9), (2, 3, 0.8), (3, 4, 0.3), (4, 2, 0.4), (1, 2, 1))], embedder=by_initial
    )
    assert typed_edges(graph) == [("flood", "leak"), ("storm", "flood")]
    assert [place["text"] for place in graph.nodes["flood"]["evidence"]] == ["flood", "Floods"]
    assert [link["score"] for link in graph.edges["storm", "flood"]["evidence"]] == [0.9, 0.4]


def test_a_connective_is_bridged():
    (graph,) = event_graphs([scored("The [storm] [led] to a [flood].", (0, 1, 0.9), (1, 2, 0.6))], embedder=by_initial)
    assert list(graph.edges(data="score")) == [("storm", "flood", 0.6)]


def test_a_noun_that_looks_like_a_connective_stays():
    (graph,) = event_graphs([scored("A [spark] set off the [fire].", (0, 1, 0.9))], embedder=by_initial)
    assert list(graph.edges) == [("spark", "fire")]


def test_bad_options_are_refused_before_any_document_is_read(tmp_path):
    (tmp_path / "schema.json").write_text("mine")
    for options in ({"min_events": 30}, {"seed": -1}, {"type_distance": 5}, {"model_dir": tmp_path}):
        with pytest.raises(InputError):
            schema_from_documents(["A storm."], pipe=pytest.fail, embedder=by_initial, **options)


def test_saved_links_are_not_extracted_again_and_every_part_has_evidence():
    text = "🌊 A [storm] came. It brought a [flood], and a [delay]."
    documents = [scored(text, (0, 1, 0.9), (1, 2, 0.2), name=f"d{number}") for number in range(6)]
    schema = schema_from_documents(documents, pipe=pytest.fail, threshold=0.5, embedder=by_initial, **QUICK)
    assert typed_edges(schema) == [("storm", "flood")] and schema.nodes[0]["words"] == ["storm"]
    original = documents[0]["text"]
    for place in schema.nodes[1]["evidence"]:
        assert original[place["start"] : place["end"]] == "flood"
        assert original.startswith(place["sentence"], place["sentence_start"])
    links = schema.edges[0, 1]["evidence"]
    assert [link["document"] for link in links] == [f"d{number}" for number in range(6)]
    assert [sentence["text"] for sentence in links[0]["sentences"]] == [
        "🌊 A storm came.",
        "It brought a flood, and a delay.",
    ]
    assert len(documents[0]["relations"]) == 2 and "<iframe" in schema._repr_html_()


def test_raw_texts(toy_run):
    pipe = pipeline("event-causality", model=toy_run[0])
    texts = ["The storm caused a flood. The delay was due to a flood."] * 5 + [""]
    schema = schema_from_documents(texts, pipe=pipe, embedder=by_initial, **QUICK)
    assert typed_edges(schema) == [("flood", "delay"), ("storm", "flood")]
    assert schema.nodes[0]["support"] == 5 / 6
    with pytest.raises(InputError, match="None of the 1 documents has a directed causal link"):
        schema_from_documents(["The storm and a fire were seen."], pipe=pipe, embedder=by_initial)
    with pytest.raises(InputError, match="Expected a list"):
        schema_from_documents("reports/", embedder=by_initial)


def test_the_example_reports_tell_of_a_quake_and_its_effects(eventdiff, tmp_path):
    assert eventdiff("causality", EXAMPLES / "reports", "-o", tmp_path / "links.jsonl")[0] == 0
    assert eventdiff("schema", tmp_path / "links.jsonl", "--max-steps", 300, "-o", tmp_path / "schema.json")[0] == 0
    (schema,) = read_graphs([tmp_path / "schema.json"])
    # Two events of one type stay apart, such as a quake and its shaking, so a word stands for the first that has it.
    in_order = list(nx.topological_sort(schema))
    node = {word: node for node in reversed(in_order) for word in schema.nodes[node]["words"]}
    assert node["quake"] == node["earthquake"]
    assert {node["collapse"], node["killed"], node["injured"]} <= nx.descendants(schema, node["quake"])


def test_the_command_takes_reports_with_types_and_event_logs(eventdiff, toy_run, tmp_path):
    reports = write_jsonl(tmp_path / "reports.jsonl", [{"text": "The storm caused a flood."}] * 3)
    (types := tmp_path / "types.json").write_text('{"Weather": ["storm"], "Water": ["flood"]}')
    flags = ["--model", toy_run[0], "--types", types, "--max-steps", 100]
    assert eventdiff("schema", reports, *flags, "-o", tmp_path / "schema.html")[0] == 0
    assert "Weather" in (tmp_path / "schema.html").read_text()

    (log := tmp_path / "log.csv").write_text(
        "ticket;step;when\n" + "".join(f"{n};close;03/01/2024\n{n};open;01/02/2024\n" for n in range(3))
    )
    columns = ["--case-column", "ticket", "--activity-column", "step", "--time-column", "when", "--max-steps", 100]
    assert "--day-first" in eventdiff("schema", log, *columns)[2]
    record = json.loads(eventdiff("schema", log, *columns, "--month-first")[1])
    assert ([event["type"] for event in record["events"]], record["edges"]) == (["open", "close"], [[0, 1]])
    assert "--types is for documents" in eventdiff("schema", log, *columns, "--types", types)[2]

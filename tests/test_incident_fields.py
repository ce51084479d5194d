"""Phrases, types, `stated`, `same` and `root`, through every reader and writer."""

import json
import random
from pathlib import Path

import networkx as nx
import pytest
from test_annotation_files import random_document

from hf_eventdiff import InputError, read_documents, to_networkx
from hf_eventdiff.data import documents
from hf_eventdiff.data.documents import validate_document
from hf_eventdiff.hub.exporting import export_files
from hf_eventdiff.render import write_documents

pytestmark = pytest.mark.usefixtures("in_temporary_folder")

TEXT = "A valve stuck. The tank burst, and the rupture hurt nobody."
HEADS = [{"start": 8, "end": 13}, {"start": 24, "end": 29}, {"start": 39, "end": 46}]
PLAIN = {"id": "a", "text": TEXT, "events": HEADS, "relations": [{"cause": 0, "effect": 1}]}
FULL = PLAIN | {
    "events": [HEADS[0] | {"phrase": {"start": 2, "end": 13}, "type": "stuck valve"}, *HEADS[1:]],
    "relations": [{"cause": 0, "effect": 1, "stated": False}],
    "same": [[1, 2]],
    "root": 0,
}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"events": [HEADS[0] | {"phrase": {"start": 2, "end": 99}}]}, "the phrase of event 0 is out of range"),
        ({"events": [HEADS[0] | {"phrase": {"start": 2, "end": 13, "text": "x"}}]}, "phrase of event 0 has the text"),
        ({"same": [[1, 3]]}, 'group 0 of "same" refers to event 3'),
        ({"root": 3}, '"root" refers to event 3'),
        ({"root": -1, "same": None}, '"root" refers to event -1'),
        ({"root": "0"}, "\"root\" refers to event '0'"),
        ({"relations": [{"cause": 0, "effect": 1, "stated": "false"}]}, '"stated" must be true or false'),
    ],
)
def test_mistakes_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        validate_document(FULL | fields)


def test_no_cause_differs_from_no_root_field():
    assert validate_document(FULL | {"same": [], "root": None})["root"] is None
    assert validate_document(PLAIN | {"same": None, "root": None}) == PLAIN


@pytest.mark.parametrize(
    "own", [{"root": "/srv/reports"}, {"root": 4711}, {"root": True}, {"same": True}, {"same": ["b", "c"]}]
)
def test_users_fields_of_the_same_names_pass_through_and_mean_nothing(own):
    events = [HEADS[0] | {"phrase": "NP", "type": 3}, HEADS[1] | {"phrase": {"start": 0, "end": 1}}]
    record = PLAIN | {"events": events, "relations": [{"cause": 0, "effect": 1, "stated": "p. 4"}]} | own
    assert json.dumps(validate_document(record)) == json.dumps(record)
    assert not documents.has_root(record) and not documents.has_same(record) and documents.same_of(record) == []
    assert not any(map(documents.phrase_of, events)) and not any(map(documents.type_of, events))
    assert documents.stated_of(record["relations"][0]) is None


def test_groups_that_share_a_mention_are_one():
    assert documents.same_of(FULL | {"same": [[2, 1], [0], [0, 2]]}) == [[0, 1, 2]]


def test_the_graph_has_the_fields_and_networkx_can_write_it():
    nx.write_graphml(to_networkx(FULL), "a.graphml")
    graph = nx.read_graphml("a.graphml", node_type=int)
    assert (graph.nodes[0]["phrase"], graph.nodes[0]["type"]) == ("valve stuck", "stuck valve")
    assert [(node["same"], node["root"]) for node in graph.nodes.values()] == [(0, True), (1, False), (1, False)]
    assert graph.edges[0, 1] == {"stated": False}
    assert to_networkx(PLAIN).nodes[0] == HEADS[0] | {"text": "stuck"}


def with_random_fields(document, generator):
    text, events = document["text"], document["events"]
    solid = [index for index, character in enumerate(text) if not character.isspace() and character != "\ufeff"]
    for event in events:
        start, last = min(event["start"], generator.choice(solid)), generator.choice(solid)
        event["phrase"] = {"start": start, "end": max(event["end"], last + 1)}
        event |= generator.choice([{}, {"type": "leak"}, {"type": "<b> é: 1"}])
    for relation in document["relations"]:
        relation |= generator.choice([{}, {"stated": True}, {"stated": False}])
    group = sorted(generator.sample(range(len(events)), generator.randint(0, len(events))))
    return document | {
        "same": [group] if len(group) > 1 else [],
        "root": generator.choice([None, *range(len(events))]),
    }


@pytest.mark.parametrize("name", ["out.json", "out.jsonl", "out.brat", "out.labelstudio.json", "parquet"])
def test_round_trip(name):
    generator = random.Random(1)
    plain = [random_document(generator, number) for number in range(100)]
    written = [
        with_random_fields(document, generator) if number % 4 and document["events"] else document
        for number, document in enumerate(plain)
    ]
    if name == "parquet":
        write_documents(written, "in.jsonl")
        export_files({"train": "in.jsonl"}, name)
        name = "parquet/default"
    else:
        write_documents(written, name)
    assert [document | {"id": Path(document["id"]).stem} for document in read_documents([name])] == written


def test_corrections_in_brat_are_read(caplog):
    write_documents(FULL, "out.brat")
    file = Path("out.brat/a.ann")
    lines = file.read_text().replace("Root T1", "Root T2").replace("_implied", "_stated")
    file.write_text(lines + "T9\tPhrase 19 29\ttank burst\nT10\tPhrase 47 58\thurt nobody\n")
    (document,) = read_documents([file], labelled=True)
    assert (document["root"], document["relations"][0]["stated"]) == (1, True)
    assert list(map(documents.phrase_of, document["events"])) == [(2, 13), (19, 29), None]
    assert "phrases left out because they do not belong to one event that lacks one: 1" in caplog.text
    file.write_text(lines + "A2\tRoot T3\n")
    with pytest.raises(InputError, match="a.ann: both T2 and T3 are marked as the root"):
        list(read_documents([file]))


@pytest.mark.parametrize(
    ("text", "span", "cut"),
    [
        (TEXT, (3, 4), True),
        (TEXT, (8, 12), True),
        (TEXT, (8, 13), False),
        ("It didn't", (3, 6), False),
        ("地震导致停电", (0, 2), False),
    ],
)
def test_events_that_cut_words_are_warned_of(text, span, cut, caplog):
    Path("a.jsonl").write_text(json.dumps({"text": text, "events": [{"start": span[0], "end": span[1]}]}))
    list(read_documents(["a.jsonl"]))
    assert ("cut words (offsets must count characters), such as a.jsonl, line 1" in caplog.text) == cut

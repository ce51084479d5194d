import copy
import json

import numpy as np
import pytest

from hf_eventdiff import InputError, to_networkx
from hf_eventdiff.data.documents import validate_document

TEXT = "The storm caused a flood."
EVENTS = [{"start": 4, "end": 9}, {"start": 19, "end": 24}, {"start": 10, "end": 16}]
LINK = {"cause": 0, "effect": 1}


def document(**fields):
    return {"text": TEXT, "events": EVENTS, "relations": [LINK], **fields}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"text": None}, '"text" is missing or null'),
        ({"text": 3}, '"text" must be a string, got int'),
        ({"events": {"start": 4}}, '"events" must be a list, got dict'),
        ({"events": [[4, 9]]}, "event 0 must be an object"),
        ({"events": [{"start": "4", "end": 9}]}, "event 0 must be an object with integer"),
        ({"events": [{"start": 4.5, "end": 9}]}, "event 0 must be an object with integer"),
        ({"events": [{"start": True, "end": 9}]}, "event 0 must be an object with integer"),
        ({"events": [EVENTS[0], {"start": 9, "end": 4}]}, "event 1 is empty or reversed"),
        ({"events": [{"start": 4, "end": 4}]}, "event 0 is empty or reversed"),
        ({"events": [{"start": -1, "end": 4}]}, "event 0 is out of range"),
        ({"events": [{"start": 19, "end": 26}]}, "event 0 is out of range"),
        ({"events": [{"start": 5, "end": 10, "text": "storm"}]}, "event 0 has the text 'storm', but .* 'torm '"),
        ({"events": [{"start": 3, "end": 4}]}, "event 0 holds only blanks"),
        ({"relations": [{"cause": 0}]}, 'relation 0 must be an object with "cause" and "effect"'),
        ({"relations": [{"cause": 0, "effect": 3}]}, "the effect of relation 0 refers to event 3"),
        ({"relations": [{"cause": -1, "effect": 1}]}, "the cause of relation 0 refers to event -1"),
        ({"relations": [{**LINK, "directed": "false"}]}, '"directed" must be true or false'),
        ({"relations": [{**LINK, "score": "0.5"}]}, '"score" must be a finite number'),
        ({"relations": [{**LINK, "score": float("nan")}]}, '"score" must be a finite number'),
        ({"sentences": [{"start": 0, "end": 9}, {"start": 8, "end": 25}]}, "sentence 1 starts before sentence 0"),
        ({"sentences": [{"start": 0, "end": 25, "labelled": "no"}]}, '"labelled" must be true or false'),
        ({"pairs": [[1, 1]]}, "pair 0 must be the indices of two different events"),
        ({"pairs": [[0, 1], [0, 1, 2]]}, "pair 1 must be the indices"),
        ({"pairs": [[0, 7]]}, "pair 0 refers to event 7"),
    ],
)
def test_errors_name_the_place_and_the_fault(fields, message):
    with pytest.raises(InputError, match=rf"^notes, line 3 \(id 'a'\): .*{message}"):
        validate_document(document(id="a", **fields), "notes, line 3")


def test_a_record_must_be_an_object():
    with pytest.raises(InputError, match="expected an object .* got str"):
        validate_document(TEXT)


@pytest.mark.parametrize("field", ["events", "relations"])
def test_unlabelled_differs_from_labelled_with_nothing(field):
    empty = document(events=[], relations=[])
    assert validate_document(empty, labelled=True) == empty
    with pytest.raises(InputError, match=f'unlabelled: it has no "{field}"'):
        validate_document({**empty, field: None}, labelled=True)


def test_overlapping_unordered_events_and_unknown_fields_are_kept(caplog):
    record = document(events=[*EVENTS, {"start": 0, "end": 9, "type": "weather"}], source="wire")
    assert validate_document(record) == record
    assert not caplog.records


def test_nulls_are_absent_fields():
    record = document(id=None, pairs=None, relations=[{**LINK, "directed": None}])
    assert validate_document(record) == document()


@pytest.mark.parametrize("number", [float, np.int64])
def test_whole_numbers_become_plain_integers(number):
    def record(kind):
        events = [{key: kind(value) for key, value in event.items()} for event in EVENTS]
        return document(events=events, relations=[{"cause": kind(0), "effect": kind(1)}], pairs=[[kind(0), kind(1)]])

    assert json.dumps(validate_document(record(number))) == json.dumps(record(int))


def test_self_links_and_repeats_are_dropped_and_two_way_links_merged(caplog):
    links = [{"cause": cause, "effect": effect} for cause, effect in [(0, 1), (2, 2), (1, 0), (2, 1), (2, 1)]]
    record = document(relations=links)
    original = copy.deepcopy(record)
    checked = validate_document(record, "notes")
    assert checked["relations"] == [{**LINK, "directed": False}, {"cause": 2, "effect": 1}]
    assert "notes: 3 of 5 relations" in caplog.text
    assert record == original
    assert validate_document(checked) == checked


def test_graph_keeps_direction_scores_and_unlinked_events():
    graph = to_networkx(document(relations=[{"cause": 1, "effect": 0, "score": 0.75}]))
    assert dict(graph.nodes(data="text")) == {0: "storm", 1: "flood", 2: "caused"}
    assert list(graph.edges(data=True)) == [(1, 0, {"score": 0.75})]

import copy

import pytest

from hf_eventdiff.data.documents import spans_of, validate_document
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.training.augmentation import (
    denied_links,
    in_pieces,
    labelled_sentences_only,
    split_links,
    unrelated_pairs,
)


def span(text, part, **fields):
    return {"start": text.index(part), "end": text.index(part) + len(part), **fields}


def labelled(text, triggers, links, **fields):
    relations = [{"cause": cause, "effect": effect} for cause, effect in links]
    return {"text": text, "events": [span(text, word) for word in triggers.split()], "relations": relations, **fields}


def triggers(document):
    return [document["text"][start:end] for start, end in spans_of(document["events"])]


def links(document):
    return [(triggers(document)[link["cause"]], triggers(document)[link["effect"]]) for link in document["relations"]]


def test_unlabelled_sentences_go_and_the_labels_follow_their_words():
    text = "It rained. Nobody checked this. Roads flooded."
    sentences = [span(text, "It rained."), span(text, "Nobody checked this.", labelled=False)]
    document = labelled(text, "flooded checked rained", [(2, 0), (1, 0)], sentences=sentences, pairs=[[2, 0], [2, 1]])
    document["relations"][0]["directed"] = False
    original = copy.deepcopy(document)
    excerpt = labelled_sentences_only(document)
    assert excerpt["text"] == "It rained.\n\nRoads flooded."
    assert spans_of(excerpt["sentences"]) == [(0, 10), (12, 26)]
    assert triggers(excerpt) == ["flooded", "rained"]
    assert excerpt["relations"] == [{"cause": 1, "effect": 0, "directed": False}]
    assert excerpt["pairs"] == [[1, 0]]
    assert document == original


@pytest.mark.parametrize("fields", [{}, {"sentences": []}, {"sentences": [{"start": 0, "end": 4}]}])
def test_a_fully_labelled_document_stays_whole(fields):
    document = labelled("Rain caused floods.", "Rain floods", [(0, 1)], **fields)
    assert labelled_sentences_only(document) == document


def test_a_wholly_unlabelled_document_becomes_empty():
    document = labelled("It rained.", "rained", [], sentences=[{"start": 0, "end": 10, "labelled": False}])
    assert labelled_sentences_only(document) == {"text": "", "sentences": [], "events": [], "relations": []}


@pytest.mark.parametrize(
    ("text", "denial"),
    [
        ("The rain caused floods.", "The rain did not cause floods."),
        ("The rain led to floods.", "The rain did not lead to floods."),
        ("The floods were triggered by rain.", "The floods were not triggered by rain."),
        ("The floods were a result of rain.", "The floods were not the result of rain."),
        ("We saw floods, because of rain.", "We saw floods, but not because of rain."),
        ("We saw floods, because rain fell.", "We saw floods, but not because rain fell."),
    ],
)
def test_a_stated_link_comes_with_its_denial(text, denial):
    stated, denied = denied_links(labelled(f"It was May. {text}", "rain floods", [(0, 1)], pairs=[[0, 1]]))
    assert (stated["text"], links(stated)) == (text, [("rain", "floods")])
    assert (denied["text"], links(denied)) == (denial, [])
    assert (triggers(denied), denied["pairs"]) == (["rain", "floods"], [[0, 1]])


def test_a_denial_keeps_the_links_on_one_side_and_drops_the_connective():
    document = labelled("Rain caused floods that closed roads.", "Rain caused floods closed", [(0, 2), (1, 2), (2, 3)])
    _, denied = denied_links(document)
    assert triggers(denied) == ["Rain", "floods", "closed"]
    assert links(denied) == [("floods", "closed")]


@pytest.mark.parametrize(
    "document",
    [
        labelled("Rain caused floods.", "Rain floods", []),
        labelled("Rain brought floods.", "Rain floods", [(0, 1)]),
        labelled("Rain caused alarm. Then came floods.", "Rain floods", [(0, 1)]),
        labelled("Rain swelled to floods.", "Rain floods", [(0, 1)]),
    ],
)
def test_no_denial_without_a_link_across_a_connective(document):
    assert list(denied_links(document)) == []


@pytest.mark.parametrize(
    ("text", "split"),
    [
        ("We saw floods, due to rain.", "We saw floods. This was due to rain."),
        ("We had rain, which led to floods.", "We had rain. This led to floods."),
        ("The floods were caused by rain.", None),
    ],
)
def test_a_link_is_spread_over_two_sentences(text, split):
    derived = [(new["text"], links(new)) for new in split_links(labelled(text, "rain floods", [(0, 1)]))]
    assert derived == ([(split, [("rain", "floods")])] if split else [])


def test_unrelated_sentences_keep_their_own_links_only():
    documents = [labelled("Rain caused floods.", "Rain floods", [(0, 1)]), labelled("Prices fell.", "fell", [])]
    derived = list(unrelated_pairs(documents, 20))
    assert {new["text"] for new in derived} == {"Rain caused floods. Prices fell.", "Prices fell. Rain caused floods."}
    assert all(links(new) == [("Rain", "floods")] and "fell" in triggers(new) for new in derived)


def test_a_long_document_is_cut_between_sentences():
    document = labelled(
        "Rain caused floods. It was May. Fire led to panic.", "Rain floods Fire panic", [(0, 1), (1, 2), (2, 3)]
    )
    assert in_pieces(document, 100) == [document]
    assert [links(piece) for piece in in_pieces(document, 32)] == [[("Rain", "floods")], [("Fire", "panic")]]


def test_turns_vary_the_wording():
    document = labelled("Rain caused floods.", "Rain floods", [(0, 1)])
    assert len({list(denied_links(document, turn))[1]["text"] for turn in range(3)}) == 3


def test_derived_corpus_documents_keep_their_labels(corpora_dir):
    for document in load_labelled("esl", "validation", "full", data_dir=corpora_dir):
        excerpt = labelled_sentences_only(document)
        assert (triggers(excerpt), links(excerpt)) == (triggers(document), links(document))
    documents = load_labelled("meci-en", "train", data_dir=corpora_dir)
    derived = [new for turn, document in enumerate(documents) for new in denied_links(document, turn)]
    assert len(derived) > 100
    for stated, denied in zip(derived[::2], derived[1::2], strict=True):
        assert validate_document(denied, labelled=True) == denied
        assert set(triggers(denied)) <= set(triggers(stated))
        assert len(links(denied)) < len(links(stated))

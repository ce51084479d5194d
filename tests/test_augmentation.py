import copy
import random
from collections import Counter

import pytest
from toy_reports import toy_reports

from hf_eventdiff.data.documents import spans_of
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.training.augmentation import as_reports, in_pieces, labelled_sentences_only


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


def test_a_long_document_is_cut_between_sentences():
    document = labelled(
        "Rain caused floods. It was May. Fire led to panic.", "Rain floods Fire panic", [(0, 1), (1, 2), (2, 3)]
    )
    assert in_pieces(document, 100) == [document]
    assert [links(piece) for piece in in_pieces(document, 32)] == [[("Rain", "floods")], [("Fire", "panic")]]


def test_passages_keep_every_label_when_they_are_laid_out_as_reports():
    def facts(documents):
        found = Counter()
        for document in documents:
            text, events = document["text"], document["events"]
            names = [
                (trigger, text[event["phrase"]["start"] : event["phrase"]["end"]], event["type"])
                for trigger, event in zip(triggers(document), events, strict=True)
            ]
            found.update((names[one["cause"]], names[one["effect"]], one["stated"]) for one in document["relations"])
            found.update(("same", *(names[mention] for mention in group)) for group in document["same"])
            found.update(("root", names[root]) for root in document.get("joined_roots", [document["root"]]))
        return found

    passages = toy_reports(80, 0)
    first, second = (as_reports(passages, 0.5, random.Random(seed)) for seed in range(2))
    assert facts(first) == facts(second) == facts(passages) and passages == toy_reports(80, 0)
    assert first != second and len(first) == len(second) < 60
    assert any("\u2029" in report["text"] for report in first)
    assert any(sorted(spans_of(report["events"])) != spans_of(report["events"]) for report in first + second)


def test_derived_corpus_documents_keep_their_labels(corpora_dir):
    for document in load_labelled("esl", "validation", "full", data_dir=corpora_dir):
        excerpt = labelled_sentences_only(document)
        assert (triggers(excerpt), links(excerpt)) == (triggers(document), links(document))

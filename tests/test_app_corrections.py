"""Corrections of links, with an untrained model that links every pair that it may."""

import pytest
from test_diffuseci import build
from toy_causality import marked

from hf_eventdiff.cli.app_corrections import Corrections, corrected_only, verdicts_of
from hf_eventdiff.errors import InputError
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.render import write_documents

TEXT = "A [storm] and a [flood]. The [storm] and the [flood] caused a [delay]."
SAME = [[0, 2], [1, 3]]


@pytest.fixture(scope="module")
def pipe(tiny_encoder):
    model, collator = build(tiny_encoder, report_fields=["root"])
    return EventCausalityPipeline(model.eval(), collator.tokenizer, threshold=0.0)


def links(document, events):
    pairs = {(link["cause"], link["effect"]) for link in document["relations"]}
    return {pair for pair in pairs if set(pair) <= events and sorted(pair) not in SAME}


def test_a_rejected_link_comes_back_through_no_mention_until_it_is_undone(pipe):
    read = []
    documents = [pipe(marked(TEXT) | {"id": name, "same": SAME}) for name in "ab"]
    corrections = Corrections(documents, lambda document: read.append(document["id"]) or pipe(document))
    assert len(links(documents[1], {0, 1, 2, 3})) == 4
    corrections.correct(1, 0, 1, False)
    (corrected,) = corrected_only(corrections.documents)
    assert not links(corrected, {0, 1, 2, 3}) and links(corrected, {0, 4})
    assert verdicts_of(corrected)[0, 1] == "rejected" and (1, 0) not in verdicts_of(corrected)
    corrections.correct(1, 2, 3, None)
    assert corrections.documents == documents and read == ["b"]


def test_a_later_correction_replaces_an_earlier_one(pipe):
    corrections = Corrections([marked(TEXT) | {"same": SAME}], pipe)
    for cause, effect, linked in [(0, 4, False), (0, 4, True), (4, 0, True)]:
        corrections.correct(0, cause, effect, linked)
    assert corrections.documents[0]["known"] == [{"cause": 4, "effect": 2, "linked": True}]
    assert verdicts_of(corrections.documents[0])[4, 0] == "confirmed"
    assert links(corrections.documents[0], {0, 2, 4}) == {(4, 2)}
    with pytest.raises(InputError, match="two different events"):
        corrections.correct(0, 0, 2, True)


def test_labels_outlast_a_correction(pipe):
    corrections = Corrections([marked(TEXT, [(4, 1), (0, 1)]) | {"same": SAME, "root": 4}], pipe)
    corrections.correct(0, 0, 1, False)
    (document,) = corrections.documents
    assert [link for link in document["relations"] if "score" not in link] == [{"cause": 4, "effect": 1}]
    assert links(document, {1, 3, 4}) == {(4, 1)} and document["root"] == 4 and "root_score" not in document


def test_the_train_command_reads_corrected_documents(pipe, tiny_encoder, eventdiff, tmp_path):
    corrections = Corrections([pipe(marked(f"{n}: {TEXT}") | {"same": SAME}) for n in range(5)], pipe)
    for position in range(5):
        corrections.correct(position, 0, 1, position % 2 == 0)
    write_documents(corrected_only(corrections.documents), tmp_path / "corrected.jsonl")
    pipe.save_pretrained(tmp_path / "start")
    flags = ["--model", tmp_path / "start", "--output", tmp_path / "model", "--epochs", 1, "--cpu"]
    code, output, errors = eventdiff("train", tmp_path / "corrected.jsonl", *flags)
    assert code == 0 and "Saved the model" in output, errors

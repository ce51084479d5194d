"""The pipeline's mechanics, on a tiny model with windows of 64 tokens."""

import subprocess
import sys

import datasets
import pytest
from toy_causality import marked, toy_documents
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

from hf_eventdiff import InputError, to_networkx
from hf_eventdiff.data.documents import spans_of, validate_document

STORM = "The storm caused a flood."


@pytest.fixture(scope="module")
def pipe(toy_run):
    return pipeline("event-causality", model=toy_run[0])


def links(result):
    return [
        tuple(result["events"][link[role]]["text"] for role in ("cause", "effect")) for link in result["relations"]
    ]


def assert_same(first, second):
    assert first["text"] == second["text"]
    for field in ("events", "relations"):
        assert first[field] == [item | {"score": pytest.approx(item["score"], abs=1e-4)} for item in second[field]]
    assert (first.get("same"), first.get("root")) == (second.get("same"), second.get("root"))


def test_output_is_a_document_and_a_graph(pipe):
    result = pipe("The power cut was due to a fire.")
    assert links(result) == [("fire", "power cut")]
    assert validate_document(result, labelled=True) == result
    assert_same(pipe(result), result)
    assert list(to_networkx(result).edges) == [(1, 0)]


def test_every_kind_of_collection(pipe):
    texts = [document["text"] for document in toy_documents(5, 0)]
    table = datasets.Dataset.from_dict({"text": texts})
    expected = pipe(texts)
    for inputs in (
        tuple(texts),
        iter(texts),
        table,
        table["text"],
        table.to_iterable_dataset(),
        KeyDataset(table, "text"),
    ):
        assert list(pipe(inputs)) == expected
    with pytest.raises(InputError, match="splits .'train'"):
        pipe(datasets.DatasetDict(train=table))


def test_generators_are_read_lazily_and_documents_share_encoder_passes(pipe):
    taken, passes = [], []
    with pipe.model.encoder.register_forward_hook(lambda _, inputs, __: passes.append(len(inputs[0]))):
        next(pipe((taken.append(number) or STORM for number in range(100)), batch_size=4))
    assert len(taken) == 4 and passes == [4]


def test_empty_and_eventless_inputs_keep_their_place(pipe):
    quiet = ["", " \n\t", "\u200b", ".", "The storm."]
    results = pipe([STORM, *quiet, STORM], batch_size=3)
    assert [result["text"] for result in results] == [STORM, *quiet, STORM]
    assert [len(result["relations"]) for result in results] == [1, 0, 0, 0, 0, 0, 1]
    assert [pipe(text) for text in quiet[:3]] == [{"text": text, "events": [], "relations": []} for text in quiet[:3]]
    assert pipe({"text": STORM, "events": []})["events"] == []
    assert pipe([]) == [] == list(pipe(iter([])))


def test_results_do_not_depend_on_batch_mates(pipe):
    inputs = [toy_documents(1, 0, sentences=40)[0]["text"], STORM, toy_documents(1, 1, sentences=12)[0]]
    alone = [pipe(item, threshold=0) for item in inputs]
    for together in (pipe(inputs, threshold=0), pipe(inputs[::-1], threshold=0)[::-1]):
        for one, other in zip(alone, together, strict=True):
            assert_same(one, other)


def test_results_repeat_and_follow_the_sampling_options(pipe):
    text = toy_documents(1, 0, sentences=8)[0]["text"]
    assert pipe(text) == pipe(text, seed=0) != pipe(text, seed=1)
    assert pipe(text) != pipe(text, num_inference_steps=1)


@pytest.mark.parametrize("separator", [" ", ""], ids=["sentences", "one sentence"])
def test_every_part_of_a_long_text_is_read(pipe, separator):
    text = "The storm and a fire were seen. " * 100
    text = text if separator else text.replace(".", "")
    seen = []
    with pipe.model.reader.tagger.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0].shape)):
        result = pipe(text)
    assert seen[-1][0] == len(pipe.preprocess(text).input_ids) >= 700
    assert result["events"][-1]["end"] > len(text) - 35


def test_the_distance_limit(pipe):
    document = marked("The [storm]" + " a" * 300 + " [flood].")
    found = [len(pipe(document, threshold=0, max_pair_distance=limit)["relations"]) for limit in (299, 300, None)]
    assert found == [0, 1, 1] and not pipe(document, threshold=0)["relations"]


def test_400_events_give_one_link_a_pair_at_most(pipe):
    relations = pipe(toy_documents(1, 0, sentences=200)[0], threshold=0, max_pair_distance=None)["relations"]
    assert len({frozenset((link["cause"], link["effect"])) for link in relations}) == len(relations) == 400 * 399 // 2


@pytest.mark.parametrize("token", ["<mask>", "</s>", "<pad>", "<s>", "[SEP]"])
def test_special_tokens_are_plain_text(pipe, token):
    ids = pipe.preprocess(f"The {token} caused{token} a flood.").input_ids
    assert not set(ids) & set(pipe.tokenizer.all_special_ids)
    assert token.strip("<>[]/").lower() in pipe.tokenizer.decode(ids).replace(" ", "")


@pytest.mark.parametrize(
    "event, cause",
    [
        ({"start": 24, "end": 19}, "reversed"),
        ({"start": 19, "end": 99}, "out of range"),
        ({"start": -1, "end": 3}, "out of range"),
        ({"start": 19, "end": 24, "text": "fire"}, "'fire'.*'flood'"),
        ({"start": "19", "end": 24}, "integer"),
    ],
)
def test_a_bad_event_is_named(pipe, event, cause):
    with pytest.raises(InputError, match=f"input 1.*event 1 .*{cause}"):
        pipe([STORM, {"text": STORM, "events": [{"start": 4, "end": 9}, event]}])


def test_given_events_keep_their_order_and_fields_and_may_overlap(pipe):
    events = [
        {"start": 19, "end": 24, "type": "x"},
        {"start": 4, "end": 9},
        {"start": 0, "end": 9},
        {"start": 5, "end": 7},
    ]
    result = pipe({"id": "a", "text": STORM, "events": events})
    assert spans_of(result["events"]) == spans_of(events)
    assert (result["id"], result["events"][0]["type"]) == ("a", "x")
    assert (1, 0) in [(link["cause"], link["effect"]) for link in result["relations"]]


@pytest.mark.parametrize("value", [None, 3, 2.5, b"bytes", [STORM, None], [[STORM]]])
def test_other_inputs_say_what_is_accepted(pipe, value):
    with pytest.raises(InputError, match="xpected a string, a document"):
        pipe(value)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"treshold": 0.5}, "Unknown option 'treshold'.*'threshold'"),
        ({"threshold": 50}, "from 0 to 1"),
        ({"batch_size": 0}, "at least 1"),
        ({"num_inference_steps": 5000}, "between 1 and 1000"),
    ],
)
def test_bad_options_say_what_is_accepted(pipe, options, message):
    with pytest.raises(InputError, match=message):
        pipe(STORM, **options)


def test_options_at_construction_are_defaults(pipe):
    strict = pipeline("event-causality", model=pipe.model, threshold=1.0)
    assert not strict(STORM)["relations"] and strict(STORM, threshold=0.5)["relations"]


def test_a_bare_encoder_is_refused(tiny_encoder):
    with pytest.raises(InputError, match="must be trained first"):
        pipeline("event-causality", model=tiny_encoder)


def test_importing_the_package_leaves_heavy_libraries_alone():
    code = "import sys, hf_eventdiff; print(sorted({'datasets', 'evaluate', 'gradio'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_given_events_that_cut_words_get_a_warning(pipe, caplog):
    pipe(marked("The [storm] caused a [flood]."))
    assert "cut words" not in caplog.text
    pipe(marked("T[h]e [s]torm caused a flood."))
    assert "cut words" in caplog.text

"""Phrases, types, stated links, repeated mentions and roots: learning them, decoding them and keeping them."""

import numpy as np
import pytest
import torch
from test_diffuseci import build
from toy_causality import marked, toy_recipe, write_jsonl
from toy_reports import TYPES, toy_reports
from transformers import pipeline

from hf_eventdiff.data.documents import validate_document
from hf_eventdiff.metrics import score_incidents
from hf_eventdiff.models.diffuseci.labels import IGNORED
from hf_eventdiff.pipelines.decoding import decode
from hf_eventdiff.pipelines.evaluation import predict
from hf_eventdiff.pipelines.scoring import ScoredDocument
from hf_eventdiff.training.causality import train_causality
from hf_eventdiff.training.report_fields import links_every_mention

FIELDS = {"report_fields": ["phrase", "stated", "same", "root"], "event_types": ["weather", "power cut"]}
UNSEEN = toy_reports(40, 3)


@pytest.fixture(scope="module")
def folder(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    data = {
        "train": [{"source": write_jsonl(folder / "reports.jsonl", toy_reports(200, 1)), "joined_share": 0.2}],
        "validation": [write_jsonl(folder / "held.jsonl", toy_reports(20, 2))],
    }
    recipe = toy_recipe(tiny_encoder, folder, **data, test=[], max_steps=220, eval_steps=220, lora_rank=8)
    train_causality(recipe)
    return recipe.output_dir


def scores_of(model):
    predictions = predict(pipeline("event-causality", model=model), UNSEEN, raw_text=True)
    return score_incidents(predictions, UNSEEN, set(TYPES.values())), predictions


@pytest.mark.parametrize("part", ["", "adapter"])
def test_every_field_is_learnt_from_data_that_has_it(folder, part):
    scores, predictions = scores_of(f"{folder}/{part}")
    assert min(scores[name] for name in ("f1", "phrase", "type", "root")) > 0.9 and scores["same_f1"] > 0.8
    first_links = [(one["relations"][0], gold["relations"][0]) for one, gold in zip(predictions, UNSEEN, strict=True)]
    assert np.mean([ours["stated"] == theirs["stated"] for ours, theirs in first_links]) > 0.9
    assert all(validate_document(one, labelled=True) == one for one in predictions)


def test_given_events_get_the_fields_and_keep_their_own(folder):
    document = marked("The [storm] caused a [fire].")
    document["events"][1]["type"] = "mine"
    result = pipeline("event-causality", model=folder)(document)
    assert [(event["phrase"]["text"], event["type"]) for event in result["events"]] == [
        ("The storm", "weather"),
        ("a fire", "mine"),
    ]
    assert (result["same"], result["root"]) == ([], 0)


def test_texts_without_events_have_no_root_wherever_they_stand_in_a_batch(folder):
    pipe, text = pipeline("event-causality", model=folder), UNSEEN[0]["text"]
    empty, full, blank = pipe(["", text, " \n"])
    assert empty == pipe("") and empty["events"] == empty["same"] == [] and empty["root"] is None
    assert blank["root"] is None
    assert [event["phrase"] for event in full["events"]] == [event["phrase"] for event in pipe(text)["events"]]


def test_a_model_without_the_heads_leaves_the_fields_out(toy_run):
    result = pipeline("event-causality", model=toy_run[0])("The storm caused a flood.")
    assert set(result) == {"text", "events", "relations"}
    assert set(result["events"][0]) == {"text", "start", "end", "score"}
    assert set(result["relations"][0]) == {"cause", "effect", "score"}


def fine_tune(eventdiff, folder, tmp_path, documents):
    labels = write_jsonl(tmp_path / "labels.jsonl", documents)
    flags = ["--cpu", "--mixed-precision", "no", "--learning-rate", 3e-3, "--batch-size", 4, "--epochs", 5]
    assert eventdiff("train", labels, "--model", folder, "--output", tmp_path / "tuned", *flags)[0] == 0
    return str(tmp_path / "tuned")


def test_fine_tuning_on_links_alone_keeps_the_other_heads(eventdiff, folder, tmp_path):
    bare = [
        {
            "text": report["text"],
            "events": [{"start": one["start"], "end": one["end"], "type": "Event"} for one in report["events"]],
            "relations": [{"cause": link["cause"], "effect": link["effect"]} for link in report["relations"]],
        }
        for report in toy_reports(50, 4)
    ]
    scores, _ = scores_of(fine_tune(eventdiff, folder, tmp_path, bare))
    assert min(scores[name] for name in ("f1", "phrase", "type", "root")) > 0.9 and scores["same_f1"] > 0.8


def test_fine_tuning_learns_a_users_new_type(eventdiff, folder, tmp_path):
    reports = toy_reports(60, 5)
    for report in reports:
        for event in report["events"]:
            if report["text"][event["start"] : event["end"]] == "fire":
                event["type"] = "fire"
    result = pipeline("event-causality", model=fine_tune(eventdiff, folder, tmp_path, reports))("The fire. A flood.")
    assert [event["type"] for event in result["events"]] == ["fire", "weather"]


def test_labels_of_other_mentions_and_of_rare_types(tiny_encoder):
    _, collator = build(tiny_encoder, **FIELDS)
    document = marked("A [storm], that [storm], a [cut].", [(1, 2)]) | {"same": [[0, 1]], "root": 1}
    for event, name in zip(document["events"], ["weather", "gale", "long power cut"], strict=True):
        event["type"] = name
    batch = collator([document])
    labels = {name: values.tolist() for name, values in batch["report_labels"].items()}
    assert (batch["pair_weights"] > 0).tolist() == [True, False, True]
    assert (labels["same"], labels["root"], labels["stated"]) == ([1, 0, 0], [1, 1, 0], [IGNORED] * 3)
    assert labels["type"] == [0, IGNORED, 1] and 0 < labels["type_weight"][2] < labels["type_weight"][0]


@pytest.mark.parametrize("text", ["Nothing.", "One [fire].", "A [fire] and a [leak]."])
def test_every_head_gets_a_gradient_whatever_the_labels_lack(tiny_encoder, text):
    model, collator = build(tiny_encoder, **FIELDS)
    model(**collator([marked(text)])).loss.backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in model.parameters())


def test_falsely_found_events_train_as_unlinked_within_their_own_document(tiny_encoder):
    model, collator = build(tiny_encoder, false_events=1.0)
    batch, seen = collator([marked("The [storm] caused a [flood].", [(0, 1)])] * 2), []
    model.reader.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[1:3]))
    assert len(model(**batch).logits) == 2
    events, pairs = seen[0]
    documents = batch["tokens"][events[pairs, 0], -1]
    assert len(events) == 8 and len(pairs) > 2 and torch.equal(documents[:, 0], documents[:, 1])
    assert (events[pairs[:, 0], 0] < events[pairs[:, 1], 0]).all()


def decoded(tiny_encoder, links, same, roots, field="root", **settings):
    model, collator = build(tiny_encoder, report_fields=["same", "root"], **settings)
    pairs = torch.combinations(torch.arange(4)).tolist()
    logits = torch.tensor([[0.0, links.get(tuple(pair), -9.0), -20.0] for pair in pairs])
    fields = {"same": torch.tensor([same.get(tuple(pair), -9.0) for pair in pairs]), "root": torch.tensor(roots)}
    scored = ScoredDocument(collator.tokenize(marked("[a] [b] [c] [d]")), [], np.array(pairs), logits, fields)
    result = decode(scored, model.config, 0.5)
    return [(link["cause"], link["effect"]) for link in result["relations"]], result["same"], result[field]


def test_two_occurrences_get_one_link_and_the_root_is_a_cause(tiny_encoder):
    links = {(0, 1): 3.0, (0, 2): 1.0, (1, 2): 2.0}
    assert decoded(tiny_encoder, links, {(0, 1): 4.0}, [1.0, 2.0, 0.0, 9.0]) == ([(1, 2)], [[0, 1]], 1)
    assert decoded(tiny_encoder, links, {}, [-5.0] * 4)[2] is None
    assert decoded(tiny_encoder, {}, {}, [5.0] * 4) == ([], [], None)


def test_every_mention_is_linked_if_the_training_data_does_so(tiny_encoder):
    text = "A [storm], that [storm], a [cut]."
    assert not links_every_mention([marked(text, [(1, 2)]) | {"same": [[0, 1]]}])
    assert links_every_mention([marked(text, [(0, 2), (1, 2)]) | {"same": [[0, 1]]}])
    links, same, _ = decoded(
        tiny_encoder, {(0, 2): 1.0, (1, 2): 2.0}, {(0, 1): 4.0}, [0.0] * 4, links_every_mention=True
    )
    assert (links, same) == ([(0, 2), (1, 2)], [[0, 1]])


def test_a_root_needs_only_a_plausible_link_and_says_how_sure_it_is(tiny_encoder):
    links, roots = {(0, 3): -1.0, (2, 3): 2.0}, np.log([3, 3, 2, 1]).tolist()
    assert decoded(tiny_encoder, links, {}, roots) == ([(2, 3)], [], 0)
    assert decoded(tiny_encoder, links, {}, roots, "root_score")[2] == pytest.approx(0.3)
    assert decoded(tiny_encoder, links, {(0, 1): 4.0}, roots, "root_score")[2] == pytest.approx(0.6)


def test_one_doubtful_pair_does_not_join_two_occurrences(tiny_encoder):
    same = {(0, 1): 5.0, (2, 3): 5.0, (1, 2): 1.0}
    assert decoded(tiny_encoder, {}, same, [0.0] * 4)[1] == [[0, 1], [2, 3]]


def test_pairs_that_a_document_does_not_list_still_teach_repeated_mentions(tiny_encoder):
    _, collator = build(tiny_encoder, **FIELDS)
    document = marked("A [storm], a [cut]. That [storm].", [(0, 1)]) | {"same": [[0, 2]], "pairs": [[0, 1]]}
    batch = collator([document])
    assert (batch["pair_weights"] > 0).tolist() == [True, False, False]
    assert batch["report_labels"]["same"].tolist() == [0, 1, 0]

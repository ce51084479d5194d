"""Pairs that a user knows: they are held fixed, and the others are inferred again in their light."""

import random
import re

import pytest
import torch
from test_diffuseci import build
from toy_causality import marked, toy_recipe, write_jsonl
from transformers import pipeline

from hf_eventdiff.data.documents import validate_document
from hf_eventdiff.data.fields import users_fields
from hf_eventdiff.errors import InputError
from hf_eventdiff.models.diffuseci.graph_denoiser import reveal
from hf_eventdiff.models.diffuseci.labels import EITHER
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.training.causality import train_causality

WORDS = ["storm", "flood", "fire", "leak"]


def riddles(count, seed):
    """One of two events caused the third, and the text does not say which."""
    rng = random.Random(seed)
    texts = ["The [{}] or the [{}] caused a [{}].".format(*rng.sample(WORDS, 3)) for _ in range(count)]
    return [marked(text, [(rng.randrange(2), 2)]) for text in texts]


def known(*pairs):
    return [{"cause": cause, "effect": effect, "linked": linked} for cause, effect, linked in pairs]


def scores(result):
    return {(link["cause"], link["effect"]): link["score"] for link in result["relations"]}


@pytest.fixture(scope="module")
def pipe(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("riddles")
    data = {
        "train": [write_jsonl(folder / "riddles.jsonl", riddles(400, 1))],
        "validation": [write_jsonl(folder / "held.jsonl", riddles(4, 2))],
    }
    recipe = toy_recipe(tiny_encoder, folder, **data, test=[], max_steps=120, eval_steps=120, lora_rank=8)
    recipe.model["graph_layers"] = 2
    train_causality(recipe)
    return pipeline("event-causality", model=recipe.output_dir, threshold=0.0)


def test_a_known_pair_settles_its_rival(pipe):
    for riddle in riddles(5, 3):
        alone, rejected, confirmed = pipe([riddle, *(riddle | {"known": known((0, 2, x))} for x in (False, True))])
        assert 0.25 < scores(alone)[1, 2] < 0.75
        assert scores(rejected)[1, 2] > 0.85 and (0, 2) not in scores(rejected)
        assert scores(confirmed)[1, 2] < 0.15 and scores(confirmed)[0, 2] == 1


def test_what_is_known_of_one_document_leaves_the_others_in_its_batch_alone(pipe):
    first, second = riddles(2, 4)
    together = pipe([first | {"known": known((0, 2, True))}, second])[1]
    assert scores(together) == pytest.approx(scores(pipe(second)), abs=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"graph_layers": 0},
        {"report_fields": ["same", "root"]},
        {"preset": "plain", "context": "pair"},
        {"predict_direction": False},
    ],
    ids=str,
)
def test_known_pairs_hold_whatever_the_model_the_distance_and_the_threshold(tiny_encoder, settings):
    model, collator = build(tiny_encoder, **settings)
    if model.config.predicts("same"):
        torch.nn.init.constant_(model.reader.same_head[-1].bias, 9.0)
    untrained = EventCausalityPipeline(model.eval(), collator.tokenizer)
    pairs = known((3, 0, True), (1, 2, False), (2, 1, False))
    document = marked("A [storm], a [fire], a [leak] and then a [flood].") | {"known": pairs}
    strict = untrained(document, threshold=1.0, max_pair_distance=2)
    assert scores(strict) == {(3, 0) if model.config.predict_direction else (0, 3): 1.0}
    assert not any({0, 3} <= set(group) for group in strict.get("same", ()))
    assert not {(1, 2), (2, 1)} & scores(untrained(document, threshold=0.0)).keys()
    assert strict["known"] == pairs and users_fields(strict) == {}


def test_noise_never_rules_out_a_pairs_own_class():
    torch.manual_seed(0)
    labels = torch.arange(400) % 4
    possible = reveal(labels, torch.full((400,), 0.5))
    directed = labels != EITHER
    assert possible[directed].gather(1, labels[directed, None]).all() and possible[~directed].all()
    assert set(possible.sum(1).tolist()) == {1, 2, 3}


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (known((0, 5, True)), "known pair 0: its effect refers to event 5"),
        (known((1, 1, True)), "as both its cause and its effect"),
        (known((0, 1, "false")), '"linked" as true or false'),
        ([{"cause": 0, "effect": 1}], '"linked" as true or false'),
        (known((0, 1, True), (0, 1, False)), "known pair 1 contradicts"),
        (known((0, 1, True), (1, 0, True)), "known pair 1 contradicts"),
    ],
)
def test_bad_known_pairs_are_refused(pairs, message):
    with pytest.raises(InputError, match=re.escape(message)):
        validate_document(marked("A [storm], a [fire].") | {"known": pairs})


def test_known_pairs_need_events_and_another_known_is_the_users_own():
    with pytest.raises(InputError, match='needs "events" too'):
        validate_document({"text": "A storm.", "known": known((0, 1, True))})
    assert users_fields(validate_document({"text": "A storm.", "known": ["yes"]})) == {"known": ["yes"]}

"""Standardised vectors, and the parts of a pair's score that read both directions with the same weights."""

import pytest
import torch
from test_diffuseci import build
from toy_causality import SMALL_HEADS, marked, toy_documents, toy_recipe
from transformers import pipeline

from hf_eventdiff import InputError
from hf_eventdiff.models.diffuseci import DiffusECIConfig
from hf_eventdiff.models.diffuseci.encoding import Encoding
from hf_eventdiff.models.diffuseci.labels import BACKWARD, FORWARD, NO_LINK, pair_loss
from hf_eventdiff.models.diffuseci.standardization import SPREAD
from hf_eventdiff.training.causality import train_causality

OPTIONS = {"standardize_vectors": True, "attention_network": True, "role_size": 8, "mirrored_pairs": True}


def test_a_model_with_every_option_learns_and_loads_as_an_adapter(tiny_encoder, tmp_path):
    recipe = toy_recipe(tiny_encoder, tmp_path, lora_rank=8, max_steps=150, model=SMALL_HEADS | OPTIONS)
    assert train_causality(recipe)["test"]["given_events"]["directed_f1"] > 0.9
    whole, adapter = (pipeline("event-causality", model=f"{recipe.output_dir}/{part}") for part in ("", "adapter"))
    assert adapter.model.reader.standardization.mean.any()
    document = marked("The [storm] caused a [flood].")
    assert adapter(document)["relations"] == [pytest.approx(whole(document)["relations"][0], abs=1e-2)]


def test_events_are_standardized_however_often_it_is_fitted(tiny_encoder):
    model, collator = build(tiny_encoder, standardize_vectors=True)
    batch = collator(toy_documents(10, 0))
    for _ in range(2):
        model.fit_standardization([batch])
        inputs = [batch[name] for name in ("input_ids", "attention_mask", "tokens", "events")]
        vectors = model.eval().encode(*inputs).vectors(batch["events"][:, 0])
        assert vectors.mean(0).abs().max() < 1e-3 and (vectors.std(0) - SPREAD).abs().max() < 1e-3
    with pytest.raises(InputError, match="at least two events"):
        model.fit_standardization([collator([marked("A [fire].")])])


@pytest.mark.parametrize(
    "settings, carries_over", [({}, False), ({"role_size": 16}, True), ({"mirrored_pairs": True}, True)]
)
def test_a_link_that_was_learnt_in_one_order_is_known_in_the_other(tiny_encoder, settings, carries_over):
    model, collator = build(tiny_encoder, "plain", label_generator="none", **settings)
    batch = collator([marked("[a] [b]")] * 8)
    encoding = model.eval().encode(*(batch[name] for name in ("input_ids", "attention_mask", "tokens", "events")))
    kinds = torch.randn(8, 2, encoding.hidden.shape[1])
    kinds[:2], labels = kinds[2:4].flip(1), torch.tensor([BACKWARD] * 2 + [FORWARD] * 4 + [NO_LINK] * 2)

    def logits(vectors):
        hidden = torch.zeros_like(encoding.hidden).index_copy(0, batch["events"][:, 0], vectors.flatten(0, 1))
        changed = Encoding(**vars(encoding) | {"hidden": hidden, "attention": encoding.attention.detach()})
        return model.score(changed, batch["events"], batch["pairs"], denoise=False).logits

    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(40):
        pair_loss(logits(kinds), labels).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    assert torch.equal(logits(kinds).argmax(-1), labels)
    assert (logits(kinds.flip(1))[4:6].argmax(-1) == BACKWARD).all() == carries_over


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"mirrored_pairs": True, "pair_size": 33}, "even pair_size"),
        ({"mirrored_pairs": True, "predict_direction": False}, "predict_direction"),
        ({"role_size": 0}, "at least 1"),
        ({"attention_network": True, "context": "pair"}, "attention_network needs"),
    ],
)
def test_options_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        DiffusECIConfig(**settings)

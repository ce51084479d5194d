"""The second look at related pairs, the paper's ablations, the frozen-block cache and int8."""

import threading
from random import Random

import pytest
import torch
from test_causality_pipeline import assert_same, links
from test_diffuseci import build
from toy_causality import SMALL_HEADS, marked, toy_documents, toy_recipe
from transformers import pipeline

from hf_eventdiff import InputError
from hf_eventdiff.models.diffuseci import DiffusECIConfig, encoding, frozen_blocks
from hf_eventdiff.models.diffuseci.labels import CLASS_SENTENCES, pair_loss
from hf_eventdiff.models.diffuseci.related_pairs import NOTE_SIZE, RelatedPairs
from hf_eventdiff.training.causality import DataSource, _examples, train_causality

LONG_TEXT = toy_documents(1, 5, sentences=30)[0]["text"]


def test_related_pairs_learn_a_link_that_only_a_chain_shows():
    torch.manual_seed(0)
    module = RelatedPairs(DiffusECIConfig(pair_size=8))
    optimizer = torch.optim.Adam(module.parameters(), 1e-2)

    def attempt():
        """Triples whose outer pair is linked exactly if both inner ones are. The first look sees only those."""
        inner = torch.rand(32, 2) < 0.7
        pairs = (3 * torch.arange(32)[:, None, None] + torch.tensor([[0, 1], [1, 2], [0, 2]])).flatten(0, 1)
        seen = torch.cat([inner, torch.zeros(32, 1)], 1).flatten().long()
        first = 4 * torch.eye(3)[seen]
        logits = first + module(torch.zeros(len(pairs), NOTE_SIZE + 1), first, pairs)
        return logits, torch.cat([inner, inner.all(1, keepdim=True)], 1).flatten().long()

    for _ in range(150):
        pair_loss(*attempt()).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    logits, gold = attempt()
    assert torch.equal(logits.argmax(-1), gold) and 0 < gold[2::3].sum() < 32


def test_related_pairs_and_cue_words_do_not_reach_across_the_documents_of_a_batch(tiny_encoder):
    model, collator = build(tiny_encoder, related_pairs=True, cue_words=True, event_dropout=0.5)
    documents = [*toy_documents(1, 0, sentences=1), marked("A [fire]."), *toy_documents(2, 1, sentences=6)]
    alone = [model.eval()(**collator([document])).logits for document in documents]
    torch.testing.assert_close(model(**collator(documents)).logits, torch.cat(alone), atol=1e-4, rtol=0)


def test_event_dropout_hides_whole_events_and_only_in_training(tiny_encoder):
    model, collator = build(tiny_encoder, event_dropout=1.0)
    batch, weight = collator(toy_documents(2, 0)), model.reader.pair_features.roles.weight
    assert not torch.autograd.grad(model.train()(**batch).loss, weight)[0].any()
    assert torch.autograd.grad(model.eval()(**batch).loss, weight)[0].any()


@pytest.mark.parametrize("generator", ["transformer", "feed_forward", "none"])
def test_each_ablation_learns_and_loads(tiny_encoder, tmp_path, generator):
    settings = {**SMALL_HEADS, "label_generator": generator, "related_pairs": True, "cue_words": True}
    recipe = toy_recipe(tiny_encoder, tmp_path, model=settings, max_steps=160, eval_steps=80)
    assert train_causality(recipe)["test"]["given_events"]["directed_f1"] > 0.9
    pipe = pipeline("event-causality", model=recipe.output_dir)
    assert (pipe.model.diffusion is None) == (generator == "none")
    assert pipe(LONG_TEXT, seed=1) == pipe(LONG_TEXT, seed=2)


def test_several_samples_average_the_scores_of_their_seeds(toy_run):
    pipe = pipeline("event-causality", model=toy_run[0], threshold=0.0)
    scores = [
        torch.tensor([link["score"] for link in pipe(LONG_TEXT, **options)["relations"]])
        for options in ({"seed": 0}, {"seed": 1}, {"num_samples": 2})
    ]
    assert not torch.equal(scores[0], scores[1])
    torch.testing.assert_close(scores[2], (scores[0] + scores[1]) / 2, atol=1e-6, rtol=0)


def test_a_multilingual_class_is_the_mean_of_its_sentences(tiny_encoder, monkeypatch):
    for language in ("tr", "ur"):  # Too long for the tiny encoder.
        monkeypatch.delitem(CLASS_SENTENCES, language)

    def representations(language):
        return build(tiny_encoder, language=language, label_size=None)[0].class_representations

    each = torch.stack([representations(language) for language in CLASS_SENTENCES])
    torch.testing.assert_close(representations("mul"), each.mean(0), atol=1e-5, rtol=0)


@pytest.mark.parametrize("rank", [0, 4])
def test_cached_blocks_give_the_same_logits_and_run_once(tiny_encoder, tmp_path, monkeypatch, rank):
    model, collator = build(tiny_encoder, middle_layer=0.5, filter_threshold=0.0)
    model.add_lora(rank, 1)
    batch = collator(toy_documents(2, 0, sentences=12) + toy_documents(1, 1))
    expected = model.eval()(**batch).logits
    model.cache_frozen_blocks(tmp_path)
    first = model(**batch).logits
    torch.testing.assert_close(first, expected, atol=1e-2, rtol=0)
    monkeypatch.setattr(frozen_blocks, "save_file", None)
    assert torch.equal(model(**batch).logits, first)


def test_another_encoder_does_not_read_the_cache(tiny_encoder, tmp_path):
    logits = []
    for scale in (1, 2):
        model, collator = build(tiny_encoder)
        model.encoder.encoder.layer[0].output.dense.weight.data *= scale
        model.add_lora(0)
        model.cache_frozen_blocks(tmp_path)
        logits.append(model.eval()(**collator(toy_documents(1, 0))).logits)
    assert not torch.allclose(*logits, atol=1e-3)


def test_an_encoder_that_trains_whole_cannot_be_cached(tiny_encoder, tmp_path):
    with pytest.raises(InputError, match="LoRA on fewer than all"):
        build(tiny_encoder)[0].cache_frozen_blocks(tmp_path)


def test_heads_over_a_shortened_frozen_encoder_load_as_an_adapter(tiny_encoder, tmp_path):
    changes = {"encoder_settings": {"num_hidden_layers": 1}, "freeze_encoder": True, "cache_dir": tmp_path / "cache"}
    recipe = toy_recipe(tiny_encoder, tmp_path, max_steps=20, **changes)
    train_causality(recipe)
    pipe = pipeline("event-causality", model=f"{recipe.output_dir}/adapter")
    assert len(pipe.model.encoder.encoder.layer) == 1
    document = marked("The [storm] caused a [flood].")
    whole = pipeline("event-causality", model=recipe.output_dir)(document, threshold=0)
    assert pipe(document, threshold=0)["relations"] == [pytest.approx(whole["relations"][0], abs=1e-2)]


def test_repeats_take_turns_among_the_unlinked_sentences(tiny_encoder):
    source = DataSource(source="toy", by_sentence=True, unlinked_share=0.5, repeat=2)
    text = "The [storm] caused a [flood]. A [fire] and a [leak]. A [crash] and a [delay]. One [strike]."
    examples = _examples(build(tiny_encoder)[1], source, source.as_read([marked(text, [(0, 1)])]), Random(0))
    assert sorted(example.tokens.document["text"] for example in examples) == [
        "A crash and a delay.",
        "A fire and a leak.",
        *["The storm caused a flood."] * 2,
    ]


def test_a_share_of_a_source_is_drawn_anew_for_each_epoch(tiny_encoder):
    source, collator, documents = DataSource(source="toy", share=0.25), build(tiny_encoder)[1], toy_documents(20, 0)
    first, second = (
        [example.tokens.document["text"] for example in _examples(collator, source, documents, Random(epoch))]
        for epoch in range(2)
    )
    assert len(first) == len(second) == 5 and set(first) != set(second)


def test_a_source_leaves_out_the_domains_that_it_names():
    documents = [{"domain": "news"}, {"domain": "mining"}, {}]
    assert DataSource(source="toy", without_domains=["news"]).as_read(documents) == documents[1:]


def test_int8_finds_the_same_links_whatever_shares_the_batch(toy_run, tmp_path):
    exact, int8 = (pipeline("event-causality", model=toy_run[0], int8=flag) for flag in (False, True))
    texts = [document["text"] for document in toy_documents(5, 7)]
    assert not any(isinstance(module, torch.nn.Linear) for module in int8.model.encoder.modules())
    for text, together in zip(texts, int8(texts), strict=True):
        assert links(together) == links(exact(text))
        assert_same(together, int8(text))
    with pytest.raises(InputError, match="int8 model cannot be saved"):
        int8.save_pretrained(tmp_path)


def test_int8_shares_windows_between_threads_and_gives_the_threads_back(toy_run):
    pipe = pipeline("event-causality", model=toy_run[0], int8=True)
    alone, seen = pipe(LONG_TEXT * 4), set()
    pipe.model.encoder.register_forward_hook(lambda *_: seen.add((threading.get_ident(), torch.get_num_threads())))
    torch.set_num_threads(2)
    try:
        assert_same(pipe(LONG_TEXT * 4), alone)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    assert [count for _, count in seen] == [1, 1]


def test_a_long_text_is_kept_in_half_the_memory_with_the_same_links(toy_run, monkeypatch):
    pipe = pipeline("event-causality", model=toy_run[0])
    sizes, score = [], pipe.model.score

    def measured(encoded, *args, **kwargs):
        sizes.append(encoded.hidden.nbytes + encoded.attention.nbytes)
        return score(encoded, *args, **kwargs)

    monkeypatch.setattr(pipe.model, "score", measured)
    exact = pipe(LONG_TEXT)["relations"]
    monkeypatch.setattr(encoding, "MOST_FLOAT32_TOKENS", 100)
    monkeypatch.setattr(encoding, "MOST_PIECES", 1)
    assert exact and pipe(LONG_TEXT)["relations"] == [pytest.approx(link, abs=1e-3) for link in exact]
    assert sizes[0] == 2 * sizes[1]

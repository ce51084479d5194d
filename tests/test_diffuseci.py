import json

import pytest
import torch
from toy_causality import SMALL_HEADS, marked, toy_documents, toy_recipe, write_jsonl
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer, pipeline

from hf_eventdiff import DiffusECICollator, DiffusECIConfig, DiffusECIForEventCausality, InputError
from hf_eventdiff.models.diffuseci import labels
from hf_eventdiff.models.diffuseci.tokenization import candidate_pairs, document_windows, pair_context
from hf_eventdiff.training.causality import train_causality


def build(encoder, preset="default", **settings):
    torch.manual_seed(0)
    model = DiffusECIForEventCausality.from_encoder(encoder, preset=preset, **{**SMALL_HEADS, **settings})
    return model, DiffusECICollator(AutoTokenizer.from_pretrained(encoder), model.config)


def test_default_preset_learns_triggers_links_and_direction(toy_run):
    scores = toy_run[1]["test"]
    assert scores["raw_text"]["trigger_f1"] > 0.95
    assert scores["raw_text"]["directed_f1"] > 0.9 > scores["same_sentence_rule"]["f1"]


def test_the_denoiser_generates_each_class_and_the_classifier_reads_it(toy_run):
    pipe = pipeline("event-causality", model=toy_run[0])
    model, batch = pipe.model, pipe.collator(toy_documents(20, 4))
    gold, generated = batch.pop("labels"), []
    sample = model.diffusion.sample
    model.diffusion.sample = lambda *arguments: generated.append(sample(*arguments)) or generated[-1]
    model.config.filter_threshold = 0.0
    logits = model(**batch).logits
    nearest = torch.cdist(generated[-1].flatten(1), model.class_representations.flatten(1)).argmin(1)
    assert (nearest == gold)[gold > 0].float().mean() > 0.9
    model.diffusion.sample = lambda *arguments: -sample(*arguments)
    assert not torch.allclose(logits, model(**batch).logits, atol=1e-3)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_predictions_never_see_the_labels(tiny_encoder, preset):
    model, collator = build(tiny_encoder, preset, num_inference_steps=3)
    document = toy_documents(1, 0)[0]
    linked = model.eval()(**collator([{**document, "relations": [{"cause": 0, "effect": 3}]}]))
    unlinked = model(**collator([{**document, "relations": []}]))
    assert linked.loss != unlinked.loss
    assert torch.equal(linked.logits, unlinked.logits)


def test_paper_preset_has_the_published_sizes():
    with torch.device("meta"):
        model = DiffusECIForEventCausality(DiffusECIConfig.from_preset("paper"))
    diffusion, schedule = model.diffusion, model.diffusion.scheduler.config
    assert (len(diffusion.layers), diffusion.layers[0].self_attn.num_heads, diffusion.label_shape) == (8, 8, (9, 768))
    assert diffusion.positions.num_embeddings == 2 + 1 + 9
    assert model.classifier[1].weight.shape == (768, 3 * 768)
    assert (schedule.num_train_timesteps, schedule.beta_start, schedule.beta_end) == (1000, 1e-4, 0.02)
    assert (model.config.num_inference_steps, schedule.prediction_type, schedule.sampler) == (100, "epsilon", "ddpm")


def test_paper_preset_learns(tiny_encoder, tmp_path):
    sizes = SMALL_HEADS | {"denoiser_size": 32}  # As wide as the encoder, as published.
    recipe = toy_recipe(tiny_encoder, tmp_path, preset="paper", model=sizes, max_steps=400, eval_steps=400)
    recipe.per_device_train_batch_size, recipe.learning_rate = 16, 3e-3
    for role, count, seed in [("train", 100, 1), ("validation", 8, 2), ("test", 20, 3)]:
        write_jsonl(tmp_path / f"{role}.jsonl", toy_documents(count, seed, sentences=1))
    scores = train_causality(recipe)["test"]
    assert scores["given_events"]["f1"] > 0.95 > scores["same_sentence_rule"]["f1"]

    # The classifier also sees the events' vectors, so its score alone would pass a denoiser that learnt nothing.
    pipe = pipeline("event-causality", model=recipe.output_dir)
    model, batch = pipe.model, pipe.collator(toy_documents(100, 4, sentences=1))
    with torch.no_grad():
        encoding = model.encode(*(batch[name] for name in ("input_ids", "attention_mask", "tokens", "events")))
        conditions = encoding.vectors(batch["events"][batch["pairs"], 0])
        gold = labels.represent_sentences(model.encoder, **batch["sentence_inputs"])
        torch.manual_seed(0)
        errors = model.diffusion.denoise_once(gold, conditions)[0]
        generated = model.diffusion.sample(conditions, model.config.num_inference_steps, seed=None)
    assert errors.mean() < 0.25
    assert (generated - gold).square().mean() < gold.square().mean()

    assert pipe(marked("The [storm] caused a [flood]."))["relations"][0]["directed"] is False
    with pytest.raises(InputError, match="does not find events"):
        pipe("The storm caused a flood.")


def test_paper_loss_is_the_sum_of_its_three_terms_and_each_falls(tiny_encoder):
    model, collator = build(tiny_encoder, "paper", denoiser_size=64)
    batch, seen = collator(toy_documents(4, 0)), {}
    denoise = model.diffusion.denoise_once

    def record(gold, conditions):
        seen.update(gold=gold, conditions=conditions, result=denoise(gold, conditions))
        return seen["result"]

    def terms():
        loss = model(**batch).loss
        errors, previous, steps = seen["result"]

        def classification(representation):
            logits = model.classifier(torch.cat([seen["conditions"].flatten(1), representation[:, 0]], dim=1))
            return torch.nn.functional.cross_entropy(logits, batch["labels"].clamp(max=1), reduction="none")

        parts = [classification(seen["gold"]), classification(previous) / steps, errors]
        torch.testing.assert_close(loss, sum(parts).mean())
        return loss, torch.stack([parts[0].mean(), (parts[1] * steps).mean(), errors.mean()])

    model.diffusion.denoise_once = record
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3)
    before = terms()[1]
    for _ in range(60):
        terms()[0].backward()
        optimizer.step()
        optimizer.zero_grad()
    assert seen["gold"].shape == (24, 9, 32)
    assert (terms()[1] < before * torch.tensor([0.5, 0.9, 0.7])).all()


def test_paper_inputs_are_five_sentences_an_event_and_the_label_sentence(tiny_encoder):
    _, collator = build(tiny_encoder, "paper")
    text = " ".join(f"{'[fire]' if n == 3 else '[power cut]' if n == 10 else 'a'} {n}." for n in range(14))
    document = marked(text, [(1, 0)])
    starts = [0, *(n + 2 for n, character in enumerate(document["text"][:-1]) if character == ".")]
    ends = [start - 1 for start in starts[1:]] + [len(document["text"])]
    document["sentences"] = [{"start": start, "end": end} for start, end in zip(starts, ends, strict=True)]
    batch, decode = collator([document]), collator.tokenizer.decode
    numbers = [int(word) for word in decode(batch["input_ids"][0]).split() if word.isdigit()]
    assert numbers == [1, 2, 3, 4, 5, 8, 9, 10, 11, 12]
    assert decode(batch["input_ids"][0, batch["tokens"][:, 1]]) == " fire power"
    sentence = batch["sentence_inputs"]
    assert decode(sentence["input_ids"][0]) == "<s> There is a causal relation between fire and power cut</s>"
    assert (
        decode(sentence["input_ids"][0, sentence["positions"][0]])
        == "<s> There is a causal relation between fire power"
    )


def test_a_context_that_is_too_long_keeps_both_events():
    context = pair_context([0, 1000, 2000], 10, 1900, reach=2, size=30)
    assert len(context) == 30 and {10, 1900} <= set(context)


def test_windows_cover_every_token_once_and_end_with_sentences_where_they_can():
    windows = document_windows([0, 4, 8, 30, 33], size=10, overlap=3)
    assert windows == [(0, 0, 8), (5, 8, 15), (12, 15, 22), (19, 22, 29), (26, 29, 33)]


def test_pairs_are_in_text_order_within_the_distance():
    events = [(9, 9), (0, 1), (4, 4)]
    assert candidate_pairs(events, None).tolist() == [[1, 2], [1, 0], [2, 0]]
    assert candidate_pairs(events, 4).tolist() == [[1, 2], [2, 0]]
    assert candidate_pairs(events, 3).tolist() == [[1, 2]]


def test_collator_labels(tiny_encoder):
    _, collator = build(tiny_encoder, "plain")
    document = marked("The [power cut] caused a [fire] and a [leak]. The storm.", [(0, 1), (2, 0), (1, 2), (2, 1)])
    document["sentences"] = [{"start": 0, "end": 39}, {"start": 40, "end": 50, "labelled": False}]
    batch = collator([document])
    assert batch["labels"].tolist() == [labels.FORWARD, labels.BACKWARD, labels.EITHER]
    assert batch["trigger_labels"].tolist() == [0, 1, 2, 0, 0, 1, 0, 0, 1, 0, -100, -100, -100]
    assert collator([{**document, "pairs": [[2, 0]]}])["pairs"].tolist() == [[0, 2]]


def test_kept_attention_is_the_encoders_own(tiny_encoder):
    model, collator = build(tiny_encoder, window_size=20, window_overlap=6)
    batch = collator(toy_documents(2, 0, sentences=4))
    encoding = model.eval().encode(*(batch[name] for name in ("input_ids", "attention_mask", "tokens", "events")))
    earlier, later = batch["events"][batch["pairs"], 0].unbind(1)
    kept = encoding.attention_between(earlier, later)
    maps = torch.cat(model.encoder(batch["input_ids"], batch["attention_mask"], output_attentions=True).attentions, 1)
    for row, first, second in zip(kept, earlier, later, strict=True):
        window, end = batch["tokens"][second, :2]
        start = end - (second - first)
        expected = torch.cat([maps[window, :, start, end], maps[window, :, end, start]]) if start > 0 else 0 * row
        torch.testing.assert_close(row, expected)
    assert 0 < kept.any(1).sum() < len(kept)


@pytest.mark.parametrize("text", ["Nothing.", "One [fire].", ""])
def test_a_document_without_pairs_still_trains_every_parameter(tiny_encoder, text):
    model, collator = build(tiny_encoder)
    model(**collator([marked(text)])).loss.backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in model.parameters())


def test_another_kind_of_encoder(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "fire", "caused", "a", "leak", "this", "that", "no"]
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(tmp_path)
    config = BertConfig(
        vocab_size=13, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    BertModel(config).save_pretrained(tmp_path)
    model, collator = build(tmp_path)
    batch = collator([marked("The [fire] caused a [leak].", [(0, 1)])])
    optimizer = torch.optim.AdamW(model.parameters(), 1e-2)
    for _ in range(20):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    assert model.eval()(**batch).logits.argmax(1).tolist() == [labels.FORWARD]


def test_adapter_and_whole_checkpoints_agree(toy_run, tmp_path):
    whole, adapter = (pipeline("event-causality", model=folder) for folder in (toy_run[0], f"{toy_run[0]}/adapter"))
    batch = whole.collator(toy_documents(3, 5))
    expected = whole.model(**batch).logits.softmax(-1)
    torch.testing.assert_close(adapter.model(**batch).logits.softmax(-1), expected, atol=0.01, rtol=0)
    adapter.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["adapter"] is None
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path)(**batch).logits, adapter.model(**batch).logits)
    direct = DiffusECIForEventCausality.from_pretrained(f"{toy_run[0]}/adapter", dtype=torch.bfloat16, threshold=0.7)
    assert (direct.dtype, direct.config.threshold) == (torch.bfloat16, 0.7)
    torch.testing.assert_close(direct(**batch).logits.softmax(-1), expected, atol=0.1, rtol=0)


def test_bad_settings_are_refused(tiny_encoder):
    with pytest.raises(InputError, match="Unknown model settings .'widow_size'"):
        build(tiny_encoder, widow_size=3)
    with pytest.raises(InputError, match="reads at most 64 tokens"):
        build(tiny_encoder, window_size=128)
    with pytest.raises(InputError, match="context must be one of"):
        DiffusECIConfig(context="sentence")
    with pytest.raises(InputError, match="not a whole|missing"):
        DiffusECIForEventCausality.from_pretrained(tiny_encoder)


def test_every_label_sentence_gives_nine_vectors(tiny_encoder):
    sentences = [(template, ["{power} cut", "+x"]) for pair in labels.LABEL_SENTENCES.values() for template in pair]
    encoded = labels.encode_label_sentences(sentences, AutoTokenizer.from_pretrained(tiny_encoder), 512)
    assert encoded["positions"].shape == (10, 9) and (encoded["positions"].diff() > 0).all()

"""What users of transformers expect of DiffusECI."""

import pickle
import shutil

import pytest
import torch
from test_diffuseci import build
from toy_causality import SMALL_HEADS, marked, toy_documents
from transformers import AutoConfig, AutoModel, AutoTokenizer, Trainer, TrainingArguments, pipeline

from hf_eventdiff import DiffusECIConfig, DiffusECIForEventCausality, InputError
from hf_eventdiff.models import encoders
from hf_eventdiff.models.diffuseci import adapters
from hf_eventdiff.models.diffuseci.labels import FORWARD

DOCUMENTS = toy_documents(4, 0)
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}


def take_steps(model, batch, steps=5):
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], 1e-2)
    for _ in range(steps):
        model.train()(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def assert_saved_as_it_is(model, folder, batch):
    saved = AutoModel.from_pretrained(folder)(**batch).logits
    torch.testing.assert_close(saved.softmax(-1), model.eval()(**batch).logits.softmax(-1), atol=5e-3, rtol=0)


@pytest.mark.parametrize("before", ["nothing", "lora", "merged lora", "whole encoder", "loaded adapter"])
def test_lora_is_saved_with_all_that_the_encoder_learnt_before(tiny_encoder, tmp_path, before):
    model, collator = build(tiny_encoder)
    batch = collator(DOCUMENTS)
    if before not in ("nothing", "whole encoder"):
        model.add_lora(4)
    take_steps(model, batch, 0 if before == "nothing" else 5)
    if before == "merged lora":
        model.merge_lora()
    if before == "loaded adapter":
        model.save_pretrained(tmp_path / "first")
        model = AutoModel.from_pretrained(tmp_path / "first")
    model.add_lora(2, 1)
    take_steps(model, batch, 2)
    model.save_pretrained(tmp_path)
    assert_saved_as_it_is(model, tmp_path, batch)
    assert (tmp_path / "adapter.safetensors").exists() == (before == "nothing") and model.config.adapter


def test_trainer_loads_the_best_adapter_at_the_end(tiny_encoder, tmp_path):
    model, collator = build(tiny_encoder)
    model.add_lora(4)
    # The highest loss counts as the best, so that an early checkpoint wins.
    best = {"load_best_model_at_end": True, "metric_for_best_model": "loss", "greater_is_better": True}
    steps = {"eval_strategy": "steps", "eval_steps": 2, "save_steps": 2, "max_steps": 8, "learning_rate": 1e-2}
    options = {"remove_unused_columns": False, "label_names": ["labels"], "prediction_loss_only": True}
    arguments = TrainingArguments(str(tmp_path), use_cpu=True, disable_tqdm=True, **best, **steps, **options)
    trainer = Trainer(model, arguments, collator, DOCUMENTS, DOCUMENTS)
    trainer.train()
    assert trainer.state.best_global_step < 8
    assert_saved_as_it_is(model, trainer.state.best_model_checkpoint, collator(DOCUMENTS))


def test_a_tokenizers_output_is_enough(toy_run):
    model, tokenizer = AutoModel.from_pretrained(toy_run[0]), AutoTokenizer.from_pretrained(toy_run[0])
    inputs = tokenizer([" the storm caused a flood.", " the fire."], padding=True, return_tensors="pt")
    output = model(**inputs)
    rows, positions = output.events.T
    assert tokenizer.decode(inputs["input_ids"][rows, positions]) == " storm flood fire"
    assert output.pairs.tolist() == [[0, 1]] and output.logits.argmax(-1).tolist() == [FORWARD]
    assert torch.equal(model(**inputs, return_dict=False)[0], output.logits)
    assert model.get_input_embeddings().num_embeddings == len(tokenizer)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_gradient_checkpointing_gives_the_same_gradients(tiny_encoder, preset):
    gradients, passes = [], []
    for checkpointing in (False, True):
        model, collator = build(tiny_encoder, preset)
        model.add_lora(4)
        if checkpointing:
            model.gradient_checkpointing_enable()
        passes.append([])
        model.encoder.encoder.layer[0].attention.register_forward_pre_hook(lambda *_: passes[-1].append(1))
        model(**collator(DOCUMENTS[:1])).loss.backward()
        gradients.append([weight.grad for weight in model.parameters() if weight.requires_grad])
    torch.testing.assert_close(*gradients)
    assert len(passes[1]) > len(passes[0])


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_sdpa_gives_the_same_scores(tiny_encoder, tmp_path, preset):
    model, collator = build(tiny_encoder, preset, num_inference_steps=2)
    model.save_pretrained(tmp_path)
    batch = collator(DOCUMENTS[:1])
    eager, sdpa = (AutoModel.from_pretrained(tmp_path, attn_implementation=kind) for kind in ("eager", "sdpa"))
    torch.testing.assert_close(sdpa(**batch).logits, eager(**batch).logits, atol=1e-4, rtol=0)
    sdpa.set_attn_implementation("sdpa")
    torch.testing.assert_close(sdpa(**batch).logits, eager(**batch).logits, atol=1e-4, rtol=0)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_new_model_does_not_read_padding(tiny_encoder, preset):
    model, _ = build(tiny_encoder, preset)
    ids = torch.tensor([[0, 7, 8, 2, 1, 1]])
    padded = model.eval().encoder(ids, attention_mask=ids != 1).last_hidden_state
    torch.testing.assert_close(padded[:, :4], model.encoder(ids[:, :4]).last_hidden_state)


def save_encoder(tiny_encoder, folder, kind, **settings):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    tokenizer.save_pretrained(folder)
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2}
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **ids, **settings)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("kind", ["modernbert", "electra", "albert"])
def test_other_encoders_learn_and_load_as_adapters(tiny_encoder, tmp_path, kind):
    narrow = {} if kind == "modernbert" else {"embedding_size": 16}
    encoder = save_encoder(tiny_encoder, tmp_path / "encoder", kind, **TINY, **narrow)
    model, collator = build(encoder, report_fields=["phrase"], event_types=["weather"])
    model.add_lora(4, 1)
    batch = collator([marked("The [fire] caused a [leak].", [(0, 1)])])
    take_steps(model, batch, 25)
    model.save_pretrained(tmp_path / "model")
    assert_saved_as_it_is(model, tmp_path / "model", batch)
    assert len(pipeline("event-causality", model=str(tmp_path / "model"))("The fire caused a leak.")["relations"]) == 1


def test_a_model_that_is_no_encoder_is_refused_by_name(tiny_encoder, tmp_path):
    with pytest.raises(InputError, match="is a t5 model"):
        build(save_encoder(tiny_encoder, tmp_path, "t5", d_model=8, d_ff=8, num_layers=1, num_heads=1))


def test_every_download_gets_the_hub_arguments(tiny_encoder, tmp_path, monkeypatch):
    shutil.copytree(tiny_encoder, tmp_path / "encoder/inner")
    hub, calls = {"token": "secret", "cache_dir": str(tmp_path / "cache"), "local_files_only": True}, []

    def record(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, **kwargs: calls.append(kwargs) or original(*args, **kwargs))

    record(encoders.AutoModel, "from_pretrained")
    record(encoders.AutoTokenizer, "from_pretrained")
    record(adapters, "cached_file")
    model = DiffusECIForEventCausality.from_encoder(tmp_path / "encoder", subfolder="inner", **hub, **SMALL_HEADS)
    model.add_lora(2)
    model.save_pretrained(tmp_path / "model/nested")
    loaded = DiffusECIForEventCausality.from_pretrained(tmp_path / "model", subfolder="nested", **hub)
    pipeline("event-causality", model=loaded)
    pipeline("event-causality", model=loaded, tokenizer=str(tiny_encoder))
    assert len(calls) == 7 and all(hub.items() <= call.items() for call in calls)
    assert "secret" not in (tmp_path / "model/nested/config.json").read_text() and b"secret" not in pickle.dumps(
        loaded
    )


def test_the_default_preset_is_the_bundled_models():
    bundled = DiffusECIConfig.from_pretrained("causality-en").to_dict()
    preset = DiffusECIConfig.from_preset("default").to_dict()
    learnt = {"adapter", "report_fields", "event_types", "threshold"}
    names = [name for name in DiffusECIConfig.__annotations__ if name not in learnt and not name.startswith("encoder")]
    assert {name: bundled[name] for name in names} == {name: preset[name] for name in names}

"""A tiny encoder, and a made-up language whose causal links it can learn in seconds."""

import json
import random
import re

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

from hf_eventdiff.training.causality import CausalityRecipe

EVENTS = ["storm", "flood", "fire", "crash", "strike", "delay", "leak", "power cut"]
# Each wording, with the cause and effect among its two events.
WORDINGS = {"The {} caused a {}.": (0, 1), "The {} was due to a {}.": (1, 0), "The {} and a {} were seen.": None}
SMALL_HEADS = {"pair_size": 32, "denoiser_size": 16, "denoiser_layers": 1, "denoiser_heads": 2, "window_size": 64}


def marked(text, links=()):
    """A document from a text whose events are in [brackets]."""
    events = [
        {"start": match.start() - 2 * number, "end": match.end() - 2 * number - 2}
        for number, match in enumerate(re.finditer(r"\[.*?\]", text))
    ]
    relations = [{"cause": cause, "effect": effect} for cause, effect in links]
    return {"text": re.sub(r"[][]", "", text), "events": events, "relations": relations}


def toy_documents(count, seed, sentences=2):
    rng, documents = random.Random(seed), []
    for _ in range(count):
        chosen = rng.choices(list(WORDINGS.items()), k=sentences)
        text = " ".join(wording.format(*(f"[{name}]" for name in rng.sample(EVENTS, 2))) for wording, _ in chosen)
        documents.append(
            marked(text, [(2 * n + link[0], 2 * n + link[1]) for n, (_, link) in enumerate(chosen) if link])
        )
    return documents


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)


def save_tiny_encoder(folder):
    trainer = ByteLevelBPETokenizer()
    texts = [" " + document["text"] for document in toy_documents(50, 0)]
    texts += [" There is a no causal relation between from to this that ."] * 2
    trainer.train_from_iterator(
        texts, 400, show_progress=False, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    )
    learnt = json.loads(trainer.to_str())["model"]
    tokenizer = RobertaTokenizer(learnt["vocab"], [tuple(merge) for merge in learnt["merges"]], model_max_length=64)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=66,
        initializer_range=0.1,
    )
    RobertaModel(config).save_pretrained(folder)
    return str(folder)


def toy_settings(encoder, folder, **changes):
    return {
        "output_dir": str(folder / "model"),
        "train": [write_jsonl(folder / "train.jsonl", toy_documents(100, 1))],
        "validation": [write_jsonl(folder / "validation.jsonl", toy_documents(20, 2))],
        "test": [write_jsonl(folder / "test.jsonl", toy_documents(20, 3))],
        "encoder": encoder,
        "model": {**SMALL_HEADS, "window_overlap": 12},
        "lora_rank": None,
        "lora_layers": None,
        "learning_rate": 5e-3,
        "per_device_train_batch_size": 8,
        "eval_steps": 50,
        "use_cpu": True,
        **changes,
    }


def toy_recipe(encoder, folder, **changes):
    return CausalityRecipe(**toy_settings(encoder, folder, **changes))

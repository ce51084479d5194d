"""`transformers.Trainer`, unchanged, with our collators."""

import pytest
from datasets import Dataset
from toy_causality import SMALL_HEADS, toy_documents
from toy_graphs import SMALL_MODEL, toy_graphs, typed
from transformers import AutoTokenizer, Trainer, TrainingArguments, pipeline, set_seed

from hf_eventdiff import (
    DEGMCollator,
    DEGMConfig,
    DEGMForSchemaGeneration,
    DiffusECICollator,
    DiffusECIForEventCausality,
    InputError,
)
from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.pipelines.evaluation import evaluate_causality

TYPES = ["quake", "collapse", "injury", "rescue", "storm", "flood", "evacuation", "rumour"]
OPTIONS = {"remove_unused_columns": False, "label_names": ["labels"], "prediction_loss_only": True}


def fit(folder, model, collator, training, held_out, **options):
    """Train and save, and return the share of the held-out loss that is left."""
    options = {**OPTIONS, "use_cpu": True, "disable_tqdm": True, "save_strategy": "no", **options}
    trainer = Trainer(model, TrainingArguments(str(folder), **options), collator, training, held_out)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    trainer.save_model()
    return trainer.evaluate()["eval_loss"] / before


def test_trainer_teaches_diffuseci(tiny_encoder, tmp_path):
    set_seed(0)
    model = DiffusECIForEventCausality.from_encoder(tiny_encoder, window_overlap=12, **SMALL_HEADS)
    collator = DiffusECICollator(AutoTokenizer.from_pretrained(tiny_encoder), model.config)
    training, held_out = Dataset.from_list(toy_documents(100, 1, sentences=1)), toy_documents(20, 2, sentences=1)
    assert fit(tmp_path, model, collator, training, held_out, max_steps=100, learning_rate=5e-3) < 0.3
    scores = evaluate_causality(pipeline("event-causality", model=str(tmp_path)), held_out)
    assert scores["raw_text"]["directed_f1"] > 0.9 > scores["same_sentence_rule"]["directed_f1"]


def test_trainer_teaches_degm(tmp_path):
    set_seed(0)
    model = DEGMForSchemaGeneration(DEGMConfig(event_types=TYPES, max_events=6, **SMALL_MODEL))
    training, held_out = Dataset.from_list(list(map(to_record, toy_graphs(64)))), toy_graphs(32, seed=1)
    options = {"max_steps": 150, "learning_rate": 1e-2, "per_device_train_batch_size": 16}
    assert fit(tmp_path, model, DEGMCollator(model.config), training, held_out, **options) < 0.5
    assert pipeline("event-schema", model=str(tmp_path))(typed(("storm", "flood")))[0]["type"] == "evacuation"


def test_the_collator_says_which_trainer_option_emptied_its_records(tmp_path):
    model = DEGMForSchemaGeneration(DEGMConfig(event_types=TYPES, **SMALL_MODEL))
    records = list(map(to_record, toy_graphs(4)))
    with pytest.raises(InputError, match="remove_unused_columns=False"):
        fit(tmp_path, model, DEGMCollator(model.config), records, records, remove_unused_columns=True)

"""Training DiffusECI: data, model, loop, threshold, saved folder."""

import logging
import math
import random
from dataclasses import asdict, dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.utils import set_seed

from ..data.documents import Document
from ..data.sources import load_labelled
from ..errors import InputError
from ..hub.model_cards import read_object, write_model_card
from ..io.writing import write_json
from ..metrics.causality import fit_threshold
from ..metrics.incidents import MIN_TYPE_COUNT, common_types
from ..models.diffuseci import DiffusECICollator, DiffusECIConfig, DiffusECIForEventCausality
from ..models.diffuseci.collator import CausalityExample
from ..pipelines import EventCausalityPipeline
from ..pipelines.evaluation import evaluate_causality, predict
from ..processes import keeping_global_state, on_main_process
from .arguments import LoopArguments, Settings
from .augmentation import as_reports, in_pieces, labelled_sentences_only
from .loop import RESULTS_NAME, make_accelerator, refuse_finished_run, train
from .provenance import describe_environment, hash_records
from .report_fields import fit_report_threshold, labelled_fields, links_every_mention, with_missing_fields

logger = logging.getLogger(__name__)

# Low enough to rank nearly every link, and high enough to keep validation quick.
LOWEST_RANKED_SCORE = 0.005
HELD_OUT_SHARE = 0.2
# Gradients are kept for a whole example, so longer documents train in pieces.
MOST_CHARACTERS = 12_000


@dataclass(kw_only=True)
class DataSource(Settings):
    """One entry of `train`, `validation` or `test`. A bare name stands for `{source: name}`.

    Args:
        source: A corpus, a file or a folder.
        split: The corpus's split. Defaults to the name of the list that the entry is in.
        protocol: The corpus's protocol. Defaults to the recipe's.
        style: The annotation style to train on it.
        weight: The weight of its pairs in the loss.
        repeat: How often an epoch holds each of its documents.
        share: The share of its documents that an epoch holds, drawn anew each time.
        without_domains: Leave out the documents with one of these in `domain`.
        labelled_sentences_only: Leave out the sentences that nobody labelled.
        by_sentence: Make each sentence a document, which leaves out the pairs that cross one.
        unlinked_share: The share of the documents without a link that each repeat holds, a different part each time.
        joined_share: The share of its documents that each epoch joins to others, to stand for whole reports.
    """

    source: str
    split: str | None = None
    protocol: str | None = None
    style: int = 0
    weight: float = 1.0
    repeat: int = 1
    share: float = 1.0
    without_domains: list[str] = field(default_factory=list)
    labelled_sentences_only: bool = False
    joined_share: float = 0.0
    by_sentence: bool = False
    unlinked_share: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("share", "unlinked_share", "joined_share"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, got {getattr(self, name)}.")

    def as_read(self, documents: list[Document]) -> list[Document]:
        """The parts of the documents that the model reads."""
        documents = [document for document in documents if document.get("domain") not in self.without_domains]
        if self.labelled_sentences_only:
            documents = [labelled_sentences_only(document) for document in documents]
        if self.by_sentence:
            documents = [piece for whole in documents for piece in in_pieces(whole, 0) if len(piece["events"]) > 1]
        return documents


Sources = list[tuple[DataSource, list[Document]]]


@dataclass(kw_only=True)
class CausalityRecipe(LoopArguments):
    """Train DiffusECI. docs/training.md describes every setting.

    Args:
        train: The training data, as a list of `DataSource`.
        validation: The data that picks the checkpoint and the threshold. With none, part of `train` is held out.
        held_out_share: The size of that part. With 0, the last weights are kept, and `model` gives the `threshold`.
        calibration: Other data that sets the threshold instead, once, at the end. Its split defaults to `validation`.
        test: Data to score once, at the end.
        protocol: The corpora's protocol.
        fold: The corpora's fold.
        data_dir: The folder that holds the corpora.
        start_from: A trained model to go on from, instead of a bare encoder and a preset. If it is an adapter with
            this recipe's `lora_rank` and `lora_layers`, that adapter trains on.
        first_stage: Changes to these settings for a run that comes before, and that this one starts from. It may
            have a first stage too.
        encoder: A RoBERTa-like encoder.
        encoder_revision: Its commit.
        encoder_settings: Changes to its config.
        preset: "default", "plain" or "paper".
        model: Changes to the preset: fields of `DiffusECIConfig`. A `threshold` here is kept, and none is fitted.
        min_type_count: How often `train` must give a type for the model to learn its name.
        lora_rank: The rank of LoRA, or null to train the whole encoder.
        lora_layers: The number of top blocks that get LoRA, or null for all.
        freeze_encoder: Train the heads alone.
        cache_dir: A folder for the output of the blocks that do not train. Epochs and runs share it.
    """

    train: list[Any]
    validation: list[Any] = field(default_factory=list)
    calibration: list[Any] = field(default_factory=list)
    test: list[Any] = field(default_factory=list)
    held_out_share: float = HELD_OUT_SHARE
    protocol: str | None = None
    fold: int = 0
    data_dir: str | None = None
    start_from: str | None = None
    first_stage: dict = field(default_factory=dict)
    encoder: str = "FacebookAI/roberta-base"
    encoder_revision: str | None = None
    encoder_settings: dict = field(default_factory=dict)
    preset: str = "default"
    model: dict = field(default_factory=dict)
    min_type_count: int = MIN_TYPE_COUNT
    lora_rank: int | None = 16
    lora_layers: int | None = 8
    freeze_encoder: bool = False
    cache_dir: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.held_out_share <= 0.5:
            raise InputError(f"held_out_share must be from 0 to 0.5, got {self.held_out_share}.")
        if not (self.held_out_share or self.validation or self.calibration or self.keeps_threshold):
            raise InputError(
                "With held_out_share 0, no data is left to fit a threshold on. Give one, as in "
                "`model: {threshold: 0.3}`."
            )
        if self.calibration and self.keeps_threshold:
            raise InputError("`calibration` fits the threshold, and `model` gives one. Leave out one of the two.")

    @property
    def keeps_threshold(self) -> bool:
        return "threshold" in self.model

    def first_stage_recipe(self) -> "CausalityRecipe":
        settings: dict[str, Any] = asdict(self) | {"first_stage": {}, "calibration": [], "test": []}
        settings["output_dir"] = f"{self.output_dir}/first-stage"
        return self.from_dict(settings | self.first_stage, "first_stage")

    def sources(self, role: str) -> list[DataSource]:
        entries = [{"source": entry} if isinstance(entry, str) else entry for entry in getattr(self, role)]
        return [DataSource.from_dict(entry, f"{role}, entry {number}") for number, entry in enumerate(entries, 1)]

    def load(self, role: str) -> Sources:
        sources, split = self.sources(role), "validation" if role == "calibration" else role
        loaded = (
            load_labelled(item.source, item.split or split, item.protocol or self.protocol, self.fold, self.data_dir)
            for item in sources
        )
        return [(item, item.as_read(documents)) for item, documents in zip(sources, loaded, strict=True)]


@dataclass
class FittedModel:
    """A model that has been trained and not yet saved, with its `documents` by role and the `results` so far."""

    pipe: EventCausalityPipeline
    documents: dict[str, list[Document]]
    results: dict[str, Any]


@keeping_global_state()
def train_causality(recipe: CausalityRecipe) -> dict[str, Any]:
    """Run a recipe. `output_dir` then holds a model that `pipeline` loads, its card, `adapter/` and results."""
    refuse_finished_run(Path(recipe.output_dir))
    return _train(recipe, make_accelerator(recipe))


def _train(recipe: CausalityRecipe, accelerator: Accelerator) -> dict[str, Any]:
    output = Path(recipe.output_dir)
    fitted = fit_causality(recipe, accelerator)
    pipe, documents, results = fitted.pipe, fitted.documents, fitted.results

    def save() -> None:
        nonlocal results
        if pipe.model.config.adapter:
            if pipe.model.has_pretrained_encoder:  # Otherwise it would be a second copy of the whole model.
                pipe.model.save_pretrained(output / "adapter")
            pipe.model.merge_lora()
        pipe.save_pretrained(output)
        results |= {
            role: evaluate_causality(pipe, documents[role]) for role in ("validation", "test") if documents[role]
        }
        write_model_card(output, results)
        write_json(output / RESULTS_NAME, results)
        logger.info("Saved the model and %s in %s.", RESULTS_NAME, output)

    on_main_process(accelerator, save)
    return results


def fit_causality(recipe: CausalityRecipe, accelerator: Accelerator) -> FittedModel:
    """Train, or resume from the checkpoint in `output_dir`, and fit the threshold. Test data is only loaded."""
    environment = describe_environment()
    start, first_stage = _start(recipe, accelerator)
    with accelerator.main_process_first():
        data = {role: recipe.load(role) for role in ("train", "validation", "calibration", "test")}
    if not data["validation"] and recipe.held_out_share:
        data["train"], data["validation"] = _hold_out(data["train"], recipe.held_out_share, recipe.seed)
    documents = {role: [document for _, some in sources for document in some] for role, sources in data.items()}
    for role in ("train", "validation", "calibration"):
        if (data[role] or role == "train") and not any(document["relations"] for document in documents[role]):
            raise InputError(f"The {role} data holds no causal link, so there is nothing to learn or to select by.")

    set_seed(recipe.seed)
    model = _initial_model(recipe, start, 1 + max(source.style for source, _ in data["train"]), documents["train"])
    tokenizer = model.load_tokenizer()
    if start and model.config.event_types:
        model.add_event_types(common_types(documents["train"], recipe.min_type_count), tokenizer)
    pipe = EventCausalityPipeline(model.to(accelerator.device), tokenizer, device=accelerator.device)
    if start and model.config.report_fields:
        data["train"] = [(source, with_missing_fields(pipe, some)) for source, some in data["train"]]
    if recipe.freeze_encoder:
        model.add_lora(rank=0)
    elif recipe.lora_rank and not model.config.adapter:
        model.add_lora(recipe.lora_rank, recipe.lora_layers)
    if recipe.cache_dir:
        model.cache_frozen_blocks(recipe.cache_dir)
    collator = pipe.collator

    def examples_of(epoch: int) -> list[CausalityExample]:
        rng = random.Random(f"{recipe.seed} {epoch}")
        return [example for source, some in data["train"] for example in _examples(collator, source, some, rng)]

    examples = examples_of(0)
    if model.config.standardize_vectors and not start:
        model.fit_standardization(collator([one]) for one in random.Random(0).sample(examples, len(examples)))

    # The incident scorer knows phrases and repeated mentions, so it can judge from raw text, as users run a model.
    judged = documents["validation"] or documents["calibration"]
    from_raw_text = model.config.predicts("same") and "phrase" in labelled_fields(judged)

    def validate(role: str = "validation") -> dict[str, float]:
        if from_raw_text:
            return fit_report_threshold(pipe, documents[role])
        predictions = predict(pipe, documents[role], threshold=LOWEST_RANKED_SCORE)
        return fit_threshold(predictions, documents[role], model.config.language)

    progress = train(
        accelerator,
        model,
        examples,
        collator,
        validate if documents["validation"] else None,
        "f1" if from_raw_text else "average_precision",
        recipe,
        hash_records([documents["train"], documents["validation"]]),
        renew=examples_of if any(source.joined_share or source.share < 1 for source, _ in data["train"]) else None,
        size_of=lambda example: len(example.tokens.input_ids),
    )
    if documents["calibration"]:
        model.config.threshold = validate("calibration")["threshold"]
    elif not recipe.keeps_threshold:  # Again in float32, as users run it, unless it already was.
        model.config.threshold = (progress["best"] if accelerator.mixed_precision == "no" else validate())["threshold"]
    results = {
        "recipe": recipe.portable(),
        "environment": environment | {"processes": accelerator.num_processes},
        "documents": {role: len(some) for role, some in documents.items()},
        "training": progress,
        "threshold": model.config.threshold,
    }
    return FittedModel(pipe, documents, results | first_stage)


def _start(recipe: CausalityRecipe, accelerator: Accelerator) -> tuple[str | None, dict[str, Any]]:
    """The model to start from. A first stage is trained unless it is finished, and also gives its results."""
    if not recipe.first_stage:
        return recipe.start_from, {}
    first = recipe.first_stage_recipe()
    folder = Path(first.output_dir)
    if not (folder / RESULTS_NAME).exists():
        _train(first, accelerator)
        accelerator.free_memory()
    results, settings = read_object(folder / RESULTS_NAME), first.portable()
    if changed := sorted(name for name, value in results["recipe"].items() if settings.get(name) != value):
        raise InputError(f"{folder} is from a run that differs in {', '.join(changed)}. Choose another output folder.")
    start = folder / "adapter" if (folder / "adapter").exists() else folder
    kept = ("environment", "documents", "training", "first_stage")
    return str(start), {"first_stage": {name: results[name] for name in kept if name in results}}


def _initial_model(
    recipe: CausalityRecipe, start: str | None, num_styles: int, documents: list[Document]
) -> DiffusECIForEventCausality:
    settings = dict(recipe.model)
    if "same" in labelled_fields(documents):
        settings.setdefault("links_every_mention", links_every_mention(documents))
    if not start:
        settings.setdefault("num_annotation_styles", num_styles)
        if DiffusECIConfig.from_preset(recipe.preset, **recipe.model).context == "document":
            settings.setdefault("report_fields", labelled_fields(documents) or None)
        if "phrase" in (settings.get("report_fields") or ()):
            settings.setdefault("event_types", common_types(documents, recipe.min_type_count) or None)
        return DiffusECIForEventCausality.from_encoder(
            recipe.encoder, recipe.encoder_revision, recipe.preset, recipe.encoder_settings, **settings
        )
    DiffusECIConfig.from_preset(recipe.preset, **recipe.model)  # Refuses unknown settings.
    saved = DiffusECIConfig.from_pretrained(start)
    lora = {"rank": recipe.lora_rank, "num_layers": recipe.lora_layers}
    new_graph_layers = 0 if saved.graph_layers else settings.pop("graph_layers", 0)
    model = DiffusECIForEventCausality.from_pretrained(start, is_trainable=saved.adapter == lora, **settings)
    if new_graph_layers:
        model.add_graph_denoiser(new_graph_layers)
    if num_styles > model.config.num_annotation_styles:
        raise InputError(f"{start} has only {model.config.num_annotation_styles} annotation styles.")
    return model


def _hold_out(sources: Sources, share: float, seed: int) -> tuple[Sources, Sources]:
    """Split off a share of the documents with links, and of those without. Copies of a text stay together."""
    documents = [document for source, some in sources if source.style == 0 for document in some]
    linked = sorted({document["text"] for document in documents if document["relations"]})
    others = sorted({document["text"] for document in documents}.difference(linked))
    if len(linked) < 2:
        raise InputError(
            f"Only {len(linked)} of the documents have a causal link. Training needs one to learn from and one to "
            "validate on, and dozens to do well."
        )
    rng = random.Random(seed)
    held = {
        *rng.sample(linked, math.ceil(share * len(linked))),
        *rng.sample(others, int(share * len(others))),
    }
    logger.info("Holding out %d of %d texts for validation.", len(held), len(linked) + len(others))
    training, validation = (
        [(source, [document for document in some if (document["text"] in held) == side]) for source, some in sources]
        for side in (False, True)
    )
    return training, validation


def _examples(
    collator: DiffusECICollator, source: DataSource, documents: list[Document], rng: random.Random
) -> list[CausalityExample]:
    if collator.config.context == "document":
        documents = [piece for document in documents for piece in in_pieces(document, MOST_CHARACTERS)]
    if source.share < 1:
        documents = rng.sample(documents, round(source.share * len(documents)))
    if source.joined_share:
        documents = as_reports(documents, source.joined_share, rng)

    def prepare(some: list[Document]) -> list[CausalityExample]:
        return [example for document in some for example in collator.examples(document, source.style, source.weight)]

    examples = prepare(documents) * source.repeat
    if source.unlinked_share < 1:
        linked = [example for example in examples if any(example.labels)]
        unlinked = [example for example in prepare(documents) if not any(example.labels)]
        random.Random(0).shuffle(unlinked)
        examples = linked + list(islice(cycle(unlinked), round(source.unlinked_share * source.repeat * len(unlinked))))
    return examples

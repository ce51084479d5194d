"""The DiffusECI model."""

import copy
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn
from torch.nn import functional as F
from transformers import AutoModel, PreTrainedModel, PreTrainedTokenizerBase, initialization
from transformers.utils import ModelOutput, can_return_tuple

from ...errors import InputError
from .. import encoders
from ..base import EventDiffModel
from ..bundled import resolve_model
from ..layers import feed_forward
from . import adapters
from .configuration import DiffusECIConfig
from .document_reader import PAIRS_PER_PASS, DocumentReader
from .encoding import DOCUMENT, Encoding, tokens_of_rows
from .frozen_blocks import FrozenBlockCache
from .graph_denoiser import GraphDenoiser
from .int8 import is_quantized, quantize_encoder
from .label_diffusion import LabelDiffusion
from .label_regression import FeedForwardRegression, TransformerRegression
from .labels import (
    FORWARD,
    NO_LINK,
    NUM_LABEL_VECTORS,
    class_representations,
    of_style,
    only_possible,
    pair_loss,
    represent_sentences,
)
from .pair_reader import PairReader, PairReading
from .report_heads import ReportHeads
from .standardization import Standardization
from .tagger import event_probability, pairs_within, tag_loss, with_false_events

STANDARDIZED_EVENTS = 2000
READERS: dict[str, type[DocumentReader | PairReader]] = {"document": DocumentReader, "pair": PairReader}
LABEL_GENERATORS: dict[str, type[LabelDiffusion | FeedForwardRegression]] = {
    "diffusion": LabelDiffusion,
    "transformer": TransformerRegression,
    "feed_forward": FeedForwardRegression,
}


@dataclass
class EventCausalityOutput(ModelOutput):
    """
    Attributes:
        loss: The training loss, if labels were given.
        logits: Shape `(pairs, classes)`: no link, earlier causes later and, with direction, later causes earlier.
        trigger_logits: Shape `(tokens, 3)`: outside, beginning and inside of an event.
        events: The row and position of each event, if the model had to find them.
        pairs: The two events that each row of `logits` is about, likewise.
    """

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    trigger_logits: torch.Tensor | None = None
    events: torch.Tensor | None = None
    pairs: torch.Tensor | None = None


class DiffusECIForEventCausality(EventDiffModel):
    """Scores causal links between events: an encoder, a reader of pairs, the denoiser and a classifier.

    Start a new model with `from_encoder`, feed it with `DiffusECICollator`, and predict with
    `pipeline("event-causality")`.
    """

    config_class = DiffusECIConfig
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    def __init__(self, config: DiffusECIConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.encoder = encoder if encoder is not None else AutoModel.from_config(config.encoder_config)
        if self.encoder.config._attn_implementation is None:
            # Nesting its config in ours cleared the choice, and without one transformers masks no padding.
            self.encoder.set_attn_implementation(config._attn_implementation)
        if hasattr(self.encoder, "pooler"):
            self.encoder.pooler = None
        hidden_size = self.encoder.config.hidden_size
        token_size = hidden_size * (2 if config.middle_layer else 1)
        self.reader = READERS[config.context](config, token_size)
        label_shape = (1, config.label_size) if config.label_size else (NUM_LABEL_VECTORS, hidden_size)
        if not config.label_events:
            self.register_buffer("class_representations", torch.empty(config.num_classes, *label_shape))
        generator, condition_shape = LABEL_GENERATORS.get(config.label_generator), self.reader.condition_shape
        self.diffusion = generator(config, condition_shape, label_shape) if generator else None
        num_features = condition_shape[0] * condition_shape[1] + (label_shape[1] if generator else 0)
        num_logits = config.num_annotation_styles * config.num_classes
        self.classifier = feed_forward(num_features, config.pair_size, num_logits, config.dropout)
        self.graph_denoiser = GraphDenoiser(config) if config.graph_layers else None
        self.report_heads = ReportHeads(config, token_size)
        self._hub_kwargs: dict[str, Any] = {}
        self._pretrained_encoder: list[int] | None = None
        self.post_init()

    def __getstate__(self) -> dict[str, Any]:
        # A pickled pipeline may be cached on disk, which is no place for a token.
        hub_kwargs = {name: value for name, value in self._hub_kwargs.items() if name != "token"}
        return super().__getstate__() | {"_hub_kwargs": hub_kwargs}

    @property
    def has_pretrained_encoder(self) -> bool:
        """Whether the encoder, but for LoRA, is still the one that the config names."""
        return encoders.fingerprint(self.encoder) == self._pretrained_encoder

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.encoder.set_input_embeddings(value)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Linear):
            initialization.normal_(module.weight, std=(3 * module.in_features) ** -0.5)
        elif module is self and not self.config.label_events:
            initialization.normal_(self.class_representations)

    @classmethod
    def from_encoder(
        cls,
        encoder_name_or_path: str | os.PathLike,
        revision: str | None = None,
        preset: str = "default",
        encoder_settings: dict[str, Any] | None = None,
        **settings: Any,
    ) -> Self:
        """An untrained model over a pretrained encoder.

        Args:
            encoder_name_or_path: A RoBERTa-like encoder with its tokenizer, on the Hub or in a folder.
            revision: The encoder's commit.
            preset: `"default"`, `"plain"` or `"paper"`.
            encoder_settings: Changes to the encoder's config, such as its dropout.
            settings: Changes to the preset: any field of `DiffusECIConfig`. Also `token`, `cache_dir`,
                `local_files_only`, `force_download` and `subfolder`, as in `from_pretrained`.
        """
        name = str(encoder_name_or_path)
        hub_kwargs = {key: settings.pop(key) for key in encoders.HUB_ARGUMENTS if key in settings}
        encoder = encoders.load_encoder(name, revision, **hub_kwargs, **encoder_settings or {})
        tokenizer = encoders.load_encoder_tokenizer(name, revision, **hub_kwargs)
        if encoder.config.is_encoder_decoder or None in (
            tokenizer.cls_token,
            tokenizer.sep_token,
            tokenizer.pad_token,
        ):
            raise InputError(f"{name} is a {encoder.config.model_type} model, not an encoder like BERT or RoBERTa.")
        limit = min(tokenizer.model_max_length, encoder.config.max_position_embeddings)
        if "window_size" not in settings and limit < DiffusECIConfig.from_preset(preset).window_size:
            settings = {"window_size": limit, "window_overlap": limit // 6, **settings}
        settings |= {
            "encoder_config": encoder.config,
            "encoder_name_or_path": name,
            "encoder_revision": revision,
            "encoder_subfolder": hub_kwargs.get("subfolder") or "",
        }
        config = DiffusECIConfig.from_preset(preset, **settings)
        if config.window_size > limit:
            raise InputError(f"window_size is {config.window_size}, but {name} reads at most {limit} tokens.")
        model = cls(config, encoder).eval()
        model._hub_kwargs, model._pretrained_encoder = hub_kwargs, encoders.fingerprint(encoder)
        if not config.label_events:
            model.class_representations.copy_(class_representations(encoder, tokenizer, config))
        if isinstance(model.reader, DocumentReader):
            model.reader.start_unlinked()
        if model.graph_denoiser:
            model.graph_denoiser.start_neutral()
        if config.event_types:
            model.add_event_types([], tokenizer)
        return model.train()

    @classmethod
    def from_pretrained(
        cls,
        pretrained_model_name_or_path: str | os.PathLike | None,
        *args: Any,
        is_trainable: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Load a whole checkpoint, or an adapter checkpoint, which is merged into a copy of its encoder.

        With `is_trainable`, as in PEFT, an adapter is not merged: it can train on, and be saved as an adapter again.
        """
        hub_kwargs = {key: kwargs[key] for key in encoders.HUB_ARGUMENTS if key in kwargs}
        if not isinstance(kwargs.get("config"), DiffusECIConfig):
            source = kwargs.pop("config", None) or pretrained_model_name_or_path
            config, rest = DiffusECIConfig.from_pretrained(source, return_unused_kwargs=True, **kwargs)
            kwargs = {**rest, **hub_kwargs, "config": config}
        config = kwargs["config"]
        if config.adapter is None:
            kwargs.setdefault("key_mapping", adapters.VERSION_1_NAMES)
            loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        else:
            source = str(resolve_model(pretrained_model_name_or_path))
            kwargs["config"], kwargs["state_dict"], lora = adapters.whole_checkpoint(
                source, config, merge=not is_trainable, **hub_kwargs
            )
            kwargs["config"].name_or_path = source
            loaded = super().from_pretrained(None, *args, **kwargs)
        model = loaded[0] if kwargs.get("output_loading_info") else loaded
        model._hub_kwargs = hub_kwargs
        if config.adapter and is_trainable:
            model._pretrained_encoder = encoders.fingerprint(model.encoder)
            model.add_lora(**config.adapter)
            model.encoder.load_state_dict(lora, strict=False)
        return loaded

    def load_tokenizer(self, name: str | os.PathLike | None = None) -> PreTrainedTokenizerBase:
        """The model's tokenizer or the one named, fetched with the token and cache that the model was."""
        if name is not None:
            return encoders.load_encoder_tokenizer(str(name), **self._hub_kwargs | {"revision": None, "subfolder": ""})
        return adapters.load_tokenizer(self.config, **self._hub_kwargs)

    def add_event_types(self, names: Sequence[str], tokenizer: PreTrainedTokenizerBase) -> None:
        """Let a model that predicts types choose from these names too."""
        if self.report_heads.types is None:
            raise InputError("This model predicts no types. Start one with event_types set.")
        self.config.event_types = list(dict.fromkeys([*self.config.event_types, *names]))
        self.report_heads.types.set_names(self.config.event_types, tokenizer)

    def add_graph_denoiser(self, num_layers: int) -> None:
        """Give a trained model an untrained graph denoiser, which changes no score until it has trained."""
        if not self.config.predict_direction or not isinstance(self.reader, DocumentReader):
            raise InputError('A graph denoiser needs context="document" and predict_direction.')
        self.config.graph_layers = num_layers
        self.graph_denoiser = GraphDenoiser(self.config).to(self.device, self.dtype)
        self.graph_denoiser.start_neutral()

    def add_lora(self, rank: int, num_layers: int | None = None) -> None:
        """Freeze the encoder and add LoRA to every linear layer of its top `num_layers` blocks (default: all).

        With `rank=0` the encoder is only frozen. LoRA that the model already has is folded in first.
        """
        self.merge_lora()
        self.config.adapter = {"rank": rank, "num_layers": num_layers}
        encoders.add_lora(self.encoder, rank, num_layers)

    def cache_frozen_blocks(self, folder: str | os.PathLike) -> None:
        """Keep the output of the encoder's frozen lower blocks in `folder`, for texts whose events are given.

        Those blocks then run once for each text, without dropout. It takes 1.5 kB a token and block in a base model.
        """
        trained = encoders.lowest_trained_block(self.encoder)
        if trained == 0 or not isinstance(self.reader, DocumentReader):
            raise InputError('Caching needs context="document", and LoRA on fewer than all of the blocks.')
        self.reader.frozen_blocks = FrozenBlockCache(self.encoder, trained, folder)

    @torch.no_grad()
    def fit_standardization(self, batches: Iterable[dict[str, Any]]) -> None:
        """With `standardize_vectors`, measure the events' vectors before training, on the first few batches."""
        standardization = getattr(self.reader, "standardization", None)
        if not isinstance(standardization, Standardization):
            raise InputError("This model does not have standardize_vectors set.")
        training = self.training
        vectors: list[torch.Tensor] = []
        self.eval()
        for batch in batches:
            inputs = {
                name: batch[name].to(self.device) for name in ("input_ids", "attention_mask", "tokens", "events")
            }
            vectors += self.encode(**inputs).vectors(inputs["events"][:, 0]).unbind()
            if len(vectors) >= STANDARDIZED_EVENTS:
                break
        self.train(training)
        if len(vectors) < 2:
            raise InputError(f"Standardising needs at least two events, and the batches hold {len(vectors)}.")
        standardization.fit(torch.stack(vectors))

    def merge_lora(self) -> None:
        """Fold LoRA into the encoder's weights."""
        encoders.merge_lora(self.encoder)
        self.config.adapter = None
        if isinstance(self.reader, DocumentReader):
            self.reader.frozen_blocks = None

    def quantize(self) -> Self:
        """Turn the encoder into int8, in place, to predict faster on a CPU. It can then not be trained or saved."""
        self.merge_lora()
        quantize_encoder(self.encoder)
        return self

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> None:
        """Save the whole model or, while it has LoRA over an unchanged encoder, only that and the heads."""
        if is_quantized(self.encoder):
            raise InputError("An int8 model cannot be saved. Save the float32 model, and quantize it after loading.")
        if self.config.adapter is None:
            # Otherwise transformers gives the weights the names that they were loaded under.
            super().save_pretrained(save_directory, *args, **kwargs | {"save_original_format": False})
            return
        if not self.has_pretrained_encoder:
            # Loading would put the adapter on the pretrained encoder, and lose what this one has learnt.
            whole = copy.deepcopy(self)
            whole.merge_lora()
            whole.save_pretrained(save_directory, *args, **kwargs | {"state_dict": None})
            return
        self._prepare_folder(Path(save_directory))
        self.config.architectures = [type(self).__name__]
        self.config.save_pretrained(save_directory)
        adapters.save_adapter(self.state_dict(), Path(save_directory))
        self._follow_umask(Path(save_directory), adapters.ADAPTER_WEIGHTS_NAME)
        if kwargs.pop("push_to_hub", False):
            self.push_to_hub(kwargs.pop("repo_id", Path(save_directory).name), **kwargs)

    @can_return_tuple
    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor | None = None,
        tokens: torch.Tensor | None = None,
        events: torch.Tensor | None = None,
        pairs: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        pair_styles: torch.Tensor | None = None,
        pair_weights: torch.Tensor | None = None,
        trigger_labels: torch.Tensor | None = None,
        token_styles: torch.Tensor | None = None,
        plain_words: torch.Tensor | None = None,
        report_labels: dict[str, torch.Tensor] | None = None,
        sentence_inputs: dict[str, torch.Tensor] | None = None,
        token_type_ids: torch.Tensor | None = None,
    ) -> EventCausalityOutput:
        """Score pairs. In evaluation mode the logits never depend on the labels.

        Given a tokenizer's output alone, the model finds the events of each row and scores their pairs. It then reads
        each row as one sentence and each token as a word, so the pipeline's results are better.

        Args:
            input_ids: The windows, shape `(windows, length)`.
            attention_mask: Their padding mask.
            tokens: The window, position in it, sentence, word and document of each token, shape `(tokens, 5)`.
            events: The first and last token of each event, shape `(events, 2)`.
            pairs: Indices into `events`, the earlier event first, shape `(pairs, 2)`.
            labels: The class of each pair.
            pair_styles: The annotation style of each pair. Defaults to 0.
            pair_weights: The weight of each pair's loss. Defaults to the mean.
            trigger_labels: The tag of each token, or -100.
            token_styles: The annotation style of each token. Defaults to 0.
            plain_words: Marks the first tokens of the words that lie in no event or phrase, for `false_events`.
            report_labels: The labels of `report_fields` and of the types.
            sentence_inputs: The gold label sentences, for training with `label_events`.
            token_type_ids: Not used. Some tokenizers return them.
        """
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        if tokens is None or events is None or pairs is None:
            return self._find_and_score(input_ids, attention_mask)
        encoding = self.encode(input_ids, attention_mask, tokens, events)
        trigger_logits = self.reader.tag(encoding, token_styles)
        styles = pairs.new_zeros(len(pairs)) if pair_styles is None else pair_styles
        if labels is None:
            return EventCausalityOutput(None, self.score(encoding, events, pairs, styles).logits, trigger_logits)

        num_pairs = len(pairs)
        weights = torch.ones(num_pairs, device=pairs.device) / num_pairs if pair_weights is None else pair_weights
        adds_false_events = self.training and self.config.false_events and num_pairs
        if adds_false_events and trigger_logits is not None and plain_words is not None:
            events, pairs = with_false_events(self.config, trigger_logits, plain_words, tokens, events, pairs)
            added = (0, len(pairs) - num_pairs)
            labels, styles = F.pad(labels, added, value=NO_LINK), F.pad(styles, added)
            weights = torch.cat([weights, weights.max().expand(added[1])])
        reading = self.reader(encoding, events, pairs, styles)
        losses, logits = self._pair_losses(reading, pairs, styles, labels, sentence_inputs)
        if self.graph_denoiser and num_pairs:
            documents = encoding.tokens[events[pairs[:, 0], 0], DOCUMENT]
            losses = losses + self.graph_denoiser.losses(reading, logits, pairs, styles, labels, documents)
        loss = (losses * weights).sum()
        if trigger_logits is not None and trigger_labels is not None:
            loss = loss + self.config.trigger_loss_weight * tag_loss(trigger_logits, trigger_labels)
        if report_labels and len(events):
            loss = loss + self.report_heads.loss(encoding, events, pairs, reading, report_labels)
        if not self.training:
            logits = self.score(encoding, events, pairs, styles).logits
        elif not num_pairs:
            # Distributed training needs a gradient for every parameter on every process.
            loss = loss + 0 * sum(weight.sum() for weight in self.parameters() if weight.requires_grad)
        return EventCausalityOutput(loss, logits[:num_pairs], trigger_logits)

    def encode(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        tokens: torch.Tensor,
        events: torch.Tensor,
        trigger_threshold: float | None = None,
    ) -> Encoding:
        """Run the encoder. With `trigger_threshold`, also prepare for events that are yet to be found."""
        return self.reader.encode(self.encoder, input_ids, attention_mask, tokens, events, trigger_threshold)

    def score(
        self,
        encoding: Encoding,
        events: torch.Tensor,
        pairs: torch.Tensor,
        styles: torch.Tensor | None = None,
        num_inference_steps: int | None = None,
        seed: int = 0,
        num_samples: int = 1,
        denoise: bool = True,
        possible: torch.Tensor | None = None,
    ) -> PairReading:
        """Read pairs, and correct their logits from `num_samples` label representations generated from noise.

        `possible` marks the classes that each pair may still have, given what a user knows.
        """
        steps = num_inference_steps or self.config.num_inference_steps
        styles = pairs.new_zeros(len(pairs)) if styles is None else styles
        reading = self.reader(encoding, events, pairs, styles)
        for some in reading.denoised.split(PAIRS_PER_PASS) if denoise and len(reading.denoised) else ():
            vectors, before = reading.describe(pairs[some], styles[some]), reading.logits[some]
            samples = [
                before + self._classify(vectors, self._generate(vectors, steps, seed + sample), styles[some])
                for sample in range(num_samples)
            ]
            mean = torch.stack(samples).log_softmax(-1).logsumexp(0) if num_samples > 1 else samples[0]
            reading.logits = reading.logits.index_copy(0, some, mean)
        possible = torch.ones_like(reading.logits, dtype=torch.bool) if possible is None else possible
        if self.graph_denoiser and denoise and len(pairs):
            reading.logits = self.graph_denoiser(reading, reading.logits, pairs, styles, possible)
        reading.logits = only_possible(reading.logits, possible)
        return reading

    def _find_and_score(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> EventCausalityOutput:
        if not isinstance(self.reader, DocumentReader):
            raise InputError("This model does not find events. Give it batches from DiffusECICollator.")
        tokens, threshold = tokens_of_rows(attention_mask), self.config.trigger_threshold
        encoding = self.encode(input_ids, attention_mask, tokens, tokens.new_empty(0, 2), threshold)
        trigger_logits = self.reader.tag(encoding)
        events = (event_probability(trigger_logits) >= threshold).nonzero().repeat(1, 2)
        pairs = pairs_within(events, tokens, self.config.max_pair_distance)
        logits = self.score(encoding, events, pairs).logits
        return EventCausalityOutput(None, logits, trigger_logits, tokens[events[:, 0], :2], pairs)

    def _pair_losses(
        self,
        reading: PairReading,
        pairs: torch.Tensor,
        styles: torch.Tensor,
        labels: torch.Tensor,
        sentence_inputs: dict[str, torch.Tensor] | None,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each pair's loss, and the logits that it was computed from."""
        kept = reading.denoised
        logits, extra = reading.logits, reading.logits.new_zeros(len(kept))
        if len(kept):
            conditions, styles, representations = reading.describe(pairs[kept], styles[kept]), styles[kept], None
            if self.diffusion:
                gold = self._gold_representations(labels, sentence_inputs)[kept]
                errors, previous, steps = self.diffusion.denoise_once(gold, conditions)
                extra = self.config.diffusion_loss_weight * errors  # L_diff
                if self.config.classifier_input == "gold":
                    representations = gold
                    intermediate = logits[kept] + self._classify(conditions, previous, styles)
                    extra = extra + pair_loss(intermediate, labels[kept]) / steps  # L_inter / t
                else:
                    representations = self._generate(conditions, self.config.num_inference_steps, seed=None)
            logits = logits.index_add(0, kept, self._classify(conditions, representations, styles))
        losses = torch.stack([pair_loss(some, labels) for some in [logits, *reading.looks]]).mean(0)  # L_ECI
        return losses.index_add(0, kept, extra), logits

    def _generate(self, conditions: torch.Tensor, steps: int, seed: int | None) -> torch.Tensor | None:
        return self.diffusion.sample(conditions, steps, seed) if self.diffusion else None

    def _classify(
        self, conditions: torch.Tensor, representations: torch.Tensor | None, styles: torch.Tensor
    ) -> torch.Tensor:
        features = conditions.flatten(1)
        if representations is not None:
            features = torch.cat([features, representations[:, 0].to(conditions.dtype)], dim=-1)
        return of_style(self.classifier(features), self.config.num_annotation_styles, styles).float()

    def _gold_representations(self, labels: torch.Tensor, sentence_inputs: dict[str, Any] | None) -> torch.Tensor:
        if not self.config.label_events:
            return self.class_representations[torch.where(labels < self.config.num_classes, labels, FORWARD)]
        if sentence_inputs is None:
            raise InputError("With label_events, labels must come with sentence_inputs. Use DiffusECICollator.")
        return represent_sentences(self.encoder, **sentence_inputs)

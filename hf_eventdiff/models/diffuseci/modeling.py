"""The DiffusECI model."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn
from torch.nn import functional as F
from transformers import AutoModel, PreTrainedModel, PreTrainedTokenizerBase, initialization
from transformers.utils import ModelOutput

from ...errors import InputError
from .. import encoders
from ..base import EventDiffModel
from . import adapters
from .configuration import DiffusECIConfig
from .encoding import Encoding, encode_windows
from .frozen_blocks import FrozenBlockCache
from .int8 import is_quantized, quantize_encoder
from .label_diffusion import LabelDiffusion
from .label_regression import FeedForwardRegression, TransformerRegression
from .labels import (
    CLASS_SENTENCES,
    FORWARD,
    IGNORED,
    MULTILINGUAL,
    NO_LINK,
    NUM_LABEL_VECTORS,
    NUM_TAGS,
    OUTSIDE,
    encode_label_sentences,
    link_probability,
    pair_loss,
)
from .pair_features import MirroredFilter, OfPairs, PairFeatures
from .related_pairs import RelatedPairs
from .standardization import Standardization

PAIRS_PER_PASS = 4096
# Early in training the filter drops nothing, and denoising every pair would take most of the time.
DENOISED_PAIRS_PER_EVENT = 4
STANDARDIZED_EVENTS = 2000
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
    """

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    trigger_logits: torch.Tensor | None = None


class DiffusECIForEventCausality(EventDiffModel):
    """Scores causal links between events, and with the default preset finds the events too.

    Start a new model with `from_encoder`, feed it with `DiffusECICollator`, and predict with
    `pipeline("event-causality")`.
    """

    config_class = DiffusECIConfig
    _supports_sdpa = True

    def __init__(self, config: DiffusECIConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.encoder = encoder if encoder is not None else AutoModel.from_config(config.encoder_config)
        if hasattr(self.encoder, "pooler"):
            self.encoder.pooler = None
        shape = self.encoder.config
        self.reads_documents = config.context == "document"
        num_logits = config.num_annotation_styles * config.num_classes
        token_size = shape.hidden_size * (2 if config.middle_layer else 1)
        condition_shape = (2, token_size)
        if self.reads_documents:
            self.encoder.set_attn_implementation("eager")  # The only kind that returns attention maps.
            self.trigger_head = nn.Linear(token_size, config.num_annotation_styles * NUM_TAGS)
            num_maps = shape.num_hidden_layers * shape.num_attention_heads
            self.pair_features = PairFeatures(config, token_size, num_maps)
            self.pair_filter = (
                MirroredFilter(config)
                if config.mirrored_pairs
                else _feed_forward(config.pair_size, config, num_logits)
            )
            condition_shape = (1, config.pair_size)
        self.standardization = Standardization(token_size) if config.standardize_vectors else nn.Identity()
        self.related_pairs = RelatedPairs(config) if config.related_pairs else None
        self.frozen_blocks: FrozenBlockCache | None = None
        label_shape = (1, config.label_size) if config.label_size else (NUM_LABEL_VECTORS, shape.hidden_size)
        if not config.label_events:
            self.register_buffer("class_representations", torch.empty(config.num_classes, *label_shape))
        generator = LABEL_GENERATORS.get(config.label_generator)
        self.diffusion = generator(config, condition_shape, label_shape) if generator else None
        num_features = condition_shape[0] * condition_shape[1] + (label_shape[1] if generator else 0)
        self.classifier = _feed_forward(num_features, config, num_logits)
        self.post_init()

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
            preset: `"default"` or `"paper"`.
            encoder_settings: Changes to the encoder's config, such as its dropout.
            settings: Changes to the preset: any field of `DiffusECIConfig`.
        """
        name = str(encoder_name_or_path)
        encoder = encoders.load_encoder(name, revision, **encoder_settings or {})
        tokenizer = encoders.load_encoder_tokenizer(name, revision)
        limit = min(tokenizer.model_max_length, encoder.config.max_position_embeddings)
        if "window_size" not in settings and limit < DiffusECIConfig.window_size:
            settings = {"window_size": limit, "window_overlap": limit // 6, **settings}
        config = DiffusECIConfig.from_preset(
            preset, encoder_config=encoder.config, encoder_name_or_path=name, encoder_revision=revision, **settings
        )
        if config.window_size > limit:
            raise InputError(f"window_size is {config.window_size}, but {name} reads at most {limit} tokens.")
        model = cls(config, encoder).eval()
        if not config.label_events:
            model._compute_class_representations(tokenizer)
        if model.reads_documents:
            # Most pairs are unlinked; starting there saves the first steps from undoing a large loss.
            if config.mirrored_pairs:
                model.pair_filter[-1].bias.data.fill_(-3.0)
            else:
                model.pair_filter[-1].bias.data[NO_LINK :: config.num_classes] = 3.0
        return model.train()

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike | None, *args: Any, **kwargs: Any
    ) -> Any:
        """Load a whole checkpoint, or an adapter checkpoint, which is merged into a copy of its encoder."""
        hub_kwargs = {key: kwargs[key] for key in encoders.HUB_ARGUMENTS if key in kwargs}
        if not isinstance(kwargs.get("config"), DiffusECIConfig):
            source = kwargs.pop("config", None) or pretrained_model_name_or_path
            config, rest = DiffusECIConfig.from_pretrained(source, return_unused_kwargs=True, **kwargs)
            kwargs = {**rest, **hub_kwargs, "config": config}
        config = kwargs["config"]
        if config.adapter is None:
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        kwargs["config"], kwargs["state_dict"] = adapters.merged_checkpoint(
            str(pretrained_model_name_or_path), config, **hub_kwargs
        )
        return super().from_pretrained(None, *args, **kwargs)

    def add_lora(self, rank: int, num_layers: int | None = None) -> None:
        """Freeze the encoder and add LoRA to every linear layer of its top `num_layers` blocks (default: all).

        With `rank=0` the encoder is only frozen.
        """
        self.config.adapter = {"rank": rank, "num_layers": num_layers}
        encoders.add_lora(self.encoder, rank, num_layers)

    def cache_frozen_blocks(self, folder: str | os.PathLike) -> None:
        """Keep the output of the encoder's frozen lower blocks in `folder`, for texts whose events are given.

        Those blocks then run once for each text, without dropout. It takes 1.5 kB a token and block in a base model.
        """
        trained = encoders.lowest_trained_block(self.encoder)
        if trained == 0 or not self.reads_documents:
            raise InputError('Caching needs context="document", and LoRA on fewer than all of the blocks.')
        self.frozen_blocks = FrozenBlockCache(self.encoder, trained, folder)

    @torch.no_grad()
    def fit_standardization(self, batches: Iterable[dict[str, Any]]) -> None:
        """With `standardize_vectors`, measure the events' vectors before training, on the first few batches."""
        if not isinstance(self.standardization, Standardization):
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
        self.standardization.fit(torch.stack(vectors))

    def merge_lora(self) -> None:
        """Fold LoRA into the encoder's weights."""
        encoders.merge_lora(self.encoder)
        self.config.adapter = self.frozen_blocks = None

    def quantize(self) -> Self:
        """Turn the encoder into int8, in place, to predict faster on a CPU. It can then not be trained or saved."""
        self.merge_lora()
        quantize_encoder(self.encoder)
        return self

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> None:
        """Save the whole model or, between `add_lora` and `merge_lora`, only the adapter and the heads."""
        if is_quantized(self.encoder):
            raise InputError("An int8 model cannot be saved. Save the float32 model, and quantize it after loading.")
        if self.config.adapter is None:
            super().save_pretrained(save_directory, *args, **kwargs)
            return
        self._write_shim(Path(save_directory))
        self.config.architectures = [type(self).__name__]
        self.config.save_pretrained(save_directory)
        adapters.save_adapter(self.state_dict(), Path(save_directory))
        self._follow_umask(Path(save_directory), adapters.ADAPTER_WEIGHTS_NAME)
        if kwargs.pop("push_to_hub", False):
            self.push_to_hub(kwargs.pop("repo_id", Path(save_directory).name), **kwargs)

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        tokens: torch.Tensor,
        events: torch.Tensor,
        pairs: torch.Tensor,
        labels: torch.Tensor | None = None,
        pair_styles: torch.Tensor | None = None,
        pair_weights: torch.Tensor | None = None,
        trigger_labels: torch.Tensor | None = None,
        token_styles: torch.Tensor | None = None,
        sentence_inputs: dict[str, torch.Tensor] | None = None,
    ) -> EventCausalityOutput:
        """Score pairs. In evaluation mode the logits never depend on the labels.

        Args:
            input_ids: The windows, shape `(windows, length)`.
            attention_mask: Their padding mask.
            tokens: The window, the position in it and the sentence of each token, shape `(tokens, 3)`.
            events: The first and last token of each event, shape `(events, 2)`.
            pairs: Indices into `events`, the earlier event first, shape `(pairs, 2)`.
            labels: The class of each pair.
            pair_styles: The annotation style of each pair. Defaults to 0.
            pair_weights: The weight of each pair's loss. Defaults to the mean.
            trigger_labels: The tag of each token, or -100.
            token_styles: The annotation style of each token. Defaults to 0.
            sentence_inputs: The gold label sentences, for training with `label_events`.
        """
        encoding = self.encode(input_ids, attention_mask, tokens, events)
        trigger_logits = self.tag(encoding.hidden.to(encoding.dtype), token_styles) if self.reads_documents else None
        if labels is None:
            return EventCausalityOutput(None, self.score(encoding, events, pairs, pair_styles), trigger_logits)

        styles = torch.zeros_like(labels) if pair_styles is None else pair_styles
        losses, logits = self._pair_losses(encoding, events, pairs, styles, labels, sentence_inputs)
        loss = losses.sum() / max(1, len(losses)) if pair_weights is None else (losses * pair_weights).sum()
        if trigger_logits is not None and trigger_labels is not None:
            total = F.cross_entropy(trigger_logits.float(), trigger_labels, reduction="sum")
            loss = loss + self.config.trigger_loss_weight * total / (trigger_labels != IGNORED).sum().clamp(min=1)
        if not self.training:
            logits = self.score(encoding, events, pairs, styles)
        elif not len(pairs):
            # Distributed training needs a gradient for every parameter on every process.
            loss = loss + 0 * sum(weight.sum() for weight in self.parameters() if weight.requires_grad)
        return EventCausalityOutput(loss, logits, trigger_logits)

    def encode(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        tokens: torch.Tensor,
        events: torch.Tensor,
        trigger_threshold: float | None = None,
    ) -> Encoding:
        """Run the encoder. With `trigger_threshold`, also prepare for events that are yet to be found."""
        if not self.reads_documents:
            return encode_windows(self.encoder, input_ids, attention_mask, tokens, self.config.middle_layer, None)
        # The token at each position of each window, including the context that a window borrows.
        offsets = torch.arange(len(tokens), device=tokens.device) - tokens[:, 1]
        offsets = input_ids.new_zeros(len(input_ids)).scatter(0, tokens[:, 0], offsets)
        given = torch.isin(offsets[:, None] + torch.arange(input_ids.shape[1], device=tokens.device), events[:, 0])

        def find_anchors(windows: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
            anchors = given[windows, : hidden.shape[1]]
            if trigger_threshold is None:
                return anchors
            # Generous, because an event in borrowed context is found by another window, with another score.
            return anchors | (1 - self.tag(hidden).float().softmax(-1)[..., OUTSIDE] >= trigger_threshold / 4)

        cache = self.frozen_blocks if trigger_threshold is None else None
        encoding = encode_windows(
            self.encoder,
            input_ids,
            attention_mask,
            tokens,
            self.config.middle_layer,
            find_anchors,
            cache,
            self.standardization,
        )
        encoding.hidden = F.dropout(encoding.hidden, self.config.dropout, self.training)
        return encoding

    def tag(self, hidden: torch.Tensor, styles: torch.Tensor | None = None) -> torch.Tensor:
        """The trigger logits of token vectors."""
        return self._of_style(self.trigger_head(hidden), styles)

    def score(
        self,
        encoding: Encoding,
        events: torch.Tensor,
        pairs: torch.Tensor,
        styles: torch.Tensor | None = None,
        num_inference_steps: int | None = None,
        seed: int = 0,
        num_samples: int = 1,
    ) -> torch.Tensor:
        """The logits of pairs, from `num_samples` label representations that are generated from noise."""
        steps = num_inference_steps or self.config.num_inference_steps
        styles = pairs.new_zeros(len(pairs)) if styles is None else styles
        describe, match = self._describer(encoding, events)
        conditions = map(describe, pairs.split(PAIRS_PER_PASS), styles.split(PAIRS_PER_PASS))
        logits = self._filter(conditions, match, encoding, events, pairs, styles)[-1]
        kept = self._kept(logits)
        for some in kept.split(PAIRS_PER_PASS) if len(kept) else ():
            vectors, before = describe(pairs[some], styles[some]), logits[some]
            samples = [
                before + self._classify(vectors, self._generate(vectors, steps, seed + sample), styles[some])
                for sample in range(num_samples)
            ]
            mean = torch.stack(samples).log_softmax(-1).logsumexp(0) if num_samples > 1 else samples[0]
            logits = logits.index_copy(0, some, mean)
        return logits

    def _pair_losses(
        self,
        encoding: Encoding,
        events: torch.Tensor,
        pairs: torch.Tensor,
        styles: torch.Tensor,
        labels: torch.Tensor,
        sentence_inputs: dict[str, torch.Tensor] | None,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each pair's loss, and the logits that it was computed from."""
        describe, match = self._describer(encoding, events)
        conditions = describe(pairs, styles)
        looks = self._filter(conditions.split(PAIRS_PER_PASS), match, encoding, events, pairs, styles)
        first_logits = looks[-1]
        if not len(pairs):
            return pair_loss(first_logits, labels), first_logits
        kept = self._kept(first_logits)
        if self.reads_documents:
            count = min(max(1, len(kept)), DENOISED_PAIRS_PER_EVENT * len(events))
            kept = link_probability(first_logits).topk(count).indices
        conditions, styles = conditions[kept], styles[kept]

        representations, extra = None, first_logits.new_zeros(len(kept))
        if self.diffusion:
            gold = self._gold_representations(labels, sentence_inputs)[kept]
            errors, previous, steps = self.diffusion.denoise_once(gold, conditions)
            extra = self.config.diffusion_loss_weight * errors  # L_diff
            if self.config.classifier_input == "gold":
                representations = gold
                intermediate = first_logits[kept] + self._classify(conditions, previous, styles)
                extra = extra + pair_loss(intermediate, labels[kept]) / steps  # L_inter / t
            else:
                representations = self._generate(conditions, self.config.num_inference_steps, seed=None)
        logits = first_logits.index_add(0, kept, self._classify(conditions, representations, styles))
        supervised = [logits, *looks] if self.reads_documents else [logits]
        losses = torch.stack([pair_loss(some, labels) for some in supervised]).mean(0)  # L_ECI
        return losses.index_add(0, kept, extra), logits

    def _describer(self, encoding: Encoding, events: torch.Tensor) -> tuple[OfPairs, OfPairs | None]:
        """The functions of `PairFeatures`. The first gives the denoiser's conditions: `(pairs, vectors, size)`."""
        if not self.reads_documents:
            return lambda pairs, _: encoding.vectors(events[pairs, 0]), None
        describe, match = self.pair_features(encoding, events, self.encoder.get_input_embeddings())
        return lambda pairs, styles: F.gelu(describe(pairs, styles))[:, None], match

    def _filter(
        self,
        conditions: Iterable[torch.Tensor],
        match: OfPairs | None,
        encoding: Encoding,
        events: torch.Tensor,
        pairs: torch.Tensor,
        styles: torch.Tensor,
    ) -> list[torch.Tensor]:
        """The cheap scorer's logits after each look at the pairs. The classifier adds to the last.

        Args:
            conditions: The pairs' vectors, `PAIRS_PER_PASS` at a time.
        """
        if not self.reads_documents:
            return [torch.zeros(len(pairs), self.config.num_classes, device=pairs.device)]
        distinct, places = encoding.token_ids[events[:, 0]].unique(return_inverse=True)
        words = F.normalize(self.encoder.get_input_embeddings()(distinct), dim=-1)
        parts, notes = [], []
        for vectors, some in zip(conditions, pairs.split(PAIRS_PER_PASS), strict=True):
            parts.append(self.pair_filter(vectors[:, 0]))
            if self.related_pairs:
                notes.append(self.related_pairs.take_notes(vectors[:, 0], words[places[some]].prod(1).sum(-1)))
        logits = self._of_style(torch.cat(parts), styles).float()
        if match:
            fits = torch.cat(list(map(match, pairs.split(PAIRS_PER_PASS), styles.split(PAIRS_PER_PASS))))
            logits = logits + F.pad(fits if self.config.predict_direction else fits.logsumexp(1, True), (1, 0))
        if not self.related_pairs or not len(pairs):
            return [logits]
        return [logits, logits + self._of_style(self.related_pairs(torch.cat(notes), logits, pairs), styles)]

    def _kept(self, logits: torch.Tensor) -> torch.Tensor:
        """The pairs that go on to the denoiser."""
        lowest = self.config.filter_threshold if self.reads_documents else 0
        return (link_probability(logits) >= lowest).nonzero()[:, 0]

    def _generate(self, conditions: torch.Tensor, steps: int, seed: int | None) -> torch.Tensor | None:
        return self.diffusion.sample(conditions, steps, seed) if self.diffusion else None

    def _classify(
        self, conditions: torch.Tensor, representations: torch.Tensor | None, styles: torch.Tensor
    ) -> torch.Tensor:
        features = conditions.flatten(1)
        if representations is not None:
            features = torch.cat([features, representations[:, 0].to(conditions.dtype)], dim=-1)
        return self._of_style(self.classifier(features), styles).float()

    def _of_style(self, logits: torch.Tensor, styles: torch.Tensor | None) -> torch.Tensor:
        by_style = logits.unflatten(-1, (self.config.num_annotation_styles, -1))
        if styles is None:
            return by_style[..., 0, :]
        return by_style[torch.arange(len(styles), device=styles.device), styles]

    def _gold_representations(self, labels: torch.Tensor, sentence_inputs: dict[str, Any] | None) -> torch.Tensor:
        if not self.config.label_events:
            return self.class_representations[torch.where(labels < self.config.num_classes, labels, FORWARD)]
        if sentence_inputs is None:
            raise InputError("With label_events, labels must come with sentence_inputs. Use DiffusECICollator.")
        return self._encode_sentences(**sentence_inputs)

    @torch.no_grad()
    def _encode_sentences(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, positions: torch.Tensor
    ) -> torch.Tensor:
        # Without gradient: an encoder that could move the denoiser's target would make all targets equal.
        hidden = self.encoder(input_ids, attention_mask=attention_mask).last_hidden_state
        return hidden.take_along_dim(positions[..., None], dim=1)

    def _compute_class_representations(self, tokenizer: PreTrainedTokenizerBase) -> None:
        language, count = self.config.language, self.config.num_classes
        languages = (
            CLASS_SENTENCES if language == MULTILINGUAL else [language if language in CLASS_SENTENCES else "en"]
        )
        sentences = [(sentence, ()) for code in languages for sentence in CLASS_SENTENCES[code][:count]]
        vectors = self._encode_sentences(**encode_label_sentences(sentences, tokenizer, self.config.window_size))
        vectors = vectors.unflatten(0, (-1, count)).mean(0)
        if self.config.label_size:
            # Raw representations differ far less than the noise does: keep only their differences, at unit scale.
            differences = (vectors - vectors.mean(0)).flatten(1)
            vectors = (differences @ torch.randn(differences.shape[1], self.config.label_size))[:, None]
            vectors = vectors / vectors.square().mean().sqrt()
        self.class_representations.copy_(vectors)


def _feed_forward(input_size: int, config: DiffusECIConfig, output_size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(config.dropout),
        nn.Linear(input_size, config.pair_size),
        nn.GELU(),
        nn.Linear(config.pair_size, output_size),
    )

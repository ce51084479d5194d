"""The fast way of reading: a text is encoded once, its events are tagged, and a cheap scorer filters their pairs."""

import torch
from torch import nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from ..layers import feed_forward
from .configuration import DiffusECIConfig
from .encoding import POSITION, WINDOW, Encoding, encode_windows
from .frozen_blocks import FrozenBlockCache
from .labels import NO_LINK, link_probability, of_style
from .pair_features import MirroredFilter, PairFeatures
from .pair_reader import PairReading
from .related_pairs import RelatedPairs
from .standardization import Standardization
from .tagger import LOWEST_FALSE_EVENT, EventTagger, event_probability

PAIRS_PER_PASS = 4096
# Early in training the filter drops nothing, and denoising every pair would take most of the time.
DENOISED_PAIRS_PER_EVENT = 4


class DocumentReader(nn.Module):
    finds_events = True

    def __init__(self, config: DiffusECIConfig, token_size: int) -> None:
        super().__init__()
        self.config = config
        self.condition_shape = (1, config.pair_size)
        shape, size = config.encoder_config, config.pair_size
        num_maps = shape.num_hidden_layers * shape.num_attention_heads  # type: ignore[union-attr]
        num_logits = config.num_annotation_styles * config.num_classes
        self.tagger = EventTagger(token_size, config.num_annotation_styles)
        self.pair_features = PairFeatures(config, token_size, num_maps)
        self.pair_filter = (
            MirroredFilter(config) if config.mirrored_pairs else feed_forward(size, size, num_logits, config.dropout)
        )
        self.standardization = Standardization(token_size) if config.standardize_vectors else nn.Identity()
        self.related_pairs = RelatedPairs(config) if config.related_pairs else None
        self.same_head = feed_forward(size, size // 2, 1, config.dropout) if config.predicts("same") else None
        self.stated_head = feed_forward(size, size // 4, 1, config.dropout) if config.predicts("stated") else None
        self.frozen_blocks: FrozenBlockCache | None = None

    @torch.no_grad()
    def start_unlinked(self) -> None:
        """Most pairs are unlinked; starting there saves the first steps from undoing a large loss."""
        unlinked = self.pair_filter[-1].get_parameter("bias")
        if self.config.mirrored_pairs:
            unlinked.fill_(-3.0)
        else:
            unlinked[NO_LINK :: self.config.num_classes] = 3.0
        if self.same_head:
            self.same_head[-1].get_parameter("bias").fill_(-3.0)

    def encode(
        self,
        encoder: PreTrainedModel,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        tokens: torch.Tensor,
        events: torch.Tensor,
        trigger_threshold: float | None,
    ) -> Encoding:
        if encoder.config._attn_implementation != "eager":
            encoder.set_attn_implementation("eager")  # The only kind that returns attention maps.
        if self.training and self.config.false_events and not self.frozen_blocks:
            trigger_threshold = LOWEST_FALSE_EVENT
        # The token at each position of each window, including the context that a window borrows.
        offsets = torch.arange(len(tokens), device=tokens.device) - tokens[:, POSITION]
        offsets = input_ids.new_zeros(len(input_ids)).scatter(0, tokens[:, WINDOW], offsets)
        given = torch.isin(offsets[:, None] + torch.arange(input_ids.shape[1], device=tokens.device), events[:, 0])

        def find_anchors(windows: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
            anchors = given[windows, : hidden.shape[1]]
            if trigger_threshold is None:
                return anchors
            # Generous, because an event in borrowed context is found by another window, with another score.
            return anchors | (event_probability(self.tagger(hidden)) >= trigger_threshold / 4)

        cache = self.frozen_blocks if trigger_threshold is None else None
        middle_layer = self.config.middle_layer
        encoding = encode_windows(
            encoder, input_ids, attention_mask, tokens, middle_layer, find_anchors, cache, self.standardization
        )
        encoding.hidden = F.dropout(encoding.hidden, self.config.dropout, self.training)
        return encoding

    def tag(self, encoding: Encoding, styles: torch.Tensor | None = None) -> torch.Tensor:
        """The trigger logits of each token."""
        if styles is None:
            return encoding.of_each_token(self.tagger)
        return self.tagger(encoding.hidden.to(encoding.dtype), styles)

    def forward(
        self, encoding: Encoding, events: torch.Tensor, pairs: torch.Tensor, styles: torch.Tensor
    ) -> PairReading:
        features, match = self.pair_features(encoding, events)
        distinct, places = encoding.token_ids[events[:, 0]].unique(return_inverse=True)
        words = F.normalize(encoding.word_embeddings(distinct), dim=-1)

        def describe(some: torch.Tensor, their_styles: torch.Tensor) -> torch.Tensor:
            return F.gelu(features(some, their_styles))[:, None]

        # A few numbers are kept of each pair, and not its vector: a long text has millions.
        first_looks, notes, same, stated = [], [], [], []
        for some, their_styles in zip(pairs.split(PAIRS_PER_PASS), styles.split(PAIRS_PER_PASS), strict=True):
            vectors = describe(some, their_styles)[:, 0]
            logits = self._of_style(self.pair_filter(vectors), their_styles)
            if match:
                fits = match(some, their_styles)
                logits = logits + F.pad(fits if self.config.predict_direction else fits.logsumexp(1, True), (1, 0))
            first_looks.append(logits)
            if self.related_pairs:
                notes.append(self.related_pairs.take_notes(vectors, words[places[some]].prod(1).sum(-1)))
            if self.same_head:
                same.append(self.same_head(vectors)[:, 0].float())
            if self.stated_head:
                stated.append(self.stated_head(vectors)[:, 0].float())

        looks = [torch.cat(first_looks)]
        same_logits, stated_logits = (torch.cat(parts) if parts else None for parts in (same, stated))
        if self.related_pairs and len(pairs):
            sameness = None if same_logits is None else same_logits.detach().sigmoid()
            corrections = self.related_pairs(torch.cat(notes), looks[0], pairs, sameness)
            looks.append(looks[0] + self._of_style(corrections, styles))
        denoised = self._worth_denoising(looks[-1], len(events))
        return PairReading(describe, looks[-1], looks, denoised, same_logits, stated_logits)

    def _worth_denoising(self, logits: torch.Tensor, num_events: int) -> torch.Tensor:
        scores = link_probability(logits)
        likely = (scores >= self.config.filter_threshold).nonzero()[:, 0]
        if not self.training:
            return likely
        return scores.topk(min(max(1, len(likely)), DENOISED_PAIRS_PER_EVENT * num_events, len(scores))).indices

    def _of_style(self, logits: torch.Tensor, styles: torch.Tensor) -> torch.Tensor:
        return of_style(logits, self.config.num_annotation_styles, styles).float()

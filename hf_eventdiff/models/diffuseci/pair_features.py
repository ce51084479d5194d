"""One vector for each pair of events, from a document that was encoded once."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional as F

from ..encoders import embedding_size
from .configuration import DiffusECIConfig
from .encoding import POSITION, SENTENCE, Encoding

BETWEEN_SIZE = 64
SENTENCE_BUCKETS = 8
TOKEN_BUCKETS = 24
CUE_REACH = 8
CUE_SPANS = 5
ATTENTION_REACH = 100
OfPairs = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


class PairFeatures(nn.Module):
    """Combines the two events, the words between them, their distance and the encoder's attention between them."""

    def __init__(self, config: DiffusECIConfig, token_size: int, num_attention_maps: int) -> None:
        super().__init__()
        size = config.pair_size
        mirrored = config.mirrored_pairs
        self.roles = nn.Linear(token_size, (2 if mirrored else 4) * size)
        self.mirrored_mix = nn.Linear(size // 2, size // 2, bias=False) if mirrored else None
        self.between = nn.Linear(token_size, BETWEEN_SIZE)
        self.mix = nn.Linear((0 if mirrored else size) + 2 + BETWEEN_SIZE + 2 * num_attention_maps, size)
        self.sentence_distance = nn.Embedding(SENTENCE_BUCKETS, size)
        self.token_distance = nn.Embedding(TOKEN_BUCKETS, size)
        self.style = nn.Embedding(config.num_annotation_styles, size)
        self.cue_words = CueWords(config) if config.cue_words else None
        self.attention_network = None
        if config.attention_network:
            layers = nn.Dropout(0.1), nn.Linear(2 * num_attention_maps, size), nn.GELU(), nn.Linear(size, size)
            self.attention_network = nn.Sequential(*layers)
        self.role_shape = (config.num_annotation_styles, 2, config.role_size)
        self.causal_roles = None
        if config.role_size:
            self.causal_roles = nn.Linear(token_size, config.num_annotation_styles * 2 * config.role_size)
        self.event_scale, self.event_dropout = config.event_scale, config.event_dropout

    def forward(self, encoding: Encoding, events: torch.Tensor) -> tuple[OfPairs, OfPairs | None]:
        """Do the work for each event once.

        Returns:
            Two functions of pairs and their styles. One gives the pair vectors. The other, with `role_size`, gives how
            well each event fits as the cause of the other, shape `(pairs, 2)`.
        """
        starts, ends = events.unbind(-1)
        vectors = encoding.vectors(starts).lerp_(encoding.vectors(ends), 0.5)
        shown = F.dropout(vectors.new_full((len(events), 1), self.event_scale), self.event_dropout, self.training)
        as_first, as_second, first_factor, second_factor = (self.roles(vectors) * shown).chunk(4, dim=-1)
        # Mentions of one event tend to share their links.
        words = encoding.word_embeddings(encoding.token_ids[starts])
        likeness = [F.normalize(view, dim=-1) for view in (vectors, words)]
        running = _running_sums(encoding.of_each_token(self.between))
        cues = self.cue_words(encoding) if self.cue_words else None
        sentences = encoding.tokens[starts, SENTENCE]

        def describe(pairs: torch.Tensor, styles: torch.Tensor) -> torch.Tensor:
            first, second = pairs.unbind(-1)
            attention = encoding.attention_between(starts[first], starts[second])
            parts = [
                *((view[first] * view[second]).sum(-1, keepdim=True) for view in likeness),
                (running[starts[second]] - running[ends[first] + 1]).clamp(min=0).log1p(),
                (100 * attention).log1p() / 2,
            ]
            if self.mirrored_mix:
                others = pairs.flip(1)
                products = self.mirrored_mix(first_factor[pairs] * second_factor[others])
                of_events = (as_first[pairs] + as_second[others] + products).flatten(1)
            else:
                parts.insert(0, first_factor[first] * second_factor[second])
                of_events = as_first[first] + as_second[second]
            token_buckets = (2 * (starts[second] - starts[first] + 1).log2()).long()
            described = (
                self.mix(torch.cat([part.to(encoding.dtype) for part in parts], dim=-1))
                + of_events
                + self.sentence_distance((sentences[second] - sentences[first]).clamp(max=SENTENCE_BUCKETS - 1))
                + self.token_distance(token_buckets.clamp(max=TOKEN_BUCKETS - 1))
                + self.style(styles)
                + (cues(starts[first], starts[second]) if cues else 0)
            )
            if not self.attention_network:
                return described
            near = starts[second] - starts[first] < ATTENTION_REACH
            return described + self.attention_network((0.3 * (attention + 1e-4).log() + 2) * near[:, None])

        if not self.causal_roles:
            return describe, None
        as_cause, as_effect = (self.causal_roles(vectors) * shown).unflatten(1, self.role_shape).unbind(2)

        def match(pairs: torch.Tensor, styles: torch.Tensor) -> torch.Tensor:
            products = as_cause[pairs, styles[:, None]] * as_effect[pairs.flip(1), styles[:, None]]
            return products.float().sum(-1) / products.shape[-1] ** 0.5

        return describe, match


class MirroredFilter(nn.Sequential):
    """Scores each half of a mirrored pair's vector with the same weights, against a logit of 0 for no link."""

    def __init__(self, config: DiffusECIConfig) -> None:
        size, styles = config.pair_size // 2, config.num_annotation_styles
        super().__init__(nn.Dropout(config.dropout), nn.Linear(size, size), nn.GELU(), nn.Linear(size, styles))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        directions = super().forward(vectors.unflatten(-1, (2, -1))).transpose(-1, -2)
        return F.pad(directions, (1, 0)).flatten(-2)


class CueWords(nn.Module):
    """Bags of word embeddings: before the first event, itself, after it, before the second event, and between them."""

    def __init__(self, config: DiffusECIConfig) -> None:
        super().__init__()
        self.word = nn.Linear(embedding_size(config.encoder_config), BETWEEN_SIZE)
        self.mix = nn.Linear(CUE_SPANS * BETWEEN_SIZE, config.pair_size)

    def forward(self, encoding: Encoding) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
        """Returns a function from the first tokens of two events to a vector."""
        distinct, places = encoding.token_ids.unique(return_inverse=True)
        words = F.dropout(8 * F.normalize(encoding.word_embeddings(distinct), dim=-1), 0.1, self.training)
        running, dtype = _running_sums(self.word(words)[places]), words.dtype

        def describe(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
            # Not beyond the window, which may be where another document ends.
            before = first - (encoding.tokens[first, POSITION] - 1).clamp(max=CUE_REACH)
            start, end = first + 1, second.clamp(min=first + 1)
            after_first, before_second = end.minimum(start + CUE_REACH // 2), start.maximum(end - CUE_REACH + 1)
            spans = [(before, first), (first, start), (start, after_first), (before_second, end), (start, end)]
            bags = torch.cat([running[stop] - running[begin] for begin, stop in spans], dim=-1)
            return self.mix(bags.to(dtype).clamp(min=0).log1p())

        return describe


def _running_sums(activations: torch.Tensor) -> torch.Tensor:
    # In single precision, a difference of two would depend on how much text came before.
    exact = torch.float32 if activations.device.type == "mps" else torch.float64
    return F.pad(F.relu(activations), (0, 0, 1, 0)).to(exact).cumsum_(0)

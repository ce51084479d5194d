"""Finding events, by a tag on the first token of each word."""

import math

import torch
from torch import nn
from torch.nn import functional as F

from .configuration import DiffusECIConfig
from .encoding import DOCUMENT, WORD
from .labels import IGNORED, NUM_TAGS, OUTSIDE, of_style
from .tokenization import TokenizedDocument

# Less than any threshold that is of use, so that training meets the events that a prediction might.
LOWEST_FALSE_EVENT = 0.1


class EventTagger(nn.Linear):
    def __init__(self, token_size: int, num_styles: int) -> None:
        super().__init__(token_size, num_styles * NUM_TAGS)
        self.num_styles = num_styles

    def forward(self, hidden: torch.Tensor, styles: torch.Tensor | None = None) -> torch.Tensor:
        """The logits of outside, beginning and inside of an event, for each token vector."""
        return of_style(super().forward(hidden), self.num_styles, styles)


def event_probability(logits: torch.Tensor) -> torch.Tensor:
    return 1 - logits.float().softmax(-1)[..., OUTSIDE]


def tag_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(logits.float(), labels, reduction="sum") / (labels != IGNORED).sum().clamp(min=1)


def with_false_events(
    config: DiffusECIConfig,
    logits: torch.Tensor,
    plain_words: torch.Tensor,
    tokens: torch.Tensor,
    events: torch.Tensor,
    pairs: torch.Tensor,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Add the plain words that the tagger is most tempted by, and their pairs, after the labelled events and pairs."""
    most = min(math.ceil(config.false_events * len(events)), len(logits))
    scores, starts = (event_probability(logits.detach()) * plain_words).topk(most)
    starts, words = starts[scores >= LOWEST_FALSE_EVENT], tokens[:, WORD].contiguous()
    ends = torch.searchsorted(words, words[starts], right=True) - 1
    everything = torch.cat([events, torch.stack([starts, ends], dim=1)])
    all_pairs = pairs_within(everything, tokens, config.max_pair_distance)
    return everything, torch.cat([pairs, all_pairs[all_pairs.amax(1) >= len(events)]])


def pairs_within(events: torch.Tensor, tokens: torch.Tensor, max_distance: int | None) -> torch.Tensor:
    """The pairs of events that share a document and are near enough, the earlier event first."""
    words, documents = tokens[events, WORD], tokens[events[:, 0], DOCUMENT]
    wanted = (words[:, None, 0] < words[:, 0]) & (documents[:, None] == documents)
    if max_distance is not None:
        wanted &= words[:, 0] - words[:, None, 1] - 1 <= max_distance
    return wanted.nonzero()


def decode_events(logits: torch.Tensor, tokens: TokenizedDocument, threshold: float) -> list[tuple[int, int, float]]:
    """Turn each word's logits into events: first word, last word and score."""
    scores, sentences = event_probability(logits), tokens.word_sentences
    events: list[list] = []
    for word in (scores >= threshold).nonzero()[:, 0].tolist():
        if tokens.document["text"][tokens.words[word][0]].isspace():  # The end of a block.
            continue
        _, begin, inside = logits[word].tolist()
        adjoins = events and events[-1][1] == word - 1 and sentences[word] == sentences[word - 1]
        if adjoins and inside > begin:
            events[-1][1] = word
        else:
            events.append([word, word, scores[word].item()])
    return [(first, last, score) for first, last, score in events]

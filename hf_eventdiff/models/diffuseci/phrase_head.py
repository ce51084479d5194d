"""The phrase around each event, and the name of its type."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from ..encoders import embedding_size
from ..layers import feed_forward
from .configuration import DiffusECIConfig
from .encoding import SENTENCE, WORD, Encoding
from .labels import IMPOSSIBLE

# The most tokens from an event's first one to either end of its phrase.
PHRASE_REACH = 24
POINTER_SIZE = 64
TYPE_SIZE = 192
NAME_TOKENS = 8
EVENTS_PER_PASS = 256


class PhraseHead(nn.Module):
    """Two pointers from each event: back to the first word of its phrase, and on to the last."""

    def __init__(self, config: DiffusECIConfig, token_size: int) -> None:
        super().__init__()
        self.event = nn.Linear(token_size, 2 * POINTER_SIZE)
        self.edge = nn.Linear(token_size, 2 * POINTER_SIZE)
        self.distance = nn.Embedding(PHRASE_REACH + 1, 2 * POINTER_SIZE)
        self.passed = nn.Linear(POINTER_SIZE, POINTER_SIZE)
        self.output = nn.Linear(POINTER_SIZE, 2)

    def forward(self, encoding: Encoding, events: torch.Tensor) -> torch.Tensor:
        """Logits over the number of tokens from the event's first to each end, shape `(events, 2, reach + 1)`."""
        edges = encoding.of_each_token(self.edge).unflatten(-1, (2, -1))
        words, sentences = encoding.tokens[:, WORD], encoding.tokens[:, SENTENCE]
        starts_word = words != F.pad(words, (1, 0), value=-1)[:-1]
        sides = torch.arange(2, device=events.device)
        distances = self.distance.weight.unflatten(-1, (2, -1)).transpose(0, 1)
        parts = []
        for starts in events[:, 0].split(EVENTS_PER_PASS):
            tokens, exists = _around(starts, len(words))
            seen = edges[tokens, sides[:, None]]
            # A phrase stops before a connective or another event, so an end also knows what it would take in.
            passed = self.passed(F.relu(seen).cumsum(2).log1p())
            own = self.event(encoding.vectors(starts)).unflatten(-1, (2, 1, -1))
            logits = self.output(F.gelu(own + seen + passed + distances)).diagonal(dim1=1, dim2=3).transpose(1, 2)
            possible = exists & starts_word[tokens] & (sentences[tokens] == sentences[starts, None, None])
            parts.append(logits.float().masked_fill(~possible, IMPOSSIBLE))
        return torch.cat(parts)


class TypeHead(nn.Module):
    """Matches an event's phrase to the names of types.

    A name is read through the same word vectors as the phrase, so one with few examples learns from its words.
    """

    name_tokens: torch.Tensor

    def __init__(self, config: DiffusECIConfig, token_size: int) -> None:
        super().__init__()
        num_types = len(config.event_types or ())
        self.event = nn.Linear(token_size, TYPE_SIZE)
        self.context = nn.Linear(token_size, TYPE_SIZE)
        self.word = nn.Linear(embedding_size(config.encoder_config), TYPE_SIZE, bias=False)
        self.mix = feed_forward(TYPE_SIZE, TYPE_SIZE, TYPE_SIZE, config.dropout)
        # The last column is a name's bias.
        self.names = nn.Embedding(num_types, TYPE_SIZE + 1)
        self.register_buffer("name_tokens", torch.full((num_types, NAME_TOKENS), -1))

    @torch.no_grad()
    def set_names(self, names: Sequence[str], tokenizer: PreTrainedTokenizerBase) -> None:
        """Spell the names. Any beyond those that the head was built for are added, knowing only their words."""
        spaced = [" " + name.lower() for name in names]
        spellings = [ids[:NAME_TOKENS] for ids in tokenizer(spaced, add_special_tokens=False)["input_ids"]]
        self.name_tokens = self.name_tokens.new_tensor([ids + [-1] * (NAME_TOKENS - len(ids)) for ids in spellings])
        grown = F.pad(self.names.weight, (0, 0, 0, len(names) - len(self.names.weight)))
        self.names = nn.Embedding.from_pretrained(grown, freeze=False)

    def forward(self, encoding: Encoding, events: torch.Tensor, phrase_logits: torch.Tensor) -> torch.Tensor:
        """A vector for each event, which `logits` scores."""
        # A vector for each token of a long text is large, so each word's is looked up only where it is needed.
        words, places = self._words(encoding, encoding.token_ids)
        context = encoding.of_each_token(self.context)
        # How likely each token is to lie in the phrase. The event's own is counted on one side only.
        inside = phrase_logits.detach().softmax(-1).flip(-1).cumsum(-1).flip(-1)
        inside[:, 1, 0] = 0
        inside = (inside / inside.sum((1, 2), keepdim=True)).to(context.dtype)
        parts = []
        for starts, weights in zip(events[:, 0].split(EVENTS_PER_PASS), inside.split(EVENTS_PER_PASS), strict=True):
            near = _around(starts, len(context))[0]
            phrases = torch.einsum("est,estc->ec", weights, context[near].add_(words[places[near]], alpha=2))
            parts.append(self.event(encoding.vectors(starts)) + words[places[starts]] + phrases)
        vectors = torch.cat(parts)
        return vectors + self.mix(vectors)

    def logits(self, encoding: Encoding, vectors: torch.Tensor) -> torch.Tensor:
        spelt = self.name_tokens >= 0
        words, places = self._words(encoding, self.name_tokens.clamp(min=0))
        bags = (words[places] * spelt[..., None]).sum(1)
        names = bags / spelt.sum(1, keepdim=True).clamp(min=1).sqrt().to(bags.dtype) + self.names.weight[:, :-1]
        return F.linear(vectors, names / TYPE_SIZE**0.5, 4 * self.names.weight[:, -1])

    def _words(self, encoding: Encoding, token_ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """A vector for each distinct token, and each token's place among them."""
        distinct, places = token_ids.unique(return_inverse=True)
        embeddings = encoding.word_embeddings(distinct).detach()
        return self.word(F.layer_norm(embeddings, embeddings.shape[-1:])), places


def phrase_ends(events: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
    """The first tokens of the first and last word of each phrase. Each end is a median, which suits overlap best."""
    steps = (logits.softmax(-1).cumsum(-1) < 0.5).sum(-1)
    return events[:, :1] + steps * steps.new_tensor([-1, 1])


def _around(starts: torch.Tensor, num_tokens: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens within reach before and after each start, shape `(starts, 2, reach + 1)`, and which of them exist."""
    steps = torch.arange(PHRASE_REACH + 1, device=starts.device)
    tokens = starts[:, None, None] + torch.stack([-steps, steps])
    return tokens.clamp(0, num_tokens - 1), (tokens >= 0) & (tokens < num_tokens)

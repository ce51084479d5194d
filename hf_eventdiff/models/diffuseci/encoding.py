"""Running the encoder over any number of windows, and keeping only what the heads need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from transformers import PreTrainedModel

from .frozen_blocks import FrozenBlockCache
from .int8 import is_quantized, map_on_threads

WINDOW, POSITION, SENTENCE, WORD, DOCUMENT = range(5)
TOKENS_PER_PASS = 1024
# Beyond this, what a prediction keeps of the encoder's output would outgrow the encoder, so it is kept in float16.
MOST_FLOAT32_TOKENS = 32_768
# An allocator gives one large block back to the system, but keeps the memory of many small ones.
MOST_PIECES = 16


@dataclass
class Encoding:
    """The encoder's view of a batch.

    Attributes:
        hidden: The vector of each token, shape `(tokens, size)`.
        tokens: The window, the position in it, the sentence, the word and the document of each token, shape
            `(tokens, 5)`. Sentences and words are numbered through the batch.
        token_ids: The id of each token.
        word_embeddings: The encoder's table from those ids to vectors.
        attention: For each window, a square of rows for its anchors (the positions that may start an event), holding
            every head's attention from one to the other. Row 0 is zeros. Shape `(rows, layers * heads)`.
        slots: The rank of each position among its window's anchors, or -1. Shape `(windows, length)`.
        first_rows: The row at which each window's square starts.
        dtype: The type to compute in. `hidden` and `attention` may be stored in a smaller one.
    """

    hidden: torch.Tensor
    tokens: torch.Tensor
    token_ids: torch.Tensor
    word_embeddings: Callable[[torch.Tensor], torch.Tensor]
    attention: torch.Tensor
    slots: torch.Tensor
    first_rows: torch.Tensor
    dtype: torch.dtype = torch.float32

    def vectors(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.hidden[tokens].to(self.dtype)

    def of_each_token(self, layer: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        if self.hidden.dtype == self.dtype:
            return layer(self.hidden)
        # Small results that were kept for `cat` would pin the memory of the large parts between them.
        sample = layer(self.hidden[:1].to(self.dtype))
        results = sample.new_empty(len(self.hidden), sample.shape[1])
        for part, result in zip(self.hidden.split(TOKENS_PER_PASS), results.split(TOKENS_PER_PASS), strict=True):
            result.copy_(layer(part.to(self.dtype)))
        return results

    def attention_between(self, earlier: torch.Tensor, later: torch.Tensor) -> torch.Tensor:
        """Attention in both directions between two tokens, or zeros if the later one's window lacks the earlier."""
        window, position = self.tokens[later, WINDOW], self.tokens[later, POSITION]
        # Position 0 holds [CLS], which is never an anchor.
        first, second = self.slots[window, (position - later + earlier).clamp(min=0)], self.slots[window, position]
        side, seen = self.slots.amax(1)[window] + 1, (first >= 0) & (second >= 0)
        rows = self.first_rows[window, None] + torch.stack([first * side + second, second * side + first], dim=1)
        return self.attention[rows * seen[:, None]].flatten(1).to(self.dtype)


def tokens_of_rows(attention_mask: torch.Tensor) -> torch.Tensor:
    """`Encoding.tokens` for a tokenizer's rows, each a document of one sentence between its two special tokens."""
    ranks = attention_mask.cumsum(1)
    rows, positions = ((ranks > 1) & (ranks < ranks[:, -1:])).nonzero(as_tuple=True)
    return torch.stack([rows, positions, rows, torch.arange(len(rows), device=rows.device), rows], dim=1)


def encode_windows(
    encoder: PreTrainedModel,
    input_ids: torch.Tensor,
    attention_mask: torch.Tensor,
    tokens: torch.Tensor,
    middle_layer: float | None,
    find_anchors: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] | None,
    cache: FrozenBlockCache | None = None,
    standardize: Callable[[torch.Tensor], torch.Tensor] = lambda states: states,
) -> Encoding:
    """Encode windows a few at a time, so that full attention maps never pile up.

    Args:
        middle_layer: The share of the encoder's depth whose output goes beside the last one, if any.
        find_anchors: Takes the indices of some windows and their hidden states, and marks their anchors. With
            `None`, no attention is kept.
        cache: Runs the encoder instead. The anchors must not depend on the hidden states' values.
        standardize: Changes the hidden states before anything reads them.
    """
    config = encoder.config
    windows, positions = tokens[:, WINDOW], tokens[:, POSITION]
    compact = len(tokens) > MOST_FLOAT32_TOKENS and encoder.dtype == torch.float32 and not torch.is_grad_enabled()
    zeros = torch.zeros((), dtype=torch.float16 if compact else encoder.dtype, device=input_ids.device)
    hidden = zeros.new_zeros(len(tokens), config.hidden_size * (2 if middle_layer else 1))
    attention = [zeros.new_zeros(1, config.num_hidden_layers * config.num_attention_heads)]
    slots, first_rows = torch.full_like(input_ids, -1), input_ids.new_zeros(len(input_ids))
    layers = [config.num_hidden_layers] + ([round(middle_layer * config.num_hidden_layers)] if middle_layer else [])
    lengths = attention_mask.sum(1)

    def run(group: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The token vectors of some windows and, if wanted, their anchors and the attention between those."""
        length = int(lengths[group[0]])
        ids, mask = input_ids[group, :length], attention_mask[group, :length]
        eligible = mask.bool().index_fill(1, group.new_zeros(1), False)
        if cache and find_anchors:
            anchors = find_anchors(group, ids) & eligible
            outputs, between = cache(ids, mask, anchors, layers)
            return standardize(torch.cat(outputs, dim=-1)), anchors, between
        wanted = {"output_attentions": find_anchors is not None, "output_hidden_states": bool(middle_layer)}
        output = encoder(ids, attention_mask=mask, **wanted)
        outputs = [output.last_hidden_state, *(output.hidden_states[layer] for layer in layers[1:])]
        states = standardize(torch.cat(outputs, dim=-1))
        if not find_anchors:
            return (states,)
        anchors = find_anchors(group, states) & eligible
        row, source, target = (anchors[:, :, None] & anchors[:, None, :]).nonzero(as_tuple=True)
        return states, anchors, torch.cat([layer[row, :, source, target] for layer in output.attentions], dim=1)

    threaded = is_quantized(encoder)
    # Small groups share out evenly between threads.
    groups = list(_groups_of_like_length(lengths, TOKENS_PER_PASS // 8 if threaded else TOKENS_PER_PASS))
    num_rows = 1
    for group, (states, *marked) in zip(groups, (map_on_threads if threaded else map)(run, groups), strict=True):
        rank = torch.full_like(first_rows, -1).index_copy(0, group, torch.arange(len(group), device=group.device))
        here = rank[windows] >= 0
        hidden[here] = states[rank[windows[here]], positions[here]].to(hidden.dtype)
        if marked:
            anchors, between = marked
            slots[group, : anchors.shape[1]] = anchors.cumsum(1) * anchors - 1
            sizes = anchors.sum(1) ** 2
            first_rows[group] = num_rows + sizes.cumsum(0) - sizes
            attention.append(between.to(hidden.dtype))
            num_rows += len(between)
            if compact and len(attention) > MOST_PIECES:
                attention = [torch.cat(attention)]
    token_ids, embeddings = input_ids[windows, positions], encoder.get_input_embeddings()
    return Encoding(hidden, tokens, token_ids, embeddings, torch.cat(attention), slots, first_rows, encoder.dtype)


def _groups_of_like_length(lengths: torch.Tensor, cpu_budget: int) -> Iterator[torch.Tensor]:
    """The indices of windows to encode together, the longest first."""
    ordered, order = lengths.sort(descending=True, stable=True)
    sizes = ordered.tolist()
    # A CPU pays for every padding token, and is no faster on large batches. An accelerator is.
    on_cpu = lengths.device.type == "cpu"
    budget, tolerated = (cpu_budget, 32) if on_cpu else (16 * TOKENS_PER_PASS, 16 * TOKENS_PER_PASS)
    start = 0
    while start < len(sizes):
        end, padding = start + 1, 0
        while end < len(sizes) and (end - start + 1) * sizes[start] <= budget:
            padding += sizes[start] - sizes[end]
            if padding > tolerated:
                break
            end += 1
        yield order[start:end]
        start = end

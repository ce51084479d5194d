"""Running the encoder over any number of windows, and keeping only what the heads need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from transformers import PreTrainedModel

from .frozen_blocks import FrozenBlockCache

TOKENS_PER_PASS = 1024


@dataclass
class Encoding:
    """The encoder's view of a batch.

    Attributes:
        hidden: The vector of each token, shape `(tokens, size)`.
        tokens: The window, the position in it and the sentence of each token, shape `(tokens, 3)`.
        token_ids: The id of each token.
        attention: For each window, a square of rows for its anchors (the positions that may start an event), holding
            every head's attention from one to the other. Row 0 is zeros. Shape `(rows, layers * heads)`.
        slots: The rank of each position among its window's anchors, or -1. Shape `(windows, length)`.
        first_rows: The row at which each window's square starts.
    """

    hidden: torch.Tensor
    tokens: torch.Tensor
    token_ids: torch.Tensor
    attention: torch.Tensor
    slots: torch.Tensor
    first_rows: torch.Tensor

    def attention_between(self, earlier: torch.Tensor, later: torch.Tensor) -> torch.Tensor:
        """Attention in both directions between two tokens, or zeros if the later one's window lacks the earlier."""
        window, position, _ = self.tokens[later].unbind(-1)
        # Position 0 holds [CLS], which is never an anchor.
        first, second = self.slots[window, (position - later + earlier).clamp(min=0)], self.slots[window, position]
        side, seen = self.slots.amax(1)[window] + 1, (first >= 0) & (second >= 0)
        rows = self.first_rows[window, None] + torch.stack([first * side + second, second * side + first], dim=1)
        return self.attention[rows * seen[:, None]].flatten(1)


def encode_windows(
    encoder: PreTrainedModel,
    input_ids: torch.Tensor,
    attention_mask: torch.Tensor,
    tokens: torch.Tensor,
    middle_layer: float | None,
    find_anchors: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] | None,
    cache: FrozenBlockCache | None = None,
) -> Encoding:
    """Encode windows a few at a time, so that full attention maps never pile up.

    Args:
        middle_layer: The share of the encoder's depth whose output goes beside the last one, if any.
        find_anchors: Takes the indices of some windows and their hidden states, and marks their anchors. With
            `None`, no attention is kept.
        cache: Runs the encoder instead. The anchors must not depend on the hidden states' values.
    """
    config = encoder.config
    windows, positions, _ = tokens.unbind(-1)
    zeros = torch.zeros((), dtype=encoder.dtype, device=input_ids.device)
    hidden = zeros.new_zeros(len(tokens), config.hidden_size * (2 if middle_layer else 1))
    attention = [zeros.new_zeros(1, config.num_hidden_layers * config.num_attention_heads)]
    slots, first_rows = torch.full_like(input_ids, -1), input_ids.new_zeros(len(input_ids))
    layers = [config.num_hidden_layers] + ([round(middle_layer * config.num_hidden_layers)] if middle_layer else [])
    num_rows = 1
    for group, length in _groups_of_like_length(attention_mask.sum(1)):
        ids, mask = input_ids[group, :length], attention_mask[group, :length]
        eligible = mask.bool().index_fill(1, group.new_zeros(1), False)
        if cache and find_anchors:
            anchors = find_anchors(group, ids) & eligible
            outputs, between = cache(ids, mask, anchors, layers)
            states = torch.cat(outputs, dim=-1)
        else:
            wanted = {"output_attentions": find_anchors is not None, "output_hidden_states": bool(middle_layer)}
            output = encoder(ids, attention_mask=mask, **wanted)
            states = torch.cat([output.last_hidden_state, *(output.hidden_states[layer] for layer in layers[1:])], -1)
            if find_anchors:
                anchors = find_anchors(group, states) & eligible
                row, source, target = (anchors[:, :, None] & anchors[:, None, :]).nonzero(as_tuple=True)
                between = torch.cat([layer[row, :, source, target] for layer in output.attentions], dim=1)
        rank = torch.full_like(first_rows, -1).index_copy(0, group, torch.arange(len(group), device=group.device))
        here = rank[windows] >= 0
        hidden[here] = states[rank[windows[here]], positions[here]].to(hidden.dtype)
        if find_anchors:
            slots[group, :length] = anchors.cumsum(1) * anchors - 1
            sizes = anchors.sum(1) ** 2
            first_rows[group] = num_rows + sizes.cumsum(0) - sizes
            attention.append(between.to(hidden.dtype))
            num_rows += len(between)
    return Encoding(hidden, tokens, input_ids[windows, positions], torch.cat(attention), slots, first_rows)


def _groups_of_like_length(lengths: torch.Tensor) -> Iterator[tuple[torch.Tensor, int]]:
    ordered, order = lengths.sort(descending=True, stable=True)
    sizes = ordered.tolist()
    # A CPU pays for every padding token, and is no faster on large batches. An accelerator is.
    on_cpu = lengths.device.type == "cpu"
    budget, tolerated = (TOKENS_PER_PASS, 32) if on_cpu else (16 * TOKENS_PER_PASS, 16 * TOKENS_PER_PASS)
    start = 0
    while start < len(sizes):
        end, padding = start + 1, 0
        while end < len(sizes) and (end - start + 1) * sizes[start] <= budget:
            padding += sizes[start] - sizes[end]
            if padding > tolerated:
                break
            end += 1
        yield order[start:end], sizes[start]
        start = end

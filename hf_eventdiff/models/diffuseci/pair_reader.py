"""The paper's way of reading: the sentences around two given events are encoded for that pair alone."""

from dataclasses import dataclass

import torch
from torch import nn
from transformers import PreTrainedModel

from .configuration import DiffusECIConfig
from .encoding import Encoding, encode_windows
from .pair_features import OfPairs


@dataclass
class PairReading:
    """What a reader makes of some pairs, before the denoiser.

    Attributes:
        describe: Gives the denoiser's conditions for pairs and their styles, shape `(pairs, vectors, size)`.
        logits: The reader's own logits, which the classifier adds to.
        looks: Every set of logits on the way there that has a loss of its own.
        denoised: The indices of the pairs that go on to the denoiser.
        same_logits: Whether the two mentions are one occurrence, if the model predicts that.
        stated_logits: Whether wording states their link, likewise.
    """

    describe: OfPairs
    logits: torch.Tensor
    looks: list[torch.Tensor]
    denoised: torch.Tensor
    same_logits: torch.Tensor | None = None
    stated_logits: torch.Tensor | None = None


class PairReader(nn.Module):
    """Describes a pair by its two event vectors, r1 and r2, and leaves every decision to the denoiser."""

    finds_events = False

    def __init__(self, config: DiffusECIConfig, token_size: int) -> None:
        super().__init__()
        self.config = config
        self.condition_shape = (2, token_size)

    def encode(
        self,
        encoder: PreTrainedModel,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        tokens: torch.Tensor,
        events: torch.Tensor,
        trigger_threshold: float | None,
    ) -> Encoding:
        return encode_windows(encoder, input_ids, attention_mask, tokens, self.config.middle_layer, None)

    def tag(self, encoding: Encoding, styles: torch.Tensor | None = None) -> None:
        """Nothing: the events are given."""

    def forward(
        self, encoding: Encoding, events: torch.Tensor, pairs: torch.Tensor, styles: torch.Tensor
    ) -> PairReading:
        return PairReading(
            describe=lambda pairs, _: encoding.vectors(events[pairs, 0]),
            logits=torch.zeros(len(pairs), self.config.num_classes, device=pairs.device),
            looks=[],
            denoised=torch.arange(len(pairs), device=pairs.device),
        )

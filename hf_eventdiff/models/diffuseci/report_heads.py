"""What an investigator notes beside the links: each event's phrase and type, and the root cause."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F

from .configuration import DiffusECIConfig
from .encoding import DOCUMENT, Encoding
from .labels import IGNORED, IMPOSSIBLE
from .pair_reader import PairReading
from .phrase_head import EVENTS_PER_PASS, PHRASE_REACH, PhraseHead, TypeHead, phrase_ends
from .root_head import RootHead, root_loss

# For each event of a batch, beside a weight of 1 for the links.
LOSS_WEIGHTS = {"phrase": 0.25, "type": 0.3, "same": 1.0, "stated": 0.2, "root": 1.0}


@dataclass
class ReportFields:
    """Predictions for each event, or `None` where the model has no such head.

    Attributes:
        phrases: The first token of the first and of the last word of the phrase, shape `(events, 2)`.
        types: Indices into `config.event_types`.
        root_logits: They compete within a document, and with a logit of 0 for no root.
    """

    phrases: torch.Tensor | None = None
    types: torch.Tensor | None = None
    root_logits: torch.Tensor | None = None


class ReportHeads(nn.Module):
    def __init__(self, config: DiffusECIConfig, token_size: int) -> None:
        super().__init__()
        self.phrases = PhraseHead(config, token_size) if config.predicts("phrase") else None
        self.types = TypeHead(config, token_size) if config.predicts("type") else None
        self.root = RootHead(token_size) if config.predicts("root") else None

    def forward(
        self, encoding: Encoding, events: torch.Tensor, pairs: torch.Tensor, reading: PairReading
    ) -> ReportFields:
        fields = ReportFields()
        if self.phrases:
            phrase_logits = self.phrases(encoding, events)
            fields.phrases = phrase_ends(events, phrase_logits)
            if self.types:
                vectors = self.types(encoding, events, phrase_logits).split(8 * EVENTS_PER_PASS)
                fields.types = torch.cat([self.types.logits(encoding, some).argmax(-1) for some in vectors])
        if self.root:
            fields.root_logits = self.root(encoding, events, pairs, reading.logits, reading.same_logits)
        return fields

    def loss(
        self,
        encoding: Encoding,
        events: torch.Tensor,
        pairs: torch.Tensor,
        reading: PairReading,
        labels: dict[str, torch.Tensor],
    ) -> torch.Tensor:
        """The loss of every field. Events and pairs beyond the labels are falsely found ones."""
        labelled = events[: len(labels["root"])]
        losses = {}
        if self.phrases:
            logits = self.phrases(encoding, labelled)
            steps = (labels["phrase"] - labelled[:, :1]).abs()
            chosen = logits.log_softmax(-1).gather(2, steps.clamp(max=PHRASE_REACH)[..., None])[..., 0]
            # An end that is out of reach, or beyond the sentence as it was split here, teaches nothing.
            known = (labels["phrase"] != IGNORED) & (steps <= PHRASE_REACH) & (chosen > IMPOSSIBLE / 2)
            losses["phrase"] = -(chosen * known).sum()
            if self.types:
                type_logits = self.types.logits(encoding, self.types(encoding, labelled, logits))
                errors = F.cross_entropy(type_logits.float(), labels["type"], reduction="none")
                losses["type"] = (errors * labels["type_weight"]).sum()
        if reading.same_logits is not None:
            losses["same"] = _binary_loss(reading.same_logits, _padded(labels["same"], len(pairs), 0))
        if reading.stated_logits is not None:
            losses["stated"] = _binary_loss(reading.stated_logits, _padded(labels["stated"], len(pairs), IGNORED))
        if self.root:
            logits = self.root(encoding, events, pairs, reading.logits, reading.same_logits)
            roots = _padded(labels["root"], len(events), IGNORED)
            losses["root"] = root_loss(logits, roots, encoding.tokens[events[:, 0], DOCUMENT])
        return torch.stack([LOSS_WEIGHTS[name] * loss for name, loss in losses.items()]).sum() / len(labelled)


def _padded(labels: torch.Tensor, length: int, value: int) -> torch.Tensor:
    return F.pad(labels, (0, length - len(labels)), value=value)


def _binary_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    known = (labels != IGNORED).float()
    return F.binary_cross_entropy_with_logits(logits, labels.float() * known, known, reduction="sum")

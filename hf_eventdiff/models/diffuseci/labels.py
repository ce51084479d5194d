"""The classes of pairs and words, and the label sentences that stand for the pair classes."""

from collections.abc import Sequence

import torch
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .configuration import DiffusECIConfig
from .tokenization import pad_windows, tokenize_words

IGNORED = -100
IMPOSSIBLE = -1e4
# FORWARD means that the earlier event is the cause. EITHER is a gold link whose direction is unknown.
NO_LINK, FORWARD, BACKWARD, EITHER = range(4)
OUTSIDE, BEGIN, INSIDE = range(3)
NUM_TAGS = 3
NUM_LABEL_VECTORS = 9

# The paper's sentence for an unlinked and a linked pair. Each has nine words, and "+" marks the conjunction.
LABEL_SENTENCES = {
    "en": ("There is no causal relation between {0} +and {1}", "There is a causal relation between {0} +and {1}"),
    "da": ("Der er ingen kausal sammenhæng mellem {0} +og {1}", "Der er en kausal sammenhæng mellem {0} +og {1}"),
    "es": ("No existe una relación causal entre {0} +y {1}", "Sí existe una relación causal entre {0} +y {1}"),
    "tr": (
        "Burada {0} +ile {1} arasında nedensel bir ilişki yoktur",
        "Burada {0} +ile {1} arasında nedensel bir ilişki vardır",
    ),
    "ur": ("{0} +اور {1} کے درمیان سببی تعلق نہیں ہے", "{0} +اور {1} کے درمیان سببی تعلق موجود ہے"),
}
# One sentence for each class, without event words.
CLASS_SENTENCES = {
    "en": (
        "There is no causal relation between this +and that",
        "There is a causal relation from this +to that",
        "There is a causal relation from that +to this",
    ),
    "da": (
        "Der er ingen kausal sammenhæng mellem dette +og hint",
        "Der er en kausal sammenhæng fra dette +til hint",
        "Der er en kausal sammenhæng fra hint +til dette",
    ),
    "es": (
        "No existe una relación causal entre esto +y aquello",
        "Sí existe una relación causal de esto +a aquello",
        "Sí existe una relación causal de aquello +a esto",
    ),
    "tr": (
        "Burada bu +ile şu arasında nedensel bir ilişki yoktur",
        "Burada bundan şuna +doğru giden nedensel bir ilişki vardır",
        "Burada şundan buna +doğru giden nedensel bir ilişki vardır",
    ),
    "ur": (
        "اِس +اور اُس کے درمیان سببی تعلق نہیں ہے",
        "اِس +سے اُس کی طرف سببی تعلق موجود ہے",
        "اُس +سے اِس کی طرف سببی تعلق موجود ہے",
    ),
}
MULTILINGUAL = "mul"  # ISO 639's code for several languages.


def encode_label_sentences(
    sentences: Sequence[tuple[str, Sequence[str]]], tokenizer: PreTrainedTokenizerBase, max_length: int
) -> dict[str, torch.Tensor]:
    """Encoder inputs for templates and their events, and the positions of the nine vectors that represent each.

    The paper wants nine vectors, the first for [CLS], from a sentence of nine words. The conjunction gets none.
    """
    windows, positions = [], []
    for template, events in sentences:
        slots = template.split()
        words = [slot.removeprefix("+").format(*events) for slot in slots]
        ids: list[int] = []
        starts = [0]
        for slot, pieces in zip(slots, tokenize_words(words, tokenizer), strict=True):
            if not slot.startswith("+"):
                starts.append(len(ids) + 1)
            ids += pieces[: max_length // 4]
        windows.append(ids)
        positions.append(starts)
    input_ids, attention_mask = pad_windows(windows, tokenizer)
    return {"input_ids": input_ids, "attention_mask": attention_mask, "positions": torch.tensor(positions)}


# Without gradient: an encoder that could move the denoiser's target would make all targets equal.
@torch.no_grad()
def represent_sentences(
    encoder: PreTrainedModel, input_ids: torch.Tensor, attention_mask: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor:
    """The nine vectors of each result of `encode_label_sentences`."""
    hidden = encoder(input_ids, attention_mask=attention_mask).last_hidden_state
    return hidden.take_along_dim(positions[..., None], dim=1)


def class_representations(
    encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, config: DiffusECIConfig
) -> torch.Tensor:
    """The label representation of each class, from sentences that name no events."""
    language, count = config.language, config.num_classes
    languages = CLASS_SENTENCES if language == MULTILINGUAL else [language if language in CLASS_SENTENCES else "en"]
    sentences = [(sentence, ()) for code in languages for sentence in CLASS_SENTENCES[code][:count]]
    vectors = represent_sentences(encoder, **encode_label_sentences(sentences, tokenizer, config.window_size))
    vectors = vectors.unflatten(0, (-1, count)).mean(0)
    if not config.label_size:
        return vectors
    # Raw representations differ far less than the noise does: keep only their differences, at unit scale.
    differences = (vectors - vectors.mean(0)).flatten(1)
    vectors = (differences @ torch.randn(differences.shape[1], config.label_size))[:, None]
    return vectors / vectors.square().mean().sqrt()


def pair_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The negative log-likelihood of each pair. A link without direction accepts both directions."""
    log_probabilities = logits.float().log_softmax(-1)
    linked = log_probabilities[:, FORWARD:].logsumexp(-1, keepdim=True)
    if logits.shape[-1] == 2:
        return -log_probabilities.gather(1, labels.clamp(max=FORWARD)[:, None])[:, 0]
    return -torch.cat([log_probabilities, linked], dim=-1).gather(1, labels[:, None])[:, 0]


def of_style(logits: torch.Tensor, num_styles: int, styles: torch.Tensor | None) -> torch.Tensor:
    """Each row's part of logits that hold every annotation style's. With no `styles`, style 0."""
    by_style = logits.unflatten(-1, (num_styles, -1))
    if styles is None:
        return by_style[..., 0, :]
    return by_style[torch.arange(len(styles), device=styles.device), styles]


def link_probability(logits: torch.Tensor) -> torch.Tensor:
    return 1 - logits.float().softmax(-1)[:, NO_LINK]


def only_possible(logits: torch.Tensor, possible: torch.Tensor) -> torch.Tensor:
    return logits.masked_fill(~possible, IMPOSSIBLE)


def still_possible(linked: torch.Tensor, unlinked: torch.Tensor, num_classes: int = 3) -> torch.Tensor:
    """The classes that remain for each pair, given which of its two directions are known to be linked and unlinked."""
    if num_classes == 2:
        linked, unlinked = linked.any(1, keepdim=True), unlinked.all(1, keepdim=True)
    return torch.where(linked.any(1, keepdim=True), F.pad(linked, (1, 0)), ~F.pad(unlinked, (1, 0)))

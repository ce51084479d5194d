"""The classes of pairs and words, and the label sentences that stand for the pair classes."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedTokenizerBase

from .tokenization import pad_windows, tokenize_words

IGNORED = -100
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


def pair_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The negative log-likelihood of each pair. A link without direction accepts both directions."""
    log_probabilities = logits.float().log_softmax(-1)
    linked = log_probabilities[:, FORWARD:].logsumexp(-1, keepdim=True)
    if logits.shape[-1] == 2:
        return -log_probabilities.gather(1, labels.clamp(max=FORWARD)[:, None])[:, 0]
    return -torch.cat([log_probabilities, linked], dim=-1).gather(1, labels[:, None])[:, 0]


def link_probability(logits: torch.Tensor) -> torch.Tensor:
    return 1 - logits.float().softmax(-1)[:, NO_LINK]


def decode_triggers(
    probabilities: torch.Tensor, sentences: Sequence[int], threshold: float
) -> list[tuple[int, int, float]]:
    """Turn each word's tag probabilities into events: first word, last word and score."""
    events: list[list] = []
    for word in (1 - probabilities[:, OUTSIDE] >= threshold).nonzero()[:, 0].tolist():
        outside, begin, inside = probabilities[word].tolist()
        adjoins = events and events[-1][1] == word - 1 and sentences[word] == sentences[word - 1]
        if adjoins and inside > begin:
            events[-1][1] = word
        else:
            events.append([word, word, 1 - outside])
    return [(first, last, score) for first, last, score in events]

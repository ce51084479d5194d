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

# For the representation of each class, in the order of the classes.
CLASS_SENTENCES = (
    ["There", "is", "no", "causal", "relation", "between", "this", "and", "that"],
    ["There", "is", "a", "causal", "relation", "from", "this", "to", "that"],
    ["There", "is", "a", "causal", "relation", "from", "that", "to", "this"],
)


def label_sentence(linked: bool, first: str, second: str) -> list[str]:
    """The paper's sentence, as nine words. An event of several words counts as one."""
    return ["There", "is", "a" if linked else "no", "causal", "relation", "between", first, "and", second]


def encode_label_sentences(
    sentences: Sequence[Sequence[str]], tokenizer: PreTrainedTokenizerBase, max_length: int
) -> dict[str, torch.Tensor]:
    """Encoder inputs, and the positions of the nine vectors that represent each sentence.

    The paper wants nine vectors, the first for [CLS], from a sentence of nine words. We leave out "and".
    """
    windows, positions = [], []
    for sentence in sentences:
        ids: list[int] = []
        starts = [0]
        for pieces in tokenize_words(sentence, tokenizer):
            starts.append(len(ids) + 1)
            ids += pieces[: max_length // 4]
        windows.append(ids)
        positions.append(starts[:-2] + starts[-1:])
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

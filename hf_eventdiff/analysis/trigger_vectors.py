"""What pretrained models know about triggers: vectors for words, and commoner words for rare ones."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from ..models.encoders import load_encoder, load_encoder_tokenizer

Embedder = Callable[[Sequence[str]], np.ndarray]

DEFAULT_EMBEDDER = ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
# The bundled causality model's encoder, so it is already on disk.
MASKED_MODEL = ("FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b")
BATCH_SIZE = 64
PIECES_OF_A_RARE_WORD = 3


class SentenceEmbedder:
    """Mean pooling over a sentence-transformers model, on the Hub or in a folder."""

    def __init__(self, name: str | None = None) -> None:
        source = (name, None) if name else DEFAULT_EMBEDDER
        self.encoder, self.tokenizer = load_encoder(*source).eval(), load_encoder_tokenizer(*source)

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        order = np.argsort([len(text) for text in texts])
        vectors = np.zeros((len(texts), self.encoder.config.hidden_size))
        for start in range(0, len(texts), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            batch = self.tokenizer([texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt")
            mask = batch["attention_mask"][..., None]
            vectors[rows] = ((self.encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()
        return vectors

    def is_rare(self, word: str) -> bool:
        """Whether it reads a single word as fragments, in which case the word's vector says little."""
        return word.isalpha() and len(self.tokenizer.tokenize(word)) >= PIECES_OF_A_RARE_WORD


class GapFiller:
    """Says which English words would fit in a gap."""

    def __init__(self) -> None:
        self.model = load_encoder(*MASKED_MODEL, model_class=AutoModelForMaskedLM).eval()
        self.tokenizer = load_encoder_tokenizer(*MASKED_MODEL)

    @torch.no_grad()
    def __call__(self, before: str, after: str) -> dict[str, float]:
        """The ten likeliest words, with their probabilities."""
        tokenizer = self.tokenizer
        left, right = tokenizer(
            [before.rstrip(), after], add_special_tokens=False, split_special_tokens=True
        ).input_ids
        left, right = [tokenizer.cls_token_id, *left[-40:]], [*right[:40], tokenizer.sep_token_id]
        logits = self.model(torch.tensor([[*left, tokenizer.mask_token_id, *right]])).logits[0, len(left)]
        scores, ids = logits.softmax(-1).topk(10)
        words = [tokenizer.decode([token]).strip() for token in ids.tolist()]
        return dict(zip(words[::-1], scores.tolist()[::-1], strict=True))

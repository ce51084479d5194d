"""Vectors for triggers, from a pretrained sentence encoder."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from ..models.encoders import load_encoder, load_encoder_tokenizer

Embedder = Callable[[Sequence[str]], np.ndarray]

DEFAULT_EMBEDDER = ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
BATCH_SIZE = 64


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

"""Vectors for triggers, phrases and sentences, from a pretrained sentence encoder."""

from collections.abc import Callable, Sequence

import numpy as np
from tqdm.auto import tqdm

from .minilm import ENGLISH, MULTILINGUAL, MiniLM

Embedder = Callable[[Sequence[str]], np.ndarray]

BATCH_SIZE = 64
TEXTS_PER_STEP = 512
VAGUE_TEXTS = ["", "something happened", "noget skete", "algo pasó", "bir şey oldu", "کچھ ہوا"]


class SentenceEmbedder:
    """Mean pooling over any sentence-transformers model, on the Hub or in a folder."""

    def __init__(self, name: str | None = None) -> None:
        from ..models.encoders import load_encoder, load_encoder_tokenizer

        source = (name, None) if name else (ENGLISH.name, ENGLISH.revision)
        self.encoder = load_encoder(*source).eval().requires_grad_(False)
        self.tokenizer = load_encoder_tokenizer(*source)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        order = np.argsort([len(text) for text in texts])
        vectors = np.zeros((len(texts), self.encoder.config.hidden_size))
        for start in range(0, len(texts), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            batch = self.tokenizer([texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt")
            mask = batch["attention_mask"][..., None]
            vectors[rows] = ((self.encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()
        return vectors


class WithoutVagueness:
    """Takes out what vectors share with those of vague texts.

    The multilingual encoder puts all that it half understands near those, so unrelated phrases would seem alike.
    """

    def __init__(self, embed: Embedder) -> None:
        self.embed, self.axes = embed, np.linalg.qr(embed(VAGUE_TEXTS).T)[0]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        vectors = self.embed(texts)
        return vectors - vectors @ self.axes @ self.axes.T


def load_embedder(embedder: Embedder | str | None, english: bool = True) -> Embedder:
    """The function that an `embedder` argument stands for."""
    if callable(embedder):
        return embedder
    if embedder:
        return SentenceEmbedder(embedder)
    return MiniLM() if english else WithoutVagueness(MiniLM(MULTILINGUAL))


class TextVectors:
    """Unit vectors from an embedder, which sees each text once. `english` says that all the texts are."""

    def __init__(self, embedder: Embedder | str | None = None, english: bool = True) -> None:
        self.english, self._embed = english, load_embedder(embedder, english)
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        for start in tqdm(range(0, len(new), TEXTS_PER_STEP), "Comparing", leave=False, delay=2, disable=None):
            some = new[start : start + TEXTS_PER_STEP]
            self._known.update(zip(some, unit(self._embed(some)).astype(np.float32), strict=True))
        return np.array([self._known[text] for text in texts])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)

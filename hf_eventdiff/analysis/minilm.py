"""The default sentence encoders, one for English and one for fifty languages, run in NumPy.

On saved links one small model is all that runs, and importing torch and transformers would take longer than it does.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from ..errors import InputError


class Checkpoint(NamedTuple):
    name: str
    revision: str
    layers: int
    max_tokens: int


ENGLISH = Checkpoint("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 6, 256)
MULTILINGUAL = Checkpoint(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", 12, 128
)
SIZE, HEADS = 384, 12
TOKENS_PER_BATCH = 1024


class MiniLM:
    """From texts to the mean of their tokens' vectors, shape `(texts, 384)`."""

    def __init__(self, checkpoint: Checkpoint = ENGLISH) -> None:
        self.layers = checkpoint.layers
        self.weights = load_file(_fetch(checkpoint, "model.safetensors"))
        self.tokenizer = Tokenizer.from_file(_fetch(checkpoint, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(checkpoint.max_tokens)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        tokens = [self.tokenizer.encode(text).ids for text in texts]
        vectors = np.zeros((len(texts), SIZE), np.float32)
        for rows in _batches([len(ids) for ids in tokens]):
            vectors[rows] = self._encode([tokens[row] for row in rows])
        return vectors

    def _encode(self, tokens: list[list[int]]) -> np.ndarray:
        """The texts lie end to end, so nothing is padded. Only attention has to take them one at a time."""
        lengths = np.array([len(ids) for ids in tokens])
        starts = lengths.cumsum() - lengths
        positions = np.arange(lengths.sum()) - starts.repeat(lengths)
        hidden = self.weights["embeddings.word_embeddings.weight"][np.concatenate(tokens)]
        hidden += self.weights["embeddings.position_embeddings.weight"][positions]
        hidden += self.weights["embeddings.token_type_embeddings.weight"][0]
        hidden = self._norm("embeddings", hidden)
        for layer in (f"encoder.layer.{number}" for number in range(self.layers)):
            parts = [self._linear(f"{layer}.attention.self.{part}", hidden) for part in ("query", "key", "value")]
            spans = zip(starts, starts + lengths, strict=True)
            attended = np.concatenate([_attend(*(part[start:end] for part in parts)) for start, end in spans])
            hidden = self._residual(f"{layer}.attention.output", attended, hidden)
            inner = _gelu(self._linear(f"{layer}.intermediate.dense", hidden))
            hidden = self._residual(f"{layer}.output", inner, hidden)
        return np.add.reduceat(hidden, starts) / lengths[:, None]

    def _linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        outputs = inputs @ self.weights[f"{name}.weight"].T
        outputs += self.weights[f"{name}.bias"]
        return outputs

    def _residual(self, name: str, inputs: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        return self._norm(name, hidden + self._linear(f"{name}.dense", inputs))

    def _norm(self, name: str, hidden: np.ndarray) -> np.ndarray:
        hidden = hidden - hidden.mean(1, keepdims=True)
        hidden /= np.sqrt(np.square(hidden).mean(1, keepdims=True) + 1e-12)
        return hidden * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]


def _attend(*parts: np.ndarray) -> np.ndarray:
    query, key, value = (part.reshape(len(part), HEADS, -1).swapaxes(0, 1) for part in parts)
    scores = (query / (SIZE // HEADS) ** 0.5) @ key.swapaxes(1, 2)
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return (shares @ value / shares.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(-1, SIZE)


def _gelu(inputs: np.ndarray) -> np.ndarray:
    """The usual approximation by tanh, in place, since the arrays are wide."""
    gate = np.square(inputs)
    gate *= 0.0356774
    gate += 0.7978846
    gate *= inputs
    np.tanh(gate, out=gate)
    gate += 1
    gate *= inputs
    gate /= 2
    return gate


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    rows, total = [], 0
    for row, length in enumerate(lengths):
        rows.append(row)
        total += length
        if total >= TOKENS_PER_BATCH or row == len(lengths) - 1:
            yield rows
            rows, total = [], 0


def _fetch(checkpoint: Checkpoint, file: str) -> str:
    name, revision = checkpoint.name, checkpoint.revision
    folder = os.environ.get("EVENTDIFF_ENCODER_DIR")
    if folder and Path(folder, name).is_dir():
        return str(Path(folder, name, file))
    try:
        return hf_hub_download(name, file, revision=revision)
    except OSError as error:
        raise InputError(
            f"Could not load the encoder {name}: {str(error).splitlines()[0]}\nWithout a network, run "
            f"`hf download {name} --revision {revision} --local-dir DIR/{name}` on a machine that has one, copy DIR "
            "here, and set EVENTDIFF_ENCODER_DIR=DIR."
        ) from error

"""Batches for DiffusECI. The tokens, events and pairs of all documents in a batch are numbered in one sequence."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import PreTrainedTokenizerBase

from ...data.documents import Document, Span, spans_of, validate_document
from ...data.limits import check_candidate_pairs
from ...data.words import covering_words
from .configuration import DiffusECIConfig
from .labels import (
    BACKWARD,
    BEGIN,
    EITHER,
    FORWARD,
    IGNORED,
    INSIDE,
    LABEL_SENTENCES,
    NO_LINK,
    OUTSIDE,
    encode_label_sentences,
)
from .tokenization import (
    TokenizedDocument,
    candidate_pairs,
    document_windows,
    pad_windows,
    pair_context,
    tokenize_document,
)


@dataclass
class CausalityExample:
    """A labelled document with some or all of its candidate pairs."""

    tokens: TokenizedDocument
    events: list[Span]
    pairs: list[tuple[int, int]]
    labels: list[int]
    style: int = 0
    weight: float = 1.0


@dataclass
class DiffusECICollator:
    """Turns labelled documents, or the results of `examples`, into the arguments of the model's `forward`.

    With `transformers.Trainer`, set `remove_unused_columns=False`.
    """

    tokenizer: PreTrainedTokenizerBase
    config: DiffusECIConfig

    def tokenize(self, document: Document, language: str | None = None) -> TokenizedDocument:
        return tokenize_document(document, self.tokenizer, language or self.config.language)

    def examples(self, document: Mapping[str, Any], style: int = 0, weight: float = 1.0) -> list[CausalityExample]:
        """Tokenise a document once. It gives one example, or one for each pair when `context` is `"pair"`."""
        document = validate_document(document, labelled=True)
        tokens = self.tokenize(document)
        events = tokens.events or []
        check_candidate_pairs(events, self.config.max_pair_distance, f"document {tokens.name!r}")
        pairs = [(first, second) for first, second in candidate_pairs(events, self.config.max_pair_distance).tolist()]
        if "pairs" in document:
            listed = {frozenset(pair) for pair in document["pairs"]}
            pairs = [pair for pair in pairs if frozenset(pair) in listed]
        gold = {}
        for relation in document["relations"]:
            directed = relation.get("directed", True)
            gold[relation["cause"], relation["effect"]] = FORWARD if directed else EITHER
            gold[relation["effect"], relation["cause"]] = BACKWARD if directed else EITHER
        groups = [[pair] for pair in pairs] if self.config.context == "pair" else [pairs] * bool(tokens.words)
        return [
            CausalityExample(tokens, events, group, [gold.get(pair, NO_LINK) for pair in group], style, weight)
            for group in groups
        ]

    def __call__(self, items: Sequence[CausalityExample | Mapping[str, Any]]) -> dict[str, Any]:
        examples = [
            example
            for item in items
            for example in ([item] if isinstance(item, CausalityExample) else self.examples(item))
        ]
        batch = self._pair_batch(examples) if self.config.context == "pair" else self._document_batch(examples)
        # Links grow with the number of events and not with the number of pairs, so events are the unit of the loss.
        units = max(1, len(batch["pairs" if self.config.context == "pair" else "events"]))
        weights = [example.weight / units for example in examples for _ in example.pairs]
        return batch | {
            "labels": _indices(label for example in examples for label in example.labels),
            "pair_styles": _indices(example.style for example in examples for _ in example.pairs),
            "pair_weights": torch.tensor(weights),
        }

    def document_inputs(self, documents: Sequence[TokenizedDocument]) -> dict[str, torch.Tensor]:
        """Windows over whole documents, and where each token is read."""
        windows: list[list[int]] = []
        places: list[tuple[int, int, int]] = []
        for tokens in documents:
            bounds = zip(tokens.sentence_starts, tokens.sentence_starts[1:], strict=False)
            sentences = [number for number, (start, end) in enumerate(bounds) for _ in range(start, end)]
            size = self.config.window_size - 2
            for start, own_start, end in document_windows(tokens.sentence_starts, size, self.config.window_overlap):
                places += [(len(windows), token - start + 1, sentences[token]) for token in range(own_start, end)]
                windows.append(tokens.input_ids[start:end])
        return self._window_inputs(windows, places)

    def pair_inputs(self, pairs: Sequence[tuple[TokenizedDocument, Span, Span]]) -> dict[str, torch.Tensor]:
        """One window for each pair of events. Only the first token of each event is numbered."""
        windows: list[list[int]] = []
        places: list[tuple[int, int, int]] = []
        for tokens, *events in pairs:
            first, second = (tokens.token_span(event)[0] for event in events)
            reach, size = self.config.context_sentences, self.config.window_size - 2
            context = pair_context(tokens.sentence_starts, first, second, reach, size)
            places += [(len(windows), bisect_left(context, token) + 1, 0) for token in (first, second)]
            windows.append([tokens.input_ids[token] for token in context])
        numbers = torch.arange(len(places))
        return self._window_inputs(windows, places) | {
            "events": numbers[:, None].repeat(1, 2),
            "pairs": numbers.reshape(-1, 2),
        }

    def _window_inputs(self, windows: list[list[int]], places: list[tuple[int, int, int]]) -> dict[str, torch.Tensor]:
        input_ids, attention_mask = pad_windows(windows, self.tokenizer)
        return {"input_ids": input_ids, "attention_mask": attention_mask, "tokens": _indices(places).reshape(-1, 3)}

    def _document_batch(self, examples: list[CausalityExample]) -> dict[str, Any]:
        events: list[list[int]] = []
        pairs: list[list[int]] = []
        tags: list[int] = []
        styles: list[int] = []
        for example in examples:
            pairs += [[len(events) + index for index in pair] for pair in example.pairs]
            events += [[len(tags) + token for token in example.tokens.token_span(event)] for event in example.events]
            tags += _trigger_tags(example)
            styles += [example.style] * len(example.tokens.input_ids)
        return self.document_inputs([example.tokens for example in examples]) | {
            "events": _indices(events).reshape(-1, 2),
            "pairs": _indices(pairs).reshape(-1, 2),
            "trigger_labels": _indices(tags),
            "token_styles": _indices(styles),
        }

    def _pair_batch(self, examples: list[CausalityExample]) -> dict[str, Any]:
        pairs, sentences = [], []
        templates = LABEL_SENTENCES.get(self.config.language, LABEL_SENTENCES["en"])
        for example in examples:
            document = example.tokens.document
            for (first, second), label in zip(example.pairs, example.labels, strict=True):
                pairs.append((example.tokens, example.events[first], example.events[second]))
                spans = spans_of([document["events"][first], document["events"][second]])
                sentences.append((templates[label != NO_LINK], [document["text"][start:end] for start, end in spans]))
        batch: dict[str, Any] = self.pair_inputs(pairs)
        if self.config.label_events:
            batch["sentence_inputs"] = encode_label_sentences(sentences, self.tokenizer, self.config.window_size)
        return batch


def _trigger_tags(example: CausalityExample) -> list[int]:
    """A tag on the first token of each word. Where events overlap, the shorter one wins."""
    tokens = example.tokens
    word_tags = [OUTSIDE] * len(tokens.words)
    unlabelled = [sentence for sentence in tokens.document.get("sentences", ()) if not sentence.get("labelled", True)]
    for first, last in covering_words(tokens.words, spans_of(unlabelled)):
        word_tags[first : last + 1] = [IGNORED] * (last - first + 1)
    for first, last in sorted(example.events, key=lambda event: event[0] - event[1]):
        word_tags[first : last + 1] = [BEGIN] + [INSIDE] * (last - first)
    tags = [IGNORED] * len(tokens.input_ids)
    for start, tag in zip(tokens.word_starts, word_tags, strict=False):
        tags[start] = tag
    return tags


def _indices(values: Iterable[Any]) -> torch.Tensor:
    return torch.tensor(list(values), dtype=torch.long)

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
from .report_labels import ReportLabels, batch_report_labels, report_labels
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
    report: ReportLabels | None = None


@dataclass
class DiffusECICollator:
    """Turns labelled documents, or the results of `examples`, into the arguments of the model's `forward`.

    With `transformers.Trainer`, set `remove_unused_columns=False`.
    """

    tokenizer: PreTrainedTokenizerBase
    config: DiffusECIConfig

    def tokenize(self, document: Document, language: str | None = None) -> TokenizedDocument:
        return tokenize_document(
            document, self.tokenizer, language or self.config.language, self.config.normalize_text
        )

    def examples(self, document: Mapping[str, Any], style: int = 0, weight: float = 1.0) -> list[CausalityExample]:
        """Tokenise a document once. It gives one example, or one for each pair when `context` is `"pair"`."""
        document = validate_document(document, labelled=True)
        tokens = self.tokenize(document)
        events = tokens.events or []
        check_candidate_pairs(events, self.config.max_pair_distance, f"document {tokens.name!r}")
        pairs = [(first, second) for first, second in candidate_pairs(events, self.config.max_pair_distance).tolist()]
        # Unlisted pairs have no link label, but a model that finds repeated mentions still learns those from them.
        if "pairs" in document and not self.config.predicts("same"):
            listed = {frozenset(pair) for pair in document["pairs"]}
            pairs = [pair for pair in pairs if frozenset(pair) in listed]
        gold = {}
        for relation in document["relations"]:
            directed = relation.get("directed", True)
            gold[relation["cause"], relation["effect"]] = FORWARD if directed else EITHER
            gold[relation["effect"], relation["cause"]] = BACKWARD if directed else EITHER
        if self.config.context == "pair":
            return [
                CausalityExample(tokens, events, [pair], [gold.get(pair, NO_LINK)], style, weight) for pair in pairs
            ]
        if not tokens.words:
            return []
        report = report_labels(tokens, pairs, self.config.event_types or ()) if self.config.report_fields else None
        labels = [gold.get(pair, NO_LINK) for pair in pairs]
        return [CausalityExample(tokens, events, pairs, labels, style, weight, report)]

    def __call__(self, items: Sequence[CausalityExample | Mapping[str, Any]]) -> dict[str, Any]:
        examples = [
            example
            for item in items
            for example in ([item] if isinstance(item, CausalityExample) else self.examples(item))
        ]
        batch = self._pair_batch(examples) if self.config.context == "pair" else self._document_batch(examples)
        return batch | {
            "labels": _indices(label for example in examples for label in example.labels),
            "pair_styles": _indices(example.style for example in examples for _ in example.pairs),
        }

    def document_inputs(self, documents: Sequence[TokenizedDocument]) -> dict[str, torch.Tensor]:
        """Windows over whole documents, and where each token is read."""
        windows: list[list[int]] = []
        places: list[tuple[int, ...]] = []
        size, overlap, num_sentences, num_words = self.config.window_size - 2, self.config.window_overlap, 0, 0
        for number, tokens in enumerate(documents):
            origins = [
                (num_sentences + sentence, num_words + word, number)
                for word, sentence in enumerate(tokens.word_sentences)
                for _ in range(tokens.word_starts[word], tokens.word_starts[word + 1])
            ]
            for start, own_start, end in document_windows(tokens.sentence_starts, size, overlap, tokens.block_starts):
                places += [(len(windows), token - start + 1, *origins[token]) for token in range(own_start, end)]
                windows.append(tokens.input_ids[start:end])
            num_sentences, num_words = num_sentences + len(tokens.sentence_starts) - 1, num_words + len(tokens.words)
        return self._window_inputs(windows, places)

    def pair_inputs(self, pairs: Sequence[tuple[TokenizedDocument, Span, Span]]) -> dict[str, torch.Tensor]:
        """One window for each pair of events. Only the first token of each event is numbered."""
        windows: list[list[int]] = []
        places: list[tuple[int, ...]] = []
        for tokens, *events in pairs:
            first, second = (tokens.token_span(event)[0] for event in events)
            reach, size = self.config.context_sentences, self.config.window_size - 2
            context = pair_context(tokens.sentence_starts, first, second, reach, size)
            places += [(len(windows), bisect_left(context, token) + 1, 0, 0, 0) for token in (first, second)]
            windows.append([tokens.input_ids[token] for token in context])
        numbers = torch.arange(len(places))
        return self._window_inputs(windows, places) | {
            "events": numbers[:, None].repeat(1, 2),
            "pairs": numbers.reshape(-1, 2),
        }

    def _window_inputs(self, windows: list[list[int]], places: list[tuple[int, ...]]) -> dict[str, torch.Tensor]:
        input_ids, attention_mask = pad_windows(windows, self.tokenizer)
        return {"input_ids": input_ids, "attention_mask": attention_mask, "tokens": _indices(places).reshape(-1, 5)}

    def _document_batch(self, examples: list[CausalityExample]) -> dict[str, Any]:
        events: list[list[int]] = []
        pairs: list[list[int]] = []
        tags: list[int] = []
        styles: list[int] = []
        plain: list[bool] = []
        weights: list[float] = []
        for example in examples:
            pairs += [[len(events) + index for index in pair] for pair in example.pairs]
            events += [[len(tags) + token for token in example.tokens.token_span(event)] for event in example.events]
            own_tags = _trigger_tags(example)
            tags += own_tags
            plain += _plain_words(example, own_tags)
            styles += [example.style] * len(own_tags)
            undecided = example.report.undecided if example.report else [False] * len(example.pairs)
            weights += [0.0 if skipped else example.weight for skipped in undecided]
        batch: dict[str, Any] = self.document_inputs([example.tokens for example in examples])
        if self.config.report_fields:
            batch["report_labels"] = batch_report_labels([(one.tokens, one.report) for one in examples if one.report])
        return batch | {
            "events": _indices(events).reshape(-1, 2),
            "pairs": _indices(pairs).reshape(-1, 2),
            # Links grow with the number of events and not with the number of pairs, so events are the loss's unit.
            "pair_weights": torch.tensor(weights) / max(1, len(events)),
            "trigger_labels": _indices(tags),
            "token_styles": _indices(styles),
            "plain_words": torch.tensor(plain, dtype=torch.bool),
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
        batch["pair_weights"] = torch.tensor([one.weight / len(pairs) for one in examples for _ in one.pairs])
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


def _plain_words(example: CausalityExample, tags: list[int]) -> list[bool]:
    """Marks the first token of each word that is surely no event. One in an event's phrase may stand for the event."""
    plain = [tag == OUTSIDE and example.style == 0 for tag in tags]
    for phrase in filter(None, example.report.phrase if example.report else ()):
        first, last = example.tokens.token_span(phrase)
        plain[first : last + 1] = [False] * (last - first + 1)
    return plain


def _indices(values: Iterable[Any]) -> torch.Tensor:
    return torch.tensor(list(values), dtype=torch.long)

"""Running DiffusECI over a batch of documents, in each of its two ways of reading."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import torch
from accelerate.utils import send_to_device
from tqdm.auto import tqdm

from ..data.documents import Span, known_of
from ..data.limits import check_candidate_pairs
from ..models.diffuseci import DiffusECICollator, DiffusECIForEventCausality
from ..models.diffuseci.document_reader import DocumentReader
from ..models.diffuseci.encoding import WORD
from ..models.diffuseci.labels import still_possible
from ..models.diffuseci.tagger import decode_events
from ..models.diffuseci.tokenization import TokenizedDocument, candidate_pairs

PAIR_WINDOWS_PER_PASS = 64


@dataclass
class ScoredDocument:
    """The model's output for one document.

    Attributes:
        found: The first word, last word and score of each event that the model found.
        fields: By name, what the model has heads for. A logit for each pair in `same` and `stated`; for each event,
            the first and last word in `phrase`, an index in `type` and a logit in `root`.
    """

    tokens: TokenizedDocument
    found: list[tuple[int, int, float]]
    pairs: np.ndarray
    logits: torch.Tensor
    fields: dict[str, torch.Tensor] = field(default_factory=dict)


def score_whole_documents(
    model: DiffusECIForEventCausality,
    collator: DiffusECICollator,
    documents: list[TokenizedDocument],
    trigger_threshold: float,
    max_pair_distance: int | None,
    **options: Any,
) -> list[ScoredDocument]:
    # Given events are counted before the encoder runs, and found ones as soon as they are known.
    given = [tokens.events or [] for tokens in documents]
    _check_pairs(documents, given, max_pair_distance)
    offsets = _starts([len(tokens.input_ids) for tokens in documents])

    def token_spans(events: list[list[Span]]) -> torch.Tensor:
        spans = [
            [offset + token for token in tokens.token_span(event)]
            for tokens, offset, some in zip(documents, offsets, events, strict=True)
            for event in some
        ]
        return torch.tensor(spans, dtype=torch.long, device=model.device).reshape(-1, 2)

    inputs = send_to_device(collator.document_inputs(documents), model.device)
    must_find = any(tokens.events is None for tokens in documents)
    encoding = model.encode(
        **inputs, events=token_spans(given), trigger_threshold=trigger_threshold if must_find else None
    )
    tags = cast(DocumentReader, model.reader).tag(encoding).cpu()
    found = [
        decode_events(tags[offset:][tokens.word_starts[:-1]], tokens, trigger_threshold)
        if tokens.events is None
        else []
        for tokens, offset in zip(documents, offsets, strict=True)
    ]
    events = [some or [span[:2] for span in spans] for some, spans in zip(given, found, strict=True)]
    _check_pairs(documents, events, max_pair_distance)
    pairs = [_pairs(tokens, spans, max_pair_distance) for tokens, spans in zip(documents, events, strict=True)]
    possible = torch.cat([_possible(model, tokens, some) for tokens, some in zip(documents, pairs, strict=True)])
    num_events, num_pairs = list(map(len, events)), list(map(len, pairs))
    numbered = np.concatenate([some + first for some, first in zip(pairs, _starts(num_events), strict=True)])
    spans, all_pairs = token_spans(events), torch.from_numpy(numbered).to(model.device)
    reading = model.score(encoding, spans, all_pairs, possible=possible.to(model.device), **options)
    report = model.report_heads(encoding, spans, all_pairs, reading)

    logits = reading.logits.cpu().split(num_pairs)
    scored = [ScoredDocument(*parts) for parts in zip(documents, found, pairs, logits, strict=True)]
    phrases = None
    if report.phrases is not None:
        first_words = np.repeat(_starts([len(tokens.words) for tokens in documents]), num_events)
        phrases = encoding.tokens[report.phrases, WORD].cpu() - torch.from_numpy(first_words)[:, None]
    for name, values, counts in [
        ("same", reading.same_logits, num_pairs),
        ("stated", reading.stated_logits, num_pairs),
        ("phrase", phrases, num_events),
        ("type", report.types, num_events),
        ("root", report.root_logits, num_events),
    ]:
        if values is not None:
            for document, some in zip(scored, values.cpu().split(counts), strict=True):
                document.fields[name] = some
    return scored


def score_pair_by_pair(
    model: DiffusECIForEventCausality,
    collator: DiffusECICollator,
    documents: list[TokenizedDocument],
    trigger_threshold: float,
    max_pair_distance: int | None,
    **options: Any,
) -> list[ScoredDocument]:
    given = [tokens.events or [] for tokens in documents]
    _check_pairs(documents, given, max_pair_distance)
    scored = []
    for tokens, events in zip(documents, given, strict=True):
        pairs = _pairs(tokens, events, max_pair_distance)
        if "pairs" in tokens.document:
            listed = set(map(frozenset, tokens.document["pairs"]))
            pairs = pairs[[frozenset(pair) in listed for pair in pairs.tolist()]]
        possible = _possible(model, tokens, pairs).to(model.device)
        logits = [torch.empty(0, model.config.num_classes)]
        starts = range(0, len(pairs), PAIR_WINDOWS_PER_PASS)
        for start in tqdm(starts, "Pairs", leave=False, disable=None, delay=5, unit="batch"):
            part = slice(start, start + PAIR_WINDOWS_PER_PASS)
            windows = collator.pair_inputs([(tokens, events[a], events[b]) for a, b in pairs[part]])
            inputs = send_to_device(windows, model.device)
            numbered = inputs.pop("pairs")
            reading = model.score(
                model.encode(**inputs), inputs["events"], numbered, possible=possible[part], **options
            )
            logits.append(reading.logits.cpu())
        scored.append(ScoredDocument(tokens, [], pairs, torch.cat(logits)))
    return scored


SCORERS: dict[str, Callable[..., list[ScoredDocument]]] = {
    "document": score_whole_documents,
    "pair": score_pair_by_pair,
}


def _pairs(tokens: TokenizedDocument, events: list[Span], max_distance: int | None) -> np.ndarray:
    """The pairs that are near enough, and those that are known to be linked, however far apart."""
    near = candidate_pairs(events, max_distance)
    linked = [pair for pair, is_linked in known_of(tokens.document).items() if is_linked]
    if not linked:
        return near
    in_order = [sorted(pair, key=lambda event: (events[event], event)) for pair in linked]
    return np.unique(np.concatenate([near, in_order]), axis=0)


def _possible(model: DiffusECIForEventCausality, tokens: TokenizedDocument, pairs: np.ndarray) -> torch.Tensor:
    known, size = known_of(tokens.document), len(tokens.events or ())
    directions = pairs * size + pairs[:, ::-1]
    linked, unlinked = (
        torch.from_numpy(np.isin(directions, [a * size + b for (a, b), value in known.items() if value == side]))
        for side in (True, False)
    )
    return still_possible(linked, unlinked, model.config.num_classes)


def _starts(lengths: list[int]) -> list[int]:
    return np.cumsum([0, *lengths]).tolist()[:-1]


def _check_pairs(documents: list[TokenizedDocument], events: list[list[Span]], max_distance: int | None) -> None:
    for tokens, spans in zip(documents, events, strict=True):
        check_candidate_pairs(spans, max_distance, f"document {tokens.name!r}")

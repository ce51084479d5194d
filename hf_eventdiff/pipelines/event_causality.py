"""`pipeline("event-causality")`: text in, events and causal links out."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer, Pipeline, PreTrainedTokenizerBase

from ..data.documents import Document, Span, validate_document
from ..data.limits import check_candidate_pairs
from ..errors import InputError
from ..models.diffuseci import DiffusECICollator, DiffusECIForEventCausality
from ..models.diffuseci.adapters import load_tokenizer
from ..models.diffuseci.labels import FORWARD, decode_triggers, link_probability
from ..models.diffuseci.tokenization import TokenizedDocument, candidate_pairs
from ..render.notebook import DrawnDocument
from .options import LOADING_OPTIONS, boolean, check_options, integer_from, probability, string

DEFAULT_BATCH_SIZE = 8
PAIR_WINDOWS_PER_PASS = 64
ACCEPTED_INPUTS = 'a string, a document such as {"text": ...}, or a list, dataset or generator of those'
PREPROCESS_OPTIONS = {"language": string}
FORWARD_OPTIONS = {
    "trigger_threshold": probability,
    "max_pair_distance": integer_from(0, or_none=True),
    "num_inference_steps": integer_from(1),
    "num_samples": integer_from(1),
    "seed": integer_from(0),
}
POSTPROCESS_OPTIONS = {"threshold": probability}


@dataclass
class ScoredDocument:
    """The model's output for one document. `found` holds first word, last word and score of the events it found."""

    tokens: TokenizedDocument
    found: list[tuple[int, int, float]]
    pairs: np.ndarray
    logits: torch.Tensor


class EventCausalityPipeline(Pipeline):
    """Finds the events of a text and the causal links between them.

    Example:
        >>> pipe = pipeline("event-causality")
        >>> result = pipe("The storm caused a flood.")
        >>> [(result["events"][link["cause"]]["text"], result["events"][link["effect"]]["text"])
        ...  for link in result["relations"]]
        [('storm', 'flood')]
    """

    # Loaded in __init__ instead, since an adapter checkpoint uses its encoder's tokenizer.
    _load_tokenizer = False
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(
        self,
        model: DiffusECIForEventCausality,
        tokenizer: PreTrainedTokenizerBase | str | None = None,
        int8: bool = False,
        **kwargs: Any,
    ) -> None:
        """With `int8`, the model is quantized in place and runs on the CPU."""
        check_options({"int8": int8}, {"int8": boolean})
        if not isinstance(model, DiffusECIForEventCausality):
            raise InputError(
                f"event-causality needs a DiffusECIForEventCausality, got {type(model).__name__}. A bare encoder "
                "must be trained first."
            )
        if tokenizer is None:
            tokenizer = load_tokenizer(model.config)
        elif isinstance(tokenizer, str | os.PathLike):
            tokenizer = AutoTokenizer.from_pretrained(tokenizer)
        kwargs = {key: value for key, value in kwargs.items() if key not in LOADING_OPTIONS}
        if int8 and kwargs.get("device") is None:
            kwargs["device"] = "cpu"
        super().__init__(model.eval(), tokenizer, **kwargs)
        if int8:
            model.quantize()
        self.collator = DiffusECICollator(tokenizer, model.config)

    def __call__(self, inputs: Any, batch_size: int | None = None, **options: Any) -> Any:
        """Analyse one text or many. Options that are left out come from the model's config.

        Args:
            inputs: A string, a document, or a list, dataset or generator of those. A document's `events` and
                `sentences` are used if it has them, and its other fields are passed on.
            batch_size: The number of documents that are read together. It changes scores only by rounding.
            threshold: The lowest score of a link.
            trigger_threshold: The lowest score of an event.
            max_pair_distance: The most words between two linked events, or `None` for no limit.
            num_inference_steps: The number of denoising steps.
            num_samples: The number of generated label representations whose scores are averaged. Defaults to 1.
            seed: The seed of the diffusion noise. Defaults to 0.
            language: The language code for sentence splitting.

        Returns:
            A document with `text`, `events` and `relations`; a list of them for a list or a tuple; and a lazy
            iterator over them for a dataset or a generator.
        """
        if batch_size is None:
            batch_size = self._batch_size or DEFAULT_BATCH_SIZE
        check_options({"batch_size": batch_size}, {"batch_size": integer_from(1)})
        stages = self._sanitize_parameters(**options)
        defaults = (self._preprocess_params, self._forward_params, self._postprocess_params)
        params = [default | stage for default, stage in zip(defaults, stages, strict=True)]
        if isinstance(inputs, Mapping) and inputs and all(hasattr(split, "features") for split in inputs.values()):
            raise InputError(f"Got a dataset with the splits {list(inputs)}. Pass one of them.")
        if isinstance(inputs, str | Mapping):
            return next(self._stream([inputs], 1, *params))
        indexable = isinstance(inputs, torch.utils.data.Dataset)
        if isinstance(inputs, bytes) or hasattr(inputs, "iloc") and hasattr(inputs, "columns"):
            raise InputError(f"Expected {ACCEPTED_INPUTS}, got {type(inputs).__name__}. Pass its text as strings.")
        if not (indexable or isinstance(inputs, Iterable)):
            raise InputError(f"Expected {ACCEPTED_INPUTS}, got {type(inputs).__name__}.")
        results = self._stream(inputs, batch_size, *params)
        return list(results) if isinstance(inputs, list | tuple) else results

    @property
    def language(self) -> str:
        """The language that sentences are split by, unless a call names another."""
        return self._preprocess_params.get("language", self.model.config.language)

    def _stream(
        self, inputs: Iterable[Any], batch_size: int, before: dict, during: dict, after: dict
    ) -> Iterator[Document]:
        # The stock loader pads one dimension of plain tensors, and cannot batch documents of many windows and pairs.
        documents = (self.preprocess(item, place=f"input {number}", **before) for number, item in enumerate(inputs))
        while batch := list(islice(documents, batch_size)):
            for scored in self.forward(batch, **during):
                yield self.postprocess(scored, **after)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        stages = (PREPROCESS_OPTIONS, FORWARD_OPTIONS, POSTPROCESS_OPTIONS)
        check_options(options, PREPROCESS_OPTIONS | FORWARD_OPTIONS | POSTPROCESS_OPTIONS)
        return tuple({name: options[name] for name in stage if name in options} for stage in stages)

    def preprocess(self, item: Any, place: str = "input", language: str | None = None) -> TokenizedDocument:
        if not isinstance(item, str | Mapping):
            raise InputError(f"{place}: expected {ACCEPTED_INPUTS}, got {type(item).__name__}.")
        record = {"text": item} if isinstance(item, str) else dict(item)
        # Labels are neither needed nor trusted here.
        document = validate_document({**record, "relations": None, "pairs": None}, place)
        if "events" not in document and not self.model.reads_documents:
            raise InputError(f'{place}: this model does not find events. Pass {{"text": ..., "events": [...]}}.')
        return self.collator.tokenize(document, language)

    def _forward(self, documents: list[TokenizedDocument], **options: Any) -> list[ScoredDocument]:
        config = self.model.config
        trigger_threshold = options.pop("trigger_threshold", config.trigger_threshold)
        max_distance = options.pop("max_pair_distance", config.max_pair_distance)
        # Given events are counted before the encoder runs, and found ones as soon as they are known.
        _check_pairs(documents, [tokens.events or [] for tokens in documents], max_distance)
        if not self.model.reads_documents:
            return [self._score_pair_by_pair(tokens, max_distance, options) for tokens in documents]

        offsets = np.cumsum([0, *(len(tokens.input_ids) for tokens in documents)]).tolist()[:-1]
        inputs = self.ensure_tensor_on_device(**self.collator.document_inputs(documents))
        given = self._token_spans(documents, offsets, [tokens.events or [] for tokens in documents])
        must_find = any(tokens.events is None for tokens in documents)
        encoding = self.model.encode(
            **inputs, events=given, trigger_threshold=trigger_threshold if must_find else None
        )

        tags = encoding.of_each_token(self.model.tag).float().softmax(-1).cpu()
        found = [
            decode_triggers(tags[offset:][tokens.word_starts[:-1]], tokens.word_sentences, trigger_threshold)
            if tokens.events is None
            else []
            for tokens, offset in zip(documents, offsets, strict=True)
        ]
        events = [
            tokens.events or [span[:2] for span in spans] for tokens, spans in zip(documents, found, strict=True)
        ]
        _check_pairs(documents, events, max_distance)
        pairs = [candidate_pairs(spans, max_distance) for spans in events]
        firsts = np.cumsum([0, *map(len, events)])
        all_pairs = torch.from_numpy(
            np.concatenate([some + first for some, first in zip(pairs, firsts, strict=False)])
        )
        spans = self._token_spans(documents, offsets, events)
        logits = self.model.score(encoding, spans, all_pairs.to(self.device), **options).cpu()
        per_document = logits.split([len(some) for some in pairs])
        return [ScoredDocument(*parts) for parts in zip(documents, found, pairs, per_document, strict=True)]

    def _token_spans(
        self, documents: list[TokenizedDocument], offsets: list[int], events: list[list[Span]]
    ) -> torch.Tensor:
        spans = [
            [offset + token for token in tokens.token_span(event)]
            for tokens, offset, some in zip(documents, offsets, events, strict=True)
            for event in some
        ]
        return torch.tensor(spans, dtype=torch.long, device=self.device).reshape(-1, 2)

    def _score_pair_by_pair(
        self, tokens: TokenizedDocument, max_distance: int | None, options: dict
    ) -> ScoredDocument:
        events = tokens.events or []
        pairs = candidate_pairs(events, max_distance)
        logits = [torch.empty(0, self.model.config.num_classes)]
        for start in range(0, len(pairs), PAIR_WINDOWS_PER_PASS):
            some = [(tokens, events[a], events[b]) for a, b in pairs[start : start + PAIR_WINDOWS_PER_PASS]]
            inputs = self.ensure_tensor_on_device(**self.collator.pair_inputs(some))
            numbered = inputs.pop("pairs")
            logits.append(self.model.score(self.model.encode(**inputs), inputs["events"], numbered, **options).cpu())
        return ScoredDocument(tokens, [], pairs, torch.cat(logits))

    def postprocess(self, scored: ScoredDocument, threshold: float | None = None) -> Document:
        config, document, words = self.model.config, scored.tokens.document, scored.tokens.words
        events = document.get("events") or [
            {"start": words[first][0], "end": words[last][1], "score": score} for first, last, score in scored.found
        ]
        scores = link_probability(scored.logits)
        linked = scores >= (config.threshold if threshold is None else threshold)
        backward = scored.logits[linked, FORWARD:].argmax(-1).tolist()
        relations = [
            {"cause": pair[reverse], "effect": pair[1 - reverse], "score": score}
            | ({} if config.predict_direction else {"directed": False})
            for pair, reverse, score in zip(
                scored.pairs[linked.numpy()].tolist(), backward, scores[linked].tolist(), strict=True
            )
        ]
        events = [
            {"text": document["text"][event["start"] : event["end"]], **event, "score": event.get("score", 1.0)}
            for event in events
        ]
        return DrawnDocument({**document, "events": events, "relations": relations})


def _check_pairs(documents: list[TokenizedDocument], events: list[list[Span]], max_distance: int | None) -> None:
    for tokens, spans in zip(documents, events, strict=True):
        check_candidate_pairs(spans, max_distance, f"document {tokens.name!r}")

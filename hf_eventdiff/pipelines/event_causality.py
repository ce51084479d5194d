"""`pipeline("event-causality")`: text in, events and causal links out."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import torch
from transformers import AutoTokenizer, Pipeline, PreTrainedTokenizerBase

from ..data.documents import Document, validate_document
from ..errors import InputError
from ..models.diffuseci import DiffusECICollator, DiffusECIForEventCausality
from ..models.diffuseci.tokenization import TokenizedDocument
from ..render.notebook import DrawnDocument
from .decoding import decode
from .options import LOADING_OPTIONS, boolean, check_options, integer_from, probability, string
from .scoring import SCORERS, ScoredDocument

DEFAULT_BATCH_SIZE = 8
ACCEPTED_INPUTS = 'a string, a document such as {"text": ...}, or a list, dataset or generator of those'
PREPROCESS_OPTIONS = {"language": string}
FORWARD_OPTIONS = {
    "trigger_threshold": probability,
    "max_pair_distance": integer_from(0, or_none=True),
    "num_inference_steps": integer_from(1),
    "num_samples": integer_from(1),
    "seed": integer_from(0),
    "denoise": boolean,
}
POSTPROCESS_OPTIONS = {"threshold": probability}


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
            tokenizer = model.load_tokenizer()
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
            denoise: `False` keeps the scores of the cheap scorer that comes before the denoiser, as an ablation.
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
        if "events" not in document and not self.model.reader.finds_events:
            raise InputError(f'{place}: this model does not find events. Pass {{"text": ..., "events": [...]}}.')
        return self.collator.tokenize(document, language)

    def _forward(self, documents: list[TokenizedDocument], **options: Any) -> list[ScoredDocument]:
        config = self.model.config
        options.setdefault("trigger_threshold", config.trigger_threshold)
        options.setdefault("max_pair_distance", config.max_pair_distance)
        return SCORERS[config.context](self.model, self.collator, documents, **options)

    def postprocess(self, scored: ScoredDocument, threshold: float | None = None) -> Document:
        config = self.model.config
        return DrawnDocument(decode(scored, config, config.threshold if threshold is None else threshold))

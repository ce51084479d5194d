"""`pipeline("event-causality")`: text in, events and causal links out."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from transformers import PreTrainedTokenizerBase

from ..data.documents import Document, cuts_words, validate_document
from ..errors import InputError
from ..models.diffuseci import DiffusECICollator, DiffusECIForEventCausality
from ..models.diffuseci.tokenization import TokenizedDocument
from ..render.notebook import DrawnDocument
from .base import EventDiffPipeline
from .decoding import decode
from .options import boolean, check_options, integer_from, probability, string
from .scoring import SCORERS, ScoredDocument

logger = logging.getLogger(__name__)

DEFAULT_BATCH_SIZE = 8
ACCEPTED_INPUTS = 'a string, a document such as {"text": ...}, or a list, dataset or generator of those'
PREPROCESS_OPTIONS = {"language": string, "listed_only": boolean}
FORWARD_OPTIONS = {
    "trigger_threshold": probability,
    "max_pair_distance": integer_from(0, or_none=True),
    "num_inference_steps": integer_from(1),
    "num_samples": integer_from(1),
    "seed": integer_from(0),
    "denoise": boolean,
}
POSTPROCESS_OPTIONS = {"threshold": probability}


class EventCausalityPipeline(EventDiffPipeline):
    """Finds the events of a text and the causal links between them.

    A document's `events` and `sentences` are used if it has them, its `known` pairs are held fixed, and its other
    fields are passed on. Each result is a document with `text`, `events` and `relations`. Options that are left out
    come from the model's config.

    Options:
        threshold: The lowest score of a link.
        trigger_threshold: The lowest score of an event.
        max_pair_distance: The most words between two linked events, or `None` for no limit.
        num_inference_steps: The number of denoising steps.
        num_samples: The number of generated label representations whose scores are averaged. Defaults to 1.
        seed: The seed of the diffusion noise. Defaults to 0.
        denoise: `False` keeps the scores of the cheap scorer that comes before the denoisers, as an ablation.
        language: The language code for sentence splitting.
        listed_only: Let a model that reads pair by pair skip the pairs that a document's `pairs` leave out.

    Example:
        >>> pipe = pipeline("event-causality")
        >>> result = pipe("The storm caused a flood.")
        >>> [(result["events"][link["cause"]]["text"], result["events"][link["effect"]]["text"])
        ...  for link in result["relations"]]
        [('storm', 'flood')]
    """

    stage_options = (PREPROCESS_OPTIONS, FORWARD_OPTIONS, POSTPROCESS_OPTIONS)
    accepted_inputs = ACCEPTED_INPUTS
    default_batch_size = DEFAULT_BATCH_SIZE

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
        if tokenizer is None or isinstance(tokenizer, str | os.PathLike):
            tokenizer = model.load_tokenizer(tokenizer)
        if int8 and kwargs.get("device") is None:
            kwargs["device"] = "cpu"
        super().__init__(model, tokenizer, **kwargs)
        if int8:
            model.quantize()
        self.collator = DiffusECICollator(tokenizer, model.config)

    @property
    def language(self) -> str:
        """The language that sentences are split by, unless a call names another."""
        return self._preprocess_params.get("language", self.model.config.language)

    def preprocess(
        self, item: Any, place: str = "input", language: str | None = None, listed_only: bool = False
    ) -> TokenizedDocument:
        if not isinstance(item, str | Mapping):
            raise InputError(f"{place}: expected {ACCEPTED_INPUTS}, got {type(item).__name__}.")
        record = {"text": item} if isinstance(item, str) else dict(item)
        # Labels are neither needed nor trusted here.
        listed = record.get("pairs") if listed_only else None
        document = validate_document({**record, "relations": None, "pairs": listed}, place)
        if "events" not in document and not self.model.reader.finds_events:
            raise InputError(f'{place}: this model does not find events. Pass {{"text": ..., "events": [...]}}.')
        if cuts_words(document):
            logger.warning("%s: the given events cut words. Their offsets must count characters.", place)
        return self.collator.tokenize(document, language)

    def _forward(self, documents: list[TokenizedDocument], **options: Any) -> list[ScoredDocument]:
        config = self.model.config
        options.setdefault("trigger_threshold", config.trigger_threshold)
        options.setdefault("max_pair_distance", config.max_pair_distance)
        return SCORERS[config.context](self.model, self.collator, documents, **options)

    def postprocess(self, scored: ScoredDocument, threshold: float | None = None) -> Document:
        config = self.model.config
        return DrawnDocument(decode(scored, config, config.threshold if threshold is None else threshold))

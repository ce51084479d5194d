"""Scoring a causality model the way that users run it: through the pipeline."""

import os
from collections.abc import Sequence
from typing import Any

from tqdm.auto import tqdm

from ..data.documents import Document
from ..metrics import same_sentence_rule, score_causality
from .event_causality import EventCausalityPipeline


def predict(
    pipe: EventCausalityPipeline, documents: Sequence[Document], raw_text: bool = False, **options: Any
) -> list[Document]:
    """Predictions from each document's text alone, or from its text, sentences and events. Links are never shown."""
    fields: tuple[str, ...] = ("text",) if raw_text else ("text", "sentences", "events")
    if not raw_text and pipe.model.config.context == "pair":
        # Each pair costs an encoder pass and sees no other, and only listed pairs are scored.
        fields, options = (*fields, "pairs"), options | {"listed_only": True}
    inputs = ({field: document.get(field) for field in fields} for document in documents)
    # Also in a job's log, where a long validation would otherwise look like a hang.
    quiet = os.environ.get("RANK", "0") != "0"
    return list(tqdm(pipe(inputs, **options), "Predicting", len(documents), leave=False, disable=quiet, unit="doc"))


def evaluate_causality(
    pipe: EventCausalityPipeline, documents: Sequence[Document], **options: Any
) -> dict[str, dict[str, float]]:
    """The scores with `given_events`, from `raw_text` if the model finds events, and of the `same_sentence_rule`."""
    language = options.get("language") or pipe.language
    predictions = {"given_events": predict(pipe, documents, **options)}
    if pipe.model.reader.finds_events:
        predictions["raw_text"] = predict(pipe, documents, raw_text=True, **options)
    predictions["same_sentence_rule"] = [same_sentence_rule(document, language) for document in documents]
    return {name: score_causality(predicted, documents, language) for name, predicted in predictions.items()}

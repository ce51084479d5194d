"""Training on `phrase`, `type`, `stated`, `same` and `root`, whether or not the data has them."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..data.documents import Document, has_root, has_same, phrase_of, root_of, same_of, stated_of, type_of
from ..metrics import score_incidents
from ..pipelines import EventCausalityPipeline
from ..pipelines.evaluation import predict

THRESHOLDS = np.arange(10, 90, 2) / 100


def labelled_fields(documents: Sequence[Document]) -> list[str]:
    """The `report_fields` that these documents can teach."""
    found = {
        "phrase": any(phrase_of(event) for document in documents for event in document["events"]),
        "stated": any(stated_of(link) is not None for document in documents for link in document["relations"]),
        "same": any(map(same_of, documents)),
        "root": any(root_of(document) is not None for document in documents),
    }
    return [name for name, present in found.items() if present]


def links_every_mention(documents: Sequence[Document]) -> bool:
    """Whether the labels mostly repeat a link for the other mentions of its two events."""
    repeated = left_out = 0
    for document in documents:
        mentions = {mention: group for group in same_of(document) for mention in group}
        links = {(link["cause"], link["effect"]) for link in document["relations"]}
        for cause, effect in links:
            others = set(product(mentions.get(cause, [cause]), mentions.get(effect, [effect]))) - {(cause, effect)}
            repeated, left_out = repeated + len(others & links), left_out + len(others - links)
    return repeated > left_out


def with_missing_fields(pipe: EventCausalityPipeline, documents: Sequence[Document]) -> list[Document]:
    """The documents, with the model's own predictions for the fields that they lack.

    Training moves the encoder, and a head with no labels would be left behind.
    """
    config = pipe.model.config
    lacking = {index: one for index, one in enumerate(documents) if any(map(config.predicts, _missing_fields(one)))}
    inputs = [{**one, "events": [_without_foreign_type(event) for event in one["events"]]} for one in lacking.values()]
    filled = list(documents)
    for (index, document), guess in zip(lacking.items(), predict(pipe, inputs, threshold=0.0), strict=True):
        linked = [frozenset((link["cause"], link["effect"])) for link in document["relations"]]
        stated = {
            frozenset((link["cause"], link["effect"])): {"stated": link["stated"]}
            for link in guess["relations"]
            if "stated" in link
        }
        relations = [stated.get(pair, {}) | link for pair, link in zip(linked, document["relations"], strict=True)]
        fields: Document = {name: guess[name] for name in ("same", "root") if name in guess}
        if "same" in fields:
            fields["same"] = [group for group in fields["same"] if not any(pair <= set(group) for pair in linked)]
        filled[index] = {**fields, **document, "events": guess["events"], "relations": relations}
    return filled


def fit_report_threshold(pipe: EventCausalityPipeline, documents: Sequence[Document]) -> dict[str, float]:
    """The `threshold` with the best link F1 from raw text, averaged with its neighbours', and the scores there."""
    predictions = predict(pipe, documents, raw_text=True, threshold=float(THRESHOLDS[0]))

    def scores_at(threshold: float) -> dict[str, float]:
        kept = [
            {**one, "relations": [link for link in one["relations"] if link["score"] >= threshold]}
            for one in predictions
        ]
        return score_incidents(kept, documents, pipe.model.config.event_types)

    scores = [scores_at(threshold) for threshold in THRESHOLDS]
    f1 = np.pad([row["f1"] for row in scores], 2, mode="edge")
    merit = np.convolve(f1, np.ones(5), mode="valid").round(9)
    best = max(range(len(THRESHOLDS)), key=lambda index: (merit[index], -abs(THRESHOLDS[index] - 0.5)))
    return {"threshold": float(THRESHOLDS[best]), **scores[best]}


def _missing_fields(document: Document) -> list[str]:
    present = {
        "same": has_same(document),
        "root": has_root(document),
        "phrase": all(map(phrase_of, document["events"])),
        "type": all(map(type_of, document["events"])),
        "stated": all(stated_of(link) is not None for link in document["relations"]),
    }
    return [name for name, found in present.items() if not found]


def _without_foreign_type(event: dict) -> dict:
    return event if phrase_of(event) else {"start": event["start"], "end": event["end"]}

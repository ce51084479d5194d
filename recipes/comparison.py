"""Scoring a model beside its baselines, each at a threshold that validation data chose."""

import heapq
import logging
from collections import defaultdict
from typing import Any

import numpy as np

from hf_eventdiff.data.documents import Document
from hf_eventdiff.metrics import same_sentence_rule, score_causality
from hf_eventdiff.metrics.causality import THRESHOLDS, calibration_bins, fit_threshold
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.pipelines.evaluation import predict

# Among MECI's listed rows links are common, so the best threshold is far lower than among all pairs.
LOW_THRESHOLDS = tuple(round(0.03 * 0.8**step, 5) for step in range(1, 16))
SEVERAL_SAMPLES = 8
# With fewer, the threshold of the best F1 swings from 0.06 to 0.54 between folds whose models are much the same.
ENOUGH_LINKS = 100
Predictions = dict[str, list[Document]]


def encode_only_once(pipe: EventCausalityPipeline, cache_dir: str) -> None:
    """Freeze the model, so that further passes over the same documents and events run only its heads."""
    pipe.model.merge_lora()
    pipe.model.requires_grad_(False).cache_frozen_blocks(cache_dir)


def predict_each_way(pipe: EventCausalityPipeline, documents: list[Document]) -> Predictions:
    """Nearly every pair's score: as usual with `given_events`, from `several_samples`, and with `no_denoiser`."""
    lowest = min(LOW_THRESHOLDS)
    predictions = {"given_events": predict(pipe, documents, threshold=lowest)}
    if pipe.model.reader.finds_events and pipe.model.config.label_generator == "diffusion":
        predictions["several_samples"] = predict(pipe, documents, threshold=lowest, num_samples=SEVERAL_SAMPLES)
        predictions["no_denoiser"] = predict(pipe, documents, threshold=lowest, denoise=False)
    return predictions


def averaged(predictions: list[list[Document]]) -> list[Document]:
    """Several models' predictions for the same events as one: each pair's mean score, in its stronger direction."""
    documents = []
    for versions in zip(*predictions, strict=True):
        pairs = defaultdict(list)
        for link in (link for version in versions for link in version["relations"]):
            pairs[frozenset((link["cause"], link["effect"]))].append(link)
        relations = [
            max(links, key=lambda link: sum(other["score"] for other in links if other["cause"] == link["cause"]))
            | {"score": sum(link["score"] for link in links) / len(versions)}
            for links in pairs.values()
        ]
        documents.append({**versions[0], "relations": relations})
    return documents


def fit_thresholds(predictions: Predictions, references: list[Document], listed: bool = False) -> dict[str, float]:
    num_links = sum(len(document["relations"]) for document in references)
    if num_links < ENOUGH_LINKS:
        return {way: _break_even(some, references, num_links) for way, some in predictions.items()}
    grid = (*THRESHOLDS, *LOW_THRESHOLDS) if listed else THRESHOLDS
    return {way: fit_threshold(some, references, thresholds=grid)["threshold"] for way, some in predictions.items()}


def compare(predictions: Predictions, references: list[Document], thresholds: dict[str, float]) -> dict[str, Any]:
    """The scores of each way of predicting, and of the `same_sentence_rule`."""
    results: dict[str, Any] = {}
    for way, documents in predictions.items():
        results[way] = score_causality(above(thresholds[way], documents), references) | {
            "threshold": thresholds[way],
            "average_precision": fit_threshold(documents, references)["average_precision"],
            "calibration": calibration_bins(documents, references),
        }
    results["same_sentence_rule"] = score_causality([same_sentence_rule(gold) for gold in references], references)
    return results


def above(threshold: float, predictions: list[Document]) -> list[Document]:
    return [
        {**document, "relations": [link for link in document["relations"] if link["score"] >= threshold]}
        for document in predictions
    ]


def f1_interval(predictions: list[Document], references: list[Document], draws: int = 2000) -> list[float]:
    """A 95% bootstrap interval over documents."""
    logging.disable(logging.WARNING)  # One document often has no link.
    scores = [score_causality([found], [gold]) for found, gold in zip(predictions, references, strict=True)]
    logging.disable(logging.NOTSET)
    counts = np.array([(2 * one["correct"], one["gold"] + one["predicted"]) for one in scores])
    twice_correct, links = np.random.default_rng(0).choice(counts, (draws, len(counts))).sum(1).T
    return np.percentile(twice_correct / links.clip(min=1), [2.5, 97.5]).tolist()


def _break_even(predictions: list[Document], references: list[Document], num_links: int) -> float:
    """The threshold that reports as many links as there are, among the pairs that are scored."""
    scores = []
    for document, reference in zip(predictions, references, strict=True):
        listed = set(map(frozenset, reference.get("pairs", ())))
        for link in document["relations"]:
            if "pairs" not in reference or frozenset((link["cause"], link["effect"])) in listed:
                scores.append(link["score"])
    return min(heapq.nlargest(num_links, scores), default=min(THRESHOLDS))

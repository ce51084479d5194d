"""Precision, recall and F1 of causal links and triggers, with counts pooled over documents."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from operator import neg
from typing import Any

from ..data.documents import Document, Span, spans_of, validate_document
from ..data.sentences import sentence_indices, sentences_of
from ..data.words import covering_words, split_words, words_between
from ..errors import InputError

logger = logging.getLogger(__name__)

NEAR_WORDS = 15  # The split of the paper's Table 4.
GROUPS = ("", "intra_", "inter_", "near_", "far_")
THRESHOLDS = tuple(step / 100 for step in range(3, 100))


@dataclass
class _Outcome:
    """What became of one pair that is linked in the reference, the prediction or both."""

    groups: tuple[str, ...]
    count: int
    gold: bool
    score: float | None
    right_direction: bool


def score_causality(
    predictions: Sequence[Mapping[str, Any]], references: Sequence[Mapping[str, Any]], language: str = "en"
) -> dict[str, float]:
    """Score predicted documents against labelled ones. Events match when their spans are equal.

    Returns:
        `precision`, `recall` and `f1`, from 0 to 1, with direction ignored; the same after `directed_`; and the counts
        `gold`, `predicted`, `correct` and `directed_correct`. All of these come again after `intra_` and `inter_`
        (one sentence or two), and after `near_` and `far_` (up to 15 words apart or more). `trigger_` scores events.
    """
    counts: Counter[str] = Counter()
    for prediction, reference in _aligned(predictions, references):
        for outcome in _outcomes(prediction, reference, language):
            predicted = outcome.score is not None
            for group in outcome.groups:
                counts[f"{group}gold"] += outcome.count * outcome.gold
                counts[f"{group}predicted"] += outcome.count * predicted
                counts[f"{group}correct"] += outcome.count * (outcome.gold and predicted)
                counts[f"{group}directed_correct"] += outcome.count * outcome.right_direction
        gold, found = set(spans_of(reference["events"])), _scored_spans(prediction, reference)
        counts.update(trigger_gold=len(gold), trigger_predicted=len(found), trigger_correct=len(gold & found))
    if not counts["gold"] or not counts["predicted"]:
        logger.warning(
            "The %s hold no link, so link scores are zero.", "predictions" if counts["gold"] else "references"
        )

    scores: dict[str, float] = {}
    for group in (*GROUPS, "trigger_"):
        gold_count, predicted_count = counts[f"{group}gold"], counts[f"{group}predicted"]
        for prefix in (group,) if group == "trigger_" else (group, f"{group}directed_"):
            correct = counts[f"{prefix}correct"]
            scores[f"{prefix}precision"] = correct / max(1, predicted_count)
            scores[f"{prefix}recall"] = correct / max(1, gold_count)
            scores[f"{prefix}f1"] = 2 * correct / max(1, gold_count + predicted_count)
            scores[f"{prefix}correct"] = correct
        scores |= {f"{group}gold": gold_count, f"{group}predicted": predicted_count}
    return scores


def fit_threshold(
    predictions: Sequence[Mapping[str, Any]],
    references: Sequence[Mapping[str, Any]],
    language: str = "en",
    thresholds: Sequence[float] = THRESHOLDS,
) -> dict[str, float]:
    """The `threshold` with the best `f1` over scored predictions, and their `average_precision`.

    F1 is averaged over neighbouring thresholds before the best is taken, so that one lucky pair does not set it.
    """
    outcomes = [outcome for pair in _aligned(predictions, references) for outcome in _outcomes(*pair, language)]
    gold = sum(outcome.count for outcome in outcomes if outcome.gold)
    ranked = sorted(((o.score, o.count, o.gold) for o in outcomes if o.score is not None), reverse=True)
    # Equal scores enter together: no threshold parts them, and any order among them would bias the area.
    lowest_scores, curve = [], [0.0]
    predicted, correct, area = 0, 0, 0.0
    for score, rows in groupby(ranked, key=lambda row: row[0]):
        before = correct
        for _, count, is_gold in rows:
            predicted, correct = predicted + count, correct + count * is_gold
        area += (correct - before) * correct / predicted
        lowest_scores.append(score)
        curve.append(2 * correct / (gold + predicted))
    thresholds = sorted(thresholds, reverse=True)
    f1 = [curve[bisect_right(lowest_scores, -threshold, key=neg)] for threshold in [*thresholds, 0.0]]

    def merit(index: int) -> tuple[float, float]:
        around = f1[max(0, index - 3) : index + 4]
        return round(sum(around) / len(around), 9), -abs(thresholds[index] - 0.5)

    best = max(range(len(thresholds)), key=merit)
    return {"threshold": thresholds[best], "f1": f1[best], "average_precision": area / max(1, gold)}


def calibration_bins(
    predictions: Sequence[Mapping[str, Any]], references: Sequence[Mapping[str, Any]], language: str = "en"
) -> list[dict[str, float]]:
    """The number of `links`, their `total_score` and the number that are `correct`, for each tenth of the scores.

    The lowest tenth is left out: it holds nearly every pair, and would make any model look calibrated.
    """
    bins = [{"links": 0, "total_score": 0.0, "correct": 0} for _ in range(10)]
    for pair in _aligned(predictions, references):
        for outcome in _outcomes(*pair, language):
            if outcome.score is not None:
                row = bins[min(9, int(10 * outcome.score))]
                row["links"] += outcome.count
                row["total_score"] += outcome.count * outcome.score
                row["correct"] += outcome.count * outcome.gold
    return bins[1:]


def calibration_error(*bins: Sequence[Mapping[str, float]]) -> float:
    """The mean gap between score and precision, from the `calibration_bins` of one set of documents or of several."""
    gaps = (abs(sum(row["total_score"] - row["correct"] for row in rows)) for rows in zip(*bins, strict=True))
    return sum(gaps) / max(1, sum(row["links"] for rows in bins for row in rows))


def same_sentence_rule(document: Mapping[str, Any], language: str = "en") -> Document:
    """A baseline that reads no words: each event causes every later event of its sentence."""
    events = spans_of(document["events"])
    sentence = sentence_indices(sentences_of(document, language), events)
    pairs = combinations(sorted(range(len(events)), key=events.__getitem__), 2)
    relations = [{"cause": first, "effect": second} for first, second in pairs if sentence[first] == sentence[second]]
    return {"text": document["text"], "events": document["events"], "relations": relations}


def _aligned(predictions: Sequence[Any], references: Sequence[Any]) -> Iterator[tuple[Document, Document]]:
    if len(predictions) != len(references):
        raise InputError(f"Got {len(predictions)} predictions for {len(references)} references.")
    for number, (prediction, reference) in enumerate(zip(predictions, references, strict=True)):
        prediction = validate_document(prediction, f"prediction {number}", labelled=True)
        reference = validate_document(reference, f"reference {number}", labelled=True)
        if prediction["text"] != reference["text"]:
            raise InputError(f"Prediction {number} and reference {number} have different texts.")
        yield prediction, reference


def _scored_spans(prediction: Document, reference: Document) -> set[Span]:
    """The predicted events, less those in sentences that nobody labelled."""
    unlabelled = spans_of([span for span in reference.get("sentences", ()) if not span.get("labelled", True)])
    gold = set(spans_of(reference["events"]))
    return {
        span
        for span in spans_of(prediction["events"])
        if span in gold or not any(start <= span[0] < end for start, end in unlabelled)
    }


def _links(document: Document) -> dict[frozenset[Span], tuple[Span | None, float]]:
    """The cause (or None) and the score of each linked pair of spans."""
    spans = spans_of(document["events"])
    links: dict[frozenset[Span], tuple[Span | None, float]] = {}
    for link in document["relations"]:
        pair = frozenset((spans[link["cause"]], spans[link["effect"]]))
        cause, score = spans[link["cause"]] if link.get("directed", True) else None, link.get("score", 1.0)
        # Two events can share a span, and their links can disagree.
        other_cause, other_score = links.get(pair, (cause, score))
        links[pair] = (cause if cause == other_cause else None, max(score, other_score))
    return links


def _outcomes(prediction: Document, reference: Document, language: str) -> Iterator[_Outcome]:
    gold_spans, scored = spans_of(reference["events"]), _scored_spans(prediction, reference)
    gold, predicted = _links(reference), {pair: link for pair, link in _links(prediction).items() if pair <= scored}
    listed = Counter(frozenset(gold_spans[index] for index in pair) for pair in reference.get("pairs", ()))
    known = set(gold_spans)
    spans = sorted(known | scored)
    sentence = dict(zip(spans, sentence_indices(sentences_of(reference, language), spans), strict=True))
    words = dict(zip(spans, covering_words(split_words(reference["text"]), spans), strict=True))
    for pair in gold | predicted:
        first, second = min(pair), max(pair)
        groups = (
            "",
            "intra_" if sentence[first] == sentence[second] else "inter_",
            "near_" if words_between(words[first], words[second]) <= NEAR_WORDS else "far_",
        )
        # A link to an event that the reference lacks is wrong under every protocol.
        if count := listed[pair] if "pairs" in reference and pair <= known else 1:
            right_direction = pair in gold and pair in predicted and gold[pair][0] in (None, predicted[pair][0])
            yield _Outcome(
                groups, count, pair in gold, predicted[pair][1] if pair in predicted else None, right_direction
            )

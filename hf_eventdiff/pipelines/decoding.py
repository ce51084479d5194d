"""From the model's scores to a document: events, links, repeated mentions and the root."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from ..data.documents import Document
from ..models.diffuseci import DiffusECIConfig
from ..models.diffuseci.labels import FORWARD, IMPOSSIBLE, NO_LINK, link_probability
from .scoring import ScoredDocument

SAME_THRESHOLD = 0.5
# Rounding would otherwise make a link as certain as a known one.
HIGHEST_SCORE = 1 - 1e-7
# These gave the most right answers on validation reports, counting those that have no root.
LOWEST_LINK_OF_ROOT, LOWEST_CHANCE_OF_ROOT = 0.15, 0.3


def decode(scored: ScoredDocument, config: DiffusECIConfig, threshold: float) -> Document:
    if scored.found and "phrase" in scored.fields:
        scored = _one_event_for_a_phrase(scored)
    events, relations = _events(scored, config), _relations(scored, config, threshold)
    document = {**scored.tokens.document, "events": events, "relations": relations}
    # Saved links have to say which sentence encoder and word lists can compare their phrases.
    document.pop("model_language", None)
    if config.language != "en":
        document["model_language"] = config.language
    occurrence = list(range(len(events)))
    if "same" in scored.fields:
        document["same"] = _same(scored)
        for group in document["same"]:
            for mention in group:
                occurrence[mention] = group[0]
        document["relations"] = _between_occurrences(relations, occurrence, config.links_every_mention)
    if "root" in scored.fields:
        document.pop("root_score", None)
        document |= _root(scored, config, occurrence)
    return document


def _one_event_for_a_phrase(scored: ScoredDocument) -> ScoredDocument:
    """The tagger may mark two words of one phrase, which would then seem to cause itself. The surer one stays."""
    phrases = scored.fields["phrase"].tolist()
    kept: dict[int, int] = {}
    for event in sorted(range(len(phrases)), key=lambda event: -scored.found[event][2]):
        head, (first, last) = scored.found[event][0], phrases[event]
        within = (phrases[kept[word]] for word in range(first, last + 1) if word in kept)
        if not any(start <= head <= end for start, end in within):
            kept[head] = event
    events = sorted(kept.values())
    pairs = torch.from_numpy(np.isin(scored.pairs, events)).all(1)
    return ScoredDocument(
        scored.tokens,
        [scored.found[event] for event in events],
        np.searchsorted(events, scored.pairs[pairs.numpy()]),
        scored.logits[pairs],
        {name: values[pairs if name in ("same", "stated") else events] for name, values in scored.fields.items()},
    )


def _events(scored: ScoredDocument, config: DiffusECIConfig) -> list[dict[str, Any]]:
    """The found events, or the given ones. What a given event already has is kept."""
    text, words = scored.tokens.document["text"], scored.tokens.words
    spans = scored.tokens.document.get("events") or [
        {"start": words[first][0], "end": words[last][1], "score": score} for first, last, score in scored.found
    ]
    events = [{"text": text[span["start"] : span["end"]], **span, "score": span.get("score", 1.0)} for span in spans]
    if "phrase" in scored.fields:
        for event, (first, last) in zip(events, scored.fields["phrase"].tolist(), strict=True):
            start = min(words[first][0], event["start"])
            end = max(start + len(text[start : words[last][1]].rstrip()), event["end"])
            event.setdefault("phrase", {"text": text[start:end], "start": start, "end": end})
    if config.event_types:
        for event, index in zip(events, scored.fields["type"].tolist(), strict=True):
            event.setdefault("type", config.event_types[index])
    return events


def _is_known_link(scored: ScoredDocument) -> torch.Tensor:
    return scored.logits[:, NO_LINK] < IMPOSSIBLE / 2


def _relations(scored: ScoredDocument, config: DiffusECIConfig, threshold: float) -> list[dict[str, Any]]:
    scores = link_probability(scored.logits).clamp(max=HIGHEST_SCORE)
    scores[_is_known_link(scored)] = 1.0
    linked = (scores >= threshold) & (scored.logits[:, FORWARD:] > IMPOSSIBLE / 2).any(1)
    pairs, backward = scored.pairs[linked.numpy()].tolist(), scored.logits[linked, FORWARD:].argmax(-1).tolist()
    relations = [
        {"cause": pair[reverse], "effect": pair[1 - reverse], "score": score}
        | ({} if config.predict_direction else {"directed": False})
        for pair, reverse, score in zip(pairs, backward, scores[linked].tolist(), strict=True)
    ]
    if "stated" in scored.fields:
        for relation, logit in zip(relations, scored.fields["stated"][linked].tolist(), strict=True):
            relation["stated"] = logit > 0
    return relations


def _same(scored: ScoredDocument) -> list[list[int]]:
    """Groups of mentions, joined from the surest pair down. Two groups join if their pairs agree on average."""
    scores = scored.fields["same"].sigmoid()
    # An event does not cause itself, so one known link outvotes everything.
    scores[_is_known_link(scored)] = -torch.inf
    likely = scores >= SAME_THRESHOLD
    mentions = torch.from_numpy(scored.pairs[likely.numpy()]).unique()
    relevant = torch.isin(torch.from_numpy(scored.pairs), mentions).all(1)
    known = dict(zip(map(frozenset, scored.pairs[relevant.numpy()].tolist()), scores[relevant].tolist(), strict=True))
    groups = {mention: [mention] for mention in mentions.tolist()}
    for first, second in sorted(known, key=known.__getitem__, reverse=True)[: int(likely.sum())]:
        if groups[first] is groups[second]:
            continue
        across = [frozenset((a, b)) for a in groups[first] for b in groups[second]]
        votes = [known[pair] for pair in across if pair in known]
        if sum(votes) / len(votes) >= SAME_THRESHOLD:
            joined = sorted(groups[first] + groups[second])
            groups.update(dict.fromkeys(joined, joined))
    return [group for mention, group in groups.items() if len(group) > 1 and mention == group[0]]


def _between_occurrences(
    relations: list[dict[str, Any]], occurrence: list[int], every_mention: bool
) -> list[dict[str, Any]]:
    """The links that join two occurrences: the surest for each two, and any that is known."""
    best: dict[frozenset[int], dict[str, Any]] = {}
    for link in relations:
        mentions = frozenset((link["cause"], link["effect"]))
        occurrences = frozenset(occurrence[mention] for mention in mentions)
        ends = mentions if every_mention else occurrences
        if len(occurrences) == 2 and (ends not in best or link["score"] > best[ends]["score"]):
            best[ends] = link
    kept = set(map(id, best.values()))
    return [link for link in relations if link["score"] == 1 or id(link) in kept]


def _root(scored: ScoredDocument, config: DiffusECIConfig, occurrence: list[int]) -> dict[str, Any]:
    """The likeliest of the occurrences that may cause something, and its probability. No threshold changes it."""
    causes = {
        occurrence[link["cause"]]
        for link in _relations(scored, config, LOWEST_LINK_OF_ROOT)
        if occurrence[link["cause"]] != occurrence[link["effect"]]
    }
    shares = F.pad(scored.fields["root"], (0, 1)).softmax(0)[:-1]
    if not causes or shares.sum() < LOWEST_CHANCE_OF_ROOT:
        return {"root": None}
    totals = torch.zeros_like(shares).index_add(0, torch.tensor(occurrence), shares).tolist()
    best = max(sorted(causes), key=totals.__getitem__)
    mentions = [mention for mention, first in enumerate(occurrence) if first == best]
    return {"root": max(mentions, key=shares.tolist().__getitem__), "root_score": min(totals[best], HIGHEST_SCORE)}

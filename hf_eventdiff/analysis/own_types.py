"""Types that a collection gives itself: groups of phrases that mean the same, each under a name."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import islice

import numpy as np

from .stance import are_opposed, conflicts, is_general, stance_of
from .trigger_vectors import TextVectors, unit
from .wordings import DOUBTED, TRUSTED, Wording, trust_in_names

# A name this like some phrase of the collection belongs to its field, and needs less likeness to the others.
AT_HOME, AT_HOME_ALLOWANCE = 0.7, 0.2
AT_HOME_IN_TRANSLATION = 0.55
# Clustering takes quadratic memory. Rarer wordings join the groups so far, or form their own in a later round.
WORDINGS_PER_ROUND = 3000
SYNONYM_LIKENESS, UNRELATED = 0.55, 0.1
NEARLY_ALL = 0.8
WORD_COST = 0.01  # Of two phrases that are about as central, the shorter is the better name.
SAME_NAME_LIKENESS, NAMES_COMPARED = 0.78, 200
_PREPOSITION = re.compile(r" (?:of|to|with|by|from|in|on|into|through|between|against) ")
_NEVER = 1e9


def name_groups(events: Sequence[Wording], vectors: TextVectors, distance: float) -> list[str]:
    """The name of each event's group. No group holds both a thing and its absence or opposite.

    Args:
        distance: The largest mean cosine distance at which groups merge.
    """
    if not events:
        return []
    mentions: dict[Wording, list[Wording]] = defaultdict(list)
    for event in events:
        mentions[event].append(event)
    distinct = sorted(mentions, key=lambda event: (-len(mentions[event]), event.phrase, event.head, event.name or ""))
    points, stances = _points(distinct, vectors), np.array([event.stance for event in distinct])
    groups = _groups(points, stances, distance)
    members = [[event for row in group for event in mentions[distinct[row]]] for group in groups]
    sides = np.array([np.sign(stances[group].sum(0)) for group in groups])

    names: dict[Wording, str] = {}
    taken: dict[str, np.ndarray] = {}
    for index in sorted(range(len(groups)), key=lambda index: -len(members[index])):
        candidates = [*_names(members[index], taken, vectors), f"{members[index][0].phrase} ({index + 1})"]
        name = next(_free_names(candidates, sides[index], taken, vectors))
        taken[name] = np.sign(taken.get(name, 0) + sides[index])
        names.update(dict.fromkeys(members[index], name))
    foreign = {event.gist for event in events if not event.english} - {event.name for event in events}
    named = defaultdict(list)
    for event, name in names.items():
        named[name].append(event)
    labels = {name: _with_gloss(name, named[name], vectors) for name in foreign & named.keys()}
    return [labels.get(names[event], names[event]) for event in events]


def _with_gloss(phrase: str, events: Sequence[Wording], vectors: TextVectors) -> str:
    """For one who cannot read the phrase, the model's English name for its events comes first, marked as a guess."""
    names = [event.plausible_name for event in events if event.plausible_name]
    if not names:
        return phrase
    likeness = vectors(names) @ unit(vectors([event.gist for event in events]).mean(0))
    return f"{names[likeness.argmax()]}? ({phrase})" if likeness.max() > DOUBTED else phrase


def _free_names(
    candidates: Sequence[str], side: np.ndarray, taken: dict[str, np.ndarray], vectors: TextVectors
) -> Iterator[str]:
    """A group takes the name of a larger one that means the same, and so joins it, unless the two are opposed."""
    largest = list(islice(taken, NAMES_COMPARED))
    for candidate in candidates:
        likeness = vectors(largest) @ vectors([candidate])[0] if largest else np.zeros(0)
        synonyms = [largest[index] for index in np.flatnonzero(likeness >= SAME_NAME_LIKENESS)]
        for name in [*synonyms, candidate]:
            if name not in taken or not are_opposed(tuple(side), tuple(taken[name])):
                yield name


def _points(events: Sequence[Wording], vectors: TextVectors) -> np.ndarray:
    """Two unit vectors for each event: its phrase with its name, and alone. Shape `(events, 2, size)`."""
    phrases = vectors([event.gist for event in events])
    names = vectors([event.plausible_name or event.gist for event in events])
    known = list(dict.fromkeys(event.plausible_name for event in events if event.plausible_name))
    at_home = {name for name in known if (phrases @ vectors([name])[0]).max() >= AT_HOME}
    allowance = np.array([AT_HOME_ALLOWANCE * (event.plausible_name in at_home) for event in events], np.float32)
    return np.stack([unit(phrases + trust_in_names(phrases, names, allowance) * names), phrases], 1)


def _likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A shared name draws two phrases together, but a wrong one does not push them apart."""
    return np.maximum(first[:, 0] @ second[:, 0].T, first[:, 1] @ second[:, 1].T)


def _groups(points: np.ndarray, stances: np.ndarray, distance: float) -> list[list[int]]:
    groups: list[list[int]] = []
    for start in range(0, len(points), WORDINGS_PER_ROUND):
        rows = list(range(start, min(len(points), start + WORDINGS_PER_ROUND)))
        rest = _join(groups, rows, points, stances, distance) if groups else rows
        groups += [[rest[index] for index in group] for group in _cluster(points[rest], stances[rest], distance)]
    return groups


def _join(
    groups: list[list[int]], rows: list[int], points: np.ndarray, stances: np.ndarray, distance: float
) -> list[int]:
    """Add each of `rows` to the nearest group that is near enough. Returns the others."""
    means = np.array([points[group].mean(0) for group in groups])
    sides = np.array([np.sign(stances[group].sum(0)) for group in groups])
    rest = []
    for row, likeness in zip(rows, _likeness(points[rows], means), strict=True):
        near = np.flatnonzero(likeness >= 1 - distance)
        near = near[~conflicts(stances[row][None], sides[near])[0]]
        if len(near):
            best = near[likeness[near].argmax()]
            groups[best].append(row)
            sides[best] = np.sign(sides[best] + stances[row])
        else:
            rest.append(row)
    return rest


def _cluster(points: np.ndarray, stances: np.ndarray, distance: float) -> list[list[int]]:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(points) < 2:
        return [[0]] if len(points) else []
    # One opposed pair is enough to put the mean distance of two groups out of reach.
    apart = np.where(conflicts(stances, stances), _NEVER, (1 - _likeness(points, points)).clip(min=0))
    groups = defaultdict(list)
    for row, label in enumerate(fcluster(linkage(squareform(apart, checks=False), "average"), distance, "distance")):
        groups[label].append(row)
    return list(groups.values())


def _names(events: Sequence[Wording], in_use: Container[str], vectors: TextVectors) -> list[str]:
    """What a group could be called, the best first: the model's common names, and its most central phrase."""
    phrases = vectors([event.gist for event in events])
    centre = unit(phrases.mean(0))
    names, at_home = [], AT_HOME if all(event.english for event in events) else AT_HOME_IN_TRANSLATION
    for name, votes in Counter(event.plausible_name for event in events if event.plausible_name).most_common():
        if votes < len(events) / 3:
            break
        # A larger group has shown that the name suits the collection, and the model knows idioms the encoder lacks.
        is_proven = name in in_use and votes > len(events) / 2 and vectors([name])[0] @ centre > UNRELATED
        attested = None if is_proven else _attested_part(name, events, vectors)
        if attested and vectors([attested])[0] @ centre >= TRUSTED:
            names.append(attested)
        elif is_proven or np.mean(phrases @ vectors([name])[0]) >= at_home:
            names.append(name)
    lengths = np.array([len(event.gist.split()) for event in events])
    fit = phrases @ centre - WORD_COST * lengths
    return [*names, events[max(range(len(events)), key=lambda row: (events[row].english, fit[row]))].gist]


def _attested_part(name: str, events: Sequence[Wording], vectors: TextVectors) -> str | None:
    """The name, or else its main noun, if the events bear it out.

    A model that knows only flights calls cancelled trains a flight cancellation, and oil and gas leaks are just leaks.
    """
    heads = vectors([event.head for event in events])

    def is_head(word: str) -> np.ndarray:
        return heads @ vectors([word])[0] >= SYNONYM_LIKENESS

    def share_with(word: str) -> float:
        stem = re.compile(rf"\b{re.escape(word[: min(7, max(4, len(word) - 2))])}", re.IGNORECASE)
        return float(np.mean(is_head(word) | [bool(stem.search(event.report)) for event in events]))

    share = min((share_with(word) for word in name.split() if not is_general(word)), default=1)
    noun = _PREPOSITION.split(name)[0].split()[-1]
    is_varied = len({event.gist for event in events}) > 2
    is_enough = stance_of(noun) == stance_of(name) and not is_general(noun) and is_head(noun).mean() >= 0.5
    if share < NEARLY_ALL and is_varied and is_enough:
        return noun
    return name if share >= 0.5 else None

"""A document's events as occurrences: the mentions that `same` joins count once, and so do the links between them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .documents import Document, root_of, same_of, stated_of, type_of


@dataclass(frozen=True)
class Occurrence:
    """One thing that happened.

    Attributes:
        event: The mention that names it: the document's root if that is one of them, or else the first in the text.
        mentions: The indices of all its events, in the order of the text.
        type: The type of `event`, or else of the first mention that has one.
    """

    event: int
    mentions: tuple[int, ...]
    type: str | None
    is_root: bool


@dataclass(frozen=True)
class OccurrenceLink:
    """All the relations between two occurrences, as one link.

    Attributes:
        cause: The `event` of one occurrence. `effect` is that of the other.
        relation: The index of the relation that is the best evidence: a stated one, and then the strongest.
        score: The highest score in this direction.
    """

    cause: int
    effect: int
    relation: int
    score: float | None
    directed: bool
    stated: bool | None


def occurrences_of(document: Document) -> dict[int, Occurrence]:
    """A validated document's occurrences, each under the index of its `event`. Without `same`, every event is one."""
    events = document.get("events", [])
    root, groups = root_of(document), same_of(document)
    grouped = {index for group in groups for index in group}
    occurrences = {}
    for members in [*groups, *([index] for index in range(len(events)) if index not in grouped)]:
        mentions = tuple(sorted(members, key=lambda index: (events[index]["start"], index)))
        event = root if root is not None and root in members else mentions[0]
        types = (type_of(events[index]) for index in (event, *mentions))
        kind = next((name for name in types if name), None)
        occurrences[event] = Occurrence(event, mentions, kind, event == root)
    return dict(sorted(occurrences.items()))


def occurrence_links(document: Document, occurrences: Mapping[int, Occurrence]) -> list[OccurrenceLink]:
    """At most one link for two occurrences, and none from an occurrence to itself.

    Where relations disagree, the strongest gives the direction. If they are equally strong, the link has none.
    """
    relations = document.get("relations", [])
    owner = {mention: key for key, occurrence in occurrences.items() for mention in occurrence.mentions}
    ends = [(owner[relation["cause"]], owner[relation["effect"]]) for relation in relations]
    between = defaultdict(list)
    for index, (cause, effect) in enumerate(ends):
        if cause != effect:
            between[min(cause, effect), max(cause, effect)].append(index)
    return [_merged(indices, relations, ends) for indices in between.values()]


def _merged(indices: list[int], relations: Sequence[Document], ends: Sequence[tuple[int, int]]) -> OccurrenceLink:
    def strength(index: int) -> float:
        # A relation without a score is a label, and so is certain.
        return relations[index].get("score", 1.0)

    directed = [index for index in indices if relations[index].get("directed", True)]
    candidates = directed or indices
    strongest = max(candidates, key=strength)
    agreeing = [index for index in candidates if ends[index] == ends[strongest]]
    is_tied = any(ends[index] != ends[strongest] and strength(index) == strength(strongest) for index in candidates)
    best = max(agreeing, key=lambda index: (stated_of(relations[index]) is True, strength(index)))
    cause, effect = ends[best]
    score = relations[strongest].get("score")
    return OccurrenceLink(cause, effect, best, score, bool(directed) and not is_tied, stated_of(relations[best]))

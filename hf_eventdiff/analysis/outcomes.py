"""Finding the events that are the outcome which a user asks about."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from ..errors import InputError
from .stance import are_opposed
from .trigger_vectors import TextVectors
from .wordings import FILLER, PERSON, Wording, lemma_of, words_of

LEAST_LIKENESS = 0.5
# Where the reports have the very thing, its neighbours are not meant: an injury, beside a broken bone.
SHARE_OF_BEST = 0.75
# Where some events have the very verb, one without it must be this like: a fire is not a person who was burned.
SURE_LIKENESS = 0.75
LEAST_LIKENESS_BY_NAME = 0.35
# Among languages, the best match is in the outcome's own, and must not shut out the others. A head alone says less.
SHARE_OF_BEST_IN_TRANSLATION, WEIGHTS_IN_TRANSLATION = 0.65, (2, 1, 2)
_IS_PERSON = re.compile(rf"\b(?:{PERSON}|his|their)\b")
_NO_SUBJECT = re.compile(rf"\b(?:{FILLER}|\w+ly|\w+ing|got|which)\b|[\W\d]")
_PEOPLE, _THINGS = ["person", "worker", "man", "operator"], ["object", "equipment", "structure", "material"]


def match_outcome(outcome: str, events: Sequence[Wording], vectors: TextVectors) -> list[bool]:
    """Which of `events` are the outcome. Raises `InputError`, with the nearest, if none is."""
    if not events:
        raise InputError(f"Nothing leads to {outcome!r}: the reports have no causal links. Try a lower threshold.")
    query = Wording(words_of(outcome), "", english=vectors.english)
    forms = [text for event in events for text in (event.gist, event.head, event.plausible_name or event.gist)]
    share, weights = (SHARE_OF_BEST, None) if query.english else (SHARE_OF_BEST_IN_TRANSLATION, WEIGHTS_IN_TRANSLATION)
    scores = np.average((vectors(forms) @ vectors([query.gist])[0]).reshape(-1, 3), 1, weights)
    verbs = {lemma_of(word): word for word in re.findall(r"\w+", query.phrase)}
    for index, event in enumerate(events):
        if are_opposed(query.stance, event.stance) or _has_other_subject(event, query, verbs, vectors):
            scores[index] = 0
    is_near = scores >= max(LEAST_LIKENESS, share * scores.max())
    if not is_near.any():
        nearest = list(dict.fromkeys(events[index].phrase for index in np.argsort(-scores, kind="stable")))[:5]
        raise InputError(
            f"No outcome in the reports is like {outcome!r}. The nearest are {', '.join(map(repr, nearest))}. Word it "
            "as the reports do, or name no outcome to see every root cause."
        )
    has_verb = np.array([query.english and lemma_of(event.head) in verbs for event in events])
    is_sure = is_near & (has_verb | (scores >= SURE_LIKENESS)) if (is_near & has_verb).any() else is_near
    # Any other wording counts by its type, if some events of that type are sure and most are near.
    votes: Counter[str | None] = Counter()
    for event, near in zip(events, is_near, strict=True):
        votes[event.plausible_name] += 1 if near else -1
    names = {event.plausible_name for event in compress(events, is_sure) if votes[event.plausible_name] > 0} - {None}
    has_name = np.array([event.plausible_name in names for event in events])
    return (is_sure | has_name & (scores >= LEAST_LIKENESS_BY_NAME)).tolist()


def _has_other_subject(event: Wording, query: Wording, verbs: dict[str, str], vectors: TextVectors) -> bool:
    """Whether the two share a verb, which a person does in one and a thing in the other: he or it burned."""
    verb = verbs.get(lemma_of(event.head))
    if verb is None:
        return False
    subjects = {_subject(event.phrase, event.head, vectors), _subject(query.phrase, verb, vectors)}
    return subjects == {"person", "thing"}


def _subject(phrase: str, verb: str, vectors: TextVectors) -> str | None:
    before = phrase.partition(verb)[0]
    if _IS_PERSON.search(before):
        return "person"
    may_be_noun = (verb == lemma_of(verb) or verb.endswith("s")) and not before.endswith(" to ")
    words = _NO_SUBJECT.sub(" ", before).split()
    if may_be_noun or not words:
        return None
    subject = vectors([" ".join(words)])[0]
    is_person = words != ["it"] and (vectors(_PEOPLE) @ subject).mean() > (vectors(_THINGS) @ subject).mean()
    return "person" if is_person else "thing"

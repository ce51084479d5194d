"""What a report says of one event, in the forms that are compared."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import simplemma

from ..data.sentences import encodable
from ..data.words import plain_form
from .stance import Stance, are_opposed, stance_of, start_with_denial

PERSON = (
    r"(?:i|we|he|she|they|him|her|them|who|someone|people|wom[ae]n|m[ae]n|staff"
    r"|(?:employee|(?:co-?)?worker|person|victim|decedent)s?)"
)
FILLER = r"(?:the|an?|this|that|his|its|their|both|another|and|to|then|also|was|were|is|are|had|has|have|been)"
_NUMBER = re.compile(r"(?<!\S)(?:#|no\.\s*)?\S*\d[^\s']*")
_OPENING = re.compile(rf"(?:(?:{PERSON}|{FILLER}|it|'s)(?:'s)?\s+)*")
_CONTEXT_WORDS = 20
# The model's name for an event counts for nothing at the first likeness to its phrase, and in full at the second.
DOUBTED, TRUSTED = 0.15, 0.45


@dataclass(frozen=True)
class Wording:
    """Two events with the same phrase, head and name are equal.

    Attributes:
        phrase: In lower case, with any denial that stands just before it.
        head: The head word.
        name: The type that the causality model gave it. It is the nearest of a fixed list, and so may be wrong.
        sentence: The words around the phrase.
        report: The whole text.
        english: False if it may be in another language. The name is always English.
    """

    phrase: str
    head: str
    name: str | None = None
    sentence: str = field(default="", compare=False)
    report: str = field(default="", compare=False, repr=False)
    english: bool = True

    @cached_property
    def gist(self) -> str:
        """The phrase without numbers, or an opening such as "employee #1 was", which unlike events share."""
        words = " ".join(_NUMBER.sub("", self.phrase).split())
        return _OPENING.sub("", words, count=1) or self.phrase

    @cached_property
    def stance(self) -> Stance:
        return stance_of(self.phrase, self.head, self.english)

    @cached_property
    def plausible_name(self) -> str | None:
        """The name, unless it says the opposite of the phrase."""
        return None if self.name is None or are_opposed(self.stance, stance_of(self.name)) else self.name


def trust_in_names(phrases: np.ndarray, names: np.ndarray, allowance: np.ndarray | float = 0.0) -> np.ndarray:
    """From 0 to 1 for each event, shape `(events, 1)`, given unit vectors of its phrase and its name."""
    likeness = (phrases * names).sum(1) + allowance
    return ((likeness - DOUBTED) / (TRUSTED - DOUBTED)).clip(0, 1)[:, None]


def words_of(trigger: str) -> str:
    # In lower case, the Turkish İ would become an i with a second dot.
    return " ".join(plain_form(encodable(trigger)).replace("İ", "i").lower().split())


def lemma_of(words: str, language: str = "en") -> str:
    """The dictionary form of each word. In a language that the lemmatiser lacks, the words themselves."""
    try:
        return " ".join(simplemma.lemmatize(word, lang=language) for word in words.split()).lower()
    except ValueError:
        return words


def phrase_span(place: Mapping[str, Any]) -> tuple[int, int]:
    """The offsets of the words that stand for one of `places_of`."""
    span, offset = place.get("phrase", place), place["sentence_start"]
    return offset + start_with_denial(place["sentence"], span["start"] - offset), span["end"]


def wording_of(place: Mapping[str, Any], name: str | None, report: str, english: bool) -> Wording:
    start, end = (offset - place["sentence_start"] for offset in phrase_span(place))
    sentence = place["sentence"]
    phrase = words_of(sentence[start:end])
    context = [*sentence[:start].split()[-_CONTEXT_WORDS:], phrase, *sentence[end:].split()[:_CONTEXT_WORDS]]
    head = words_of(place["text"])
    return Wording(phrase, head, name and words_of(name), words_of(" ".join(context)), report, english)

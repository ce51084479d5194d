"""Matching events, each in its sentence, to a user's own types."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from .event_types import LEAST_LIKENESS_TO_EXAMPLE, TypeList, prototypes_of
from .shared_words import SharedWords
from .stance import conflicts, stance_of
from .trigger_vectors import TextVectors, unit
from .wordings import Wording, trust_in_names, words_of

# How like one of a type's texts an event must be. Any two words are somewhat alike, so a short example asks for more.
LEAST_LIKENESS_TO_SHORT, LEAST_LIKENESS_TO_LONG = 0.4, 0.27
# A sentence also tells of other events, so it counts for less than the phrase and the name together.
SENTENCE_WEIGHT = 0.5
# A phrase this like a text, but opposed to it, is its very denial.
DENIAL_LIKENESS = 0.7
WORDS_WEIGHT = 1.5
# What the other causes and the whole text count for in the type of a report's first root cause.
CHAIN_WEIGHT, REPORT_WEIGHT = 1.0, 1.5


class Taxonomy:
    """A user's types, each with the vectors of its name, description and examples."""

    def __init__(self, types: TypeList, vectors: TextVectors) -> None:
        prototypes = prototypes_of(types)
        texts = [words_of(text.replace("_", " ")) for _, text, _ in prototypes]
        self.vectors, self.texts = vectors, vectors(texts)
        self.names = list(dict.fromkeys(name for name, *_ in prototypes))
        self.columns = [[n for n, (owner, *_) in enumerate(prototypes) if owner == name] for name in self.names]
        self.centres = unit(np.array([self.texts[columns].mean(0) for columns in self.columns]))
        of_types = [[texts[column] for column in columns] for columns in self.columns]
        self.shared_words = SharedWords(of_types, vectors.english)
        self.stances = np.array([stance_of(text, english=vectors.english) for text in texts])
        is_short = np.array([least == LEAST_LIKENESS_TO_EXAMPLE for *_, least in prototypes])
        self.least = np.where(is_short, LEAST_LIKENESS_TO_SHORT, LEAST_LIKENESS_TO_LONG)

    def match(
        self, events: Sequence[Wording], first_roots: Mapping[int, Sequence[Wording]] | None = None
    ) -> list[str | None]:
        """Each event's type, or None if it fits none.

        Args:
            first_roots: For the index of a report's likeliest root cause, all the causes in that report. It stands for
                the report, so they and the whole text have a say in its type.
        """
        if not events:
            return []
        phrases, names = self._phrases_and_names(events)
        sentences = self.vectors([event.sentence for event in events])
        scores = self.scores(phrases) + self.scores(names) + SENTENCE_WEIGHT * self.scores(sentences)
        scores += WORDS_WEIGHT * self.shared_words([_words([event]) for event in events])
        if first_roots:
            scores[list(first_roots)] += self._in_report(
                [events[index] for index in first_roots], first_roots.values()
            )

        denied = self._denied(events, phrases)
        margins = self._by_type(unit(phrases + names + SENTENCE_WEIGHT * sentences) @ self.texts.T - self.least)
        margins += self.shared_words([f"{_words([event])} {event.sentence}" for event in events])
        fits = ((margins >= 0) & ~denied).any(1)
        best = np.where(denied, -np.inf, scores).argmax(1)
        return [self.names[index] if fit else None for index, fit in zip(best, fits, strict=True)]

    def scores(self, points: np.ndarray) -> np.ndarray:
        """Shape `(points, types)`. The nearest text finds a type by one example, and the centre by what all share."""
        return (self._by_type(points @ self.texts.T) + points @ self.centres.T) / 2

    def _phrases_and_names(self, events: Sequence[Wording]) -> tuple[np.ndarray, np.ndarray]:
        phrases = self.vectors([event.gist for event in events])
        names = self.vectors([event.plausible_name or event.gist for event in events])
        trust = trust_in_names(phrases, names)
        return phrases, trust * names + (1 - trust) * phrases

    def _in_report(self, roots: Sequence[Wording], causes: Collection[Sequence[Wording]]) -> np.ndarray:
        counts = np.array([len(some) for some in causes])
        each = sum(map(self.scores, self._phrases_and_names([cause for some in causes for cause in some])))
        chains = np.add.reduceat(each, counts.cumsum() - counts) / counts[:, None]
        chains += WORDS_WEIGHT * self.shared_words([_words(some) for some in causes])
        texts = [words_of(root.report) for root in roots]
        return CHAIN_WEIGHT * chains + REPORT_WEIGHT * (self.scores(self.vectors(texts)) + self.shared_words(texts))

    def _by_type(self, of_texts: np.ndarray) -> np.ndarray:
        return np.stack([of_texts[:, columns].max(1) for columns in self.columns], 1)

    def _denied(self, events: Sequence[Wording], phrases: np.ndarray) -> np.ndarray:
        """Which types each event says the opposite of, shape `(events, types)`."""
        stances = np.array([event.stance for event in events])
        opposed, likeness = conflicts(stances, self.stances), phrases @ self.texts.T
        # A bare topic, such as "lubrication", covers its own absence.
        opposed &= (self.stances[:, 0] < 0) | (self.least == LEAST_LIKENESS_TO_LONG) | self.stances[:, 2:].any(1)
        nearest_opposed, nearest_other = (self._by_type(np.where(mask, likeness, -1)) for mask in (opposed, ~opposed))
        is_denial = (nearest_opposed >= DENIAL_LIKENESS) & (nearest_opposed > nearest_other)
        presence = [self.stances[columns, 0] for columns in self.columns]
        is_absence = np.array([sides.min() < 0 and sides.max() <= 0 for sides in presence])
        return is_denial | (stances[:, :1] > 0) & is_absence


def _words(events: Sequence[Wording]) -> str:
    return " ".join(f"{event.phrase} {event.plausible_name or ''}" for event in events)

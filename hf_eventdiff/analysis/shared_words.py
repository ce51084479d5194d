"""The words that a text shares with each of a user's types. A sentence encoder blurs a trade's own terms."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from . import other_languages
from .wordings import FILLER, lemma_of

# Enough to tell words apart, and few enough to join "corroded" to "corrosion".
STEM_LETTERS = 5
_WORD = re.compile(r"[^\W\d_]{3,}")
_EMPTY = re.compile(rf"{FILLER}|for|with|from|into|onto|not|who|which|while|when|than|other|such|any|all|out|off|due")


class SharedWords:
    def __init__(self, texts_of_types: Sequence[Sequence[str]], english: bool = True) -> None:
        fillers = set() if english else _stems(other_languages.FILLERS)
        stems = [_stems(" ".join(texts)) - fillers for texts in texts_of_types]
        owners = Counter(stem for some in stems for stem in some)
        # A word that several types use says little about which is meant.
        self.weights = {
            stem: np.array([(stem in some) / count**2 for some in stems]) for stem, count in owners.items()
        }
        self.num_types = len(stems)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Shape `(texts, types)`, on the scale of the differences between cosines."""
        totals = np.zeros((len(texts), self.num_types))
        for total, text in zip(totals, texts, strict=True):
            total += sum(self.weights[stem] for stem in sorted(_stems(text) & self.weights.keys()))
        return np.log1p(3 * totals) / 10


def _stems(text: str) -> set[str]:
    return {lemma_of(word)[:STEM_LETTERS] for word in _WORD.findall(text.lower()) if not _EMPTY.fullmatch(word)}

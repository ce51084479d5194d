"""A user's list of types, and types for events that have only a trigger word."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..io.yaml_files import read_yaml
from .languages import is_english
from .trigger_vectors import Embedder, load_embedder, unit
from .wordings import lemma_of, words_of

logger = logging.getLogger(__name__)

TypeList = Mapping[str, str | Sequence[str] | Mapping[str, Any] | None] | Sequence[str]

DEFAULT_TYPE_DISTANCE = 0.4
# Clustering takes quadratic memory. Rarer triggers join the nearest of these, if one is near enough.
MOST_CLUSTERED = 4000
# A word is never as like a whole description as it is like a synonym.
LEAST_LIKENESS_TO_EXAMPLE, LEAST_LIKENESS_TO_DESCRIPTION = 0.5, 0.35


def type_events(
    triggers: Sequence[str],
    types: TypeList | None = None,
    embedder: Embedder | str | None = None,
    distance: float = DEFAULT_TYPE_DISTANCE,
    language: str = "en",
) -> list[str | None]:
    """The type of each trigger, or None if it matches none of `types`.

    Args:
        types: Type names, or a mapping from each name to a description or to example words. With none, triggers are
            clustered, and each cluster is named after its commonest trigger.
        embedder: A sentence encoder's name, or a function from texts to vectors.
        distance: The largest mean cosine distance at which clusters merge.
    """
    check_typing(types, distance)
    prototypes = None if types is None else prototypes_of(types)
    if not triggers:
        return []
    embed = load_embedder(embedder, is_english(language))
    mentions = [words_of(trigger) for trigger in triggers]
    forms = {words: lemma_of(words, language) for words in set(mentions)}
    lemmas = [forms[words] for words in mentions]
    distinct = [lemma for lemma, _ in Counter(lemmas).most_common()]
    vectors = unit(embed(distinct))

    if prototypes is not None:
        matched = dict(zip(distinct, _match(vectors, prototypes, embed, language), strict=True))
        if unmatched := [lemma for lemma in distinct if matched[lemma] is None]:
            logger.warning("%d triggers match no type and are left out, such as %s.", len(unmatched), unmatched[:8])
        return [matched[lemma] for lemma in lemmas]
    cluster = dict(zip(distinct, _cluster(vectors, distance), strict=True))
    spellings: dict[int, Counter[str]] = defaultdict(Counter)
    for words, lemma in zip(mentions, lemmas, strict=True):
        spellings[cluster[lemma]][words] += 1
    names = {number: counts.most_common(1)[0][0] for number, counts in spellings.items()}
    return [names[cluster[lemma]] for lemma in lemmas]


def check_typing(types: TypeList | None, distance: float) -> None:
    if not 0 <= distance <= 2:
        raise InputError(f"The type distance must be between 0 and 2, got {distance}.")
    if types is not None:
        prototypes_of(types)


def read_types(path: str | os.PathLike) -> TypeList:
    """A type list from YAML or JSON."""
    types = read_yaml(path, strings_only=True)  # A type may be called No or 1.
    prototypes_of(types, str(path))
    return types


def prototypes_of(types: Any, place: str = "types") -> list[tuple[str, str, float]]:
    """Each type's name, a text that stands for it, and how like that text a trigger must be."""
    expected = f"{place}: expected a list of names, or `name: description` or `name: [word, ...]` for each type"
    if not types:
        raise InputError(
            f"{place} holds no types. Write one on each line, such as `Corrosion: [rust, pitting]`, or give no types "
            "to have them named for you."
        )
    if isinstance(types, list | tuple) and all(isinstance(name, str) for name in types):
        types = dict.fromkeys(types)
    if not isinstance(types, Mapping):
        raise InputError(f"{expected}, got {types!r:.80}.")
    prototypes = []
    for name, meaning in types.items():
        texts = [name, *_texts_of(meaning)]
        if not all(isinstance(text, str) and text.strip() for text in texts):
            raise InputError(f"{expected}, but {name!r} has {meaning!r:.80}.")
        for text in texts:
            parts = [part.strip() for part in text.replace("،", ",").split(",") if part.strip()]
            if all(len(part.split()) <= 2 for part in parts):
                prototypes += [(name, part, LEAST_LIKENESS_TO_EXAMPLE) for part in parts]
            else:
                prototypes.append((name, text, LEAST_LIKENESS_TO_DESCRIPTION))
    return prototypes


def _texts_of(meaning: Any) -> list[Any]:
    if isinstance(meaning, Mapping) and meaning.keys() <= {"description", "examples"}:
        return [text for part in meaning.values() for text in _texts_of(part)]
    if isinstance(meaning, list | tuple):
        return list(meaning)
    return [meaning] if meaning else []


def _match(
    vectors: np.ndarray, prototypes: list[tuple[str, str, float]], embed: Embedder, language: str
) -> list[str | None]:
    texts = [lemma_of(text.lower(), language) if len(text.split()) <= 2 else text for _, text, _ in prototypes]
    margins = vectors @ unit(embed(texts)).T - np.array([least for *_, least in prototypes])
    return [prototypes[row.argmax()][0] if row.max() >= 0 else None for row in margins]


def _cluster(vectors: np.ndarray, distance: float) -> list[int]:
    from scipy.cluster.hierarchy import fcluster, linkage

    common = vectors[:MOST_CLUSTERED]
    labels = fcluster(linkage(common, "average", "cosine"), distance, "distance").tolist() if len(common) > 1 else [1]
    for vector in vectors[MOST_CLUSTERED:]:
        likeness = common @ vector
        labels.append(labels[likeness.argmax()] if 1 - likeness.max() <= distance else len(labels) + 1)
    return labels

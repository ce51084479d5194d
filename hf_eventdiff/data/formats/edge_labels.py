"""What the attributes of other programs' edges say: their direction, and whether they are links at all."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from . import labels
from .annotations import DENIED, Notes
from .columns import column_key

Node = TypeVar("Node")

RELATION_NAMES = ("relation", "relation_type", "relationship", "predicate", "interaction")
# These may hold a relation, or anything else.
LABEL_NAMES = ("type", "edge_type", "label")
_RELATION_KEYS = frozenset(map(column_key, RELATION_NAMES))
_KEYS = _RELATION_KEYS | set(map(column_key, LABEL_NAMES))
_FORWARD = labels.CAUSE_TO_EFFECT | {"before", "precedes", "then", "next", "followedby", "enables", "contributesto"}
_BACKWARD = labels.EFFECT_TO_CAUSE | {"after", "follows", "precededby", "enabledby", "iscausedby"}
_UNDIRECTED = labels.NO_DIRECTION | {"undirected", "mutual", "simultaneous", "overlaps"}
_KNOWN = _FORWARD | _BACKWARD | _UNDIRECTED | labels.DENIALS


def directed_edges(
    edges: Sequence[tuple[Node, Node, Mapping[str, Any]]], notes: Notes
) -> Iterator[tuple[Node, Node, Mapping[str, Any]]]:
    """The edges that are links with a direction, each from cause to effect. The others are counted."""
    words = [_words(attributes) for *_, attributes in edges]
    # Where no relation is one that we know, they are the user's own names for links.
    has_known = any(key in _RELATION_KEYS and word in _KNOWN for some in words for key, word in some.items())
    for (source, target, attributes), some in zip(edges, words, strict=True):
        said = set(some.values())
        unknown = [word for key, word in some.items() if key in _RELATION_KEYS and word not in _KNOWN]
        if said & _UNDIRECTED or str(attributes.get("directed")).strip().lower() in ("false", "no", "0"):
            notes["edges without direction left out"] += 1
        elif said & labels.DENIALS:
            notes[DENIED] += 1
        elif unknown and has_known:
            notes[f"relations left out because {unknown[0]!r} is not a causal label"] += 1
        else:
            notes["edges with a relation of unknown meaning, read from source to target"] += bool(unknown)
            yield (target, source, attributes) if said & _BACKWARD else (source, target, attributes)


def _words(attributes: Mapping[str, Any]) -> dict[str, str]:
    texts = ((column_key(name), value) for name, value in attributes.items() if isinstance(value, str))
    return {key: column_key(value) for key, value in texts if key in _KEYS and value.strip()}

import random

import pytest

from hf_eventdiff.data.documents import validate_document
from hf_eventdiff.data.occurrences import Occurrence, OccurrenceLink, occurrence_links, occurrences_of


def document_of(links, starts=range(6), **fields):
    events = [{"start": start, "end": start + 1} for start in starts]
    relations = [dict(zip(("cause", "effect", "score", "stated", "directed"), link, strict=False)) for link in links]
    return validate_document({"text": "abcdef", "events": events, "relations": relations, **fields})


def test_the_root_or_else_the_first_mention_names_an_occurrence():
    document = document_of([], starts=[4, 0, 2, 1, 3, 5], same=[[0, 2], [3, 2], [1, 5]], root=5)
    document["events"][0]["type"] = "fire"
    assert occurrences_of(document) == {
        3: Occurrence(3, (3, 2, 0), "fire", False),
        4: Occurrence(4, (4,), None, False),
        5: Occurrence(5, (1, 5), None, True),
    }


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ([(0, 2, 0.9, False), (1, 3, 0.6, True)], OccurrenceLink(0, 2, 1, 0.9, True, True)),
        ([(0, 1, 0.9), (1, 3, 0.5), (1, 2, 0.7)], OccurrenceLink(0, 2, 2, 0.7, True, None)),
        ([(0, 2, 0.5, True), (3, 1, 0.8, False)], OccurrenceLink(2, 0, 1, 0.8, True, False)),
        ([(0, 2), (3, 1)], OccurrenceLink(0, 2, 0, None, False, None)),
        ([(0, 2, 0.9, None, False), (3, 1, 0.4)], OccurrenceLink(2, 0, 1, 0.4, True, None)),
    ],
    ids=["stated evidence", "self-link", "opposed", "opposed equally", "one has a direction"],
)
def test_relations_merge(links, expected):
    document = document_of(links, same=[[0, 1], [2, 3]])
    assert occurrence_links(document, occurrences_of(document)) == [expected]


@pytest.mark.parametrize("seed", range(20))
def test_each_event_and_each_linked_pair_counts_once(seed):
    rng = random.Random(seed)
    links = [(*rng.sample(range(6), 2), rng.random()) for _ in range(8)]
    document = document_of(links, same=[rng.sample(range(6), 2) for _ in range(seed % 4)])
    occurrences = occurrences_of(document)
    assert sorted(event for item in occurrences.values() for event in item.mentions) == list(range(6))
    owner = {event: key for key, item in occurrences.items() for event in item.mentions}
    assert all(owner[first] == owner[second] for first, second in document["same"])
    pairs = {
        tuple(sorted((owner[cause], owner[effect]))) for cause, effect, _ in links if owner[cause] != owner[effect]
    }
    merged = occurrence_links(document, occurrences)
    assert sorted(tuple(sorted((link.cause, link.effect))) for link in merged) == sorted(pairs)

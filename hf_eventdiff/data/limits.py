"""How many events, links and pairs a record may have."""

from bisect import bisect_left
from collections.abc import Sequence

from ..io.limits import CHARACTERS, RECORD_SIZE, Limit

EVENTS = Limit("EVENTDIFF_MAX_EVENTS", 1_000_000, "events", "Split it into parts")
LINKS = Limit("EVENTDIFF_MAX_LINKS", 10_000_000, "links", "Split it into parts")
PAIRS = Limit("EVENTDIFF_MAX_PAIRS", 250_000_000, "pairs of events", "Split the text, lower max_pair_distance")
CYCLE_EVENTS = Limit("EVENTDIFF_MAX_CYCLE_EVENTS", 50_000, "events in cycles with each other", "Remove the cycles")
TYPE_PATHS = Limit("EVENTDIFF_MAX_TYPE_PATHS", 100_000_000, "paths of three event types", "Use fewer types")

DOCUMENT_FIELDS = {"text": CHARACTERS, "events": EVENTS, "relations": LINKS, "pairs": PAIRS}


def check_candidate_pairs(events: Sequence[tuple[int, int]], max_distance: int | None, place: str) -> None:
    """Count the pairs that `candidate_pairs(events, max_distance)` would build, and refuse too many.

    Args:
        events: The first and last word of each event.
        max_distance: The most words between the events of a pair, or `None` for any number.
        place: How the error names the document.
    """
    EVENTS.check(len(events), place)
    count = len(events) * (len(events) - 1) // 2
    if max_distance is not None and count > PAIRS.value:
        ordered = sorted(events)
        starts = [first for first, _ in ordered]
        count = sum(bisect_left(starts, last + max_distance + 2) - rank for rank, (_, last) in enumerate(ordered, 1))
    PAIRS.check(count, place)


def check_event_text(length: int, place: object) -> None:
    """Each event gets a copy of its text, so long events that overlap take far more room than their document."""
    RECORD_SIZE.check(length, place, "characters in all events together", at_least=True)

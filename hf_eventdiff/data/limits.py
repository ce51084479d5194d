"""How large an input may be. Each limit lies far above real use, where a run would need gigabytes or hours."""

import os
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError


@dataclass(frozen=True)
class Limit:
    """The most of `unit` that is accepted, unless the environment `variable` gives another number."""

    variable: str
    default: int
    unit: str
    advice: str

    @property
    def value(self) -> int:
        if not (setting := os.environ.get(self.variable, "").strip()):
            return self.default
        digits = setting.replace(",", "").replace("_", "")
        if not digits.isdecimal() or not int(digits):
            raise InputError(f"{self.variable} must be a whole number from 1, like {self.default}, got {setting!r}.")
        return int(digits)

    def check(self, amount: int, place: object, unit: str | None = None, at_least: bool = False) -> None:
        """Refuse an `amount` above the limit. `at_least` marks one whose count was cut short."""
        if amount > self.value:
            raise InputError(
                f"{place}: {'at least ' if at_least else ''}{amount:,} {unit or self.unit}, but the limit is "
                f"{self.value:,}. {self.advice}, or set {self.variable} higher."
            )


CHARACTERS = Limit("EVENTDIFF_MAX_CHARACTERS", 50_000_000, "characters", "Split the text")
EVENTS = Limit("EVENTDIFF_MAX_EVENTS", 1_000_000, "events", "Split it into parts")
LINKS = Limit("EVENTDIFF_MAX_LINKS", 10_000_000, "links", "Split it into parts")
PAIRS = Limit("EVENTDIFF_MAX_PAIRS", 250_000_000, "pairs of events", "Split the text, lower max_pair_distance")
CYCLE_EVENTS = Limit("EVENTDIFF_MAX_CYCLE_EVENTS", 50_000, "events in cycles with each other", "Remove the cycles")
TYPE_PATHS = Limit("EVENTDIFF_MAX_TYPE_PATHS", 100_000_000, "paths of three event types", "Use fewer types")
RECORD_SIZE = Limit("EVENTDIFF_MAX_RECORD_SIZE", 500_000_000, "characters in one record", "Split it into parts")
FILE_SIZE = Limit("EVENTDIFF_MAX_FILE_SIZE", 4_000_000_000, "bytes to read in one piece", "Split the file")
NESTING = Limit("EVENTDIFF_MAX_NESTING", 500, "levels of nesting", "Flatten it")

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

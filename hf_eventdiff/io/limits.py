"""How large an input may be. Each limit lies far above real use, where a run would need gigabytes or hours."""

import os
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
RECORD_SIZE = Limit("EVENTDIFF_MAX_RECORD_SIZE", 500_000_000, "characters in one record", "Split it into parts")
FILE_SIZE = Limit("EVENTDIFF_MAX_FILE_SIZE", 4_000_000_000, "bytes to read in one piece", "Split the file")
EXPANSION = Limit("EVENTDIFF_MAX_EXPANSION", 200, "times its packed size once unpacked", "Save it again")
CELLS = Limit("EVENTDIFF_MAX_CELLS", 100_000_000, "cells up to the last filled ones", "Delete stray cells")
NESTING = Limit("EVENTDIFF_MAX_NESTING", 500, "levels of nesting", "Flatten it")

"""Telling a thing from its absence or its opposite, which a sentence encoder puts side by side."""

import re

import numpy as np

from . import other_languages

Stance = tuple[int, ...]


def _any_of(words: str) -> re.Pattern:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b")


# "No. 2 engine" denies nothing.
_DENIAL = r"not \w+n't no(?!\.?\s*#?\d) never without w/o none neither nor nobody nothing cannot"
_ABSENCE = _any_of(
    rf"""{_DENIAL} unable inability lack\w* missing absen(?:t|ce) inadequa\w+ insufficien\w+ fail\w*\sto neglect\w*
    forg[eo]t\w* omit\w* omission inexperience\w* inattenti\w+ incomplete ineffective inoperative non-?\w{{5,}}
    un(?!der|i[tfoqv]|til|less|load|expect|intend|known|usual|plan|sched|spec|ident|determ)\w{{4,}}"""
)
# These say in one word what a denial says in several, so they may stand beside a denial or beside a plain phrase.
_FAULT = _any_of(
    r"""fail\w*\b(?!\sto\b) los[est]\w* losing remov\w+ poor\w* improper\w* incorrect\w* wrong\w* faulty defect\w*
    malfunction\w* disconnect\w* disabled outage exhaust(?:ed|ion) starv\w+ r[au]n\sout skipp\w+ missed bypass\w*
    ignor\w+ overdue shortage"""
)
_DENIED_FAULT = re.compile(_any_of(_DENIAL).pattern + r"\s+(?:be(?:en)?\s+)?" + _FAULT.pattern)
_OPPOSITES = [
    (
        _any_of(r"increas\w+ ris(?:e|es|en|ing) rose grew growth high(?:er)? strong(?:er)? surg(?:e|ed) spike[ds]?"),
        _any_of(r"decreas\w+ declin\w+ reduc\w+ f[ae]ll(?:s|en|ing)? drop\w* low(?:er)? weak(?:er)?"),
    ),
    (_any_of("open opened"), _any_of("closed closure shut")),
    (_any_of(r"hot warm\w* heat overheat\w*"), _any_of(r"cold cool freez\w+ froze\w*")),
]
_OTHER_ABSENCE, _OTHER_FAULT = _any_of(other_languages.ABSENCE), _any_of(other_languages.FAULT)
_NO_ABSENCE = _any_of(other_languages.NO_ABSENCE)
_ALL_OPPOSITES = [
    tuple(_any_of(f"{english.pattern} {words}") for english, words in zip(*pairs, strict=True))
    for pairs in zip(_OPPOSITES, other_languages.OPPOSITES, strict=True)
]
# In a longer phrase, such a word may be about anything: "touched the high voltage line".
_MOST_WORDS_FOR_OPPOSITES = 4
_GENERAL = _any_of(r"of to with by from in on error damage contact object equipment excessive increase mis\w+ed")
_DENIAL_BEFORE = re.compile(
    _any_of(f"{_DENIAL} {other_languages.DENIAL}").pattern
    + r"\s+(?:(?:be|been|being|have|yet|an?|any|\w+ly)\s+){0,2}$",
    re.IGNORECASE,
)


def stance_of(phrase: str, head: str = "", english: bool = True) -> Stance:
    """Where a lower-case phrase stands on each of several axes: 1, -1, or 0 if it could be on either side.

    The first axis is presence against absence. On the second, a fault stands against its denial.
    """
    is_absent, is_fault = bool(_ABSENCE.search(phrase)), bool(_FAULT.search(phrase))
    if not english:
        rest = _NO_ABSENCE.sub("", phrase)
        is_absent = bool(_ABSENCE.search(rest) or _OTHER_ABSENCE.search(rest))
        is_fault |= bool(_OTHER_FAULT.search(phrase))
    presence = -1 if is_absent else 0 if is_fault else 1
    fault = 0 if not is_fault else -1 if _DENIED_FAULT.search(phrase) else 1
    words = phrase if len(phrase.split()) <= _MOST_WORDS_FOR_OPPOSITES else head
    opposites = _OPPOSITES if english else _ALL_OPPOSITES
    return presence, fault, *(bool(one.search(words)) - bool(other.search(words)) for one, other in opposites)


def conflicts(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For two arrays with a stance in each row, which pairs are on opposite sides of some axis."""
    sides, others = (np.hstack([rows > 0, rows < 0]).astype(np.float32) for rows in (first, -second))
    return sides @ others.T > 0


def are_opposed(first: Stance, second: Stance) -> bool:
    return any(one * other < 0 for one, other in zip(first, second, strict=True))


def start_with_denial(text: str, start: int) -> int:
    """The start of a phrase, moved back over a denial that stands just before it."""
    denial = _DENIAL_BEFORE.search(text, max(0, start - 40), start)
    return denial.start() if denial else start


def is_general(word: str) -> bool:
    """Whether a word of a type's name would suit any subject, as "of", "missing" and "failure" do."""
    return bool(_GENERAL.fullmatch(word) or _ABSENCE.search(word) or _FAULT.search(word))

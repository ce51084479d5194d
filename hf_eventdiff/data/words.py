"""Words, as the model reads them and as distances count them.

The corpora come tokenised and users' text does not. Cutting both the same way hides the difference from the model.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import regex
import simplemma

from .documents import Span

_LETTERS = r"[\p{L}\p{N}](?:[\u00ad\u200c\u200d\u2060]*[\p{L}\p{N}\p{M}])*"
_LINE_END = r"[-\u00ad\u2010][ \t]*(?>\r\n|[\n\r\f])[ \t]*"
_WORDS = r"""
      \d+(?:[.,:]\d+)+                                      # 3.5  1,000  09:54
    | \p{L}+(?=n['’]t\b) | n['’]t\b                         # did n't
    | ['’](?:s|re|ve|ll|d|m)\b                              # pilot 's
    | WORD
    | [^\s\p{C}]\p{M}* | \p{Cn}                             # a punctuation mark or a symbol
"""
_WORD = regex.compile(_WORDS.replace("WORD", _LETTERS), regex.VERBOSE)
_COMPOUND = regex.compile(
    _WORDS.replace("WORD", rf"{_LETTERS}(?:(?:{_LINE_END}|[-\u2010\u2011]){_LETTERS})*"),
    regex.VERBOSE | regex.IGNORECASE,
)
_SPLIT_WORD = regex.compile(rf"(\w+){_LINE_END}(?=(\w+))")
_PLAIN_FORMS = str.maketrans("‘’“”", "''\"\"", "\u00ad\u2060")


def split_words(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """The words and punctuation marks of `text[start:end]`. Blanks and invisible characters separate them."""
    return [match.span() for match in _WORD.finditer(text, start, end)]


def plain_form(word: str) -> str:
    """One spelling for ligatures, combining accents, soft hyphens and curly quotes."""
    return unicodedata.normalize("NFKC", word).translate(_PLAIN_FORMS)


def split_compounds(text: str, start: int, end: int) -> list[Span]:
    """Like `split_words`, but a word with a hyphen in it stays whole, also across the end of a line."""
    return [match.span() for match in _COMPOUND.finditer(text, start, end)]


def normal_form(compound: str) -> str:
    """A result of `split_compounds` in lower case, as it would stand in the middle of a line."""
    return _SPLIT_WORD.sub(_rejoin, compound.lower()).replace("\u2010", "-").replace("\u2011", "-")


def _rejoin(match: regex.Match) -> str:
    """The first half of a word that the end of a line split, with its hyphen if that belongs to the word."""
    first, second = match.groups()
    are_words = all(not half.isalpha() or simplemma.is_known(half, "en") for half in (first, second))
    is_compound = are_words and "\u00ad" not in match[0] and not simplemma.is_known(first + second, "en")
    return f"{first}-" if is_compound else first


def covering_words(words: Sequence[Span], spans: Sequence[Span]) -> list[Span]:
    """The first and last word that each span touches, or, if it touches none, the next word or else the last."""
    starts, ends = [start for start, _ in words], [end for _, end in words]
    covered = []
    for start, end in spans:
        first = min(bisect_right(ends, start), len(words) - 1)
        covered.append((first, max(first, bisect_left(starts, end) - 1)))
    return covered


def words_between(first: Span, second: Span) -> int:
    """The number of words between two results of `covering_words`."""
    return max(0, second[0] - first[1] - 1, first[0] - second[1] - 1)

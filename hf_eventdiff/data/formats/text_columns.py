"""Which columns hold a document's text, and how the pieces of one text are joined."""

import re
from collections.abc import Iterable, Sequence
from string import digits
from typing import Any

from ...errors import InputError
from .annotations import Notes
from .columns import TEXT, Column, column_key, refuse_twins

TextColumns = str | Sequence[str] | None

# Some scripts put no blank between words.
_WORDS = re.compile(r"[^\W\d][\s,;:.!?'\"()-]*\s[\W_]*[^\W\d]|[\u0e00-\u0eff\u3040-\u9fff]{4}")
_CODE = re.compile(r"\d|://|\.\w{3,4}$")
_ENOUGH_TO_JUDGE = 200
_NARROWEST_CUT = 20


def text_columns(names: TextColumns) -> list[Column]:
    """One column for each name that the user gave, or else the one with the usual names."""
    return [TEXT.named(name) for name in dict.fromkeys([names] if isinstance(names, str) else names or [])] or [TEXT]


def find_text(
    header: Sequence[str], columns: Sequence[Column], sample: Sequence[Sequence[Any]], place: str, notes: Notes
) -> list[int]:
    """The indices of the text's columns. `sample` has some rows, since a column "Report" may hold mere numbers."""
    indices = []
    for column in columns:
        found = column.matches(header)
        if not found:
            raise column.missing(header, place)
        if column is TEXT and column_key(header[found[0]]) != "text":
            found = _by_content(header, found, sample, place, notes)
        refuse_twins(header, found, place)
        indices += column.parts(header, found[0])
    return list(dict.fromkeys(indices))


def _by_content(
    header: Sequence[str], found: list[int], sample: Sequence[Sequence[Any]], place: str, notes: Notes
) -> list[int]:
    cells = {index: [str(row[index] or "").strip()[:_ENOUGH_TO_JUDGE] for row in sample] for index in found}
    cells = {index: list(filter(None, column)) for index, column in cells.items()}
    prose = [index for index in found if 2 * sum(bool(_WORDS.search(c)) for c in cells[index]) > len(cells[index])]
    others = [index for index in found if not _are_codes(cells[index])]
    if not prose and not others:
        raise InputError(
            f"{place}: the column {header[found[0]]!r} holds numbers or codes such as {cells[found[0]][0][:40]!r}, "
            f"not text. The columns are {[name[:40] for name in header[:60]]}.{TEXT.hint}"
        )
    chosen = prose or others
    if len(chosen) > 1:
        notes[f"texts read from {header[chosen[0]]!r} and not {header[chosen[1]]!r} (see --text-column)"] += 1
    return chosen


def _are_codes(cells: Sequence[str]) -> bool:
    codes = [cell for cell in cells if _CODE.search(cell) and cell.count(" ") < 3 and not _WORDS.search(cell)]
    return bool(cells) and 2 * len(codes) >= len(cells)


def cut_width(rows: Iterable[Sequence[str]]) -> int | None:
    """The length at which a database cut its texts into these columns, even within a word, if it did."""
    longest, continued = 0, []
    for cells in rows:
        longest = max(longest, *map(len, cells))
        continued += [len(cell) for cell, following in zip(cells, cells[1:], strict=False) if following]
    full = continued.count(longest)
    is_no_accident = full > 1 or longest % 10 == 0 or longest == 255
    return longest if longest >= _NARROWEST_CUT and 2 * full >= len(continued) and is_no_accident else None


def are_numbered(names: Sequence[str]) -> bool:
    return len({column_key(name).rstrip(digits) for name in names}) == 1


def join_text(cells: Sequence[str], numbered: bool = False, width: int | None = None) -> str:
    """Pieces are paragraphs, unless they are parts of one text, in which a sentence may go on."""
    text, previous = "", ""
    for cell in cells:
        if not cell.strip():
            continue
        if not text or len(previous) == width:
            text += cell
        elif numbered or width or cell.lstrip()[0].islower():
            text = f"{text.rstrip()} {cell.lstrip()}"
        else:
            text = f"{text.rstrip()}\n\n{cell.lstrip()}"
        previous = cell
    return text

"""The result of `find_causes`, in the words that every format uses for it."""

from collections.abc import Mapping
from typing import Any

from ..io.printable import one_line
from .graph import LABEL_LIMIT, UNLINKED_ROOT
from .text import counted

Causes = Mapping[str, Any]

NO_TYPE = "(none of the types)"
OUTCOMES_SHOWN = 4


def title_of(result: Causes) -> str:
    return "Root causes" if result["of"] is None else f"What leads to “{one_line(result['of'], LABEL_LIMIT)}”"


def summary_of(result: Causes) -> str:
    explained = sum(bool(report["root_causes"]) for report in result["reports"])
    summary = f"{counted(result['num_reports'], 'report')}, {explained:,} with a cause."
    if not result["outcomes"]:
        return summary
    wordings = [f"“{one_line(outcome['phrase'], 40)}”" for outcome in result["outcomes"][:OUTCOMES_SHOWN]]
    rest = len(result["outcomes"]) - len(wordings)
    return f"{summary} Taken as the outcome: {', '.join(wordings)}{f' and {rest:,} more' if rest else ''}."


def name_of(cause: Mapping[str, Any]) -> str:
    return NO_TYPE if cause["type"] is None else one_line(cause["type"], LABEL_LIMIT)


def chain_text(root: Mapping[str, Any]) -> str:
    return " -> ".join(one_line(step["phrase"], LABEL_LIMIT) for step in root["chain"])


def chain_note(root: Mapping[str, Any]) -> str:
    return UNLINKED_ROOT if len(root["chain"]) == 1 else ""


def chain_sentences(root: Mapping[str, Any]) -> list[str]:
    """The sentences behind a chain, each once and in the order of the text."""
    sentences = {step["sentence_start"]: step["sentence"] for step in root["chain"]}
    return [one_line(sentences[start]) for start in sorted(sentences)]

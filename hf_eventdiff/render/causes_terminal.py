"""Ranked causes, to be read in a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..io.printable import one_line
from .causes_view import Causes, chain_note, chain_sentences, chain_text, name_of, summary_of, title_of
from .terminal import BOLD, CAUSE, FAINT, painted
from .text import confidence_text, counted

BAR_WIDTH, NAME_WIDTH, LINE_WIDTH = 20, 44, 110
IDS_SHOWN, GROUPS_SHOWN = 5, 12


def causes_terminal_view(result: Causes, top: int = 10, color: bool = False) -> str:
    """The `top` commonest causes, and the root causes of as many reports. The last line has no line end.

    Example:
        >>> print(causes_terminal_view(result))
        Root causes: 2 reports, 1 with a cause.
        <BLANKLINE>
          1. oil leak  1 of 2   50%  ####################
             "Oil leaked"  R01
        ...
    """
    causes, reports = result["causes"][:top], result["reports"][:top]
    lines = [f"{painted(color, title_of(result), BOLD)}: {summary_of(result)}", ""]
    width = min(NAME_WIDTH, max((len(name_of(cause)) for cause in causes), default=0))
    for rank, cause in enumerate(causes, 1):
        name = painted(color, one_line(name_of(cause), NAME_WIDTH).ljust(width), CAUSE)
        count = f"{cause['reports']:,}".rjust(len(f"{causes[0]['reports']:,}"))
        bar = "#" * max(1, round(BAR_WIDTH * cause["reports"] / causes[0]["reports"]))
        lines.append(f"{rank:3}. {name}  {count} of {result['num_reports']:,}  {cause['share']:4.0%}  {bar}")
        lines += ["     " + painted(color, line, FAINT) for line in _details(cause, result)]
    if not causes:
        lines.append("  No causes were found.")
    lines.append("")
    for report in reports:
        lines += _report_lines(report, color)
    hidden = [
        (len(result["causes"]) - len(causes), "more cause"),
        (len(result["reports"]) - len(reports), "more report"),
    ]
    if any(count for count, _ in hidden):
        rest = " and ".join(counted(count, noun) for count, noun in hidden if count)
        lines += ["", painted(color, f"Not shown: {rest}. Raise --top, or pass --output causes.html.", FAINT)]
    return "\n".join(lines)


def _details(cause: Mapping[str, Any], result: Causes) -> Iterator[str]:
    evidence = cause["evidence"]
    ids = ", ".join(one_line(str(quote["id"]), 40) for quote in evidence[:IDS_SHOWN])
    yield f'"{one_line(evidence[0]["phrase"], 60)}"  {ids}{", ..." if len(evidence) > IDS_SHOWN else ""}'
    groups = [group for group in result["groups"] if group in cause["by"]]
    if len(groups) > GROUPS_SHOWN:
        groups.sort(key=lambda group: -cause["by"][group])
    if groups:
        counts = [f"{one_line(g, 40)}: {cause['by'][g]:,} of {result['groups'][g]:,}" for g in groups[:GROUPS_SHOWN]]
        yield ", ".join(counts) + (", ..." if len(groups) > GROUPS_SHOWN else "")


def _report_lines(report: Mapping[str, Any], color: bool) -> Iterator[str]:
    yield painted(color, one_line(str(report["id"]), LINE_WIDTH), BOLD)
    quoted: set[str] = set()
    for root in report["root_causes"]:
        confidence = confidence_text(root["confidence"])
        ending = "  " + painted(color, f"({confidence})", FAINT) if confidence else ""
        yield f"  {painted(color, name_of(root), CAUSE)}: {chain_text(root)}{ending}"
        new = [sentence for sentence in chain_sentences(root) if sentence not in quoted]
        quoted.update(new)
        if new:
            yield "    " + painted(color, " ".join(new), FAINT)
        if chain_note(root):
            yield f"    {chain_note(root)}"
    if report["note"]:
        yield f"  {report['note']}"

"""The web page for causes: a bar chart, beside the reports behind the chosen bar."""

import json
from collections.abc import Mapping
from typing import Any

from ..io.printable import one_line, printable
from .causes_view import Causes, chain_note, name_of, summary_of, title_of
from .graph import LABEL_LIMIT
from .page import page, sandboxed_frame
from .text import markup


class DrawnCauses(dict):
    """The result of `find_causes`, which a notebook shows as its web page."""

    def _repr_html_(self) -> str:
        return sandboxed_frame(causes_html(self), "Causes", 620)


def causes_html(result: Causes) -> str:
    """One self-contained page. Its script draws only what is in view, so it stays quick with thousands of reports."""
    controls = '<input class="search" type="search" autocomplete="off" placeholder="Search" aria-label="Search">'
    if result["groups"]:
        label = markup(one_line(result["by"], LABEL_LIMIT))
        controls += f'<label class="group">{label} <select autocomplete="off"><option>All</option></select></label>'
    if any(root["confidence"] is not None for report in result["reports"] for root in report["root_causes"]):
        controls += '<label class="order"><input type="checkbox" autocomplete="off"> Least sure first</label>'
    notes = "".join(f'<p class="note">{markup(note)}</p>' for note in result["notes"])
    # Within a script element, only "<" can end the data early.
    data = json.dumps(_data(result), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    body = f"""{notes}<noscript><p class="note">This page needs JavaScript.</p></noscript>
<section class="causes">
<div class="chart" role="region" aria-label="Causes"></div>
<div class="reports" role="region" aria-label="Reports" tabindex="0"></div>
</section>
<script type="application/json" id="data">{data}</script>"""
    legend = markup(summary_of(result))
    return page(title_of(result), legend, [body], [], "", controls, "causes.js", ("page.css", "causes.css"))


def _data(result: Causes) -> dict[str, Any]:
    groups = {group: position for position, group in enumerate(result["groups"])}
    return {
        "groups": [one_line(group, LABEL_LIMIT) for group in groups],
        "causes": [
            {"name": name_of(cause), "spans": [[q["report"], q["start"], q["end"]] for q in cause["evidence"]]}
            for cause in result["causes"]
        ],
        "reports": [_report(report, groups.get(report["group"])) for report in result["reports"]],
    }


def _report(report: Mapping[str, Any], group: int | None) -> dict[str, Any]:
    roots = [
        {
            "name": name_of(root),
            "confidence": root["confidence"],
            "note": chain_note(root),
            "chain": [[step["start"], step["end"], step.get("page")] for step in root["chain"]],
        }
        for root in report["root_causes"]
    ]
    name, text = one_line(str(report["id"]), LABEL_LIMIT), printable(report["text"])
    return {"id": name, "text": text, "group": group, "note": report["note"], "roots": roots}

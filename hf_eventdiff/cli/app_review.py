"""The links tab, whose controls confirm, reject and add the links of one report at a time."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import gradio as gr

from ..data.documents import Document, known_of
from ..errors import InputError
from ..io.printable import one_line
from ..render.document_view import DocumentView
from .app_corrections import corrected_only, verdicts_of
from .app_jobs import links_result
from .app_tab import Job, JobPane, Visit, paragraphs, slider_for

ALL_REPORTS = "all"
KEEPING = "Download your corrections before you find links again."
NAME_LIMIT = 60


class LinksPane(JobPane):
    """An event is chosen by the index of its first mention, and a link by two of those, as in `"0 2"`."""

    def __init__(
        self, job: Job, controls: Mapping[str, Any], action: str, title: str, downloads: Mapping[str, str]
    ) -> None:
        super().__init__(job, controls, action, title, downloads)
        with self.downloads:
            self.add_download("Download training data", "corrected.jsonl", corrected_only)
        quiet: dict[str, Any] = {"outputs": self.shown, "show_progress": "hidden"}
        # `select` misses a choice that is made by keyboard.
        self.report.change(self.choose, [self.visit, self.report], trigger_mode="always_last", **quiet)
        # In the jobs' queue, since they share the model.
        for button, linked in self.verdicts.items():
            button.click(partial(self.judge, linked), [self.visit, self.link], concurrency_id="model", **quiet)
        self.add.click(self.add_link, [self.visit, self.cause, self.effect], concurrency_id="model", **quiet)

    def add_above_page(self) -> list[Any]:
        self.report = gr.Dropdown(label="Report to correct", interactive=True, visible=False)
        with gr.Column(visible=False) as self.editor:
            with gr.Row(equal_height=True):
                self.link = gr.Dropdown(label="Link", info=KEEPING, interactive=True, scale=6)
                self.verdicts = {
                    gr.Button(label, min_width=90): linked
                    for label, linked in (("Confirm", True), ("Reject", False), ("Undo", None))
                }
            with gr.Row(equal_height=True):
                self.cause = gr.Dropdown(label="Cause", interactive=True, scale=4)
                self.effect = gr.Dropdown(label="Effect", interactive=True, scale=4)
                self.add = gr.Button("Add link", min_width=90)
        return [self.report, self.editor, self.link, self.cause, self.effect]

    def choose(self, visit: Visit, report: str) -> dict[Any, Any]:
        position = None if report == ALL_REPORTS else int(report)
        if position == visit.report:
            return {self.page: gr.skip()}
        visit.report = position
        return self.view(visit)

    def judge(self, linked: bool | None, visit: Visit, link: str | None) -> dict[Any, Any]:
        if not link:
            return {self.messages: paragraphs(["Choose a link first."], is_error=True)}
        cause, effect = map(int, link.split())
        return self._correct(visit, cause, effect, linked)

    def add_link(self, visit: Visit, cause: str | None, effect: str | None) -> dict[Any, Any]:
        if not cause or not effect:
            return {self.messages: paragraphs(["Choose a cause and an effect first."], is_error=True)}
        return self._correct(visit, int(cause), int(effect), True)

    def _correct(self, visit: Visit, cause: int, effect: int, linked: bool | None) -> dict[Any, Any]:
        corrections = visit.result.corrections if visit.result else None
        if corrections is None or visit.report is None:
            return self.view(visit)
        try:
            corrections.correct(visit.report, cause, effect, linked)
        except InputError as error:
            return {self.messages: paragraphs([str(error)], is_error=True)}
        visit.result = links_result(corrections)
        # A slider that was never moved hides nothing, so it follows the weakest link.
        slider = {} if visit.lowest else {self.slider: slider_for(visit.result)}
        return self.view(visit, f"{cause} {effect}") | slider | {self.messages: ""}

    def view(self, visit: Visit, link: str | None = None) -> dict[Any, Any]:
        """All reports, or the one that is being corrected, with `link` chosen if it is still there."""
        if visit.result is None:
            return {self.page: "", self.report: gr.update(visible=False), self.editor: gr.update(visible=False)}
        documents = visit.result.at(visit.lowest)
        if len(documents) == 1:
            visit.report = 0
        names = [(_report_name(document, position), str(position)) for position, document in enumerate(documents)]
        chosen = ALL_REPORTS if visit.report is None else str(visit.report)
        updates = {
            self.report: gr.update(
                choices=[("All reports", ALL_REPORTS), *names], value=chosen, visible=bool(names[1:])
            ),
            self.editor: gr.update(visible=visit.report is not None),
        }
        if visit.report is None:
            return updates | {self.page: self.frame(visit.result, documents)}
        document = documents[visit.report]
        events = _event_names(document)
        links = {
            f"{cause} {effect}": f"{events[cause]} → {events[effect]} ({verdict})"
            for (cause, effect), verdict in sorted(verdicts_of(document).items())
        }
        event_choices = [(name, str(event)) for event, name in events.items()]
        return updates | {
            self.page: self.frame(visit.result, {"id": f"document {visit.report + 1}", **document}),
            self.link: gr.update(
                choices=[(name, key) for key, name in links.items()], value=link if link in links else None
            ),
            self.cause: gr.update(choices=event_choices, value=None),
            self.effect: gr.update(choices=event_choices, value=None),
        }


def _report_name(document: Document, position: int) -> str:
    name = one_line(str(document.get("id", "")), NAME_LIMIT)
    return f"{position + 1}. {name}{' (corrected)' if known_of(document) else ''}"


def _event_names(document: Document) -> dict[int, str]:
    """Numbered in the order of the text, because two events can have the same words."""
    view = DocumentView(document)
    in_order = sorted(view.occurrences.values(), key=lambda occurrence: view.heads[occurrence.mentions[0]])
    return {
        occurrence.mentions[0]: f"{number}. {one_line(view.graph.nodes[occurrence.event].label, NAME_LIMIT)}"
        for number, occurrence in enumerate(in_order, 1)
    }

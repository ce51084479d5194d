"""The web app's three tabs. Only `app.py` imports this module, because it needs Gradio."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import gradio as gr

from ..analysis.causes import find_causes
from ..analysis.event_types import read_types
from ..analysis.induction import induce_schema
from ..analysis.reading import Reading
from ..analysis.reports import schema_from_documents
from ..analysis.trigger_vectors import load_embedder
from ..data.documents import Document
from ..data.graph_files import read_graphs
from ..data.input_kind import input_kind
from ..errors import InputError
from ..pipelines import EventCausalityPipeline
from .app_corrections import Corrections
from .app_jobs import Result, causes_result, links_result, read_uploads, schema_result, stoppable_embedder
from .app_review import LinksPane
from .app_tab import JobPane

GRAPH_DOWNLOADS = {"HTML": ".html", "JSON": ".json", "CSV": ".csv", "GraphML": ".graphml", "SVG": ".svg"}
CAUSES_DOWNLOADS = {"HTML": ".html", "XLSX": ".xlsx", "CSV": ".csv", "reports as CSV": ".reports.csv", "JSON": ".json"}
DATE_ORDERS = {"As the dates show": None, "Day first": True, "Month first": False}
LOG_LABELS = {"case_column": "Case column", "activity_column": "Activity column", "time_column": "Time column"}
EXAMPLE = (
    "Heavy rain caused a landslide on the coast road. The landslide damaged a power line, "
    "and the outage forced the evacuation of a hospital."
)
CACHE_SECONDS = 3600
SHARED_OPTIONS = {"types", "type_distance", "threshold", "language"}
Settings = dict[str, Any]


class Jobs:
    """Each tab's work, from the values of its controls."""

    def __init__(self, pipe: EventCausalityPipeline, options: Mapping[str, Any]) -> None:
        self.pipe, self.options = pipe, options
        self.embedder = cache(partial(load_embedder, options.get("embedder")))

    def causes(self, settings: Settings, check: Callable[[], None]) -> Result:
        shared = {name: self.options[name] for name in self.options.keys() & SHARED_OPTIONS}
        question = {name: (settings[name] or "").strip() or None for name in ("of", "by")}
        reports = _reports(settings)
        options: Settings = shared | question | self._typing(reports, settings, check)
        causes = find_causes(reports, day_first=DATE_ORDERS[settings["date_order"]], **options)
        return causes_result(causes)

    def links(self, settings: Settings, check: Callable[[], None]) -> Result:
        if settings["uploads"]:
            documents = _reports(settings)
        elif (settings["text"] or "").strip():
            documents = [{"text": settings["text"]}]
        else:
            raise InputError("Paste some text first, or upload reports.")
        options: Settings = {"threshold": _threshold(settings), "language": self.options.get("language")}
        Reading(documents, self.pipe, **options).add_links()
        read = partial(self.pipe, **{name: value for name, value in options.items() if value is not None})
        return links_result(Corrections(documents, read))

    def schema(self, settings: Settings, check: Callable[[], None]) -> Result:
        columns: Settings = {name: (settings[name] or "").strip() or None for name in ("sheet", *LOG_LABELS)}
        uploads, is_text = settings["uploads"], (settings["text_column"] or "").strip()
        if uploads and not is_text and input_kind(uploads, **columns) == "graphs":
            graphs = read_graphs(uploads, day_first=DATE_ORDERS[settings["date_order"]], **columns)
            return schema_result(induce_schema(graphs, seed=self.options.get("seed", 0)))
        reports = _reports(settings)
        options = {**self.options, **self._typing(reports, settings, check)}
        return schema_result(schema_from_documents(reports, **options))

    def _typing(self, reports: list[Document], settings: Settings, check: Callable[[], None]) -> Settings:
        english = Reading(reports, self.pipe, None, self.options.get("language")).english
        options: Settings = {"pipe": self.pipe, "embedder": stoppable_embedder(self.embedder(english), check)}
        if settings["types"]:
            options["types"] = read_types(settings["types"])
        if _threshold(settings) is not None:
            options["threshold"] = _threshold(settings)
        return options


def interface(pipe: EventCausalityPipeline, options: Mapping[str, Any]) -> gr.Blocks:
    jobs = Jobs(pipe, options)
    with gr.Blocks(
        title="eventdiff", analytics_enabled=False, fill_width=True, delete_cache=(CACHE_SECONDS, CACHE_SECONDS)
    ) as app:
        gr.Markdown("## eventdiff\nFind why each incident happened, and what keeps causing them.")
        with gr.Tab("Causes"):
            controls: dict[str, Any] = _upload_controls(with_types=True)
            with gr.Row():
                controls["of"] = gr.Textbox(label="Outcome", placeholder="Optional, such as: the pump failed")
                controls["by"] = gr.Textbox(label="Split by", placeholder="A column, such as site or date:year")
                controls["date_order"] = gr.Dropdown(list(DATE_ORDERS), label="Date order")
            controls |= _reading_controls()
            JobPane(jobs.causes, controls, "Find causes", "Causes", _named("causes", CAUSES_DOWNLOADS))
        with gr.Tab("Causal links"):
            controls = {"text": gr.Textbox(EXAMPLE, label="Text", lines=3)}
            gr.Markdown("Or upload reports, which are read instead.")
            controls |= _upload_controls(with_types=False) | _reading_controls()
            downloads = _named("links", GRAPH_DOWNLOADS | {"JSONL": ".jsonl"})
            LinksPane(jobs.links, controls, "Find links", "Causal links", downloads)
        with gr.Tab("Schema"):
            controls = _upload_controls(with_types=True) | _reading_controls()
            with gr.Accordion("Or upload an event log", open=False), gr.Row():
                controls |= {name: gr.Textbox(label=text, placeholder="Guessed") for name, text in LOG_LABELS.items()}
                controls["date_order"] = gr.Dropdown(list(DATE_ORDERS), label="Date order")
            JobPane(jobs.schema, controls, "Find schema", "Event schema", _named("schema", GRAPH_DOWNLOADS), "support")
    return app


def _upload_controls(with_types: bool) -> dict[str, Any]:
    # No `file_types`: Gradio would refuse a file in a toast, which reads the file's name as HTML.
    with gr.Row():
        label = "Reports or saved links: tables, texts, PDF, Word, JSON"
        controls = {"uploads": gr.File(label=label, file_count="multiple", height=150, scale=2)}
        if with_types:
            controls["types"] = gr.File(label="Your own types, as YAML or JSON (optional)", height=150)
    return controls


def _reading_controls() -> dict[str, Any]:
    with gr.Row():
        return {
            "text_column": gr.Textbox(label="Text column", placeholder="Guessed. Join several with +"),
            "id_column": gr.Textbox(label="Id column", placeholder="Guessed"),
            "sheet": gr.Textbox(label="Sheet", placeholder="Guessed"),
            "threshold": gr.Textbox(label="Link threshold", placeholder="From 0 to 1. Default: the model's"),
        }


def _reports(settings: Settings) -> list[Document]:
    if not settings["uploads"]:
        raise InputError("Upload some reports first.")
    columns = {name: (settings[name] or "").strip() or None for name in ("id_column", "sheet")}
    texts = [name.strip() for name in (settings["text_column"] or "").split("+") if name.strip()]
    return read_uploads(settings["uploads"], text_column=texts or None, **columns)


def _threshold(settings: Settings) -> float | None:
    text = (settings["threshold"] or "").strip()
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise InputError(f"The link threshold must be a number from 0 to 1, got {text!r}.") from None


def _named(stem: str, suffixes: Mapping[str, str]) -> dict[str, str]:
    return {label: stem + suffix for label, suffix in suffixes.items()}

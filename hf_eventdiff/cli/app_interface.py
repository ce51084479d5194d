"""The web app's two tabs. Only `app.py` imports this module, because it needs Gradio."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from ..analysis.reports import schema_from_documents
from ..data.document_files import read_documents
from ..data.documents import Document
from ..errors import InputError
from ..pipelines import EventCausalityPipeline
from ..render import document_notebook_html, schema_notebook_html, write_documents, write_schema
from ..render.text import markup

DOWNLOADS = {"HTML": ".html", "JSON": ".json", "CSV": ".csv", "GraphML": ".graphml", "SVG": ".svg"}
EXAMPLE = (
    "Heavy rain caused a landslide on the coast road. The landslide damaged a power line, "
    "and the outage forced the evacuation of a hospital."
)
CACHE_SECONDS = 3600
# A job returns its page, and a function that writes its result to a path.
Job = Callable[[], tuple[str, Callable[[Path], None]]]
Updates = Iterator[list[Any]]


def interface(pipe: EventCausalityPipeline, schema_options: Mapping[str, Any]) -> gr.Blocks:
    def find_links(text: str | None) -> Updates:
        def job() -> tuple[str, Callable[[Path], None]]:
            if not text or not text.strip():
                raise InputError("Paste some text first.")
            document = pipe(text)
            return document_notebook_html(document, 700), partial(write_documents, document)

        yield from _present(job, "links")

    # Gradio finds the progress bar by this default, and feeds it from the package's own bars.
    def find_schema(uploads: list[str] | None, progress: gr.Progress = gr.Progress(track_tqdm=True)) -> Updates:  # noqa: B008
        def job() -> tuple[str, Callable[[Path], None]]:
            if not uploads:
                raise InputError("Upload some reports first.")
            progress(0, "Reading")
            schema = schema_from_documents(read_uploads(uploads), pipe=pipe, **schema_options)
            return schema_notebook_html(schema, 700), partial(write_schema, schema)

        yield from _present(job, "schema")

    with gr.Blocks(
        title="eventdiff", analytics_enabled=False, fill_width=True, delete_cache=(CACHE_SECONDS, CACHE_SECONDS)
    ) as app:
        gr.Markdown("## eventdiff\nFind the causal links in a text, or the schema that several reports share.")
        with gr.Tab("Causal links"):
            _add_job(gr.Textbox(EXAMPLE, label="Text", lines=4, max_lines=12), "Find links", find_links)
        with gr.Tab("Schema"):
            # No `file_types`: Gradio would refuse a file in a toast, which reads the file's name as HTML.
            reports = gr.File(
                label="Reports on one kind of incident: .txt, .md, .jsonl", file_count="multiple", height=180
            )
            _add_job(reports, "Find schema", find_schema)
    return app


def read_uploads(uploads: Sequence[str]) -> list[Document]:
    """The documents of uploaded files. Ids and messages have the files' own names, not Gradio's temporary paths."""
    documents = []
    seen: Counter[str] = Counter()
    for path in map(Path, uploads):
        seen[path.name] += 1
        name = path.name if seen[path.name] == 1 else f"{path.name} ({seen[path.name]})"
        try:
            for document in read_documents([path]):
                if isinstance(document["id"], str):
                    document["id"] = document["id"].replace(str(path), name)
                documents.append(document)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    return documents


def _add_job(source: gr.components.Component, label: str, run: Callable[..., Updates]) -> None:
    start = gr.Button(label, variant="primary")
    page = gr.HTML(min_height=90, padding=False)
    with gr.Row():
        downloads = [gr.DownloadButton(f"Download {name}", size="sm", visible=False) for name in DOWNLOADS]
    # One queue for both tabs, since they share the model and the random state.
    start.click(run, source, [page, *downloads], show_progress_on=page, concurrency_id="model")


def _present(job: Job, stem: str) -> Updates:
    """The page and the downloads, or a message and none. A generator, so that Gradio copies the files in time."""
    with TemporaryDirectory() as folder:
        paths = [Path(folder, stem + suffix) for suffix in DOWNLOADS.values()]
        try:
            page, write = job()
            for path in paths:
                write(path)
        except InputError as error:
            # Not `gr.Error`, whose toast reads the message as HTML and then fades.
            message = f'<p role="alert" style="color: var(--error-text-color)">{markup(str(error))}</p>'
            yield [message, *(gr.update(value=None, visible=False) for _ in paths)]
        else:
            yield [page, *(gr.update(value=str(path), visible=True) for path in paths)]

"""What every tab of the app has: Start and Stop, the page, a slider and the downloads."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from ..errors import InputError
from ..render.page import sandboxed_frame
from ..render.text import markup
from .app_jobs import Result, Stopped, collected_warnings, in_apps_words, stoppable

PAGE_HEIGHT = 700
MOST_NOTES = 10
# A job takes the values of its controls by name, and a function that raises `Stopped` once the user asks for that.
Job = Callable[[dict[str, Any], Callable[[], None]], Result]
Updates = Iterator[dict[Any, Any]]
_SAVE_FILE = """file => {
    if (file) Object.assign(document.createElement("a"), { href: file.url, download: file.orig_name }).click();
}"""


@dataclass
class Visit:
    """One browser's use of one tab. `report` is the position of the one that is being corrected."""

    ticket: int = -1
    is_stopped: bool = False
    result: Result | None = None
    lowest: float = 0
    report: int | None = None

    def check(self) -> None:
        if self.is_stopped:
            raise Stopped


class JobPane:
    """Adds a job's buttons and outputs to the tab that is being built.

    Args:
        action: The label of the button that starts it.
        title: The name of the page's frame.
        downloads: A file name for each button's label.
        weight: What the slider's label calls the links' weights.
    """

    def __init__(
        self,
        job: Job,
        controls: Mapping[str, gr.components.Component],
        action: str,
        title: str,
        downloads: Mapping[str, str],
        weight: str = "score",
    ) -> None:
        self.job, self.names, self.title = job, list(controls), title
        self.visit = gr.State(Visit())
        # Both clicks of a double click send the same ticket, since the browser gets the next one with the reply.
        self.ticket = gr.Number(0, precision=0, visible="hidden")
        with gr.Row():
            self.start = gr.Button(action, variant="primary", scale=4)
            self.stop = gr.Button("Stop", variant="stop", interactive=False)
        self.messages = gr.HTML(padding=False)
        self.slider = gr.Slider(0, 1, 0, step=0.01, label=f"Lowest {weight}", visible=False)
        above_page = self.add_above_page()
        self.page = gr.HTML(min_height=90, padding=False)
        with gr.Row(visible=False) as self.downloads:
            for label, name in downloads.items():
                self.add_download(f"Download {label}", name)
        self.shown = [self.messages, self.slider, self.page, *above_page]
        # One queue for all tabs, since they share the model and the random state.
        self.start.click(
            self.run,
            [self.visit, self.ticket, *controls.values()],
            [self.ticket, self.start, self.stop, self.downloads, *self.shown],
            show_progress_on=self.page,
            concurrency_id="model",
        )
        self.stop.click(self.request_stop, self.visit, queue=False)
        self.slider.input(
            self.slide, [self.visit, self.slider], self.shown, trigger_mode="always_last", show_progress="hidden"
        )

    def add_above_page(self) -> list[Any]:
        """Add a tab's own controls, and return those that `view` updates."""
        return []

    def add_download(self, label: str, name: str, select: Callable[[Any], Any] = lambda content: content) -> gr.Button:
        """A button that writes its file when it is pressed, so that no change of the page waits for every format."""
        button, file = gr.Button(label, size="sm"), gr.DownloadButton(visible="hidden")

        # A generator, so that Gradio copies the file before it is deleted.
        def write(visit: Visit) -> Updates:
            if visit.result is None:
                yield {file: None}
                return
            with TemporaryDirectory() as folder:
                try:
                    visit.result.write(select(visit.result.at(visit.lowest)), Path(folder, name))
                    yield {file: str(Path(folder, name))}
                except InputError as error:
                    yield {file: None, self.messages: paragraphs([str(error)], is_error=True)}

        written = button.click(write, self.visit, [file, self.messages], show_progress="hidden")
        written.success(None, file, js=_SAVE_FILE)
        return button

    # Gradio finds the progress bar by this default, and feeds it from the package's own bars.
    def run(
        self,
        visit: Visit,
        ticket: int,
        progress: gr.Progress = gr.Progress(track_tqdm=True),  # noqa: B008
        *values: Any,
    ) -> Updates:
        if ticket == visit.ticket:
            yield {self.ticket: ticket + 1}
            return
        visit.ticket, visit.is_stopped = ticket, False
        visit.result, visit.lowest, visit.report = None, 0, None
        hidden = {part: gr.update(visible=False) for part in (self.slider, self.downloads)}
        yield hidden | self.view(visit) | self._buttons(is_running=True) | {self.messages: ""}
        settings = dict(zip(self.names, values, strict=True))
        finished = self._buttons(is_running=False) | {self.ticket: ticket + 1}
        paths = [*(settings.get("uploads") or ()), *filter(None, [settings.get("types")])]
        try:
            with collected_warnings() as notes, stoppable(visit.check):
                visit.result = self.job(settings, visit.check)
            found = {self.slider: slider_for(visit.result), self.downloads: gr.update(visible=True)}
            yield finished | found | self.view(visit) | {self.messages: paragraphs(notes[:MOST_NOTES], paths)}
        except Stopped:
            yield finished | {self.messages: paragraphs(["Stopped."])}
        except InputError as error:
            # Not `gr.Error`, whose toast reads the message as HTML and then fades.
            yield finished | {self.messages: paragraphs([str(error)], paths, is_error=True)}
        except Exception:
            yield finished
            raise

    def request_stop(self, visit: Visit) -> None:
        visit.is_stopped = True

    def slide(self, visit: Visit, lowest: float | None) -> dict[Any, Any]:
        visit.lowest = lowest or 0
        return self.view(visit)

    def view(self, visit: Visit) -> dict[Any, Any]:
        """The updates that show the visit's result, or that it has none."""
        result = visit.result
        return {self.page: "" if result is None else self.frame(result, result.at(visit.lowest))}

    def frame(self, result: Result, content: Any) -> str:
        return sandboxed_frame(result.page(content), self.title, PAGE_HEIGHT)

    def _buttons(self, is_running: bool) -> dict[Any, Any]:
        return {self.start: gr.update(interactive=not is_running), self.stop: gr.update(interactive=is_running)}


def slider_for(result: Result) -> dict[str, Any]:
    return gr.update(value=round(min(result.weights, default=0), 2), visible=bool(result.weights))


def paragraphs(messages: Sequence[str], paths: Sequence[str] = (), is_error: bool = False) -> str:
    opening = '<p role="alert" style="color: var(--error-text-color)">' if is_error else '<p role="status">'
    return "".join(f"{opening}{markup(in_apps_words(message, paths))}</p>" for message in messages)

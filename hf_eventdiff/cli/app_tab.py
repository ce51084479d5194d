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


@dataclass
class Visit:
    """One browser's use of one tab."""

    ticket: int = -1
    is_stopped: bool = False
    result: Result | None = None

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
        visit = gr.State(Visit())
        # Both clicks of a double click send the same ticket, since the browser gets the next one with the reply.
        self.ticket = gr.Number(0, precision=0, visible="hidden")
        with gr.Row():
            self.start = gr.Button(action, variant="primary", scale=4)
            self.stop = gr.Button("Stop", variant="stop", interactive=False)
        self.messages = gr.HTML(padding=False)
        self.slider = gr.Slider(0, 1, 0, step=0.01, label=f"Lowest {weight}", visible=False)
        self.page = gr.HTML(min_height=90, padding=False)
        with gr.Row():
            self.files = {
                gr.DownloadButton(f"Download {label}", size="sm", visible=False): name
                for label, name in downloads.items()
            }
        shown = [self.page, *self.files]
        # One queue for all tabs, since they share the model and the random state.
        self.start.click(
            self.run,
            [visit, self.ticket, *controls.values()],
            [self.ticket, self.start, self.stop, self.messages, self.slider, *shown],
            show_progress_on=self.page,
            concurrency_id="model",
        )
        self.stop.click(self.request_stop, visit, queue=False)
        self.slider.input(self.show, [visit, self.slider], shown, trigger_mode="always_last", show_progress="hidden")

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
        visit.ticket, visit.is_stopped, visit.result = ticket, False, None
        cleared = {self.page: "", self.messages: "", self.slider: gr.update(visible=False)}
        yield cleared | self._buttons(is_running=True) | {file: gr.update(visible=False) for file in self.files}
        settings = dict(zip(self.names, values, strict=True))
        finished = self._buttons(is_running=False) | {self.ticket: ticket + 1}
        paths = [*(settings.get("uploads") or ()), *filter(None, [settings.get("types")])]
        try:
            with collected_warnings() as notes, stoppable(visit.check):
                visit.result = self.job(settings, visit.check)
            finished |= {self.messages: _paragraphs(notes[:MOST_NOTES], paths), self.slider: _slider(visit.result)}
            for updates in self.show(visit, 0):
                yield updates | finished
        except Stopped:
            yield finished | {self.messages: _paragraphs(["Stopped."], paths)}
        except InputError as error:
            # Not `gr.Error`, whose toast reads the message as HTML and then fades.
            yield finished | {self.messages: _paragraphs([str(error)], paths, is_error=True)}
        except Exception:
            yield finished
            raise

    def request_stop(self, visit: Visit) -> None:
        visit.is_stopped = True

    def show(self, visit: Visit, lowest: float | None) -> Updates:
        """The page and the downloads. A generator, so that Gradio copies the files before they are deleted."""
        result = visit.result
        if result is None:
            yield {self.page: gr.skip()}
            return
        content = result.at(lowest or 0)
        with TemporaryDirectory() as folder:
            updates: dict[Any, Any] = {self.page: sandboxed_frame(result.page(content), self.title, PAGE_HEIGHT)}
            for button, name in self.files.items():
                result.write(content, Path(folder, name))
                updates[button] = gr.update(value=str(Path(folder, name)), visible=True)
            yield updates

    def _buttons(self, is_running: bool) -> dict[Any, Any]:
        return {self.start: gr.update(interactive=not is_running), self.stop: gr.update(interactive=is_running)}


def _slider(result: Result) -> dict[str, Any]:
    return gr.update(value=round(min(result.weights, default=0), 2), visible=bool(result.weights))


def _paragraphs(messages: Sequence[str], paths: Sequence[str], is_error: bool = False) -> str:
    opening = '<p role="alert" style="color: var(--error-text-color)">' if is_error else '<p role="status">'
    return "".join(f"{opening}{markup(in_apps_words(message, paths))}</p>" for message in messages)

"""Find causes, causal links and schemas in a web app on this computer."""

import argparse
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..render.layout import load_graphviz
from .file_options import chosen
from .model_options import add_model_arguments, load_pipeline

if TYPE_CHECKING:
    import gradio

    from ..pipelines import EventCausalityPipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on; there is no login (%(default)s)"
    )
    parser.add_argument("--port", type=int, help="default: the first free port from 7860")
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.port is not None and not 0 < args.port < 2**16:
        raise InputError(f"--port must be from 1 to 65535, got {args.port}.")
    _load_interface()  # A missing extra is reported before the model is loaded.
    app = build_app(load_pipeline(args), **chosen(args, ("language", "seed")))
    # Gradio's run history would keep a copy of each text in the browser.
    _, url, _ = app.launch(
        server_name=args.host,
        server_port=args.port,
        share=False,
        footer_links=[],
        run_history=False,
        quiet=True,
        prevent_thread_lock=True,
    )
    print(f"Open {url} in a browser. Ctrl-C stops the app.", flush=True)
    app.block_thread()


def build_app(pipe: "EventCausalityPipeline", **options: Any) -> "gradio.Blocks":
    """The app, ready for `launch()`. `options` go to `schema_from_documents`, and if they fit, to `find_causes`.

    Example:
        >>> build_app(pipeline("event-causality")).launch()
    """
    return _load_interface().interface(pipe, options)


def _load_interface() -> ModuleType:
    try:
        import gradio  # noqa: F401
    except ImportError as error:
        raise InputError(
            'The app needs Gradio, from the "app" extra. In a clone, run: pip install ".[app]"'
        ) from error
    load_graphviz()
    from . import app_interface

    return app_interface

import os
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path

import pytest

# Set before the libraries are imported, and inherited by the processes that tests start.
_caches = tempfile.TemporaryDirectory(prefix="eventdiff-tests-")
for _name in ("HF_DATASETS_CACHE", "HF_METRICS_CACHE", "HF_EVALUATE_CACHE", "HF_MODULES_CACHE"):
    os.environ[_name] = f"{_caches.name}/{_name.lower()}"
os.environ.update(OMP_NUM_THREADS="1", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")


@pytest.fixture(scope="session")
def corpora_dir():
    if not os.environ.get("EVENTDIFF_DATA_DIR"):
        pytest.skip("needs the corpora: set EVENTDIFF_DATA_DIR to the folder that holds them")
    return os.environ["EVENTDIFF_DATA_DIR"]


@pytest.fixture
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def script(monkeypatch):
    """Imports a script of recipes/ by its name."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "recipes")
    return import_module


@pytest.fixture
def serve():
    servers = []

    def start(folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(folder)))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from toy_causality import save_tiny_encoder

    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def toy_run(tiny_encoder, tmp_path_factory):
    """The output folder and results of training the default preset on the toy language."""
    from toy_causality import toy_recipe

    from hf_eventdiff.training.causality import train_causality

    recipe = toy_recipe(tiny_encoder, tmp_path_factory.mktemp("run"), max_steps=250, lora_rank=8)
    return recipe.output_dir, train_causality(recipe)


@pytest.fixture(scope="session")
def english():
    """The bundled English pipeline. Its first use downloads roberta-base."""
    from transformers import pipeline

    import hf_eventdiff  # noqa: F401

    return pipeline("event-causality")


@pytest.fixture
def eventdiff(capsys):
    """Runs the command in this process, and returns its exit code, standard output and standard error."""
    from hf_eventdiff.cli import main

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def toy_schema(tmp_path_factory):
    """The folder of a DEGM model trained on the toy stories, and its schema."""
    from toy_graphs import SMALL_MODEL, toy_graphs

    from hf_eventdiff import induce_schema

    folder = str(tmp_path_factory.mktemp("degm"))
    options = {"model": SMALL_MODEL, "max_steps": 600, "select_by": "negative_loss", "min_events": 1, "use_cpu": True}
    return folder, induce_schema(toy_graphs(40), model_dir=folder, **options)

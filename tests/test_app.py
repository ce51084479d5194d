"""The web app, in a real browser."""

import json
import random
import sys
import zlib

import numpy as np
import pytest
from test_render_page import browser  # noqa: F401
from transformers import pipeline

from hf_eventdiff.cli import app

gradio = pytest.importorskip("gradio")
expect = pytest.importorskip("playwright.sync_api").expect


def embed(texts):
    return np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=64) for text in texts])


@pytest.fixture(scope="module")
def page(browser, toy_run):  # noqa: F811
    """The running app. Requests for any other address are stopped, and fail the tests, as do script errors."""
    blocks = app.build_app(pipeline("event-causality", model=toy_run[0]), max_steps=20, embedder=embed)
    _, url, _ = blocks.launch(server_name="127.0.0.1", share=False, prevent_thread_lock=True, quiet=True)
    page, faults = browser.new_page(viewport={"width": 1300, "height": 1100}), []
    page.route(lambda address: not address.startswith(url), lambda r: (faults.append(r.request.url), r.abort()))
    page.on("pageerror", faults.append)
    page.set_default_timeout(60_000)
    page.goto(url)
    yield page
    page.close()
    blocks.close()
    assert faults == []


def download(page, name):
    with page.expect_download() as started:
        # By keyboard: Chromium sends a click that comes in the same instant as a scroll to the frame above.
        page.get_by_role("button", name=f"Download {name}").press("Enter")
    return started.value.suggested_filename, json.loads(started.value.path().read_bytes())


def test_text_to_links(page):
    text = "The storm caused a flood. </iframe><b>x</b> ${1+1} {{value}} &lt;"
    page.get_by_role("tab", name="Causal links").click()
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Find links").click()
    frame = page.frame_locator("iframe[title='Causal links'][sandbox='allow-scripts']")
    frame.locator("button", has_text="storm → flood").click()
    assert frame.locator(".text").text_content() == text
    assert frame.locator("mark.effect").text_content() == "flood"
    name, (document,) = download(page, "JSON")
    assert (name, document["text"]) == ("links.json", text)

    page.get_by_label("Text", exact=True).fill(" ")
    page.get_by_role("button", name="Find links").click()
    page.get_by_text("Paste some text first.").wait_for()
    expect(page.get_by_role("button", name="Download JSON")).to_be_hidden()


def find_schema(page, files):
    page.get_by_role("tab", name="Schema").click()
    if page.locator(".file-preview").count():
        page.get_by_role("button", name="Clear").click()
    uploads = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    page.locator("input[type=file]").set_input_files(uploads)
    page.locator(".file-preview").wait_for()
    page.get_by_role("button", name="Find schema").click()


def test_reports_to_schema(page):
    effects = random.Random(0).choices(["delay", "crash"], k=8)
    files = {
        f"report {number}.txt": f"The storm caused a flood. The flood caused a {effect}."
        for number, effect in enumerate(effects)
    }
    find_schema(page, files)
    frame = page.frame_locator("iframe[title='Event schema']")
    frame.locator(".node", has_text="storm").first.click()
    assert sorted(frame.locator("figcaption:visible").all_text_contents()) == list(files)
    name, record = download(page, "JSON")
    assert name == "schema.json" and {"storm", "flood"} <= {event["type"] for event in record["events"]}


def test_a_bad_file_is_a_plain_message(page):
    record = {"text": "Fine.", "events": [{"start": 0, "end": 4, "text": "<b>bold</b>"}]}
    find_schema(page, {"bad.jsonl": json.dumps(record)})
    message = page.locator("p[role=alert]:visible").text_content()
    assert message.startswith("bad.jsonl, line 1") and "<b>bold</b>" in message


def test_uploads_of_one_name_stay_apart(tmp_path):
    from hf_eventdiff.cli.app_interface import read_uploads

    files = {"a/r.txt": "One.", "b/r.txt": "Two.", "c/more.jsonl": '{"text": "Three."}\n{"id": 7, "text": "Four."}'}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    ids = [str(document["id"]) for document in read_uploads([str(tmp_path / name) for name in files])]
    assert ids == ["r.txt", "r.txt (2)", "more.jsonl, line 1", "7"]


def test_the_command_serves_on_loopback_without_sharing(eventdiff, toy_run, monkeypatch):
    served = []

    def stop(blocks):
        served.append((blocks.server.config.host, blocks.share, blocks.analytics_enabled))
        blocks.close()

    monkeypatch.setattr(gradio.Blocks, "block_thread", stop)
    code, output, _ = eventdiff("app", "--model", toy_run[0])
    assert (code, served) == (0, [("127.0.0.1", False, False)]) and "Open http://127.0.0.1:" in output


@pytest.mark.parametrize(
    ("missing", "port", "message"),
    [("gradio", 7860, '"app" extra'), ("pygraphviz", 7860, "pygraphviz"), ("gradio", 70000, "--port must be")],
)
def test_faults_are_reported_before_the_model_loads(eventdiff, monkeypatch, missing, port, message):
    monkeypatch.setitem(sys.modules, missing, None)
    code, _, errors = eventdiff("app", "--port", port, "--model", "./nothing")
    assert code == 1 and message in errors

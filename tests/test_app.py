"""The web app, in a real browser."""

import json
import random
import re
import sys
import time
import zlib

import numpy as np
import pytest
import torch
from test_render_page import browser  # noqa: F401
from toy_graphs import toy_graphs
from toy_incidents import incident, workshop
from transformers import pipeline

from hf_eventdiff.analysis.induction import _report_cut
from hf_eventdiff.cli import app
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.graphs import as_graphs
from hf_eventdiff.schemas.consensus import SchemaSize
from hf_eventdiff.training.schema import _hold_out

gradio = pytest.importorskip("gradio")
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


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
        page.get_by_role("button", name=f"Download {name}", exact=True).press("Enter")
    return started.value.suggested_filename, started.value.path().read_bytes()


def open_tab(page, name, files=None, **settings):
    """The tab's panel, with `files` as its only uploads and its text boxes filled in."""
    page.get_by_role("tab", name=name, exact=True).click()
    panel = page.get_by_role("tabpanel").filter(visible=True)
    panel.get_by_label("Link threshold").wait_for()
    if panel.locator(".file-preview").count():
        panel.get_by_role("button", name="Clear").first.click()
        expect(panel.locator(".file-preview")).to_have_count(0)
    if files:
        uploads = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
        panel.locator("input[type=file]").first.set_input_files(uploads)
        panel.locator(".file-preview").wait_for()
    for label, value in settings.items():
        panel.get_by_label(label.replace("_", " "), exact=True).fill(value)
    return panel


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_reports_to_causes(page):
    files = {"links.jsonl": json_lines(workshop()), "nothing.txt": ""}
    panel = open_tab(page, "Causes", files, Split_by="site", Outcome="fire")
    panel.get_by_role("button", name="Find causes").click()
    frame = panel.frame_locator("iframe[title='Causes']")
    frame.locator(".chart .bar").first.click()
    assert frame.locator("h1").text_content() == "What leads to “fire”"
    assert frame.locator(".chart .count").first.text_content().endswith(" of 5")
    assert frame.locator(".split .name").all_text_contents() == ["North", "South"]
    assert panel.locator("p[role=status]").text_content() == "Left out as empty: nothing.txt."
    name, content = download(page, "XLSX")
    assert (name, content[:2]) == ("causes.xlsx", b"PK")


def test_text_to_links(page):
    text = "The storm caused a flood. </iframe><b>x</b> ${1+1} {{value}} &lt;"
    panel = open_tab(page, "Causal links")
    panel.get_by_label("Text", exact=True).fill(text)
    panel.get_by_role("button", name="Find links").click()
    frame = page.frame_locator("iframe[title='Causal links'][sandbox='allow-scripts']")
    frame.locator("button", has_text="storm → flood").click()
    assert frame.locator(".text").text_content() == text
    assert frame.locator("mark.effect").text_content() == "flood"
    name, content = download(page, "JSON")
    assert (name, json.loads(content)[0]["text"]) == ("links.json", text)

    panel.get_by_label("Text", exact=True).fill(" ")
    panel.get_by_role("button", name="Find links").click()
    page.get_by_text("Paste some text first").wait_for()
    expect(page.get_by_role("button", name="Download JSON", exact=True)).to_be_hidden()


def test_downloads_follow_the_slider_and_keep_the_files_name(page):
    report = incident("a", "[*rain|rain] [*flood|flood] [*delay|delay]", [(0, 1, 0.5699), (1, 2, 0.56)])
    panel = open_tab(page, "Causal links", {"saved.jsonl": json_lines([report])})
    panel.get_by_role("button", name="Find links").click()
    links = panel.frame_locator("iframe").locator(".links button")
    expect(links).to_have_count(2)
    panel.get_by_role("slider").press("ArrowRight")
    expect(links).to_have_text(["rain → flood 0.57"])
    saved = json.loads(download(page, "JSONL")[1])
    assert (saved["file"], len(saved["relations"])) == ("saved.jsonl", 1)


def choose(panel, label, option):
    panel.get_by_label(label, exact=True).click()
    panel.get_by_role("option", name=option).click()
    expect(panel.get_by_role("option")).to_have_count(0)  # The list fades, and the next one has the same names.


def test_links_are_corrected_and_saved_as_training_data(page, tmp_path):
    name, link = "<img src=x onerror=alert(1)>", "1. storm → 2. flood"
    texts = {"other": "The fire caused a delay.", name: "The storm caused a flood. The leak and a crash were seen."}
    files = {"reports.jsonl": json_lines({"id": key, "text": text} for key, text in texts.items())}
    panel = open_tab(page, "Causal links", files)
    panel.get_by_role("button", name="Find links").click()
    panel.get_by_role("button", name="Download training data").press("Enter")
    expect(panel.locator("p[role=alert]")).to_contain_text("add a link first")
    panel.get_by_label("Report to correct").fill(f"2. {name}")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    frame, chosen = panel.frame_locator("iframe"), panel.get_by_label("Link", exact=True)
    links = frame.locator(".links button")
    expect(frame.locator("h2 > bdi")).to_have_text([name])
    choose(panel, "Link", link)
    for button, shown, verdict in [
        ("Confirm", ["storm → flood 1.00, confirmed"], "confirmed"),
        ("Undo", [re.compile(r"storm → flood [\d.]+$")], r"[\d.]+"),
        ("Reject", [], "rejected"),
    ]:
        panel.get_by_role("button", name=button).click()
        expect(chosen).to_have_value(re.compile(rf"{link} \({verdict}\)"))
        expect(links).to_have_text(shown)
    choose(panel, "Cause", "4. crash")
    choose(panel, "Effect", "3. leak")
    panel.get_by_role("button", name="Add link").click()
    expect(links).to_have_text(["crash → leak 1.00, confirmed"])

    file_name, content = download(page, "training data")
    (tmp_path / file_name).write_bytes(content)
    (saved,) = read_documents([tmp_path / file_name], labelled=True)
    assert (saved["id"], [(link["cause"], link["effect"]) for link in saved["relations"]]) == (name, [(3, 2)])

    open_tab(page, "Causal links", {file_name: content.decode()}).get_by_role("button", name="Find links").click()
    expect(panel.get_by_label("Report to correct")).to_be_hidden()
    choose(panel, "Link", f"{link} (rejected)")
    panel.get_by_role("button", name="Undo").click()
    expect(links).to_have_text([re.compile("storm → flood"), "crash → leak 1.00, confirmed"])


def test_a_table_to_a_schema(page):
    effects = random.Random(0).choices(["delay", "crash"], k=8)
    rows = [f"r{n},The storm caused a flood. The flood caused a {effect}." for n, effect in enumerate(effects)]
    panel = open_tab(page, "Schema", {"table.csv": "\n".join(["id,tale", *rows])})
    panel.get_by_role("button", name="Find schema").click()
    assert "“Text column”" in panel.locator("p[role=alert]").text_content()
    panel.get_by_label("Text column").fill("tale")
    panel.get_by_role("button", name="Find schema").click()
    frame = page.frame_locator("iframe[title='Event schema']")
    frame.locator(".node", has_text="storm").first.click()
    assert sorted(frame.locator("figcaption:visible").all_text_contents()) == [f"r{n}" for n in range(8)]
    assert "from 8 reports" in frame.locator("h2").text_content()
    name, content = download(page, "JSON")
    assert name == "schema.json" and {"storm", "flood"} <= {event["type"] for event in json.loads(content)["events"]}


def test_an_event_log_to_a_schema(page):
    orders = [["Open", "Check", "Pay", "Close"], ["Open", "Pay", "Check", "Close"]] * 3
    rows = [f"{n},{step},2024-01-0{day}" for n, order in enumerate(orders) for day, step in enumerate(order, 1)]
    panel = open_tab(page, "Schema", {"log.csv": "\n".join(["case,activity,time", *rows])}, Text_column="")
    panel.get_by_role("button", name="Find schema").click()
    expect(panel.frame_locator("iframe").locator("body")).to_contain_text("Check")
    (schema,) = as_graphs([json.loads(download(page, "JSON")[1])])
    edges = {(schema.nodes[a]["type"], schema.nodes[b]["type"]) for a, b in schema.edges}
    assert edges == {("Open", "Check"), ("Open", "Pay"), ("Check", "Close"), ("Pay", "Close")}


def test_a_double_click_starts_one_job_and_stop_ends_it(page, monkeypatch):
    started = []

    def endless(documents, **options):
        started.append(options["threshold"])
        for _ in range(600):
            torch.nn.Identity()(time.sleep(0.1))
        raise AssertionError("The job was not stopped.")

    monkeypatch.setattr("hf_eventdiff.cli.app_interface.schema_from_documents", endless)
    panel = open_tab(page, "Schema", {"a.txt": "A storm."}, Link_threshold="0.8", Text_column="")
    panel.get_by_role("button", name="Find schema").evaluate("button => { button.click(); button.click(); }")
    panel.get_by_role("button", name="Stop").click()
    panel.get_by_text("Stopped.").wait_for()

    # The queue keeps its order, so a second job would have run before this one.
    record = {"text": "Fine.", "events": [{"start": 0, "end": 4, "text": "<b>bold</b>"}]}
    open_tab(page, "Schema", {"bad.jsonl": json.dumps(record)}).get_by_role("button", name="Find schema").click()
    message = panel.locator("p[role=alert]").text_content()
    assert started == [0.8] and message.startswith("bad.jsonl, line 1") and "<b>bold</b>" in message


def test_uploads_of_one_name_stay_apart(tmp_path):
    from hf_eventdiff.cli.app_jobs import read_uploads

    files = {"a/r.txt": "One.", "b/r.txt": "Two.", "c/more.jsonl": '{"text": "Three."}\n{"id": 7, "text": "Four."}'}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    ids = [str(document["id"]) for document in read_uploads([str(tmp_path / name) for name in files])]
    assert ids == ["r.txt", "r.txt (2)", "more.jsonl, line 1", "7"]


def test_a_schemas_warnings_speak_of_reports():
    from hf_eventdiff.cli.app_jobs import collected_warnings, in_apps_words

    graphs = as_graphs(toy_graphs(1))
    with collected_warnings() as notes:
        _hold_out(graphs, 0)
        _report_cut(graphs[0].subgraph(list(graphs[0])[:1]), graphs, SchemaSize(1, 1))
    assert ["reports" in in_apps_words(note, []) for note in notes] == [True, True]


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

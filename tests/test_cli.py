import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from toy_causality import toy_documents, write_jsonl

STORM = "The storm caused a flood."


@pytest.fixture
def causality(eventdiff, toy_run):
    return lambda *arguments: eventdiff("causality", *arguments, "--model", toy_run[0])


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_files_and_folders(causality, tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "a.txt").write_text(STORM, "utf-16")
    (tmp_path / "in" / "deep" / "b.md").write_text("")
    code, output, _ = causality(tmp_path / "in", write_jsonl(tmp_path / "c.jsonl", [{"id": "c", "text": STORM}]))
    found = [(Path(record["id"]).name, len(record["relations"])) for record in records(output)]
    assert (code, found) == (0, [("a.txt", 1), ("b.md", 0), ("c", 1)])


@pytest.mark.parametrize("content", [STORM, json.dumps({"text": STORM})])
def test_standard_input(causality, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert [(record["text"], len(record["relations"])) for record in records(causality()[1])] == [(STORM, 1)]


def test_the_installed_command_prints_a_readable_view_on_a_terminal(toy_run):
    screen, terminal = pty.openpty()
    command = [Path(sys.executable).with_name("eventdiff"), "causality", "--model", toy_run[0]]
    subprocess.run(command, input=STORM.encode(), stdout=terminal, check=True, env={**os.environ, "NO_COLOR": "1"})
    shown = os.read(screen, 4096).decode()
    os.close(screen), os.close(terminal)
    assert "storm -> flood" in shown


def test_output_is_not_overwritten_unasked(causality, tmp_path):
    source, target = write_jsonl(tmp_path / "in.jsonl", [{"text": STORM}]), tmp_path / "out.jsonl"
    target.write_text("mine")
    code, _, error = causality(source, "--output", target)
    assert (code, target.read_text()) == (1, "mine") and "--overwrite" in error
    assert causality(source, "--output", target, "--overwrite", "--threshold", 1)[0] == 0
    assert records(target.read_text())[0]["relations"] == []


def test_errors_name_the_cause_without_a_traceback(causality, eventdiff, tiny_encoder, tmp_path):
    broken = tmp_path / "broken.jsonl"
    broken.write_text('{"text": "a"}\n{"text": oops}\n')
    for (code, _, error), message in [
        (causality(broken), "broken.jsonl, line 2"),
        (causality(tmp_path / "absent.txt"), "absent.txt: no such file"),
        (causality(broken, "--output", tmp_path / "out.xyz"), ".jsonl"),
        (causality(broken, "--threshold", 7), "from 0 to 1"),
        (eventdiff("causality", broken, "--model", "english"), "causality-en"),
        (eventdiff("causality", broken, "--model", tiny_encoder), "not hold a trained causality model"),
        (causality(broken, "--device", "gpu"), "--device gpu cannot be used"),
        (eventdiff("train", broken, "--model", "schema-ied", "-o", tmp_path / "out"), "is a schema model"),
        (eventdiff("evaluate", "esl", "-o", tmp_path / "scores.csv"), "must end in .json"),
        (eventdiff("evaluate", "incidents", "--split", "train", "-o", tmp_path / "a.csv"), "these scores flatter it"),
        (eventdiff("evaluate", broken), "unlabelled"),
        (eventdiff("evaluate", "meci-xx"), "meci-en"),
    ]:
        assert code == 1 and message in error and "Traceback" not in error


def test_evaluate(eventdiff, toy_run, tmp_path):
    data = write_jsonl(tmp_path / "test.jsonl", toy_documents(20, 3))
    code, output, log = eventdiff("evaluate", data, "--model", toy_run[0], "--output", tmp_path / "scores.json")
    assert code == 0 and json.loads((tmp_path / "scores.json").read_text()) == toy_run[1]["test"]
    assert "Predicting" in log
    assert all(
        title in output for title in ("given events", "raw text", "same sentence rule", "triggers", "> 15 words")
    )

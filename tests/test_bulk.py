import gc
import io
import json
import sys
from pathlib import Path

import pytest
import torch
from faults import full_disk, killed
from filelock import FileLock
from toy_causality import toy_documents, write_jsonl

from hf_eventdiff import EventCausalityPipeline
from hf_eventdiff.cli import main

pytestmark = pytest.mark.usefixtures("in_temporary_folder")

DOCUMENTS = [{"id": f"d{number}", "text": item["text"]} for number, item in enumerate(toy_documents(12, 4))]
BATCH = "hf_eventdiff:EventCausalityPipeline._forward"
OUTPUT, PARTIAL, JOURNAL = Path("out.jsonl"), Path("out.jsonl.partial"), Path(".out.jsonl.journal")


@pytest.fixture
def command(toy_run, in_temporary_folder):
    write_jsonl(Path("in.jsonl"), DOCUMENTS)
    return ["causality", "in.jsonl", "--model", toy_run[0], "--batch-size", "2", "--device", "cpu", "-o", str(OUTPUT)]


@pytest.fixture
def expected(eventdiff, command):
    return eventdiff(*command[:-2])[1]


@pytest.fixture
def before_batch(monkeypatch):
    """Has a function called with the ids of each batch that the model is about to read."""
    forward = EventCausalityPipeline._forward

    def install(function):
        def watched(pipe, documents, **options):
            function([tokens.document["id"] for tokens in documents])
            return forward(pipe, documents, **options)

        monkeypatch.setattr(EventCausalityPipeline, "_forward", watched)

    return install


@pytest.fixture
def interrupted(eventdiff, command, before_batch):
    """Leaves the files of a run that got Ctrl-C after six documents."""

    def interrupt(batch):
        if "d6" in batch:
            raise KeyboardInterrupt

    before_batch(interrupt)
    assert eventdiff(*command)[0] == 130
    before_batch(lambda batch: None)


def ids(text):
    return [json.loads(line)["id"] for line in text.splitlines()]


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "moment, done",
    [
        pytest.param({"at": BATCH, "call": 4}, 6, id="between batches"),
        pytest.param({"at": BATCH, "call": 1, "past_bytes": 700}, 0, id="in the middle of a line"),
        pytest.param({"at": "os:fsync"}, 12, id="before the file is renamed"),
    ],
)
def test_a_killed_run_goes_on_and_writes_each_document_once(eventdiff, command, expected, before_batch, moment, done):
    killed(main, command, **moment)
    assert not OUTPUT.exists()
    read = []
    before_batch(read.extend)
    assert eventdiff(*command)[0] == 0
    assert read == [document["id"] for document in DOCUMENTS[done:]]
    assert OUTPUT.read_text() == expected and sorted(files()) == ["in.jsonl", "out.jsonl"]


@pytest.mark.parametrize("file", [PARTIAL, JOURNAL])
@pytest.mark.parametrize("lost", [lambda data: data[:-9], lambda data: data[:-9] + bytes(9)], ids=["cut", "zeroed"])
def test_writes_that_never_reached_the_disk_are_made_again(eventdiff, command, expected, interrupted, file, lost):
    file.write_bytes(lost(file.read_bytes()))
    code, _, error = eventdiff(*command)
    assert (code, OUTPUT.read_text()) == (0, expected) and "Resuming after 4 documents" in error


@pytest.mark.parametrize(
    "change, flags, message",
    [
        (lambda: None, ["--threshold", 0.9], "differs in threshold"),
        (lambda: write_jsonl(Path("in.jsonl"), DOCUMENTS[::-1]), [], "its inputs have changed"),
        (JOURNAL.unlink, [], "has no journal"),
    ],
)
def test_another_runs_results_are_neither_mixed_in_nor_lost(eventdiff, command, interrupted, change, flags, message):
    change()
    before = files()
    code, _, error = eventdiff(*command, *flags)
    assert code == 1 and message in error and files() == before
    assert eventdiff(*command, *flags, "--overwrite")[0] == 0
    assert OUTPUT.read_text() == eventdiff(*command[:-2], *flags)[1]


def test_a_pipe_resumes_when_it_brings_the_same_documents(eventdiff, command, expected, monkeypatch):
    def piped():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("in.jsonl").read_bytes())))
        return eventdiff(command[0], "-", *command[2:])

    with full_disk(len(expected) * 2 // 3):
        assert piped()[0] == 1
    assert "Resuming after" in piped()[2] and OUTPUT.read_text() == expected


def test_two_runs_cannot_write_one_file(eventdiff, command):
    with FileLock(".out.jsonl.lock"):
        code, _, error = eventdiff(*command)
    assert code == 1 and "Another run is writing" in error


def test_a_file_that_appears_during_the_run_is_not_overwritten(eventdiff, command, before_batch):
    before_batch(lambda batch: OUTPUT.write_text("mine"))
    code, _, error = eventdiff(*command)
    assert (code, OUTPUT.read_text()) == (1, "mine") and "already exists" in error
    assert len(ids(PARTIAL.read_text())) == 12


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
def test_a_full_disk_leaves_the_earlier_output_whole(eventdiff, command, expected, name):
    Path(name).write_text("mine")
    command = [*command[:-1], name, "--overwrite"]
    with full_disk(len(expected) // 2):
        code, _, error = eventdiff(*command)
    assert (code, Path(name).read_text()) == (1, "mine") and "Could not write" in error and name in error
    assert eventdiff(*command)[0] == 0
    assert Path(name).read_text().count('"relations"') == 12


def test_bad_documents_are_named_and_the_rest_are_written(eventdiff, command):
    lines = [json.dumps(document).encode() for document in DOCUMENTS]
    lines[1] = b'{"id": "d1", "text": 7}'
    lines[4] = b'{"id": "d4", "text": "cut'
    lines[6] = b'{"id": "d6", "text": "a", "events": [{"start": 0, "end": 9}]}'
    lines[9] = b'{"id": "d9", "text": "caf\xc3\xa9 \xff"}'
    Path("in.jsonl").write_bytes(b"\n".join(lines))
    Path("scan.txt").write_bytes(b"%PDF-1.7")
    command = [*command[:2], "scan.txt", *command[2:]]
    with full_disk(2000):
        eventdiff(*command)
    code, _, error = eventdiff(*command)
    assert code == 1 and ids(OUTPUT.read_text()) == [f"d{number}" for number in (0, 2, 3, 5, 7, 8, 10, 11)]
    assert "Resuming after" in error and "5 skipped, and 8 written" in error
    for place in ("line 2 (id 'd1')", "line 5: not valid JSON", "line 7 (id 'd6')", "line 10: ", "scan.txt is a PDF"):
        assert error.count(place) == 1


def test_a_document_that_does_not_fit_in_memory_spares_its_batch(eventdiff, command, before_batch):
    before_batch(lambda batch: torch.empty(2**60 if "d3" in batch else 0, dtype=torch.uint8))
    code, _, error = eventdiff(*command)
    assert code == 1 and "in.jsonl, line 4 (id 'd3'): the document does not fit in memory" in error
    assert ids(OUTPUT.read_text()) == [f"d{number}" for number in range(12) if number != 3]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_nothing_but_bad_documents_replaces_nothing(eventdiff, command, name):
    write_jsonl(Path("in.jsonl"), [{"text": 7}])
    Path(name).write_text("mine")
    before = files()
    code, _, error = eventdiff(*command[:-1], name, "--overwrite")
    assert code == 1 and "nothing was written" in error and files() == before


@pytest.mark.parametrize("source", ["in.jsonl", ".", "-"])
def test_the_input_is_never_replaced(eventdiff, command, monkeypatch, source):
    before = files()
    with Path("in.jsonl").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        code, _, error = eventdiff(command[0], source, *command[2:-1], "in.jsonl", "--overwrite")
    assert (code, files()) == (1, before) and "would replace input" in error


def test_results_in_the_input_folder_are_not_read_again(eventdiff, command, expected):
    for _ in range(2):
        assert eventdiff(command[0], ".", *command[2:], "--overwrite")[0] == 0
        assert OUTPUT.read_text() == expected


def test_documents_are_neither_read_ahead_nor_kept(eventdiff, command, before_batch):
    write_jsonl(Path("in.jsonl"), [{"id": f"many {number}", "text": "A storm.", "tags": []} for number in range(100)])
    alive = []

    def count(batch):
        if "many 50" in batch:
            gc.collect()
            records = (item for item in gc.get_objects() if issubclass(type(item), dict))
            alive.extend(item["id"] for item in records if str(dict.get(item, "id")).startswith("many "))

    before_batch(count)
    assert eventdiff(*command)[0] == 0
    assert alive and set(alive) <= {f"many {number}" for number in range(48, 52)}

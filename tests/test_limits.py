import json
import os
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import networkx as nx
import pyarrow
import pyarrow.parquet
import pytest
from transformers import pipeline

from hf_eventdiff import InputError
from hf_eventdiff.analysis.document_graphs import event_graphs
from hf_eventdiff.data import limits
from hf_eventdiff.data.document_files import read_documents, scan_documents
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.graphs import as_graph, as_graphs
from hf_eventdiff.io import limits as io_limits
from hf_eventdiff.io.yaml_files import read_yaml

TESTS = Path(__file__).parent
LIMITS = [limit for limit in (vars(io_limits) | vars(limits)).values() if isinstance(limit, limits.Limit)]
DOCUMENT = {
    "text": "Rain led to floods.",
    "events": [{"start": 0, "end": 4}, {"start": 5, "end": 11}, {"start": 12, "end": 18}],
    "relations": [{"cause": 0, "effect": 1}, {"cause": 1, "effect": 2}],
    "pairs": [[0, 1], [1, 2]],
}
LINE = json.dumps(DOCUMENT) + "\n"
RING = json.dumps({"events": [{"type": kind} for kind in "abc"], "edges": [[0, 1], [1, 2], [2, 0]]})
CHAIN = "source,target\na,b\nb,c\nc,d\n"
GOOD = '{"text": "a"}\n'

pytestmark = pytest.mark.usefixtures("in_temporary_folder")


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def checked_graphs(name):
    return as_graphs(read_graphs(name))


@pytest.fixture
def peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on the address space")
def test_the_default_limits_refuse_under_a_memory_cap():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    run = subprocess.run([sys.executable, TESTS / "capped_refusals.py"], capture_output=True, env=environment)
    assert run.returncode == 0, run.stderr.decode()
    outcomes = json.loads(run.stdout)
    assert outcomes.pop("the cap itself") == "MemoryError: "
    assert outcomes.pop("json without end").endswith("nested too deeply. Keep it within 500 levels.")
    refusal = re.compile(r"InputError: .+, but the limit is [\d,]+\. .+, or set EVENTDIFF_MAX_(\w+) higher\.")
    assert {name: refusal.sub(r"\1", message) for name, message in outcomes.items()} == {
        **dict.fromkeys(["text file", "text", "yaml aliases"], "CHARACTERS"),
        **dict.fromkeys(["table", "xml"], "FILE_SIZE"),
        **dict.fromkeys(["events", "graph events"], "EVENTS"),
        **dict.fromkeys(["overlapping events", "brat gaps"], "RECORD_SIZE"),
        **dict.fromkeys([f"{kind} links" for kind in ("graph", "brat", "kairos", "cat", "maven")], "LINKS"),
        **dict.fromkeys(["json nesting", "yaml nesting"], "NESTING"),
        "pairs": "PAIRS",
        "cycle": "CYCLE_EVENTS",
        "type paths": "TYPE_PATHS",
    }


@pytest.mark.parametrize(
    ("limit", "size", "read", "name", "content"),
    [
        (io_limits.CHARACTERS, 19, read_documents, "a.jsonl", LINE),
        (io_limits.CHARACTERS, 5, read_documents, "a.txt", "storm".encode("utf-32")),
        (io_limits.CHARACTERS, 5, read_documents, "a.csv", "text\nstorm\n"),
        (limits.EVENTS, 3, read_documents, "a.jsonl", LINE),
        (limits.LINKS, 2, read_documents, "a.jsonl", LINE),
        (limits.PAIRS, 2, read_documents, "a.jsonl", LINE),
        (io_limits.NESTING, 3, read_documents, "a.jsonl", LINE),
        (io_limits.NESTING, 3, read_yaml, "a.yaml", "a: &a [x]\nb: [*a]\n"),
        (io_limits.RECORD_SIZE, len(LINE), read_documents, "a.jsonl", LINE * 3),
        (io_limits.FILE_SIZE, 28, read_documents, "a.json", '[{"text":"a"},{"text":"b"}]\n'),
        (io_limits.FILE_SIZE, 16, read_documents, "a.json", '{\n"text": "a"\n}\n'),
        (io_limits.FILE_SIZE, len(CHAIN), read_graphs, "a.csv", CHAIN),
        (limits.EVENTS, 4, read_graphs, "a.csv", CHAIN),
        (limits.LINKS, 3, read_graphs, "a.csv", CHAIN),
        (limits.CYCLE_EVENTS, 3, read_graphs, "a.json", RING),
        (limits.TYPE_PATHS, 2, checked_graphs, "a.csv", CHAIN),
    ],
    ids=lambda value: getattr(value, "variable", ""),
)
def test_input_at_a_limit_is_read_and_one_more_is_refused(monkeypatch, limit, size, read, name, content):
    monkeypatch.setenv(limit.variable, str(size))
    assert list(read(save(name, content)))
    monkeypatch.setenv(limit.variable, str(size - 1))
    with pytest.raises(InputError, match=rf"{name}.* {size} .*, but the limit is {size - 1}\. .*{limit.variable}"):
        list(read(name))


def test_json_lines_and_brackets_in_text_are_not_held_to_the_other_limits(monkeypatch):
    monkeypatch.setenv(io_limits.FILE_SIZE.variable, "10")
    assert len(list(read_documents(save("a.jsonl", (json.dumps({"text": "[{" * 1000}) + "\n") * 3)))) == 3


def test_a_line_that_is_too_long_is_never_held_and_costs_only_its_own_record(monkeypatch, peak_memory):
    monkeypatch.setenv(io_limits.RECORD_SIZE.variable, "4,000,000")
    with Path("a.jsonl").open("w") as file:
        file.writelines([GOOD, '{"text": "', *["a" * 100_000] * 50, '"}\n', GOOD])
    message = "a.jsonl, line 2: 5,000,013 characters in one line, but the limit is 4,000,000."
    with pytest.raises(InputError, match=message):
        list(read_documents("a.jsonl"))
    before, error, after = (document for _, document in scan_documents("a.jsonl"))
    assert str(error).startswith(message)
    assert [before["id"], after["id"]] == ["a.jsonl, line 1", "a.jsonl, line 3"]
    assert peak_memory() < 2_000_000


def test_a_cut_record_is_refused_without_holding_the_rest_of_the_file(peak_memory):
    with Path("a.jsonl").open("w") as file:
        file.writelines(['{"text": "a", "events": [\n', *[json.dumps({"text": "a" * 1000}) + "\n"] * 5000])
    with pytest.raises(InputError, match="line 1: not valid JSON: Expecting value"):
        list(read_documents("a.jsonl"))
    assert peak_memory() < 2_000_000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=ascii)
def test_lines_that_end_where_a_piece_does_are_read_whole(encoding, line_end):
    texts = ["é" * (pieces * 2**16 - len('{"text": ""}') + shift) for pieces in (1, 2) for shift in (-2, -1, 0, 1)]
    content = "".join(f'{{"text": "{text}"}}{line_end}' for text in texts)
    assert [document["text"] for document in read_documents(save("a.jsonl", content.encode(encoding)))] == texts


@pytest.mark.parametrize(
    ("limit", "message"), [(limits.EVENTS, "row 1: 3 events"), (io_limits.RECORD_SIZE, "rows 1 to 1: .* average row")]
)
def test_parquet_is_measured_before_it_is_unpacked(monkeypatch, limit, message):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([DOCUMENT]), "a.parquet")
    monkeypatch.setenv(limit.variable, "2")
    with pytest.raises(InputError, match=f"a.parquet, {message}"):
        list(read_documents("a.parquet"))


def test_a_networkx_graph_has_the_limits_of_a_record(monkeypatch):
    monkeypatch.setenv(limits.LINKS.variable, "2")
    with pytest.raises(InputError, match="graph: 3 links"):
        as_graph(nx.path_graph(4, nx.DiGraph))


def test_links_through_a_connective_are_counted_before_they_are_made(monkeypatch):
    events = [{"start": 5, "end": 11}, *[{"start": 0, "end": 4}] * 6]
    links = [{"cause": n, "effect": 0} if n % 2 else {"cause": 0, "effect": n} for n in range(1, 7)]
    monkeypatch.setenv(limits.LINKS.variable, "8")
    with pytest.raises(InputError, match="document 'a': at least 9 links through"):
        event_graphs([{"id": "a", "text": DOCUMENT["text"], "events": events, "relations": links}])


@pytest.mark.parametrize(
    "document", [{"text": "It rained. Rivers rose. Roads shut."}, DOCUMENT], ids=["found", "given"]
)
def test_the_pipeline_refuses_too_many_pairs(monkeypatch, document):
    pipe = pipeline("event-causality", model=str(TESTS / "checkpoints/v1/diffuseci"), trigger_threshold=0.0)
    monkeypatch.setenv(limits.PAIRS.variable, "1")
    with pytest.raises(InputError, match=r"document 'a': \d+ pairs of events, .* lower max_pair_distance"):
        pipe({"id": "a", **document})


@pytest.mark.parametrize("setting", ["0", "-1", "1e9", "many"])
def test_a_setting_must_be_a_whole_number(monkeypatch, setting):
    monkeypatch.setenv(limits.EVENTS.variable, setting)
    with pytest.raises(InputError, match=f"EVENTDIFF_MAX_EVENTS must be a whole number from 1, .* got '{setting}'"):
        list(read_documents(save("a.jsonl", GOOD)))


def test_a_book_fits_in_a_tenth_of_each_limit(monkeypatch):
    for limit in LIMITS:
        monkeypatch.setenv(limit.variable, str(limit.default // 10))
    sentence, count = "The storm shut down roads. ", 20_000
    events = [{"start": n * len(sentence) + 4, "end": n * len(sentence) + 9} for n in range(count)]
    links = [{"cause": n, "effect": n + 1} for n in range(count - 1)]
    record = {"text": sentence * count, "events": events, "relations": links}
    (book,) = read_documents(save("book.jsonl", json.dumps(record)))
    assert (len(book["text"].split()), len(book["events"])) == (100_000, count)
    words = [(6 * n + 1, 6 * n + 1) for n in range(count)]
    limits.check_candidate_pairs(words, 256, "book")
    monkeypatch.delenv(limits.PAIRS.variable)
    limits.check_candidate_pairs(words, None, "book")


def test_the_docs_state_each_limit():
    page = (TESTS.parent / "docs" / "limits.md").read_text("utf-8")
    stated = re.findall(r"^\| `(EVENTDIFF_MAX_\w+)` \| ([\d,]+) \|", page, re.MULTILINE)
    assert sorted(stated) == sorted((limit.variable, f"{limit.default:,}") for limit in LIMITS)

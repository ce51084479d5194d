"""What a folder stands for, and the guards around every command."""

import argparse
import sys
from pathlib import Path

import pytest
from test_files import save
from test_table_files import LABELLED

from hf_eventdiff import InputError
from hf_eventdiff.cli.file_options import guarded_files
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.input_kind import input_kind
from hf_eventdiff.render import write_documents, write_schema

pytestmark = pytest.mark.usefixtures("in_temporary_folder")

RESULT = LABELLED | {"events": [event | {"score": 0.9} for event in LABELLED["events"]]}
SCHEMA = {"id": "schema", "num_graphs": 2, "events": [{"type": "a"}, {"type": "b"}], "edges": [[0, 1]]}


def command(*inputs, output=None, name="schema"):
    return guarded_files(argparse.Namespace(command=name, inputs=list(inputs), output=output))


def ids(path, **options):
    return [document["id"] for document in read_documents(path, **options)]


def test_a_folder_stands_for_its_reports_and_not_for_what_was_made_of_them(caplog, script):
    for name in ("in/a.txt", "in/README.md", "in/may/README.md", "in/~$a.docx", "in/model/config.json"):
        save(name, "It rained.")
    save("in/model/modeling_eventdiff.py", "")
    for suffix in ("jsonl", "json", "csv", "graphml", "html", "brat", "labelstudio.json"):
        write_documents([{"id": "calm", "text": "", "events": [], "relations": []}, RESULT], f"in/links.{suffix}")
    for suffix in ("json", "jsonl", "csv", "graphml", "html"):
        write_schema(SCHEMA, f"in/schema.{suffix}")
    save("in/causes.xlsx", script("sample_files").xlsx(dict.fromkeys(["Causes", "Reports", "Evidence"], "")))
    save("in/causes.csv", "\ufeffcause,reports,share,quotes\n")
    save("in/causes.json", '{"of": null, "by": null, "num_reports": 0, "reports": []}')
    assert (input_kind("in"), ids("in")) == ("documents", ["in/a.txt", "in/may/README.md"])
    assert "earlier outputs" in caplog.text and "README files left out: 1" in caplog.text

    for name in ("in/a.txt", "in/may/README.md", "in/links.json"):
        Path(name).unlink()
    assert ids("in") == ["calm", "r"]


def test_labels_are_input_beside_results():
    write_documents(LABELLED | {"id": "labels"}, "in/a.jsonl")
    write_documents(RESULT, "in/b.jsonl")
    assert (ids("in"), ids("in", labelled=True)) == (["labels"], ["labels", "r"])


def test_an_output_never_replaces_an_input():
    save("in/a.csv", "text\nIt rained.\n")
    Path("link.csv").symlink_to("in/a.csv")
    write_documents(RESULT, "out.brat")
    pairs = [("in/a.csv", "in/a.csv"), ("in/a.csv", "link.csv"), ("in", "in/a.csv"), ("out.brat/r.txt", "out.brat")]
    for source, output in pairs:
        with pytest.raises(InputError, match="would replace input"), command(source, output=output):
            pass
    write_documents(RESULT, "in/links.csv")
    with command("in", output="in/links.csv"):
        pass


def test_standard_output_is_not_read(monkeypatch):
    save("in/a.txt", "It rained.")
    with Path("in/out.txt").open("w") as file:
        monkeypatch.setattr(sys, "stdout", file)
        assert ids("in") == ["in/a.txt"]
        with pytest.raises(InputError, match="both an input and the standard output"), command("in/out.txt"):
            pass


def test_two_runs_never_share_an_output_and_leave_nothing():
    second = command("b.txt", output="new/../new/out.csv")
    with command("a.txt", output="new/out.csv"), pytest.raises(InputError, match="Another run is writing"), second:
        pass
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("read", "good", "content"),
    [(read_documents, "b.txt", "It rained."), (read_graphs, "b.csv", "source,target\na,b\n")],
)
def test_a_command_reads_a_folders_other_files_and_then_fails(read, good, content, caplog):
    save(f"in/{good}", content)
    save("in/a.xlsx", "cut")
    with pytest.raises(InputError, match="1 skipped"), command("in"):
        found = list(read("in"))
    assert len(found) == 1 and "skipped: in/a.xlsx is damaged" in caplog.text
    assert input_kind("in") == ("graphs" if read is read_graphs else "documents")
    with pytest.raises(InputError, match="a.xlsx is damaged"):
        list(read("in"))

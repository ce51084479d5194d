"""Odd files that once crashed, hung or misled a reader, and a short run of the fuzzer."""

import json
from collections import Counter
from itertools import islice
from pathlib import Path

import fuzz_readers
import pyarrow
import pyarrow.parquet
import pytest

from hf_eventdiff import InputError
from hf_eventdiff.data.corpora import meci
from hf_eventdiff.data.document_files import read_documents, scan_documents
from hf_eventdiff.data.formats.cat_xml import parse_cat
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.io.text import read_text
from hf_eventdiff.io.yaml_files import read_yaml
from hf_eventdiff.render.schema_formats import write_schema

pytestmark = pytest.mark.usefixtures("in_temporary_folder")


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize("family", fuzz_readers.FAMILIES)
def test_changed_files_are_read_or_refused_by_name(family, tmp_path):
    def outcome(sample, data):
        (folder := tmp_path / sample.name).mkdir(exist_ok=True)
        return fuzz_readers.outcome(sample, data, folder)

    assert {outcome(sample, sample.data) for sample in fuzz_readers.FAMILIES[family]} == {"read"}
    outcomes = Counter(outcome(*case) for case in islice(fuzz_readers.cases(family, seed=0), 60))
    assert outcomes.keys() == {"read", "refused"}


def test_a_cut_record_behind_a_whole_one_is_reported():
    content = '{"text": "a"}{"text": "b",\n{"text": "c"}\n'
    first, error, last = (document for _, document in scan_documents(save("a.jsonl", content)))
    assert (first["text"], last["text"]) == ("a", "c")
    assert str(error).startswith("a.jsonl, line 1: not valid JSON: Expecting")


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("events", pyarrow.array([[1]])),
        ("id", pyarrow.array([2**62], pyarrow.timestamp("us"))),
        ("id", pyarrow.array([1], pyarrow.timestamp("us", "Mars/Olympus"))),
    ],
    ids=["a column twice", "a date out of range", "an unknown zone"],
)
def test_parquet_that_python_cannot_hold(name, column):
    table = pyarrow.table({"text": ["a"], "events": [[1]]}).append_column(name, column)
    pyarrow.parquet.write_table(table, "a.parquet")
    with pytest.raises(InputError, match="^a.parquet: cannot be read as Parquet"):
        list(read_documents("a.parquet"))


def test_a_zone_of_more_than_a_day():
    log = "case,activity,time\na,A,1 Feb 2024 8:30 +01:00\na,B,1 Feb 2024 9:30 +25:00\n"
    with pytest.raises(InputError, match="^a.csv, line 3: cannot read"):
        list(read_graphs(save("a.csv", log)))


@pytest.mark.parametrize("title", ["Case;Task;Date;Notes", "Case;Task;Notes;Time"])
def test_a_title_with_half_the_time_columns_is_no_header(title):
    log = f"{title}\nCase;Task;Date;Time\na;Fix;2024-02-01;9:30\na;Alarm;2024-02-01;8:00\n"
    (graph,) = read_graphs(save("a.csv", log))
    assert list(graph.nodes(data="type")) == [(0, "Alarm"), (1, "Fix")]


def test_a_broken_brat_line_of_many_colons_does_not_hang():
    save("a.txt", "storm")
    with pytest.raises(InputError, match="^a.ann, line 1: not a line of brat's format"):
        list(read_documents(save("a.ann", "E1 " + "a:b:c " * 60 + "d")))


def test_a_meci_offset_of_thousands_of_digits():
    file = Path(save("a.ann.tsvx", f"Text\tstorm\nEvent\tT0\tstorm\tX\t{'9' * 5000}\n"))
    with pytest.raises(InputError, match="^a.ann.tsvx, line 2: expected"):
        meci.read_document(file, listed=False)


def test_a_score_too_large_for_a_float():
    record = fuzz_readers.DOCUMENT | {"relations": [{"cause": 0, "effect": 1, "score": 10**400}]}
    with pytest.raises(InputError, match='"score" must be a finite number'):
        list(read_documents(save("a.jsonl", json.dumps(record))))


@pytest.mark.parametrize("support", [10**400, 1e308], ids=["integer", "float"])
def test_a_support_too_large_for_the_page(support):
    with pytest.raises(InputError, match='event 0: "support" must be a finite number'):
        write_schema({"events": [{"type": "a", "support": support}], "edges": []}, "a.html")


@pytest.mark.parametrize("encoding", ["hex", "big5", "none"])
def test_xml_in_an_encoding_that_the_parser_lacks(encoding):
    with pytest.raises(InputError, match="^a.xml: cannot be read as XML"):
        parse_cat(f'<?xml version="1.0" encoding="{encoding}"?><Document/>'.encode(), "a.xml")


@pytest.mark.parametrize("content", ["a: 2024-13-01", "a: !!int x", 'a: "\\UFFFFFFFF"', "a: &a [*a]"])
def test_yaml_that_stands_for_no_value(content):
    with pytest.raises(InputError, match="^a.yaml"):
        read_yaml(save("a.yaml", content))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_damage_far_into_a_file_is_given_its_line(encoding):
    content = ("\ufeff" + "a\n" * 20_000 + "\ud800b\n").encode(encoding, "surrogatepass")
    with pytest.raises(InputError, match="^a.txt, line 20001: "):
        read_text(save("a.txt", content))


def test_an_error_does_not_repeat_a_whole_text():
    record = {"text": "a" * 10_000, "events": [{"start": 0, "end": 10_000, "text": "b" * 10_000}]}
    with pytest.raises(InputError, match="event 0 has the text 'bbb") as refusal:
        list(read_documents(save("a.jsonl", json.dumps(record))))
    assert len(str(refusal.value)) < 600


def test_label_studio_offsets_may_be_written_with_a_point():
    region = {"type": "labels", "value": {"start": 2.0, "end": 7.0, "text": "storm"}}
    task = {"data": {"text": "A storm"}, "annotations": [{"result": [region]}]}
    (document,) = read_documents(save("a.json", json.dumps(task)))
    assert document["events"] == [{"start": 2, "end": 7}]

import gzip
import io
import json
import os
import pickle
import re
import sys
from functools import partial
from pathlib import Path

import pytest

from hf_eventdiff import InputError
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.io.json_records import json_line, parse_json_records
from hf_eventdiff.io.text import read_text
from hf_eventdiff.io.writing import refuse_to_overwrite, write_text

RECORDS = [
    {"id": "a", "text": "The café’s roof fell.", "events": [{"start": 16, "end": 20}], "relations": []},
    {"id": "b", "text": "It rained.", "events": [], "relations": []},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
GOOD = '{"text": "a"}\n'


pytestmark = pytest.mark.usefixtures("in_temporary_folder")


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(name, content):
    return list(read_documents([save(name, content)]))


@pytest.fixture
def read_stdin(monkeypatch):
    def read(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return list(read_documents(["-"]))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(encoding, read_stdin, caplog):
    assert read("a.jsonl", LINES.encode(encoding)) == read_stdin(LINES.encode(encoding)) == RECORDS
    text = "The café’s roof\r\nfell.\n"
    assert read("a.txt", text.encode(encoding)) == [{"id": "a.txt", "text": text}]
    assert ("read as Windows-1252" in caplog.text) == (encoding == "cp1252")


@pytest.mark.parametrize(
    "text", ["café", "20°C", "ÉTÉ À NÎMES", "“a” – ‘b’…", "It rained. " * 9000 + "São João"], ids=len
)
def test_short_or_late_signs_of_windows_1252(text):
    assert read_text(save("a.txt", text.encode("cp1252"))) == text


@pytest.mark.parametrize("text, encoding", [("Насос остановился.", "cp1251"), ("火灾导致泵停止运行。", "gbk")])
def test_another_script_is_not_read_as_windows_1252(text, encoding):
    with pytest.raises(InputError, match="a.txt.*Save it as UTF-8"):
        read("a.txt", text.encode(encoding))


def test_damaged_text_is_refused_with_its_line(read_stdin):
    for reader in (partial(read, "a.txt"), read_stdin):
        with pytest.raises(InputError, match="line 2: the text is damaged"):
            reader("é\n".encode() + b"\xe9\n")


def test_a_record_may_go_on_with_lines_that_look_like_records():
    for items in (['{"a": 1}'], ['{"a": 1}', '{"a": 2}']):
        content = '{"text": "a", "tags": [\n' + ",\n".join(items) + "\n]}"
        assert len(read("a.json", content)[0]["tags"]) == len(items)


LAYOUTS = {
    "crlf": LINES.replace("\n", "\r\n"),
    "blank lines": "\n" + LINES.replace("\n", "\n \n"),
    "no last line end": LINES.rstrip(),
    "joined files": "\ufeff" + LINES.replace("\n", "\n\ufeff"),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "array with an item a line": "[" + LINES.strip().replace("\n", ",\n") + "]",
    "indented records": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_layouts(layout, read_stdin):
    content = LAYOUTS[layout]
    assert read("a.jsonl", content) == read("no-suffix", content) == read_stdin(content.encode()) == RECORDS


def test_a_record_without_an_id_is_named_by_its_place():
    def ids(content):
        return [document["id"].removeprefix("a.json, ") for document in read("a.json", content)]

    assert ids(f"{GOOD}\n{GOOD}") == ["line 1", "line 3"]
    assert ids('\n{\n"text": "a"\n}\n{\n"text": "b"\n}') == ["line 2", "line 5"]
    assert ids('[{"text": "a"}]\n[{"text": "b"}]') == ["item 1", "item 2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD + '{"text": oops}\n' + GOOD, "line 2: not valid JSON: Expecting value (column 10)."),
        (GOOD + '{"text": "a\n' + GOOD, "line 2: not valid JSON: Unterminated string (column 10)."),
        (GOOD + '{"text": "a",\n\n' + GOOD, "line 2: not valid JSON: Expecting property name"),
        (GOOD + '{"text": "a", "events": [\n' + GOOD * 3, "line 2: not valid JSON: Expecting value (column 26)."),
        (GOOD + '{"text": "a"', "line 2: not valid JSON: Expecting ',' delimiter (column 13)."),
        ('[{"text": "a"},\n{"text": oops}]', "line 2: not valid JSON: Expecting value"),
        ('{\n  "id": "a",\n  "text": oops\n}', "line 3: not valid JSON: Expecting value"),
        (GOOD + "[" * 100_000, "line 2: the JSON is nested too deeply."),
        (GOOD + "1" * 5000, "line 2: a number has too many digits."),
        (GOOD + '{"story": "a"}', "line 2: no text column. Looked for text, body,"),
        ('[{"text": "a"}, "b"]', "item 2: expected an object"),
        ('{"text": "é"}\n'.encode() + b'{"text": "\xe9"}\n', "line 2: the text is damaged"),
        ('{\n"text":\n"\ud800c"}'.encode("utf-16", "surrogatepass"), "line 3: the text is damaged"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_a_broken_file_is_reported_with_its_line(content, message):
    with pytest.raises(InputError, match="^" + re.escape(f"a.jsonl, {message}")):
        read("a.jsonl", content)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (pickle.dumps(RECORDS), "a pickle"),
        (gzip.compress(b"text"), "a gzip archive"),
        (b"%PDF-1.7", "a PDF file"),
        (b"\x7fELF" + bytes(60), "binary data"),
        (b"It rained\0", "binary data"),
    ],
    ids=["pickle", "gzip", "pdf", "program", "stray zero"],
)
def test_what_is_not_text_is_refused(content, kind, read_stdin):
    for name in ("a.jsonl", "a.txt"):
        with pytest.raises(InputError, match=f"{name} .*{kind}, not text"):
            read(name, content)
    with pytest.raises(InputError, match=f"stdin .*{kind}"):
        read_stdin(content)


def test_json_lines_are_read_one_at_a_time():
    lines = iter([GOOD, "the rest"])
    assert next(parse_json_records(lines, "a")) == ("a, line 1", {"text": "a"})
    assert list(lines) == ["the rest"]


def test_standard_input_that_is_not_json_is_one_text(read_stdin):
    assert read_stdin(b"[09:54] {disk} full\n") == [{"id": "stdin", "text": "[09:54] {disk} full\n"}]
    assert read_stdin(b"[]\n") == []


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs /dev/fd")
def test_a_pipe_from_process_substitution():
    reader, writer = os.pipe()
    os.write(writer, LINES.encode())
    os.close(writer)
    with os.fdopen(reader):
        assert list(read_documents([f"/dev/fd/{reader}"])) == RECORDS


def test_folders_are_read_in_name_order_without_hidden_files(caplog):
    for name in ("in/b.TXT", "in/a/c.md", "in/.git/d.txt", "in/._b.txt", "in/photo.png"):
        save(name, name)
    assert [document["text"] for document in read_documents("in")] == ["in/a/c.md", "in/b.TXT"]
    assert "passed over 1 files of other kinds, such as photo.png" in caplog.text


def test_an_empty_file_gives_a_warning(caplog):
    assert read("a.jsonl", "") == []
    assert "a.jsonl is empty" in caplog.text


@pytest.mark.parametrize(
    ("path", "message"),
    [("gone.txt", "no such file"), ("in", "holds no files that end in"), ("in/a.pkl", "cannot read .pkl files")],
)
def test_paths_that_cannot_be_read(path, message):
    save("in/a.pkl", "")
    with pytest.raises(InputError, match=f"{path}.* {message}"):
        list(read_documents([path]))


def test_labelled_files_are_read_afresh():
    assert load_labelled(save("a.jsonl", LINES), "test") == RECORDS
    assert load_labelled(save("a.jsonl", LINES.replace("rained", "snowed")), "test")[1]["text"] == "It snowed."


def test_sources_without_labels_are_refused():
    for source, message in [
        (save("a.txt", "It rained."), "unlabelled"),
        (save("a.jsonl", GOOD), "line 1: the document is unlabelled"),
        (save("b.jsonl", "\n"), "holds no documents"),
        ("meci", "neither a file, a folder nor one of the corpora .*meci-en"),
    ]:
        with pytest.raises(InputError, match=message):
            load_labelled(source, "test")


def test_a_json_line_is_one_readable_line_for_any_text():
    record = {"text": "café \ud800 \u2028\x85\n\\ud800"}
    line = json_line(record)
    assert "café" in line and len(line.splitlines()) == 1
    assert json.loads(line.encode()) == record


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(error):
    def pieces():
        yield "new"
        raise error

    with pytest.raises(error):
        write_text(save("a.txt", "old"), pieces())
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("a.txt", "old")]


def test_a_write_makes_folders_and_keeps_line_ends():
    write_text("out/a.txt", ["é\r\n", "b\n"])
    assert Path("out/a.txt").read_bytes() == "é\r\nb\n".encode()


def test_overwriting_keeps_links_and_permissions():
    target = Path(save("private.txt", "old"))
    target.chmod(0o600)
    Path("link.txt").symlink_to(target)
    write_text("link.txt", "new")
    assert (read_text(target), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_overwriting_must_be_asked_for():
    refuse_to_overwrite("a.txt", False)
    refuse_to_overwrite(save("a.txt", ""), True)
    with pytest.raises(InputError, match="already exists"):
        refuse_to_overwrite("a.txt", False)
    with pytest.raises(InputError, match="is a folder"):
        refuse_to_overwrite(".", True)

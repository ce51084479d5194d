import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from datasets import load_dataset
from huggingface_hub import DatasetCard

from hf_eventdiff import InputError, read_documents
from hf_eventdiff.data.corpora import MECI, load_corpus
from hf_eventdiff.data.corpora.incidents import builder
from hf_eventdiff.data.corpora.incidents.upstream import checksum
from hf_eventdiff.data.documents import cuts_words
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.metrics.incidents import common_types

pytestmark = pytest.mark.usefixtures("in_temporary_folder")

TEXT = "Rain fell,\r\nso we left."
FILES = {
    "my logs/a.csv": ('n,one,two\r\n1,x,y\r\n2,"So. Rain fell,\r\nso"," we left."\r\n', [[1, "one"], [1, "two"]]),
    "b.json": (json.dumps({"rows": [{"story": f"So. {TEXT}"}]}), [["rows", 0, "story"]]),
    "c.txt": (f"So. {TEXT} Later.", [[]]),
}
LABELS = {"events": [[5, 9, 0, 9, "rain"], [18, 22, 15, 22, "leaving"]], "relations": [[0, 1, 1]], "same": []}


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A corpus with a passage from each file and a written one in every split. Returns its data folder."""
    labels, data = tmp_path / "labels", tmp_path / "data"
    passages = [{"id": "own", "domain": "written", "text": TEXT, **LABELS, "root": None}]
    for number, (path, (content, cells)) in enumerate(FILES.items()):
        (data / "owner+name" / path).parent.mkdir(parents=True, exist_ok=True)
        (data / "owner+name" / path).write_bytes(content.encode())
        source = {"file": number, "cells": cells, "span": [4, 4 + len(TEXT)], "checksum": checksum(TEXT)}
        passages.append({"id": path, "domain": "marine" if number else "news", **source, **LABELS, "root": 0})
    labels.mkdir()
    (labels / "sources.json").write_text(
        json.dumps([{"repository": "owner/name", "commit": "abc", "paths": [*FILES]}])
    )
    for split in (*builder.SPLITS, "further-train", "further-validation"):
        (labels / f"{split}.jsonl").write_text("".join(json.dumps(passage) + "\n" for passage in passages))
    monkeypatch.setattr(builder, "LABELS", labels)
    monkeypatch.setenv("EVENTDIFF_DATA_DIR", str(data))
    return data


def test_labels_are_joined_with_their_text(tiny):
    written, *fetched = load_labelled("incidents", "test")
    assert [document["text"] for document in fetched] == [TEXT] * 3
    assert (written["root"], written["same"], fetched[0]["root"]) == (None, [], 0)
    assert fetched[0]["events"][1] == {"start": 18, "end": 22, "phrase": {"start": 15, "end": 22}, "type": "leaving"}
    assert fetched[0]["relations"] == [{"cause": 0, "effect": 1, "directed": True, "stated": True}]
    splits = load_corpus("incidents", "unseen-domains")
    assert (splits["train"]["domain"], splits["test"]["domain"]) == (["written", "news"], ["marine"] * 2)


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("c.txt", f"So. {TEXT}".replace("\r", ""), "c.txt: the text of passage c.txt has changed"),
        ("b.json", "{}", "b.json is not the file that was labelled"),
        ("b.json", None, "b.json is missing"),
    ],
)
def test_a_changed_source_is_an_error_even_after_a_good_load(tiny, path, content, message):
    load_corpus("incidents")
    (tiny / "owner+name" / path).unlink()
    if content:
        (tiny / "owner+name" / path).write_bytes(content.encode())
    with pytest.raises(InputError, match=message):
        load_corpus("incidents")


def test_files_are_downloaded_and_a_wrong_one_is_not_kept(tiny, tmp_path, serve, monkeypatch):
    monkeypatch.setenv("EVENTDIFF_CORPUS_MIRROR", f"{serve(tmp_path)}/{tmp_path.name}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("EVENTDIFF_DATA_DIR")
    with pytest.raises(InputError, match=r"Could not download .*/owner/name/raw/abc/my%20logs/a.csv.*DIR/owner\+name"):
        load_corpus("incidents")
    served = shutil.copytree(tiny / "owner+name", tmp_path / tmp_path.name / "owner/name/raw/abc")
    (served / "b.json").write_text("<html>Log in</html>")
    with pytest.raises(InputError, match="not the file that was labelled"):
        load_corpus("incidents")
    shutil.copy(tiny / "owner+name/b.json", served)
    assert load_corpus("incidents")["test"]["text"] == [TEXT] * 4


def test_an_export_has_others_text_only_when_asked(tiny, eventdiff):
    assert eventdiff("export-dataset", "incidents", "-o", "public")[0] == 0
    rows = load_dataset("public", "incidents")["train"]
    assert rows["text"] == [TEXT, None, None, None] and rows[2]["source"]["path"] == "b.json"
    assert DatasetCard.load("public/README.md").data.license == ["apache-2.0"]
    with pytest.raises(InputError, match="row 2 has events but no text.*--with-text"):
        list(read_documents(["public/incidents"]))

    assert eventdiff("export-dataset", "incidents", "--with-text", "-o", "own")[0] == 0
    card = DatasetCard.load("own/README.md")
    assert card.data.license == ["other"] and "Do not publish it" in card.text
    original = load_labelled("incidents", "test")
    exported = read_documents(list(Path("own/incidents").glob("test-*")), labelled=True)
    assert [copy | {"domain": ""} for copy in exported] == [document | {"domain": ""} for document in original]


def test_evaluate_scores_raw_text_without_the_written_passages(tiny, eventdiff, monkeypatch):
    def pipe(inputs):
        for given in inputs:
            assert given == {"text": TEXT}
            events = [{"start": 0, "end": 4, "type": "rain"}, {"start": 18, "end": 22, "type": "exit"}]
            yield given | {"events": events, "relations": [{"cause": 0, "effect": 1}]}

    monkeypatch.setattr("hf_eventdiff.cli.evaluate.load_pipeline", lambda args: pipe)
    code, output, _ = eventdiff("evaluate", "incidents", "-o", "scores.json")
    assert code == 0 and "on 3 passages" in output and output.count("the model gave none") == 3
    scores = json.loads(Path("scores.json").read_text())["raw_text"]
    assert (scores["links"], scores["f1"], scores["type"], scores["root"]) == (3, 1, 0.5, 0)
    assert "evaluate it alone" in eventdiff("evaluate", "incidents", "ctb")[2]


def test_only_the_written_passages_ship_with_text():
    passages = [passage for split in builder.SPLITS for passage in builder.read_labels(split, "all-domains")]
    assert Counter(("text" in passage, passage["domain"] == "written") for passage in passages) == {
        (True, True): 784,
        (False, False): 3529,
    }
    assert {file.commit for file in builder.upstream_files() if file.in_meci} == {MECI.commit}


def test_the_real_corpus(corpora_dir):
    splits = {split: load_labelled("incidents", split, data_dir=corpora_dir) for split in builder.SPLITS}
    counts = [
        [len(documents), *(sum(len(document[field]) for document in documents) for field in ("events", "relations"))]
        for documents in splits.values()
    ]
    assert counts == [[3711, 22532, 15142], [319, 1804, 1206], [283, 1652, 1115]]
    assert len(common_types(splits["train"])) == 1448
    assert not any(cuts_words(document) for documents in splits.values() for document in documents)


def test_the_further_reports_share_no_row_with_a_passage():
    def rows(protocol):
        passages = (one for split in builder.splits_of(protocol) for one in builder.read_labels(split, protocol))
        return [
            (one["file"], next((key for key in one["cells"][0] if isinstance(key, int)), None))
            for one in passages
            if "text" not in one
        ]

    further = rows("further-reports")
    assert len(further) == 1889 + 206 and not set(further) & set(rows("all-domains"))


def test_the_real_further_reports(corpora_dir):
    reports = load_labelled("incidents", "validation", "further-reports", data_dir=corpora_dir)
    assert sum(len(report["relations"]) for report in reports) == 1388
    assert not any(map(cuts_words, reports))

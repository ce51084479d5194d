import json
from pathlib import Path

import pytest
from datasets import load_dataset
from huggingface_hub import DatasetCard
from toy_causality import marked, write_jsonl

from hf_eventdiff import read_documents, read_graphs
from hf_eventdiff.data.corpora import load_corpus
from hf_eventdiff.data.documents import validate_document
from hf_eventdiff.data.graphs import to_record

pytestmark = pytest.mark.usefixtures("in_temporary_folder")

LINKED = marked("The [storm] caused a [flood] in 東京.", [(0, 1)])
MECI_FILE = "Text\tRain fell.\nEvent\tT0\tRain\tEVENT\t0\nEvent\tT1\tfell\tEVENT\t5\nRelation\tT0\tT1\t{}\n"


def test_documents_come_back_as_they_were_with_the_users_own_fields(eventdiff):
    scored = {**LINKED, "id": "b", "relations": [{"cause": 0, "effect": 1, "score": 0.5, "directed": False}]}
    train = [{**LINKED, "id": 7, "source": {"page": 3}}, {"id": "plain", "text": "Nothing happened."}]
    files = write_jsonl(Path("train.jsonl"), train), write_jsonl(Path("test.jsonl"), [scored])
    assert eventdiff("export-dataset", files[0], "--test", files[1], "-o", "out")[0] == 0
    dataset = load_dataset("out", "default")
    assert list(map(validate_document, dataset["train"])) == [{**train[0], "id": "7"}, train[1]]
    assert list(map(validate_document, dataset["test"])) == [scored]
    assert "| `default` | train | 2 | 2 | 1 |" in DatasetCard.load("out/README.md").text
    assert next(read_documents("out", labelled=True))["relations"] == scored["relations"]


def test_an_event_log_is_exported_as_graphs(eventdiff):
    Path("log.csv").write_text("job,activity,time\n1,open,2024-01-01\n1,close,2024-01-02\n2,open,2024-01-03\n")
    assert eventdiff("export-dataset", "log.csv", "--case-column", "job", "-o", "out")[0] == 0
    graphs = list(map(to_record, read_graphs("log.csv", case_column="job")))
    assert load_dataset("out")["train"].to_list() == graphs and graphs[0]["edges"] == [[0, 1]]


def test_each_corpus_is_a_config_with_its_credit(eventdiff):
    for language, kind in {"en": "CauseEffect", "da": "NoRel"}.items():
        for split in ("train", "dev", "test"):
            folder = Path(f"data/meci-dataset/meci-v0.1-public/causal-{language}/{split}")
            folder.mkdir(parents=True)
            (folder / f"{split}.ann.tsvx").write_text(MECI_FILE.format(kind))
    assert (
        eventdiff("export-dataset", "meci-en", "meci-da", "--protocol=listed", "--data-dir=data", "-o", "out")[0] == 0
    )
    for name in ("meci-en", "meci-da"):
        exported, original = load_dataset("out", name), load_corpus(name, "listed", data_dir="data")
        assert list(exported) == ["train", "validation", "test"]
        assert exported["test"].features == original["test"].features
        assert all(exported[split].to_list() == original[split].to_list() for split in original)
    card = DatasetCard.load("out/README.md")
    assert card.data.language == ["en", "da"] and "Lai et al. 2022" in card.text
    assert "| `meci-da` (listed) | test | 1 | 2 | 0 |" in card.text


def test_an_export_is_replaced_only_when_asked_and_is_then_not_served_from_the_cache(eventdiff):
    Path("a.txt").write_text("old")
    eventdiff("export-dataset", "a.txt", "-o", "out")
    Path("a.txt").write_text("new")
    assert "--overwrite" in eventdiff("export-dataset", "a.txt", "-o", "out")[2]
    assert load_dataset("out")["train"][0]["text"] == "old"
    assert eventdiff("export-dataset", "a.txt", "-o", "out", "--overwrite")[0] == 0
    assert load_dataset("out")["train"]["text"] == ["new"]
    assert "would replace input" in eventdiff("export-dataset", "a.txt", "-o", ".", "--overwrite")[2]
    assert Path("a.txt").exists()


@pytest.mark.parametrize(
    ("records", "arguments", "message"),
    [
        ([{"text": "a", "year": 1}, {"text": "b", "year": "x"}], [], "a.jsonl, line 2': the field 'year'"),
        ([{"text": "\ud800"}], [], "a.jsonl, line 1': the field 'text'"),
        ([{"text": "a", "extra": {}}], [], "a.jsonl cannot be written as Parquet"),
        ([{"text": "a", "events": [{"start": 0, "end": 5}]}], [], "a.jsonl, line 1: event 0 is out of range"),
        ([], [], "a.jsonl holds no documents"),
        ([LINKED], ["--fold", "1"], "--fold is for corpora"),
        ([LINKED], ["esl"], "not both"),
        ([LINKED], ["meci"], "meci is neither a file"),
    ],
)
def test_bad_input_is_named_and_leaves_no_folder(records, arguments, message, eventdiff):
    Path("a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    code, _, error = eventdiff("export-dataset", "a.jsonl", *arguments, "-o", "out")
    assert code == 1 and message in error
    assert list(Path().iterdir()) == [Path("a.jsonl")]

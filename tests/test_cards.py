import doctest
import json
import re
import runpy
import shutil
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from test_checkpoint_formats import CHECKPOINTS
from toy_graphs import toy_graphs

from hf_eventdiff import induce_schema, metrics
from hf_eventdiff.hub.model_cards import bundled_card, model_card, write_model_card
from hf_eventdiff.hub.publishing import write_repository

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "recipes/results"
CAUSALITY_MODEL = CHECKPOINTS / "v1/diffuseci"


@pytest.fixture
def run():
    """The results of a real causality run."""
    return json.loads((RESULTS / "causality-en-training.json").read_text())


def indexed(card):
    return {(result.dataset_split, result.metric_name): result.metric_value for result in card.data.eval_results}


def run_example(card, folder=None):
    names = {}
    exec(re.search("```python\n(.*?)```", card, re.DOTALL)[1].replace("your-name/your-model", str(folder)), names)
    return names


def test_the_committed_cards_are_what_the_templates_and_results_give():
    script = runpy.run_path(str(ROOT / "hub_cards/build.py"))
    for path, text in script["cards"]().items():
        assert path.read_text("utf-8") == text, "run python hub_cards/build.py"
    assert all(link.resolve() == card for link, card in script["links"]().items())


def test_a_bundled_cards_example_runs_as_it_stands():
    assert run_example((ROOT / "hub_cards/schema-ied.md").read_text("utf-8"))["suggestions"]


def test_a_bundled_cards_figures_follow_the_result_file(tmp_path):
    folder = shutil.copytree(RESULTS, tmp_path / "results")
    results = json.loads((folder / "causality-en.json").read_text())
    results["meci_all_pairs"]["given_events"]["f1"] = 0.9876
    results["meci_all_pairs"]["same_sentence_rule"]["f1"] = 0.0123
    (folder / "causality-en.json").write_text(json.dumps(results))
    card = ModelCard(bundled_card("causality-en", folder))
    assert "| 98.8 |" in card.text and "| 1.2 |" in card.text
    values = [result.metric_value for result in card.data.eval_results]
    assert 0.9876 in values and 0.0123 not in values  # A baseline's score is not the model's.


def test_schema_training_writes_a_card_whose_example_runs(tmp_path):
    options = {"model": {"hidden_size": 8, "num_layers": 1}, "num_candidates": 8, "min_events": 1, "use_cpu": True}
    induce_schema(toy_graphs(10), model_dir=tmp_path, max_steps=1, **options)
    card, results = ModelCard.load(tmp_path / "README.md"), json.loads((tmp_path / "results.json").read_text())
    assert indexed(card)["validation", "Type F1"] == round(results["validation"]["type_f1"], 4)
    assert "Graphs: 8 for training, 2 for validation." in card.text
    assert run_example(card.text, tmp_path)["suggestions"]


def test_a_causality_card_credits_corpora_and_its_example_runs(run):
    run["recipe"] |= {"train": ["ctb"], "validation": ["ctb"], "fold": 3}
    card = ModelCard(model_card(CAUSALITY_MODEL, run))
    assert "Mirza et al. 2014" in card.text and "TimeBank news text" in card.text
    assert {result.dataset_config for result in card.data.eval_results} == {"intra, fold 3"}
    assert indexed(card)["validation", "F1, raw text"] == round(run["validation"]["raw_text"]["f1"], 4)
    assert card.data.license is None
    assert run_example(card.text, CAUSALITY_MODEL)["result"]["events"]


@pytest.mark.parametrize("name", ["<img src=x>", "a`` [b](c) `", "a\n\n# b\n```\n*c*", "{{ 7 * 7 }} | 地震"])
def test_users_names_stay_text_and_their_folders_stay_private(name, run):
    run["recipe"] |= {"train": [f"/home/secret/{name}"], "validation": [], "model": {"note": name}}
    run["recipe"] |= {"start_from": f"C:\\secret\\{name}"}
    run["recipe"]["first_stage"] = {"train": [f"/home/secret/{name}"], "start_from": "/home/secret/base"}
    text = model_card(CAUSALITY_MODEL, run)
    assert "secret" not in text
    blocks = MarkdownIt().parse(ModelCard(text).text)
    tokens = [*blocks, *(token for block in blocks for token in block.children or ())]
    assert [token.content for token in tokens if token.type == "code_inline"].count(" ".join(name.split())) == 2
    assert [token.type for token in tokens].count("fence") == 2
    assert not {token.type for token in tokens} & {"html_inline", "html_block", "link_open", "em_open"}


def test_training_leaves_a_readme_that_is_there(run, tmp_path):
    folder = shutil.copytree(CAUSALITY_MODEL, tmp_path / "model")
    (folder / "README.md").write_text("mine")
    write_model_card(folder, run)
    assert (folder / "README.md").read_text() == "mine"


@pytest.mark.parametrize("model", ["run", "run/adapter"])
def test_publishing_writes_the_card_of_a_run_that_has_none(model, run, tmp_path):
    shutil.copytree(CAUSALITY_MODEL, tmp_path / "run")
    config = shutil.copytree(CHECKPOINTS / "v1/diffuseci-adapter", tmp_path / "run/adapter") / "config.json"
    config.write_text(config.read_text().replace('"encoder"', '"your-name/encoder"'))
    (tmp_path / "run/results.json").write_text(json.dumps(run))
    write_repository(tmp_path / model, tmp_path / "out")
    card = ModelCard.load(tmp_path / "out/README.md")
    assert indexed(card)["validation", "F1, events given"] == round(run["validation"]["given_events"]["f1"], 4)
    assert card.data.base_model == ("your-name/encoder" if model == "run/adapter" else None)


@pytest.mark.parametrize("name", [name for name in metrics.__all__ if name[0].isupper()])
def test_evaluate_loads_each_metric_and_its_card_shows_real_output(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    card = Path("hub_cards/metrics", re.sub("(?<=.)([A-Z])", r"_\1", name).lower(), "README.md")
    examples = doctest.DocTestParser().get_doctest(card.read_text("utf-8").replace("```", "\n"), {}, name, None, 0)
    assert not doctest.DocTestRunner().run(examples, clear_globs=False).failed
    assert type(examples.globs["metric"]) is getattr(metrics, name)

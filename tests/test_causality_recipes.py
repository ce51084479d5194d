"""The scripts behind the causality tables, on a tiny encoder."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from toy_causality import SMALL_HEADS, marked, toy_documents, toy_recipe, write_jsonl

from hf_eventdiff import DiffusECIConfig, DiffusECIForEventCausality, InputError
from hf_eventdiff.metrics.causality import calibration_bins, calibration_error
from hf_eventdiff.pipelines import EventCausalityPipeline
from hf_eventdiff.pipelines.evaluation import predict
from hf_eventdiff.training.causality import CausalityRecipe, fit_causality, train_causality
from hf_eventdiff.training.loop import make_accelerator


def test_calibration_error_is_the_gap_between_score_and_precision():
    gold = marked("[a] [b] [c] [d]", [(0, 1)])
    scores = {(0, 1): 0.85, (0, 2): 0.85, (1, 2): 0.2, (2, 3): 0.05}
    found = {**gold, "relations": [{"cause": a, "effect": b, "score": score} for (a, b), score in scores.items()]}
    bins = calibration_bins([found], [gold])
    assert calibration_error(bins) == pytest.approx((2 * (0.85 - 0.5) + 0.2) / 3) == calibration_error(bins, bins)


def test_the_interval_holds_the_score_and_narrows_with_more_documents(script):
    gold = marked("[a] [b]", [(0, 1)])
    predictions = [gold, {**gold, "relations": []}]
    few, many = (script("comparison").f1_interval(predictions * n, [gold] * 2 * n) for n in (5, 50))
    assert few[0] < many[0] < 2 / 3 < many[1] < few[1]


def test_with_few_links_the_threshold_reports_as_many_as_there_are(script):
    gold = marked("[a] [b] [c]", [(0, 1), (1, 2)])
    scores = {(0, 1): 0.9, (0, 2): 0.6, (1, 2): 0.2}
    found = {**gold, "relations": [{"cause": a, "effect": b, "score": score} for (a, b), score in scores.items()]}
    fit = script("comparison").fit_thresholds
    assert fit({"model": [found]}, [gold]) == {"model": 0.6}
    assert fit({"model": [found] * 50}, [gold] * 50)["model"] <= 0.2
    assert fit({"model": [found]}, [gold | {"pairs": [[0, 1], [2, 1]]}], listed=True) == {"model": 0.2}


def listed_documents():
    """Only the links are listed, so any ranking is perfect on the listed rows, and not on all pairs."""
    documents = toy_documents(6, 2)
    return [one | {"pairs": [[link["cause"], link["effect"]] for link in one["relations"]]} for one in documents]


@pytest.mark.parametrize("preset", ["plain", "paper"])
def test_training_validates_on_the_listed_rows(tiny_encoder, tmp_path, preset):
    settings = SMALL_HEADS | {"num_inference_steps": 1, "window_overlap": 12}
    recipe = toy_recipe(tiny_encoder, tmp_path, preset=preset, model=settings, max_steps=1, test=[])
    write_jsonl(tmp_path / "validation.jsonl", listed_documents())
    assert train_causality(recipe)["training"]["best"]["average_precision"] == 1


def test_the_paper_preset_reads_only_the_listed_rows_and_gives_them_the_same_scores(tiny_encoder):
    model = DiffusECIForEventCausality.from_encoder(tiny_encoder, preset="paper", **SMALL_HEADS).eval()
    pipe = EventCausalityPipeline(model, threshold=0.0, num_inference_steps=2)
    document = marked("The [storm] caused a [flood] and a [leak].", [(0, 2)])
    whole, listed, none = predict(pipe, [document, document | {"pairs": [[2, 0]]}, document | {"pairs": []}])
    scores = [{(link["cause"], link["effect"]): link["score"] for link in one["relations"]} for one in (whole, listed)]
    assert len(scores[0]) == 3 and scores[1] == {(0, 2): pytest.approx(scores[0][0, 2], abs=1e-4)}
    assert not none["relations"]
    assert len(pipe(document | {"pairs": [[2, 0]]})["relations"]) == 3


def test_the_papers_meci_recipe_loads_listed_rows_for_every_role(monkeypatch):
    asked = []
    monkeypatch.setattr("hf_eventdiff.training.causality.load_labelled", lambda *args: asked.append(args[1:3]) or [])
    recipe = CausalityRecipe.from_file(Path(__file__).parents[1] / "recipes/configs/causality-paper-meci.yaml")
    for role in ("train", "validation", "test"):
        recipe.load(role)
    assert asked == [("train", "listed"), ("validation", "listed"), ("test", "listed")]


def test_meci_thresholds_for_listed_rows_come_from_listed_validation_rows(script, tiny_encoder, monkeypatch):
    module, fitted_on = script("evaluate_meci"), []

    def load(corpus, split, protocol=None):
        documents = listed_documents() if protocol == "listed" else toy_documents(6, 2)
        return [document | {"id": split} for document in documents]

    def fit(predictions, references, listed):
        fitted_on.extend(references)
        return dict.fromkeys(predictions, 0.125)

    monkeypatch.setattr(module, "load_labelled", load)
    monkeypatch.setattr(module, "fit_thresholds", fit)
    model = DiffusECIForEventCausality.from_encoder(tiny_encoder, preset="plain", **SMALL_HEADS).eval()
    results = module.score_language(EventCausalityPipeline(model), "en", "test")
    assert fitted_on == load("meci-en", "validation", "listed")
    assert results["listed"]["given_events"]["threshold"] == 0.125


def test_cross_validation_resumes_by_fold_and_refuses_other_settings(script, tiny_encoder, tmp_path, monkeypatch):
    module, file = script("cross_validate"), tmp_path / "scores.json"
    recipe = toy_recipe(tiny_encoder, tmp_path, max_steps=2, freeze_encoder=True, cache_dir=tmp_path / "cache")
    monkeypatch.setattr(module, "count_folds", lambda _: 1)
    module.cross_validate(recipe, file)
    first = json.loads(file.read_text())["folds"][0]
    assert first["test"]["given_events"]["gold"] == sum(len(one["relations"]) for one in toy_documents(20, 3))
    assert set(first["test"]) == {"given_events", "several_samples", "no_denoiser", "same_sentence_rule"}

    monkeypatch.setattr(module, "count_folds", lambda _: 2)
    monkeypatch.setattr(module, "run_fold", lambda fold, num_models: first | {"fold": fold.fold})
    module.cross_validate(recipe, file)
    assert json.loads(file.read_text())["folds"] == [first, first | {"fold": 1}]
    with pytest.raises(InputError, match="differs in seed"):
        module.cross_validate(replace(recipe, seed=1), file)
    with pytest.raises(InputError, match="differs in num_models"):
        module.cross_validate(recipe, file, num_models=2)


def test_several_models_give_the_mean_score_in_the_stronger_direction(script):
    def model(*links):
        return [marked("[a] [b] [c]") | {"relations": [{"cause": a, "effect": b, "score": p} for a, b, p in links]}]

    models = [model((0, 1, 0.75), (1, 2, 0.75)), model((1, 0, 0.5)), model((1, 0, 0.625))]
    assert script("comparison").averaged(models) == model((1, 0, 0.625), (1, 2, 0.25))


def test_a_fold_of_two_models_averages_their_thresholds(script, tiny_encoder, tmp_path):
    fold = script("cross_validate").run_fold(toy_recipe(tiny_encoder, tmp_path, max_steps=3, validation=[]), 2)
    first, second = (model["test"] for model in fold["models"])
    assert first["average_precision"] != second["average_precision"]
    assert fold["test"]["given_events"]["threshold"] == pytest.approx((first["threshold"] + second["threshold"]) / 2)


def test_thresholds_come_from_validation_whatever_the_test_labels_are(script, tiny_encoder, tmp_path):
    recipe = toy_recipe(tiny_encoder, tmp_path, max_steps=5)
    scores = [
        script("cross_validate").run_fold(replace(recipe, test=test, output_dir=tmp_path / name))["test"][
            "given_events"
        ]
        for name, test in {"one": recipe.test, "other": recipe.train}.items()
    ]
    assert scores[0]["gold"] != scores[1]["gold"] and scores[0]["threshold"] == scores[1]["threshold"]


def test_calibration_data_sets_the_threshold_and_may_join_a_stopped_run(tiny_encoder, tmp_path, monkeypatch):
    def by_count(predictions, references, language):
        return {"threshold": len(references) / 100, "average_precision": 1.0}

    monkeypatch.setattr("hf_eventdiff.training.causality.fit_threshold", by_count)
    plain = toy_recipe(tiny_encoder, tmp_path, max_steps=2, test=[])
    calibrated = replace(plain, calibration=[write_jsonl(tmp_path / "seven.jsonl", toy_documents(7, 9))])
    first, second = (fit_causality(recipe, make_accelerator(recipe)).results for recipe in (plain, calibrated))
    assert (first["threshold"], second["threshold"]) == (0.2, 0.07) and first["training"] == second["training"]


@pytest.mark.parametrize("name", ["masked", "gaussian"])
def test_each_graph_design_learns_that_a_known_pair_settles_its_rival(script, monkeypatch, name):
    module = script("compare_graph_designs")
    monkeypatch.setattr(module, "TRAINING_STEPS", 80)
    torch.manual_seed(0)
    events, logits = torch.tensor([[0, 2], [1, 2]]), torch.tensor([[0.0, 0.0, -9.0]] * 2)
    zeros, labels = torch.zeros(2), torch.tensor([[0, 1], [1, 0]] * 8)
    riddles = [module.Pairs(events, zeros.long(), torch.zeros(2, 4), logits, zeros, row, zeros == 0) for row in labels]
    design = module.fit(module.DESIGNS[name](DiffusECIConfig(pair_size=4, graph_layers=1)), riddles)
    pairs = module.batched(riddles)
    first_is_shown = torch.tensor([[True, True], [False, False]] * len(riddles))
    for steps in (1, 4):
        assert torch.equal(module.links_found(design, pairs, first_is_shown, steps), pairs.links)


def test_folds_that_run_at_once_give_the_same_scores_in_order(script, tiny_encoder, tmp_path):
    def scores(name, num_workers):
        recipe = toy_recipe(tiny_encoder, tmp_path, max_steps=3)
        recipes = [replace(recipe, seed=seed, output_dir=tmp_path / f"{name}-{seed}") for seed in (0, 1)]
        return [fold["test"] for fold in script("cross_validate").run_folds(recipes, 1, num_workers)]

    in_turn = scores("in-turn", 1)
    assert scores("at-once", 2) == in_turn and in_turn[0] != in_turn[1]


def test_a_given_threshold_lets_every_document_train(script, tiny_encoder, tmp_path):
    plain = toy_recipe(tiny_encoder, tmp_path, max_steps=150, ema_decay=0.9, eval_steps=1000)
    given = replace(plain, model=plain.model | {"threshold": 0.31})
    whole = replace(given, validation=[], held_out_share=0, output_dir=tmp_path / "whole")
    validated, results = train_causality(given), train_causality(whole)
    assert results["documents"]["train"] == 100 and results["training"]["best"] is None
    assert validated["threshold"] == DiffusECIConfig.from_pretrained(whole.output_dir).threshold == 0.31
    assert results["test"]["given_events"]["f1"] > 0.9
    # The average of the last weights, as after a validation at the last step.
    first, second = (Path(recipe.output_dir, "model.safetensors").read_bytes() for recipe in (given, whole))
    assert first == second
    assert "Validation data chose" not in (tmp_path / "whole" / "README.md").read_text()
    assert script("cross_validate").run_fold(whole)["test"]["no_denoiser"]["threshold"] == 0.31


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"held_out_share": 0}, "no data is left to fit a threshold on"),
        ({"calibration": ["more.jsonl"], "model": {"threshold": 0.3}}, "Leave out one of the two"),
    ],
)
def test_the_threshold_needs_exactly_one_source(settings, message):
    with pytest.raises(InputError, match=message):
        CausalityRecipe(output_dir="model", train=["mine.jsonl"], **settings)

"""The scripts behind the causality tables, on a tiny encoder."""

import json
from dataclasses import replace

import pytest
from toy_causality import marked, toy_documents, toy_recipe

from hf_eventdiff import InputError
from hf_eventdiff.metrics.causality import calibration_bins, calibration_error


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


def test_cross_validation_resumes_by_fold_and_refuses_other_settings(script, tiny_encoder, tmp_path, monkeypatch):
    module, file = script("cross_validate"), tmp_path / "scores.json"
    recipe = toy_recipe(tiny_encoder, tmp_path, max_steps=2, freeze_encoder=True, cache_dir=tmp_path / "cache")
    monkeypatch.setattr(module, "count_folds", lambda _: 1)
    module.cross_validate(recipe, file)
    first = json.loads(file.read_text())["folds"][0]
    assert first["test"]["given_events"]["gold"] == sum(len(one["relations"]) for one in toy_documents(20, 3))
    assert set(first["test"]) == {"given_events", "several_samples", "no_denoiser", "same_sentence_rule"}

    monkeypatch.setattr(module, "count_folds", lambda _: 2)
    monkeypatch.setattr(module, "run_fold", lambda fold, _: first | {"fold": fold.fold})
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

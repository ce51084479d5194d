"""The bundled model of five languages, from raw text."""

import json
from pathlib import Path

import pytest
from test_causality_pipeline import links
from transformers import pipeline

import hf_eventdiff
from hf_eventdiff.data.sentences import split_sentences
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.metrics import score_causality
from hf_eventdiff.pipelines.evaluation import predict

FOLDER = Path(hf_eventdiff.pretrained("causality-multilingual"))
# Two model-written sentences, and a word of the cause and of the effect that the second states.
TEXTS = {
    "en": ("The town is small. The earthquake caused a fire.", "earthquake", "fire"),
    "da": ("Byen er lille. Toget blev aflyst på grund af stormen.", "stormen", "aflyst"),
    "es": ("El pueblo es pequeño. El terremoto provocó un incendio.", "terremoto", "incendio"),
    "tr": ("Kasaba küçüktür. Deprem sonucunda 20 kişi öldü.", "Deprem", "öldü"),
    "ur": ("قصبہ چھوٹا ہے۔ زلزلے کی وجہ سے 20 افراد ہلاک ہو گئے۔", "زلزلے", "ہلاک"),
}


@pytest.fixture(scope="module")
def multilingual():
    return pipeline("event-causality", model=str(FOLDER))


def test_the_bundle_is_small_and_pins_its_encoder():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) <= 15_000_000
    assert len(json.loads((FOLDER / "config.json").read_text())["encoder_revision"]) == 40


@pytest.mark.parametrize("language", TEXTS)
def test_a_stated_link_is_found_with_the_language_named_or_not(multilingual, language):
    text, cause, effect = TEXTS[language]
    for code in (language, multilingual.language):
        assert len(split_sentences(text, code)) == 2
        assert any(cause in first and effect in second for first, second in links(multilingual(text, language=code)))


def test_a_result_says_that_its_model_is_not_the_english_one(multilingual, english):
    result = multilingual(TEXTS["da"][0], language="da")
    assert result["model_language"] == "mul" and "model_language" not in english(result)


def test_the_reported_scores_are_this_models(multilingual, corpora_dir):
    results = json.loads((Path(__file__).parents[1] / "recipes/results/meci-causality-multilingual.json").read_text())
    documents = load_labelled("meci-ur", "test")
    measured = score_causality(predict(multilingual, documents), documents)["f1"]
    assert measured == pytest.approx(results["languages"]["ur"]["all-pairs"]["given_events"]["f1"], abs=0.01)

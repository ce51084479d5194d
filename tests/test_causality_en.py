"""The bundled English model, on the text that users bring."""

import doctest
import json
from pathlib import Path

import pytest
from test_causality_pipeline import assert_same, links

import hf_eventdiff
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.pipelines.evaluation import evaluate_causality

ROOT = Path(__file__).parents[1]
FILLER = (
    "The library opens at nine. Its reading room has tall windows and oak tables. Most visitors are students from "
    "the college across the river. A cafe on the ground floor sells tea and sandwiches. "
)


def test_the_bundle_is_small_and_pins_its_encoder():
    folder = Path(hf_eventdiff.pretrained("causality-en"))
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 15_000_000
    assert len(json.loads((folder / "config.json").read_text())["encoder_revision"]) == 40
    with pytest.raises(hf_eventdiff.InputError, match="causality-en"):
        hf_eventdiff.pretrained("english")


@pytest.mark.parametrize(
    "text",
    ["The storm caused a flood.", "The flood was caused by the storm.", "There was a flood due to the storm."],
)
def test_one_link_from_cause_to_effect_in_any_wording(english, text):
    found = links(english(text))
    assert found.count(("storm", "flood")) == 1 and ("flood", "storm") not in found


def test_a_link_after_5000_words_is_found(english):
    assert ("explosion", "fire") in links(english(FILLER * 145 + "The explosion caused a fire."))


def test_a_link_at_the_end_of_a_sentence_longer_than_the_window_is_found(english):
    text = FILLER.lower().replace(".", ",") * 16 + "and the road was closed because of a landslide."
    assert ("landslide", "closed") in links(english(text))


def test_a_repeated_word_gives_two_events(english):
    events = english("The fire spread, and a second fire closed the road.")["events"]
    assert [event["start"] for event in events if event["text"] == "fire"] == [4, 30]


@pytest.mark.parametrize(
    "before",
    [
        "🌊👨‍👩‍👧 ",
        "Cafe\u0301: ",
        "\u200b\u200b",
        "\u00a0\u00a0",
        "News\r\n\r\n",
        "İstanbul’da ığdır. ",
        "زلزلہ آیا۔ ",
        "\ud83d ",
    ],
    ids=ascii,
)
def test_offsets_hold_after_unusual_characters(english, before):
    text = f"{before}The\u00a0storm\u200b caused a\r\nflood."
    result = english(text)
    assert ("storm", "flood") in links(result)
    assert all(
        text[event["start"] : event["end"]] == event["text"] == event["text"].strip() for event in result["events"]
    )


def test_an_event_of_several_words(english):
    assert "shut down" in [event["text"] for event in english("The plant was shut down after the leak.")["events"]]


def test_batch_mates_do_not_matter(english):
    texts = [FILLER * 8 + "A gas leak led to an explosion.", "The storm caused a flood."]
    for together, text in zip(english(texts), texts, strict=True):
        assert_same(together, english(text))


@pytest.mark.parametrize("page", ["README.md", "docs/extraction.md", "docs/schemas.md", "docs/fine-tuning.md"])
def test_examples_print_what_the_docs_show(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / page).read_text("utf-8").replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(examples)
    assert result.attempted and not result.failed


def test_the_reported_scores_are_this_models(english, corpora_dir):
    reported = json.loads((ROOT / "recipes/results/causality-en.json").read_text())["meci_test_all_pairs"]
    measured = evaluate_causality(english, load_labelled("meci-en", "test"))
    bars = {("given_events", "f1"): 0.44, ("given_events", "directed_f1"): 0.39, ("raw_text", "directed_f1"): 0.29}
    for (setting, score), bar in bars.items():
        assert bar <= measured[setting][score] == pytest.approx(reported[setting][score], abs=0.005)


def test_plain_links_are_found_and_unrelated_texts_are_left_alone(english, script):
    score_sentences = script("evaluate_causality_en").score_sentences
    counts = score_sentences(english, ROOT / "recipes/data/sentences_check.jsonl")
    right, stated = (sum(row[name] for row in counts.values()) for name in ("right_direction", "stated_links"))
    assert (
        right / stated >= 3 / 4 and counts["unrelated"]["texts_given_a_link"] / counts["unrelated"]["texts"] <= 1 / 4
    )

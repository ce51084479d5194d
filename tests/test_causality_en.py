"""The bundled English model, on the text that users bring."""

import doctest
import json
import textwrap
from pathlib import Path

import pytest
from test_causality_pipeline import assert_same, links

import hf_eventdiff
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.metrics import score_incidents
from hf_eventdiff.pipelines.evaluation import predict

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


@pytest.mark.xfail(reason='the first is read as "fire spread", whose head is "spread"')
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


@pytest.mark.parametrize(
    "text, words",
    [("A fire broke out in the kitchen.", "broke out"), ("The plant was shut down after the leak.", "shut down")],
)
def test_an_event_of_several_words(english, text, words):
    assert any(words in event["phrase"]["text"] for event in english(text)["events"])


@pytest.mark.parametrize(
    "text",
    [
        "The storm caused a flood. Trains were cancelled due to a landslide.",
        pytest.param(
            (ROOT / "examples/storm.txt").read_text("utf-8"),
            marks=pytest.mark.xfail(reason="it infers that the flooding caused it, which the text does not say"),
        ),
    ],
    ids=["README", "demo"],
)
def test_the_examples_give_a_landslide_no_cause(english, text):
    assert [cause for cause, effect in links(english(text)) if effect == "landslide"] == []


def test_an_omission_reads_as_one(english):
    result = english("Nobody had lubricated the bearing, so it seized.")
    assert links(result) == [("lubricated", "seized")]
    assert result["events"][result["root"]]["phrase"]["text"].startswith("Nobody had lubricated")


def test_capitals_wrapping_and_split_words_read_as_the_clean_text_does(english):
    text = "Corrosion had weakened the handrail, which gave way when a painter leaned on it. She fell and was injured."
    wrapped = "\r\n".join(textwrap.wrap(text, 40))
    typed = wrapped.replace("handrail", "hand-\r\nrail").replace("injured", "in-\njured")
    clean, messy = english([text, typed.upper()])
    assert len(clean["relations"]) >= 3 and messy["root"] == clean["root"]
    assert messy["relations"] == [pytest.approx(link, abs=1e-4) for link in clean["relations"]]
    assert messy["events"][-1]["text"] == "IN-\nJURED"


def test_only_the_story_of_a_whole_report_is_linked(english):
    report = (
        "BOILER HOUSE REVIEW\n\nContents\n1. Damage .... 2\n2. Failure analysis .... 3\n3. Repairs .... 5\n\n"
        "Timeline\n06:00 Shift began\n06:30 Deliveries arrived\n07:00 Staff briefing held\n\n"
        "Findings\nA blocked flue let fumes build up, and two fitters became ill.\n\n"
        "Recommendations\n- Sweep the flue yearly to avoid a blockage.\n- Fit a detector so that leaks "
        "trigger an alarm."
    )
    result = english(report)
    assert links(result) == [("blocked", "build"), ("build", "ill")]
    assert result["events"][result["root"]]["text"] == "blocked"


def test_links_and_mentions_cross_windows(english):
    text = FILLER * 7 + "At noon a water main burst under the street. " + "The flood from the burst closed the road."
    filled = len(english.preprocess(text).input_ids)
    text = "Now, " * ((english.model.config.window_size + 4 - filled) // 2) + text
    tokens = english.preprocess(text)
    assert english.collator.document_inputs([tokens])["tokens"][-12:, 0].unique().tolist() == [0, 1]
    result = english(text)
    assert [[result["events"][index]["text"] for index in group] for group in result["same"]] == [["burst", "burst"]]
    assert ("burst", "flood") in links(result)


def test_batch_mates_do_not_matter(english):
    texts = [FILLER * 8 + "A gas leak led to an explosion.", "The storm caused a flood."]
    for together, text in zip(english(texts), texts, strict=True):
        assert_same(together, english(text))


@pytest.mark.parametrize("page", ["README.md", "docs/extraction.md", "docs/schemas.md"])
def test_examples_print_what_the_docs_show(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / page).read_text("utf-8").replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(examples)
    assert result.attempted and not result.failed


def test_the_reported_scores_are_this_models(english, corpora_dir):
    reported = json.loads((ROOT / "recipes/results/causality-en.json").read_text())["domains"]
    passages = load_labelled("incidents", "test")
    for domain in ("aviation", "railway", "news"):
        some = [passage for passage in passages if passage["domain"] == domain]
        measured = score_incidents(predict(english, some, raw_text=True), some)
        assert measured == pytest.approx({name: reported[domain][name] for name in measured}, abs=0.03)

"""Blocks, capitals, wrapped lines and split words."""

import random
import textwrap

import pytest
from transformers import AutoTokenizer

from hf_eventdiff.data.layout import split_blocks
from hf_eventdiff.data.sentences import split_sentences
from hf_eventdiff.data.words import normal_form, split_compounds
from hf_eventdiff.models.diffuseci.tokenization import document_windows, tokenize_document

PROSE = (
    "At 04:10 the high-pressure pump in Building 7 wasn't running. The operator's log shows that Unit 2 had tripped "
    "twice, and that corrosion had weakened the coupling. Repairs took 3.5 days, and Friday's delivery was cancelled."
)


@pytest.fixture(scope="module")
def tokenize(tiny_encoder):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    return lambda text: tokenize_document({"text": text}, tokenizer, "en", normalize=True)


def blocks(text):
    return [text[start:end] for start, end in split_blocks(text)]


@pytest.mark.parametrize(
    "parts",
    [
        ["## Findings", "the valve stuck"],
        ["Findings", "The relief valve on the second boiler had stuck in its seat."],
        ["Findings", "--------", "It stuck."],
        ["Two things failed:", "- the valve, which had not been tested\n  since the spring", "- the gauge"],
        ["09:10 alarm raised by the night porter", "09:12 pump stopped by the duty fitter", "09:40 all clear"],
        ["1. Summary ..... 2", "2.1 Damage ..... 3"],
        ["| cause | effect |", "| leak | fire |"],
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_headings_items_and_entries_are_blocks(parts, line_end):
    parts = [part.replace("\n", line_end) for part in parts]
    assert blocks(line_end.join(parts)) == parts


@pytest.mark.parametrize("width", range(30, 100, 3))
def test_wrapping_and_capitals_change_no_token(tokenize, width):
    clean = tokenize(f"{PROSE}\n\n{PROSE}")
    wrapped = "\r\n\r\n".join(["\r\n".join(textwrap.wrap(PROSE, width))] * 2)
    for text in (wrapped, wrapped.upper()):
        tokens = tokenize(text)
        assert (tokens.input_ids, tokens.sentence_starts) == (clean.input_ids, clean.sentence_starts)
        assert len(tokens.block_starts) == 1


@pytest.mark.parametrize(
    "text, form",
    [
        ("cor-\nrosion", "corrosion"),
        ("COR- \r\n  ROSION", "corrosion"),
        ("over-\nflow", "overflow"),
        ("cor\u00ad\nrosion", "corrosion"),
        ("high-\npressure", "high-pressure"),
        ("re\u2011lit", "re-lit"),
    ],
)
def test_a_word_with_a_hyphen_is_one_word(text, form):
    assert split_compounds(text, 0, len(text)) == [(0, len(text))]
    assert normal_form(text) == form


def test_blocks_and_words_cover_any_text_in_order(tokenize):
    rng = random.Random(0)
    pieces = [
        "a",
        "Leak",
        "-",
        "- ",
        "# ",
        "1. ",
        "09:10",
        ".",
        " ",
        "\n",
        "\r\n",
        "\n\n",
        "\u2029",
        "\t",
        "é",
        '"',
        "\f",
    ]
    for _ in range(400):
        text = "".join(rng.choices(pieces, k=rng.randrange(25)))
        for spans in (split_blocks(text), tokenize(text).words):
            offsets = [offset for span in spans for offset in span]
            assert offsets == sorted(offsets) and all(start < end for start, end in spans), repr(text)
            assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())


def test_a_window_ends_with_a_paragraph_unless_that_leaves_it_half_empty():
    sentences = list(range(0, 31, 2))
    assert document_windows(sentences, 10, 2, [8])[0] == (0, 0, 8)
    assert document_windows(sentences, 10, 2, [4])[0] == (0, 0, 10)


def test_inches_are_not_quotation_marks():
    assert len(split_sentences('A 2" hose split. Oil spread. A 3" hose was fitted.')) == 3
    assert len(split_sentences('The sign read "Stop. Use gate 3" in red. A 2" bolt held it.')) == 2


@pytest.mark.parametrize("language", ["es-AR", "es_ES", "ES"])
def test_a_language_may_have_a_region_or_capitals(language):
    text = "Llegó la Sra. de la casa con la Dra. Jefa. Llovía."
    assert split_sentences(text, language) == split_sentences(text, "es") != split_sentences(text, "en")

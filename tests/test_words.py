import random
import textwrap
import unicodedata

import pytest

from hf_eventdiff.data.sentences import sentence_indices, sentences_of, split_sentences
from hf_eventdiff.data.words import covering_words, plain_form, split_words, words_between

PIECES = [
    *[
        "storm",
        "The",
        "didn't",
        "it’s",
        "3.5",
        "Dr.",
        "1.",
        "-",
        ".",
        "?",
        '"',
        "(",
        ")",
        "<mask>",
        "İşte",
        "سیلاب",
        "۔",
    ],
    *["洪水", "。", "e\u0301", "\u0301", "👩\u200d🔬", "ﬁ", "\u200b", "\u00ad", "\ufeff", "\ud800", "\0"],
    *[" ", " ", " ", "  ", "\t", "\n", "\r\n", "\r", "\n\n", "\u00a0", "\u2028", "\u2029", "\x1c"],
]
PARAGRAPHS = [
    ["Outage at the plant"],
    ["The U.S. plant failed at 3.5 bar, i.e. too early.", '"It was bad. Very bad," they said.', "Why?"],
    ["It held tank No. 5 and others (all full).", "The road closed!"],
]


def random_texts():
    generator = random.Random(0)
    return ["".join(generator.choices(PIECES, k=generator.randrange(40))) for _ in range(1000)]


def words(text, *limits):
    return [text[start:end] for start, end in split_words(text, *limits)]


def sentences(text, language="en"):
    return [" ".join(text[start:end].split()) for start, end in split_sentences(text, language)]


def left_out(text, spans):
    """The characters outside the spans, which must be in order, apart and free of blanks at their edges."""
    rest, position = "", 0
    for start, end in spans:
        assert position <= start < end <= len(text), ascii(text)
        assert text[start:end] == text[start:end].strip(), ascii(text)
        rest, position = rest + text[position:start], end
    return rest + text[position:]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The pilot's plane didn't land.", "The pilot 's plane did n't land ."),
        ("They’re sure it won’t.", "They ’re sure it wo n’t ."),
        ("At 09:54, 1,000 lost $3.5 (a flare-up).", "At 09:54 , 1,000 lost $ 3.5 ( a flare - up ) ."),
        ("cafe\u0301\u00a0fire\u200bflood", "cafe\u0301 fire flood"),
        ("explo\u00adsion</s>", "explo\u00adsion < / s >"),
        ("İşte سیلاب۔", "İşte سیلاب ۔"),
    ],
)
def test_raw_and_tokenised_text_give_the_same_words(text, expected):
    assert words(text) == words(expected) == expected.split(" ")


def test_words_of_a_part_have_offsets_into_the_whole():
    assert split_words("one two three", 4, 10) == [(4, 7), (8, 10)]


def test_words_lose_nothing_visible():
    for text in random_texts():
        lost = left_out(text, split_words(text))
        assert all(char.isspace() or unicodedata.category(char) in ("Cc", "Cf", "Cs") for char in lost), ascii(text)


def test_plain_form():
    assert list(map(plain_form, ["ﬁre", "cafe\u0301", "ex\u00adit", "’s", "“"])) == ["fire", "café", "exit", "'s", '"']


def test_covering_words_and_distances():
    spans = split_words("The  storm set off floods ")
    inside, two_words, blank, tail = covering_words(spans, [(6, 8), (11, 18), (3, 4), (25, 26)])
    assert (inside, two_words, blank, tail) == ((1, 1), (2, 3), (1, 1), (4, 4))
    assert words_between(inside, tail) == words_between(tail, inside) == 2
    assert words_between(inside, two_words) == words_between(two_words, (3, 4)) == 0


@pytest.mark.parametrize("language", ["en", "ur"])
def test_sentences_lose_only_blanks(language):
    for text in random_texts():
        assert not left_out(text, split_sentences(text, language)).strip(), ascii(text)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n", "\r\n\t", "\u2028"], ids=ascii)
def test_line_ends_and_hard_wrapping_leave_sentences_alone(line_end):
    expected = [sentence for paragraph in PARAGRAPHS for sentence in paragraph]
    for width in (*range(1, 50), 500):
        text = "\n\n".join(textwrap.fill(" ".join(some), width, break_long_words=False) for some in PARAGRAPHS)
        assert sentences(text.replace("\n", line_end)) == expected, width


@pytest.mark.parametrize("markers", [("-", "-"), ("1.", "2.")])
def test_list_items_are_sentences(markers):
    items = ["Findings:", f"{markers[0]} Pump failed", f"{markers[1]} Tank overflowed"]
    assert sentences("\r\n".join(items)) == items


def test_sentence_offsets_count_characters():
    assert split_sentences("👩\u200d🔬 \ud800 left.  \r\n It fell.\u2029End") == [(0, 11), (16, 24), (25, 28)]
    assert sentences("بارش ہوئی۔ سیلاب آیا۔", "ur") == ["بارش ہوئی۔", "سیلاب آیا۔"]
    assert split_sentences("") == split_sentences(" \n") == []


def test_a_long_text_is_split_to_its_end():
    spans = split_sentences("The storm caused\r\na flood. " * 20_000)
    assert spans == [(27 * number, 27 * number + 26) for number in range(20_000)]


def test_given_sentences_win_and_the_text_between_them_is_kept():
    text = "It fell. It rose. It sank."
    assert sentences_of({"text": text, "sentences": [{"start": 3, "end": 18}]}) == [(0, 2), (3, 17), (18, 26)]
    assert sentences_of({"text": text, "sentences": []}) == [(0, 8), (9, 17), (18, 26)]


def test_an_event_belongs_to_the_sentence_of_its_start():
    assert sentence_indices([(0, 8), (9, 17)], [(3, 12), (8, 11), (16, 17), (17, 19)]) == [0, 1, 1, 1]

"""From a document to token ids, encoder windows and candidate pairs."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from ...data.documents import Document, Span, spans_of
from ...data.layout import split_blocks
from ...data.sentences import sentences_of, split_sentences
from ...data.words import covering_words, normal_form, plain_form, split_compounds, split_words

BLOCK_END = "\n"
BLANK = re.compile(r"\s")


@dataclass
class TokenizedDocument:
    """A document with its words and tokens.

    Attributes:
        words: The character span of each word.
        word_sentences: The sentence of each word.
        word_starts: The first token of each word, and then the number of tokens.
        sentence_starts: The first token of each sentence, and then the number of tokens.
        block_starts: The first token of each block but the first, if the text was normalised.
        events: The first and last word of each given event, or `None` if the events are to be found.
    """

    document: Document
    input_ids: list[int]
    words: list[Span]
    word_sentences: list[int]
    word_starts: list[int]
    sentence_starts: list[int]
    block_starts: list[int]
    events: list[Span] | None

    @property
    def name(self) -> str:
        """What an error calls the document."""
        return self.document.get("id", self.document["text"][:40])

    def token_span(self, event: Span) -> Span:
        """The first and last token of an event."""
        return self.word_starts[event[0]], self.word_starts[event[1] + 1] - 1


def tokenize_words(words: Sequence[str], tokenizer: PreTrainedTokenizerBase) -> list[list[int]]:
    """The tokens of each word, with a space before it."""
    return _tokenize([" " + word for word in words], tokenizer)


def tokenize_document(
    document: Document, tokenizer: PreTrainedTokenizerBase, language: str, normalize: bool = False
) -> TokenizedDocument:
    """With `normalize`, case and line wrapping are hidden from the model, and the end of a block is a word."""
    text = document["text"]
    if normalize:
        sentences = _sentences_by_block(document, language)
        words = [word for sentence in sentences for word in sentence]
        spellings = [_normal_spelling(text, *word) for word in words]
    else:
        sentences = [words for span in sentences_of(document, language) if (words := split_words(text, *span))]
        words = [word for sentence in sentences for word in sentence]
        spellings = [" " + text[start:end] for start, end in words]
    pieces = _tokenize(spellings, tokenizer)
    word_starts = [0, *accumulate(map(len, pieces))]
    events = None
    if "events" in document:
        events = covering_words(words, spans_of(document["events"])) if words else []
    return TokenizedDocument(
        document=document,
        input_ids=[token for ids in pieces for token in ids],
        words=words,
        word_sentences=[number for number, sentence in enumerate(sentences) for _ in sentence],
        word_starts=word_starts,
        sentence_starts=[word_starts[word] for word in [0, *accumulate(map(len, sentences))]],
        block_starts=[word_starts[word + 1] for word, spelling in enumerate(spellings) if spelling == BLOCK_END],
        events=events,
    )


def _tokenize(spellings: Sequence[str], tokenizer: PreTrainedTokenizerBase) -> list[list[int]]:
    """The tokens of each word: always at least one, and never a special token that the text happens to spell."""
    distinct = list(dict.fromkeys(spellings))
    if not distinct:
        return []
    plain = [plain_form(word) for word in distinct]
    pieces = tokenizer(plain, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
    known = {word: ids or [tokenizer.unk_token_id] for word, ids in zip(distinct, pieces, strict=True)}
    return [known[word] for word in spellings]


def _sentences_by_block(document: Document, language: str) -> list[list[Span]]:
    """The words of each sentence. The last sentence of a block ends with the blanks before the next block."""
    text = document["text"]
    blocks = split_blocks(text)
    if document.get("sentences"):
        spans = sentences_of(document, language)
    else:
        unwrapped = [(start, BLANK.sub(" ", text[start:end])) for start, end in blocks]
        spans = [(start + a, start + b) for start, block in unwrapped for a, b in split_sentences(block, language)]
    gaps = {end: start for (_, end), (start, _) in pairwise(blocks)}
    sentences = [split_compounds(text, *span) for span in spans]
    return [
        [*words, (end, gaps[end])] if end in gaps else words
        for words, (_, end) in zip(sentences, spans, strict=True)
        if words
    ]


def _normal_spelling(text: str, start: int, end: int) -> str:
    if text[start].isspace():
        return BLOCK_END
    # A word is spelt alike wherever it stands. Marks and the ends of contractions cling to what is before them.
    clings = start > 0 and not text[start - 1].isspace() and (not text[start].isalnum() or text[start - 1].isalpha())
    return ("" if clings else " ") + normal_form(text[start:end])


def document_windows(
    sentence_starts: Sequence[int], size: int, overlap: int, block_starts: Sequence[int] = ()
) -> list[tuple[int, int, int]]:
    """Cover a text with windows of at most `size` tokens that end with a block, or else a sentence, where they can.

    Returns:
        `(start, own_start, end)` for each window. Tokens before `own_start` are context from the window before.
    """
    windows = []
    own_start, total = 0, sentence_starts[-1]
    while own_start < total:
        start = max(0, own_start - overlap)
        end = sentence_starts[bisect_right(sentence_starts, start + size) - 1]
        last_block = bisect_right(block_starts, end) - 1
        if end <= own_start:
            end = start + size
        elif end < total and last_block >= 0 and block_starts[last_block] > (own_start + end) / 2:
            end = block_starts[last_block]
        windows.append((start, own_start, end))
        own_start = end
    return windows


def pair_context(sentence_starts: Sequence[int], first: int, second: int, reach: int, size: int) -> list[int]:
    """The tokens of the sentences within `reach` of either token's own, each once and in text order.

    If they are more than `size`, those nearest to the two tokens are kept.
    """
    tokens: set[int] = set()
    for token in (first, second):
        sentence = bisect_right(sentence_starts, token) - 1
        start = sentence_starts[max(0, sentence - reach)]
        end = sentence_starts[min(len(sentence_starts) - 1, sentence + reach + 1)]
        tokens.update(range(max(start, token - size), min(end, token + size)))
    nearest = sorted(tokens, key=lambda token: (min(abs(token - first), abs(token - second)), token))
    return sorted(nearest[:size])


def candidate_pairs(events: Sequence[Span], max_distance: int | None) -> np.ndarray:
    """Every pair of events with at most `max_distance` words between them, earlier event first: shape `(pairs, 2)`."""
    order = sorted(range(len(events)), key=events.__getitem__)
    starts = [events[index][0] for index in order]
    blocks = [np.empty((0, 2), dtype=np.int64)]
    for rank, index in enumerate(order):
        stop = len(order) if max_distance is None else bisect_left(starts, events[index][1] + max_distance + 2)
        later = np.array(order[rank + 1 : stop], dtype=np.int64)
        blocks.append(np.stack([np.full_like(later, index), later], axis=1))
    return np.concatenate(blocks)


def pad_windows(windows: Sequence[list[int]], tokenizer: PreTrainedTokenizerBase) -> tuple[torch.Tensor, torch.Tensor]:
    """Add [CLS] and [SEP] to each window and pad it. Returns `input_ids` and `attention_mask`."""
    lengths = torch.tensor([len(window) + 2 for window in windows], dtype=torch.long)
    input_ids = torch.full((len(windows), max(lengths.tolist(), default=2)), tokenizer.pad_token_id)
    for row, window in zip(input_ids, windows, strict=True):
        row[: len(window) + 2] = torch.tensor([tokenizer.cls_token_id, *window, tokenizer.sep_token_id])
    return input_ids, (torch.arange(input_ids.shape[1]) < lengths[:, None]).long()

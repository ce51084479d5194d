"""Properties that hold for any input. Every run tries the same examples."""

import json
from itertools import combinations, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_eventdiff import DiffusionScheduler, InputError
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.documents import spans_of
from hf_eventdiff.data.formats.offsets import StoredSpan, locate
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.graphs import as_graph, to_record
from hf_eventdiff.data.limits import PAIRS, check_candidate_pairs
from hf_eventdiff.data.sentences import split_sentences
from hf_eventdiff.data.words import covering_words, split_words, words_between
from hf_eventdiff.models.diffuseci.tokenization import candidate_pairs, document_windows
from hf_eventdiff.render.formats import write_documents
from hf_eventdiff.render.schema_formats import write_schema
from hf_eventdiff.schemas import consensus
from hf_eventdiff.schemas.baselines import frequency_based_sampling

quick = settings(max_examples=30, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)

PIECES = [
    "fire",
    "Flood",
    "é",
    "e\u0301",
    "İ",
    "سیلاب",
    "🔥",
    "👩\u200d🚒",
    "3.5",
    "n't",
    ". ",
    '"',
    "<a>",
    "&",
    "=",
    ";",
]
BLANKS = [" ", "\n", "\r\n", "\r", "\n\n", "\t", "\xa0", "\x85", "\u2028", "\u200b"]
texts = st.lists(st.sampled_from([*PIECES, *BLANKS, "\\n", ","]), max_size=25).map(
    lambda pieces: "A" + "".join(pieces)
)
any_texts = texts | st.text(st.sampled_from("a. \0\x1c\ufeff\ud800") | st.characters(), max_size=30)
scores = st.floats(0, 1)


@st.composite
def documents(draw, texts=texts):
    text = draw(texts)
    solid = [index for index, character in enumerate(text) if not character.isspace()]
    ends = draw(st.lists(st.tuples(*[st.sampled_from(solid)] * 2), min_size=1, max_size=5)) if solid else []
    relations = []
    for pair in combinations(range(len(ends)), 2):
        if draw(st.booleans()):
            cause, effect = draw(st.permutations(pair))
            direction = draw(st.sampled_from([{}, {"directed": False}]))
            relations.append({"cause": cause, "effect": effect, **direction})
    events = [{"start": min(pair), "end": max(pair) + 1} for pair in ends]
    return {"id": "a", "text": text, "events": events, "relations": relations}


@st.composite
def graph_records(draw):
    """Graphs with any edges: repeats, self-loops and cycles too."""
    types = draw(st.lists(st.sampled_from(["fire", "é", "🔥", "a,b", '"', "<a>", "=1"]), min_size=2, max_size=7))
    edges = draw(st.lists(st.tuples(*[st.integers(0, len(types) - 1)] * 2), min_size=len(types), max_size=15))
    attributes = [{"score": draw(scores)} for _ in edges]
    return {"id": "g", "events": [{"type": kind} for kind in types], "edges": edges, "edge_attributes": attributes}


schedulers = st.builds(
    DiffusionScheduler,
    num_train_timesteps=st.integers(1, 1000),
    beta_schedule=st.sampled_from(["linear", "sqrt", "cosine"]),
    prediction_type=st.sampled_from(["epsilon", "sample", "v_prediction"]),
    sampler=st.sampled_from(["ddpm", "ddim"]),
    variance_type=st.sampled_from(["fixed_small", "fixed_large"]),
    timestep_spacing=st.sampled_from(["trailing", "leading"]),
)


def round_trip(write, content, name, read):
    with TemporaryDirectory() as folder:
        write(content, Path(folder, name))
        return list(read(Path(folder, name)))


def typed_edges(graph):
    return sorted((graph.nodes[source]["type"], graph.nodes[target]["type"]) for source, target in graph.edges)


@quick
@given(any_texts, st.sampled_from(["en", "es", "tr", "ur"]))
def test_sentences_hold_every_character_but_blanks_once(text, language):
    pieces = [text[start:end] for start, end in split_sentences(text, language)]
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


@quick
@given(any_texts)
def test_words_are_in_order_without_blanks_and_hold_every_letter(text):
    words = split_words(text)
    assert all(first[1] <= second[0] for first, second in pairwise(words))
    pieces = [text[start:end] for start, end in words]
    assert all(piece.split() == [piece] for piece in pieces)
    assert list(filter(str.isalnum, "".join(pieces))) == list(filter(str.isalnum, text))


@quick
@given(documents())
def test_an_event_is_covered_by_exactly_the_words_that_it_touches(document):
    words, events = split_words(document["text"]), spans_of(document["events"])
    for (start, end), (first, last) in zip(events, covering_words(words, events), strict=True):
        touched = [index for index, word in enumerate(words) if word[0] < end and start < word[1]]
        assert 0 <= first <= last < len(words)
        assert not touched or touched == list(range(first, last + 1))


@quick
@given(
    documents(), st.sampled_from([("utf-8", 1), ("utf-16-le", 2), ("utf-32-le", 4)]), st.sampled_from(["", "\ufeff"])
)
def test_offsets_in_other_units_lead_to_the_stored_text(document, units, mark):
    text, (encoding, width) = document["text"], units
    stored = {
        str(span): StoredSpan(
            [tuple(len((mark + text[:offset]).encode(encoding)) // width for offset in span)], text[slice(*span)], "a"
        )
        for span in spans_of(document["events"])
    }
    found = {name: text[start:end].split() for name, (start, end) in locate(text, stored).items()}
    assert found == {name: span.text.split() for name, span in stored.items()}


@quick
@given(st.lists(st.integers(1, 30), max_size=10), st.integers(0, 10), st.integers(1, 20))
def test_windows_own_each_token_once(lengths, overlap, room):
    starts = [sum(lengths[:count]) for count in range(len(lengths) + 1)]
    windows = document_windows(starts, overlap + room, overlap)
    assert [token for _, own_start, end in windows for token in range(own_start, end)] == list(range(sum(lengths)))
    assert all(0 <= start <= own_start < end <= start + overlap + room for start, own_start, end in windows)


@quick
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 3)), max_size=12), st.none() | st.integers(0, 10))
def test_the_limit_counts_the_pairs_that_are_built(places, distance):
    events = [(0, 0)] * 3 + [(first, first + length) for first, length in places]
    near = [
        (a, b)
        for a, b in combinations(range(len(events)), 2)
        if distance is None or words_between(events[a], events[b]) <= distance
    ]
    assert sorted(tuple(sorted(pair)) for pair in candidate_pairs(events, distance).tolist()) == near
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match=f"a: {len(near)} pairs"):
        patch.setenv(PAIRS.variable, str(len(near) - 1))
        check_candidate_pairs(events, distance, "a")


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@quick
@given(st.lists(documents(any_texts), max_size=2))
def test_any_document_survives_json(name, written):
    # JSON itself joins two lone surrogates that make a pair.
    assert round_trip(write_documents, written, name, read_documents) == json.loads(json.dumps(written))


@pytest.mark.parametrize("name", ["a.brat", "a.labelstudio.json"])
@quick
@given(documents())
def test_documents_survive_the_annotation_formats(name, written):
    (read,) = round_trip(write_documents, written, name, read_documents)
    assert read | {"id": "a"} == written


@quick
@given(texts, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_a_text_is_the_same_in_every_encoding(text, encoding):
    (read,) = round_trip(lambda data, path: path.write_bytes(data), text.encode(encoding), "a.txt", read_documents)
    assert read["text"] == text


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@quick
@given(graph_records())
def test_a_graph_survives_json(name, record):
    (read,) = round_trip(write_schema, record, name, read_graphs)
    assert to_record(read) == to_record(as_graph(record))


@quick
@given(graph_records())
def test_types_and_edges_survive_graphml(record):
    written, (read,) = as_graph(record), round_trip(write_schema, record, "a.graphml", read_graphs)
    assert (dict(read.nodes(data="type")), set(read.edges)) == (dict(written.nodes(data="type")), set(written.edges))


@quick
@given(graph_records())
def test_an_edge_is_dropped_only_if_edges_as_strong_lead_back(record):
    graph = as_graph(record)
    assert nx.is_directed_acyclic_graph(graph)
    given_edges = {edge: item["score"] for edge, item in zip(record["edges"], record["edge_attributes"], strict=True)}
    assert set(graph.edges) <= given_edges.keys()
    for source, target in given_edges.keys() - set(graph.edges):
        weaker = [(a, b) for a, b, score in graph.edges(data="score") if score < given_edges[source, target]]
        assert nx.has_path(nx.restricted_view(graph, [], weaker), target, source)


@settings(quick, max_examples=20)
@given(st.lists(graph_records(), min_size=1, max_size=3), st.integers(0, 100))
def test_schemas_are_acyclic_though_their_graphs_disagree(records, seed):
    graphs = [as_graph(record) for record in records]
    seen = {edge for graph in graphs for edge in typed_edges(graph)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(consensus, "SEARCH_STEPS", 300)
        agreed = consensus.consensus(graphs, seed=seed)
    for schema in (agreed, frequency_based_sampling(graphs, seed)):
        assert nx.is_directed_acyclic_graph(schema)
        assert set(typed_edges(schema)) <= seen


@quick
@given(schedulers, st.data())
def test_timesteps_fall_and_the_signal_fades(scheduler, data):
    total = scheduler.config.num_train_timesteps
    scheduler.set_timesteps(count := data.draw(st.integers(1, total)))
    steps = scheduler.timesteps.tolist()
    assert len(steps) == count and all(a > b for a, b in pairwise([total, *steps, -1]))
    assert all(a > b for a, b in pairwise([1, *scheduler.alphas_cumprod.tolist(), 0]))


@quick
@given(schedulers, st.integers(1, 8), scores, st.integers(0, 100))
def test_a_perfect_network_samples_its_target(scheduler, count, eta, seed):
    generator = torch.Generator().manual_seed(seed)
    clean, sample = torch.randn(2, 2, 3, generator=generator, dtype=torch.float64)
    scheduler.set_timesteps(min(count, scheduler.config.num_train_timesteps))
    for step in scheduler.timesteps:
        alpha = scheduler.alphas_cumprod[step]
        noise = (sample - alpha.sqrt() * clean) / (1 - alpha).sqrt()
        torch.testing.assert_close(scheduler.add_noise(clean, noise, step), sample)
        result = scheduler.step(scheduler.get_target(clean, noise, step), step, sample, eta, generator)
        torch.testing.assert_close(result.pred_original_sample, clean)
        sample = result.prev_sample
    torch.testing.assert_close(sample, clean)

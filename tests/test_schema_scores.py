"""The schema metrics, consensus, selection and baselines."""

import random
from itertools import combinations, permutations, product

import networkx as nx
import pytest
from toy_graphs import STORIES, random_dag, toy_graphs, typed, typed_edges

from hf_eventdiff import InputError
from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.metrics import EventSequenceF1, EventTypeF1, score_schema
from hf_eventdiff.schemas.baselines import CountingCompleter, frequency_based_sampling
from hf_eventdiff.schemas.consensus import EVENT_COST, SchemaSize, consensus
from hf_eventdiff.schemas.selection import best_candidate, with_support


def test_worked_example():
    schema = typed(("a", "b"), ("b", "c"), ("b", "d"))
    graphs = [typed(("a", "b"), ("b", "c")), typed(("a", "b"), ("b2", "c"), ("a2", "b2"), ("c", "e"))]
    inputs = {"predictions": [schema, to_record(schema)], "references": graphs}
    assert EventTypeF1().compute(**inputs) == pytest.approx({"type_f1": (6 / 7 + 6 / 8) / 2})
    expected = {"sequence_2_f1": (4 / 5 + 4 / 6) / 2, "sequence_3_f1": (2 / 3 + 2 / 4) / 2}
    assert EventSequenceF1().compute(**inputs) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(25))
def test_scores_match_brute_force(seed):
    rng = random.Random(seed)
    graphs = [random_dag(rng, rng.randint(1, 7)) for _ in range(2)]
    expected = []
    for length in (1, 2, 3):
        ours, theirs = (
            {tuple(name[0] for name in path) for path in permutations(graph, length) if nx.is_path(graph, list(path))}
            for graph in graphs
        )
        shared = len(ours & theirs)
        expected.append(2 / (len(ours) / shared + len(theirs) / shared) if shared else 0)
    assert list(score_schema(graphs[0], graphs[1:]).values()) == pytest.approx(expected)


def test_consensus_is_the_majoritys_story_with_its_support():
    graphs = toy_graphs(40)
    schema = with_support(consensus(graphs, SchemaSize(min_events=1)), graphs)
    assert typed_edges(schema) == sorted(STORIES["quake"])
    assert schema.nodes[0] == {"type": "quake", "support": 0.75, "count": 30}
    assert {support for *_, support in schema.edges(data="support")} == {0.75}


@pytest.mark.parametrize("seed", range(3))
def test_consensus_is_as_good_as_an_exhaustive_search(seed):
    rng = random.Random(seed)
    graphs = [random_dag(rng, 5, density=0.5) for _ in range(4)]

    def merit(schema):
        return sum(score_schema(schema, graphs).values()) - EVENT_COST * len(schema)

    rivals = [
        typed(*edges)
        for kinds in product("abc", repeat=3)
        for count in (2, 3)
        for edges in combinations(combinations([f"{kind}{n}" for n, kind in enumerate(kinds)], 2), count)
    ]
    best = max(merit(rival) for rival in rivals if len(set(typed_edges(rival))) == rival.number_of_edges())
    assert merit(consensus(graphs, SchemaSize(1, 3))) >= best - 1e-9


@pytest.mark.parametrize("size", [SchemaSize(8, 8, 5), SchemaSize(1, 4, 60)], ids=str)
def test_consensus_keeps_its_bounds_and_repeats_nothing(size):
    rng = random.Random(0)
    graphs = [random_dag(rng, 14, "abcdefghij") for _ in range(6)]
    schema = consensus(graphs, size, attested_in=graphs[:1])
    assert size.min_events <= len(schema) <= size.max_events and 0 < schema.number_of_edges() <= size.max_edges
    assert nx.is_directed_acyclic_graph(schema)
    assert len(set(typed_edges(schema))) == schema.number_of_edges()
    assert set(typed_edges(schema)) <= set(typed_edges(graphs[0]))
    with pytest.raises(InputError, match="min_events <= max_events"):
        SchemaSize(5, 4)


def test_consensus_of_graphs_without_edges_holds_their_common_types():
    graphs = [nx.DiGraph() for _ in range(4)]
    for number, graph in enumerate(graphs):
        graph.add_nodes_from((kind, {"type": kind}) for kind in ["a", "b", f"rare{number}"])
    assert {kind for _, kind in consensus(graphs, SchemaSize(1)).nodes(data="type")} == {"a", "b"}


def test_the_best_candidate_is_chosen_by_types_and_then_by_order():
    candidates = [typed(("b", "a")), typed(("a", "b")), typed(("a", "b"), ("b", "c"))]
    assert best_candidate(candidates, [typed(("a", "b"))]) is candidates[1]


def test_fbs_follows_frequencies_and_stops_at_the_first_cycle():
    graphs = [typed(("a", "b"))] * 9 + [typed(("b", "a"))]
    drawn = [typed_edges(frequency_based_sampling(graphs, seed)) for seed in range(200)]
    assert 165 < drawn.count([("a", "b")]) == 200 - drawn.count([("b", "a")]) < 195


def test_counting_baselines_for_completion():
    counting, partial = CountingCompleter(toy_graphs(40)), typed(("storm", "x"), ("x", "evacuation"))
    partial.nodes["x"]["type"] = None
    frequency, bigram = counting.type_frequency(partial), counting.neighbour_bigram(partial, "x")
    assert frequency["quake"] == pytest.approx(3 * frequency["flood"]) and max(bigram, key=bigram.get) == "flood"


def test_where_no_graph_repeats_a_type_the_schema_does_not_and_is_connected():
    graphs = [typed(("a", "b"), ("c", "d"))] * 8 + [typed(("a", "b"), ("b", "c"), ("c", "d"))]
    assert typed_edges(consensus(graphs)) == [("a", "b"), ("b", "c"), ("c", "d")]
    forks = [typed(("a", "b"), ("a", "c")), typed(("b", "d"))] * 3
    assert len(consensus(forks)) == 4


def test_a_common_cause_is_drawn_even_where_it_costs_f1():
    effects = [("quake", kind) for kind in "abcd"] + [("collapse", kind) for kind in "abcd"]
    graphs = [typed(*effects[:4], ("quake", "collapse"))] * 5 + [typed(*effects)] * 4
    assert ("quake", "collapse") in typed_edges(consensus(graphs))

import random
from pathlib import Path

import networkx as nx
import pytest
from toy_graphs import random_dag, typed
from transformers import pipeline

import hf_eventdiff
from hf_eventdiff import DEGMConfig, DEGMForSchemaGeneration, InputError
from hf_eventdiff.data.graphs import to_record


@pytest.fixture(scope="module")
def pipe(toy_schema):
    return pipeline("event-schema", model=toy_schema[0])


def place(suggestion):
    return (
        suggestion["type"],
        suggestion["kind"],
        *([link["event"] for link in suggestion[side]] for side in ("after", "before")),
    )


def test_the_next_event_and_where_it_attaches(pipe):
    suggestions = pipe(typed(("quake", "collapse"), ("collapse", "injury")), top_k=3)
    assert place(suggestions[0]) == ("rescue", "next", ["collapse"], [])
    assert suggestions[0]["score"] > 0.5 > suggestions[1]["score"] >= suggestions[2]["score"]


def test_a_missing_event_in_the_middle(pipe):
    record = {"events": [{"type": "evacuation"}, {"type": "storm"}], "edges": []}
    assert place(pipe(record)[0]) == ("flood", "missing", [1], [0])


def test_an_untyped_event_is_filled_in(pipe):
    graph = typed(("storm", "x"), ("x", "evacuation"))
    graph.nodes["x"]["type"] = None
    best = pipe(graph)[0]
    assert (best["fills"], *place(best)) == ("x", "flood", "missing", ["storm"], ["evacuation"])


def test_lists_generators_and_seeds(pipe):
    graphs = [to_record(typed(("storm", "flood"))), to_record(typed(("quake", "collapse")))]
    assert pipe(graphs) == list(pipe(iter(graphs))) == [pipe(graph) for graph in graphs] != pipe(graphs, seed=1)
    assert pipe([]) == []


def test_a_graph_larger_than_the_model_gets_suggestions_that_keep_it_acyclic(pipe):
    graph = random_dag(random.Random(0), 300, ["quake", "collapse", "flood"], 0.02)
    for suggestion in pipe(graph):
        _, _, after, before = place(suggestion)
        completed = nx.DiGraph([*graph.edges, *((n, "new") for n in after), *(("new", n) for n in before)])
        assert "new" in completed and nx.is_directed_acyclic_graph(completed)


def test_types_that_the_model_never_saw(pipe, caplog):
    assert pipe(typed(("storm", "flood"), ("flood", "parade"), id="g1"))
    assert "(id 'g1'): the model never saw the types ['parade']" in caplog.text
    for graph in (typed(("parade", "party"), id="g2"), nx.DiGraph(id="g2")):
        with pytest.raises(InputError, match="'g2'. has no event of a type that the model knows"):
            pipe(graph)


def test_bad_inputs_options_and_models(pipe):
    with pytest.raises(InputError, match="expected a DiGraph"):
        pipe("The storm caused a flood.")
    with pytest.raises(InputError, match="Unknown option 'k'.*top_k"):
        pipe(typed(("storm", "flood")), k=2)
    with pytest.raises(InputError, match="only generates whole graphs"):
        pipeline("event-schema", model=DEGMForSchemaGeneration(DEGMConfig(inpainting_rate=0.0)))


def test_the_bundled_model_expects_casualties_after_a_bombing():
    assert sum(file.stat().st_size for file in Path(hf_eventdiff.pretrained("schema-ied")).iterdir()) <= 5_000_000
    graph = typed(("Movement.Transportation.Unspecified", "Conflict.Attack.DetonateExplode"))
    suggestions = {row["type"]: row for row in pipeline("event-schema")(graph)}
    assert suggestions["Life.Die.Unspecified"]["after"][0]["event"] == "Conflict.Attack.DetonateExplode"


def test_a_batch_is_one_pass_and_gives_each_graph_its_own_result(pipe):
    untyped = typed(("storm", "x"), ("x", "evacuation"))
    untyped.nodes["x"]["type"] = None
    graphs, sizes = [typed(("storm", "flood")), untyped, typed(("quake", "collapse"), ("collapse", "injury"))], []
    with pipe.model.register_forward_hook(lambda _, __, output: sizes.append(len(output.type_logits))):
        together = pipe(graphs, batch_size=3, top_k=2, num_samples=4)
    assert sizes == [12] * 3
    for batched, alone in zip(together, pipe(graphs, top_k=2, num_samples=4), strict=True):
        assert list(map(place, batched)) == list(map(place, alone))
        assert [row["score"] for row in batched] == pytest.approx([row["score"] for row in alone], abs=1e-5)

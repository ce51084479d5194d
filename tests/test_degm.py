import json
import random
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from toy_causality import write_jsonl
from toy_graphs import SMALL_MODEL, STORIES, random_dag, toy_graphs, typed, typed_edges
from transformers import AutoModel

from hf_eventdiff import DEGMCollator, DEGMConfig, DEGMForSchemaGeneration, InputError, induce_schema
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.models.degm import slots
from hf_eventdiff.models.degm.networks import GraphAttentionLayer
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

QUICK = {"model": SMALL_MODEL, "max_steps": 20, "num_candidates": 20, "use_cpu": True}
PAPER_RECIPE = Path(__file__).parents[1] / "recipes/configs/schema-paper.yaml"


def story_share(graphs, name):
    return np.mean(
        [[edge for edge in typed_edges(g) if "rumour" not in edge] == sorted(STORIES[name]) for g in graphs]
    )


def test_samples_tell_both_stories_in_their_proportions(toy_schema):
    samples = AutoModel.from_pretrained(toy_schema[0]).generate(200, seed=0)
    assert 0.55 < story_share(samples, "quake") < 0.9 and 0.08 < story_share(samples, "storm") < 0.4


def test_the_schema_is_the_common_story(toy_schema):
    folder, schema = toy_schema
    assert typed_edges(schema) == sorted(STORIES["quake"]) and schema.nodes[0]["support"] == 0.75
    assert nx.utils.graphs_equal(next(read_graphs([Path(folder, "schema.json")])), schema)
    assert json.loads(Path(folder, "results.json").read_text())["graphs"] == {"train": 34, "validation": 6, "test": 0}


def test_generate_is_seeded_and_works_in_batches(toy_schema):
    model, sizes = AutoModel.from_pretrained(toy_schema[0]), set()
    model.shared_encoder.register_forward_hook(lambda _, inputs, __: sizes.add(len(inputs[0])))
    small = model.generate(20, seed=1, batch_size=5)
    assert sizes == {5} and all(nx.is_directed_acyclic_graph(graph) for graph in small)
    drawn = [
        list(map(typed_edges, graphs)) for graphs in (small, model.generate(20, seed=1), model.generate(20, seed=2))
    ]
    assert drawn[0] == drawn[1] != drawn[2]


def test_paper_preset_learns(tmp_path):
    sizes = {"hidden_size": 32, "num_layers": 1, "edge_hidden_size": 32, "max_events": 5}
    file = write_jsonl(tmp_path / "graphs.jsonl", [to_record(typed(*story)) for story in STORIES.values()] * 8)
    data = {"train": [file], "validation": [file], "test": [], "output_dir": tmp_path / "run"}
    short = {"max_steps": 500, "learning_rate": 5e-3, "num_candidates": 100}
    samples = train_schema(SchemaRecipe.from_file(PAPER_RECIPE, model=sizes, **data, **short)).candidates
    # A model that knew only each slot's types would mix the two stories.
    quake, storm = (story_share(samples, name) for name in STORIES)
    assert min(quake, storm) > 0.2 and quake + storm > 0.7


@pytest.mark.parametrize(
    "preset, settings",
    [("paper", {"edge_threshold": 0.8}), ("default", {"objective": "diffusion_lm"})],
    ids=["threshold", "diffusion_lm"],
)
def test_the_papers_forms_learn(preset, settings):
    torch.manual_seed(0)
    small = {"hidden_size": 32, "num_layers": 1, "edge_hidden_size": 32, "max_events": 5, "num_inference_steps": 10}
    graph = typed(*STORIES["storm"])
    model = DEGMForSchemaGeneration(DEGMConfig.from_preset(preset, event_types=list(graph), **small, **settings))
    collator, optimizer = DEGMCollator(model.config), torch.optim.AdamW(model.parameters(), 5e-3)
    assert story_share(model.generate(20), "storm") < 0.2
    for _ in range(250):
        model(**collator([graph] * 8)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    assert story_share(model.generate(20), "storm") > 0.7


@pytest.mark.parametrize("settings", [{"denoise_from": "structure"}, {"feed_back": True}, {"edge_threshold": 1.0}])
def test_sampling_options_take_effect(toy_schema, settings):
    usual, changed = (AutoModel.from_pretrained(toy_schema[0], **some).generate(30, seed=0) for some in ({}, settings))
    assert list(map(typed_edges, usual)) != list(map(typed_edges, changed))


def test_paper_preset_has_no_layer_norm_no_logit_scale_and_no_pass_after_the_last_step():
    config = DEGMConfig.from_preset("paper", event_types=["a"], hidden_size=8, max_events=4, num_inference_steps=3)
    model, passes, states = DEGMForSchemaGeneration(config), [], []
    model.shared_encoder.register_forward_hook(lambda *_: passes.append(1))
    model.type_encoder.register_forward_hook(lambda _, __, output: states.append(output))
    model.generate(1)
    assert len(passes) == 3 and not any(isinstance(module, torch.nn.LayerNorm) for module in model.modules())
    logits = model(**DEGMCollator(config)([typed(("a", "a2"))])).type_logits
    torch.testing.assert_close(logits, states[-1] @ model._embeddings().T)


def test_paper_preset_has_the_published_sizes():
    model = DEGMForSchemaGeneration(DEGMConfig.from_preset("paper", event_types=[str(n) for n in range(67)]))
    assert (model.type_embeddings.weight.shape, model.position_embeddings.weight.shape) == ((68, 256), (50, 256))
    assert [len(e.layers) for e in (model.shared_encoder, model.type_encoder, model.structure_encoder)] == [4, 4, 4]
    assert (model.scheduler.config.beta_schedule, len(model.scheduler.timesteps)) == ("sqrt", 100)


def test_factored_attention_equals_equations_9_and_10():
    layer = GraphAttentionLayer(DEGMConfig.from_preset("paper", hidden_size=6, residual=False))
    hidden = torch.randn(1, 4, 6)
    projected, a = layer.project(hidden)[0], layer.score.weight.flatten()
    scores = torch.tensor([[(a @ torch.cat([i, j])).item() for j in projected] for i in projected])
    expected = torch.nn.functional.elu(torch.nn.functional.leaky_relu(scores, 0.2).softmax(1) @ projected)
    torch.testing.assert_close(layer(hidden)[0], expected)


def test_paper_loss_is_equations_11_to_13():
    config = DEGMConfig.from_preset(
        "paper", event_types=["a", "b"], hidden_size=8, max_events=4, structure_loss_weight=3
    )
    batch = DEGMCollator(config)([typed(("a", "b"), ("a", "a2"))])
    output = DEGMForSchemaGeneration(config)(**batch)
    edges = (output.edge_logits[0].sigmoid() - batch["adjacency"][0]).square().triu(1).sum() * 2 / 3**2
    assert batch["labels"][0, -1] == config.pad_index
    torch.testing.assert_close(
        output.loss, torch.nn.functional.cross_entropy(output.type_logits[0], batch["labels"][0]) + 3 * edges
    )


@pytest.mark.parametrize("orders, distinct", [(1, range(1, 2)), (3, range(3, 4)), (None, range(20, 61))])
def test_the_number_of_topological_orders(orders, distinct):
    collator = DEGMCollator(DEGMConfig(event_types=list("abcdef"), num_orders=orders, inpainting_rate=0.0))
    labels = collator([typed(*(("a", kind) for kind in "bcdef"))] * 60)["labels"]
    assert len(labels.unique(dim=0)) in distinct


@pytest.mark.parametrize("size, density", [(12, 0.3), (1000, 0.2)])
def test_any_graph_fits_the_slots_with_all_its_types_and_only_its_own_edges(size, density):
    graph, types = random_dag(random.Random(0), size, "abcdefgh", density), list("abcdefghz")
    graph.add_node("z", type="z")
    batch = DEGMCollator(DEGMConfig(event_types=types, max_events=20, inpainting_rate=0.0))([graph])
    labels, adjacency = batch["labels"][0].tolist(), batch["adjacency"][0]
    assert {types[label] for label in labels if label < 9} == {kind for _, kind in graph.nodes(data="type")}
    assert batch["counts"].sum() == size + 1 and not adjacency.tril().any()
    edges = sorted((types[labels[a]], types[labels[b]]) for a, b in adjacency.nonzero().tolist())
    assert edges == typed_edges(graph) if size < 20 else edges and set(edges) <= set(typed_edges(graph))


@pytest.mark.parametrize("role", [slots.UNTYPED, slots.MISSING])
def test_the_layout_of_a_partial_graph_does_not_give_the_hidden_type_away(role):
    graph = slots.IndexedGraph.from_networkx(random_dag(random.Random(0), 40), {"a": 0, "b": 1, "c": 2})
    roles = np.where(np.arange(40) == 7, role, slots.KNOWN)
    other = replace(graph, types=np.where(roles == role, (graph.types + 1) % 3, graph.types))
    first, second = (slots.lay_out(one, 10, 3, np.random.default_rng(0), roles) for one in (graph, other))
    assert all(
        np.array_equal(getattr(first, name), getattr(second, name)) for name in ("nodes", "adjacency", "counts")
    )


def test_an_unseen_type_in_training_names_the_graph():
    with pytest.raises(InputError, match="graph g3 .*'b'"):
        DEGMCollator(DEGMConfig(event_types=["a"]))([typed(("a", "b"), id="g3")])


def test_one_or_two_graphs_give_a_schema_and_a_warning_and_none_an_error(caplog):
    schema = induce_schema([typed(("a", "b"), id="only")], **QUICK)
    assert {kind for _, kind in schema.nodes(data="type")} == {"a", "b"} and "Too few graphs" in caplog.text
    assert "(only)" in caplog.text
    with pytest.raises(InputError, match="no event graphs"):
        induce_schema([{"events": [], "edges": []}])
    with pytest.raises(InputError, match="unknown settings .'steps'"):
        induce_schema(toy_graphs(2), steps=3)


def test_a_kept_model_is_not_overwritten(toy_schema):
    with pytest.raises(InputError, match="already holds a finished model"):
        induce_schema(toy_graphs(8), model_dir=toy_schema[0])


def test_the_paper_recipe_selects_a_sample_and_scores_it(tmp_path):
    file = write_jsonl(tmp_path / "graphs.jsonl", map(to_record, toy_graphs(8)))
    changes = {"train": [file], "validation": [file], "test": [file], "output_dir": tmp_path / "run", **QUICK}
    changes["model"] = {"hidden_size": 16, "num_layers": 1, "max_events": 6, "num_inference_steps": 2}
    result = train_schema(SchemaRecipe.from_file(PAPER_RECIPE, **changes))
    assert typed_edges(result.schema) in list(map(typed_edges, result.candidates))
    assert json.loads((tmp_path / "run/results.json").read_text())["test"]["type_f1"] > 0


def test_the_command_matches_the_function(eventdiff, tmp_path):
    graphs = toy_graphs(12)
    files = [
        write_jsonl(tmp_path / name, map(to_record, some))
        for name, some in (("a.jsonl", graphs), ("b.jsonl", graphs[:4]))
    ]
    flags = ["--validation", files[1], "--max-steps", 30, "--max-events", 3, "--output", tmp_path / "schema.json"]
    assert eventdiff("schema", files[0], *flags)[0] == 0
    expected = induce_schema(read_graphs(files[:1]), read_graphs(files[1:]), max_steps=30, max_events=3)
    assert json.loads((tmp_path / "schema.json").read_text()) == to_record(expected) and len(expected) == 3
    assert "already exists" in eventdiff("schema", files[0], *flags)[2]
